"""A page of images before and after a policy, with captions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from augviz.analysis.aspects import Aspect
from augviz.analysis.captions import caption
from augviz.analysis.overlays import Overlay, Shape, in_view, overlay
from augviz.analysis.pair_views import WINDOW_KEYS, Seen, reach_of, seen, windows
from augviz.analysis.sources import (
    as_spatial,
    carried,
    fitting_for,
    in_levels,
    largest_canvas,
    load_sources,
    working_size,
)
from augviz.data.collection import Collection, Filter
from augviz.data.index import Photo
from augviz.data.labels import Labels
from augviz.engine.labels.spatial import Spatial
from augviz.engine.runner import Runner
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.policy.presets import STARTER
from augviz.sizes import Size

_PAGE_PIXELS = 12 * 1024 * 1024
_PAGES_OF_DRAWS = 1000


@dataclass(frozen=True)
class View:
    seed: int = 0
    page: int = 0
    count: int = 12
    focus: int | None = None
    """With a photo's id, the page holds that photo in one epoch after another."""
    only: Filter | None = None
    layers: frozenset[str] = frozenset()
    """The kinds of label to show, of those in `Collection.kinds`."""
    quick: bool = False
    """Lets large JPEGs be decoded at a reduced size, which is a few levels off."""
    aspect: Aspect = "a"
    """What is shown of a pair."""
    step: int = 0
    for_audience: bool = False
    """Captions avoid jargon."""
    partner: int | None = None
    """With `focus`, the id of the photo that the first epoch mixes with."""


class Augmented(NamedTuple):
    images: np.ndarray
    captions: list[str]
    overlay: Overlay
    windows: Sequence[list[Shape]] = ()
    """For a pair, to draw on each source."""


class Tile(NamedTuple):
    photo: Photo
    epoch: int
    partner: Photo
    """The row before it in the batch."""


def opening_policy(collection: Collection) -> Policy:
    """What the app opens on. Mixup cannot carry masks, so for a dataset of them it starts at 0."""
    if collection.index.has_flow:
        chairs = Policy.preset("flying_chairs")
        (step,), frames = chairs.to_dict()["steps"], working_size(chairs, collection)
        crop = [
            min(own, max(1, side * 7 // 8)) for own, side in zip(step["size"], frames, strict=True)
        ]
        return changed(chairs, steps=[step | {"size": crop}])
    steps = [
        step | {"alpha": 0} if step["op"] == "mixup" and collection.index.has_masks else step
        for step in STARTER["steps"]
    ]
    return Policy.from_dict(STARTER | {"steps": steps})


def with_flip_pairs(policy: Policy, collection: Collection) -> Policy:
    """The policy, with the pairs that the joints' names imply if it says nothing of them."""
    pairs = collection.index.joints.flip_pairs
    is_silent = pairs and "flip_pairs" not in policy.to_dict()
    return changed(policy, flip_pairs=[list(pair) for pair in pairs]) if is_silent else policy


def most_tiles(policy: Policy, collection: Collection) -> int:
    return max(2, _PAGE_PIXELS // largest_canvas(policy, working_size(policy, collection)).area)


class Page:
    """The photos that a view shows, loaded and ready to be augmented."""

    def __init__(self, policy: Policy, collection: Collection, view: View) -> None:
        self._view, self._collection = view, collection
        self.layers = view.layers.intersection(collection.kinds)
        self.fitting = fitting_for(policy, collection)
        """With the photos and the layers, this decides `before`."""
        labels = self._load(policy, view)
        self.labels = as_spatial(labels, self.layers)
        self.reach = reach_of(self.labels.pair) if self.labels.pair else None
        self._carried, self.refusals = carried(policy, self.labels)
        self.remarks = ["Model-labelled."] * (bool(labels) and collection.is_built_in)
        self.remarks += _remarks(labels) if "boxes" in self.layers else []
        if self._carried.objects is not None:
            policy = with_flip_pairs(policy, collection)
        self.runner = Runner(in_levels(policy), self._batch, self._carried, is_fitted=True)

    @property
    def before(self) -> np.ndarray:
        return self._seen_before.images

    @property
    def overlay_before(self) -> Overlay:
        if self.labels.pair:
            given = self._seen_before.overlay
            return given._replace(legend=WINDOW_KEYS | given.legend)
        given = overlay(self.labels, self._shown, self._collection.naming, self.layers)
        if len(self._shown_rows) < len(self._rows):  # a mix brings in the hidden rows' classes
            every = overlay(self.labels, slice(None), self._collection.naming, self.layers)
            given = given._replace(legend=every.legend)
        return in_view(given, self.fitting.size)

    @property
    def tiles(self) -> list[Tile]:
        return [Tile(*self._rows[row], self._rows[row - 1][0]) for row in self._shown_rows]

    def rows_up_to(self, tile: int, count: int) -> list[tuple[Photo, int]]:
        """The photo and epoch of a tile's row, and of those before it that a mix can bring in."""
        row = self._shown_rows[tile % len(self._shown_rows)]
        return [self._rows[(row - back) % len(self._rows)] for back in range(count)]

    def augment(self) -> Augmented:
        ids, epochs = zip(*((photo.id, epoch) for photo, epoch in self._rows), strict=True)
        view = self._view
        output = self.runner.run(self._batch, view.seed, epochs, ids, self._carried, view.step)
        draws = self.runner.draws(output.table)
        idle = "unchanged" if output.images.shape == self._batch.shape else "only brought to size"
        captions = [
            caption(draws, row, tile.photo.label, tile.partner.label, self._view.for_audience)
            or idle
            for row, tile in zip(self._shown_rows, self.tiles, strict=True)
        ]
        after = self._seen(output.images, output.spatial)
        if not output.spatial.pair:
            return Augmented(after.images, captions, after.overlay)
        errors = zip(after.errors, self._seen_before.errors if after.errors else (), strict=True)
        for number, (error, earlier) in enumerate(errors):
            captions[number] = (
                f"Error {error:.1f} levels, and {earlier:.1f} before. {captions[number]}"
            )
        sizes = self.fitting.size, Size(*after.images.shape[1:3])
        return Augmented(
            after.images, captions, after.overlay, windows(output.forwards, self._shown, *sizes)
        )

    def left_side(self, against: "Page | None") -> Augmented:
        """The sources, or what another policy makes of them. The legend is the sources'."""
        given = self.overlay_before
        if against is None:
            return Augmented(self.before, [], given)
        images, captions, drawn, _ = against.augment()
        return Augmented(images, captions, drawn._replace(legend=given.legend))

    @cached_property
    def _seen_before(self) -> Seen:
        return self._seen(self._batch, Spatial({}, pair=self.labels.pair))

    def _seen(self, images: np.ndarray, spatial: Spatial) -> Seen:
        rows = self._shown
        if spatial.pair and self.reach:
            return seen(images[rows], spatial.pair, rows, self._view.aspect, self.reach)
        return Seen(images[rows], overlay(spatial, rows, self._collection.naming, self.layers))

    def _load(self, policy: Policy, view: View) -> list[Labels]:
        """Choose and read the batch, again and again while a photo proves unreadable."""
        collection = self._collection
        count = min(view.count, most_tiles(policy, collection))
        while True:
            if not (matching := collection.shuffled(view.seed, view.only)):
                raise DataError("No image matches the filter.")
            self._choose(matching, view, count)
            photos = [photo for photo, _ in self._rows]
            if loaded := load_sources(policy, collection, photos, self.layers, view.quick):
                (self._batch, self.is_exact, labels), self.matching = loaded, len(matching)
                return labels

    @property
    def _shown_rows(self) -> range:
        return range(len(self._rows))[self._shown]

    def _choose(self, photos: list[Photo], view: View, count: int) -> None:
        """Set the batch's rows, each a photo and an epoch, and which of them are shown."""
        self.pages = -(-len(photos) // count) if view.focus is None else _PAGES_OF_DRAWS
        self.number = min(view.page, self.pages - 1)
        first = self.number * count
        if view.focus is None:
            self._rows = [(photo, 0) for photo in photos[first : first + count]]
            self._shown = slice(len(self._rows))
            if len(self._rows) == 1 and first:  # a last photo on its own still has a partner
                self._rows.append((photos[first - 1], 0))
            return
        # Every other row is some other photo, so that a mix has a real partner.
        place = next((n for n, photo in enumerate(photos) if photo.id == view.focus), 0)
        others = photos[:place][::-1] + photos[place + 1 :][::-1] or photos
        others = [photo for photo in others if photo.id == view.partner] + others
        self._rows = [
            (photo, epoch)
            for epoch in range(first, first + count)
            for photo in (others[epoch % len(others)], photos[place])
        ]
        self._shown = slice(1, None, 2)


def pages_alike(
    policies: Sequence[Policy | None], collection: Collection, view: View
) -> list[Page]:
    """A page for each policy that is there, all with the same tiles."""
    given = [policy for policy in policies if policy]
    count = min(view.count, *(most_tiles(policy, collection) for policy in given))
    return [Page(policy, collection, replace(view, count=count)) for policy in given]


def _remarks(labels: list[Labels]) -> list[str]:
    outlined = np.concatenate([each.is_outlined for each in labels])
    if outlined.all():
        return ["Boxes come from outlines."] * bool(len(outlined))
    some = f"{np.sum(~outlined)} of {len(outlined)} boxes" if outlined.any() else "Boxes"
    return [f"{some} come from corners, and swell when turned."]
