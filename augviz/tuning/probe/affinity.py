"""Affinity (Gontijo-Lopes et al., 2020): how much of a clean model's accuracy a policy keeps."""

from typing import Any

import numpy as np

from augviz.engine.apply import apply
from augviz.errors import PolicyError
from augviz.maths.confidence import Z
from augviz.policy import Policy
from augviz.policy.policy import changed, in_levels
from augviz.policy.scaling import rescaled
from augviz.sizes import Size
from augviz.tuning.probe.verdicts import Kept
from augviz.tuning.splits.splits import Split

SEED = 0
_PRESENT = 0.25


def for_model(policy: Policy, source: Size, size: Size, classes: int) -> Policy:
    """The policy, which starts from `source`, as it runs for a model that takes `size`."""
    if policy.paired_steps:
        raise PolicyError("This policy is for pairs of frames, and a classifier takes single ones.")
    return changed(
        rescaled(in_levels(policy), source, size), num_classes=classes or None, views=None
    )


def augmented(policy: Policy, part: Split) -> dict[str, Any]:
    """The part is one batch, so each row mixes with the one before it."""
    labels = part.spatial or {"labels": part.labels}
    return apply(policy, {"images": part.images, "ids": part.ids, **labels}, seed=SEED)


def is_among(predicted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """In a mix, a class with a quarter of the largest share is a right answer too."""
    return shares[np.arange(len(shares)), predicted] >= _PRESENT * shares.max(axis=1)


def kept(clean: np.ndarray, augmented: np.ndarray) -> Kept | None:
    """The ratio of two accuracies on the same images, or None if the clean one is 0.

    The interval is Wald's for its logarithm, after adding an image that changed in each direction.
    """
    if not (before := int(clean.sum())):
        return None
    after, changes = int(augmented.sum()), int((clean != augmented).sum())
    centre = (after + 1) / (before + 1)
    factor = float(np.exp(Z * np.sqrt((changes + 2) / ((after + 1) * (before + 1)))))
    share = after / before
    return Kept(share, min(share, centre / factor), max(share, centre * factor))
