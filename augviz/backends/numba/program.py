"""Run a list of kernels on a batch. Each thread takes one image at a time through all of them.

A kernel is a compiled function `(source, target, numbers)`. The first two are [H, W, C] arrays, and
`numbers` is a float64 array of the kernel's parameters for this image. A kernel returns whether it
wrote the target. No Python runs between two kernels.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import carray, types

from augviz.backends.images import Format
from augviz.backends.numba.compiling import compiled
from augviz.backends.numba.memory import (
    address_of,
    atomic_increment,
    call_at,
    copy_memory,
    pointer_to,
)
from augviz.runtime.threads import on_all_cores

_WORTH_A_THREAD = 250_000
"""An amount of work, in bytes times kernels. Less than this ends before another thread wakes."""
_KEPT_BYTES = 2**25
_HEAD = 3
"""Three numbers precede an instruction's own: whether it acts, and the new height and width or 0.
"""
_MAX_BYTES_COLUMN = 6
"""The column of the parameters that holds the most bytes that an image takes."""
_scratch = threading.local()


class Writes(IntEnum):
    """How a kernel writes its target, which decides whether it needs a buffer of its own."""

    APART = 0
    """It writes the whole target, which must not be the source."""
    IN_PLACE = 1
    """It writes the whole target, which may be the source."""
    OVER = 2
    """It writes parts of a target that already holds a copy of the source."""
    NOTHING = 3


class Instruction(NamedTuple):
    """One call of a kernel on every image of a batch."""

    address: int
    """The address of the compiled kernel."""
    writes: Writes
    numbers: Sequence[Any]
    """Its parameters. Each is a number, a `Measured`, or an array with one row or a row per image.
    """
    target: Format
    rows: np.ndarray | None = None
    """Flags for the rows that it acts on. None means all rows."""
    size: Any = None
    """The size of the target, if that differs from the source's."""
    keeps: Any = None
    """The arrays whose addresses are among its numbers, held here so that they are not freed."""


class Measured(NamedTuple):
    """A result that one kernel stores in its own `numbers`, for a later kernel to use."""

    instruction: Instruction
    place: int
    """The position in the list of instructions at which the measurement is taken."""
    first: int
    count: int  # type: ignore[assignment]


# `compiled` replaces these three placeholders by name in each copy of `_entry`.
KERNEL: Any = None
SOURCE_TYPE: Any = None
TARGET_TYPE: Any = None


def _entry(source: int, target: int, shapes: int, numbers: int, count: int) -> int:
    sides = carray(pointer_to(shapes), 6, np.int64)
    wrote = KERNEL(
        carray(pointer_to(source), (sides[0], sides[1], sides[2]), SOURCE_TYPE),
        carray(pointer_to(target), (sides[3], sides[4], sides[5]), TARGET_TYPE),
        carray(pointer_to(numbers), count, np.float64),
    )
    return 1 if wrote else 2  # an exception returns 0


@cache
def _compiled_kernel(kernel: Any, source: np.dtype, target: np.dtype) -> Any:
    name = f"{kernel.py_func.__module__}.{kernel.py_func.__name__} {source} {target}"
    types_of = {"SOURCE_TYPE": source.type, "TARGET_TYPE": target.type}
    return compiled(
        _entry,
        types.int64(*[types.int64] * 5),
        name,
        kernel.py_func.__module__,
        KERNEL=kernel,
        **types_of,
    )


@cache
def kernel_address(kernel: Any, source: np.dtype, target: np.dtype) -> int:
    """Return the address of a kernel, compiled for these types of source and target."""
    return _compiled_kernel(kernel, source, target).address


def _run_rows(code_at: int, length: int, params_at: int, job_at: int, scratch: int) -> int:
    """Take rows from the counter that all threads share, and run every instruction on each.

    `Program.run` lays out the job, and `Program.__init__` the code and the parameters.
    """
    _, stop, width, stride, max_bytes = carray(pointer_to(job_at), 5, np.int64)
    code, shapes = carray(pointer_to(code_at), (length, 6), np.int64), np.empty(6, np.int64)
    row = atomic_increment(job_at)
    while row < stop:
        numbers = carray(pointer_to(params_at + row * stride), width, np.float64)
        current, output, channels = int(numbers[0]), int(numbers[5]), int(numbers[3])
        height, breadth = int(numbers[1]), int(numbers[2])
        size, given = height * breadth * channels * int(numbers[4]), current
        last = -1  # from this instruction on, kernels write straight into the output
        for number in range(length):
            last = number if numbers[code[number, 1]] and code[number, 3] == Writes.APART else last
        for number in range(length):
            address, first, count, writes, new_channels, item = code[number]
            if address == 0:  # no kernel: copy a measurement to the instruction that uses it
                for offset in range(count):
                    numbers[new_channels + offset] = numbers[first + offset]
                continue
            if numbers[first] == 0:
                continue
            shapes[0], shapes[1], shapes[2], shapes[5] = height, breadth, channels, new_channels
            shapes[3] = int(numbers[first + 1]) if numbers[first + 1] else height
            shapes[4] = int(numbers[first + 2]) if numbers[first + 1] else breadth
            target = current
            if writes == Writes.APART or (current == given and writes != Writes.NOTHING):
                target = output if number >= last else scratch + max_bytes * (current == scratch)
            if writes == Writes.OVER and target != current:
                copy_memory(target, current, size)
                current = target
            own = numbers.ctypes.data + 8 * (first + _HEAD)
            status = call_at(address, current, target, shapes.ctypes.data, own, count)
            if status == 0:
                return 0
            if status == 1:
                current, height, breadth, channels = target, shapes[3], shapes[4], new_channels
                size = height * breadth * channels * item
        if current != output:
            copy_memory(output, current, size)
        row = atomic_increment(job_at)
    return 1


def callable_from_python(template: Callable[..., int]) -> Callable[..., int]:
    """Compile a function of five int64 arguments so that Python can call it without the GIL."""
    signature = types.int64(*[types.int64] * 5)
    function = compiled(template, signature, template.__name__, template.__module__)
    callable: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(function.address)
    callable.keeps = function
    return callable


@cache
def _row_runner() -> Callable[..., int]:
    return callable_from_python(_run_rows)


class Program:
    """Instructions, and the layout of their parameters in an array with a row per image."""

    def __init__(self, places: Sequence[Any], instructions: Sequence[Instruction]) -> None:
        """Lay out the parameters.

        `places` fills the first columns: the source's address, height, width, channels and item
        size, the output's address, and the most bytes that the image takes after any instruction.
        """
        self.numbers: list[Any] = []
        """All the parameters. Each takes as many columns as it has values for one image."""
        self.columns: list[int] = []
        """The column at which the parameters of each instruction start."""
        self._code: list[int] = []
        self._width = 0
        self._written: dict[int, int] = {}
        self._extend(places)
        measures = {
            id(number.instruction): number
            for instruction in instructions
            for number in instruction.numbers
            if type(number) is Measured
        }
        for place, instruction in enumerate(instructions):
            for key, measured in measures.items():
                if measured.place == place:
                    self._written[key] = self._add(measured.instruction)
            self.columns.append(self._add(instruction))
        self._kept = np.array(self._code, np.int64)
        self._head = address_of(self._kept), len(self._code) // 6

    def _add(self, instruction: Instruction) -> int:
        address, writes, numbers, target, rows, size, _ = instruction
        first = self._width
        self._extend((1 if rows is None else rows, *(size or (0, 0)), *numbers))
        count, item = self._width - first - _HEAD, target.dtype.itemsize
        self._code += [address, first, count, writes, target.channels, item]
        return first + _HEAD

    def _extend(self, numbers: Sequence[Any]) -> None:
        for number in numbers:
            if type(number) is Measured:
                source = self._written[id(number.instruction)] + number.first
                self._code += [0, source, number.count, Writes.NOTHING, self._width, 0]
                number = np.zeros((1, number.count))
            self.numbers.append(number)
            self._width += math.prod(getattr(number, "shape", ())[1:])

    def params(self, rows: int) -> np.ndarray:
        """Return the parameters as a float64 array with a row for each image."""
        shared: list[Any] = []
        each = []
        for number in self.numbers:
            if type(number) is not np.ndarray:
                shared.append(number)
            elif number.ndim and len(number) > 1:
                each.append((len(shared), number.reshape(rows, -1)))
                shared += [0] * (number.size // rows)
            else:
                shared += number.ravel().tolist()
        params = np.empty((rows, self._width))
        params[:] = shared
        for first, values in each:
            params[:, first : first + values.shape[1]] = values
        return params

    def run(self, params: np.ndarray) -> None:
        rows = len(params)
        max_bytes = int(
            params[0, _MAX_BYTES_COLUMN] if rows == 1 else params[:, _MAX_BYTES_COLUMN].max()
        )
        max_bytes += -max_bytes % 64
        job = np.array([0, rows, self._width, params.strides[0], max_bytes], np.int64)
        given, run_rows = (*self._head, address_of(params), address_of(job)), _row_runner()

        def work() -> None:
            _held, scratch = _scratch_of(2 * max_bytes)
            if not run_rows(*given, scratch):
                raise MemoryError("a kernel failed, most likely for lack of memory")

        each = max_bytes * self._head[1] or int(
            params[0, 1:5].prod()
        )  # with no kernel, it is a copy
        on_all_cores(work, min(rows, 1 + rows * each // _WORTH_A_THREAD // 2))


def _scratch_of(size: int) -> tuple[np.ndarray, int]:
    """Return this thread's scratch buffer.

    It is reused, since new pages cost more than most kernels.
    """
    kept = getattr(_scratch, "kept", None)
    if kept is None or kept[0].size < size:
        kept = (memory := np.empty(size, np.uint8)), address_of(memory)
        _scratch.kept = kept if size <= _KEPT_BYTES else None
    return kept
