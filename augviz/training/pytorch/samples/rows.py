"""Augment a list of examples as one batch, and split the result into examples again."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from augviz.backends.numba.planes import channels_first
from augviz.engine.apply import apply
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS, OUTLINES
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels
from augviz.policy.policy import changed
from augviz.training.pytorch.samples.example import OBJECTS, POINTS, STACK, Example
from augviz.training.pytorch.samples.object_rows import ObjectRows
from augviz.training.pytorch.samples.stacks import Stacks

_OF_OBJECTS = BOXES, OUTLINES, KEYPOINTS
_EMPTY = {"boxes": (0, 4), OUTLINES: (0, 1, 2), KEYPOINTS: (0, 1, 3)}
"""The shape that an empty list stands for under each key."""


class BatchSettings(NamedTuple):
    """The settings with which a batch is passed to `apply`."""

    policy: Policy
    seed: int
    training: bool
    value_range: Any
    is_for_tensors: bool = False


def augment_rows(
    settings: BatchSettings, examples: Sequence[Example], epochs: Sequence[int]
) -> list[Example]:
    """Augment the examples. With several views, the rows are ordered view by view."""
    keys, mixes = examples[0].keys(), settings.training and settings.policy.partners
    if any(each.keys() != keys for each in examples):
        raise DataError("All samples must have the same keys.")
    batch = {key: [each[key] for each in examples] for key in keys}
    if not keys & {OBJECTS, STACK, POINTS}:
        return _rows(_applied(settings, batch, epochs))

    sizes = [image.shape[:2] for image in batch["images"]]
    if OBJECTS in keys and not (settings.policy.start_size or mixes) and len(set(sizes)) > 1:
        # torchvision's detectors take a list of images of any sizes.
        pairs = zip(examples, epochs, strict=True)
        alone = [augment_rows(settings, [each], [epoch]) for each, epoch in pairs]
        return [row for view in zip(*alone, strict=True) for row in view]
    if mixes and (loose := keys & {STACK, POINTS}):
        raise DataError(
            f"The policy mixes images, and cannot join {min(loose)} of two. Give each mask or "
            "each row of keypoints a box."
        )
    return _with_more_labels(
        settings._replace(policy=keeping_labels(settings.policy)), batch, sizes, epochs
    )


def _with_more_labels(
    settings: BatchSettings, batch: Example, sizes: list[Any], epochs: Sequence[int]
) -> list[Example]:
    """Augment a batch with labels that `apply` does not take: objects, mask stacks or points."""
    objects, stack, points = (batch.pop(key, None) for key in (OBJECTS, STACK, POINTS))
    listed = objects and ObjectRows(objects, sizes, settings.policy, settings.training)
    batch |= listed.keys() if listed else {}
    if points:
        if KEYPOINTS in batch:
            raise DataError("It has 'keypoints' both for its objects and beside them. Keep one.")
        # Loose points travel as the keypoints of the first object, which need not exist.
        batch[KEYPOINTS] = [own[None] for own in points]
    stacks: dict[str, Any] = {OBJECTS: listed and listed.stacks, STACK: stack and Stacks(stack)}
    # `apply` moves one mask for each image, so each further mask takes another run with the same
    # draws.
    done, codes = _applied(settings, batch, epochs) if MASKS in batch else None, {}
    for key, own in stacks.items():
        if own:
            filled = settings._replace(policy=_filling_with_zero(settings.policy))
            moved = _applied(filled, batch | {MASKS: own.maps}, epochs)
            codes[key], done = moved.pop(MASKS), done or moved
    done = done or _applied(settings, batch, epochs)

    moved_points = done.pop(KEYPOINTS)[:, 0] if points else None
    rows = _rows({k: v for k, v in done.items() if not listed or k not in _OF_OBJECTS})
    for row, example in enumerate(rows):
        if listed:
            example[OBJECTS] = listed.found(
                done, row, codes[OBJECTS][row] if listed.stacks else None
            )
        if stack:
            given = stack[origin := row % len(stack)]
            wanted = [(origin, number) for number in range(len(given))]
            example[STACK] = stacks[STACK].masks(codes[STACK][row], wanted, given.dtype)
        if moved_points is not None:
            example[POINTS] = moved_points[row]
    return rows


@lru_cache(maxsize=16)
def _filling_with_zero(policy: Policy) -> Policy:
    return changed(policy, mask_fill=0)


def _applied(settings: BatchSettings, batch: Example, epochs: Sequence[int]) -> Example:
    """Pad the batch's lists of objects to one length, and call `apply`."""
    batch, lists = dict(batch), {key: batch[key] for key in _OF_OBJECTS if key in batch}
    try:
        if boxes := lists.pop(BOXES, None):
            lists |= {name: [each[name] for each in boxes] for name in ("boxes", "labels")}
        width = max((len(each) for rows in lists.values() for each in rows), default=0)
    except (LookupError, TypeError):
        raise DataError(
            f"'{BOXES}' must be a dict of 'boxes' [N, 4] and 'labels' [N], and keypoints and "
            "outlines must have a row for each object."
        ) from None
    padded = {key: _padded(key, rows, width) for key, rows in lists.items()}
    if boxes:
        batch[BOXES] = {name: padded.pop(name) for name in ("boxes", "labels")}
    done = apply(
        settings.policy,
        batch | padded,
        seed=settings.seed,
        epoch=np.array(epochs),
        training=settings.training,
        value_range=settings.value_range,
        backend="numba",
    )
    return done | {"images": channels_first(done["images"])} if settings.is_for_tensors else done


def _padded(key: str, rows: list[Any], width: int) -> np.ndarray:
    arrays = [np.asarray(each) for each in rows]
    longest = max(arrays, key=lambda each: (len(each), each.ndim))
    if longest.shape == (0,):
        longest = longest.reshape(_EMPTY.get(key, 0))
    dtype = np.result_type(*{each.dtype for each in arrays if each.size} or [longest], np.int8)
    batch = np.full((len(arrays), width, *longest.shape[1:]), -(key == "labels"), dtype)
    for row, own in zip(batch, arrays, strict=True):
        if own.size and own.shape[1:] != longest.shape[1:]:
            raise DataError(
                f"All objects must have one shape; got {own.shape} and {longest.shape}."
            )
        row[: len(own)] = own.reshape(len(own), *longest.shape[1:])
    return batch


def _rows(batch: Mapping[str, Any]) -> list[Example]:
    parts = (_rows(part) if isinstance(part, Mapping) else part for part in batch.values())
    return [dict(zip(batch, row, strict=True)) for row in zip(*parts, strict=True)]
