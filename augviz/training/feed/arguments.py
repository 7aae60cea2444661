"""What `augment_dataset` was given, kept so that `augviz check` can follow one example."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from augviz.backends import NUMBA
from augviz.data.dataset import Dataset, contents_of
from augviz.data.selection import selected
from augviz.data.storage.files import UnreadableError
from augviz.engine.apply import Augmenter
from augviz.policy.editing import without_mixes
from augviz.runtime.lazy import tf
from augviz.training.feed.elements import example_from


class FeedArguments(NamedTuple):
    given: Any
    """The dataset that the user passed."""
    augmenter: Augmenter
    file_names: bool
    epochs: int | None

    def examples(self) -> Iterator[dict[str, Any]]:
        """The readable examples of an `open_dataset` result, in an order that spreads them out."""
        data: Dataset = self.given
        numbers, names = selected(contents_of(data), self.augmenter.training), data.file_names
        for number in np.random.default_rng(0).permutation(numbers):
            try:
                name = {"file_names": names[number].encode(errors="replace")}
                example = data[number] | (name if self.file_names else {})
            except UnreadableError:
                continue
            yield tf.nest.map_structure(tf.constant, example)

    @property
    def stage(self) -> "ExampleStage":
        policy, _, training = self.augmenter[:3]
        alone = self.augmenter._replace(policy=without_mixes(policy), backend=NUMBA)
        return ExampleStage(alone, training and policy.partners > 0, self.epochs is not None)


class ExampleStage(NamedTuple):
    """Augments one element alone, so its policy has no mixes."""

    augmenter: Augmenter
    omits_mixes: bool
    """True if the real feed also mixes images."""
    has_epochs: bool
    """True if one pass holds all the epochs, so that every pass is meant to be the same."""

    @property
    def is_random(self) -> bool:
        return self.augmenter.training and self.augmenter.policy.is_random

    def __call__(self, element: Any, seed: int) -> Any:
        """Return a batch of two copies, in the structure that the feed gives."""
        example = example_from(tf.constant(0, tf.int64), element)
        twice = tf.nest.map_structure(lambda part: np.stack([part, part]), example)
        batch = self.augmenter(twice, seed)
        if isinstance(element, Mapping) or self.augmenter.extras:
            return batch
        return (batch["images"], batch["labels"]) if "labels" in batch else batch["images"]
