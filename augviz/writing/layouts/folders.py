"""Write the two plain layouts: a folder for each class, and images beside masks."""

from collections.abc import Iterable

import numpy as np

from augviz.data.annotations.masks import IGNORED
from augviz.data.decoding import images
from augviz.data.metadata.index import Photo, spread
from augviz.errors import shorten
from augviz.policy import Policy
from augviz.policy.steps import acting
from augviz.runtime.caching import cached_property
from augviz.writing.annotations import Annotation
from augviz.writing.layouts.base import Files, Layout, Written, as_lines, as_png, safe_name


class Classes(Layout):
    title, holds = "class folders", frozenset[str]()

    def objection(self, policy: Policy) -> str:
        has_classes = any(photo.class_name for photo in self.collection.photos)
        if self.collection.first_layers and not has_classes:
            return "These images have objects or masks, but no single class to name a folder."
        if has_classes and (mix := next((e for e in acting(policy.steps) if e.op.partners), None)):
            return (
                f"{mix.op.title} joins images of two classes, and a file can lie in only one "
                "class's folder. Switch that step off, and mix while you train."
            )
        by_folder: dict[str, str] = {}
        for name in filter(None, dict.fromkeys(e.class_name for e in self.collection.photos)):
            if (other := by_folder.setdefault(safe_name(name), name)) != name:
                return f"{shorten(other)} and {shorten(name)} would share a folder. Rename one."
        return ""

    def folder(self, photo: Photo, split: str) -> str:
        parts = split * bool(self.collection.splits), photo.class_name
        return "".join(f"{safe_name(each)}/" for each in parts if each)


class Masks(Layout):
    title, holds = "images beside masks", frozenset({"masks"})

    def objection(self, policy: Policy) -> str:
        return "" if "masks" in self.collection.kinds else "These images have no masks or outlines."

    def folder(self, photo: Photo, split: str) -> str:
        return f"images/{safe_name(split)}/" if self.collection.splits else "images/"

    def sidecars(self, stem: str, file: str, split: str, labels: Annotation) -> Files:
        assert labels.mask is not None
        mask = (labels.mask > 0) * np.uint8(IGNORED) if self._is_black_and_white else labels.mask
        yield f"masks{file.rpartition('/')[0].removeprefix('images')}/{stem}.png", as_png(mask)

    def shared_files(self, written: Iterable[Written]) -> Files:
        if not all(name.isdecimal() for name in self.collection.mask_names):
            yield "classes.txt", as_lines(self.collection.mask_names)

    @cached_property
    def _is_black_and_white(self) -> bool:
        """Whether the dataset's own masks are 0 and 255, which its training code will expect."""
        names = set(spread(self.collection.log.masks, 8))
        files = [each for each in self.collection.tree.files if each.name in names]
        if self.collection.mask_classes != 2 or not files:
            return False
        values = np.concatenate(
            [np.asarray(images.decode(each))[::2, ::2].ravel() for each in files]
        )
        return bool(values.max() == IGNORED and not np.isin(values, (1, 2)).mean() > 0.01)
