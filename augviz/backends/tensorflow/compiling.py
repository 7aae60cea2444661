"""Compile a stage of a policy with XLA, for a CPU or for a GPU.

Everything that touches uint8 pixels happens inside the compiled function, because outside it a GPU
has no kernels to gather or stack them.
"""

import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from cachetools import LRUCache, cached

from augviz.errors import DataError
from augviz.maths import xla, xp
from augviz.maths.xp import Tensor

Stage = Callable[[Sequence[Tensor], Any], Tensor]
"""A function that takes a batch and its partners, and the values for those rows, to the result."""

_MAPPINGS, _LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
_RESERVE = 5000
"""How many memory mappings to keep free.

A compiled policy takes some hundreds, and several policies may be traced before the first one runs.
"""


def run_compiled(stage: Stage, images: Tensor, values: Any, partners: int, routed: bool) -> Tensor:
    """Run a stage, and compile it on first use. With `routed`, it takes one image at a time.

    `stage` is the cache key, so it must be hashable and equal to any stage that compiles to the
    same.
    """
    leaves = tf.nest.flatten(values)
    arrays = [tf.convert_to_tensor(leaf) for leaf in leaves if hasattr(leaf, "shape")]
    specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in (images, *arrays)]
    others = [_ARRAY if hasattr(leaf, "shape") else leaf for leaf in leaves]
    nest = _Nest(tf.nest.pack_sequence_as(values, others))
    run = _traced(stage, nest, partners, routed, tuple(specs))
    result = _in_parts(run, [images, *arrays], partners) if tf.executing_eagerly() else None
    result = run(images, *arrays) if result is None else result
    result.set_shape([images.shape[0], *result.shape[1:]])
    return result


_ARRAY = "an array"


class _Nest:
    """The nested structure of the values without their arrays, which serves as a cache key."""

    def __init__(self, blank: Any) -> None:
        self._blank, self._text = blank, repr(blank)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Nest) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def holding(self, arrays: Sequence[Tensor]) -> Any:
        given = iter(arrays)
        return tf.nest.map_structure(lambda own: next(given) if own is _ARRAY else own, self._blank)


@cached(LRUCache(128), condition=threading.Condition())
def _traced(stage: Stage, nest: _Nest, partners: int, routed: bool, specs: Sequence[Any]) -> Any:
    _require_room_for_code()

    def run(images: Tensor, *arrays: Tensor) -> Tensor:
        if routed:
            return _row_by_row(stage, nest, images, arrays, partners)
        batches = [xp.rows_before(images, back) if back else images for back in range(1 + partners)]
        return stage(batches, nest.holding(arrays))

    return tf.function(run, jit_compile=True, autograph=False).get_concrete_function(*specs)


def _row_by_row(
    stage: Stage, nest: _Nest, images: Tensor, arrays: Sequence[Tensor], partners: int
) -> Tensor:
    def one(row: Tensor, images: Tensor, *arrays: Tensor) -> Tensor:
        # Without the barrier, XLA fuses this slice into the first step and cannot vectorise that.
        def at(whole: Tensor, back: int = 0) -> Tensor:
            return xla.barrier(xla.slice_at(whole, (row - back) % tf.shape(whole)[0], 1))

        return stage([at(images, n) for n in range(1 + partners)], nest.holding([*map(at, arrays)]))

    traced = tf.function(one, jit_compile=True, autograph=False)
    traced = traced.get_concrete_function(tf.constant(0), images, *arrays)
    rows, like = tf.shape(images)[0], traced.structured_outputs

    def add(row: Tensor, output: Tensor) -> tuple[Tensor, Tensor]:
        return row + 1, xla.with_row(output, row, traced(row, images, *arrays))

    blank = tf.zeros([rows, *like.shape[1:]], like.dtype)
    return tf.while_loop(lambda row, _: row < rows, add, (0, blank))[1]


def _in_parts(run: Callable[..., Tensor], given: Sequence[Tensor], partners: int) -> Tensor:
    """Run the batch, and split it in halves if the device runs out of memory.

    Each half is preceded by the partner rows that it mixes in.
    """
    rows = len(given[0])
    try:
        return run(*given)
    except tf.errors.ResourceExhaustedError:
        if rows <= 2 * partners + 1:
            raise DataError(
                "The device ran out of memory, even with the fewest images at a time. Use a "
                "smaller batch or size, or free some of its memory."
            ) from None
    message = "The device ran out of memory, so augviz takes half as many images at a time."
    warnings.warn(f"{message} The results are the same.", stacklevel=2)

    def half(first: int, stop: int) -> Tensor:
        def own(whole: Tensor) -> Tensor:
            return xp.rows_before(whole, partners - first)[: partners + stop - first]

        return _in_parts(run, [own(each) if len(each) > 1 else each for each in given], partners)

    return tf.concat([half(0, rows // 2)[partners:], half(rows // 2, rows)[partners:]], axis=0)


def _require_room_for_code() -> None:
    """Raise an error before Linux runs out of memory mappings, which would crash XLA.

    TensorFlow never frees compiled code.
    """
    if _LIMIT.exists() and _MAPPINGS.read_bytes().count(b"\n") > int(_LIMIT.read_text()) - _RESERVE:
        raise DataError(
            "This process has no room to compile another policy, since TensorFlow never frees the "
            "earlier ones. To try many policies, use the numba back end. The limit is the "
            "system's vm.max_map_count."
        )
