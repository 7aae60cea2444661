"""Run a user's pipeline and a policy on the same photos, and measure how their outputs differ."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from augviz.data.annotations.masks import IGNORED
from augviz.data.samples import Instances, Labels, Sample
from augviz.errors import DataError
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels
from augviz.runtime.bundled import SAMPLES
from augviz.sizes import Size

_MOST_LEVELS, _MOST_OF_MASK, _MOST_BOX_PIXELS = 1.5, 0.03, 2
"""The largest differences in pixels, masks and boxes that rounding and edges can explain."""
_FEW_OUTPUTS, _FIRST_DRAWS, _FEWEST_DRAWS, _MOST_DRAWS = 4, 32, 96, 640
_PIXEL_BUDGET = 50 * 10**6
"""Larger photos get fewer draws. A time limit would make a verdict depend on the machine."""
_FALSE_ALARMS = 1e-4
_BOXES = np.array([[0.1, 0.15, 0.45, 0.55], [0.55, 0.5, 0.85, 0.9]])
_GRID = 3


class Difference(NamedTuple):
    agrees: bool
    words: str


class _Output(NamedTuple):
    levels: np.ndarray
    mask: np.ndarray | None
    boxes: np.ndarray | None
    """An [N, 4] array. A box that was dropped is all zeros."""

    @property
    def digest(self) -> int:
        return hash(self.levels.tobytes())


def difference(
    theirs: Pipeline, policy: Policy, labels: Iterable[str] = ("boxes", "masks")
) -> Difference:
    """Compare a user's pipeline with a policy. Raise DataError if the pipeline does not run.

    If each side has only a few distinct outputs, they are compared pixel by pixel. Otherwise their
    distributions are compared.
    """
    kinds = set(labels) - theirs.dropped
    ours = keeping_labels(policy) if kinds else policy
    found = []
    for sample in _photos(policy, kinds):
        pipeline = PolicyPipeline(ours, ours.start_size or sample.size, value_range=(0, 255))
        pair = [_outputs(each, sample, policy) for each in (theirs, pipeline)]
        draws = int(np.clip(_PIXEL_BUDGET // sample.size.area, _FEWEST_DRAWS, _MOST_DRAWS))
        found.append(_between(*pair, draws=draws))
        if not found[-1].agrees or "pixels differ" not in found[-1].words:
            break
    return found[-1]


def _photos(policy: Policy, kinds: set[str]) -> Iterator[Sample]:
    """Yield a wide and a tall photo, each larger than any crop and centred between pixels."""
    sizes = policy.canvases(policy.start_size) if policy.start_size else []
    side = max(64, 4 * math.ceil(0.3 * max((max(each) for each in sizes), default=0)))
    for name, size in (("astronaut", (side, side * 3 // 2)), ("coffee", (side * 3 // 2, side))):
        with Image.open(SAMPLES / f"{name}.jpg") as photo:
            image = np.array(photo.convert("RGB").resize(size[::-1]))
        boxes, mask = (_BOXES * np.tile(size[::-1], 2)).round(), np.ones(size, np.uint8)
        for number, (left, top, right, bottom) in enumerate(boxes.astype(int)):
            mask[top:bottom, left:right] = 2 + number
        none = np.zeros((2, 0, 3))
        objects = Instances(boxes, np.arange(2), none[..., :2], np.zeros(2, bool), none)
        yield Sample(image, Labels(objects, mask).only(kinds), name=f"{name}.jpg")


def _outputs(pipeline: Pipeline, sample: Sample, policy: Policy) -> Iterator[list[_Output]]:
    """Yield batches of outputs for one sample without end, each with new draws."""
    gain, offset = _to_levels(policy)
    for first in count(0, _FIRST_DRAWS):
        batch, outputs = [sample._replace(epoch=first + n) for n in range(_FIRST_DRAWS)], []
        for each in pipeline.receive(batch, 0):
            if each.failure:
                raise DataError(each.failure)
            objects, mask, _ = each.sample.labels
            boxes = objects and objects.boxes[:2] * (objects.classes[:2, None] >= 0)
            levels = np.broadcast_to(each.values, (*each.values.shape[:2], 3))
            outputs.append(_Output(np.asarray(levels * gain + offset, np.float32), mask, boxes))
        yield outputs


def _to_levels(policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    if scale := policy.normalize:
        return 255 * np.array(scale.std, np.float32), 255 * np.array(scale.mean, np.float32)
    low, high = policy.output_range or (0, 255)
    return np.array(255 / (high - low), np.float32), np.array(-255 * low / (high - low), np.float32)


def _between(
    theirs: Iterator[list[_Output]], ours: Iterator[list[_Output]], *, draws: int
) -> Difference:
    firsts = next(theirs), next(ours)
    if len(sizes := {each.levels.shape for own in firsts for each in own}) > 1:
        own = Size(*firsts[1][0].levels.shape[:2])
        other = next(Size(*each[:2]) for each in sizes if each[:2] != own)
        return Difference(False, f"Measured: its output can be {other}, and the policy's is {own}.")
    distinct = [list({each.digest: each for each in own}.values()) for own in firsts]
    is_few = max(map(len, distinct)) <= _FEW_OUTPUTS
    is_fixed = max(map(len, distinct)) == 1
    by_pixel = _by_pixel(*distinct) if is_few and len(distinct[0]) == len(distinct[1]) else None
    if by_pixel and (is_fixed or not by_pixel.agrees):
        return by_pixel
    rows = [[_features(each) for each in own] for own in firsts]
    while len(rows[0]) < draws:
        for so_far, outputs in zip(rows, (theirs, ours), strict=True):
            so_far += map(_features, next(outputs))
    return _by_distribution(*rows)


def _by_pixel(theirs: Sequence[_Output], ours: Sequence[_Output]) -> Difference:
    def levels(one: _Output, other: _Output) -> float:
        return float(np.abs(one.levels - other.levels).mean())

    pairs = [(each, min(ours, key=lambda own: levels(each, own))) for each in theirs]
    gap = max(levels(*pair) for pair in pairs)
    masks = [
        _share_unlike(a.mask, b.mask) for a, b in pairs if a.mask is not None and b.mask is not None
    ]
    boxes = [
        np.abs(a.boxes - b.boxes).max()
        for a, b in pairs
        if a.boxes is not None and b.boxes is not None
    ]
    parts = [f"pixels differ by {gap:.1f} levels on average"]
    if max(masks, default=0) > _MOST_OF_MASK:
        parts.append(f"{max(masks):.0%} of the mask differs")
    if max(boxes, default=0) > _MOST_BOX_PIXELS:
        parts.append(f"boxes differ by up to {max(boxes):.0f} pixels")
    return Difference(gap <= _MOST_LEVELS and not parts[1:], f"Measured: {', and '.join(parts)}.")


def _share_unlike(one: np.ndarray, other: np.ndarray) -> float:
    """Return the share of two masks that differs, allowing edges to be one pixel off.

    The libraries round a mask's coordinates in different ways.
    """
    around = sliding_window_view(np.pad(other, 1, "edge"), (3, 3))
    return float((around != one[..., None, None]).all(axis=(2, 3)).mean())


class _Feature(NamedTuple):
    """A statistic of an output, whose distribution is compared."""

    name: str
    unit: str
    slack: float
    """The largest change that rounding and edges can explain."""


_BRIGHTNESS = _Feature("the brightness of a ninth of the picture", " levels", 2.5)
_COLOUR = _Feature("the mean of a channel", " levels", _MOST_LEVELS)
_CONTRAST = _Feature("the contrast", " levels", _MOST_LEVELS)
_SATURATION = _Feature("the saturation", " levels", 2.5)
_DETAIL = _Feature("the fine detail", " levels", 1)
_MASK = _Feature("a class's share of the mask", "%", 100 * _MOST_OF_MASK)
_EDGE = _Feature("a box's edge", " pixels", _MOST_BOX_PIXELS)


def _features(output: _Output) -> list[tuple[_Feature, float]]:
    levels, mask, boxes = output
    step = max(1, max(levels.shape) // 128)
    some = levels[::step, ::step]
    grey = some @ np.full(3, 1 / 3, np.float32)
    rows, columns = (np.arange(_GRID) * side // _GRID for side in grey.shape)
    sums = np.add.reduceat(np.add.reduceat(grey, rows), columns, axis=1)
    red, green, blue = np.moveaxis(some, 2, 0)
    line = levels[1:-1:step, 1:-1, 1]
    found = [
        *((_BRIGHTNESS, each) for each in (sums * _GRID**2 / grey.size).ravel()),
        *((_COLOUR, each.mean()) for each in (red, green, blue)),
        (_CONTRAST, grey.std()),
        (_SATURATION, (np.abs(red - green) + np.abs(green - blue)).mean()),
        (_DETAIL, np.abs(np.diff(line)).mean() if line.shape[1] > 1 else 0),
    ]
    if mask is not None:
        classes = (0, 1, 2, 3, IGNORED)
        found += [(_MASK, 100 * np.mean(mask[::step, ::step] == each)) for each in classes]
    return found + [(_EDGE, each) for each in (() if boxes is None else boxes.ravel())]


def _by_distribution(
    theirs: list[list[tuple[_Feature, float]]], ours: list[list[tuple[_Feature, float]]]
) -> Difference:
    """Run a Kolmogorov-Smirnov test on each feature, ignoring any shift within its slack."""
    features = [feature for (feature, _), _ in zip(theirs[0], ours[0], strict=False)]
    one, other = (
        np.sort([[v for _, v in row[: len(features)]] for row in own], axis=0).T
        for own in (theirs, ours)
    )
    draws = one.shape[1]
    excess, gaps = Counter[_Feature](), dict[_Feature, float]()
    for feature, a, b in zip(features, one, other, strict=True):
        leads = (
            np.arange(1, draws + 1) - np.searchsorted(y, x + feature.slack, "right")
            for x, y in ((a, b), (b, a))
        )
        if (largest := max(each.max() for each in leads)) >= excess.get(feature, -draws):
            excess[feature], gaps[feature] = largest, float(np.abs(a - b).mean())
    feature, largest = excess.most_common(1)[0]
    if largest / draws <= np.sqrt(np.log(2 * len(features) / _FALSE_ALARMS) / draws):
        return Difference(True, f"Measured: {draws} draws of each show no difference.")
    words = f"over {draws} draws, {feature.name} differs by {gaps[feature]:.1f}{feature.unit}"
    return Difference(False, f"Measured: {words}.")
