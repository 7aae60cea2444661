"""Write YOLO: a text file for each image, and data.yaml."""

from collections.abc import Iterable

import numpy as np
import yaml

from augviz.data.annotations.boxes import corners
from augviz.data.metadata.index import ParsedObject, Photo
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.writing.annotations import Annotation
from augviz.writing.layouts.base import Files, Layout, Written, safe_name

_SETTINGS = "data.yaml"


class Yolo(Layout):
    title, holds = "YOLO", frozenset({"boxes", "outlines", "keypoints"})
    editable_files = frozenset({_SETTINGS})

    def objection(self, policy: Policy) -> str:
        return "" if self.index.has_boxes else "These images have no boxes."

    def folder(self, photo: Photo, split: str) -> str:
        return f"images/{safe_name(split)}/"

    def sidecars(self, stem: str, file: str, split: str, labels: Annotation) -> Files:
        lines = (
            " ".join([str(each.label), *(f"{n:.6f}" for n in self._numbers(each, labels.size))])
            for each in labels.objects
        )
        yield f"labels/{safe_name(split)}/{stem}.txt", "".join(f"{e}\n" for e in lines).encode()

    def shared_files(self, written: Iterable[Written]) -> Files:
        splits = ["train", *(each for each in self.collection.splits if each != "train")]
        settings: dict[str, object] = {each: f"images/{safe_name(each)}" for each in splits}
        settings["names"] = dict(enumerate(self.index.class_names))
        if count := len((joints := self.index.joints).names):
            partners = dict(joints.flip_pairs) | {b: a for a, b in joints.flip_pairs}
            settings["kpt_shape"] = [count, 3]
            if partners or joints.has_no_sides:
                settings["flip_idx"] = [partners.get(number, number) for number in range(count)]
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        if "val" not in splits:
            text += (
                "# Add a val folder of other photos. Copies of one photo must stay in one split.\n"
            )
        yield _SETTINGS, text.encode(errors="replace")

    def _numbers(self, obj: ParsedObject, size: Size) -> list[float]:
        assert obj.box is not None
        (left, top, right, bottom), (height, width) = obj.box, size
        if self.index.has_outlines and not self.index.joints.names:
            # A line holds one polygon, so go from the first part to each other part and back.
            first, *others = obj.polygons or [corners(obj.box)]
            trips = [piece for part in others for piece in (first[:1], part, part[:1])]
            ring = np.concatenate([first, *trips, *[first[:1]] * bool(others)]) / (width, height)
            return (ring if self.index.is_oriented else ring.clip(0, 1)).ravel().tolist()
        centre = [(left + right) / 2 / width, (top + bottom) / 2 / height]
        box = [*centre, (right - left) / width, (bottom - top) / height]
        if obj.keypoints is None or not len(obj.keypoints):
            return box
        joints = obj.keypoints / (width, height, 1) * (obj.keypoints[:, 2:] > 0)
        return box + joints.clip(0, (1, 1, 2)).ravel().tolist()
