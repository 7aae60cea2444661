"""The primitives that ops are written with. Each back end implements this one class.

A *formula* is a plain function of levels from 0 to 255 and of some values. It uses only arithmetic
and the functions of `xp`, and no variables from around it, so that any back end can compile it.
A *value* is one number, a [B] array with one for each image, or a result of `measure`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from augviz.maths.matrices import affine
from augviz.maths.sampling import Filter, Tile, Transform, into_image
from augviz.maths.xp import Array
from augviz.sizes import Size, centred, fit_layout

Formula = Callable[..., Any]
Shifts = Sequence[tuple[Array, Array]]
"""Of x and of y, a field as a sum of R products: [B, R, H] for lines, [B, R, W] for columns."""


class Format(NamedTuple):
    """What images are, but for their size."""

    dtype: np.dtype
    """uint8, int32 or float32."""
    channels: int
    value_range: tuple[float, float] | None = None
    """Black and white. Without them the values are no levels, and are never blended or clipped."""

    @property
    def is_discrete(self) -> bool:
        return self.value_range is None

    @property
    def unscaled(self) -> "Format":
        """For the results of a formula, as they are."""
        return Format(np.dtype(np.float32), self.channels)

    def value_of(self, level: Array) -> Array:
        """What a level is stored as."""
        if self.value_range in (None, (0, 255)):
            return level
        black, white = self.value_range or (0, 255)
        return black + level * ((white - black) / 255)


class Images(ABC):
    """A batch between two steps. Every method gives a new one.

    Results are rounded to the format, and clipped to its range.
    """

    format: Format

    @abstractmethod
    def array(self) -> Any:
        """[B, H, W, C]."""

    @abstractmethod
    def through(self, render: Callable[..., "Images"], values: Any, partners: int = 0) -> "Images":
        """`render(images, earlier, values)`, which a back end may compile as one function.

        `render` is hashable, and `values` is any nest of arrays with a row for each image.
        `earlier` holds, for each of the `partners`, the batch moved down by one more row.
        """

    def stored(self) -> Self:
        """The same images, worked out once for several readers."""
        return self

    # Control flow

    @abstractmethod
    def select(self, index: Array, branches: Sequence[Callable[[Self], Self] | None]) -> Self:
        """Send each image through the branch that its index names. None leaves it as it is."""

    def when(self, condition: Array, change: Callable[[Self], Self]) -> Self:
        return self.select(condition, [None, change])

    @abstractmethod
    def repeated(self, times: int, change: Callable[[Any, Self], Self]) -> Self:
        """Run `change(turn, images)` again and again. A graph holds it only once."""

    # Formulas

    @abstractmethod
    def map_levels(
        self,
        formula: Formula,
        *values: Any,
        others: Sequence[Self] = (),
        into: Format | None = None,
        by_table: bool = False,
    ) -> Self:
        """`formula(level, *levels of others, *values)` for every channel of every pixel.

        A value may also be [B, C], with one for each channel. A formula that names the keywords
        `place` and `channel` gets the numbers of its pixel and channel, as uint32. One that is
        costly is worked out `by_table`, once for each of the 256 levels of a uint8.
        """

    @abstractmethod
    def map_pixels(self, formula: Formula, *values: Any, into: Format | None = None) -> Self:
        """`formula(channels, *values)` for every pixel. It takes and returns a list of levels.

        A formula that names the keywords `x` and `y` gets the centre of its pixel.
        """

    @abstractmethod
    def measure(self, how: str, count: int, formula: Formula, *values: Any) -> list[Any]:
        """The "mean" or "max" over each image of the `count` results of a formula on pixels."""

    @abstractmethod
    def extremes(self) -> tuple[Any, Any]:
        """The lowest and highest level in each channel, as values for `map_levels`."""

    @abstractmethod
    def map_images(self, function: Callable[..., Array], *values: Array) -> Self:
        """`function(image, *values)` for each float32 [H, W, C] of levels, one at a time."""

    # Geometry

    @abstractmethod
    def warped(
        self,
        route: Sequence[Transform],
        size: Size,
        fill: float,
        *,
        nearest: bool = False,
        projective: bool = False,
        border: str = "constant",
        shifts: Shifts = (),
    ) -> Self:
        """Follow the `route` from each pixel of an output of `size`, and read the source there.

        Under any `border` but "constant" there is no fill. `shifts` move each point first.
        """

    @abstractmethod
    def resampled(self, tile: Tile, filters: Sequence[Filter], choice: Array, room: Size) -> Self:
        """Resize a part of each image, by the filter that it chose. No result exceeds `room`.

        A back end that needs one size pads the results to that.
        """

    @abstractmethod
    def tiled(
        self, others: Sequence[Self], tiles: Sequence[Transform], fill: float, nearest: bool
    ) -> Self:
        """Lay these images and the others side by side, each by a matrix that does not turn."""

    @abstractmethod
    def within(self, planes: Array, spared: Array, fill: float) -> Self:
        """Fill each pixel that is outside both a convex region and a [B, 4] rectangle.

        The region holds the points with a·x + b·y + c ≥ 0 for each of its [B, N, 3] `planes`.
        """

    @abstractmethod
    def covered(self, rectangles: Array, cover: Any) -> Self:
        """Show a level, or other images, in [B, N, 4] rectangles: left, top, right, bottom."""

    # Filters

    @abstractmethod
    def blurred(self, weights: Array) -> Self:
        """Filter down and across with symmetric taps: [B, K] weights, from the middle outwards.

        Past an edge, this and `filtered` read the mirror image.
        """

    @abstractmethod
    def filtered(
        self, offsets: Array, weights: Array, reach: int, keeps_edge: bool = False
    ) -> Self:
        """A weighted sum of the pixels at [B, K, 2] whole offsets (x, y), of at most `reach`."""

    @abstractmethod
    def median(self, radius: int) -> Self:
        """Each channel's median over a square. Past an edge, the edge's pixel is repeated."""

    # Those that a library defines

    @abstractmethod
    def equalized(self) -> Self:
        """Each channel's histogram flattened, as in Pillow."""

    @abstractmethod
    def equalized_in_tiles(self, limit: Array, tiles: int) -> Self:
        """The first channel by OpenCV's CLAHE. `limit` is in multiples of a flat histogram."""

    @abstractmethod
    def compressed(self, quality: Array) -> Self:
        """Saved as JPEG and opened again, as by libjpeg."""

    # Made of the above

    def placed(
        self, source: Size, size: Size, corner: Sequence[Array], fill: float, border: str
    ) -> Self:
        """With the top left corner at whole (y, x) on a new canvas, which cuts what overhangs."""
        route = [into_image(affine(x=-corner[1], y=-corner[0]), source)]
        return self.warped(route, size, fill, nearest=True, border=border)

    def resized(self, source: Size, size: Size, filter: Filter, kept: Size | None = None) -> Self:
        """The whole image, or a central part of it, stretched to `size`."""
        (height, width), (top, left) = kept or source, centred(kept or source, source)
        region = np.array([[[left, top], [left + width, top + height]]], float)
        tile = Tile(region, region - region[:, :1], np.array([size[::-1]], float))
        filter = Filter("nearest") if self.format.is_discrete else filter
        return self.resampled(tile, [filter], 0, size)

    def fitted(
        self, source: Size, size: Size, fit: str, fill: float, border: str = "constant"
    ) -> Self:
        """Brought to `size` with antialiasing, by cropping, padding or stretching."""
        kept, scaled = fit_layout(source, size, fit)
        images = self if source == scaled else self.resized(source, scaled, Filter(), kept)
        if scaled == size:
            return images
        return images.placed(scaled, size, centred(scaled, size), fill, border)
