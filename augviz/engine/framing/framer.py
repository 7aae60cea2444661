"""Frame one example: its pixels by a filter, and what lies over them by the nearest pixel."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from augviz.engine.framing.tiling import Tiling
from augviz.engine.labels.flow import FLOW, FLOW_VALID, FRAME_B, PAIR_KEYS
from augviz.engine.labels.spatial import MASKS
from augviz.engine.lead import ON_THE_EDGE
from augviz.engine.plan import Plan
from augviz.kernels.arrays import Array, namespace, take, type_of
from augviz.kernels.matrices import inverse
from augviz.kernels.pixels import Format, in_spans
from augviz.kernels.vectors import UNKNOWN
from augviz.kernels.warp import folded
from augviz.sizes import Size

PER_PIXEL = ("images", MASKS, *PAIR_KEYS)
PHOTO_SIZES = "augviz_photo_sizes"
"""The key of a framed example that has its photo's height and width."""


class Framer(ABC):
    """Its arrays are all NumPy's, or all tensors."""

    def __init__(self, plan: Plan, format: Format) -> None:
        self.plan, self.format = plan.lead_alone, format.stored
        self._fills_later = plan.refills_after is not None

    @abstractmethod
    def filtered(self, photo: Array, tiling: Tiling) -> Array:
        """[H, W, C] of the stored type, by one row of a tiling."""

    def framed(self, example: Mapping[str, Any], tiling: Tiling) -> dict[str, Any]:
        """The keys with a value for each pixel, in the types and ranks that they came in."""
        given = {key: example[key] for key in PER_PIXEL if example.get(key) is not None}
        is_smooth = self.plan.interpolation != "nearest"
        frames = [key for key in ("images", FRAME_B) if key in given and is_smooth]
        # Steps before the geometry must not measure its fill, so till then the photo is mirrored.
        shown = tiling
        if self._fills_later:
            whole = np.array([0, self.plan.source.width], np.int32)
            shown = tiling._replace(spans=0 * tiling.spans + whole)
        result = {key: self.filtered(given.pop(key), shown) for key in frames}
        result[PHOTO_SIZES] = tiling.size
        if not given:
            return result
        xp, frame, sides = namespace(tiling.size), self.plan.source, tiling.size
        x, y = _moved(tiling.to_photo, *_centres(frame))
        column, line = (
            xp.clip(
                xp.floor(self._bordered(at, tiling, axis) + ON_THE_EDGE), 0, sides[1 - axis] - 1
            )
            for axis, at in enumerate((x, y))
        )
        places = xp.asarray(line * sides[1] + column, np.int32)
        shows = in_spans(tiling.spans, frame)
        for key, values in given.items():
            is_deep = len(values.shape) == 3
            flat = xp.reshape(values, [-1, *values.shape[2:]])
            fill = xp.asarray(self._fill_of(key, type_of(values)))
            result[key] = take(flat, places)
            if not (self._fills_later and key in ("images", FRAME_B)):
                result[key] = xp.where(shows[..., None] if is_deep else shows, result[key], fill)
        if FLOW in result:
            is_within = (x >= 0) & (x <= sides[1]) & (y >= 0) & (y <= sides[0])  # not a border
            result |= _turned_flow(result, x, y, shows & is_within, tiling.to_photo, frame)
        return result

    def _bordered(self, at: Array, tiling: Tiling, axis: int) -> Array:
        """The photo's coordinate that the tile's border shows there."""
        if self.plan.border == "constant":
            return at
        start, stop = (tiling.region[0, axis] + tiling.box[end, axis] for end in (0, 1))
        half = (stop - start) / tiling.count[axis] / 2
        low, high, xp = start + half, stop - half, namespace(at)
        past = folded(at, low, high) if self.plan.border == "reflect" else xp.clip(at, low, high)
        return xp.where((at >= start) & (at <= stop), at, past)

    def _fill_of(self, key: str, dtype: Any) -> np.ndarray:
        black, white = self.format.value_range
        grey = black + self.plan.fill * (white - black) / 255
        grey = round(grey) if dtype == np.uint8 else grey
        fills = {"images": grey, FRAME_B: grey, MASKS: self.plan.mask_fill}
        return np.array(fills.get(key, 0)).astype(dtype)


def _centres(frame: Size) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(frame.width) + 0.5, np.arange(frame.height)[:, None] + 0.5


def _moved(matrix: Array, x: Array, y: Array) -> tuple[Array, Array]:
    across, down, depth = (matrix[n, 0] * x + (matrix[n, 1] * y + matrix[n, 2]) for n in range(3))
    return across / depth, down / depth


def _turned_flow(
    framed: Mapping[str, Any], x: Array, y: Array, shows: Array, to_photo: Array, frame: Size
) -> dict[str, Any]:
    """Both frames are read alike, so a vector's end moves as its start does."""
    xp = namespace(x)
    flow = xp.asarray(framed[FLOW], np.float64)
    ends = _moved(inverse(to_photo), x + flow[..., 0], y + flow[..., 1])
    moved = xp.stack([end - start for end, start in zip(ends, _centres(frame), strict=True)], -1)
    is_known = shows & (xp.sum(xp.abs(flow), axis=-1) < UNKNOWN / 1000)
    valid = framed.get(FLOW_VALID, is_known)
    is_valid = xp.asarray(valid, bool) & xp.reshape(is_known, xp.shape(valid))
    return {
        FLOW: xp.asarray(xp.where(is_known[..., None], moved, 0.0), np.float32),
        FLOW_VALID: xp.asarray(is_valid, type_of(valid)),
    }
