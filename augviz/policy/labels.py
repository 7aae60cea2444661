"""Which labels a policy can carry. What has no sound meaning is refused, and never guessed."""

from collections.abc import Sequence

from augviz.ops import Kind
from augviz.policy.policy import Policy, changed
from augviz.policy.steps import acting, walk

MAX_MIXES = 3
"""Each mix multiplies the boxes."""


def objection(policy: Policy, kind: str) -> str:
    """Why training cannot carry the "mask", "valid" map, "objects" or "pair". Empty if it can."""
    for op in (step.op for step in acting(policy.steps)):
        if kind == "pair" and (op.partners or op.blends):
            return (
                f"{op.title} joins pictures that move differently, so a pair has no one flow. "
                "Switch it off."
            )
        if op.blends and op.kind is Kind.CHOICE:
            return (
                f"{op.title} blends copies that have moved differently, so a mask, box, "
                "keypoint or valid map has no one place. Use RandAugment, or leave those out."
            )
        if kind == "pair" and op.kind is Kind.BEND:
            return f"{op.title} bends the frames, and flow follows only matrices. Switch it off."
    kinds = [{each.op.kind for each in walk([step])} for step in policy.steps]
    mixes, pastes = (sum(wanted in own for own in kinds) for wanted in (Kind.MIX, Kind.PASTE))
    if kind == "objects" and mixes + max(pastes - 1, 0) > MAX_MIXES:
        return (
            f"Boxes and keypoints go through at most {MAX_MIXES} mixes beside one copy-paste; "
            f"the policy has {mixes + pastes} in all."
        )
    return ""


def leaves_joints_unpaired(policy: Policy) -> bool:
    mirrors = any(op.mirrors for step in acting(policy.steps) for op in (step.op, *step.borrowed))
    return mirrors and "flip_pairs" not in policy.written


def with_room_for(policy: Policy, mask_classes: int) -> Policy:
    """The default fill of masks must not be one of their classes."""
    is_a_class = "mask_fill" not in policy.written and policy.mask_fill < mask_classes
    return changed(policy, mask_fill=-1) if is_a_class else policy


def with_flip_pairs(policy: Policy, pairs: Sequence[Sequence[int]]) -> Policy:
    """The policy with a dataset's pairs, if it says nothing of them itself."""
    if not pairs or "flip_pairs" in policy.written:
        return policy
    return changed(policy, flip_pairs=[list(pair) for pair in pairs])
