"""Write COCO: a folder of images and a JSON file for each split."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from augviz.data.metadata.index import ParsedObject, Photo
from augviz.maths.clipping import signed_area
from augviz.policy import Policy
from augviz.runtime.caching import cached_property
from augviz.sizes import Size
from augviz.writing.annotations import Annotation
from augviz.writing.layouts.base import Files, Layout, Written, safe_name


class Coco(Layout):
    title, holds = "COCO", frozenset({"boxes", "outlines", "keypoints"})

    def objection(self, policy: Policy) -> str:
        return "" if self.index.has_boxes else "These images have no boxes."

    def folder(self, photo: Photo, split: str) -> str:
        return f"{safe_name(split)}/"

    def record(self, labels: Annotation) -> Any:
        every = [(each, 0) for each in labels.objects] + [(each, 1) for each in labels.crowds]
        objects = [self._object(each, labels.size) | {"iscrowd": flag} for each, flag in every]
        return {"height": labels.size.height, "width": labels.size.width, "objects": objects}

    def shared_files(self, written: Iterable[Written]) -> Files:
        images, objects = defaultdict(list), defaultdict[str, list[Any]](list)
        for number, (file, split, record) in enumerate(written, start=1):
            sides = {key: record[key] for key in ("height", "width")}
            images[split].append({"id": number, "file_name": file.partition("/")[2], **sides})
            own = objects[split]
            own += [
                {"id": len(own) + n, "image_id": number} | e
                for n, e in enumerate(record["objects"], 1)
            ]
        joints = self.index.joints
        pose = {"keypoints": joints.names, "skeleton": [[a + 1, b + 1] for a, b in joints.bones]}
        categories = [
            {"id": number, "name": name, **(pose if joints.names else {})}
            for number, name in zip(self._category_ids, self.index.class_names, strict=True)
        ]
        for split in images:
            parts = {
                "images": images[split],
                "annotations": objects[split],
                "categories": categories,
            }
            document = {"info": {"description": "Written by augviz"}, "licenses": [], **parts}
            yield f"annotations/instances_{safe_name(split)}.json", json.dumps(document).encode()

    @cached_property
    def _category_ids(self) -> list[int]:
        """The dataset's own category ids where usable, so that its other files still match."""
        count = len(self.index.class_names)
        own = [self.index.category_ids.get(label, "") for label in range(count)]
        is_usable = all(map(str.isdecimal, own)) and len(set(own)) == count
        return list(map(int, own) if is_usable else range(1, count + 1))

    def _object(self, obj: ParsedObject, size: Size) -> dict[str, Any]:
        assert obj.box is not None
        left, top, right, bottom = map(float, obj.box)
        box = [round(each, 2) for each in (left, top, right - left, bottom - top)]
        found = {
            "category_id": self._category_ids[obj.label],
            "bbox": box,
            "area": round(box[2] * box[3], 2),
        }
        if obj.pixels:
            code = run_lengths.encode(np.asfortranarray(obj.pixels(size), np.uint8))
            found["segmentation"] = {"size": code["size"], "counts": code["counts"].decode()}
            found["area"] = int(run_lengths.area(code))
        elif len(obj.polygons):
            polygons = [np.asarray(each, float) for each in obj.polygons]
            found["segmentation"] = [each.round(2).ravel().tolist() for each in polygons]
            area = sum(abs(float(signed_area(each))) for each in polygons)
            found["area"] = round(area, 2) or found["area"]
        if count := len(self.index.joints.names):
            joints = np.zeros((count, 3)) if obj.keypoints is None else obj.keypoints.astype(float)
            rows = (joints * (joints[:, 2:] > 0)).round(2).tolist()
            found["keypoints"] = [own for x, y, flag in rows for own in (x, y, int(flag))]
            found["num_keypoints"] = int((joints[:, 2] > 0).sum())
        return found
