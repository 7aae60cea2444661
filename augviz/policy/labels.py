"""Which labels a policy can carry, and the defaults that suit them.

If an op has no sound meaning for a kind of label, the combination is refused and never guessed.
"""

from collections.abc import Sequence

from augviz.ops import Kind
from augviz.policy.policy import Policy, changed, with_defaults
from augviz.policy.steps import acting, walk

MAX_MIXES = 3
"""The most mixes that boxes can go through, since each mix multiplies their number."""


def objection(policy: Policy, kind: str) -> str:
    """Return why the policy cannot carry a kind of label, or "" if it can.

    The kind is "mask", "valid", "objects" or "pair".
    """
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
    """Whether the policy can mirror keypoints without saying which of them swap sides."""
    mirrors = any(op.mirrors for step in acting(policy.steps) for op in (step.op, *step.users_ops))
    return mirrors and "flip_pairs" not in policy.written


def keeping_labels(policy: Policy) -> Policy:
    """Make `fit` default to padding, so that no mask, box, keypoint or flow is cropped off."""
    return with_defaults(policy, fit="pad")


def with_mask_fill(policy: Policy, mask_classes: int) -> Policy:
    """Choose the default `mask_fill` for masks with this many classes.

    Two classes are filled with the background, 0. More are filled with a value that is not a class.
    """
    if not mask_classes:
        return policy
    unlabelled = policy.mask_fill if mask_classes <= policy.mask_fill else -1
    return with_defaults(policy, mask_fill=0 if mask_classes <= 2 else unlabelled)


def with_flip_pairs(policy: Policy, pairs: Sequence[Sequence[int]]) -> Policy:
    """Give the policy a dataset's flip pairs, unless it has its own."""
    if not pairs or "flip_pairs" in policy.written:
        return policy
    return changed(policy, flip_pairs=[list(pair) for pair in pairs])
