"""Refuse, or warn of, a batch whose labels the policy cannot carry."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.inputs import require, require_of_each
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.spatial import Spatial
from augviz.errors import DataError, shorten
from augviz.kernels.arrays import Array, namespace
from augviz.policy import Policy
from augviz.policy.labels import leaves_joints_unpaired, objection
from augviz.policy.steps import acting

_LARGEST_FRACTION, _SMALLEST_SIDE = 1.1, 16


def check(policy: Policy, spatial: Spatial, training: bool) -> None:
    has_pair = any(part is not None for part in spatial.pair or ())
    for kind in [
        *spatial.maps,
        *(["objects"] if spatial.objects is not None else []),
        *(["pair"] if has_pair else []),
    ]:
        if training and (reason := objection(policy, kind)):
            raise DataError(reason)
    joints = spatial.objects and spatial.objects.keypoints.shape[2]
    if joints and (last := max(map(max, policy.flip_pairs), default=0)) >= joints:
        raise DataError(
            f"The policy's 'flip_pairs' names keypoint {last}, and these have only {joints}, "
            "counted from 0."
        )


def require_pixel_coordinates(objects: Objects, side: Any, ids: Array) -> None:
    """`side` is the shorter one of the images."""
    xp, (boxes, classes, outlines, keypoints) = namespace(*objects), objects
    is_real, is_large = classes >= 0, side >= _SMALLEST_SIDE
    coordinates = {
        "boxes": xp.where(is_real[..., None], boxes, xp.zeros_like(boxes)),
        "outlines": outlines,
        "keypoints": xp.where(keypoints[..., 2:] > 0, keypoints, xp.zeros_like(keypoints))[..., :2],
    }
    for name, values in coordinates.items():
        if 0 in list(values.shape):
            continue
        are_fractions = xp.any((values > 0) & (values < 1)) & xp.all(
            values <= np.float32(_LARGEST_FRACTION)
        )
        require(
            ~(are_fractions & is_large),
            f"The {name} all lie between 0 and 1, so they seem to be fractions of the image. "
            "Give them in pixels, by multiplying each x by the width and each y by the height."
            + " Each box must be left, top, right and bottom."
            * (name == "boxes"),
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


def require_flip_pairs(policy: Policy) -> None:
    if leaves_joints_unpaired(policy):
        raise DataError(
            "The policy mirrors keypoints and has no 'flip_pairs', so left joints would be trained "
            "as right ones. Give it the dataset's flip_pairs, or [] if no joint has a side."
        )
