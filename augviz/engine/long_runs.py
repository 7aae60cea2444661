"""Step by step until a plan has proved to be fixed, and then fused, which is faster."""

import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from augviz.engine.buffers import for_result
from augviz.engine.chunks import side_by_side, spans
from augviz.engine.draws import draw_key, facts_for
from augviz.engine.fused import define_steps, routed_rows, traced_draws
from augviz.engine.plan import Plan
from augviz.engine.programs import Definition, Program, prepare, program
from augviz.engine.records import AS_DRAWN
from augviz.engine.step_programs import layout_of
from augviz.engine.stepwise import Stepwise
from augviz.engine.table import Photos
from augviz.environment import CORES
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.lazy import tf

LONG_PIXELS = 2**25
"""About ten batches of 64 at 224 pixels."""
_CALL_PIXELS = 2**15
"""The least that a call counts as, so that a thousand small ones are a long run too."""
_PIXELS_SEEN: LRUCache[Hashable, int] = LRUCache(128)
_LOCK = threading.Lock()


class LongRun(Stepwise):
    """The fused programs compile on a thread, so no call waits for them."""

    def draw(
        self, seed: Any, epochs: Any, ids: Any, training_step: Any, overrides: Any, photos: Photos
    ) -> Any:
        total, rows = len(ids), 8 if len(ids) <= 8 else 64
        is_plain = overrides is AS_DRAWN and self._draws_alone
        if not (is_plain and (fused := self._once_long(total, define_table, self.plan, rows))):
            return super().draw(seed, epochs, ids, training_step, overrides, photos)
        shared, every = (*self._numbers_and_salts, training_step, seed), spans(total, rows)
        table = np.concatenate([fused(*shared, epochs[own], ids[own])[0] for own in every])[:total]
        return np.hstack([photos.sizes, table]) if self.plan.lead else table

    def images(self, images: Any, table: Any) -> Any:
        """As `Fused` deals a batch out, each chunk after its lead-in rows."""
        plan, total, lead_in = self.leg, len(images), self.leg.partners
        # A program pays for all its rows, so small batches get one of their own.
        rows = min(routed_rows(plan), lead_in + (1 << ((total - 1) // CORES).bit_length()))
        if not (fused := self._once_long(total, define_fused, self.plan, plan, self.format, rows)):
            return super().images(images, table)
        output = for_result((total, *plan.target, self.format.channels), self.result_type)

        def run(span: slice) -> None:
            first, count = span.start - lead_in, lead_in + span.stop - span.start
            is_within = first >= 0 and first + rows <= total
            own = slice(first, first + rows) if is_within else (first + np.arange(rows)) % total
            (done,) = fused(plan.fill, plan.scaling, images[own], table[own], count)
            output[span] = done[lead_in:count]

        chunks = CORES * -(-total // (CORES * (rows - lead_in)))
        side_by_side(run, spans(total, -(-total // chunks)))
        return output

    @cached_property
    def _draws_alone(self) -> bool:
        """Whether it has steps, and none needs to know of a photo or of another step."""
        return bool(self.plan.steps) and not any(map(facts_for, self.plan.walk()))

    @cached_property
    def _numbers_and_salts(self) -> list[np.ndarray]:
        steps = ((step.numbers, own.salts(step)) for step, own in self.layout.records.items())
        return [np.concatenate(parts) for parts in zip(*steps, strict=True)]

    def _once_long(
        self, images: int, define: Callable[..., Definition], *key: Hashable
    ) -> Program | None:
        with _LOCK:
            seen = _PIXELS_SEEN.get(key, 0)
            _PIXELS_SEEN[key] = seen + max(images * self.leg.source.area, _CALL_PIXELS)
        if seen < LONG_PIXELS:
            return None
        if not (fused := program(define, *key)).is_loaded:
            prepare([fused], patience=0)
        return fused if fused.is_loaded else None


def define_fused(plan: Plan, leg: Plan, format: Format, rows: int) -> Definition:
    return define_steps(layout_of(plan), leg, format, True, rows)


def define_table(plan: Plan, rows: int) -> Definition:
    """All steps' records in one call, from their numbers and salts laid end to end."""
    draws = [traced_draws(draw_key(step), rows) for step in plan.walk()]
    lengths = [[each.specs[place].shape[0] for each in draws] for place in (0, 1)]

    def draw(numbers: Tensor, salts: Tensor, *names: Tensor) -> list[Tensor]:
        parts = zip(draws, *map(tf.split, (numbers, salts), lengths), strict=True)
        records = [
            each.function(*own, *names, tf.constant(np.nan, tf.float64, each.specs[-1].shape))[0]
            for each, *own in parts
        ]
        return [tf.concat(records, axis=1)]

    joined = map(tf.TensorSpec, ([sum(each)] for each in lengths), (tf.float64, tf.uint64))
    return Definition(draw, [*joined, *draws[0].specs[2:-1]])
