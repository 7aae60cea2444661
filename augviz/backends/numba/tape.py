"""The arithmetic of one row of a batch, written down once and then worked out for any rows.

NumPy takes a microsecond for each operation, however few the rows, and a policy's draws take
hundreds of them. A tape is the same arithmetic as a list of instructions for one small kernel. So
it is quick to make, and nothing has to be compiled for a policy.
"""

import math
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache
from typing import Any

import numpy as np
from numba import carray

from augviz.backends.numba.covering import whole_within
from augviz.backends.numba.memory import address_of, pointer_to
from augviz.backends.numba.program import callable_from_python

_LONGEST = 20_000
"""Instructions. NumPy is quicker for arrays so large that they need more."""


class Unrecordable(Exception):
    """The work reads a value to decide what to do, or does what a tape cannot."""


class Code(IntEnum):
    """Each takes up to three earlier results. Those up to `SHIFT` give uint64, the rest float64."""

    WORD = auto()
    PLUS = auto()
    TIMES = auto()
    XOR = auto()
    SHIFT = auto()
    FROM_WORD = auto()
    ROW = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    MINIMUM = auto()
    MAXIMUM = auto()
    WHERE = auto()
    ABS = auto()
    FLOOR = auto()
    TRUNCATE = auto()
    RINT = auto()
    SINGLE = auto()
    SQRT = auto()
    EXP = auto()
    LOG = auto()
    COS = auto()
    SIN = auto()
    HYPOT = auto()
    LOOK_UP = auto()


class Tape:
    """A value is known by its place: an instruction's from 0 up, and a constant's from -1 down."""

    def __init__(self) -> None:
        self._instructions: dict[tuple[int, ...], int] = {}
        self._listed: list[tuple[int, ...]] = []
        self._constants: dict[int, int] = {}
        self.words: list[int] = []
        """The bits of each constant."""
        self.tables: list[np.ndarray] = []
        """Those whose addresses it holds."""
        self.zero, self.one = self.constants(np.array([0.0, 1.0])).tolist()

    def constants(self, values: np.ndarray) -> np.ndarray:
        words = values if values.dtype == np.uint64 else values.astype(float).view(np.uint64)
        for word in (listed := words.ravel().tolist()):
            if word not in self._constants:
                self.words.append(word)
                self._constants[word] = -len(self.words)
        return np.array([self._constants[word] for word in listed], int).reshape(values.shape)

    def add(self, code: Code, *operands: np.ndarray) -> np.ndarray:
        """One instruction for each element of the operands, which are broadcast."""
        operands = np.broadcast_arrays(*operands, *[self.zero] * (3 - len(operands)))
        if len(self._listed) + operands[0].size > _LONGEST:
            raise Unrecordable
        each = zip(*(operand.ravel().tolist() for operand in operands), strict=True)
        return np.array([self._one(code, *own) for own in each], int).reshape(operands[0].shape)

    def _one(self, code: Code, a: int, b: int, c: int) -> int:
        """Most entries of most matrices are 0 or 1."""
        if code is Code.MULTIPLY and self.zero in (a, b):
            return self.zero
        neutral = self.one if code in (Code.MULTIPLY, Code.DIVIDE) else self.zero
        if b == neutral and Code.ADD <= code <= Code.DIVIDE:
            return a
        if a == neutral and code in (Code.ADD, Code.MULTIPLY):
            return b
        if code is Code.WHERE and (b == c or a < 0):
            return c if a == self.zero else b
        if (place := self._instructions.setdefault((code, a, b, c), len(self._listed))) == len(
            self._listed
        ):
            self._listed.append((code, a, b, c))
        return place

    def finished(self, wanted: Sequence[int]) -> "Formulas":
        """With only the instructions that the wanted values depend on."""
        is_needed, count = set(wanted), len(self.words)
        for place in reversed(range(len(self._listed))):
            if place in is_needed:
                is_needed.update(self._listed[place][1:])
        kept = sorted(place for place in is_needed if place >= 0)
        slots = {-1 - n: n for n in range(count)} | {at: count + n for n, at in enumerate(kept)}
        listed = (self._listed[place] for place in kept)
        code = [each for own, *operands in listed for each in (own, *map(slots.get, operands))]
        head = [count, len(kept), len(wanted)]
        whole = np.array([*head, *self.words, *code, *map(slots.get, wanted)], np.uint64)
        return Formulas(whole, self.tables)


class Formulas:
    """A finished tape."""

    def __init__(self, words: np.ndarray, tables: list[np.ndarray]) -> None:
        self._kept, self._address = (words, tables), address_of(words)
        self.length, self._width = int(words[1]), int(words[2])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """From [inputs, B] int64 to the [B, wanted] float64 values."""
        table = np.empty((inputs.shape[1], self._width))
        if not _evaluation()(self._address, address_of(inputs), address_of(table), *inputs.shape):
            raise MemoryError
        return table


def _evaluate(tape: int, given: int, result: int, count: int, rows: int) -> int:
    constants, length, width = carray(pointer_to(tape), 3, np.int64)
    code = carray(pointer_to(tape + 8 * (3 + constants)), (length, 4), np.uint64)
    wanted = carray(pointer_to(tape + 8 * (3 + constants + 4 * length)), width, np.uint64)
    inputs = carray(pointer_to(given), (count, rows), np.uint64)
    table = carray(pointer_to(result), (rows, width), np.float64)
    words, stored = (
        np.empty(constants + length, np.uint64),
        carray(pointer_to(tape + 24), constants, np.uint64),
    )
    values = words.view(np.float64)
    for at in range(constants):
        words[at] = stored[at]
    for row in range(rows):
        for at in range(length):
            kind, one, two, to = (
                np.int64(code[at, 0]),
                code[at, 1],
                code[at, 2],
                np.uint64(constants + at),
            )
            a, b = values[one], values[two]
            if kind == Code.WORD:
                words[to] = inputs[int(a), row]
            elif kind == Code.PLUS:
                words[to] = words[one] + words[two]
            elif kind == Code.TIMES:
                words[to] = words[one] * words[two]
            elif kind == Code.XOR:
                words[to] = words[one] ^ words[two]
            elif kind == Code.SHIFT:
                words[to] = words[one] >> words[two]
            elif kind == Code.FROM_WORD:
                values[to] = np.int64(words[one])
            elif kind == Code.ROW:
                values[to] = (row + int(a)) % rows
            elif kind == Code.ADD:
                values[to] = a + b
            elif kind == Code.SUBTRACT:
                values[to] = a - b
            elif kind == Code.MULTIPLY:
                values[to] = a * b
            elif kind == Code.DIVIDE:
                values[to] = a / b
            elif kind == Code.LESS:
                values[to] = a < b
            elif kind == Code.AT_MOST:
                values[to] = a <= b
            elif kind == Code.EQUAL:
                values[to] = a == b
            elif kind == Code.MINIMUM:
                values[to] = np.minimum(a, b)
            elif kind == Code.MAXIMUM:
                values[to] = np.maximum(a, b)
            elif kind == Code.WHERE:
                words[to] = words[two if a else code[at, 3]]
            elif kind == Code.ABS:
                values[to] = abs(a)
            elif kind == Code.FLOOR:
                values[to] = np.floor(a)
            elif kind == Code.TRUNCATE:
                values[to] = np.trunc(a)
            elif kind == Code.RINT:
                values[to] = np.rint(a)
            elif kind == Code.SINGLE:
                values[to] = np.float32(a)
            elif kind == Code.SQRT:
                values[to] = np.sqrt(a)
            elif kind == Code.EXP:
                values[to] = math.exp(a)
            elif kind == Code.LOG:
                values[to] = np.log(a)
            elif kind == Code.COS:
                values[to] = math.cos(a)
            elif kind == Code.SIN:
                values[to] = math.sin(a)
            elif kind == Code.HYPOT:
                values[to] = math.hypot(a, b)
            elif kind == Code.LOOK_UP:  # the place, the table's address and its length
                own = carray(pointer_to(b), int(values[code[at, 3]]), np.float64)
                values[to] = own[whole_within(a, 0, len(own) - 1)]
        for column in range(width):
            table[row, column] = values[wanted[column]]
    return 1


@cache
def _evaluation() -> Any:
    return callable_from_python(_evaluate)
