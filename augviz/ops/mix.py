"""Ops that combine row i with row i - 1, cyclically. Labels follow by each image's `share`."""

from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Pixels
from augviz.lazy import tf
from augviz.ops.params import Concentration, Toggle
from augviz.ops.registry import Canvas, Kind, Reading, Story, Values, op
from augviz.ops.rng import Rng
from augviz.ops.windows import RECTANGLE, around_a_pixel, covered

_ALPHA = Concentration(
    0, 100, default=1, neutral=0, help="Shares follow Beta(alpha, alpha). 0 is off."
)


def _draw_share(rng: Rng, alpha: Tensor, mostly_own: bool) -> Values:
    share = rng.quantile("share", alpha[0])
    return {"share": tf.maximum(share, 1 - share) if mostly_own else share}


def _shares(share: float, own: str, partner: str) -> str:
    percent, partner = round(100 * share), f"another {own}" if partner == own else partner
    if percent == 0:
        return f"replaced by {partner}"
    return f"{percent}% {own} + {100 - percent}% {partner}" if percent < 100 else ""


@op(
    Kind.MIX,
    alpha=_ALPHA,
    mostly_own=Toggle(default=False, help="Each image keeps the larger share of its blend."),
    draw=_draw_share,
    least_share=lambda mostly_own: 0.5 if mostly_own else 0,
    readings={"share": Reading("is this image", room=lambda: (0, 1))},
    caption=_shares,
    blends=True,
    story=Story(
        "Two pictures blended",
        "Imitates nothing real, and teaches a model to be less sure of itself.",
        "Harms masks and other labels that cannot be blended.",
        caption="blended with {partner}",
    ),
)
def mixup(pixels: Pixels, partner: Pixels, share: Tensor) -> Pixels:
    """Blend each image with the one before it in the batch."""
    pairs = zip(pixels.planes, partner.planes, strict=True)
    blend = pixels.with_planes(other + (own - other) * share for own, other in pairs)
    return blend.where(share < 1, pixels)


def _draw_patch(rng: Rng, canvas: Canvas, alpha: Tensor) -> Values:
    half = tf.sqrt(tf.maximum(1 - rng.quantile("share", alpha[0]), 0)) / 2
    height, width = canvas.size
    patch = around_a_pixel(rng, canvas.size, tf.floor(half * width), tf.floor(half * height))
    return patch | {"share": 1 - patch["cover"]}


@op(
    Kind.MIX,
    title="CutMix",
    alpha=_ALPHA,
    draw=_draw_patch,
    readings=RECTANGLE | {"share": Reading("is this image")},
    caption=_shares,
    story=Story(
        "A patch of another picture",
        "Imitates one subject partly in front of another.",
        "Harms labels when the patch holds only background, or covers the subject.",
        caption="with a patch of {partner}",
    ),
)
def cutmix(
    pixels: Pixels, partner: Pixels, left: Tensor, top: Tensor, width: Tensor, height: Tensor
) -> Pixels:
    """Paste a rectangle of the image before it in the batch. Labels follow the pixels' shares."""
    return partner.where(covered(pixels, left, top, width, height), pixels)
