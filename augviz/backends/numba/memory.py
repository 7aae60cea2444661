"""Allocate batches, and reach arrays by address, which is how kernels pass images to each other."""

import ctypes
import weakref
from collections import deque
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, types
from numba.core import cgutils

from augviz.backends.numba.compiling import intrinsic, jitted

_ALIGNMENT = 64
"""In bytes. TensorFlow can use an array with this alignment without copying it."""
_MOST_SPARE_BYTES = 2**25
_DATA = object.__basicsize__
"""The offset of the data pointer within an array object, according to NumPy's C interface."""


def address_of(array: np.ndarray) -> int:
    """Return `array.ctypes.data` in a fifth of the time, which matters for small images."""
    return ctypes.c_size_t.from_address(id(array) + _DATA).value


def addresses_of(images: Any) -> np.ndarray:
    """Return the address of each image in a contiguous batch or in a list."""
    if isinstance(images, list):
        return np.array([address_of(image) for image in images])
    first, step = address_of(images), images.nbytes // len(images)
    return np.arange(first, first + len(images) * step, step)


def empty_batch(rows: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Allocate an uninitialised batch.

    A large one is aligned, and may reuse an earlier one's memory.
    """
    size = rows * shape[0] * shape[1] * shape[2] * dtype.itemsize
    if size < 2**20:
        return np.empty((rows, *shape), dtype)
    memory = _spare_memory(size + _ALIGNMENT)
    return np.ndarray((rows, *shape), dtype, memory, -address_of(memory) % _ALIGNMENT)


def _spare_memory(size: int) -> np.ndarray:
    """Return a block of bytes, reused if possible, since mapping new pages can outlast the ops."""
    if size > _MOST_SPARE_BYTES:
        return np.empty(size, np.uint8)
    try:
        block = _spare(size).pop()
    except IndexError:
        block = np.empty(size, np.uint8)
    # Wrapping a memoryview makes `lent` the base of all later views, so it is freed after them.
    lent = np.frombuffer(block.data, np.uint8)
    weakref.finalize(lent, _spare(size).append, block).atexit = False
    return lent


@lru_cache(maxsize=3)
def _spare(size: int) -> deque[np.ndarray]:
    """Return the pool of blocks of this size that no array uses any more."""
    return deque(maxlen=2)


@intrinsic
def pointer_to(_: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, given: Any) -> Any:
        whole = context.cast(builder, given[0], address, types.int64)
        return builder.inttoptr(whole, cgutils.voidptr_t)

    return types.voidptr(address), write


@intrinsic
def call_at(_: Any, address: Any, *arguments: Any) -> Any:
    """Call the compiled function at an address. It takes int64 arguments and returns an int64."""

    def write(context: Any, builder: Any, _: Any, given: Any) -> Any:
        word, values = ir.IntType(64), cgutils.unpack_tuple(builder, given[1])
        pairs = zip([given[0], *values], [address, *arguments], strict=True)
        at, *words = (context.cast(builder, value, kind, types.int64) for value, kind in pairs)
        function = builder.inttoptr(at, ir.FunctionType(word, [word] * len(words)).as_pointer())
        return builder.call(function, words)

    return types.int64(address, types.StarArgTuple.from_types(arguments)), write


@intrinsic
def copy_memory(_: Any, target: Any, source: Any, count: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pairs = zip(given, signature.args, strict=True)
        to, start, length = (context.cast(builder, *pair, types.int64) for pair in pairs)
        pointers = (builder.inttoptr(each, cgutils.voidptr_t) for each in (to, start))
        cgutils.raw_memmove(builder, *pointers, length, 1)
        return context.get_dummy_value()

    return types.void(target, source, count), write


@intrinsic
def atomic_increment(_: Any, address: Any) -> Any:
    """Atomically increment the counter at an address, and return its earlier value."""

    def write(_: Any, builder: Any, __: Any, given: Any) -> Any:
        counter = builder.inttoptr(given[0], ir.IntType(64).as_pointer())
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "monotonic")

    return types.int64(types.int64), write


@jitted
def flat_view(image: Any) -> Any:
    """View an image as a flat array, without the library call that `reshape` would make."""
    return carray(pointer_to(image.ctypes.data), image.size, image.dtype)


@jitted
def copy_run(target: Any, to: int, source: Any, start: int, count: int) -> None:
    """Copy `count` items between two flat arrays. Numba would copy a slice item by item."""
    if count <= 0:
        return
    if min(to, start) < 0 or to + count > target.size or start + count > source.size:
        raise IndexError
    item = target.itemsize
    copy_memory(target.ctypes.data + to * item, source.ctypes.data + start * item, count * item)
