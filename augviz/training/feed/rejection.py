"""Leave examples out: at random (`keep`), or if they lost their objects (`drop_lost`)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from augviz.engine.labels.mask_fill import MASK_FILLS, fills_of, guarded
from augviz.engine.labels.pasting import foreground
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, MASKS
from augviz.errors import DataError, shorten, unknown
from augviz.maths.xp import Tensor
from augviz.ops.rng import Rng, sample_keys
from augviz.policy import Policy
from augviz.runtime.lazy import tf
from augviz.training.feed.examples import Example

HAD_FOREGROUND = "augviz_had_foreground"
"""The key that records whether a mask had any foreground before it was brought to size."""

Chances = Mapping[Any, float] | Sequence[float] | Callable[[Any], Any]


class KeepFilter:
    """The `keep` option of `augment_dataset`, which decides on each example in each epoch."""

    def __init__(
        self,
        chances: Chances,
        keys: Collection[str],
        class_names: list[str],
        as_given: Callable[[Example], Any],
    ) -> None:
        self._chance: Callable[[Example], Tensor]
        self.is_by_class = not callable(chances)
        if callable(chances):
            # Traced with AutoGraph, so that a Python `if` works in it as it does in `Dataset.map`.
            traced = tf.function(lambda element: chances(*_arguments(element)))
            self._chance = lambda example: _one_number(traced(as_given(example)))
        elif "labels" not in keys:
            raise DataError(
                f"'keep' goes by class, and there is no key 'labels' in {shorten(keys)}."
            )
        else:
            table = _by_class(chances, class_names)
            self._chance = lambda example: _looked_up(table, example)

    def keeps(self, example: Example, seed: Tensor, epoch: Tensor) -> Tensor:
        rng = Rng.of(sample_keys(seed, epoch, tf.cast(example["ids"], tf.int64)))
        return tf.reshape(rng.uniform("keep"), tf.shape(example["ids"])) < self._chance(example)


def _arguments(element: Any) -> tuple[Any, ...]:
    return element if isinstance(element, tuple) else (element,)


def _one_number(chance: Any) -> Tensor:
    if not tf.is_tensor(chance) or chance.shape.num_elements() not in (1, None):
        raise DataError(f"'keep' must return one chance for an example; got {shorten(chance)}.")
    return tf.reshape(tf.cast(chance, tf.float64), [])


def _by_class(chances: Any, class_names: list[str]) -> np.ndarray:
    """The chance for each class number. A last entry of 1 serves every class that is not named."""
    try:
        pairs = chances.items() if isinstance(chances, Mapping) else enumerate(chances)
        given = {name: float(chance) for name, chance in pairs}
    except (TypeError, ValueError):
        given = {}
    if not given or not all(0 <= chance <= 1 for chance in given.values()):
        raise DataError(
            "'keep' must be a function, or a list or dict of a chance from 0 to 1 for each class; "
            f"got {shorten(chances)}."
        )
    numbered = {_class_number(name, class_names): chance for name, chance in given.items()}
    table = np.ones(max(numbered) + 2)
    table[list(numbered)] = list(numbered.values())
    return table


def _class_number(name: object, class_names: list[str]) -> int:
    if isinstance(name, int | np.integer) and 0 <= name < (len(class_names) or 10**6):
        return int(name)
    if not class_names:
        raise DataError(f"'keep' must name classes by their number here; got {shorten(name)}.")
    if name not in class_names:
        raise DataError(f"'keep' has an {unknown('class', name, class_names)}")
    return class_names.index(str(name))


def _looked_up(table: np.ndarray, example: Example) -> Tensor:
    labels, ids = example["labels"], example["ids"]
    if labels.shape.rank == ids.shape.rank + 1:
        labels = labels[..., 0] if labels.shape[-1] == 1 else tf.argmax(labels, axis=-1)
    labels, last = tf.cast(labels, tf.int64), len(table) - 1
    return tf.gather(table, tf.where(labels < 0, tf.cast(last, tf.int64), tf.minimum(labels, last)))


def check_for_objects(keys: Collection[str]) -> None:
    if not {BOXES, KEYPOINTS, MASKS} & set(keys):
        raise DataError(
            f"'drop_lost' needs one of the keys '{BOXES}', '{KEYPOINTS}' and '{MASKS}'; "
            f"got {shorten(keys)}."
        )


def has_foreground(masks: Tensor, policy: Policy, fills: Tensor = None) -> Tensor:
    """[B]: whether each mask has any foreground. In a mask of two classes, 255 is foreground."""
    if "mask_fill" in policy.left_open:
        masks = guarded(masks, fills_of(masks) if fills is None else fills)
    return tf.reduce_any(foreground(masks, policy.mask_fill), range(1, masks.shape.rank))


def has_lost(before: Example, after: Example, policy: Policy) -> Tensor:
    """[B]: whether each row lost all its boxes, all its keypoints or all its mask's foreground."""
    fills = before.get(MASK_FILLS)
    fills = fills_of(before[MASKS]) if fills is None and MASKS in before else fills

    def present(batch: Example) -> Tensor:
        found = []
        if BOXES in batch:
            found.append(tf.reduce_any(batch[BOXES]["labels"] >= 0, 1))
        if KEYPOINTS in batch:
            found.append(tf.reduce_any(batch[KEYPOINTS][..., 2] > 0, (1, 2)))
        if MASKS in batch:
            had = batch.get(HAD_FOREGROUND)
            found.append(has_foreground(batch[MASKS], policy, fills) if had is None else had)
        return tf.stack(found)

    return tf.reduce_any(present(before) & ~present(after), axis=0)
