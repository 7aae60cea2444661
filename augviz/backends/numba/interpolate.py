"""Read one output line of a warp from its source, at the positions that `warp.py` has computed.

`taps` holds three int32 runs of equal length: the index of each point's top left pixel, the weight
of the next column, and the weight of the next line. Lines are written in whole blocks, so the
buffer for a line is longer than the line.
"""

from typing import Any

import numpy as np

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.lanes import Buffer, Lanes, compiled_range, joined, on_lanes, pair_sums
from augviz.maths import xp
from augviz.maths.sampling import ACROSS_BITS, DOWN_BITS

LANES = 8
ONE_ACROSS, ONE_DOWN = 1 << ACROSS_BITS, 1 << DOWN_BITS
_FRACTION_BITS = ACROSS_BITS + DOWN_BITS


def _store_rgb(line: Buffer, at: Lanes, words: Lanes) -> None:
    """Store RGB pixels four at a time.

    Each store writes four extra bytes, which the next overwrites.
    """
    order = np.array([0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 7, 11, 15])
    packed = words.view(np.uint8).take([order, order + 16])
    for half in (0, 1):
        line.store(3 * at + 12 * half, packed.take(np.arange(16) + 16 * half))


@on_lanes
def _blend_rgb(source: Buffer, stride: Lanes, taps: Buffer, capacity: Lanes, *given: Any) -> None:
    """Interpolate RGB pixels.

    A pixel's 32-bit lane holds one level of each of its two source lines.
    """
    count, line = given

    def words(firsts: list[Lanes], shift: Any) -> list[Lanes]:
        both = [source.load(first + shift, 8).view(np.uint64) for first in firsts]
        # In this order, x86 sorts the words without crossing between the halves of a vector.
        one, other = (joined([both[n + k] for k in (0, 1, 4, 5)]).view(np.uint32) for n in (0, 2))
        return [one.take(np.array([0, 2, 8, 10, 4, 6, 12, 14]) + n, other) for n in (0, 1)]

    for at in compiled_range(count, LANES):
        firsts = [taps.load(at + n).astype(np.int64) * 3 for n in range(LANES)]
        # Each load has two spare bytes. On the lower line they come first, to stay in the image.
        upper, lower = words(firsts, 0), words(firsts, stride - 2)
        pairs = [
            upper[0] & 0xFFFF | lower[0] & 0xFFFF0000,
            upper[0] >> 16 | lower[1] << 16,
            upper[1] & 0xFFFF | lower[1] & 0xFFFF0000,
        ]
        levels = [own for p in pairs for own in (p.view(np.uint16) & 255, p.view(np.uint16) >> 8)]
        across, down = (taps.load(n * capacity + at, LANES) for n in (1, 2))
        across, down = (across << 16 | across).view(np.uint16), down << 16 | ONE_DOWN - down
        result: Any = 0
        for channel, (left, right) in enumerate(zip(levels[:3], levels[3:], strict=True)):
            # Subtract 2**15, so the sums fit the signed lanes that the next multiplication takes.
            lines = ((left << ACROSS_BITS) + (right - left) * across ^ 0x8000).view(np.int16)
            total = pair_sums(lines, down.view(np.int16))
            total += 0x8000 * ONE_DOWN + (1 << _FRACTION_BITS - 1)
            result = total >> _FRACTION_BITS << 8 * channel | result
        _store_rgb(line, at, result)


@on_lanes
def _pick_rgb(source: Buffer, size: Lanes, taps: Buffer, count: Lanes, line: Buffer) -> None:
    """Copy RGB pixels with four-byte loads. The load of the last pixel starts a byte early."""
    for at in compiled_range(count, LANES):
        wanted = taps.load(at, LANES) * 3
        firsts = xp.minimum(wanted, size.astype(np.int32) - 4)
        taps.store(at, firsts)
        words = joined([source.load(taps.load(at + n), 4).view(np.int32) for n in range(LANES)])
        _store_rgb(line, at, xp.where(wanted > firsts, words >> 8, words))


@jitted
def read_nearest(flat: Any, channels: int, taps: Any, count: int, line: Any) -> None:
    """Copy the nearest pixel of each point into `line`. This may overwrite `taps`."""
    if channels == 3 and flat.itemsize == 1 and flat.size > 3:
        _pick_rgb(flat.view(np.uint8), flat.size, taps, count, line.view(np.uint8))
    elif channels == 1:
        for at in range(np.uint64(count)):
            line[at] = flat[np.uint32(taps[at])]
    else:
        depth = np.uint64(channels)
        for at in range(np.uint64(count)):
            for channel in range(depth):
                line[at * depth + channel] = flat[np.uint32(taps[at]) * depth + channel]


@jitted
def read_bilinear(flat: Any, shape: Any, taps: Any, shares: Any, count: int, line: Any) -> None:
    """Interpolate each point into `line`. Floats use `shares`, which are the unrounded weights."""
    (height, width, channels), capacity = shape, np.uint64(len(taps) // 3)
    if channels == 3 and flat.itemsize == 1 and min(height, width) > 1:
        _blend_rgb(flat.view(np.uint8), 3 * width, taps, len(taps) // 3, count, line.view(np.uint8))
        return
    right, down = np.uint64(channels * (width > 1)), np.uint64(channels * width * (height > 1))
    depth = np.uint64(channels)
    for at in range(np.uint64(count)):
        across, lower = taps[capacity + at], taps[capacity + capacity + at]
        across_share, lower_share = shares[at], shares[capacity + at]
        for channel in range(depth):
            place = np.uint32(taps[at]) * depth + channel
            a, b = flat[place], flat[place + right]
            c, d = flat[place + down], flat[place + down + right]
            if flat.itemsize == 1:
                top = np.int64(a) * ONE_ACROSS + (np.int64(b) - np.int64(a)) * across
                bottom = np.int64(c) * ONE_ACROSS + (np.int64(d) - np.int64(c)) * across
                total = top * ONE_DOWN + (bottom - top) * lower + ONE_ACROSS * ONE_DOWN // 2
                line[at * depth + channel] = total >> _FRACTION_BITS
            else:
                upper = np.float32(a) + (np.float32(b) - np.float32(a)) * across_share
                under = np.float32(c) + (np.float32(d) - np.float32(c)) * across_share
                line[at * depth + channel] = upper + (under - upper) * lower_share
