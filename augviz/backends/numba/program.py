"""Run a list of kernels on a batch. Each thread takes one image at a time through all of them.

A kernel is a function `(source, target, numbers)` of two [H, W, C] arrays and the image's own row
of float64 numbers. It returns whether it wrote the target. No Python runs between two kernels.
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
from augviz.backends.numba.memory import address_of, call_at, copy_memory, next_number, pointer_to
from augviz.runtime.threads import on_all_cores

_WORTH_A_THREAD = 250_000
"""Bytes times kernels. Less is done before another thread has woken."""
_KEPT_BYTES = 2**25
_HEAD = 3
"""Before an instruction's own numbers stand whether it acts, and its height and width or zeros."""
_ROOM = 6
_scratch = threading.local()


class Writes(IntEnum):
    APART = 0
    """All of a target that is not the source."""
    IN_PLACE = 1
    """All of a target that may be the source."""
    OVER = 2
    """Parts of a target that holds a copy of the source."""
    NOTHING = 3


class Instruction(NamedTuple):
    address: int
    """Of the compiled kernel."""
    writes: Writes
    numbers: Sequence[Any]
    """Each is one number, an array with a row for each image or for all, or a `Measured`."""
    target: Format
    rows: np.ndarray | None = None
    """Those that it acts on, if not all."""
    size: Any = None
    """Of the target, if it is not the source's."""
    keeps: Any = None
    """The arrays whose addresses are among its numbers."""


class Measured(NamedTuple):
    """Numbers that one kernel writes over its own first ones, and a later one is given."""

    instruction: Instruction
    place: int
    """In the list of instructions, at the time when the measure was asked for."""
    first: int
    count: int  # type: ignore[assignment]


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
    return _compiled_kernel(kernel, source, target).address


def _run_rows(code_at: int, length: int, table_at: int, job_at: int, scratch: int) -> int:
    """`job` is laid out by `Program.run`, and the table's first columns by `Program`."""
    _, stop, width, stride, room = carray(pointer_to(job_at), 5, np.int64)
    code, shapes = carray(pointer_to(code_at), (length, 6), np.int64), np.empty(6, np.int64)
    row = next_number(job_at)
    while row < stop:
        numbers = carray(pointer_to(table_at + row * stride), width, np.float64)
        now, output, channels = int(numbers[0]), int(numbers[5]), int(numbers[3])
        height, breadth = int(numbers[1]), int(numbers[2])
        size, given = height * breadth * channels * int(numbers[4]), now
        last = -1  # from here on, kernels work in the output
        for number in range(length):
            last = number if numbers[code[number, 1]] and code[number, 3] == Writes.APART else last
        for number in range(length):
            address, first, count, writes, new_channels, item = code[number]
            if address == 0:  # it hands measured numbers on
                for offset in range(count):
                    numbers[new_channels + offset] = numbers[first + offset]
                continue
            if numbers[first] == 0:
                continue
            shapes[0], shapes[1], shapes[2], shapes[5] = height, breadth, channels, new_channels
            shapes[3] = int(numbers[first + 1]) if numbers[first + 1] else height
            shapes[4] = int(numbers[first + 2]) if numbers[first + 1] else breadth
            target = now
            if writes == Writes.APART or (now == given and writes != Writes.NOTHING):
                target = output if number >= last else scratch + room * (now == scratch)
            if writes == Writes.OVER and target != now:
                copy_memory(target, now, size)
                now = target
            own = numbers.ctypes.data + 8 * (first + _HEAD)
            status = call_at(address, now, target, shapes.ctypes.data, own, count)
            if status == 0:
                return 0
            if status == 1:
                now, height, breadth, channels = target, shapes[3], shapes[4], new_channels
                size = height * breadth * channels * item
        if now != output:
            copy_memory(output, now, size)
        row = next_number(job_at)
    return 1


def callable_from_python(template: Callable[..., int]) -> Callable[..., int]:
    """A compiled function of five int64 values. It runs without the GIL."""
    signature = types.int64(*[types.int64] * 5)
    function = compiled(template, signature, template.__name__, template.__module__)
    callable: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(function.address)
    callable.keeps = function
    return callable


@cache
def _row_runner() -> Callable[..., int]:
    return callable_from_python(_run_rows)


class Program:
    """Instructions, and how their numbers are laid out in a table with a row for each image."""

    def __init__(self, places: Sequence[Any], instructions: Sequence[Instruction]) -> None:
        """`places` are a source's address, height, width, channels and item size, the address of
        its output, and the most bytes that it has along the way."""
        self.numbers: list[Any] = []
        """Each takes as many columns as it has values for one row."""
        self.columns: list[int] = []
        """Where the numbers of each instruction start."""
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

    def table(self, rows: int) -> np.ndarray:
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
        table = np.empty((rows, self._width))
        table[:] = shared
        for first, values in each:
            table[:, first : first + values.shape[1]] = values
        return table

    def run(self, table: np.ndarray) -> None:
        rows = len(table)
        room = int(table[0, _ROOM] if rows == 1 else table[:, _ROOM].max())
        room += -room % 64
        job = np.array([0, rows, self._width, table.strides[0], room], np.int64)
        given, run_rows = (*self._head, address_of(table), address_of(job)), _row_runner()

        def work() -> None:
            _held, scratch = _scratch_of(2 * room)
            if not run_rows(*given, scratch):
                raise MemoryError("a kernel failed, most likely for lack of memory")

        each = room * self._head[1] or int(table[0, 1:5].prod())  # with no kernel, it is a copy
        on_all_cores(work, min(rows, 1 + rows * each // _WORTH_A_THREAD // 2))


def _scratch_of(size: int) -> tuple[np.ndarray, int]:
    """Each thread keeps its own, since fresh pages cost more than most kernels do."""
    kept = getattr(_scratch, "kept", None)
    if kept is None or kept[0].size < size:
        kept = (memory := np.empty(size, np.uint8)), address_of(memory)
        _scratch.kept = kept if size <= _KEPT_BYTES else None
    return kept
