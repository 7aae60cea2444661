"""A page of images before and after a pipeline, with captions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection, PhotoFilter, decoding_pool
from augviz.data.loading.previews import Loaded, load_samples
from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Instances, Sample
from augviz.errors import DataError
from augviz.pictures.crowds import Crowds
from augviz.pictures.overlays import Overlay, Shape, in_view
from augviz.pictures.pair_views import WINDOW_KEYS, Aspect, Tiles, windows
from augviz.pictures.tiles import MARGIN, Style
from augviz.pictures.visibility import unseen_steps
from augviz.pipeline.protocol import Pipeline, largest_area, most_photos
from augviz.sizes import Size, fit_layout

_PAGE_PIXELS = 12 * 1024 * 1024
_PAGES_OF_DRAWS = 1000


@dataclass(frozen=True)
class View:
    """The options that choose which photos a page shows, and how."""

    seed: int = 0
    page: int = 0
    count: int = 12
    focus: int | None = None
    """If this is a photo's id, the page shows only that photo, in one epoch after another."""
    only: PhotoFilter | None = None
    layers: frozenset[str] = frozenset()
    """The kinds of label to show, out of those in `Collection.kinds`."""
    quick: bool = False
    """True if large JPEGs may be decoded at a reduced size, which changes pixel values slightly."""
    aspect: Aspect = "a"
    """What to show of a flow pair."""
    step: int = 0
    for_audience: bool = False
    """True if captions should avoid jargon."""
    partner: int | None = None
    """With `focus`, the id of the photo that is mixed in during the first epoch."""
    is_moving: bool = False
    """True if the pictures are changing quickly.

    Large whole photos may then be decoded at a reduced size, as with `quick`, and the outputs show
    no crowds.
    """
    views: int = 1
    """The number of tiles for each photo, each of which shows one of its views."""
    names_only_visible: bool = False
    """True if captions should leave out the steps that made no visible difference."""
    is_wiped: bool = False
    """True if each source lies under its output, and so is fitted like it and not shown whole."""


class Augmented(NamedTuple):
    """The tiles of one side of a page, with their captions and the labels to draw on them."""

    images: np.ndarray
    captions: list[str]
    overlay: Overlay
    windows: Sequence[list[Shape]] = ()
    """For flow pairs, the outlines of the two crops, to draw on each source."""


class Grid:
    """The photos that a view shows, loaded and ready to be augmented."""

    def __init__(self, pipeline: Pipeline, collection: Collection, view: View) -> None:
        self.pipeline, self._view, self._collection = pipeline, view, collection
        self.layers = view.layers.intersection(collection.kinds)
        samples, self.is_exact = self._load()
        pairs = zip(samples, self._rows, strict=True)
        self.batch = [sample._replace(epoch=epoch) for sample, (_, epoch) in pairs]
        self.style = Style.of(self.batch, collection.naming, self.layers, view.aspect)
        self.refusals = pipeline.refusals(self.batch[0].labels.only(self.layers))
        self.failures: Sequence[str] = ()
        """The failures of the last call to `augment`."""
        self.blends: Callable[[], list[list[str]]] = list
        """Returns, for each tile of the last `augment`, the captions that name another image."""

    @property
    def tiles(self) -> list[tuple[Photo, int]]:
        """The photo and the epoch of each tile."""
        return [self._rows[row] for row in self._shown_rows]

    @property
    def remarks(self) -> list[str]:
        """Notes for the user about the labels that are shown."""
        remarks = ["Model-labelled."] if self.layers and self._collection.is_built_in else []
        objects = [each.labels.objects for each in self.batch if each.labels.objects]
        if not self.pipeline.moves_outlines:
            objects = [own._replace(is_outlined=own.is_outlined & False) for own in objects]
        return remarks + (_about_boxes(objects) if "boxes" in self.layers else [])

    @property
    def source_fitting(self) -> Fitting | None:
        """The resize that turns a source photo into a tile."""
        framing = self.pipeline.framing
        if self.pipeline.fitting or self._view.is_wiped or not framing:
            return framing
        return framing._replace(fit="pad", fill=MARGIN)

    def rows_up_to(self, tile: int, count: int) -> list[tuple[Photo, int]]:
        """Return the photo and epoch of a tile's row, and then of the rows that it can mix with."""
        row = self._shown_rows[tile % len(self._shown_rows)]
        return [self._rows[(row - back) % len(self._rows)] for back in range(count)]

    def sources(self) -> Augmented:
        images, given, _ = self._sources
        if self.style.reach:
            return Augmented(images, [], given._replace(legend=WINDOW_KEYS | given.legend))
        # a mix can bring in the classes of rows that are not shown
        if len(self._shown_rows) < len(self._rows):
            given = given._replace(
                legend=self.style.tiles(self._as_tiles(self.batch)).overlay.legend
            )
        if crowds := self._crowds:
            given = crowds.added_to(given, self._as_tiles(self._shown(crowds.batch)))
        return Augmented(images, [], in_view(given, Size(*images.shape[1:3])))

    def sharp_source(self, most_side: int) -> np.ndarray | None:
        """Return the first tile's source at a higher resolution, or None if there is none."""
        (photo, _), fitting = self.tiles[0], self.source_fitting
        if not fitting or self.style.reach:
            return None
        kept, scaled = fit_layout(self._collection.header(photo).size, fitting.size, fitting.fit)
        if (zoom := min(max(kept) / max(scaled), most_side / max(fitting.size))) <= 1:
            return None
        size = Size(*(round(zoom * side) for side in fitting.size))
        loaded = load_samples(self._collection, [photo], fitting._replace(size=size), quick=True)
        return loaded.samples[0].image if loaded else None

    def augment(self, with_captions: bool = True) -> Augmented:
        view, rows = self._view, self._shown_rows
        result = self.pipeline.run(self.batch, view.seed, training_step=view.step)
        self.failures, self.blends = result.failures(), lambda: list(map(result.blends, rows))
        pairs = [(self.batch[row], result.samples[row]) for row in rows]
        images, moved, errors = self.style.tiles([output for _, output in pairs])
        moved = self._with_crowds(moved, [output for _, output in pairs])
        unseen = partial(unseen_steps, self.pipeline, self.batch, result, view.seed, view.step)
        captions = [
            result.caption(row, view.for_audience, unseen(row) if view.names_only_visible else ())
            or _caption_without_steps(*pair)
            for row, pair in zip(rows, pairs, strict=True)
            if with_captions
        ]
        described = zip(captions, map(result.description, rows), strict=False)
        captions = [f"{words} → {own}" if own else words for words, own in described]
        for number, error in enumerate(errors if with_captions else ()):
            earlier = self._sources.errors[number]
            captions[number] = (
                f"Error {error:.1f} levels, and {earlier:.1f} before. {captions[number]}"
            )
        on_sources = [
            windows(result.frame_matrices(row), source.size, output.size)
            for row, (source, output) in zip(rows, pairs, strict=True)
        ]
        return Augmented(images, captions, moved, on_sources if any(on_sources) else ())

    def left_side(self, against: "Grid | None") -> Augmented:
        """Return the sources, or another grid's outputs.

        The legend is always that of the sources.
        """
        sources = self.sources()
        if against is None:
            return sources
        images, captions, drawn, _ = against.augment()
        return Augmented(images, captions, drawn._replace(legend=sources.overlay.legend))

    @cached_property
    def _sources(self) -> Tiles:
        return self.style.tiles(self._as_tiles(self._shown(self.batch)))

    @cached_property
    def _crowds(self) -> Crowds | None:
        photos = [photo for photo, _ in self._rows]
        if self.layers and any(photo.has_crowds for photo in photos):
            return Crowds(self.pipeline, self._collection, photos, self.batch)
        return None

    def _with_crowds(self, moved: Overlay, outputs: list[Sample]) -> Overlay:
        if self._view.is_moving or not (crowds := self._crowds):
            return moved
        again = self.pipeline.run(crowds.batch, self._view.seed, training_step=self._view.step)
        samples = [again.samples[row] for row in self._shown_rows]
        # A user's own code may draw differently on a second run. The masks then do not belong to
        # these pictures.
        pairs = zip(samples, outputs, strict=True)
        is_same = all(np.array_equal(one.image, other.image) for one, other in pairs)
        return crowds.added_to(moved, samples) if is_same else moved

    def _as_tiles(self, samples: list[Sample]) -> list[Sample]:
        if self.pipeline.fitting or not (fitting := self.source_fitting):
            return samples
        return list(decoding_pool().map(lambda sample: sample.fitted(fitting), samples))

    def _load(self) -> Loaded:
        """Choose and load the batch. If a photo proves unreadable, choose again without it."""
        view, collection, fitting = self._view, self._collection, self.pipeline.fitting
        count = min(view.count, _most_tiles(self.pipeline, collection))
        while True:
            if not (matching := collection.shuffled(view.seed, view.only)):
                raise DataError("No image matches the filter.")
            self.matching = len(matching)
            self._choose(matching, view, count)
            photos = [photo for photo, _ in self._rows]
            least = self.pipeline.least_side if view.quick or view.is_moving else None
            kinds = self.layers | self.pipeline.needs
            if loaded := load_samples(collection, photos, fitting, kinds, view.quick, least):
                return loaded

    def _shown(self, batch: Sequence[Sample]) -> list[Sample]:
        return [batch[row] for row in self._shown_rows]

    def _choose(self, photos: list[Photo], view: View, count: int) -> None:
        """Set the batch's rows, each a photo and an epoch, and which of them are shown."""
        # a page of one photo's epochs already shows all its views
        self.views = view.views if view.focus is None else 1
        count = max(1, count // self.views)
        self.pages = -(-len(photos) // count) if view.focus is None else _PAGES_OF_DRAWS
        self.number = min(view.page, self.pages - 1)
        first, partners = self.number * count, max(self.pipeline.partners, 1)
        if view.focus is None:
            page = photos[first : first + count]
            # the photos of a short last page still need partners
            lacking = partners + 1 - len(page)
            batch = page + photos[max(first - lacking, 0) : first]
            # Each view is a batch of its own, whose first photo mixes with its last.
            ahead = self.pipeline.partners if self.views > 1 else 0
            batch = [batch[row % len(batch)] for row in range(-ahead, len(batch))]
            self._rows = [(photo, epoch) for epoch in range(self.views) for photo in batch]
            self._shown_rows = [
                epoch * len(batch) + ahead + row
                for row in range(len(page))
                for epoch in range(self.views)
            ]
            return
        # Other photos go between the focused photo's rows, so that a mix has real partners.
        place = next((n for n, photo in enumerate(photos) if photo.id == view.focus), 0)
        others = photos[:place][::-1] + photos[place + 1 :][::-1] or photos
        others = [photo for photo in others if photo.id == view.partner] + others
        self._rows = [
            (photo, epoch)
            for epoch in range(first, first + count)
            for photo in (
                *(others[(epoch + back) % len(others)] for back in reversed(range(partners))),
                photos[place],
            )
        ]
        self._shown_rows = list(range(partners, len(self._rows), partners + 1))


def grids_alike(pipelines: Sequence[Pipeline], collection: Collection, view: View) -> list[Grid]:
    """Make one grid for each pipeline, all with the same tiles."""
    count = min(view.count, *(_most_tiles(each, collection) for each in pipelines))
    return [Grid(each, collection, replace(view, count=count)) for each in pipelines]


def _most_tiles(pipeline: Pipeline, collection: Collection) -> int:
    most = min(
        _PAGE_PIXELS // largest_area(pipeline, collection),
        most_photos(collection, pipeline.fitting),
    )
    return max(2, most)


def _caption_without_steps(source: Sample, output: Sample) -> str:
    return "unchanged" if source.size == output.size else "only brought to size"


def _about_boxes(objects: list[Instances]) -> list[str]:
    outlined = np.concatenate([each.is_outlined for each in objects])
    if outlined.all():
        return ["Boxes come from outlines."] if len(outlined) else []
    some = f"{np.sum(~outlined)} of {len(outlined)} boxes" if outlined.any() else "Boxes"
    return [f"{some} come from corners, and swell when turned."]
