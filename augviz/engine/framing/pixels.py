"""Make a photo's tile in a graph, and place a tile on the frame."""

from collections.abc import Callable
from functools import lru_cache

from augviz.engine.framing.tiling import largest_tile
from augviz.engine.programs import Definition, Program, program
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.kernels.resample import Filter
from augviz.kernels.separable import Axis, resampled
from augviz.kernels.warp import EVERYWHERE, Transform, outermost_centres, warp
from augviz.kernels.xla import barrier
from augviz.lazy import tf
from augviz.sizes import Size


@lru_cache(maxsize=32)
def tile_maker(
    photo: Size | None, room: Size, format: Format, filters: tuple[Filter, ...]
) -> Callable[..., Tensor]:
    """From a photo and the first four parts of its `Tiling` to a tile, padded to `room`.

    With no size it compiles nothing, and works on just the region.
    """

    def make(image: Tensor, region: Tensor, box: Tensor, count: Tensor, choice: Tensor) -> Tensor:
        first, length, sides = region[0], region[1] - region[0], tuple(room)
        if photo is None:
            left, top, right, bottom = tf.unstack(tf.cast(tf.reshape(region, [4]), tf.int32))
            image, first = image[top:bottom, left:right], 0 * first
            sides = tf.unstack(tf.cast(count, tf.int32))[::-1]
        axes = [Axis(first[at], length[at], box[0, at], box[1, at], count[at]) for at in (1, 0)]
        tile = resampled(image, axes, sides, filters, choice)
        tile = tf.pad(tile, [[0, room.height - sides[0]], [0, room.width - sides[1]], [0, 0]])
        return tf.ensure_shape(tile, [*room, format.channels])

    specs = [
        tf.TensorSpec([*(photo or (None, None)), format.channels], format.dtype),
        *(tf.TensorSpec(shape, tf.float64) for shape in ([2, 2], [2, 2], [2])),
        tf.TensorSpec([], tf.int32),
    ]
    return tf.function(make, jit_compile=bool(photo), autograph=False).get_concrete_function(*specs)


def placing_program(frame: Size, format: Format, border: str) -> Program:
    return program(define_placing, largest_tile(frame), frame, format.stored, border)


def define_placing(room: Size, frame: Size, format: Format, border: str) -> Definition:
    """From a tile, with its count, matrix and spans, to the frame."""

    def place(tile: Tensor, count: Tensor, to_tile: Tensor, spans: Tensor, fill: Tensor) -> Tensor:
        taps = outermost_centres(tf.concat([0 * count, count], axis=0)[None])
        way, fill = [Transform(to_tile[None], EVERYWHERE, taps)], barrier(fill)
        pixels = warp(
            format.store(tile[None]),
            way,
            fill,
            nearest=False,
            projective=True,
            border="symmetric" if border == "constant" else border,
            size=frame,
        )
        return [pixels.within(spans[None], fill).settled().to_images()[0]]

    specs = [
        tf.TensorSpec([*room, format.channels], format.dtype),
        *(tf.TensorSpec(shape, tf.float64) for shape in ([2], [3, 3])),
        tf.TensorSpec([frame.height, 2], tf.int32),
        tf.TensorSpec([], tf.float32),
    ]
    return Definition(place, specs)
