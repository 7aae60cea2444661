"""Ops that combine an image with its partners, which are the images before it in the batch.

The first image's partner is the last one. Class labels are mixed by each image's share of the
result.
"""

from collections.abc import Sequence

import numpy as np

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.matrices import affine
from augviz.maths.sampling import Transform, outermost_centres
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn
from augviz.ops.params import Concentration, Number, Toggle, quantiles
from augviz.ops.registry import Canvas, Kind, LayDescription, Reading, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import RECTANGLE, around_a_pixel, as_rectangles

_ALPHA = Concentration(
    0,
    100,
    default=1,
    neutral=0,
    help="Each image's share is drawn from Beta(alpha, alpha). A larger alpha gives more even "
    "mixes, and 0 turns mixing off.",
)


def _draw_share(rng: Rng, alpha: float, mostly_own: bool) -> Values:
    share = rng.quantile("share", quantiles(alpha)[0])
    return {"share": xp.maximum(share, 1 - share) if mostly_own else share}


def _shares(share: float, own: str, partner: str) -> str:
    percent, partner = round(100 * share), f"another {own}" if partner == own else partner
    if percent == 0:
        return f"replaced by {partner}"
    return f"{percent}% {own} + {100 - percent}% {partner}" if percent < 100 else ""


@op(
    Kind.MIX,
    alpha=_ALPHA,
    mostly_own=Toggle(
        default=False, help="Whether each image always keeps the larger share of its blend."
    ),
    draw=_draw_share,
    least_share=lambda mostly_own: 0.5 if mostly_own else 0,
    readings={"share": Reading("is this image", room=lambda: (0, 1))},
    caption=_shares,
    blends=True,
    description=LayDescription(
        "Two pictures blended",
        "Imitates nothing real, and teaches a model to be less sure of itself.",
        "Harms masks, which can name only the stronger picture's class.",
        caption="blended with {partner}",
    ),
)
def mixup(images: Images, partner: Images, share: Array) -> Images:
    """Blend each image with the one before it in the batch, and mix their labels to match."""

    def blend(own: Array, other: Array, share: Array) -> Array:
        return other + (own - other) * share

    return images.when(share < 1, lambda own: own.map_levels(blend, share, others=[partner]))


def _draw_patch(rng: Rng, canvas: Canvas, alpha: float) -> Values:
    half = xp.sqrt(xp.maximum(1 - rng.quantile("share", quantiles(alpha)[0]), 0)) / 2
    height, width = canvas.size
    patch = around_a_pixel(rng, canvas.size, xp.floor(half * width), xp.floor(half * height))
    return patch | {"share": 1 - patch["cover"]}


@op(
    Kind.MIX,
    title="CutMix",
    alpha=_ALPHA,
    draw=_draw_patch,
    readings=RECTANGLE | {"share": Reading("is this image")},
    caption=_shares,
    description=LayDescription(
        "A patch of another picture",
        "Imitates one subject partly in front of another.",
        "Harms labels when the patch holds only background, or covers the subject.",
        caption="with a patch of {partner}",
    ),
)
def cutmix(
    images: Images, partner: Images, left: Array, top: Array, width: Array, height: Array
) -> Images:
    """Paste a rectangle from the previous image in the batch onto each image.

    The class labels are mixed by each image's share of the pixels.
    """
    return images.covered(as_rectangles(left, top, width, height), partner)


_QUARTERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)


def _draw_mosaic(canvas: Canvas, x: Array, y: Array, scale: Array, contents: Array) -> Values:
    """Lay out the four tiles.

    `contents` is [B, 4, 2], the height and width of each photo without its padding.
    """
    sides, contents = np.array(canvas.size[::-1], np.float64), contents[..., ::-1]
    meeting, scale = xp.rint(xp.columns((x, y)) * sides)[:, None], scale[:, None, None]
    is_after = (meeting < sides / 2) ^ _QUARTERS  # the row's own image gets the largest quarter
    low = (sides - contents) // 2
    corners = meeting - scale * xp.where(is_after, low, low + contents)
    room = xp.where(is_after, sides - meeting, meeting)
    shown = xp.minimum(room, scale * contents)
    areas = shown[..., 0] * shown[..., 1]
    shares = areas / xp.sum(areas, axis=1, keepdims=True)
    regions = xp.concatenate([low, low + contents], axis=-1)
    return {"corners": corners, "regions": regions, "shares": shares, "share": shares[:, 0]}


def _tiles(scale: Array, corners: Array, regions: Array) -> list[Transform]:
    step = 1 / xp.reshape(scale, [-1])
    return [
        Transform(
            affine(xx=step, x=-step * corners[:, n, 0], yy=step, y=-step * corners[:, n, 1]),
            regions[:, n],
            outermost_centres(regions[:, n]),
        )
        for n in range(len(_QUARTERS))
    ]


def _meeting(help: str) -> Drawn:
    return Drawn(0, 1, default=(0.25, 0.75), unit="of the side", help=help)


@op(
    Kind.MIX,
    x=_meeting("The point where the four images meet, measured from the left."),
    y=_meeting("The point where the four images meet, measured from the top."),
    scale=Drawn(
        0.05, 20, default=(0.75, 1), help="The scale of all four images. Above 1 enlarges them."
    ),
    partners=len(_QUARTERS) - 1,
    draw=_draw_mosaic,
    tiles=_tiles,
    readings={"share": Reading("is this image")},
    caption=lambda share, own: f"mosaic, {share:.0%} {own}",
    interpolates=True,
    description=LayDescription(
        "Four pictures in one",
        "Imitates crowded scenes, with subjects in unusual company.",
        "Harms labels of things that the frame cuts.",
        caption="beside three other pictures",
    ),
)
def mosaic(
    images: Images,
    partners: Sequence[Images],
    canvas: Canvas,
    scale: Array,
    corners: Array,
    regions: Array,
) -> Images:
    """Arrange each image and the three before it in the batch around one point, as YOLO's training
    does.
    """
    nearest = canvas.interpolation == "nearest"
    return images.tiled(partners, _tiles(scale, corners, regions), canvas.fill, nearest)


@op(
    Kind.PASTE,
    title="Copy-paste",
    amount=Drawn(0, 1, default=0.5, neutral=0, help="The chance that each object is pasted."),
    overlap=Number(
        0,
        1,
        default=0.3,
        unit="of a box",
        help="An object is not pasted if it would cover more than this share of any box.",
    ),
    draw=lambda rng, overlap: {"chances": rng.times(64).uniform("chance"), "overlap": overlap},
    caption=lambda share, partner: f"with things from {partner}" if share < 1 else "",
    description=LayDescription(
        "Things from another picture",
        "Imitates subjects in new places, and in front of each other.",
        "Harms labels that depend on their surroundings.",
    ),
)
def copy_paste(chances: Array, covers: Array, amount: Array, overlap: Array) -> Array:
    """Paste objects from the previous image in the batch onto each image.

    Objects are cut out along their outlines or boxes. If the image has neither, its mask is used.
    """
    return (chances < amount) & (covers <= overlap)
