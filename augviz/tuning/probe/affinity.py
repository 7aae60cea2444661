"""Affinity (Gontijo-Lopes et al., 2020): the share of a model's accuracy that a policy keeps.

The model is one that was trained on clean images.
"""

from typing import Any

import numpy as np

from augviz.engine.apply import apply
from augviz.errors import PolicyError
from augviz.maths.confidence import Z
from augviz.policy import Policy
from augviz.policy.policy import changed, without_scaling
from augviz.policy.scaling import rescaled
from augviz.sizes import Size
from augviz.tuning.probe.verdicts import Kept
from augviz.tuning.splits.splits import Split

SEED = 0
_PRESENT = 0.25


def for_model(policy: Policy, source: Size, size: Size, classes: int) -> Policy:
    """Rescale a policy written for images of size `source` to a model whose input is `size`."""
    if policy.paired_steps:
        raise PolicyError("This policy is for pairs of frames, and a classifier takes single ones.")
    return changed(
        rescaled(without_scaling(policy), source, size), num_classes=classes or None, views=None
    )


def augmented(policy: Policy, part: Split) -> dict[str, Any]:
    """Apply the policy to the whole split as one batch, so each row mixes with the row before."""
    labels = part.spatial or {"labels": part.labels}
    return apply(policy, {"images": part.images, "ids": part.ids, **labels}, seed=SEED)


def is_among(predicted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return whether each prediction is right, given soft labels `shares` [N, classes].

    In a mixed image, any class with at least a quarter of the largest share counts as right.
    """
    return shares[np.arange(len(shares)), predicted] >= _PRESENT * shares.max(axis=1)


def kept(clean: np.ndarray, augmented: np.ndarray) -> Kept | None:
    """Return augmented accuracy divided by clean accuracy, or None if the clean accuracy is 0.

    Both arrays say which of the same images were classified correctly. The interval is Wald's for
    the logarithm of the ratio, after adding one image that changed in each direction.
    """
    if not (before := int(clean.sum())):
        return None
    after, changes = int(augmented.sum()), int((clean != augmented).sum())
    centre = (after + 1) / (before + 1)
    factor = float(np.exp(Z * np.sqrt((changes + 2) / ((after + 1) * (before + 1)))))
    share = after / before
    return Kept(share, min(share, centre / factor), max(share, centre * factor))
