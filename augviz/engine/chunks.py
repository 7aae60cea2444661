"""A batch on the host, cut into the chunks that programs take, which run side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from augviz.engine.buffers import for_argument, padded
from augviz.environment import CORES
from augviz.sizes import Size

_CHUNK_PIXELS, _MOST_ROWS = 2**19, 256
_POOL = ThreadPoolExecutor(max(1, CORES - 1), "augviz")
_Result = TypeVar("_Result")

Words = list[np.ndarray]


def rows_for(*sizes: Size) -> int:
    """Of a chunk. This is what compiles, in place of the batch size."""
    fitting = _CHUNK_PIXELS // max(size.area for size in sizes)
    return min(_MOST_ROWS, 1 << max(0, fitting.bit_length() - 1))


@dataclass(frozen=True)
class Chunks:
    """A chunk is made only when it is asked for, so it meets each step while it is in the cache.

    The last one is padded. None is ever changed, so a step may pass one on as it is.
    """

    make: Callable[[slice], Words]
    """From some rows of the batch to their chunk."""
    rows: int
    total: int

    @classmethod
    def filled(
        cls, total: int, specs: Sequence[Any], fill: Callable[[slice, Words], object]
    ) -> "Chunks":
        """`fill` writes some rows of the batch into words of as many rows."""

        def make(span: slice) -> Words:
            words = [for_argument(s.shape.as_list(), s.dtype.as_numpy_dtype) for s in specs]
            for word in words:
                word[span.stop - span.start :] = 0
            fill(span, _unpadded(words, span))
            return words

        return cls(make, specs[0].shape[0], total)

    def then(self, change: Callable[[slice, Words], Words]) -> "Chunks":
        return replace(self, make=lambda span: change(span, self.make(span)))

    def stored(self) -> "Chunks":
        """Made now, for a batch that is read more than once."""
        made = side_by_side(self.make, spans(self.total, self.rows))
        return replace(self, make=lambda span: made[span.start // self.rows])

    def row(self, number: int) -> Words:
        """Of a stored batch."""
        number %= self.total
        return [word[number % self.rows, None] for word in self.make(slice(number, number + 1))]

    def empty_into(self, take: Callable[[slice, Words], object]) -> None:
        every = spans(self.total, self.rows)
        side_by_side(lambda span: take(span, _unpadded(self.make(span), span)), every)

    def joined(self) -> Words:
        every = spans(self.total, self.rows)
        made = side_by_side(lambda span: _unpadded(self.make(span), span), every)
        return [np.concatenate(parts) for parts in zip(*made, strict=True)]

    def with_rows(self, rows: int) -> "Chunks":
        if rows == self.rows:
            return self
        whole = self.joined()

        def make(span: slice) -> Words:
            return [padded(word[span], (rows, *word.shape[1:]), word.dtype) for word in whole]

        return Chunks(make, rows, self.total)

    def where(self, chosen: np.ndarray, otherwise: "Chunks") -> "Chunks":
        """Its own rows where they are chosen."""
        own = self.with_rows(otherwise.rows)

        def merged(span: slice, words: Words) -> Words:
            if len(places := np.flatnonzero(chosen[span])):
                words = [word.copy() for word in words]
                for word, source in zip(words, own.make(span), strict=True):
                    word[places] = source[places]
            return words

        return otherwise.then(merged)


def spans(total: int, rows: int) -> list[slice]:
    return [slice(first, min(first + rows, total)) for first in range(0, total, rows)]


def side_by_side(work: Callable[[Any], _Result], items: Iterable[Any]) -> list[_Result]:
    """The caller works too, so it never waits for a pool that others keep busy."""
    numbered = list(enumerate(items))
    results: list[Any] = [None] * len(numbered)
    remaining = iter(numbered)

    def take_turns() -> None:
        for number, item in remaining:
            results[number] = work(item)

    try:
        helpers = [_POOL.submit(take_turns) for _ in range(min(CORES, len(numbered)) - 1)]
    except RuntimeError:  # once the main thread has ended, pools take no work
        helpers = []
    take_turns()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def _unpadded(words: Words, span: slice) -> Words:
    return [word[: span.stop - span.start] for word in words]
