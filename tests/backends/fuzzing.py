"""Runs every kernel on odd images and numbers. `test_bounds.py` starts it under bounds checking.

Numba checks the kernels' own arrays. Each batch also lies against a page that cannot be touched,
which catches the formulas, since they work on bare addresses.
"""

import ctypes
import mmap

import numpy as np

from augviz.backends import NUMBA
from augviz.backends.images import Format
from augviz.backends.numba import images as numba_images
from augviz.backends.numba import program
from augviz.backends.numba.coordinates import BORDERS
from augviz.maths.sampling import Filter, Tile, Transform
from augviz.sizes import Size

RNG = np.random.default_rng(0)
ODD = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 2.0**31, -(2.0**31), 1e-30, 0])


def fenced(shape, dtype):
    size, page = int(np.prod(shape)) * np.dtype(dtype).itemsize, mmap.PAGESIZE
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for fence in (0, room + page):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), page, 0)
    first = page + RNG.choice([0, room - size])
    return memory[first : first + size].view(dtype).reshape(shape)


def numbers(*shape, around=0.0, spread=20.0):
    """For one row. They are whole, fractional or, a third of the time, partly absurd."""
    values = RNG.normal(around, spread, (1, *shape))
    values = values.round() if RNG.random() < 0.5 else values
    is_odd = RNG.random(values.shape) < RNG.choice([0, 0, 0.3])
    return np.where(is_odd, RNG.choice(ODD, values.shape), values)


def size():
    return Size(*RNG.choice([1, 1, 2, 3, 5, 8, 16, 17, 33, 47], 2).tolist())


def transform(is_upright=False):
    matrix = numbers(3, 3, spread=np.array([[1, 1, 9], [1, 1, 9], [0.1, 0.1, 1]]))
    if is_upright or RNG.random() < 0.8:
        matrix[:, 2] = 0, 0, 1
    if is_upright or RNG.random() < 0.6:
        matrix[:, 0, 1] = matrix[:, 1, 0] = 0
    window = numbers(4, around=np.array([-9, -9, 40, 40]))
    return Transform(matrix, window, window if RNG.random() < 0.7 else numbers(4))


def warped(images):
    target, terms = size(), RNG.integers(1, 3)
    route = [transform() for _ in range(RNG.integers(1, 3))]
    shifts = [[numbers(terms, side, spread=2) for side in target] for _ in "xy"]
    how = {"nearest": RNG.random() < 0.5, "border": RNG.choice(BORDERS, p=[0.55, *[0.15] * 3])}
    return images.warped(route, target, 9, **how, shifts=shifts if RNG.random() < 0.2 else ())


def resampled(images):
    method = RNG.choice(["nearest", "bilinear", "bicubic", "area"])
    filter = Filter(str(method), bool(RNG.integers(2)), int(RNG.choice([0, 16, 22])))
    ends, target = np.array([[0], [20]]), size()
    tile = Tile(*(numbers(2, 2, around=ends) for _ in range(2)), np.array([target[::-1]], float))
    return images.resampled(tile, [filter], 0, target)


def measured(images):
    (mean,) = images.measure("mean", 1, lambda channels: [channels[0]])
    return images.map_levels(
        lambda level, mean, low, high: level - mean + low + high, mean, *images.extremes()
    )


CHANGES = [
    *[warped] * 6,
    *[resampled] * 3,
    measured,
    lambda own: own.tiled([own], [transform(True), transform(True)], 9, RNG.random() < 0.5),
    lambda own: own.within(numbers(5, 3), numbers(4), 9),
    lambda own: own.covered(numbers(3, 4), own if RNG.random() < 0.5 else 9),
    lambda own: own.blurred(numbers(RNG.integers(1, 32))),
    lambda own: own.filtered(numbers(5, 2), numbers(5), RNG.integers(21), RNG.random() < 0.5),
    lambda own: own.median(int(RNG.integers(1, 3))),
    lambda own: own.equalized(),
    lambda own: own.map_levels(lambda level, gain: level * gain, numbers(), by_table=True),
    lambda own: own.map_pixels(lambda channels, gain: [n * gain for n in channels], numbers()),
]


def main():
    numba_images.empty_batch = lambda rows, shape, dtype: fenced((rows, *shape), dtype)
    program._scratch_of = lambda size: ((own := fenced([size or 1], np.uint8)), own.ctypes.data)
    runs = 0
    for dtype, channels in [(np.uint8, 3), (np.uint8, 3), (np.uint8, 1), (np.float32, 4)]:
        for _ in range(1500):
            pixels = fenced((1, *size(), channels), dtype)
            pixels[...] = RNG.integers(0, 256, pixels.shape)
            images = NUMBA.load(pixels, Format(np.dtype(dtype), channels, (0, 255)))
            for change in RNG.choice(CHANGES, 2):
                images = change(images)
            if dtype == np.float32:
                images = images.equalized_in_tiles(abs(numbers()), RNG.integers(1, 17))
            runs += len(images.array())
    print(runs)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
