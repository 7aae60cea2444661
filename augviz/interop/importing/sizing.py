"""Changes of size, which every library has. What each becomes depends on those around it."""

from typing import Any

from augviz.interop.importing.draft import Draft, Missing, Turn
from augviz.sizes import Size

_CROPS = {"RandomCrop", "CenterCrop"}
_PADS_LATE = "The crop does the padding, so the steps before that act without it."


def size_of(given: Any) -> Size:
    sides = given if isinstance(given, list) else [given]
    return Size(int(sides[0]), int(sides[-1]))


def resize(draft: Draft, turn: Turn, size: Size, method: str, antialias: bool = True) -> None:
    _overrule(draft, turn)
    known = method if method in ("nearest", "bicubic", "area") else "bilinear"
    turn.near("It samples bilinear here.", known != method)
    turn.step(
        "resize",
        size=size,
        method=None if known == "bilinear" else known,
        antialias=antialias and None,
    )
    draft.size, draft.shorter, draft.spare = size, None, None


def stretch_to(draft: Draft, turn: Turn, size: Size) -> None:
    """After a window, which a policy stretches to its own `size`."""
    if size != draft.size:
        is_first = draft.size is None
        resize(draft, turn, size, "bilinear")
        draft.spare = turn.steps[-1] if is_first else None


def to_side(draft: Draft, turn: Turn, side: int, is_longer: bool, method: str = "bilinear") -> None:
    """Scale in the picture's own shape."""
    if own := draft.size:
        scale = side / (max(own) if is_longer else min(own))
        resize(draft, turn, Size(*(round(length * scale) for length in own)), method)
        return
    _overrule(draft, turn)
    turn.samples(method)
    if is_longer:
        turn.step("letterbox", size=Size(side, side))
        turn.near(
            "A batch has one size, so it is padded to a square.", "PadIfNeeded" not in draft.later
        )
        turn.near("It is padded at once, before the next steps.", _is_far(draft, "PadIfNeeded"))
        draft.size, draft.shorter = Size(side, side), None
    else:
        draft.shorter = side, turn


def settle(draft: Draft, is_exact: bool = False) -> None:
    """Take the central square of a photo whose shorter side was set."""
    if draft.shorter:
        side, turn = draft.shorter
        turn.near("A batch has one size, so the central square is kept.", not is_exact)
        draft.settings |= {"source_size": [side, side], "fit": "crop"}
        draft.size, draft.shorter = Size(side, side), None


def centre_crop(draft: Draft, turn: Turn, size: Size) -> None:
    settle(draft, is_exact=bool(draft.shorter and max(size) <= draft.shorter[0]))
    if size != draft.size:
        turn.step("crop_or_pad", size=size)
        draft.size, draft.spare = size, None


def random_crop(draft: Draft, turn: Turn, size: Size, padding: int = 0) -> None:
    padding, draft.margin = padding + draft.margin, 0
    if draft.shorter and not padding and size.height == size.width <= draft.shorter[0]:
        turn.step("crop", side=size.height / draft.shorter[0])
        turn.near("Its window may lie between pixels.")
        draft.shorter = None
        draft.settings["fit"] = "crop"
        stretch_to(draft, turn, size)
        return
    settle(draft)
    if (own := draft.size) and (
        size.height > own.height + 2 * padding or size.width > own.width + 2 * padding
    ):
        at_least(draft, turn, size)
    turn.step("random_crop", size=size, padding=padding or None)
    draft.size, draft.spare = size, None


def at_least(draft: Draft, turn: Turn, size: Size) -> None:
    """Pad each side that is shorter."""
    if draft.size:
        centre_crop(draft, turn, Size(*map(max, size, draft.size)))
    elif _CROPS & set(draft.later):
        turn.near(
            "The crop that follows pads, and puts a small photo anywhere.",
            "RandomCrop" in draft.later,
        )
        turn.near(_PADS_LATE, _is_far(draft, *_CROPS))
    else:
        turn.near("A batch has one size, so a larger photo is cut to this one.")
        centre_crop(draft, turn, size)


def pad(draft: Draft, turn: Turn, left: int, top: int, right: int, bottom: int) -> None:
    settle(draft)
    if own := draft.size:
        size = Size(own.height + top + bottom, own.width + left + right)
        if abs(top - bottom) <= 1 and abs(left - right) <= 1 and min(bottom, right) < 0:
            centre_crop(draft, turn, size)
        else:
            turn.step("pad", size=size, offset=Size(top, left))
            draft.size, draft.spare = size, None
    elif left == top == right == bottom and "RandomCrop" in draft.later:
        draft.margin += left
        turn.near(_PADS_LATE, _is_far(draft, "RandomCrop"))
    else:
        raise Missing("It pads a photo of any size, and a batch has one. Resize before it.")


def _overrule(draft: Draft, turn: Turn) -> None:
    if draft.shorter:
        turn.near("It starts from the photo itself, and not from the earlier resize.")
        draft.shorter[1].near(
            "It is left out, since a later step sets the size. So no detail is lost."
        )


def _is_far(draft: Draft, *names: str) -> bool:
    """Whether such a transform is to come, but not next."""
    return any(name in draft.later for name in names) and draft.later[0] not in names
