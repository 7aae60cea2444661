"""Labels as something to draw: shapes and colours for each tile, and the legend for a page."""

from collections.abc import Collection as Set
from collections.abc import Iterable, Sequence
from colorsys import hls_to_rgb
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image, ImageColor

from augviz.data.collection import Collection
from augviz.data.index import Joints
from augviz.data.labels import Labels
from augviz.data.masks import IGNORED, classes_in
from augviz.data.outlines import parts_of
from augviz.engine.objects import Objects
from augviz.engine.spatial import Spatial

LEFT, RIGHT, MIDDLE, UNLABELLED = "#22d3ee", "#fb923c", "#ffffff", "#1f2430"
_SHADES = ((0.58, 0.95), (0.78, 0.9), (0.4, 0.9), (0.6, 0.45), (0.34, 0.5), (0.84, 0.45))
_MASK_OPACITY = 120
_BACKGROUNDS = ("background", "unlabeled", "unlabelled", "0")


class Shape(NamedTuple):
    """One object. What is switched off is empty, but for the box, which also bounds the rest."""

    name: str
    colour: str
    box: list[float]
    parts: list[list[float]]
    """Each a polygon: x, y, x, y and so on."""
    bones: list[list[float]]
    joints: list[tuple[float, float, str]]


class Overlay(NamedTuple):
    shapes: list[list[Shape]]
    """For each tile."""
    tint: Image.Image | None
    """The masks, one below the other, as a palette picture with transparency."""
    legend: dict[str, str]
    """The colour of each name."""


@cache
def colour(label: int) -> str:
    """Steps of the golden angle keep neighbouring classes apart, however many there are."""
    lightness, saturation = _SHADES[label // 8 % len(_SHADES)]
    channels = hls_to_rgb((0.9 + 0.381966 * label) % 1, lightness, saturation)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def as_spatial(labels: Sequence[Labels], masks: bool, objects: bool) -> Spatial:
    """A batch's labels as the engine takes them."""
    maps = {"mask": tf.constant(np.stack([each.mask for each in labels]))} if masks else {}  # type: ignore[misc]
    if not objects:
        return Spatial(maps)
    most = max(len(each.classes) for each in labels)

    def padded(rows: Iterable[np.ndarray], fill: int, dtype: type) -> tf.Tensor:
        rows = list(rows)
        batch: np.ndarray = np.full((len(rows), most, *rows[0].shape[1:]), fill, dtype)
        for number, row in enumerate(rows):
            batch[number, : len(row)] = row
        return tf.constant(batch)

    boxes, classes, outlines, keypoints = zip(*map(_objects_of, labels), strict=True)
    return Spatial(
        maps,
        Objects(
            padded(boxes, 0, np.float64),
            padded(classes, -1, np.int64),
            padded(outlines, 0, np.float64),
            padded(keypoints, 0, np.float64),
        ),
    )


def _objects_of(labels: Labels) -> tuple[np.ndarray, ...]:
    outlines = labels.outlines * labels.is_outlined[:, None, None]
    return labels.boxes, labels.classes, outlines, labels.keypoints


def overlay(spatial: Spatial, rows: slice, collection: Collection, layers: Set[str]) -> Overlay:
    names, legend = collection.class_names, {}
    shapes: list[list[Shape]] = []
    if spatial.objects is not None:
        boxes, classes, outlines, keypoints = (np.asarray(part)[rows] for part in spatial.objects)
        real = classes >= 0
        labels = classes[real].tolist()
        parts = parts_of(outlines[real].round(2)) if "outlines" in layers else [[]] * len(labels)
        joints = keypoints[real].round(2).tolist() if "keypoints" in layers else [[]] * len(labels)
        every = (
            Shape(
                names[label], colour(label), box, own, *_skeleton(points, collection.index.joints)
            )
            for label, box, own, points in zip(
                labels, boxes[real].round(2).tolist(), parts, joints, strict=True
            )
        )
        shapes = [list(islice(every, count)) for count in real.sum(axis=1)]
        legend = dict(sorted((shape.name, shape.colour) for tile in shapes for shape in tile))
        if "keypoints" in layers and collection.index.joints.flip_pairs:
            legend = {"left joints": LEFT, "right joints": RIGHT} | legend
    if "mask" not in spatial.maps:
        return Overlay(shapes, None, legend)
    tint, tinted = _tint(np.asarray(spatial.maps["mask"])[rows], collection)
    return Overlay(shapes, tint, legend | tinted)


def _skeleton(
    points: list[list[float]], joints: Joints
) -> tuple[list[list[float]], list[tuple[float, float, str]]]:
    """The bones and joints of a `Shape`."""
    seen = {number: (x, y) for number, (x, y, visibility) in enumerate(points) if visibility > 0}
    if not seen:
        return [], []
    sides = dict.fromkeys(seen, MIDDLE)
    for left, right in joints.flip_pairs:
        sides[left], sides[right] = LEFT, RIGHT
    bones = [[*seen[one], *seen[other]] for one, other in joints.bones if {one, other} <= set(seen)]
    return bones, [(*point, sides[number]) for number, point in seen.items()]


def _tint(masks: np.ndarray, collection: Collection) -> tuple[Image.Image, dict[str, str]]:
    """Palette entry 0 is for pixels of no class, such as fill."""
    names = collection.mask_names
    shift = len(names) - len(collection.class_names)  # a painted mask has a background in front
    values = [value for value in classes_in(masks) if value < len(names)][:IGNORED]
    entries = np.zeros(len(names) + 1, np.uint8)
    entries[values] = np.arange(1, len(values) + 1)
    sheet = entries.take(masks.reshape(-1, masks.shape[2]).view(np.uint32).clip(max=len(names)))
    palette = [(*ImageColor.getrgb(UNLABELLED), _MASK_OPACITY)]
    legend = {"fill or no label": UNLABELLED}
    for value in values:
        is_shown = value > 0 or names[0].strip("_").lower() not in _BACKGROUNDS
        palette.append((*ImageColor.getrgb(colour(value - shift)), _MASK_OPACITY * is_shown))
        legend |= {names[value]: colour(value - shift)} if is_shown else {}
    picture = Image.fromarray(sheet)
    picture.putpalette(np.array(palette, np.uint8).tobytes(), "RGBA")
    return picture, legend
