"""The judges: classifiers that a probe or an audit tests on augmented images."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from augviz.runtime.lazy import keras, tf
from augviz.sizes import Size
from augviz.tuning.models.backbones.backbone import Backbone
from augviz.tuning.models.head import Head
from augviz.tuning.models.small_network import network

SMALL = "the small network"


class JudgeOutputs(NamedTuple):
    """A judge's outputs for a batch of images."""

    logits: np.ndarray
    features: np.ndarray
    """The judge's features for each image, on which a new head can be fitted."""


class Judge(Protocol):
    """A classifier of images. A judge can be pickled, and loads its network on first use."""

    @property
    def size(self) -> Size: ...

    @property
    def class_names(self) -> list[str]: ...

    def __call__(self, images: np.ndarray) -> JudgeOutputs: ...


class Pretrained(NamedTuple):
    """The name of a backbone, and the folder that holds its files."""

    name: str
    folder: Path


class PicklesWithoutCache:
    """A mixin that leaves cached properties, such as a loaded network, out of a pickle."""

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not hasattr(type(self), key)}


@dataclass(eq=False)
class BackboneJudge(PicklesWithoutCache):
    """A linear head on a frozen pretrained backbone."""

    pretrained: Pretrained
    size: Size
    class_names: list[str]
    head: Head

    @classmethod
    def fitted(
        cls,
        backbone: Backbone,
        size: Size,
        names: list[str],
        features: np.ndarray,
        labels: np.ndarray,
    ) -> "BackboneJudge":
        head = Head.fitted(features, np.eye(len(names))[labels])
        judge = cls(Pretrained(backbone.name, backbone.folder), size, names, head)
        judge._backbone = backbone
        return judge

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone(*self.pretrained)

    def __call__(self, images: np.ndarray) -> JudgeOutputs:
        return JudgeOutputs(self.head(features := self._backbone(images)), features)


@dataclass(eq=False)
class SmallJudge(PicklesWithoutCache):
    """The small network, with weights that were trained on clean images."""

    size: Size
    class_names: list[str]
    weights: list[np.ndarray]

    @cached_property
    def _run(self) -> Any:
        model = network(self.size, len(self.class_names), 0)
        model.set_weights(self.weights)
        maps = [layer.output for layer in model.layers if isinstance(layer, keras.layers.ReLU)]
        means = keras.ops.concatenate([keras.ops.mean(each, (1, 2)) for each in maps], 1)
        both = keras.Model(model.input, [model.output, means])
        return tf.function(
            lambda images: both(tf.cast(images, tf.float32)),
            input_signature=[tf.TensorSpec([None, *self.size, 3], tf.uint8)],
            autograph=False,
        )

    def __call__(self, images: np.ndarray) -> JudgeOutputs:
        parts = [self._run(images[start : start + 250]) for start in range(0, len(images), 250)]
        return JudgeOutputs(*map(np.concatenate, zip(*parts, strict=True)))
