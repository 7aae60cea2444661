"""Checks that refuse a batch, or warn, when the policy would make its labels wrong."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np

from augviz.data.annotations.units import LARGEST_FRACTION
from augviz.engine.inputs import require_of_each
from augviz.engine.labels.objects import Objects
from augviz.errors import DataError, shorten
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.policy import Policy
from augviz.policy.labels import leaves_joints_unpaired, objection
from augviz.policy.steps import acting

_SMALLEST_SIDE = 16


def check(policy: Policy, layers: Collection[str], objects: Objects | None, training: bool) -> None:
    """Raise a `DataError` if the policy cannot keep these layers and objects correct."""
    kinds = [kind for kind in ("mask", "valid") if kind in layers] + ["objects"] * bool(objects)
    for kind in kinds + ["pair"] * ("second" in layers or "flow" in layers):
        if training and (reason := objection(policy, kind)):
            raise DataError(reason)
    joints = objects.keypoints.shape[2] if objects else 0
    if training and joints not in (0, 1) and leaves_joints_unpaired(policy):
        raise DataError(
            "The policy mirrors keypoints and has no 'flip_pairs', so left joints would be trained "
            "as right ones. Give it the dataset's flip_pairs, or [] if no joint has a side."
        )
    if joints and (last := max(map(max, policy.flip_pairs), default=0)) >= joints:
        raise DataError(
            f"The policy's 'flip_pairs' names keypoint {last}, and these have only {joints}, "
            "counted from 0."
        )


def require_pixel_coordinates(objects: Objects, sizes: Array, ids: Array) -> None:
    """Refuse coordinates that look like fractions, and reversed boxes. `sizes` is [B, 2]."""
    boxes, classes, outlines, keypoints = objects
    is_real, is_large = classes >= 0, xp.min(sizes, axis=1) >= _SMALLEST_SIDE
    coordinates = {
        "boxes": xp.where(is_real[..., None], boxes, xp.zeros_like(boxes))[..., None],
        "outlines": outlines,
        "keypoints": xp.where(keypoints[..., 2:] > 0, keypoints, xp.zeros_like(keypoints))[..., :2],
    }
    for name, values in coordinates.items():
        if 0 in list(values.shape):
            continue
        are_small = xp.all(abs(values) <= np.float32(LARGEST_FRACTION), axis=(1, 2, 3))
        # If other samples are in pixels, ask for more evidence: a crop can leave a tiny box.
        least = xp.where(xp.all(are_small), np.int32(1), np.int32(4))
        require_of_each(
            ~(are_small & is_large & (xp.count(values > 0) >= least)),
            f"The {name} all lie between 0 and 1, so they seem to be fractions of the image. "
            "Give them in pixels, by multiplying each x by the width and each y by the height."
            + " Each box must be left, top, right and bottom."
            * (name == "boxes"),
            ids,
        )
    require_of_each(
        xp.all(xp.all(boxes[..., 2:] >= boxes[..., :2], axis=-1) | ~is_real, axis=1),
        "Boxes must be left, top, right and bottom in pixels, but one holds NaN or ends before "
        "it starts. Convert from x, y, width and height, and give padding the label -1.",
        ids,
    )


def require_affine(policy: Policy) -> None:
    if any(step.op.projective for step in acting(policy.steps)):
        raise DataError(
            "Flow pair returns each frame's transform as six numbers, which cannot hold a "
            "perspective. Switch one of the two off."
        )


def warn_of_single_frames(batch: Mapping[str, object]) -> None:
    if batch.get("images_b") is None:
        warnings.warn(
            f"Flow pair has no second frame: there is no 'images_b' among {shorten(list(batch))}.",
            stacklevel=6,
        )
