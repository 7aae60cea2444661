"""Translate resizes, crops and pads.

Other libraries allow each image its own size, but a policy makes batches of one size. So what such
a transform becomes depends on the transforms before and after it.
"""

from typing import Any

from augviz.interop.importing.draft import Draft, Fragment, Untranslatable
from augviz.sizes import Size

_CROPS = {"RandomCrop", "CenterCrop"}
_PADS_LATE = "The crop does the padding in the policy, so earlier steps see no padding."


def size_of(given: Any) -> Size:
    """Read a size that is given as one side or as [height, width]."""
    sides = given if isinstance(given, list) else [given]
    return Size(int(sides[0]), int(sides[-1]))


def resize(
    draft: Draft, fragment: Fragment, size: Size, method: str, antialias: bool = True
) -> None:
    _drop_pending_resize(draft, fragment)
    known = method if method in ("nearest", "bicubic", "area") else "bilinear"
    fragment.differs("The policy uses bilinear interpolation.", known != method)
    fragment.step(
        "resize",
        size=size,
        method=None if known == "bilinear" else known,
        antialias=antialias and None,
    )
    draft.size, draft.shorter, draft.redundant_resize = size, None, None


def stretch_to(draft: Draft, fragment: Fragment, size: Size) -> None:
    """Set the size after a crop. If it stays the final size, the policy's `size` resizes."""
    if size != draft.size:
        is_first = draft.size is None
        resize(draft, fragment, size, "bilinear")
        draft.redundant_resize = fragment.steps[-1] if is_first else None


def to_side(
    draft: Draft, fragment: Fragment, side: int, is_longer: bool, method: str = "bilinear"
) -> None:
    """Scale the image so that its longer or shorter side is `side`, keeping its aspect ratio."""
    if own := draft.size:
        scale = side / (max(own) if is_longer else min(own))
        resize(draft, fragment, Size(*(round(length * scale) for length in own)), method)
        return
    _drop_pending_resize(draft, fragment)
    fragment.set_interpolation(method)
    if is_longer:
        fragment.step("letterbox", size=Size(side, side))
        fragment.differs(
            "A batch has one size, so the policy pads the image to a square.",
            "PadIfNeeded" not in draft.later,
        )
        fragment.differs(
            "In the policy the image is padded at once, before the next steps.",
            _comes_later(draft, "PadIfNeeded"),
        )
        draft.size, draft.shorter = Size(side, side), None
    else:
        draft.shorter = side, fragment


def keep_central_square(draft: Draft, is_exact: bool = False) -> None:
    """If only the photo's shorter side has been set, fix the size by taking the central square."""
    if draft.shorter:
        side, fragment = draft.shorter
        fragment.differs("A batch has one size, so the central square is kept.", not is_exact)
        draft.settings |= {"source_size": [side, side], "fit": "crop"}
        draft.size, draft.shorter = Size(side, side), None


def centre_crop(draft: Draft, fragment: Fragment, size: Size) -> None:
    keep_central_square(draft, is_exact=bool(draft.shorter and max(size) <= draft.shorter[0]))
    if size != draft.size:
        fragment.step("crop_or_pad", size=size)
        draft.size, draft.redundant_resize = size, None


def random_crop(draft: Draft, fragment: Fragment, size: Size, padding: int = 0) -> None:
    padding, draft.margin = padding + draft.margin, 0
    if draft.shorter and not padding and size.height == size.width <= draft.shorter[0]:
        fragment.step("crop", side=size.height / draft.shorter[0])
        fragment.differs("The policy's crop may start between two pixels.")
        draft.shorter = None
        draft.settings["fit"] = "crop"
        stretch_to(draft, fragment, size)
        return
    keep_central_square(draft)
    if (own := draft.size) and (
        size.height > own.height + 2 * padding or size.width > own.width + 2 * padding
    ):
        at_least(draft, fragment, size)
    fragment.step("random_crop", size=size, padding=padding or None)
    draft.size, draft.redundant_resize = size, None


def at_least(draft: Draft, fragment: Fragment, size: Size) -> None:
    """Pad the image in each direction in which it is smaller than `size`."""
    if draft.size:
        centre_crop(draft, fragment, Size(*map(max, size, draft.size)))
    elif _CROPS & set(draft.later):
        fragment.differs(
            "In the policy the next crop does the padding, and places a small photo at random.",
            "RandomCrop" in draft.later,
        )
        fragment.differs(_PADS_LATE, _comes_later(draft, *_CROPS))
    else:
        fragment.differs("A batch has one size, so the policy crops a larger photo to this size.")
        centre_crop(draft, fragment, size)


def pad(draft: Draft, fragment: Fragment, left: int, top: int, right: int, bottom: int) -> None:
    keep_central_square(draft)
    if own := draft.size:
        size = Size(own.height + top + bottom, own.width + left + right)
        if abs(top - bottom) <= 1 and abs(left - right) <= 1 and min(bottom, right) < 0:
            centre_crop(draft, fragment, size)
        else:
            fragment.step("pad", size=size, offset=Size(top, left))
            draft.size, draft.redundant_resize = size, None
    elif left == top == right == bottom and "RandomCrop" in draft.later:
        draft.margin += left
        fragment.differs(_PADS_LATE, _comes_later(draft, "RandomCrop"))
    else:
        raise Untranslatable("It pads a photo of any size, and a batch has one. Resize before it.")


def _drop_pending_resize(draft: Draft, fragment: Fragment) -> None:
    """Note that an earlier resize of the shorter side is replaced by this transform's."""
    if draft.shorter:
        fragment.differs("The policy resizes the original photo, and skips the earlier resize.")
        draft.shorter[1].differs(
            "The policy leaves it out, since a later step sets the size. Less detail is lost "
            "that way."
        )


def _comes_later(draft: Draft, *names: str) -> bool:
    """Whether a transform with one of these names is still to come, but is not the next one."""
    return any(name in draft.later for name in names) and draft.later[0] not in names
