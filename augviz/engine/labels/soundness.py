"""Which labels a policy can carry. What has no sound meaning is refused, and never guessed."""

import warnings
from collections.abc import Iterable, Iterator, Mapping

from augviz.engine.labels.spatial import Spatial
from augviz.errors import DataError, shorten
from augviz.ops import Kind
from augviz.policy import Policy, Step
from augviz.policy.policy import setting, steps_of
from augviz.policy.steps import walk

MAX_MIXES = 3
"""Each mix doubles the boxes."""


def check(policy: Policy, spatial: Spatial, training: bool) -> None:
    has_pair = any(part is not None for part in spatial.pair or ())
    for kind in [*spatial.maps, *["objects"] * (spatial.objects is not None), *["pair"] * has_pair]:
        if training and (reason := objection(policy, kind)):
            raise DataError(reason)
    joints = spatial.objects and spatial.objects.keypoints.shape[2]
    if joints and (last := max(map(max, setting(policy, "flip_pairs")), default=0)) >= joints:
        raise DataError(
            f"The policy's 'flip_pairs' names keypoint {last}, and these have only {joints}, "
            "counted from 0."
        )


def require_affine(policy: Policy) -> None:
    if any(step.op.projective for step in _acting(steps_of(policy))):
        raise DataError(
            "Flow pair returns each frame's transform as six numbers, which cannot hold a "
            "perspective. Switch one of the two off."
        )


def warn_of_single_frames(batch: Mapping[str, object]) -> None:
    if batch.get("images_b") is None:
        warnings.warn(
            f"Flow pair has no second frame: there is no 'images_b' among {shorten(list(batch))}.",
            stacklevel=4,
        )


def leaves_joints_unpaired(policy: Policy) -> bool:
    mirrors = any(step.op.name.endswith("_flip") for step in _acting(steps_of(policy)))
    return mirrors and "flip_pairs" not in policy.to_dict()


def warn_of_unpaired_joints(policy: Policy) -> None:
    if leaves_joints_unpaired(policy):
        warnings.warn(
            "The policy mirrors keypoints and has no 'flip_pairs', so left and right joints are "
            "not swapped. Give it the dataset's flip_pairs, or [] if no joint has a side.",
            stacklevel=4,
        )


def objection(policy: Policy, kind: str) -> str:
    """Why training cannot carry the "mask", "valid" map, "objects" or "pair". Empty if it can."""
    steps = steps_of(policy)
    for step in _acting(steps):
        if kind == "pair" and (
            (step.op.kind is Kind.MIX and step.mixes) or (step.op.blends and step.menu)
        ):
            return (
                f"{step.op.title} joins pictures that move differently, so a pair has no one flow. "
                "Switch it off."
            )
        if step.op.blends and step.op.kind is Kind.CHOICE:
            return (
                f"{step.op.title} blends copies that have moved differently, so a mask, box, "
                "keypoint or valid map has no one place. Use RandAugment, or leave those out."
            )
        if step.op.blends and step.mixes and kind == "mask":
            return (
                f"{step.op.title} blends two images, and a mask holds one class a pixel. "
                "Use CutMix, set alpha to 0, or leave the masks out."
            )
    mixes = sum(any(inner.op.kind is Kind.MIX for inner in walk([step])) for step in steps)
    if kind == "objects" and mixes > MAX_MIXES:
        return f"Boxes and keypoints go through at most {MAX_MIXES} mixes; the policy has {mixes}."
    return ""


def _acting(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        if step.enabled and step.p > 0:
            yield step
            weights, selected = (step.settings.get(key) for key in ("weights", "selected"))
            for number, branch in enumerate(step.branches):
                if number == selected or (selected is None and weights and weights[number]):
                    yield from _acting([branch])
