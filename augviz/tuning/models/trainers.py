"""Trainers that can train the same model many times, each time under another policy.

`Trainer` trains the small network, and `HeadTrainer` fits a head on a pretrained backbone.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from wrapt import lazy_import

from augviz.engine.apply import apply
from augviz.maths.xp import Tensor
from augviz.policy import Policy
from augviz.runtime.lazy import keras, tf
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.head import Head
from augviz.tuning.models.small_network import network
from augviz.tuning.splits.splits import Splits

_radam: Any = lazy_import("augviz.tuning.models.radam")  # importing it loads Keras
_BATCH = 64
_IMAGES_A_TRAINING = 120_000
HEAD_EPOCHS = 2
_RATE, _DECAY = 0.02, 0.1


class Epoch(NamedTuple):
    number: int
    """The first epoch is number 1."""
    loss: float
    """The mean loss on the augmented training images."""
    augmenting_seconds: float


def usual_epochs(images: int) -> int:
    return min(100, round(_IMAGES_A_TRAINING / images))


class Trainer:
    """Trains the small network. All trainings reuse one traced graph."""

    def __init__(self, splits: Splits, epochs: int | None = None) -> None:
        self.splits, count = splits, len(splits.train.ids)
        self.epochs, self._batch = epochs or usual_epochs(count), min(_BATCH, count)
        self._steps = count // self._batch
        self.model = self._fresh(0)
        self._optimizer = _radam.RAdam(
            _RATE, decay_rate=_DECAY, total_steps=self.epochs * self._steps, global_clipnorm=2.0
        )
        self._optimizer.build(self.model.trainable_variables)
        self._at_rest = [variable.numpy() for variable in self._optimizer.variables]
        # XLA is slow at convolutions on a CPU, but fuses the optimizer's hundreds of small ops.
        self._update = tf.function(self._optimizer.apply, jit_compile=True, autograph=False)
        self._run_epoch = tf.function(self._epoch, autograph=False)

    @property
    def description(self) -> str:
        count, size = len(self.splits.train.ids), self.splits.size
        return f"a small network, trained for {self.epochs} epochs on {count:,} images at {size}"

    def train(self, policy: Policy, seed: int) -> Iterator[Epoch]:
        """Train from fresh weights, and yield after each epoch.

        The policy must keep the size of the images, and must output one-hot or soft labels.
        """
        self.model.set_weights(self._fresh(seed).get_weights())
        self._optimizer.set_weights(self._at_rest)
        images, labels, ids, _ = self.splits.train
        orders = np.random.default_rng(seed)
        for epoch in range(self.epochs):
            started = time.perf_counter()
            rows = orders.permutation(len(ids))[: self._steps * self._batch]
            examples = {"images": images[rows], "labels": labels[rows], "ids": ids[rows]}
            examples = apply(policy, examples, seed=seed, epoch=epoch)
            augmenting = time.perf_counter() - started
            loss = self._run_epoch(examples["images"], examples["labels"])
            yield Epoch(epoch + 1, float(loss), augmenting)

    def predict(self, images: np.ndarray) -> np.ndarray:
        batches = (images[start : start + 250] for start in range(0, len(images), 250))
        return np.concatenate([self._classify(batch) for batch in batches])

    @cached_property
    def _classify(self) -> tf.types.experimental.PolymorphicFunction:
        return tf.function(
            lambda images: tf.argmax(self.model(tf.cast(images, tf.float32)), axis=1),
            input_signature=[tf.TensorSpec([None, *self.splits.size, 3], tf.uint8)],
            autograph=False,
        )

    def _fresh(self, seed: int) -> keras.Model:
        return network(self.splits.size, len(self.splits.class_names), seed)

    def _epoch(self, images: Tensor, labels: Tensor) -> Tensor:
        images, labels = (
            tf.reshape(each, [self._steps, self._batch, *each.shape[1:]])
            for each in (images, labels)
        )

        def step(number: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            with tf.GradientTape() as tape:
                logits = self.model(tf.cast(images[number], tf.float32), training=True)
                losses = tf.nn.softmax_cross_entropy_with_logits(labels[number], logits)
                loss = tf.reduce_mean(losses)
            self._update(tape.gradient(loss, self.model.trainable_variables))
            return number + 1, total + loss / self._steps

        return tf.while_loop(lambda n, _: n < self._steps, step, (0, 0.0), parallel_iterations=1)[1]


class HeadTrainer:
    """Fits a head on a frozen backbone. Each epoch adds one more augmented view of every image."""

    def __init__(self, splits: Splits, backbone: Backbone, epochs: int) -> None:
        self.splits, self.epochs, self._backbone = splits, epochs, backbone
        self._clean: dict[int, np.ndarray] = {}
        self.forget()

    def forget(self) -> None:
        """Reset the head to one that is fitted on clean images only."""
        train, classes = self.splits.train, len(self.splits.class_names)
        self._head = Head.fitted(self._features(train.images), np.eye(classes)[train.labels])

    def train(self, policy: Policy, seed: int) -> Iterator[Epoch]:
        (images, labels, ids, _), orders = self.splits.train, np.random.default_rng(seed)
        views, shares = list[np.ndarray](), list[np.ndarray]()
        for epoch in range(self.epochs):
            started, rows = time.perf_counter(), orders.permutation(len(ids))
            examples = {"images": images[rows], "labels": labels[rows], "ids": ids[rows]}
            examples = apply(policy, examples, seed=seed, epoch=epoch)
            outputs, augmenting = np.asarray(examples["images"]), time.perf_counter() - started
            features = self._features(images)[rows]
            if (is_new := (outputs != images[rows]).any(axis=(1, 2, 3))).any():
                features[is_new] = self._backbone(outputs[is_new])
            views.append(features)
            shares.append(np.asarray(examples["labels"]))
            self._head = Head.fitted(np.concatenate(views), np.concatenate(shares), views=epoch + 1)
            losses = -shares[-1] * scipy.special.log_softmax(self._head(features), axis=1)
            yield Epoch(epoch + 1, float(losses.sum(axis=1).mean()), augmenting)

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self._head(self._features(images)).argmax(axis=1)

    def _features(self, images: np.ndarray) -> np.ndarray:
        if not any(images is split.images for split in self.splits[:3]):
            return self._backbone(images)
        if id(images) not in self._clean:
            self._clean[id(images)] = self._backbone(images)
        return self._clean[id(images)]
