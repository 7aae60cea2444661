"""Transform an optical flow field to match the warps of its two frames, in one resampling.

Each vector comes from the nearest source pixel, so that no vector blends two motions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from augviz.backends import backend_for
from augviz.backends.images import Format, Images
from augviz.engine.inputs import as_array, as_kind_of, fits, holds_numbers, shown
from augviz.engine.labels.visibility import Visible
from augviz.errors import DataError, shorten
from augviz.maths import xp
from augviz.maths.matrices import IDENTITY, affine, inverse, product
from augviz.maths.sampling import Transform, into_image
from augviz.maths.xp import Array
from augviz.ops.params import REQUIRED, Dimensions
from augviz.runtime.autograph import unconverted
from augviz.sizes import Size

UNKNOWN = 1e9
"""The value that marks a vector as unknown, as in .flo files."""
_LONGEST = UNKNOWN / 1000
_SIZE = Dimensions(default=REQUIRED)
_TO_INDICES, _FROM_INDICES = affine(x=-0.5, y=-0.5), affine(x=0.5, y=0.5)


def marked(flow: Array, valid: Array) -> Array:
    """Return the flow as float32, with `UNKNOWN` in every vector that is not valid."""
    flow = xp.asarray(flow, np.float32)
    if valid is None:
        return flow
    valid = xp.asarray(valid, bool)
    return xp.where(
        valid if len(valid.shape) == len(flow.shape) else valid[..., None], flow, UNKNOWN
    )


def unmarked(flow: Array) -> tuple[Array, Array]:
    """Return the flow with zeros in place of unknown vectors, and a map of the known ones."""
    if xp.is_known(flow):  # NumPy is slow on an axis of two, so a vector is taken as one word
        is_known = abs(flow[..., 0]) < _LONGEST
        return (flow.view(np.int64) * is_known[..., None]).view(np.float32), is_known
    is_known = abs(flow) < _LONGEST
    return xp.where(is_known, flow, 0.0), is_known[..., 0]


def carried(field: Images, seen: Visible, forward_b: Array, size: Size) -> Images:
    """Transform a flow field, given what is `seen` of frame A and the matrix of frame B.

    Flow pairs are never mixed, so the first piece of `seen` is the whole frame.
    """
    back = inverse(seen.forward[:, 0])
    margin = xp.where(seen.shows[:, :1, None], np.array([0, 0, 1e-3]), np.array([0, 0, -UNKNOWN]))
    planes = product(seen.planes[:, 0], back) + margin
    return field.through(_FlowWarp(size), (into_image(back, seen.source), forward_b, planes))


@dataclass(frozen=True)
class _FlowWarp:
    size: Size

    def __call__(self, field: Images, _: Any, values: tuple[Transform, Array, Array]) -> Images:
        transform, forward, planes = values
        # Subtracting the identity keeps large coordinates from rounding short vectors away.
        drift = product(forward, transform.matrix) - IDENTITY
        lines = [transform.matrix[:, 2], *(drift[:, n] for n in range(3))]
        lines += [forward[:, n, :2] for n in range(3)]
        field = field.warped(
            [transform], self.size, 0, nearest=True, projective=True, border="edge"
        )
        numbers = (number for line in lines for number in xp.unstack(line))
        if planes is None:
            return field.map_pixels(_transformed, *numbers)
        return field.map_pixels(_transformed_if_known, *numbers).within(
            planes, np.zeros((1, 4)), UNKNOWN
        )


def _transformed(vector: Sequence[Array], *numbers: Array, x: Array, y: Array) -> list[Array]:
    lines = [numbers[at : at + 3] for at in range(0, 12, 3)]
    depth, *drift = (a * x + b * y + c for a, b, c in lines)
    u, v = (part * depth for part in vector)
    pairs = zip(drift, numbers[12::2], numbers[13::2], strict=True)
    u, v, bend = (own + (a * u + b * v) for own, a, b in pairs)
    return [(u - x * bend) / (1 + bend), (v - y * bend) / (1 + bend)]


def _transformed_if_known(
    vector: Sequence[Array], *numbers: Array, x: Array, y: Array
) -> list[Array]:
    u, v = _transformed(vector, *numbers, x=x, y=y)
    is_known = (abs(u) + abs(v) < _LONGEST) & (abs(vector[0]) + abs(vector[1]) < _LONGEST)
    return [xp.where(is_known, part, UNKNOWN) for part in (u, v)]


def as_transforms(forward_a: Array, forward_b: Array) -> dict[str, Array]:
    """Convert each frame's matrix to FlowNet2's six numbers, which address pixels by index."""
    matrices = {"transforms_from_a": inverse(forward_a), "transforms_from_b": forward_b}
    lines = {
        key: product(_TO_INDICES, each, _FROM_INDICES)[:, :2] for key, each in matrices.items()
    }
    return {key: xp.asarray(xp.reshape(each, [-1, 6]), np.float32) for key, each in lines.items()}


@unconverted
def transform_flow(
    flow: Any, transforms_from_a: Any, transforms_from_b: Any, size: Sequence[int]
) -> Array:
    """Compute the flow between two frames after each was warped, as FlowNet2 does.

    This is the counterpart of FlowNet2's FlowAugmentation layer.

    Args:
        flow: [B, H, W, 2]: the motion from frame A to frame B in pixels, with x first.
        transforms_from_a: [B, 6]. (t0, ..., t5) sends the pixel (x, y) of A's output to
            (t0·x + t1·y + t2, t3·x + t4·y + t5) in its source.
        transforms_from_b: [B, 6] in the same form but the opposite direction, from B's source to
            its output.
        size: The output's (height, width).

    Returns:
        The new flow as float32 [B, height, width, 2], in the same kind of array as `flow`. Each
        vector comes from the nearest source pixel. Unknown flow is not masked.
    """
    try:
        target = Size(*_SIZE.parse(tuple(size)))
    except (TypeError, ValueError):
        raise DataError(f"'size' must be {_SIZE.allowed}; got {shorten(size)}.") from None
    field = shaped(as_array(flow, "flow"), "flow", [None, None, None, 2])
    if None in list(field.shape[1:]):
        raise DataError(f"The flow's height and width must be known; got {shown(field)}.")
    both = {"transforms_from_a": transforms_from_a, "transforms_from_b": transforms_from_b}
    sixes = (shaped(as_array(own, key), key, [field.shape[0], 6]) for key, own in both.items())
    back, forward = (
        product(_FROM_INDICES, affine(*xp.unstack(xp.asarray(six, np.float64))), _TO_INDICES)
        for six in sixes
    )
    images = backend_for(None).load(field, Format(np.dtype(np.float32), 2))
    values = into_image(back, Size(*field.shape[1:3])), forward, None
    return as_kind_of(flow)(images.through(_FlowWarp(target), values).array())


def shaped(array: Array, name: str, shape: Sequence[int | None]) -> Array:
    if not fits(array.shape, shape) or not holds_numbers(array):
        raise DataError(
            f"'{name}' must be numbers in the shape {tuple(shape)}; got {shown(array)}."
        )
    return xp.with_shape(array, shape)
