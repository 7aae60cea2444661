"""Store RGB images with their channels first, as PyTorch expects them.

A transposed view would also work, but PyTorch's loader would then copy it byte by byte, which takes
longer than most ops.
"""

from typing import Any

import numpy as np

from augviz.backends.images import Format
from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.lanes import Buffer, Lanes, compiled_range, on_lanes
from augviz.backends.numba.memory import addresses_of, flat_view
from augviz.backends.numba.program import Instruction, Program, Writes, kernel_address

_LANES = 16


@on_lanes
def _split_blocks(source: Buffer, target: Buffer, area: Lanes, count: Lanes) -> None:
    for at in compiled_range(count, _LANES):
        pixels = source.load(3 * at, 3 * _LANES)
        for channel in range(3):
            target.store(channel * area + at, pixels.take(range(channel, 3 * _LANES, 3)))


@jitted
def _split(source: Any, target: Any, _: Any) -> bool:
    pixels, planes, area = flat_view(source), flat_view(target), source.size // 3
    _split_blocks(pixels, planes, area, area // _LANES * _LANES)
    for at in range(area // _LANES * _LANES * 3, 3 * area):
        planes[at % 3 * area + at // 3] = pixels[at]
    return True


def channels_first(images: np.ndarray) -> np.ndarray:
    """Return the same [B, H, W, C] values, laid out in memory as [B, C, H, W] if they are 8-bit
    RGB.
    """
    rows, height, width, channels = images.shape
    if channels != 3 or images.dtype != np.uint8 or not images.flags.c_contiguous:
        return images
    planes, dtype = np.empty((rows, 3, height, width), images.dtype), images.dtype
    split = Instruction(kernel_address(_split, dtype, dtype), Writes.APART, (), Format(dtype, 3))
    places = addresses_of(images), height, width, 3, dtype.itemsize, addresses_of(planes), 0
    (program := Program(places, [split])).run(program.params(rows))
    return planes.transpose(0, 2, 3, 1)
