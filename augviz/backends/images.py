"""`Images`, the pixel operations that ops are written with. Each back end implements this class.

These words are used throughout the back ends:

- A *level* is the intensity of one channel on the scale 0 to 255, however the image is stored.
- A *row* is one image of a batch. A *line* is one horizontal run of pixels in an image.
- A *formula* is a plain function of levels and values, such as `lambda level, gain: level * gain`.
  It may use only arithmetic and the functions of `xp`, and may not capture variables, so that any
  back end can compile it.
- A *value* is one number, a [B] array with a number for each image, or a result of `measure`.
- A *partner* is an earlier image of the same batch that is mixed into an image.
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
"""A displacement field, given as one pair of factors for x and one for y.

Each pair is [B, R, H] and [B, R, W]. The shift of a pixel is the sum of the R products of its
line's factor and its column's factor.
"""


class Format(NamedTuple):
    """How the pixels of a batch are stored: their type, number of channels and range."""

    dtype: np.dtype
    """The type of each value: uint8, int32 or float32."""
    channels: int
    value_range: tuple[float, float] | None = None
    """The values of black and white. With None, as for masks, values are never blended or clipped.
    """

    @property
    def is_discrete(self) -> bool:
        return self.value_range is None

    @property
    def unscaled(self) -> "Format":
        """The format that stores a formula's results as float32, with no scaling or clipping."""
        return Format(np.dtype(np.float32), self.channels)

    def value_of(self, level: Array) -> Array:
        """Convert a level from 0 to 255 to the value that this format stores."""
        if self.value_range in (None, (0, 255)):
            return level
        black, white = self.value_range or (0, 255)
        return black + level * ((white - black) / 255)


class Images(ABC):
    """A batch of images between two steps. Methods return a new batch and leave this one unchanged.

    Every result is rounded to the format's type and clipped to its range.
    """

    format: Format

    @abstractmethod
    def array(self) -> Any:
        """Return the pixels as a [B, H, W, C] array."""

    @abstractmethod
    def through(self, render: Callable[..., "Images"], values: Any, partners: int = 0) -> "Images":
        """Return `render(images, earlier, values)`, which a back end may compile as one function.

        `render` must be hashable. `values` is any nested structure of arrays with a row for each
        image. `earlier` lists `partners` shifted copies of the batch: in the first, each row holds
        the image one row before it, in the second the image two rows before it, and so on.
        """

    def stored(self) -> Self:
        """Compute the images now, so that several later operations can read them."""
        return self

    # Control flow

    @abstractmethod
    def select(self, index: Array, branches: Sequence[Callable[[Self], Self] | None]) -> Self:
        """Send each image through the branch that its index names. None changes nothing."""

    def when(self, condition: Array, change: Callable[[Self], Self]) -> Self:
        """Apply `change` to the images for which the [B] `condition` is true."""
        return self.select(condition, [None, change])

    @abstractmethod
    def repeated(self, times: int, change: Callable[[Any, Self], Self]) -> Self:
        """Apply `change(turn, images)` `times` times. A graph holds only one copy of `change`."""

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
        """Apply `formula(level, *levels of others, *values)` to every channel of every pixel.

        A value may also be [B, C], with a number for each channel. If the formula has the keyword
        parameters `place` and `channel`, it gets the index of its pixel and of its channel as
        uint32. For a costly formula, set `by_table` to compute it only once for each of the 256
        uint8 levels.
        """

    @abstractmethod
    def map_pixels(self, formula: Formula, *values: Any, into: Format | None = None) -> Self:
        """Apply `formula(channels, *values)`, which takes and returns a list of levels, to each
        pixel.

        If the formula has the keyword parameters `x` and `y`, it gets the centre of its pixel.
        """

    @abstractmethod
    def measure(self, how: str, count: int, formula: Formula, *values: Any) -> list[Any]:
        """Apply a pixel formula with `count` results, and reduce each result over the image.

        `how` is "mean" or "max". The returned values can be passed to later formulas.
        """

    @abstractmethod
    def extremes(self) -> tuple[Any, Any]:
        """Return the lowest and the highest level of each channel, as values for `map_levels`."""

    @abstractmethod
    def map_images(self, function: Callable[..., Array], *values: Array) -> Self:
        """Call `function(image, *values)` on one image at a time, as float32 [H, W, C] levels."""

    # Geometry

    @abstractmethod
    def warped(
        self,
        chain: Sequence[Transform],
        size: Size,
        fill: float,
        *,
        nearest: bool = False,
        projective: bool = False,
        border: str = "constant",
        shifts: Shifts = (),
    ) -> Self:
        """Make an output of `size` by following the `chain` of transforms back to the source.

        Points that fall outside the source get `fill`, but only if `border` is "constant". `shifts`
        displace each output point before the first transform.
        """

    @abstractmethod
    def resampled(
        self, tile: Tile, filters: Sequence[Filter], choice: Array, max_size: Size
    ) -> Self:
        """Resize a part of each image with the filter that its `choice` names.

        No result is larger than `max_size`. A back end that needs one size pads the results to that
        size.
        """

    @abstractmethod
    def tiled(
        self, others: Sequence[Self], tiles: Sequence[Transform], fill: float, nearest: bool
    ) -> Self:
        """Arrange these images and the `others` in a mosaic. The `tiles` may not rotate them."""

    @abstractmethod
    def within(self, planes: Array, spared: Array, fill: float) -> Self:
        """Paint `fill` on each pixel that is outside both a convex region and the rectangle
        `spared`.

        `planes` is [B, N, 3]. The region holds the points with a·x + b·y + c ≥ 0 for each (a, b, c)
        in it. `spared` is [B, 4].
        """

    @abstractmethod
    def covered(self, rectangles: Array, cover: Any) -> Self:
        """Paint over [B, N, 4] rectangles (left, top, right, bottom) with a level or images."""

    # Filters

    @abstractmethod
    def blurred(self, weights: Array) -> Self:
        """Apply a symmetric separable filter. Its [B, K] weights run from the middle outwards.

        Beyond the edge of an image, this method and `filtered` read its mirror image.
        """

    @abstractmethod
    def filtered(
        self, offsets: Array, weights: Array, reach: int, keeps_edge: bool = False
    ) -> Self:
        """Replace each pixel by a weighted sum of its neighbours.

        `offsets` is [B, K, 2] and holds whole (x, y) distances of at most `reach`. With
        `keeps_edge`, the outermost pixels stay as they are.
        """

    @abstractmethod
    def median(self, radius: int) -> Self:
        """Take each channel's median over a square. Edge pixels are repeated outwards."""

    # Operations that must match another library

    @abstractmethod
    def equalized(self) -> Self:
        """Equalise the histogram of each channel, as Pillow does."""

    @abstractmethod
    def equalized_in_tiles(self, limit: Array, tiles: int) -> Self:
        """Apply OpenCV's CLAHE to the first channel. `limit` is relative to the mean bin."""

    @abstractmethod
    def compressed(self, quality: Array) -> Self:
        """Encode each image as JPEG and decode it again, with the same result as libjpeg."""

    # Helpers that are built from the operations above

    def placed(
        self, source: Size, size: Size, corner: Sequence[Array], fill: float, border: str
    ) -> Self:
        """Put each image on a background of `size`, with its top left at the whole (y, x) `corner`.

        Any part that overhangs the background is cut off.
        """
        chain = [into_image(affine(x=-corner[1], y=-corner[0]), source)]
        return self.warped(chain, size, fill, nearest=True, border=border)

    def resized(self, source: Size, size: Size, filter: Filter, kept: Size | None = None) -> Self:
        """Stretch the whole image, or its central part of the size `kept`, to `size`."""
        (height, width), (top, left) = kept or source, centred(kept or source, source)
        region = np.array([[[left, top], [left + width, top + height]]], float)
        tile = Tile(region, region - region[:, :1], np.array([size[::-1]], float))
        filter = Filter("nearest") if self.format.is_discrete else filter
        return self.resampled(tile, [filter], 0, size)

    def fitted(
        self, source: Size, size: Size, fit: str, fill: float, border: str = "constant"
    ) -> Self:
        """Bring the images to `size` with antialiasing. `fit` is "crop", "pad" or "stretch"."""
        kept, scaled = fit_layout(source, size, fit)
        images = self if source == scaled else self.resized(source, scaled, Filter(), kept)
        if scaled == size:
            return images
        return images.placed(scaled, size, centred(scaled, size), fill, border)
