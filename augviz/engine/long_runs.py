"""Step by step until a plan has proved to be fixed, and then fused, which is a third faster."""

import threading
from typing import Any

import numpy as np
from cachetools import LRUCache

from augviz.engine.buffers import for_result
from augviz.engine.chunks import side_by_side, spans
from augviz.engine.fused import define_steps, routed_rows
from augviz.engine.plan import Plan
from augviz.engine.programs import Definition, Program, prepare, program
from augviz.engine.step_programs import layout_of
from augviz.engine.stepwise import Stepwise
from augviz.environment import CORES
from augviz.kernels.pixels import Format

LONG_PIXELS = 2**25
"""About ten batches of 64 at 224 pixels."""
_PIXELS_SEEN: LRUCache[tuple[Plan, Plan, Format], int] = LRUCache(64)
_LOCK = threading.Lock()


class LongRun(Stepwise):
    """The fused program compiles on a thread, so no call waits for it."""

    def images(self, images: Any, table: Any) -> Any:
        key = self.plan, self.leg, self.format
        with _LOCK:
            seen = _PIXELS_SEEN.get(key, 0)
            _PIXELS_SEEN[key] = seen + len(images) * self.leg.source.area
        if seen >= LONG_PIXELS:
            prepare([fused := program(define_fused, *key)], patience=0)
            if fused.is_loaded:
                return self._fused_images(fused, images, table)
        return super().images(images, table)

    def _fused_images(self, fused: Program, images: np.ndarray, table: np.ndarray) -> np.ndarray:
        """As `Fused` deals a batch out, each chunk after its lead-in rows."""
        plan, total = self.leg, len(images)
        rows, lead_in = routed_rows(plan), plan.partners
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


def define_fused(plan: Plan, leg: Plan, format: Format) -> Definition:
    return define_steps(layout_of(plan), leg, format, True, routed_rows(leg))
