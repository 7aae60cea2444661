"""Ops that move pixels by a matrix, such as flips, rotations and zooms.

Each op returns the matrix that maps an output point to its source.
"""

import math
from dataclasses import replace

import numpy as np

from augviz.maths import matrices, xp
from augviz.maths.matrices import about_centre, product, quad_to_canvas
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn
from augviz.ops.registry import Canvas, Kind, LayDescription, Reading, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import centred_corner, is_photo
from augviz.sizes import Size


@op(
    Kind.MATRIX,
    caption="mirrored",
    mirrors=True,
    upright=True,
    whole_pixels=True,
    description=LayDescription(
        "Mirror",
        "Imitates a subject that faces the other way.",
        "Harms labels that tell left from right, such as text and road signs.",
    ),
)
def horizontal_flip(canvas: Canvas) -> Array:
    """Mirror the image from left to right."""
    return about_centre(canvas.size, -1, 0, 0, 1)


@op(
    Kind.MATRIX,
    caption="flipped upside down",
    mirrors=True,
    upright=True,
    whole_pixels=True,
    description=LayDescription(
        "Upside down",
        "Imitates scenes with no natural up, as from a satellite or a microscope.",
        "Harms labels of anything that stands upright, and turns a 6 into nearly a 9.",
    ),
)
def vertical_flip(canvas: Canvas) -> Array:
    """Mirror the image from top to bottom."""
    return about_centre(canvas.size, 1, 0, 0, -1)


def _turned_canvas(canvas: Canvas, turns: Array) -> Size:
    if not canvas.output:
        return canvas.size
    (height, width), swaps = canvas.size, is_photo(canvas) & (turns % 2 == 1)
    return Size(xp.where(swaps, width, height), xp.where(swaps, height, width))


@op(
    Kind.MATRIX,
    title="Rotate 90°",
    onto=_turned_canvas,
    turns=Drawn(
        0,
        3,
        default=(0, 3),
        neutral=0,
        whole=True,
        help="The number of quarter turns, counter-clockwise.",
    ),
    caption=lambda turns: f"turned {90 * turns:.0f}°" if turns else "",
    whole_pixels=True,
    description=LayDescription(
        "Quarter turns",
        "Imitates a sample that was put down any way round.",
        "Harms labels that depend on direction, such as digits and arrows.",
    ),
)
def rotate90(canvas: Canvas, turns: Array) -> Array:
    """Rotate the image by a multiple of 90°.

    A photo that has not yet been brought to the policy's size swaps its height and width. Any other
    image keeps its size, and is cropped and padded if it is not square.
    """
    height, width = canvas.size
    top, left = centred_corner(Size(width, height), _turned_canvas(canvas, turns))
    quarters = [
        matrices.affine(),
        matrices.affine(0, -1, width + top, 1, 0, -left),
        matrices.affine(-1, 0, width, 0, -1, height),
        matrices.affine(0, 1, -top, -1, 0, height + left),
    ]
    chosen = (xp.asarray(turns == number, np.float64)[:, None, None] for number in range(4))
    return sum(is_chosen * matrix for is_chosen, matrix in zip(chosen, quarters, strict=True))


@op(
    Kind.MATRIX,
    onto=lambda canvas: _turned_canvas(canvas, 1),
    caption="transposed",
    mirrors=True,
    whole_pixels=True,
    description=LayDescription(
        "Lines for columns",
        "Imitates a slide that was put down turned and face down.",
        "Harms labels that depend on direction or tell left from right.",
        caption="mirrored on the diagonal",
    ),
)
def transpose(canvas: Canvas) -> Array:
    """Swap the image's rows and columns, which mirrors it on its diagonal.

    A photo that has not yet been brought to the policy's size swaps its height and width. Any other
    image keeps its size, and is cropped and padded if it is not square.
    """
    top, left = centred_corner(Size(*canvas.size[::-1]), _turned_canvas(canvas, 1))
    return matrices.affine(0, 1, -top, 1, 0, -left)


def _turned(degrees: float) -> str:
    return (
        f"turned {abs(degrees):.0f}° {'left' if degrees > 0 else 'right'}"
        if abs(degrees) > 0.5
        else ""
    )


_DEGREES = Drawn(
    -360,
    360,
    default=(-15, 15),
    neutral=0,
    unit="degrees",
    help="The angle of rotation, counter-clockwise.",
)


@op(
    Kind.MATRIX,
    degrees=_DEGREES,
    caption=_turned,
    description=LayDescription(
        "Tilt",
        "Imitates a camera that was not held level.",
        "Harms labels that depend on angle, and makes boxes too large.",
    ),
)
def rotate(canvas: Canvas, degrees: Array) -> Array:
    """Rotate the image about its centre."""
    radians = degrees * (math.pi / 180)
    cos, sin = xp.cos(radians), xp.sin(radians)
    return about_centre(canvas.size, cos, -sin, sin, cos)


def _shift(help: str) -> Drawn:
    return Drawn(-1, 1, default=0, suggested=(-0.1, 0.1), neutral=0, unit="of the side", help=help)


def _moved(x: float, y: float) -> str:
    ways = ((x, "right" if x > 0 else "left"), (y, "down" if y > 0 else "up"))
    moves = " and ".join(f"{abs(share):.0%} {way}" for share, way in ways if abs(share) > 0.005)
    return moves and f"moved {moves}"


@op(
    Kind.MATRIX,
    x=_shift("The shift to the right, as a share of the width."),
    y=_shift("The shift downwards, as a share of the height."),
    caption=_moved,
    upright=True,
    description=LayDescription(
        "Shift",
        "Imitates a subject that is off centre.",
        "Harms a label when its subject leaves the frame.",
    ),
)
def translate(canvas: Canvas, x: Array, y: Array) -> Array:
    """Shift the image sideways, and up or down."""
    return matrices.affine(x=-x * canvas.size.width, y=-y * canvas.size.height)


def _slope(help: str) -> Drawn:
    return Drawn(-2, 2, default=0, suggested=(-0.2, 0.2), neutral=0, unit="slope", help=help)


def _slanted(x: float, y: float) -> str:
    angles = (math.degrees(math.atan(abs(slope))) for slope in (x, y))
    ways = zip(angles, ("right" if x > 0 else "left", "up" if y > 0 else "down"), strict=True)
    slants = " and ".join(f"{degrees:.0f}° {way}" for degrees, way in ways if degrees > 0.5)
    return slants and f"slanted {slants}"


@op(
    Kind.MATRIX,
    x=_slope("The horizontal shear. A positive value moves the lower rows to the left."),
    y=_slope("The vertical shear. A positive value moves the right-hand columns up."),
    caption=_slanted,
    description=LayDescription(
        "Slant",
        "Imitates a slightly sideways view, or slanted handwriting.",
        "Harms labels that depend on exact shape.",
    ),
)
def shear(canvas: Canvas, x: Array, y: Array, pivot: Array | None = None) -> Array:
    """Slant the image about its centre, first along x and then along y."""
    # RandAugment passes a pivot at the top left, as its reference implementations do.
    line, column = (side / 2 if pivot is None else pivot for side in canvas.size)
    return matrices.affine(1 + x * y, x, -x * (y * column + line), y, 1, -y * column)


_FACTOR = Drawn(
    0.05, 20, default=(0.8, 1.2), neutral=1, help="The zoom factor. Above 1 enlarges the content."
)


def _zoomed(factor: float) -> str:
    return f"zoomed to {factor:.0%}" if abs(factor - 1) > 0.005 else ""


@op(
    Kind.MATRIX,
    factor=_FACTOR,
    caption=_zoomed,
    upright=True,
    description=LayDescription(
        "Nearer or further",
        "Imitates a change of distance.",
        "Harms labels that depend on true size, and cuts off what lies near the edge.",
    ),
)
def zoom(canvas: Canvas, factor: Array) -> Array:
    """Enlarge or shrink the content about the centre. The canvas keeps its size."""
    return about_centre(canvas.size, 1 / factor, 0, 0, 1 / factor)


def _posed(degrees: float, scale: float, x: float, y: float, shear_x: float, shear_y: float) -> str:
    parts = _zoomed(scale), _turned(degrees), _slanted(shear_x, shear_y), _moved(x, y)
    return ", ".join(filter(None, parts))


@op(
    Kind.MATRIX,
    scale=replace(_FACTOR, default=1, suggested=(0.9, 1.1)),
    degrees=replace(_DEGREES, default=0, suggested=(-10, 10)),
    shear_x=replace(
        _slope("The horizontal shear, as in the x parameter of the shear op."), suggested=None
    ),
    shear_y=replace(
        _slope("The vertical shear, as in the y parameter of the shear op."), suggested=None
    ),
    x=_shift("The shift to the right, as a share of the width."),
    y=_shift("The shift downwards, as a share of the height."),
    caption=_posed,
    description=LayDescription(
        "Another pose",
        "Imitates a camera at another distance, tilt and aim, all at once.",
        "Harms labels that depend on size or angle, and those near the edge.",
    ),
)
def affine(
    canvas: Canvas,
    scale: Array,
    degrees: Array,
    shear_x: Array,
    shear_y: Array,
    x: Array,
    y: Array,
) -> Array:
    """Zoom, rotate, shear and translate the image, in that order.

    One chance, p, covers all four.
    """
    posed = zoom(canvas, scale), rotate(canvas, degrees), shear(canvas, shear_x, shear_y)
    return product(*posed, translate(canvas, x, y))


@op(
    Kind.MATRIX,
    scale=Drawn(
        0.05,
        20,
        default=(0.1, 2),
        neutral=1,
        help="The scale factor. At 1 the whole image just fits inside the output.",
    ),
    draw=lambda rng: {"x": rng.uniform("x"), "y": rng.uniform("y")},
    readings=dict.fromkeys("xy", Reading("of the room", room=lambda: (0, 1))),
    onto=lambda canvas: canvas.output or canvas.size,
    reframes=True,
    is_noop_at_neutral=False,  # at scale 1 it still fits a whole photo into the output
    caption=lambda scale: _zoomed(scale),
    upright=True,
    description=LayDescription(
        "Far nearer or further",
        "Imitates subjects of very different sizes, anywhere in the frame.",
        "Harms labels of things that become tiny, or leave the frame.",
    ),
)
def scale_jitter(canvas: Canvas, scale: Array, x: Array, y: Array) -> Array:
    """Scale the whole image by a random factor, then crop or pad it at a random position.

    This is known as large-scale jitter.
    """
    own, frame = canvas.size, canvas.output or canvas.size
    scale = scale * xp.minimum(frame.height / own.height, frame.width / own.width)
    height, width = (xp.maximum(xp.floor(side * scale + 1e-6), 1) for side in own)
    left, top = xp.rint(x * (width - frame.width)), xp.rint(y * (height - frame.height))
    across, down = own.width / width, own.height / height
    return matrices.affine(xx=across, x=left * across, yy=down, y=top * down)


def _draw_insets(rng: Rng, distortion_scale: Array) -> Values:
    return {"insets": rng.times(8).uniform("inset") * distortion_scale[..., None] / 2}


@op(
    Kind.MATRIX,
    # At 2/3 and above, the four corners can fold the picture over.
    distortion_scale=Drawn(
        0,
        0.65,
        default=0.5,
        neutral=0,
        unit="of half the side",
        help="The furthest that a corner can move inwards.",
    ),
    draw=_draw_insets,
    readings={"insets": Reading("of the side")},
    caption=lambda insets: "tilted" if insets.any() else "",
    projective=True,
    description=LayDescription(
        "Seen at an angle",
        "Imitates a page, sign or wall photographed from one side.",
        "Harms labels that rest on measurements or straight-on views.",
    ),
)
def perspective(canvas: Canvas, insets: Array) -> Array:
    """Pull each corner inwards by its own random amount, as if the image were seen at an angle."""
    height, width = canvas.size
    x0, y0, x1, y1, x2, y2, x3, y3 = xp.unstack(insets)
    xs = [x * width for x in (x0, 1 - x1, 1 - x2, x3)]
    ys = [y * height for y in (y0, y1, 1 - y2, 1 - y3)]
    return quad_to_canvas(canvas.size, xs, ys)
