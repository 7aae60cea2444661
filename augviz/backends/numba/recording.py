"""Do some work on images once without any, and from then on only repeat its kernel calls.

The work is given stand-ins: `Traced` numbers, and a `Pending` for each batch of images.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.backends.numba.memory import address_of, addresses_of, empty_batch
from augviz.backends.numba.tape import Code, Tape, Unrecordable
from augviz.backends.numba.traced import Traced, places_in
from augviz.maths import xp
from augviz.maths.xp import Array

Work = Callable[..., tuple[Mapping[str, Any], Sequence[Array]]]
"""From batches of images by name, a seed, an epoch and ids, to such batches and some arrays."""
_NAMES = 3
"""The tape's first inputs are the seed, the epoch and the id."""


class Pending(NamedTuple):
    """A batch of images that a recording will be given, or will make."""

    recording: "Recording"
    number: int
    shape: tuple[Any, ...]
    dtype: np.dtype
    address: Traced
    """Of its first image, or of each if it is given as a list."""
    step: Array
    """The bytes from one image to the next."""

    def addresses(self, back: int = 0) -> Array:
        tape = self.address.tape
        row = Traced(tape, tape.add(Code.ROW, places_in(tape, [-back])), float)
        return self.address + row * self.step


class _Columns(NamedTuple):
    """Where an array lies among the tape's results."""

    span: slice
    shape: tuple[int, ...]
    dtype: np.dtype

    def of(self, table: np.ndarray) -> np.ndarray:
        return table[:, self.span].reshape(-1, *self.shape).astype(self.dtype, copy=False)


class Recording:
    def __init__(self, work: Work, batches: Mapping[str, Any], has_any_size: bool) -> None:
        """Later batches are like these, but for their length and, if it `has_any_size`, that."""
        self._tape, self._inputs, self._has_any_size = Tape(), 0, has_any_size
        self._wanted: list[int] = []
        self._batches: list[Pending] = []
        self._calls: list[tuple[Callable[..., None], list[Any]]] = []
        names = [self._input() for _ in range(_NAMES)]
        size = [xp.asarray(self._input(), float) for _ in range(2 * has_any_size)]
        given = {}
        for name, batch in batches.items():
            shape = *(size or batch[0].shape[:2]), batch[0].shape[2]
            given[name] = self.empty(shape, batch[0].dtype, is_listed=isinstance(batch, list))
        made, arrays = work(given, *names, xp.columns(size) if size else None)
        self._made = {name: batch.number for name, batch in made.items()}
        self._arrays = list(map(self._located, arrays))
        self._formulas = self._tape.finished(self._wanted)
        self._empties = [(own.shape[1:], own.dtype) for own in self._batches[len(given) :]]
        del self._tape, self._batches

    def empty(self, shape: Sequence[Any], dtype: np.dtype, is_listed: bool = False) -> Pending:
        step = 0 if is_listed else shape[0] * shape[1] * (shape[2] * dtype.itemsize)
        address = xp.asarray(self._input(), float)
        self._batches.append(
            Pending(self, len(self._batches), (None, *shape), dtype, address, step)
        )
        return self._batches[-1]

    def later(self, function: Callable[..., None], *arguments: Any) -> None:
        """It will be called with a batch for each `Pending`, and a row an image of each array."""
        located = (own.number if type(own) is Pending else self._located(own) for own in arguments)
        self._calls.append((function, list(located)))

    def __call__(self, given: Sequence[Any], *names: Any) -> tuple[dict[str, Any], list[Any]]:
        """`given` has the batches in the order of their names."""
        rows, first = len(given[0]), given[0]
        batches = [*given, *(empty_batch(rows, *each) for each in self._empties)]
        numbers = [*names]
        if self._has_any_size:
            is_listed = type(first) is list
            numbers += (
                zip(*(i.shape[:2] for i in first), strict=True) if is_listed else first.shape[1:3]
            )
        numbers += [addresses_of(own) if type(own) is list else address_of(own) for own in batches]
        inputs = np.empty((len(numbers), rows), np.int64)
        for place, number in enumerate(numbers):
            inputs[place] = number
        table = self._formulas(inputs)
        for function, arguments in self._calls:
            function(*[batches[own] if type(own) is int else own.of(table) for own in arguments])
        made = {name: batches[number] for name, number in self._made.items()}
        return made, [own.of(table) for own in self._arrays]

    def _input(self) -> Traced:
        self._inputs += 1
        places = self._tape.add(Code.WORD, places_in(self._tape, [self._inputs - 1]))
        return Traced(self._tape, places, np.uint64)

    def _located(self, array: Array) -> _Columns:
        first = len(self._wanted)
        self._wanted += places_in(self._tape, array).ravel().tolist()
        return _Columns(slice(first, len(self._wanted)), array.shape[1:], array.dtype)


def recorded(work: Work, batches: Mapping[str, Any], has_any_size: bool) -> Recording | None:
    """None if the work cannot be recorded."""
    try:
        return Recording(work, batches, has_any_size)
    except Unrecordable:
        return None
