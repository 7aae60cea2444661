"""Align one image's parsed labels with its pixels: rotate, scale and clip them."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco

from augviz.data.annotations import masks, outlines
from augviz.data.annotations.units import in_pixels
from augviz.data.decoding.images import MAX_PIXELS, TURNS, Header, upright
from augviz.data.metadata.index import Index, ParsedLabels, ParsedObject
from augviz.data.samples import Instances, Labels
from augviz.data.storage.files import UnreadableError
from augviz.sizes import Size

TURNED = (
    "the photo has an EXIF rotation, and its size does not show whether the labels were drawn "
    "before or after rotating. If they miss their objects, switch the label frame"
)
_RESCALED = "the labels were drawn at another size, and are scaled"
_OVERSHOOT = "a box overshoots far outside the image, and is clipped"
_FAR = 0.02  # how far a box may overshoot without a warning, as a fraction of the side

warnings.filterwarnings("ignore", "__array__ implementation", DeprecationWarning, "pycocotools")


class _LabelFrame(NamedTuple):
    """The coordinate system in which labels were drawn, and its mapping to the upright image."""

    size: Size
    orientation: int
    upright: Size

    def points(self, points: np.ndarray) -> np.ndarray:
        swaps, *mirrors = TURNS[self.orientation]
        sides = np.array(self.size if swaps else self.size[::-1])
        points = points[..., ::-1] if swaps else points
        return np.where(mirrors, sides - points, points) * (self.upright[::-1] / sides)

    def mask(self, mask: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(masks.resized(upright(mask, self.orientation), self.upright))


def place_labels(
    name: str, parsed: ParsedLabels, index: Index, header: Header, label_frame: str, paint: bool
) -> tuple[Labels, list[str]]:
    """Return an image's labels in the pixels of the upright image, and any warnings about them.

    With `paint`, a dataset that has outlines and no mask files gets a mask painted from the
    outlines.
    """
    messages: list[str] = []
    mask_size = None if parsed.mask is None else Size(*parsed.mask.shape)
    has_labels = bool(parsed.objects or parsed.ignored or parsed.crowds) or mask_size is not None
    stated = (
        (parsed.size or (None if parsed.objects or parsed.crowds else mask_size))
        if has_labels
        else None
    )
    frame = _frame(name, stated, header, label_frame, messages)
    parsed = in_pixels(parsed, frame.size, index.in_fractions)
    limit = np.array(header.size[::-1])
    given = [obj.box if obj.box is not None else (0, 0, 0, 0) for obj in parsed.objects]
    ends = frame.points(np.array(given, float).reshape(-1, 2, 2))
    joints = np.zeros((len(given), len(index.joints.names), 3))
    rings, shapes = [], []
    for number, obj in enumerate(parsed.objects):
        polygons = list(obj.polygons)
        shapes.append(polygons)
        if obj.pixels is not None:
            pixels = obj.pixels(frame.size)
            polygons, shapes[-1] = (
                outlines.trace(pixels),
                coco.encode(np.asfortranarray(pixels, np.uint8)),
            )
        polygons = [frame.points(polygon) for polygon in polygons]
        if obj.keypoints is not None:
            _place_joints(joints[number], obj.keypoints, frame)
        if obj.box is None:
            points = np.concatenate(polygons or [joints[number, joints[number, :, 2] > 0, :2]])
            ends[number] = (points.min(axis=0), points.max(axis=0)) if len(points) else 0
        # Oriented boxes are not clipped, because they would stop being rectangles.
        if polygons and not index.is_oriented:
            polygons = [outlines.as_ring([polygon.clip(0, limit) for polygon in polygons])]
        rings.append(polygons[0] if polygons else None)
    ends.sort(axis=1)
    beyond = np.maximum(-ends[:, 0], ends[:, 1] - limit)
    if not index.is_oriented and (beyond > _FAR * limit + 1).any():
        messages.append(_OVERSHOOT)
    boxes = np.minimum(np.maximum(ends, 0), limit).reshape(-1, 4)

    mask = None
    if parsed.mask is not None:
        mask = _frame(name, mask_size, header, label_frame, messages).mask(parsed.mask)
    elif index.has_masks:
        mask = np.full(header.size, masks.IGNORED, np.uint8)
    elif index.has_outlines and paint:
        mask = frame.mask(_painted(parsed, shapes, index, frame.size))
    points_each = (4 if index.is_oriented else outlines.POINTS) * index.has_outlines
    corners = boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    filled = corners[:, np.minimum(np.arange(points_each), 3)]
    for number, ring in enumerate(rings if points_each else ()):
        filled[number] = filled[number] if ring is None else ring
    objects = Instances(
        boxes=boxes.astype(np.float32),
        classes=np.array([obj.label for obj in parsed.objects], np.int32),
        outlines=filled.astype(np.float32),
        is_outlined=np.array([ring is not None for ring in rings], bool),
        keypoints=joints.astype(np.float32),
    )
    return Labels(objects, mask), list(dict.fromkeys(messages)) if has_labels else []


def place_crowds(
    name: str, parsed: ParsedLabels, index: Index, header: Header, label_frame: str
) -> list[tuple[int, np.ndarray]]:
    """Return the class of each crowd, with its mask on the upright image."""
    frame = _frame(name, parsed.size, header, label_frame, [])
    crowds = in_pixels(parsed, frame.size, index.in_fractions).crowds
    return [(crowd.label, frame.mask(_covered(crowd, frame.size))) for crowd in crowds]


def painted_names(class_names: list[str]) -> list[str]:
    """Return the class names of a painted mask, in which class 0 must be the background."""
    has_background = class_names and class_names[0].strip("_").lower() == "background"
    return class_names if has_background else ["background", *class_names]


def _frame(
    name: str, stated: Size | None, header: Header, label_frame: str, messages: list[str]
) -> _LabelFrame:
    shown = header.size
    stored = Size(*shown[::-1]) if header.orientation > 4 else shown
    frames = [_LabelFrame(stated or shown, 1, shown)]
    if header.orientation != 1:
        frames.append(_LabelFrame(stated or stored, header.orientation, shown))
    pairs = zip(frames, (shown, stored), strict=False)
    fitting = [frame for frame, size in pairs if _same_shape(frame.size, size)]
    if stated and (not fitting or stated.area > MAX_PIXELS):
        raise UnreadableError(name, f"it is {shown}, and its labels are for an image of {stated}")
    if len(fitting) > 1:
        messages.append(TURNED)
    if stated not in (None, shown, stored):
        messages.append(_RESCALED)
    return fitting[-1 if label_frame == "stored" else 0]


def _same_shape(one: Size, other: Size) -> bool:
    """Whether two sizes have the same aspect ratio, allowing for the rounding of a resize."""
    return abs(one.width * other.height - one.height * other.width) <= max(*one, *other)


def _place_joints(joints: np.ndarray, given: np.ndarray, frame: _LabelFrame) -> None:
    given = given[: len(joints)]
    moved = np.column_stack([frame.points(given[:, :2]), given[:, 2]])
    joints[: len(given)] = np.where(given[:, 2:] > 0, moved, 0)


def _painted(parsed: ParsedLabels, shapes: list[Any], index: Index, size: Size) -> np.ndarray:
    """Paint a class mask from the outlines, with smaller objects on top of larger ones.

    Pixels in a crowd, or in a box that has no outline, are marked as having no label.
    """
    names = painted_names(index.class_names)
    is_byte = len(names) <= masks.IGNORED
    mask = np.zeros(size, np.uint8 if is_byte else np.int32, order="F")
    codes, unknown = [], masks.IGNORED if is_byte else -1
    for crowd in parsed.crowds:
        mask[_covered(crowd, size)] = unknown
    for obj, shape in zip(parsed.objects, shapes, strict=True):
        if shape:
            codes.append((shape if isinstance(shape, dict) else _filled(shape, size), obj.label))
        elif obj.box is not None:
            mask[_window(obj.box)] = unknown
    for code, label in sorted(codes, key=lambda pair: -int(coco.area(pair[0]))):
        mask[coco.decode(code) > 0] = label + len(names) - len(index.class_names)
    if parsed.ignored:
        mask[coco.decode(_filled(parsed.ignored, size)) > 0] = unknown
    return mask


def _covered(obj: ParsedObject, size: Size) -> np.ndarray:
    """Return an object's boolean mask, from its pixels, its polygons or else its box."""
    if obj.pixels is not None:
        return obj.pixels(size) > 0
    if obj.polygons:
        return coco.decode(_filled(obj.polygons, size)) > 0
    pixels = np.zeros(size, bool)
    if obj.box is not None:
        pixels[_window(obj.box)] = True
    return pixels


def _window(box: Sequence[float]) -> tuple[slice, slice]:
    corners = np.sort(np.reshape(box, (2, 2)), axis=0)  # a box may have been dragged backwards
    (left, top), (right, bottom) = corners.clip(0).round().astype(int)
    return slice(top, bottom), slice(left, right)


def _filled(polygons: Sequence[np.ndarray], size: Size) -> Any:
    flat = [p.clip(-max(size), 2 * max(size)).ravel().tolist() for p in polygons]
    return coco.merge(coco.frPyObjects(flat, *size))
