"""Make the files of one group of photos. Each photo is decoded once for all its copies."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from imagecodecs import PNG, jpeg8_encode, png_encode

from augviz.data.decoding import images, jpegs
from augviz.data.metadata.index import Photo
from augviz.data.samples import Labels, Sample
from augviz.data.storage.files import File, UnreadableError
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.sizes import Size
from augviz.writing import annotations
from augviz.writing.annotations import Annotation
from augviz.writing.plan import Entry, Plan, stems_of

_JPEG = (".jpg", ".jpeg")
_QUALITY = 95


class Rendered(NamedTuple):
    line: dict[str, Any]
    """The image's line in the manifest."""
    files: list[tuple[str, bytes]]


class Renderer:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._collection = plan, plan.collection
        self._kinds = (
            plan.kinds | plan.policy.needs | ({"outlines"} if "boxes" in plan.kinds else set())
        )
        self._pipeline = cache(lambda size: PolicyPipeline(plan.policy, size))

    def rendered(self, group: list[Entry]) -> Iterator[Rendered]:
        """Yield a group's files. An unreadable photo is added to the collection's `skipped`."""
        loaded = []
        for entry in (each for each in group if each.photo.name not in self._collection.skipped):
            with suppress(UnreadableError), self._collection.noting(entry.photo):
                sample = self._sample(entry.photo) if entry.copies else None
                loaded += [(entry, sample)] if sample else []
                if entry.keeps_original:
                    yield self._original(entry)
        for epoch in range(max((entry.copies for entry, _ in loaded), default=0)):
            for batch in self._batches(loaded, epoch):
                yield from self._augmented(batch, epoch)

    def _sample(self, photo: Photo) -> Sample:
        collection, source = self._collection, photo.source
        header = collection.header(photo, jpegs.read_header) if isinstance(source, File) else None
        if (
            isinstance(source, File)
            and header
            and header.is_plain_jpeg
            and collection.pixel_format.keeps_plain_rgb
        ):
            image = np.asarray(jpegs.Undecoded(source, header))
        else:
            image = collection.picture(photo)
        labels = collection.labels(photo, "masks" in self._kinds) if self._kinds else Labels()
        return Sample(
            image, labels.only(self._kinds & set(collection.kinds)), photo.id, 0, photo.name
        )

    def _batches(
        self, loaded: list[tuple[Entry, Sample]], epoch: int
    ) -> Iterator[list[tuple[Entry, Sample]]]:
        """Group an epoch's samples into batches of one size.

        A policy that mixes images needs the whole group, in a new order for each epoch.
        """
        policy = self._plan.policy
        if policy.partners:
            order = np.random.default_rng([self._plan.order.seed, epoch]).permutation(len(loaded))
            loaded = [loaded[place] for place in order]
        else:
            loaded = [each for each in loaded if each[0].copies > epoch]
        by_size = defaultdict(list)
        for entry, sample in loaded:
            by_size[policy.start_size or sample.size].append((entry, sample._replace(epoch=epoch)))
        return iter(by_size.values())

    def _augmented(self, batch: list[tuple[Entry, Sample]], epoch: int) -> Iterator[Rendered]:
        plan, (entries, samples) = self._plan, zip(*batch, strict=True)
        pipeline = self._pipeline(plan.policy.start_size or samples[0].size)
        for row, output in enumerate(pipeline.run(samples, plan.order.seed).samples):
            if (entry := entries[row]).copies > epoch:
                rows = ((row - back) % len(samples) for back in range(1, pipeline.partners + 1))
                draw = {
                    "epoch": epoch,
                    "id": output.id,
                    "partners": [samples[n].name for n in rows],
                }
                labels = annotations.of_output(
                    output.labels, output.size, self._collection.index.is_oriented
                )
                stem = stems_of(entry.stem, epoch + 1, False)[epoch]
                yield self._with_labels(
                    entry,
                    stem,
                    *_encoded(output.image, self._format_of(entry)),
                    labels,
                    draw,
                )

    def _original(self, entry: Entry) -> Rendered:
        """Copy an original's bytes, or encode it if it is no image file or must be upright.

        A labelled photo with an EXIF rotation is saved upright, since not every reader rotates it.
        """
        photo, collection = entry.photo, self._collection
        header = collection.header(photo)
        if self._plan.kinds and header.orientation != 1:
            suffix, content = _encoded(collection.picture(photo), self._plan.layout.image_format)
        elif isinstance(photo.source, File) and photo.source.suffix in images.SUFFIXES:
            suffix = "." + photo.source.name.rpartition(".")[2]
            content = photo.source.read(images.MAX_FILE_BYTES)
        else:
            suffix, content = _encoded(collection.picture(photo), "png")
        size = Size(*header.size)
        labels = annotations.of_photo(collection, photo) if self._plan.kinds else Annotation(size)
        labels = labels._replace(original=photo)
        return self._with_labels(entry, entry.stem, suffix, content, labels, {"epoch": None})

    def _format_of(self, entry: Entry) -> str:
        usual = "jpg" if getattr(entry.photo.source, "suffix", "") in _JPEG else "png"
        return self._plan.order.format or self._plan.layout.image_format or usual

    def _with_labels(
        self,
        entry: Entry,
        stem: str,
        suffix: str,
        content: bytes,
        labels: Annotation,
        draw: dict[str, Any],
    ) -> Rendered:
        layout, file = self._plan.layout, f"{entry.folder}{stem}{suffix}"
        line = {"file": file, "split": entry.split, "source": entry.photo.name, **draw}
        line |= {"labels": record} if (record := layout.record(labels)) else {}
        files = [(file, content), *layout.sidecars(stem, file, entry.split, labels)]
        return Rendered(line | {"bytes": {name: len(own) for name, own in files}}, files)


def _encoded(image: np.ndarray, format: str | None) -> tuple[str, bytes]:
    """Return the suffix and the bytes of an image, as PNG unless `format` is "jpg"."""
    image = np.ascontiguousarray(image)
    if format == "jpg":
        return ".jpg", bytes(jpeg8_encode(image, level=_QUALITY))
    options = {"strategy": PNG.STRATEGY.RLE, "filter": PNG.FILTER.SUB}
    return ".png", bytes(png_encode(image, level=1, **options))
