"""Frame NumPy arrays. Pillow filters uint8 ones, to the graph's very pixels in a third the time."""

import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache
from PIL import Image

from augviz.data.images import window_of
from augviz.engine.chunks import side_by_side
from augviz.engine.framing.framer import Framer
from augviz.engine.framing.pixels import placing_program, tile_maker
from augviz.engine.framing.tiling import Tiling, filters_of, largest_tile, tiling
from augviz.engine.plan import Plan
from augviz.engine.records import AS_DRAWN, TableLayout
from augviz.engine.stepwise import Stepwise
from augviz.engine.table import Photos
from augviz.kernels.pixels import Format

Examples = Sequence[Mapping[str, Any]]

_FRAMES: LRUCache[Any, Any] = LRUCache(2**25, lambda kept: min(kept[1].nbytes, 2**25))
_MIRRORS = Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM
_LOCK = threading.Lock()


class HostFramer(Framer):
    def __init__(self, plan: Plan, format: Format, remembers: bool = False) -> None:
        """To remember suits a preview, where most edits leave the geometry as it was."""
        super().__init__(plan, format)
        self._remembers = remembers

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
        settings = self.plan.source, self.plan.fill, self.plan.border, filters_of(self.plan)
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
        if self.format.is_packed and not tiling.filter:
            image = _by_pillow(photo, tiling)
            for sign, mirror in zip((xx, yy), _MIRRORS, strict=True):
                image = image.transpose(mirror) if is_whole and is_mirror and sign < 0 else image
            tile = np.asarray(image).reshape(image.height, image.width, -1)
            if is_whole and is_mirror:
                return tile
        else:
            make = tile_maker(None, largest_tile(frame), self.format, filters_of(self.plan))
            tile = np.asarray(make(np.asarray(photo, self.format.dtype.name), *tiling[:4]))
        place = placing_program(frame, self.format, self.plan.border)
        placed = place(tile, tiling.count, tiling.to_tile, tiling.spans, self.plan.fill)
        return placed[0].astype(photo.dtype, copy=False)


def _by_pillow(photo: Any, tiling: Tiling) -> Image.Image:
    """In place of an array, a photo may be a file that decodes just a `window`."""
    (width, height), ((x0, y0), (x1, y1)) = tiling.count.astype(int).tolist(), tiling.box.tolist()
    edges = tiling.region.ravel().astype(int).tolist()
    image = window_of(photo, *edges) if isinstance(photo, np.ndarray) else photo.window(*edges)
    # Across first: the order decides the rounding, and Pillow picks its own for tall images.
    box = x0, 0, x1, image.height
    image = image.resize((width, image.height), Image.Resampling.BILINEAR, box)
    return image.resize((width, height), Image.Resampling.BILINEAR, (0, y0, width, y1))
