"""A page of images before and after a policy, with captions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.analysis.captions import caption
from augviz.data.collection import Collection, Photo
from augviz.engine.job import Job
from augviz.errors import PolicyError
from augviz.policy import Policy
from augviz.policy.policy import changed, setting, source_size, steps_of
from augviz.policy.steps import sizes_through
from augviz.sizes import Size

DEFAULT_SIZE = Size(224, 224)
MAX_PREVIEW_SIDE = 2048
_PAGE_PIXELS = 12 * 1024 * 1024
_PAGES_OF_DRAWS = 1000


@dataclass(frozen=True)
class View:
    seed: int = 0
    page: int = 0
    count: int = 12
    focus: int | None = None
    """With a photo's id, the page holds that photo in one epoch after another."""


class Tile(NamedTuple):
    photo: Photo
    epoch: int
    partner: Photo
    """The row before it in the batch."""


def working_size(policy: Policy, collection: Collection) -> Size:
    """The size that a policy's steps start from. One that names none needs a size to batch at."""
    if size := source_size(policy):
        return size
    shared = collection.shared_size
    return shared if shared and max(shared) <= MAX_PREVIEW_SIDE // 2 else DEFAULT_SIZE


def largest_canvas(policy: Policy, source: Size) -> Size:
    """Raises PolicyError if the steps cannot run at this size, or are too large to preview."""
    sizes = [*sizes_through(steps_of(policy), source), Size(*setting(policy, "size") or source)]
    if max(map(max, sizes)) > MAX_PREVIEW_SIDE:
        raise PolicyError(
            f"Previews take sides of up to {MAX_PREVIEW_SIDE} pixels, and this policy works at "
            f"{max(sizes, key=max)}."
        )
    return max(sizes, key=lambda size: size.area)


class Page:
    """The photos that a view shows, loaded and ready to be augmented."""

    def __init__(self, policy: Policy, collection: Collection, view: View) -> None:
        self._seed = view.seed
        size = working_size(policy, collection)
        count = min(view.count, max(2, _PAGE_PIXELS // largest_canvas(policy, size).area))
        fit, fill = setting(policy, "fit"), round(setting(policy, "fill"))
        batch = None
        while batch is None:
            self._choose(collection.shuffled(view.seed), view, count)
            batch = collection.load([photo for photo, _ in self._rows], size, fit, fill)
        self._batch = batch
        self.before: np.ndarray = batch[self._shown]
        # The float range is for a model. A screen shows the same picture as levels.
        if setting(policy, "output_range") or setting(policy, "normalize"):
            policy = changed(policy, output_range=None, normalize=None)
        self._job = Job(policy, tf.TensorSpec(batch.shape, tf.uint8))
        self.fitting = size, fit, fill
        """With the photos, this decides `before`."""

    @property
    def is_compiled(self) -> bool:
        return self._job.is_compiled

    @property
    def tiles(self) -> list[Tile]:
        return [Tile(*self._rows[row], self._rows[row - 1][0]) for row in self._shown_rows]

    def augment(self) -> tuple[np.ndarray, list[str]]:
        """Each tile's pixels after the policy, and its caption."""
        ids, epochs = zip(*((photo.id, epoch) for photo, epoch in self._rows), strict=True)
        names = (tf.constant(value, tf.int64) for value in (self._seed, epochs, ids))
        output = self._job.run(tf.constant(self._batch), *names)
        draws = self._job.draws(output)
        captions = [
            caption(draws, row, tile.photo.label, tile.partner.label)
            for row, tile in zip(self._shown_rows, self.tiles, strict=True)
        ]
        return np.asarray(output.images)[self._shown], captions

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
        self._rows = [
            (photo, epoch)
            for epoch in range(first, first + count)
            for photo in (others[epoch % len(others)], photos[place])
        ]
        self._shown = slice(1, None, 2)
