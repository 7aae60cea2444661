"""Read one line of a warp from its source, at the places that `warp.py` has worked out.

`taps` holds three int32 runs of one length: each point's top left pixel, and the weights of the
next column and of the next line. A line is written in whole blocks, and has room for that.
"""

from typing import Any

import numpy as np

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.lanes import Buffer, Lanes, joined, on_lanes, pair_sums, steps
from augviz.maths import xp
from augviz.maths.sampling import ACROSS_BITS, DOWN_BITS

LANES = 8
ONE_ACROSS, ONE_DOWN = 1 << ACROSS_BITS, 1 << DOWN_BITS
_FRACTION_BITS = ACROSS_BITS + DOWN_BITS


def _store_rgb(line: Buffer, at: Lanes, words: Lanes) -> None:
    """Four pixels at a time, with four more bytes that the next ones replace."""
    order = np.array([0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 7, 11, 15])
    packed = words.view(np.uint8).take([order, order + 16])
    for half in (0, 1):
        line.store(3 * at + 12 * half, packed.take(np.arange(16) + 16 * half))


@on_lanes
def _blend_rgb(source: Buffer, stride: Lanes, taps: Buffer, room: Lanes, *given: Any) -> None:
    """Each pixel has a lane of 32 bits, for a level of the upper line and one of the lower."""
    count, line = given

    def words(firsts: list[Lanes], shift: Any) -> list[Lanes]:
        both = [source.load(first + shift, 8).view(np.uint64) for first in firsts]
        # In this order, x86 sorts the words without crossing between the halves of a vector.
        one, other = (joined([both[n + k] for k in (0, 1, 4, 5)]).view(np.uint32) for n in (0, 2))
        return [one.take(np.array([0, 2, 8, 10, 4, 6, 12, 14]) + n, other) for n in (0, 1)]

    for at in steps(count, LANES):
        firsts = [taps.load(at + n).astype(np.int64) * 3 for n in range(LANES)]
        # Eight bytes hold two pixels. Those of the lower line end with them, inside the image.
        upper, lower = words(firsts, 0), words(firsts, stride - 2)
        pairs = [
            upper[0] & 0xFFFF | lower[0] & 0xFFFF0000,
            upper[0] >> 16 | lower[1] << 16,
            upper[1] & 0xFFFF | lower[1] & 0xFFFF0000,
        ]
        levels = [own for p in pairs for own in (p.view(np.uint16) & 255, p.view(np.uint16) >> 8)]
        across, down = (taps.load(n * room + at, LANES) for n in (1, 2))
        across, down = (across << 16 | across).view(np.uint16), down << 16 | ONE_DOWN - down
        result: Any = 0
        for channel, (left, right) in enumerate(zip(levels[:3], levels[3:], strict=True)):
            # Less 2**15, they fit the signed lanes that the next multiplication takes.
            lines = ((left << ACROSS_BITS) + (right - left) * across ^ 0x8000).view(np.int16)
            total = pair_sums(lines, down.view(np.int16))
            total += 0x8000 * ONE_DOWN + (1 << _FRACTION_BITS - 1)
            result = total >> _FRACTION_BITS << 8 * channel | result
        _store_rgb(line, at, result)


@on_lanes
def _pick_rgb(source: Buffer, size: Lanes, taps: Buffer, count: Lanes, line: Buffer) -> None:
    """Four bytes hold a pixel. For the last one, they start a byte early."""
    for at in steps(count, LANES):
        wanted = taps.load(at, LANES) * 3
        firsts = xp.minimum(wanted, size.astype(np.int32) - 4)
        taps.store(at, firsts)
        words = joined([source.load(taps.load(at + n), 4).view(np.int32) for n in range(LANES)])
        _store_rgb(line, at, xp.where(wanted > firsts, words >> 8, words))


@jitted
def read_nearest(flat: Any, channels: int, taps: Any, count: int, line: Any) -> None:
    """It uses the taps up."""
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
    """Floats are blended by their `shares`, which are the weights before rounding."""
    (height, width, channels), room = shape, np.uint64(len(taps) // 3)
    if channels == 3 and flat.itemsize == 1 and min(height, width) > 1:
        _blend_rgb(flat.view(np.uint8), 3 * width, taps, len(taps) // 3, count, line.view(np.uint8))
        return
    right, down = np.uint64(channels * (width > 1)), np.uint64(channels * width * (height > 1))
    depth = np.uint64(channels)
    for at in range(np.uint64(count)):
        across, lower = taps[room + at], taps[room + room + at]
        across_share, lower_share = shares[at], shares[room + at]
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
