"""A tape: the arithmetic for one row of a batch, recorded once and then evaluated for any rows.

NumPy takes a microsecond for each operation, however few rows there are, and a policy's draws need
hundreds of operations. A tape holds the same arithmetic as a list of instructions, which one small
kernel interprets. So a tape is quick to make, and nothing has to be compiled for a new policy.
"""

import math
from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache
from typing import Any

import numpy as np
from numba import carray

from augviz.backends.numba.fills import clamp_to_int
from augviz.backends.numba.memory import address_of, pointer_to
from augviz.backends.numba.program import callable_from_python

_MAX_INSTRUCTIONS = 20_000
"""The most instructions on a tape. NumPy is faster for arrays so large that they need more."""


class Unrecordable(Exception):
    """The work branches on a traced value, or uses an operation that a tape does not support."""


class Opcode(IntEnum):
    """An operation on up to three earlier results.

    Up to `SHIFT` they give uint64, the rest float64.
    """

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
    """A tape that is being recorded.

    Each value is identified by an index, its *place*. The results of instructions count up from 0,
    and constants count down from -1.
    """

    def __init__(self) -> None:
        self._instructions: dict[tuple[int, ...], int] = {}
        self._listed: list[tuple[int, ...]] = []
        self._constants: dict[int, int] = {}
        self.words: list[int] = []
        """The bits of each constant."""
        self.lookup_tables: list[np.ndarray] = []
        """The lookup tables whose addresses are on the tape, held here so that they are not freed.
        """
        self.zero, self.one = self.constants(np.array([0.0, 1.0])).tolist()

    def constants(self, values: np.ndarray) -> np.ndarray:
        words = values if values.dtype == np.uint64 else values.astype(float).view(np.uint64)
        for word in (listed := words.ravel().tolist()):
            if word not in self._constants:
                self.words.append(word)
                self._constants[word] = -len(self.words)
        return np.array([self._constants[word] for word in listed], int).reshape(values.shape)

    def add(self, code: Opcode, *operands: np.ndarray) -> np.ndarray:
        """Add an instruction per element of the broadcast operands, and return their places."""
        operands = np.broadcast_arrays(*operands, *[self.zero] * (3 - len(operands)))
        if len(self._listed) + operands[0].size > _MAX_INSTRUCTIONS:
            raise Unrecordable
        each = zip(*(operand.ravel().tolist() for operand in operands), strict=True)
        return np.array([self._one(code, *own) for own in each], int).reshape(operands[0].shape)

    def _one(self, code: Opcode, a: int, b: int, c: int) -> int:
        """Add one instruction, unless it is trivial or a repeat. Most matrix entries are 0 or 1."""
        if code is Opcode.MULTIPLY and self.zero in (a, b):
            return self.zero
        neutral = self.one if code in (Opcode.MULTIPLY, Opcode.DIVIDE) else self.zero
        if b == neutral and Opcode.ADD <= code <= Opcode.DIVIDE:
            return a
        if a == neutral and code in (Opcode.ADD, Opcode.MULTIPLY):
            return b
        if code is Opcode.WHERE and (b == c or a < 0):
            return c if a == self.zero else b
        place = self._instructions.setdefault((code, a, b, c), len(self._listed))
        if place == len(self._listed):
            self._listed.append((code, a, b, c))
        return place

    def finished(self, wanted: Sequence[int]) -> "FinishedTape":
        """Return a runnable tape with only the instructions that the `wanted` values depend on."""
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
        return FinishedTape(whole, self.lookup_tables)


class FinishedTape:
    """A tape that is ready to be evaluated."""

    def __init__(self, words: np.ndarray, lookup_tables: list[np.ndarray]) -> None:
        self._kept, self._address = (words, lookup_tables), address_of(words)
        self.length, self._width = int(words[1]), int(words[2])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Evaluate the tape on int64 [inputs, B], and return the wanted values as float64 [B,
        wanted].
        """
        outputs = np.empty((inputs.shape[1], self._width))
        if not _evaluation()(self._address, address_of(inputs), address_of(outputs), *inputs.shape):
            raise MemoryError
        return outputs


def _evaluate(tape: int, given: int, result: int, count: int, rows: int) -> int:
    constants, length, width = carray(pointer_to(tape), 3, np.int64)
    code = carray(pointer_to(tape + 8 * (3 + constants)), (length, 4), np.uint64)
    wanted = carray(pointer_to(tape + 8 * (3 + constants + 4 * length)), width, np.uint64)
    inputs = carray(pointer_to(given), (count, rows), np.uint64)
    outputs = carray(pointer_to(result), (rows, width), np.float64)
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
            if kind == Opcode.WORD:
                words[to] = inputs[int(a), row]
            elif kind == Opcode.PLUS:
                words[to] = words[one] + words[two]
            elif kind == Opcode.TIMES:
                words[to] = words[one] * words[two]
            elif kind == Opcode.XOR:
                words[to] = words[one] ^ words[two]
            elif kind == Opcode.SHIFT:
                words[to] = words[one] >> words[two]
            elif kind == Opcode.FROM_WORD:
                values[to] = np.int64(words[one])
            elif kind == Opcode.ROW:
                values[to] = (row + int(a)) % rows
            elif kind == Opcode.ADD:
                values[to] = a + b
            elif kind == Opcode.SUBTRACT:
                values[to] = a - b
            elif kind == Opcode.MULTIPLY:
                values[to] = a * b
            elif kind == Opcode.DIVIDE:
                values[to] = a / b
            elif kind == Opcode.LESS:
                values[to] = a < b
            elif kind == Opcode.AT_MOST:
                values[to] = a <= b
            elif kind == Opcode.EQUAL:
                values[to] = a == b
            elif kind == Opcode.MINIMUM:
                values[to] = np.minimum(a, b)
            elif kind == Opcode.MAXIMUM:
                values[to] = np.maximum(a, b)
            elif kind == Opcode.WHERE:
                words[to] = words[two if a else code[at, 3]]
            elif kind == Opcode.ABS:
                values[to] = abs(a)
            elif kind == Opcode.FLOOR:
                values[to] = np.floor(a)
            elif kind == Opcode.TRUNCATE:
                values[to] = np.trunc(a)
            elif kind == Opcode.RINT:
                values[to] = np.rint(a)
            elif kind == Opcode.SINGLE:
                values[to] = np.float32(a)
            elif kind == Opcode.SQRT:
                values[to] = np.sqrt(a)
            elif kind == Opcode.EXP:
                values[to] = math.exp(a)
            elif kind == Opcode.LOG:
                values[to] = np.log(a)
            elif kind == Opcode.COS:
                values[to] = math.cos(a)
            elif kind == Opcode.SIN:
                values[to] = math.sin(a)
            elif kind == Opcode.HYPOT:
                values[to] = math.hypot(a, b)
            elif kind == Opcode.LOOK_UP:  # its operands: an index, a table's address and length
                own = carray(pointer_to(b), int(values[code[at, 3]]), np.float64)
                values[to] = own[clamp_to_int(a, 0, len(own) - 1)]
        for column in range(width):
            outputs[row, column] = values[wanted[column]]
    return 1


@cache
def _evaluation() -> Any:
    return callable_from_python(_evaluate)
