"""Check that masks, boxes and keypoints still lie on their objects after augmentation."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from augviz.debugging.checks import masks, objects
from augviz.debugging.checks.context import CheckContext, CheckResults, Outcome
from augviz.debugging.checks.objects import ReferenceLabels
from augviz.debugging.checks.pixel_map import PixelMap, pixel_map, projected
from augviz.debugging.checks.report import Finding
from augviz.pipeline.steps import switched_off
from augviz.text import listed

_MOST_DRAWS, _FEWEST_DRAWS, _SECONDS = 40, 12, 6
_FEWEST_WRONG, _WRONG_SHARE = 3, 0.08
"""Fewer wrong outputs than this may come from a misread pixel map, and are not reported."""
_COCO_JOINTS = 17
_COCO_PAIRS = [(number, number + 1) for number in range(1, _COCO_JOINTS, 2)]
_FIXES = {
    "masks": "Give the image and its mask to one call, so that they share each draw, as in "
    "transform(image=image, mask=mask), or v2.Compose with a tv_tensors.Mask.",
    "boxes": "Move the boxes in every step that flips, crops, turns or resizes the image, and "
    "check that the format that you declare is the one in your files. COCO's is left, top, width "
    "and height. In torchvision, only tv_tensors.BoundingBoxes are moved.",
    "keypoints": "Move the keypoints in every step that flips, crops, turns or resizes the "
    "image, with the same draw.",
}


class MappedDraw(NamedTuple):
    """An output, with the map of where its pixels came from."""

    draw: Outcome
    map: PixelMap


LabelTest = Callable[[MappedDraw], Mapping[str, bool | None]]
"""Says whether an output's labels are wrong, under each format that they might be in."""


def check_labels(context: CheckContext) -> CheckResults:
    """Work out how each image moved, and check that its labels moved in the same way."""
    if not context.kinds:
        return
    if not context.origin.can_be_replaced:
        yield "Labels are not checked, since augviz could not see where the images are read."
        return
    moved = list(_moved(context))
    if len(moved) < _FEWEST_WRONG:
        is_mixed = any(each.received.is_composite for each in context.successful)
        why = "each output is made of several photos" if is_mixed else "its draws do not replay"
        yield (
            f"Labels are not checked, since {why}."
            if context.successful
            else "Labels are not checked."
        )
        return
    by_photo = defaultdict(list)
    for each in moved:
        by_photo[each.draw.source.id].append(each)
    # If a source's own labels are unknown, its outputs are compared with the one that shows most of
    # it.
    widest = {id: max(own, key=_share_shown) for id, own in by_photo.items()}
    if "masks" in context.kinds:
        yield from _check_masks(context, moved, widest)
    if "boxes" in context.kinds:
        yield from _check_boxes(context, moved, widest)
    if "keypoints" in context.kinds:
        yield from _check_joints(context, moved, widest)


def _moved(context: CheckContext) -> Iterator[MappedDraw]:
    """Outputs with their pixel maps. A few photos go first, so even a slow run sees some twice."""
    deadline, maps = time.monotonic() + _SECONDS, dict[object, PixelMap | None]()
    draws = [each for each in context.successful if not each.received.is_composite]
    first = {each.id for each in context.sources[: _FEWEST_DRAWS // 3]}
    draws.sort(key=lambda each: not (each.source.id in first and each.source.epoch < 3))
    for tried, draw in enumerate(draws[:_MOST_DRAWS]):
        if tried >= _FEWEST_DRAWS and time.monotonic() > deadline:
            return
        if (digest := draw.digest) not in maps:
            maps[digest] = pixel_map(context, draw)
        if found := maps[digest]:
            yield MappedDraw(draw, found)


def _share_shown(moved: MappedDraw) -> float:
    cells = (moved.map.places[moved.map.is_known] / moved.map.cell).astype(int)
    return len(np.unique(cells @ [1, 1000])) * (moved.map.fit > 0.9)


def _check_masks(
    context: CheckContext, moved: list[MappedDraw], widest: Mapping[int, MappedDraw]
) -> CheckResults:
    if all(masks.has_own_mask(each.draw) for each in widest.values()):
        truths = {id: each.draw.source.labels.mask for id, each in widest.items()}
    else:
        truths = {id: masks.on_source(*each) for id, each in widest.items()}
        yield _only_compared("masks")

    def is_wrong(each: MappedDraw) -> dict[str, bool | None]:
        truth = truths[each.draw.source.id]
        return {"": None if truth is None else masks.is_misplaced(*each, truth)}

    yield from _misplaced(context, "masks", moved, is_wrong)


def _check_boxes(
    context: CheckContext, moved: list[MappedDraw], widest: Mapping[int, MappedDraw]
) -> CheckResults:
    is_known = any(_has_objects(each.draw) for each in moved)
    if not is_known:
        yield _only_compared("boxes")

    def is_wrong(each: MappedDraw) -> dict[str, bool | None]:
        found = {}
        reference, own = widest[each.draw.source.id], each.draw.source.labels.objects
        for name, boxes in objects.box_readings(each.draw).items():
            if is_known and own:
                found[name] = objects.are_boxes_misplaced(*each, boxes, ReferenceLabels(own.boxes))
            elif _are_outside(boxes, each.draw):
                found[name] = True
            elif (first := objects.box_readings(reference.draw).get(name)) is not None:
                truth = ReferenceLabels(objects.boxes_on_source(first, reference.map), reference)
                found[name] = objects.are_boxes_misplaced(*each, boxes, truth)
        return found

    verdicts = list(map(is_wrong, moved))
    name, wrong, told = _best_reading(verdicts)
    if name == "xywh" and not _is_many(wrong, told) and moved[0].draw.received.raw.needs_corners:
        _, wrong, told = _best_reading([{"": each.get("xyxy")} for each in verdicts])
        if _is_many(wrong, told):
            yield Finding(
                "labels_misplaced",
                context.own_code(moved[0].draw.source),
                "The boxes are left, top, width and height. A target with 'boxes' and 'labels' is "
                "what torchvision's detectors take, and they read left, top, right and bottom.",
                'Convert them with torchvision.ops.box_convert(boxes, "xywh", "xyxy").',
                context.before_and_after(_as_read(moved[wrong[0]].draw, "xyxy"), "boxes"),
            )
    else:
        yield from _misplaced(context, "boxes", moved, is_wrong)


def _check_joints(
    context: CheckContext, moved: list[MappedDraw], widest: Mapping[int, MappedDraw]
) -> CheckResults:
    joints, is_known = context.naming.joints, any(_has_objects(e.draw, joints=True) for e in moved)
    is_coco = len(joints.names) == _COCO_JOINTS and joints.names[0] == "0"
    pairs: Sequence[tuple[int, int]] = _COCO_PAIRS if is_coco else joints.flip_pairs
    if not is_known:
        yield _only_compared("keypoints")

    def sides(each: MappedDraw) -> dict[str, objects.JointCounts]:
        found = {}
        reference, own = widest[each.draw.source.id], each.draw.source.labels.objects
        for name, points in objects.joint_readings(each.draw).items():
            if is_known and own:
                found[name] = objects.joints_of(
                    each.map, points, ReferenceLabels(own.keypoints), pairs
                )
            elif (first := objects.joint_readings(reference.draw).get(name)) is not None:
                truth = ReferenceLabels(objects.joints_on_source(first, reference.map), reference)
                found[name] = objects.joints_of(each.map, points, truth, pairs)
        return found

    def is_wrong(each: MappedDraw) -> dict[str, bool | None]:
        told = {name: own for name, own in sides(each).items() if own.placed + own.misplaced}
        return {name: own.misplaced >= own.placed for name, own in told.items()}

    if findings := list(_misplaced(context, "keypoints", moved, is_wrong)):
        yield from findings
        return
    name = _best_reading(list(map(is_wrong, moved)))[0]

    def has_wrong_sides(each: MappedDraw) -> dict[str, bool | None]:
        own = sides(each).get(name)
        return {"": own.wrong > own.right if own and own.wrong + own.right else None}

    _, wrong, told = _best_reading(list(map(has_wrong_sides, moved)))
    if len(wrong) >= max(2, _WRONG_SHARE * told):
        worst = next((moved[n] for n in wrong if moved[n].map.is_mirrored), moved[wrong[0]])
        left, right = (joints.names[number] for number in pairs[0])
        yield Finding(
            "joints_not_swapped",
            _step_to_blame(context, worst, has_wrong_sides, ""),
            f"In a mirrored picture, {left} lies where a model would see {right}, and is still "
            f"labelled {left}. That happened in {len(wrong)} of {told} outputs."
            if worst.map.is_mirrored
            else f"{left} and {right} were exchanged in a picture that is not mirrored.",
            "Whenever the image is mirrored, exchange the rows of each pair of left and right "
            "joints. In an augviz policy, flip_pairs does that.",
            context.before_and_after(worst.draw, "keypoints"),
        )
    elif not (pairs or joints.has_no_sides) and any(each.map.is_mirrored for each in moved):
        yield (
            "Some outputs are mirrored. The joints have no names that tell left from right, so "
            "it is not checked whether they were exchanged."
        )


def _has_objects(draw: Outcome, joints: bool = False) -> bool:
    own = draw.source.labels.objects
    return bool(own and (own.keypoints[..., 2].any() if joints else len(own.boxes)))


def _are_outside(boxes: np.ndarray, draw: Outcome) -> bool:
    """Whether at least half of the boxes lie outside the output, or have a negative size."""
    is_within = (boxes[:, :2] < draw.output.size[::-1]) & (boxes[:, 2:] >= boxes[:, :2])
    return bool(is_within.all(axis=1).mean() <= 0.5)


def _only_compared(kind: str) -> str:
    return (
        f"augviz found no file with the source's own {kind}, so it compared the draws of each "
        f"photo with one another. It cannot see {kind} that are wrong in the same way every time."
        + " Give their annotations with --data, or data=, for that."
        * (kind != "masks")
    )


def _best_reading(verdicts: Sequence[Mapping[str, bool | None]]) -> tuple[str, list[int], int]:
    """Choose the label format under which most outputs are right.

    Returns its name, the indices of the wrong outputs, and how many outputs gave an answer.
    """
    names = dict.fromkeys(name for each in verdicts for name in each) or {"": None}
    name = max(names, key=lambda own: sum(each.get(own) is False for each in verdicts))
    wrong = [number for number, each in enumerate(verdicts) if each.get(name)]
    return name, wrong, sum(each.get(name) is not None for each in verdicts)


def _is_many(wrong: list[int], told: int) -> bool:
    return len(wrong) >= max(_FEWEST_WRONG, _WRONG_SHARE * told)


def _misplaced(
    context: CheckContext, kind: str, moved: list[MappedDraw], is_wrong: LabelTest
) -> Iterator[Finding]:
    name, wrong, told = _best_reading(list(map(is_wrong, moved)))
    if _is_many(wrong, told):
        worst = max((moved[number] for number in wrong), key=_share_shown)
        what = "the mask does" if kind == "masks" else f"the {kind} do"
        yield Finding(
            "labels_misplaced",
            _step_to_blame(context, worst, is_wrong, name),
            f"In {len(wrong)} of {told} outputs, {what} not follow the image.",
            _FIXES[kind],
            context.before_and_after(
                _as_read(worst.draw, name) if kind == "boxes" else worst.draw, kind
            ),
        )


def _as_read(draw: Outcome, format: str) -> Outcome:
    """The same output, with its boxes read in the given format."""
    own, boxes = draw.output.labels.objects, objects.box_readings(draw).get(format)
    if not (format and own and boxes is not None and len(boxes) == len(own.boxes)):
        return draw
    ordered = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    output = draw.output._replace(
        labels=draw.output.labels._replace(objects=own._replace(boxes=ordered))
    )
    return Outcome(draw.source, draw.received._replace(sample=output))


def _step_to_blame(
    context: CheckContext, worst: MappedDraw, is_wrong: LabelTest, reading: str
) -> str | None:
    """Name the step whose removal repairs the labels, or else the steps that move the image."""
    source, movers = worst.draw.source, []
    moved_by = partial(_gap, worst)
    for key, name in context.switchable(source).items():
        (received,) = context.pipeline.receive(
            [source], context.seed, changes := switched_off([key])
        )
        draw = Outcome(source, received)
        if not received.failure and (found := pixel_map(context, draw, changes)):
            if is_wrong(MappedDraw(draw, found)).get(reading) is False:
                return name
            movers += [name] * (moved_by(MappedDraw(draw, found)) > found.cell)
    movers = movers or [each.name for each in context.stage_statistics(source) if each.moves]
    return listed(list(dict.fromkeys(movers))[-3:]) if movers else None


def _gap(one: MappedDraw, other: MappedDraw) -> float:
    """How far apart the corners of two outputs lie on the source, in pixels."""
    ends = (
        projected(each.map.matrix, np.array([[0, 0], each.draw.output.size[::-1]]))
        for each in (one, other)
    )
    return float(np.abs(np.subtract(*ends)).max())
