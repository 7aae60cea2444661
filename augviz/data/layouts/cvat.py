"""Read CVAT's XML, for images and for the frames of a video."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from augviz.data.annotations import masks
from augviz.data.annotations.boxes import corners
from augviz.data.decoding.images import MAX_PIXELS
from augviz.data.layouts.named_labels import (
    ImageAnnotation,
    Point,
    Shape,
    combine_files,
    ellipse,
    index_of,
    turned,
)
from augviz.data.metadata.conventions import (
    is_crowd,
    numbers,
    split_named,
    split_of,
    split_within,
    stated_size,
)
from augviz.data.metadata.index import Index, ParsedObject
from augviz.data.progress import track
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_ANNOTATION_BYTES, File, UnreadableError, parsing
from augviz.sizes import Size
from augviz.text import composed

_MOST_FILES = 200


def read(tree: FileTree) -> Index | None:
    files = [file for file in tree.annotations(".xml") if not tree.has_stem(file.stem)]
    found, listed = {}, list[str]()
    for file in files[:_MOST_FILES]:
        if b"<annotations" in file.head(4096).lower():
            with tree.log.skipping(), parsing(file.name, "CVAT's"):
                root = file.xml(MAX_ANNOTATION_BYTES)
                found[file.name] = file, _images(tree, file, root) + _frames(tree, file, root)
                labels = root.iterfind("meta//labels/label")
                listed += [
                    composed(each.findtext("name", ""))
                    for each in labels
                    if not each.findtext("parent")
                ]
    if not found:
        return None
    annotations = combine_files(tree.log, found)
    index = index_of(annotations, list(dict.fromkeys(filter(None, listed))), tree.log)
    index.has_boxes |= not any(annotation.tags for annotation in annotations)
    return index


def _images(tree: FileTree, file: File, root: Element) -> list[ImageAnnotation]:
    annotations, images = [], root.findall("image")
    for image in track(images, f"Reading {file.base}", len(images)):
        name, subset = image.attrib["name"], image.get("subset", "")
        with tree.log.skipping(), parsing(name, "CVAT's"):
            annotation = ImageAnnotation(picture := _picture(tree, file, name, subset))
            annotation.split = _split(subset) or split_of(picture, file)
            annotation.size = stated_size(image.get("height"), image.get("width"), "its size")
            for element in image:
                with annotation.adding(_is_crowd(element)):
                    _add(tree, annotation, element, element.attrib["label"])
            annotations.append(annotation)
    return annotations


def _picture(tree: FileTree, file: File, name: str, subset: str) -> File:
    """Find an image. A project's export has a folder for each subset, which image names omit."""
    with suppress(UnreadableError):
        if subset:
            return tree.find(f"images/{subset}/{name}", file.folder)
    return tree.find(name, file.folder, split_named(subset) or split_within(file.name))


def _frames(tree: FileTree, file: File, root: Element) -> list[ImageAnnotation]:
    """Read the tracks of a video, as one annotation for each frame.

    CVAT interpolates between keyframes, so a track lists its shape in every frame. Each task of a
    project has its own video size, and each subset counts its frames from 0.
    """
    tasks = {task.findtext("id"): task for task in root.iterfind("meta//task")}
    only = root.find("meta") if len(tasks) < 2 else None
    by_frame, sizes = defaultdict(list), {}
    for each in root.iterfind("track"):
        task = tasks.get(each.get("task_id", ""), only)
        subset, height, width = (
            "" if task is None else task.findtext(f".//{path}", "")
            for path in ("subset", "original_size/height", "original_size/width")
        )
        size = stated_size(height, width, "its size")
        for element in each:
            if element.get("outside") != "1":
                key = each.get("subset", subset), int(element.attrib["frame"])
                by_frame[key].append((element, each.attrib["label"]))
                sizes[key] = size
    annotations = []
    for (subset, frame), elements in sorted(by_frame.items()):
        with tree.log.skipping(), parsing(name := f"frame_{frame:06d}", "CVAT's"):
            picture = _picture(tree, file, name, subset)
            annotation = ImageAnnotation(
                picture, _split(subset) or split_of(picture, file), sizes[subset, frame]
            )
            for element, label in elements:
                with annotation.adding(_is_crowd(element)):
                    _add(tree, annotation, element, label)
            annotations.append(annotation)
    return annotations


def _split(subset: str) -> str:
    return split_named(subset) or ("" if subset.lower() == "default" else subset)


def _is_crowd(element: Element) -> bool:
    return is_crowd({each.get("name", ""): each.text for each in element.iterfind("attribute")})


def _add(tree: FileTree, annotation: ImageAnnotation, element: Element, name: str) -> None:
    def values(*keys: str) -> np.ndarray:
        return numbers([element.attrib[key] for key in keys], f"a <{element.tag}>")

    group = None if element.get("group_id", "0") == "0" else element.get("group_id")
    (angle,) = numbers([element.get("rotation", "0")], "a rotation")
    match element.tag:
        case "box":
            box = values("xtl", "ytl", "xbr", "ybr")
            if angle % 360:
                points = turned(corners(list(box)), angle, (box[:2] + box[2:]) / 2)
                annotation.add_polygon(name, points, group, is_turned_box=True)
            else:
                annotation.add_box(name, list(box), group)
        case "polygon" if len(points := _points(element)) > 2:
            annotation.add_polygon(name, points, group)
        case "ellipse":
            centre = values("cx", "cy")
            points = ellipse(centre, list(values("rx", "ry")))
            annotation.add_polygon(name, turned(points, angle, centre), group)
        case "mask":
            left, top, width, height = map(int, values("left", "top", "width", "height"))
            runs = numbers(element.attrib["rle"].split(","), "a mask's 'rle'").astype(int)
            if runs.min() < 0 or not runs.sum() == width * height <= MAX_PIXELS:
                raise ValueError("a mask's run lengths do not fill its box")
            pixels = partial(_pixels, runs, width, left, top)
            annotation.shapes.append(Shape(name, ParsedObject(0, pixels=pixels), group))
        case "points":
            points = _points(element)
            for number, point in enumerate(points, start=1):
                joint = f"{name} {number}" if len(points) > 1 else name
                owner = group or (None if len(points) == 1 else element)
                annotation.points.append(Point(joint, [*point, _visibility(element)], owner))
        case "skeleton":
            owner = (
                group if any(group == s.group is not None for s in annotation.shapes) else element
            )
            if owner is element:
                annotation.shapes.append(Shape(name, ParsedObject(0), owner))
            for joint_element in element.iterfind("points"):
                place = [*_points(joint_element)[0], _visibility(joint_element)]
                annotation.points.append(Point(joint_element.attrib["label"], place, owner))
        case "tag":
            annotation.tags.append(name)
        case _:
            tree.log.unused["polylines and cuboids"] += 1


def _points(element: Element) -> np.ndarray:
    cells = element.attrib["points"].replace(";", ",").split(",")
    return numbers(cells, "'points'").reshape(-1, 2)


def _visibility(element: Element) -> int:
    return 0 if element.get("outside") == "1" else 1 if element.get("occluded") == "1" else 2


def _pixels(runs: np.ndarray, width: int, left: int, top: int, size: Size) -> np.ndarray:
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, width)
    return masks.placed(patch, left, top, size)
