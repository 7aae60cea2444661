"""`augviz.show`, which draws images before and after augmentation."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from augviz.data.collection import Collection
from augviz.errors import DataError, shorten
from augviz.interop.augmentations import Augmentation, pipeline_of
from augviz.interop.own_pipeline import OwnPipeline
from augviz.notebook.app import RunningApp
from augviz.notebook.inputs import as_augmentation, images_in, loaders_in
from augviz.output import atomic, inline_html, own_files
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import FORMATS, contact_sheet, overlaid
from augviz.pipeline.from_policy.defaults import collection_for, opening_policy
from augviz.policy import Policy

_MOST_PAIRS = 96


def show(data: Any = None, transform: Any = None, *, count: int = 6, seed: int = 0) -> "Shown":
    """Draw images before and after augmentation, with their labels and captions.

    Args:
        data: An array or a PIL image, several of them, (image, mask) pairs, a folder, or a dataset
            or loader. By default the built-in samples.
        transform: A policy, a preset's name, or a transform of your own. Without one, a dataset or
            loader shows the files that it read beside what it returned, and other data gets the
            app's opening policy.
        count: The number of pairs.
        seed: Picks the images and the draws.

    Returns:
        A grid that displays itself in a notebook. Its `save(path)` writes a PNG, JPEG, WebP or HTML
        file, and its `open()` starts the app on the same data and transform.

    Raises:
        DataError: The data or the transform is none of those, or gives no image.
    """
    if not (isinstance(count, int) and 1 <= count <= _MOST_PAIRS):
        raise DataError(
            f"'count' must be a whole number from 1 to {_MOST_PAIRS}; got {shorten(count)}."
        )
    augmentation: Augmentation
    if transform is None and loaders_in(data):
        augmentation = as_augmentation(data, None)
    else:
        collection = images_in(data)
        augmentation = (
            opening_policy(collection)
            if transform is None
            else as_augmentation(transform, collection)
        )
    if isinstance(augmentation, Policy):
        collection = collection_for(augmentation, collection)
    else:
        collection = augmentation.code.collection
    return Shown(augmentation, collection, View(seed, count=count, layers=collection.first_layers))


class Shown:
    """The result of `show`: a grid of pairs that displays itself in a notebook."""

    def __init__(self, augmentation: Augmentation, collection: Collection, view: View) -> None:
        self._augmentation, self._collection = augmentation, collection
        self._grid = grid = Grid(pipeline_of(augmentation, collection), collection, view)
        (before, _, given, _), (after, captions, moved, _) = grid.sources(), grid.augment()
        zoom, has_boxes = -(-160 // max(after.shape[1:3])), "boxes" in grid.layers
        pictures = overlaid(before, given, zoom, has_boxes), overlaid(after, moved, zoom, has_boxes)
        names = [photo.title for photo, _ in grid.tiles]
        self._html = inline_html.render(
            Path(__file__).with_name("grid.html"),
            pairs=list(zip(names, *pictures, captions, strict=True)),
            legend=given.legend,
            notes=[*grid.failures[:1], *grid.refusals],
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the grid as a PNG, JPEG, WebP or HTML file, according to the path's suffix."""
        if (suffix := (path := Path(path)).suffix.lower()) in FORMATS:
            sheet, exif = contact_sheet(self._grid), own_files.sheet_exif()
            atomic.write(path, partial(sheet.save, format=FORMATS[suffix], exif=exif))
        elif suffix == ".html":
            page = inline_html.page("augviz", self._html)
            atomic.write(path, lambda draft: draft.write_text(page, "utf-8", "replace"))
        else:
            raise DataError(
                f"Cannot write {path}: its name must end in .png, .jpg, .webp or .html."
            )

    def open(self, *, port: int | None = None, headless: bool = False) -> RunningApp:
        """Start the app on the same data and transform."""
        own = (
            self._augmentation.code
            if isinstance(self._augmentation, OwnPipeline)
            else self._augmentation
        )
        return RunningApp(own, self._collection, port, headless)

    def __repr__(self) -> str:
        return f"<{len(self._grid.tiles)} pairs. Call save(path) or open() to see them.>"

    def _repr_html_(self) -> str:
        return self._html
