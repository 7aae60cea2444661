"""Write Pascal VOC: an XML file per image, palette masks, and a list of images per split."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from io import BytesIO
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from PIL import Image, ImageColor

from augviz.data.annotations.masks import IGNORED
from augviz.data.metadata.index import Photo
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File
from augviz.pictures.overlays import colour
from augviz.policy import Policy
from augviz.runtime.caching import cached_property
from augviz.writing.annotations import Annotation
from augviz.writing.layouts.base import Files, Layout, Written, as_lines, safe_name


class Voc(Layout):
    title, holds = "Pascal VOC", frozenset({"boxes", "masks"})
    image_format = "jpg"

    @property
    def kinds(self) -> frozenset[str]:
        """The kinds of label to write. Masks that were only painted from outlines are omitted."""
        return super().kinds if self.index.has_masks else super().kinds - {"masks"}

    def objection(self, policy: Policy) -> str:
        if self.index.has_masks and self.collection.mask_classes > IGNORED:
            return f"Its masks hold at most {IGNORED} classes."
        return (
            ""
            if self.index.has_boxes or self.index.has_masks
            else "These images have no boxes or masks."
        )

    def folder(self, photo: Photo, split: str) -> str:
        return "JPEGImages/"

    def sidecars(self, stem: str, file: str, split: str, labels: Annotation) -> Files:
        if self.index.has_boxes:
            yield (
                f"Annotations/{stem}.xml",
                self._as_given(stem, labels) or self._xml(file.rpartition("/")[2], labels),
            )
        if self.index.has_masks and labels.mask is not None:
            picture = Image.fromarray(labels.mask.astype(np.uint8))
            colours = (ImageColor.getrgb(colour(number)) for number in range(IGNORED - 1))
            picture.putpalette(
                [0, 0, 0, *(level for rgb in colours for level in rgb), 224, 224, 192]
            )
            picture.save(content := BytesIO(), "PNG", compress_level=1)
            yield f"SegmentationClass/{stem}.png", content.getvalue()

    def shared_files(self, written: Iterable[Written]) -> Files:
        stems = defaultdict(list)
        for file, split, _ in written:
            stems[split].append(file.rpartition("/")[2].rpartition(".")[0])
        for task in ["Main"] * self.index.has_boxes + ["Segmentation"] * self.index.has_masks:
            for split, own in stems.items():
                yield f"ImageSets/{task}/{safe_name(split)}.txt", as_lines(own)
        names = self.collection.mask_names if self.index.has_masks else self.index.class_names
        yield "class_names.txt", as_lines(names)

    def _as_given(self, stem: str, labels: Annotation) -> bytes | None:
        """Return an original's XML file unchanged, since scoring needs flags like `difficult`."""
        photo, own = labels.original, self._given.get(stem)
        if not (photo and own and self.collection.header(photo).orientation == 1):
            return None
        return own.read(MAX_SIDECAR_BYTES) if PurePosixPath(photo.name).stem == stem else None

    @cached_property
    def _given(self) -> dict[str, File]:
        """The dataset's own XML files by stem, except for stems that several files share."""
        files = self.collection.tree.files if self.collection.layout == "voc" else []
        pairs = [(PurePosixPath(each.name).stem, each) for each in files if each.suffix == ".xml"]
        uses = Counter(stem for stem, _ in pairs)
        return {stem: each for stem, each in pairs if uses[stem] == 1}

    def _xml(self, name: str, labels: Annotation) -> bytes:
        def add(parent: Element, **texts: object) -> None:
            for tag, text in texts.items():
                SubElement(parent, tag).text = "".join(filter(str.isprintable, str(text)))

        root, (height, width) = Element("annotation"), labels.size
        add(root, folder="JPEGImages", filename=name)
        add(SubElement(root, "size"), width=width, height=height, depth=3)
        for number, obj in enumerate([*labels.objects, *labels.crowds]):
            assert obj.box is not None
            element, is_crowd = SubElement(root, "object"), int(number >= len(labels.objects))
            add(element, name=self.index.class_names[obj.label], pose="Unspecified")
            add(element, truncated=0, difficult=is_crowd, **({"iscrowd": 1} if is_crowd else {}))
            # Most readers take whole numbers only.
            left, top, right, bottom = (round(float(each)) for each in obj.box)
            left, top = min(left, width - 1), min(top, height - 1)
            corners = {
                "xmin": left,
                "ymin": top,
                "xmax": max(right, left + 1),
                "ymax": max(bottom, top + 1),
            }
            add(SubElement(element, "bndbox"), **corners)
        indent(root)
        return bytes(tostring(root, "utf-8"))
