"""Kernels that depend on an image's own levels: its extremes, equalisation and CLAHE."""

from typing import Any

import numpy as np

from augviz.backends.numba.compiling import jitted
from augviz.backends.numba.lanes import Buffer, Lanes, compiled_range, on_lanes
from augviz.backends.numba.memory import flat_view

_RUN = 64


@jitted
def extremes(source: Any, _: Any, numbers: Any) -> bool:
    """Find each channel's lowest and highest level, and store them in `numbers`.

    `numbers` holds space for the lowest levels, space for the highest, and then black and white.
    """
    channels, flat = source.shape[2], flat_view(source)
    period = min(channels * _RUN, flat.size)
    lowest, highest = flat[:period].copy(), flat[:period].copy()
    for start in range(period, flat.size, period):
        run = flat[start : start + period]
        for at in range(len(run)):
            lowest[at], highest[at] = min(lowest[at], run[at]), max(highest[at], run[at])
    black = np.float32(numbers[2 * channels])
    gain = np.float32(255) / (np.float32(numbers[2 * channels + 1]) - black)
    for channel in range(channels):
        low, high = lowest[channel], highest[channel]
        for at in range(channel, period, channels):
            low, high = min(low, lowest[at]), max(high, highest[at])
        numbers[channel], numbers[channels + channel] = (low - black) * gain, (high - black) * gain
    return False


@on_lanes
def _look_up_rgb(
    source: Buffer, target: Buffer, lookup_tables: Buffer, step: Lanes, count: Lanes
) -> None:
    """Look up levels and store eight at once, since stores are the processor's bottleneck here."""
    for at in compiled_range(count, 24):
        for first in (0, 8, 16):
            word: Any = 0
            for own in range(8):
                level = source.load(at + first + own).astype(np.int64)
                found = lookup_tables.load(level + (first + own) % 3 * step).astype(np.uint64)
                word = found << 8 * own | word
            target.store(at + first, word.view(np.uint8))


@jitted
def look_up(source: Any, target: Any, lookup_tables: Any) -> None:
    """Map flat uint8 levels through a lookup table for each channel."""
    done = source.size // 24 * 24 if len(lookup_tables) in (1, 3) else 0
    _look_up_rgb(source, target, lookup_tables, 256 * (len(lookup_tables) == 3), done)
    step = np.uint64(len(lookup_tables))
    for channel in range(len(lookup_tables)):
        lookup_table = lookup_tables[channel]
        for at in range(np.uint64(done + channel), np.uint64(source.size), step):
            target[at] = lookup_table[source[at]]


@jitted
def _histograms(levels: Any, channels: int) -> Any:
    # Neighbouring pixels are often equal, and two increments of one counter cannot overlap in
    # time. So neighbours are counted in separate histograms.
    counts = np.zeros((2 * channels, 256), np.uint32)
    done = levels.size // 6 * 6 if channels == 3 else 0
    for at in range(np.uint64(0), np.uint64(done), np.uint64(6)):
        for place in range(6):
            counts[place, levels[at + np.uint64(place)]] += np.uint32(1)
    for channel in range(channels):
        own = counts[channel]
        for at in range(np.uint64(done + channel), np.uint64(levels.size), np.uint64(channels)):
            own[levels[at]] += np.uint32(1)
        for level in range(256):
            own[level] += counts[channels + channel, level]
    return counts


@jitted
def equalize(source: Any, target: Any, _: Any) -> bool:
    """Equalise each channel of a uint8 image."""
    channels, flat = source.shape[2], flat_view(source)
    counts, lookup_tables = _histograms(flat, channels), np.empty((channels, 256), np.uint8)
    for channel in range(channels):
        lightest = 255
        while counts[channel, lightest] == 0:
            lightest -= 1
        step, darker = (flat.size // channels - np.int64(counts[channel, lightest])) // 255, 0
        for level in range(256):
            lookup_tables[channel, level] = (
                min((darker + step // 2) // step, 255) if step else level
            )
            darker += counts[channel, level]
    look_up(flat, flat_view(target), lookup_tables)
    return True


@jitted
def mirrored(at: int, length: int) -> int:
    """Reflect an index into range, as NumPy's pad does in the mode "reflect"."""
    if 0 <= at < length:
        return at
    at = abs(at) % max(2 * length - 2, 1)
    return at if at < length else 2 * length - 2 - at


@jitted
def _clahe_table(counts: Any, lookup_table: Any, limit: float, area: int) -> None:
    most, excess = max(int(np.float32(limit) * np.float32(area / 256)), 1), 0
    for level in range(256):
        excess += max(counts[level] - most, 0)
    # The clipped excess is shared among all levels, and its remainder among evenly spaced ones.
    each, rest = divmod(excess, 256)
    step, due, total = 256 // max(rest, 1), 0, 0
    for level in range(256):
        total += min(counts[level], most) + each
        if level == due and rest:
            total, due, rest = total + 1, due + step, rest - 1
        lookup_table[level] = np.rint(np.float32(total) * np.float32(255 / area))


@jitted
def equalize_in_tiles(source: Any, target: Any, numbers: Any) -> bool:
    """Apply CLAHE to float32 levels in place. `numbers` holds the limit and the tiles per side."""
    (height, width, _), tiles = source.shape, int(numbers[1])
    levels = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            level = source[y, x, 0]
            levels[y, x] = np.uint8(np.rint(min(level if level > 0 else np.float32(0), 255)))
    pads = height % tiles or width % tiles  # if either side is uneven, OpenCV pads both
    tall, wide = height // tiles + (pads > 0), width // tiles + (pads > 0)
    lookup_tables, counts = np.empty((tiles, tiles, 256), np.float32), np.empty(256, np.int32)
    for down in range(tiles):
        for across in range(tiles):
            counts[:] = 0
            for y in range(down * tall, (down + 1) * tall):
                line = levels[mirrored(y, height)]
                for x in range(across * wide, (across + 1) * wide):
                    counts[line[mirrored(x, width)]] += 1
            _clahe_table(counts, lookup_tables[down, across], numbers[0], tall * wide)
    lefts, rights = np.empty(width, np.uint32), np.empty(width, np.uint32)
    shares = np.empty(width, np.float32)
    for x in range(width):
        lefts[x], rights[x], shares[x] = _between_tiles(x, wide, tiles)
    for y in range(height):
        above, below, lower = _between_tiles(y, tall, tiles)
        top, bottom = lookup_tables[above], lookup_tables[below]
        for x in range(width):
            level, left, right = levels[y, x], lefts[x], rights[x]
            one = top[left, level] + (top[right, level] - top[left, level]) * shares[x]
            other = bottom[left, level] + (bottom[right, level] - bottom[left, level]) * shares[x]
            target[y, x, 0] = one + (other - one) * lower
    return True


@jitted
def _between_tiles(at: int, length: int, tiles: int) -> tuple[int, int, Any]:
    """Return the tile before a pixel, the tile after it, and the weight of the second."""
    before = int(np.floor(at / length - 0.5))
    return max(before, 0), min(before + 1, tiles - 1), np.float32(at / length - 0.5 - before)
