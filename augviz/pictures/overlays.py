"""Turn labels into overlays: shapes and colours for each tile, and a legend for the page."""

from collections.abc import Collection as Set
from colorsys import hls_to_rgb
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from augviz.data.annotations.masks import IGNORED, classes_in
from augviz.data.annotations.outlines import parts_of
from augviz.data.metadata.index import Joints, LabelNames
from augviz.data.samples import Labels
from augviz.maths.lab import to_lab
from augviz.sizes import Size

LEFT, RIGHT, MIDDLE, UNLABELLED = "#22d3ee", "#fb923c", "#ffffff", "#1f2430"
_PALETTE_SIZE, _REMEMBERED = 256, 40
_MASK_OPACITY = 120
_BACKGROUNDS = ("background", "unlabeled", "unlabelled", "0")


class Shape(NamedTuple):
    """One object to draw.

    Labels that are not shown are empty. The box is always present, because it also clips the other
    parts.
    """

    name: str
    colour: str
    box: list[float]
    parts: list[list[float]]
    """The outline's polygons, each as a flat list: x, y, x, y and so on."""
    bones: list[list[float]]
    joints: list[tuple[float, float, str]]
    is_crowd: bool = False
    """A crowd is drawn as a dashed border, without a box."""


class Overlay(NamedTuple):
    shapes: list[list[Shape]]
    """A list of shapes for each tile."""
    tint: Image.Image | None
    """The tiles' masks, stacked vertically into one palette picture with transparency."""
    legend: dict[str, str]
    """The colour of each name in the legend."""


def colour(label: int) -> str:
    return _palette()[label % _PALETTE_SIZE]


@cache
def _palette() -> list[str]:
    """Return vivid colours, each chosen to look unlike those before it, above all the latest."""
    hues, shades = np.arange(36) / 36, ((0.56, 1), (0.76, 1), (0.4, 0.95))
    rgb = np.array([hls_to_rgb(hue, *shade) for shade in shades for hue in hues]) * 255
    lightness, a, b = to_lab(list(rgb.T))
    lab = np.stack([lightness / 2.55, 500 * a, 200 * b], axis=1)
    rgb, lab = rgb[lab[:, 0] > 45], lab[lab[:, 0] > 45]  # a dark line is hard to see on most photos
    apart, order = np.linalg.norm(lab[:, None] - lab, axis=2), [0]
    while len(order) < _PALETTE_SIZE:
        latest = order[:-_REMEMBERED:-1]
        ages = np.arange(len(latest))[:, None]
        order.append(int((apart[latest] * (1 + ages / 2)).min(axis=0).argmax()))
    return ["#" + "".join(f"{round(level):02x}" for level in rgb[number]) for number in order]


def in_view(given: Overlay, size: Size) -> Overlay:
    """Remove from a source's overlay the objects that lie wholly outside its tile."""

    def shows(shape: Shape) -> bool:
        left, top, right, bottom = shape.box
        return left < size.width and top < size.height and min(right, bottom) > 0

    return given._replace(shapes=[list(filter(shows, tile)) for tile in given.shapes])


def overlay(given: Labels, naming: LabelNames, layers: Set[str]) -> Overlay:
    """Make the overlay for a batch's labels, showing the kinds of label in `layers`."""
    names, legend = naming.classes, {}
    shapes: list[list[Shape]] = []
    if given.objects:
        boxes, classes, _, _, keypoints = given.objects
        outlines = given.objects.true_outlines
        real = classes >= 0
        labels = classes[real].tolist()
        has_outlines = "outlines" in layers and outlines.shape[2]
        parts = parts_of(outlines[real].round(2)) if has_outlines else [[]] * len(labels)
        joints = keypoints[real].round(2).tolist() if "keypoints" in layers else [[]] * len(labels)
        every = (
            Shape(names[label], colour(label), box, own, *_skeleton(points, naming.joints))
            for label, box, own, points in zip(
                labels, boxes[real].round(2).tolist(), parts, joints, strict=True
            )
        )
        shapes = [list(islice(every, count)) for count in real.sum(axis=1)]
        legend = dict(sorted((shape.name, shape.colour) for tile in shapes for shape in tile))
        if "keypoints" in layers and naming.joints.flip_pairs:
            legend = {"left joints": LEFT, "right joints": RIGHT} | legend
    if given.mask is None:
        return Overlay(shapes, None, legend)
    tint, tinted = _tint(np.asarray(given.mask, np.int32), naming)
    return Overlay(shapes, tint, legend | tinted)


def _skeleton(
    points: list[list[float]], joints: Joints
) -> tuple[list[list[float]], list[tuple[float, float, str]]]:
    """Return the bones and the joints for a `Shape`."""
    seen = {number: (x, y) for number, (x, y, visibility) in enumerate(points) if visibility > 0}
    if not seen:
        return [], []
    sides = dict.fromkeys(seen, MIDDLE)
    for left, right in joints.flip_pairs:
        sides[left], sides[right] = LEFT, RIGHT
    bones = [[*seen[one], *seen[other]] for one, other in joints.bones if {one, other} <= set(seen)]
    return bones, [(*point, sides[number]) for number, point in seen.items()]


def _tint(masks: np.ndarray, naming: LabelNames) -> tuple[Image.Image, dict[str, str]]:
    """Return the masks as a palette picture, and its legend.

    Palette entry 0 is for pixels that have no class, such as fill.
    """
    names = naming.masks
    # a mask that is painted from objects has an extra background class in front
    shift = len(names) - len(naming.classes)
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
