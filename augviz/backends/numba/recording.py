"""Trace some work on images once, so that later batches only repeat its kernel calls.

During tracing the work gets placeholders: `Traced` arrays in place of numbers, and a `PendingBatch`
in place of each batch of images.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.backends.numba.memory import address_of, addresses_of, empty_batch
from augviz.backends.numba.tape import Opcode, Tape, Unrecordable
from augviz.backends.numba.traced import Traced, places_in
from augviz.maths import xp
from augviz.maths.xp import Array

Work = Callable[..., tuple[Mapping[str, Any], Sequence[Array]]]
"""A function of named batches, a seed, an epoch, ids and sizes. It returns batches and arrays."""
_DRAW_KEYS = 3
"""The tape's first three inputs are the seed, the epoch and the sample's id."""


class PendingBatch(NamedTuple):
    """A placeholder for a batch of images that a recording will be given, or will make."""

    recording: "Recording"
    number: int
    shape: tuple[Any, ...]
    dtype: np.dtype
    address: Traced
    """The address of its first image, or of each image if the batch is given as a list."""
    step: Array
    """The distance in bytes from one image to the next."""

    def addresses(self, back: int = 0) -> Array:
        tape = self.address.tape
        row = Traced(tape, tape.add(Opcode.ROW, places_in(tape, [-back])), float)
        return self.address + row * self.step


class _Columns(NamedTuple):
    """The columns of the tape's results that hold one array."""

    span: slice
    shape: tuple[int, ...]
    dtype: np.dtype

    def of(self, results: np.ndarray) -> np.ndarray:
        return results[:, self.span].reshape(-1, *self.shape).astype(self.dtype, copy=False)


class Recording:
    """The traced work: a tape that computes all parameters, and the calls that use them."""

    def __init__(self, work: Work, batches: Mapping[str, Any], has_any_size: bool) -> None:
        """Trace the work for batches like these.

        Later batches may have another length. With `has_any_size`, their images may have other
        sizes too.
        """
        self._tape, self._inputs, self._has_any_size = Tape(), 0, has_any_size
        self._wanted: list[int] = []
        self._batches: list[PendingBatch] = []
        self._calls: list[tuple[Callable[..., None], list[Any]]] = []
        draw_keys = [self._input() for _ in range(_DRAW_KEYS)]
        size = [xp.asarray(self._input(), float) for _ in range(2 * has_any_size)]
        given = {}
        for name, batch in batches.items():
            shape = *(size or batch[0].shape[:2]), batch[0].shape[2]
            given[name] = self.empty(shape, batch[0].dtype, is_listed=isinstance(batch, list))
        made, arrays = work(given, *draw_keys, xp.columns(size) if size else None)
        self._made = {name: batch.number for name, batch in made.items()}
        self._arrays = list(map(self._located, arrays))
        self._finished_tape = self._tape.finished(self._wanted)
        self._empties = [(own.shape[1:], own.dtype) for own in self._batches[len(given) :]]
        del self._tape, self._batches

    def empty(self, shape: Sequence[Any], dtype: np.dtype, is_listed: bool = False) -> PendingBatch:
        step = 0 if is_listed else shape[0] * shape[1] * (shape[2] * dtype.itemsize)
        address = xp.asarray(self._input(), float)
        self._batches.append(
            PendingBatch(self, len(self._batches), (None, *shape), dtype, address, step)
        )
        return self._batches[-1]

    def later(self, function: Callable[..., None], *arguments: Any) -> None:
        """Add a call to every replay.

        The function will get a real batch for each `PendingBatch`, and each array with a row for
        every image.
        """
        located = (
            own.number if type(own) is PendingBatch else self._located(own) for own in arguments
        )
        self._calls.append((function, list(located)))

    def __call__(self, given: Sequence[Any], *draw_keys: Any) -> tuple[dict[str, Any], list[Any]]:
        """Replay the work. `given` lists the batches in the order in which they were recorded."""
        rows, first = len(given[0]), given[0]
        batches = [*given, *(empty_batch(rows, *each) for each in self._empties)]
        numbers = [*draw_keys]
        if self._has_any_size:
            is_listed = type(first) is list
            numbers += (
                zip(*(i.shape[:2] for i in first), strict=True) if is_listed else first.shape[1:3]
            )
        numbers += [addresses_of(own) if type(own) is list else address_of(own) for own in batches]
        inputs = np.empty((len(numbers), rows), np.int64)
        for place, number in enumerate(numbers):
            inputs[place] = number
        results = self._finished_tape(inputs)
        for function, arguments in self._calls:
            function(*[batches[own] if type(own) is int else own.of(results) for own in arguments])
        made = {name: batches[number] for name, number in self._made.items()}
        return made, [own.of(results) for own in self._arrays]

    def _input(self) -> Traced:
        self._inputs += 1
        places = self._tape.add(Opcode.WORD, places_in(self._tape, [self._inputs - 1]))
        return Traced(self._tape, places, np.uint64)

    def _located(self, array: Array) -> _Columns:
        first = len(self._wanted)
        self._wanted += places_in(self._tape, array).ravel().tolist()
        return _Columns(slice(first, len(self._wanted)), array.shape[1:], array.dtype)


def recorded(work: Work, batches: Mapping[str, Any], has_any_size: bool) -> Recording | None:
    """Return a recording of the work, or None if it cannot be recorded."""
    try:
        return Recording(work, batches, has_any_size)
    except Unrecordable:
        return None
