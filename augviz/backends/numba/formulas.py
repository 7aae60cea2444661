"""Run the ops' formulas over an image, in blocks of 16 levels or 16 pixels.

Each formula is compiled into a bare loop over whole blocks. The kernels in this module are shared
by all formulas. They lay out a formula's values for its loop, and pass the incomplete last block of
an image in a padded copy.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types

from augviz.backends.images import Format, Formula
from augviz.backends.numba import lane_functions
from augviz.backends.numba.compiling import compiled, jitted
from augviz.backends.numba.lanes import Buffer, Lanes, Variable, compiled_range, joined, on_lanes
from augviz.backends.numba.memory import call_at, copy_memory, flat_view
from augviz.backends.numba.tones import look_up
from augviz.maths import xp

LANES = 16
_BLOCKS_PER_CALL = 256
"""The blocks per call of a loop. This many fit the L1 cache, and their float32 sum stays accurate.
"""
_RANGES, _POSITIONS = 4, 2
"""How many numbers of each kind come before a formula's own values.

Four give black and white of the source and of the target. Two give a lane's position: either its
channel and its pixel within the block, or the image's width.
"""


class LoopSpec(NamedTuple):
    """Everything about the use of a formula that affects its compiled loop."""

    kind: str
    """"levels" or "pixels" for a mapping, and "mean" or "max" for a measurement."""
    source: Format
    target: Format
    is_uint32: tuple[bool, ...]
    """For each value, whether it is a uint32."""
    others: int = 0


_LOOPS: dict[Any, Any] = {}


def loop_address(formula: Formula, spec: LoopSpec) -> int:
    """Return the address of a formula's compiled loop, which is compiled on first use."""
    function, given = (formula.func, formula.args) if type(formula) is partial else (formula, ())
    source, target = spec.source, spec.target
    channels = 0 if spec.kind == "levels" else (source.channels, target.channels)
    formats = source.dtype, source.is_discrete, target.dtype, target.is_discrete, channels
    key = function.__code__, given, spec.kind, formats, spec.is_uint32, spec.others
    if key not in _LOOPS:
        assert not function.__closure__, "a formula gets all that varies as a value"
        code = function.__code__
        name = repr((function.__module__, code.co_qualname, code.co_firstlineno, code.co_code))
        loop = on_lanes(partial(_emit_loop, formula, spec))
        _LOOPS[key] = compiled(
            _loop_template,
            types.int64(*[types.int64] * 5),
            f"{name}{key[1:]}",
            function.__module__,
            LOOP=loop,
        )
    return _LOOPS[key].address


LOOP: Any = None
"""A placeholder, which `compiled` replaces by name with the loop of one formula."""


def _loop_template(images: int, blocks: int, stride: int, place: int, values: int) -> int:
    LOOP(images, blocks, stride, place, values)
    return 1


def _emit_loop(
    formula: Formula,
    spec: LoopSpec,
    images: Lanes,
    blocks: Lanes,
    stride: Lanes,
    first: Lanes,
    at: Lanes,
) -> None:
    """Emit a formula's loop. `images` holds the addresses of the target, source and others."""
    addresses, numbers = Buffer.at(images, np.int64), Buffer.at(at, np.float64)
    count = _RANGES + _POSITIONS + len(spec.is_uint32)
    given = [numbers.load(LANES * number, LANES) for number in range(count)]
    ranges = [each.astype(np.float32) for each in given[:_RANGES]]
    values = [
        each.astype(np.uint32 if is_unsigned else np.float32)
        for each, is_unsigned in zip(given[_RANGES + _POSITIONS :], spec.is_uint32, strict=True)
    ]
    read = partial(_read, spec.source, ranges[0], ranges[1])
    write = partial(_written, spec.target, ranges[2], ranges[3])
    target = Buffer.at(addresses.load(0), spec.target.dtype)
    sources = [Buffer.at(addresses.load(1 + n), spec.source.dtype) for n in range(1 + spec.others)]
    wanted, positions = inspect.signature(formula).parameters, given[_RANGES:][:_POSITIONS]

    if spec.kind == "levels":
        channel, offset = (each.astype(np.int32).astype(np.uint32) for each in positions)
        for block in compiled_range(blocks):
            place = offset + (first + block * LANES).astype(np.uint32)
            more = {"place": place, "channel": channel} if "place" in wanted else {}
            levels = (read(source.load(block * stride, LANES)) for source in sources)
            target.store(block * stride, write(formula(*levels, *values, **more)))
        return

    def results(block: Lanes) -> Sequence[Lanes]:
        channels = spec.source.channels
        pixels = sources[0].load(block * LANES * channels, LANES * channels)
        planes = [read(pixels.take(range(own, pixels.count, channels))) for own in range(channels)]
        more = _centres(first + block * LANES, positions[0]) if "x" in wanted else {}
        return formula(planes, *values, **more)

    channels = spec.target.channels
    if spec.kind == "pixels":
        order = np.arange(channels * LANES).reshape(channels, LANES).T
        for block in compiled_range(blocks):
            pixels = joined([write(each) for each in results(block)]).take(order)
            target.store(block * LANES * channels, pixels)
        return
    join: Callable[..., Lanes] = Lanes.__add__ if spec.kind == "mean" else xp.maximum
    start = ranges[0].constant([0 if spec.kind == "mean" else -np.inf] * LANES)
    totals = [Variable(start) for _ in range(channels)]
    for block in compiled_range(blocks):
        for total, result in zip(totals, results(block), strict=True):
            total.set(join(total.get(), result))
    for number, total in enumerate(totals):
        target.store(number * LANES, total.get())


def _centres(first: Lanes, width: Lanes) -> dict[str, Lanes]:
    places = first.astype(np.float64) + width.constant(np.arange(LANES) + 0.5)
    lines = xp.floor(places * (1 / width))
    return {"x": (places - lines * width).astype(np.float32), "y": lines.astype(np.float32) + 0.5}


def _read(format: Format, black: Lanes, white: Lanes, stored: Lanes) -> Lanes:
    if format.dtype == np.uint8 and not format.is_discrete:
        levels = stored.astype(np.int32).astype(np.float32)
        levels.exact_bytes = stored
        return levels
    return stored if format.is_discrete else (stored - black) * (255 / (white - black))


def _written(format: Format, black: Lanes, white: Lanes, levels: Lanes) -> Lanes:
    if format.is_discrete:
        return levels.astype(format.dtype)
    if format.dtype == np.uint8:
        return as_bytes(levels) if levels.exact_bytes is None else levels.exact_bytes
    return xp.clip(levels * ((white - black) / 255) + black, black, white)


def as_bytes(levels: Lanes) -> Lanes:
    """Round and clip float32 levels to uint8."""
    # The second clip changes nothing, and lets x86 narrow with its saturating instructions.
    whole = lane_functions.nearest_whole(xp.minimum(levels, 255))
    return xp.clip(whole, 0, 255).astype(np.uint8)


@jitted
def _lay_out(values: Any, numbers: Any, first: int, count: int, phase: int, channels: int) -> None:
    """Copy the ranges and a formula's values from `numbers` into every lane of `values`.

    In `numbers`, each value is preceded by its length, which is 1 or the number of channels.
    """
    for lane in range(LANES):
        pixel, channel = divmod(phase * LANES + lane, channels)
        for number in range(_RANGES):
            values[number, lane] = numbers[first + number]
        values[_RANGES, lane], values[_RANGES + 1, lane] = channel, pixel
        at = first + _RANGES
        for number in range(count):
            length = int(numbers[at])
            values[_RANGES + _POSITIONS + number, lane] = numbers[at + 1 + channel * (length > 1)]
            at += 1 + length


@jitted
def map_levels(source: Any, target: Any, numbers: Any) -> bool:
    """Apply a formula to every level.

    `numbers` holds the loop's address, the counts of values, channels and other images, the
    addresses of those images, and the values.
    """
    loop, count, channels, others = (
        int(numbers[0]),
        int(numbers[1]),
        int(numbers[2]),
        int(numbers[3]),
    )
    # Which channel a lane holds repeats every `channels` blocks. A phase is one of those blocks.
    values = np.empty((channels, _RANGES + _POSITIONS + count, LANES))
    for phase in range(channels):
        _lay_out(values[phase], numbers, 4 + others, count, phase, channels)
    starts, images = np.empty(2 + others, np.int64), np.empty(2 + others, np.int64)
    starts[0], starts[1] = target.ctypes.data, source.ctypes.data
    for other in range(others):
        starts[2 + other] = int(numbers[4 + other])
    period = channels * LANES
    whole, rest = divmod(source.size, period)
    spare = np.zeros((2 + others, 4 * period), np.uint8)
    done = 0
    while done < whole + (rest > 0):
        blocks = max(min(_BLOCKS_PER_CALL, whole - done), 1)
        for phase in range(channels):
            for number in range(2 + others):
                item = source.itemsize if number else target.itemsize
                start = starts[number] + done * period * item
                if done == whole:
                    if number and not phase:
                        copy_memory(spare[number].ctypes.data, start, rest * item)
                    start = np.int64(spare[number].ctypes.data)
                images[number] = start + phase * LANES * item
            call_at(
                loop, images.ctypes.data, blocks, period, done * LANES, values[phase].ctypes.data
            )
        done += blocks
    end = starts[0] + whole * period * target.itemsize
    copy_memory(end, spare.ctypes.data, rest * target.itemsize)
    return True


@jitted
def map_levels_by_table(source: Any, target: Any, numbers: Any) -> bool:
    """Apply a formula to the 256 uint8 levels, and map the image through that lookup table."""
    lookup_table = np.arange(256).astype(np.uint8).reshape(1, 256, 1)
    map_levels(lookup_table, lookup_table, numbers)
    look_up(flat_view(source), flat_view(target), lookup_table.reshape(1, 256))
    return True


@jitted
def _over_pixels(
    source: Any, start: int, pixel: int, numbers: Any, first: int, totals: Any
) -> None:
    """Run a pixel loop.

    Its results are reduced into `totals`, or else stored at the address `start`.
    """
    loop, count, is_sum = int(numbers[first]), int(numbers[first + 1]), numbers[first + 2]
    values = np.empty((_RANGES + _POSITIONS + count, LANES))
    _lay_out(values, numbers, first + 3, count, 0, 1)
    values[_RANGES] = source.shape[1]
    own = source.shape[2] * source.itemsize
    whole, rest = divmod(source.shape[0] * source.shape[1], LANES)
    spare, images = np.zeros(LANES * own, np.uint8), np.empty(2, np.int64)
    results = np.empty((max(len(totals), pixel), LANES), np.float32)
    done = 0
    while done < whole + (rest > 0):
        blocks, is_last = max(min(_BLOCKS_PER_CALL, whole - done), 1), done == whole
        images[0], images[1] = start + done * LANES * pixel, source.ctypes.data + done * LANES * own
        if is_last:
            copy_memory(spare.ctypes.data, images[1], rest * own)
            images[1] = spare.ctypes.data
        if is_last or len(totals):
            images[0] = results.ctypes.data
        call_at(loop, images.ctypes.data, blocks, 0, done * LANES, values.ctypes.data)
        for number in range(len(totals)):
            for lane in range(rest if is_last else LANES):
                result = results[number, lane]
                totals[number] = totals[number] + result if is_sum else max(totals[number], result)
        done += blocks
    copy_memory(start + whole * LANES * pixel, results.ctypes.data, rest * pixel)


@jitted
def map_pixels(source: Any, target: Any, numbers: Any) -> bool:
    """Apply a formula to every pixel.

    `numbers` holds the loop's address, the count of values, a 0, and the values.
    """
    pixel = target.shape[2] * target.itemsize
    _over_pixels(source, np.int64(target.ctypes.data), pixel, numbers, np.int64(0), numbers[:0])
    return True


@jitted
def measure(source: Any, _: Any, numbers: Any) -> bool:
    """Reduce a formula's results over the image, and store them in `numbers`.

    `numbers` holds the count of results and space for them. The rest is as for `map_pixels`, with a
    1 in place of the 0 to ask for the mean and not the maximum.
    """
    first = 1 + int(numbers[0])
    totals, is_sum = numbers[1:first], numbers[first + 2]
    totals[:] = 0 if is_sum else -np.inf
    _over_pixels(source, np.int64(0), np.int64(0), numbers, first, totals)
    for number in range(len(totals) if is_sum else 0):
        totals[number] /= source.shape[0] * source.shape[1]
    return False
