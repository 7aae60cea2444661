"""Compare an output's boxes and keypoints with where the source's should have moved to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from augviz.data.annotations import boxes as box_formats
from augviz.data.annotations.units import LARGEST_FRACTION
from augviz.debugging.checks.context import Outcome
from augviz.debugging.checks.pixel_map import PixelMap, projected

_MOST_BOXES, _SLACK = 60, 2
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


class ReferenceLabels(NamedTuple):
    """The reference to compare with: boxes [N, 4] or joints [N, K, 3] on the source."""

    values: np.ndarray
    seen_through: tuple[Outcome, PixelMap] | None = None
    """The output that they were mapped back from, if the source's own labels are unknown."""


def box_readings(draw: Outcome) -> dict[str, np.ndarray]:
    """The output's boxes as corners, under each possible format. A known format has the key ""."""
    if (rows := draw.received.raw.boxes) is not None:
        names = box_formats.readings_of(rows) if len(rows) else []
        return {name: box_formats.READINGS[name].corners(rows, draw.output.size) for name in names}
    objects = draw.output.labels.objects
    boxes = objects.boxes[objects.classes >= 0] if objects else np.zeros((0, 4))
    return {"": boxes} if len(boxes) else {}


def joint_readings(draw: Outcome) -> dict[str, np.ndarray]:
    """The output's joints in pixels, under each unit and axis order that they might be in."""
    if (points := draw.received.raw.keypoints) is None:
        objects = draw.output.labels.objects
        return {"": objects.keypoints} if objects and objects.keypoints[..., 2].any() else {}
    sides, found = np.array([*draw.output.size[::-1], 1]), {}
    for order, own in (("xy", points), ("yx", points[..., [1, 0, 2]])):
        if np.abs(own[..., :2]).max() > LARGEST_FRACTION:
            found[order] = own
        else:
            found[f"{order} in fractions"] = own * sides
            found[f"{order} from -1"] = (own / [2, 2, 1] + [0.5, 0.5, 0]) * sides
            found[f"{order} from -0.5"] = (own + np.array([0.5, 0.5, 0])) * sides
    return found


def boxes_on_source(boxes: np.ndarray, found: PixelMap) -> np.ndarray:
    return _bounds(projected(found.matrix, boxes[:, _CORNERS]))


def joints_on_source(joints: np.ndarray, found: PixelMap) -> np.ndarray:
    return np.dstack([projected(found.matrix, joints[..., :2]), joints[..., 2]])


def are_boxes_misplaced(
    draw: Outcome, found: PixelMap, boxes: np.ndarray, truth: ReferenceLabels
) -> bool | None:
    """Whether at least half of the boxes lie on no object, or None if this output cannot tell."""
    boxes, frame = boxes[:_MOST_BOXES], np.tile(draw.output.size[::-1], 2)
    if truth.seen_through:
        boxes = boxes[
            _were_in_view(boxes_on_source(boxes, found)[:, _CORNERS], *truth.seen_through)
        ]
    if not (len(boxes) and len(truth.values)) or (truth.seen_through and found.fit < 0.9):
        return None
    fitting = np.zeros(len(boxes), bool)
    if found.fit > 0.5:
        expected = _bounds(projected(np.linalg.pinv(found.matrix), truth.values[:, _CORNERS]))
        is_turned = (truth.seen_through and _is_turned(truth.seen_through[1])) or _is_turned(found)
        cut, in_view = boxes.clip(0, frame), expected.clip(0, frame)
        has_area = (cut[:, 2:] > cut[:, :2]).all(axis=1)
        fitting |= _match(boxes, expected, is_turned) | (_match(cut, in_view, is_turned) & has_area)
    if not fitting.all():  # An earlier crop may have cut them, or a distortion moved them.
        fitting |= _match_pixels(boxes, found, truth.values)
    if fitting.any():  # What a crop leaves of an object may be too thin to find in the pixels.
        is_cut = ((boxes < _SLACK) | (boxes > frame - _SLACK)).any(axis=1)
        is_sliver = is_cut & ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) <= 2 * _SLACK)
        fitting = fitting[fitting | ~is_sliver]
    return bool(fitting.mean() <= 0.5)


class JointCounts(NamedTuple):
    """How many joints of an output are in place, and how many are on the correct side."""

    placed: int
    misplaced: int
    right: int
    """Left or right joints that lie where the joint of that name should."""
    wrong: int
    """Left or right joints that lie where the opposite joint should."""


def joints_of(
    found: PixelMap, joints: np.ndarray, truth: ReferenceLabels, pairs: Sequence[tuple[int, int]]
) -> JointCounts:
    """Count the joints that are in place, and those whose left and right are mixed up."""
    numbers = np.nonzero(joints[..., 2] > 0)[1]
    points, own = joints[joints[..., 2] > 0, :2], truth.values
    is_mirrored = found.is_mirrored
    if truth.seen_through:
        is_mirrored ^= truth.seen_through[1].is_mirrored
        was_seen = _were_in_view(projected(found.matrix, points)[:, None], *truth.seen_through)
        numbers, points = numbers[was_seen], points[was_seen]
    if not (len(points) and own[..., 2].any()) or own.shape[1] != joints.shape[1]:
        return JointCounts(0, 0, 0, 0)
    reach = _SLACK * max(1, found.scale) + found.cell * (0.3 if found.fit > 0.97 else 1)
    reach += found.block
    reach += _SLACK * truth.seen_through[1].scale if truth.seen_through else 0
    places = found.at(points)
    gaps = np.linalg.norm(places[:, :, None, None] - own[..., :2], axis=-1)
    gaps = np.where((own[..., 2] > 0) & ~np.isnan(gaps), gaps, np.inf).min(axis=(0, 2))
    is_near, is_told = gaps <= reach, ~np.isnan(places[..., 0]).all(axis=0)

    partner = np.arange(own.shape[1])
    for left, right in pairs:
        partner[[left, right]] = right, left
    as_named, as_partner = (
        is_near[np.arange(len(points)), at] for at in (numbers, partner[numbers])
    )
    right, wrong = (as_partner, as_named) if is_mirrored else (as_named, as_partner)
    is_placed = is_near.any(axis=1)
    counts = is_placed, is_told & ~is_placed, right & ~wrong, wrong & ~right
    return JointCounts(*(int(each.sum()) for each in counts))


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.hstack([points.min(axis=1), points.max(axis=1)])


def _is_turned(found: PixelMap) -> bool:
    sizes = np.abs(found.matrix[:2, :2])
    return bool((sizes.min(axis=1) > 0.05 * sizes.max(axis=1)).any())


def _were_in_view(corners: np.ndarray, draw: Outcome, found: PixelMap) -> np.ndarray:
    """For each row of source points [N, P, 2], whether that output showed all of them."""
    points = projected(np.linalg.pinv(found.matrix), corners)
    is_within = (points > -_SLACK) & (points < np.add(draw.output.size[::-1], _SLACK))
    return np.asarray(is_within.all(axis=(1, 2)))


def _match(
    boxes: np.ndarray, expected: np.ndarray, is_turned: bool, slack: float = _SLACK
) -> np.ndarray:
    """Whether each box matches an expected one. A rotated box may be tighter than expected."""
    margin = np.array([-1, -1, 1, 1]) * slack
    given, expected = (boxes + margin)[:, None], (expected + margin)[None]
    low, high = np.maximum(given, expected)[..., :2], np.minimum(given, expected)[..., 2:]
    shared = (high - low).clip(0).prod(axis=-1)
    own, other = ((e[..., 2:] - e[..., :2]).clip(1e-6).prod(axis=-1) for e in (given, expected))
    is_within = (shared > 0.85 * own) & (own > 0.15 * other) & is_turned
    is_ordered = (boxes[:, 2:] >= boxes[:, :2]).all(axis=1)
    return ((shared > 0.55 * (own + other - shared)) | is_within).any(axis=1) & is_ordered


def _match_pixels(boxes: np.ndarray, found: PixelMap, truth: np.ndarray) -> np.ndarray:
    """Match boxes to the bounds of the pixels that came from each object, whole or in pieces."""
    expected, places = [], found.readings[-1]
    reach = found.cell / 2 if places is found.places else 0
    for box in truth[:_MOST_BOXES]:
        is_own = found.is_known & ((places >= box[:2] - reach) & (places <= box[2:] + reach)).all(
            axis=2
        )
        for pieces in (is_own.astype(np.int8), ndimage.label(is_own)[0])[: 1 + (found.fit < 0.97)]:
            spans = filter(None, ndimage.find_objects(pieces))
            expected += [[x.start, y.start, x.stop, y.stop] for y, x in spans]
    slack = _SLACK + found.stride + reach / found.scale
    is_loose = _is_turned(found) or found.fit < 0.97
    return _match(boxes, np.reshape(expected, (-1, 4)) * found.stride, is_loose, slack)
