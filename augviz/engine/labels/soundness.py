"""Refuse, or warn of, a batch whose labels the policy cannot carry."""

import warnings
from collections.abc import Mapping

from augviz.engine.labels.spatial import Spatial
from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.policy.labels import leaves_joints_unpaired, objection
from augviz.policy.steps import acting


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
