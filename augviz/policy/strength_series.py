"""A series of policies from no augmentation to full strength, which all use the same draws.

Up to the policy's own strength, each step's values move away from neutral. A step that has no
strength, such as a flip, acts more often instead. Beyond that point only RandAugment grows, up to
its highest magnitude.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from augviz.ops.drawn import middle
from augviz.policy import Policy
from augviz.policy.editing import with_values
from augviz.policy.strength import at_strength


class Stop(NamedTuple):
    """One policy of the series, with its label."""

    policy: Policy
    label: str
    is_own: bool
    """True if this is the user's policy, unchanged."""


@lru_cache(maxsize=16)  # the Present page asks again for every animation frame
def stops(policy: Policy, count: int) -> tuple[Stop, ...]:
    """Return `count` policies of rising strength."""
    step = next((s for s in policy.steps if s.enabled and s.table), None)
    if step is None or step.table is None:
        shares = np.linspace(0, 1, count).round(6).tolist()
        return tuple(Stop(at_strength(policy, s), f"Strength {s:.0%}", s == 1) for s in shares)
    own, top = middle(step.settings["magnitude"]), step.table.top
    levels = np.linspace(0, top, count).round(6).tolist()
    if own:
        levels[int(np.clip(round(own / top * (count - 1)), 1, count - 1 - (own < top)))] = own

    def at(level: float) -> Policy:
        if level > own:
            return with_values(policy, step, magnitude=level)
        return policy if level == own else at_strength(policy, level / own)

    return tuple(
        Stop(at(level), f"Strength {level:.3g} of {top}", level == own) for level in levels
    )
