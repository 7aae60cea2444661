"""Take the objects of a batch through `apply`, and find each one's fields and mask again.

`apply` is given each object's number in the batch in place of its class. The number then tells
where an object came from, even after a mix.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from augviz.data.annotations.outlines import POINTS, as_ring, trace
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.errors import DataError, shorten
from augviz.maths.clipping import CORNERS
from augviz.ops import Kind
from augviz.policy import Policy
from augviz.policy.steps import acting
from augviz.training.pytorch.samples.example import Example, Objects
from augviz.training.pytorch.samples.stacks import Stacks

_ANGLES = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class ObjectRows:
    """The objects of a batch, numbered so that they can be found again after `apply`."""

    def __init__(
        self, rows: Sequence[Objects], sizes: Sequence[Any], policy: Policy, training: bool
    ) -> None:
        self._rows, self._policy, self._training = rows, policy, training
        self._origins = [(row, n) for row, own in enumerate(rows) for n in range(len(own.boxes))]
        self._areas = _areas(np.concatenate([own.boxes for own in rows]))
        self.stacks = None
        if any(own.masks is not None and len(own.masks) for own in rows):
            self.stacks = Stacks(list(map(_masks_of, rows, sizes)))
            if training:
                _refuse_blends(policy)

    def keys(self) -> Example:
        """The objects under the keys of `apply`, each as a list with an entry for each row."""
        ends = np.cumsum([len(own.boxes) for own in self._rows])
        numbers = np.split(np.arange(ends[-1]), ends[:-1])
        pairs = zip(self._rows, numbers, strict=True)
        keys: Example = {BOXES: [{"boxes": own.boxes, "labels": n} for own, n in pairs]}
        for key in (KEYPOINTS, OUTLINES):
            parts = [getattr(own, key) for own in self._rows]
            if known := [part for part in parts if part is not None]:
                inner = max(known, key=len).shape[1:]
                keys[key] = [
                    np.zeros((len(n), *inner)) if part is None else part
                    for part, n in zip(parts, numbers, strict=True)
                ]
        self._has_outlines = OUTLINES in keys
        if (
            self.stacks
            and self._training
            and not self._has_outlines
            and _needs_outlines(self._policy)
        ):
            # Tracing is slow, and only pasting objects needs more than the convex hull.
            outline = _traced if "masks" in self._policy.needs else _hull
            keys[OUTLINES] = [_outlines_of(own, outline) for own in self._rows]
        return keys

    def found(self, done: Example, row: int, codes: np.ndarray | None) -> Objects:
        """The objects in one row of the result of `apply`. `codes` is the row's moved mask map."""
        own, numbers = self._rows[row % len(self._rows)], done[BOXES]["labels"][row]
        kept = numbers >= 0
        boxes, numbers = done[BOXES]["boxes"][row][kept], numbers[kept]
        origins = [self._origins[number] for number in numbers.tolist()]
        keys = dict.fromkeys(key for r, _ in origins for key in self._rows[r].fields)
        fields = {key: self._field(key, origins, own) for key in {**own.fields, **keys}}
        if "area" in fields:
            area = np.asarray(fields["area"], float) * _areas(boxes) / self._areas[numbers]
            fields["area"] = area.tolist() if isinstance(fields["area"], list) else np.float32(area)
        objects = Objects(
            boxes,
            fields,
            keypoints=done[KEYPOINTS][row][kept] if KEYPOINTS in done else None,
            outlines=done[OUTLINES][row][kept] if self._has_outlines else None,
        )
        if codes is not None:
            return self._with_masks(objects, origins, codes, own)
        if own.masks is None or origins:
            return objects
        return objects._replace(masks=np.zeros((0, *done["images"].shape[1:3]), own.masks.dtype))

    def _field(self, key: str, origins: list[tuple[int, int]], own: Objects) -> Any:
        try:
            values = [self._rows[row].fields[key][number] for row, number in origins]
        except KeyError:
            raise DataError(
                f"The policy mixes images, and only some have objects with {shorten(key)}."
            ) from None
        like = self._rows[origins[0][0]].fields[key] if origins else own.fields[key]
        if isinstance(like, list):
            return values
        return np.array(values) if values else like[:0]

    def _with_masks(
        self, objects: Objects, origins: list[tuple[int, int]], codes: np.ndarray, own: Objects
    ) -> Objects:
        assert self.stacks
        dtype: Any = np.uint8 if own.masks is None or not len(own.masks) else own.masks.dtype
        masks = self.stacks.masks(codes, origins, dtype)
        # A mirrored border, or a mosaic of a short batch, repeats an object outside its box.
        if self._policy.border != "constant" or len(set(origins)) < len(origins):
            cut_to_boxes(masks, objects.boxes)
        objects = objects._replace(masks=masks)
        if not self._training:
            return objects
        pairs = zip(masks, origins, strict=True)
        shows = np.array([mask.any() or self.stacks.is_empty(*at) for mask, at in pairs], bool)
        return objects if shows.all() else objects.only(shows)


def cut_to_boxes(masks: np.ndarray, boxes: np.ndarray) -> None:
    """Clear each mask outside its box, with one pixel to spare, as many boxes end one short."""
    for mask, box in zip(masks, boxes, strict=True):
        left, top = np.maximum(np.floor(box[:2]), 0).astype(int)
        right, bottom = np.ceil(box[2:]).astype(int) + 1
        mask[:top] = mask[bottom:] = mask[:, :left] = mask[:, right:] = 0


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)


def _masks_of(objects: Objects, size: Any) -> np.ndarray:
    return (
        np.zeros((len(objects.boxes), *size), np.uint8) if objects.masks is None else objects.masks
    )


def _outlines_of(objects: Objects, outline: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each object's outline. An object with no mask gets the corners of its box."""
    outlines = objects.boxes[:, CORNERS][:, np.minimum(np.arange(POINTS), 3)]
    for number, mask in enumerate(() if objects.masks is None else objects.masks):
        if mask.any():
            outlines[number] = outline(mask != 0)
    return outlines


def _traced(pixels: np.ndarray) -> np.ndarray:
    return as_ring(trace(pixels))


def _hull(pixels: np.ndarray) -> np.ndarray:
    """[POINTS, 2]: a convex hull, as the furthest pixel corner in each of POINTS directions."""
    rows = pixels[lines := np.flatnonzero(pixels.any(axis=1))]
    ends = rows.argmax(axis=1), rows.shape[1] - rows[:, ::-1].argmax(axis=1)
    corners = np.vstack([np.column_stack([x, y]) for x in ends for y in (lines, lines + 1)])
    return corners[(corners @ _DIRECTIONS).argmax(axis=0)]


@lru_cache(maxsize=16)
def _needs_outlines(policy: Policy) -> bool:
    """Whether the policy needs outlines, to keep rotated boxes tight or to cut objects out."""
    ops = (op for step in acting(policy.steps) for op in (step.op, *step.users_ops))
    return any(op.needs_box_positions or (op.kind is Kind.MATRIX and not op.upright) for op in ops)


def _refuse_blends(policy: Policy) -> None:
    for step in acting(policy.steps):
        if step.op.kind is Kind.MIX and step.op.blends:
            raise DataError(
                f"{step.op.title} lays two images over each other, and keeps the masks of only "
                "one. Switch it off, or pass task='detection' to train without instance masks."
            )
