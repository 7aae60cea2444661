"""The data for pair-bar.js: the scale of the flow's colour wheel, and each schedule's curve."""

from typing import Any

import numpy as np

from augviz.interop.augmentations import Augmentation
from augviz.ops.coefficients import spread_factor
from augviz.pictures.pair_views import WORST_ERROR
from augviz.policy import Policy

_HALF_LIVES, _POINTS = 6, 49


def describe(subject: Augmentation, reach: int | None) -> dict[str, Any] | None:
    """Return the bar's data, or None if there is neither a flow pair nor a schedule.

    `reach` is the flow's length at the rim of the colour wheel, or None for single images.
    """
    paired = subject.paired_steps if isinstance(subject, Policy) else []
    settings = next((step.settings for step in paired), {})
    schedules = {frame.upper(): own for frame in "ab" if (own := settings.get(f"schedule_{frame}"))}
    if reach is None and not schedules:
        return None
    last = round(_HALF_LIVES * max((half_life for half_life, *_ in schedules.values()), default=0))
    steps = np.linspace(0, last, _POINTS)
    curves = {
        frame: np.asarray(spread_factor(own, steps)).tolist() for frame, own in schedules.items()
    }
    return {"reach": reach, "worstError": WORST_ERROR, "lastStep": last, "curves": curves}
