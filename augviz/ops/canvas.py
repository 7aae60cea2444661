"""Ops that change the size of the canvas: resizing, padding and cutting out a fixed window."""

from collections.abc import Iterator, Sequence

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.matrices import affine, fitting_each
from augviz.maths.sampling import Filter, into_image
from augviz.maths.xp import Array
from augviz.ops.params import REQUIRED, Choice, Dimensions, Number, Toggle
from augviz.ops.registry import Canvas, LayDescription, Reading, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import centred_corner
from augviz.sizes import Size, centred

_SIZE = Dimensions(
    default=REQUIRED, suggested=(256, 256), help="The height and width of the result."
)
Sides = tuple[int, int]


def _given_size(size: Sides) -> Size:
    return Size(*size)


def _stretched(canvas: Canvas, size: Sides) -> Array:
    return affine(xx=canvas.size.width / size[1], yy=canvas.size.height / size[0])


def _unchanged_in_evaluation() -> Values:
    return {}


@op(
    size=_SIZE,
    method=Choice(
        ("bilinear", "nearest", "bicubic", "area"),
        default="bilinear",
        help="The resampling filter.",
    ),
    antialias=Toggle(
        default=True,
        help="Whether the bilinear or bicubic filter is widened when shrinking, to avoid aliasing.",
    ),
    example={"size": (126, 224)},
    resizes=_given_size,
    placement=_stretched,
    is_placement=True,
    resampling=lambda method, antialias: Filter(method, antialias),
    evaluation=_unchanged_in_evaluation,
    caption="resized ({method})",
    description=LayDescription(
        "Resized",
        "Imitates a camera of another resolution.",
        "Harms labels of details that become too small to see.",
        caption="resized",
    ),
)
def resize(images: Images, canvas: Canvas, size: Sides, method: str, antialias: bool) -> Images:
    """Stretch the image to a new size, as tf.image.resize does."""
    # Rounding between the two passes would cut off the overshoot of the bicubic filter.
    filter = Filter(method, antialias, bits=0 if method == "bicubic" else 16)
    return images.resized(canvas.size, Size(*size), filter)


def _shifted(offset: Sequence[Array]) -> Array:
    return affine(x=-offset[1], y=-offset[0])


def _padded_size(source: Size, offset: Sides, size: Sides) -> Size:
    needed = Size(source.height + offset[0], source.width + offset[1])
    if size[0] < needed.height or size[1] < needed.width:
        raise ValueError(f"'size' must be at least {list(needed)} to hold a {source} image there")
    return Size(*size)


@op(
    offset=Dimensions(
        ("top", "left"),
        low=0,
        default=(0, 0),
        help="The position of the image's top left corner on the new canvas.",
    ),
    size=_SIZE,
    example={"size": (256, 288)},
    resizes=_padded_size,
    placement=_shifted,
    evaluation=_unchanged_in_evaluation,
    caption="padded",
    description=LayDescription(
        "A margin",
        "Imitates a smaller picture in a larger frame.",
        "Harms no label, but a model may learn the margin.",
    ),
)
def pad(images: Images, canvas: Canvas, offset: Sides, size: Sides) -> Images:
    """Place the image on a larger canvas, as tf.image.pad_to_bounding_box does."""
    return images.placed(canvas.size, Size(*size), offset, canvas.fill, canvas.border)


@op(
    size=_SIZE,
    example={"size": (160, 192)},
    resizes=_given_size,
    placement=lambda canvas, size: _shifted(centred_corner(canvas.size, Size(*size))),
    is_placement=True,
    evaluation=_unchanged_in_evaluation,
    caption="centred on a new canvas",
    description=LayDescription(
        "A new frame",
        "Imitates a sensor of another format.",
        "Harms labels of things that the frame cuts off.",
    ),
)
def crop_or_pad(images: Images, canvas: Canvas, size: Sides) -> Images:
    """Centre the image on a new canvas, cropping or padding it, as tf.image.resize_with_crop_or_pad
    does.
    """
    corner = centred(canvas.size, Size(*size))
    return images.placed(canvas.size, Size(*size), corner, canvas.fill, canvas.border)


def _letterbox_matrix(canvas: Canvas, size: Sides | None) -> Array:
    return fitting_each(canvas.size, Size(*size or canvas.output or canvas.size), "pad")


@op(
    size=Dimensions(help="The height and width of the result. The default is the policy's size."),
    example={"size": (160, 288)},
    resizes=lambda source, size: Size(*size or source),
    placement=_letterbox_matrix,
    onto=lambda canvas, size: size or canvas.output or canvas.size,
    is_placement=True,
    resampling=lambda: Filter(),
    reframes=True,
    evaluation=_unchanged_in_evaluation,
    caption="letterboxed",
    description=LayDescription(
        "Whole, between bars",
        "Imitates a picture shown on a screen of another shape.",
        "Harms labels of details that become too small to see.",
        caption="fitted between bars",
    ),
)
def letterbox(images: Images, canvas: Canvas, size: Sides | None) -> Images:
    """Scale the whole image to fit inside a canvas, keep its aspect ratio, and pad the rest."""
    return images.fitted(canvas.size, Size(*size or canvas.size), "pad", canvas.fill, canvas.border)


def _window_size(source: Size, size: Sides | None, padding: int) -> Size:
    window, room = Size(*size or source), Size(*(side + 2 * padding for side in source))
    if window.height > room.height or window.width > room.width:
        raise ValueError(f"'size' must be at most {list(room)}, the image with its padding")
    return window


def _draw_corner(rng: Rng, canvas: Canvas, size: Sides | None, padding: int) -> Values:
    def start(axis: int, name: str) -> Array:
        # A photo that is smaller than the window lies anywhere within it.
        spare = canvas.size[axis] + 2 * padding - (size or canvas.size)[axis]
        return xp.sign(spare) * rng.below(name, abs(spare) + 1) - padding

    return {"top": start(0, "y"), "left": start(1, "x")}


def _to_corner(canvas: Canvas, size: Sides | None, left: Array, top: Array) -> Array:
    """Return the matrix that moves the window to its drawn corner.

    Without a `size`, the offsets count output pixels, so they are scaled up on a whole photo.
    """
    if not size and canvas.kept and canvas.output:
        top, left = (
            at * own / final
            for at, own, final in zip((top, left), canvas.kept, canvas.output, strict=True)
        )
    return affine(x=left, y=top)


def _too_much_padding(canvas: Canvas, padding: int) -> Iterator[str]:
    if padding >= min(canvas.size) / 2:
        yield (
            f"{padding} pixels of padding can leave mostly fill at {canvas.size}. "
            f"An eighth of the side, {min(canvas.size) // 8}, is usual."
        )


@op(
    size=Dimensions(
        help="The height and width of the window. By default the image keeps its size."
    ),
    padding=Number(
        0,
        1024,
        default=0,
        suggested=16,
        neutral=0,
        whole=True,
        unit="pixels",
        help="The padding that is added on each side before the window is cut out.",
    ),
    resizes=_window_size,
    placement=_to_corner,
    is_placement=True,
    draw=_draw_corner,
    readings={
        "left": Reading("pixels", True, lambda canvas: (-canvas.size.width, canvas.size.width)),
        "top": Reading("pixels", True, lambda canvas: (-canvas.size.height, canvas.size.height)),
    },
    advice=_too_much_padding,
    evaluation=lambda size: size and {"op": "crop_or_pad", "size": size},
    caption="cut out at {left:.0f}, {top:.0f}",
    description=LayDescription(
        "A shifted frame",
        "Imitates a camera aimed a little differently.",
        "Harms labels of things at the very edge.",
        caption="frame shifted",
    ),
)
def random_crop(
    images: Images, canvas: Canvas, size: Sides | None, left: Array, top: Array
) -> Images:
    """Pad the image, then cut out a random window without resampling, as CIFAR training does."""
    shift = _to_corner(canvas, size, left, top)
    route, window = [into_image(shift, canvas.size)], Size(*size or canvas.size)
    return images.warped(route, window, canvas.fill, nearest=True, border=canvas.border)
