"""Frame NumPy arrays. Libraries filter uint8 ones, several times as fast as the graph would."""

import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from augviz.engine.chunks import side_by_side
from augviz.engine.framing import host_filters
from augviz.engine.framing.framer import Framer
from augviz.engine.framing.pixels import placing_program, tile_maker
from augviz.engine.framing.tiling import Tiling, filters_of, largest_tile, tiling
from augviz.engine.plan import Plan
from augviz.engine.records import AS_DRAWN, TableLayout
from augviz.engine.stepwise import Stepwise
from augviz.engine.table import Photos
from augviz.kernels.pixels import Format
from augviz.sizes import Size

Examples = Sequence[Mapping[str, Any]]

_FRAMES: LRUCache[Any, Any] = LRUCache(2**25, lambda kept: min(kept[1].nbytes, 2**25))
_LOCK = threading.Lock()


class HostFramer(Framer):
    def __init__(self, plan: Plan, format: Format, remembers: bool = False) -> None:
        """To remember suits a preview, where most edits leave the geometry as it was."""
        super().__init__(plan, format)
        self._remembers, self._filters = remembers, filters_of(self.plan)

    def drawn(
        self, examples: Examples, seed: Any, epoch: Any, ids: Any, boxes: Any = None
    ) -> list[dict[str, Any]]:
        """`boxes` are as `steering_boxes` gives them."""
        steps, ids = Stepwise(self.plan, self.format, True), np.asarray(ids, np.int64)
        photos = Photos.of(np.array([each["images"].shape[:2] for each in examples]), boxes)
        table = steps.draw(seed, np.asarray(epoch, np.int64) + 0 * ids, ids, 0, AS_DRAWN, photos)
        return self.by_table(examples, steps.layout, table)

    def by_table(
        self, examples: Examples, layout: TableLayout, table: np.ndarray
    ) -> list[dict[str, Any]]:
        rows = zip(examples, map(Tiling, *tiling(layout, table)), strict=True)
        return side_by_side(lambda row: self.framed(*row), rows)

    def filtered(self, photo: np.ndarray, tiling: Tiling) -> np.ndarray:
        if not self._remembers or photo.flags.writeable:
            return self._placed(photo, tiling)
        settings = self.plan.source, self.plan.fill, self.plan.border, self._filters
        key = id(photo), *settings, *(part.tobytes() for part in tiling)
        with _LOCK:
            source, framed = _FRAMES.get(key, (None, None))
        if source is None or source() is not photo:
            framed = self._placed(photo, tiling)
            with _LOCK:
                _FRAMES[key] = weakref.ref(photo), framed
        return framed

    def _placed(self, photo: np.ndarray, tiling: Tiling) -> np.ndarray:
        frame, ((xx, _, x), (_, yy, y), _) = self.plan.source, tiling.to_tile.tolist()
        is_mirror = (xx, x) in ((1, 0), (-1, frame.width))
        is_mirror &= (yy, y) in ((1, 0), (-1, frame.height))
        is_whole = tuple(tiling.count) == frame[::-1] and (tiling.spans == (0, frame.width)).all()
        filter = self._filters[tiling.filter]
        if self.format.is_packed and filter in host_filters.LIBRARIES:
            # A photo may be a file, which then decodes just these pixels.
            (left, top), (right, bottom) = tiling.region.astype(int).tolist()
            size, box = Size(*map(int, tiling.count[::-1])), tuple(tiling.box.ravel().tolist())
            tile = host_filters.filtered(photo[top:bottom, left:right], size, box, filter)
            if is_whole and is_mirror:
                return host_filters.contiguous(tile[:: int(yy), :: int(xx)])
        else:
            make = tile_maker(None, largest_tile(frame), self.format, self._filters)
            tile = np.asarray(make(np.asarray(photo, self.format.dtype.name), *tiling[:4]))
        place = placing_program(frame, self.format, self.plan.border)
        placed = place(tile, tiling.count, tiling.to_tile, tiling.spans, self.plan.fill)
        return placed[0].astype(photo.dtype, copy=False)
