"""`AugmentLayer`: a policy inside a Keras model."""

import random
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import keras
import tensorflow as tf

from augviz.autograph import unconverted
from augviz.engine import inputs as reading
from augviz.engine.apply import apply, check_policy
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.errors import DataError
from augviz.kernels.arrays import Tensor
from augviz.policy import Policy
from augviz.training.keys import check_keys
from augviz.training.registration import NAME, PACKAGE

_IDS_A_REPLICA = 2**32


@keras.saving.register_keras_serializable(PACKAGE, NAME)
class AugmentLayer(keras.layers.Layer):  # type: ignore[misc]
    """Augments in training, and runs only the fixed steps otherwise.

    It takes and returns what `apply` does. The count of its training calls serves as the epoch and
    the step, and a row's place as its id, unless the input is a dict with `epoch`, `step` or `ids`.
    A `.keras` file holds the policy, the seed and the count.

    `keras.Input` casts to float32 unless told otherwise. XLA cannot raise an error, so there a
    batch far outside `value_range` comes out as NaN.

    Args:
        policy: What to do.
        seed: Fixes the draws, so two layers with one seed draw alike. None picks one, which
            follows `keras.utils.set_random_seed` and is saved with the layer.
        value_range: Black and white of float images. By default (0, 1).
    """

    def __init__(
        self,
        policy: Policy,
        *,
        seed: int | None = 7,
        value_range: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError("AugmentLayer needs Keras's TensorFlow backend.")
        check_policy(policy)
        # Under mixed precision, a cast to 16 bits would round pixels and boxes.
        super().__init__(**options | {"autocast": False})
        self._policy = policy
        self._seed = int(
            random.getrandbits(53) if seed is None else reading.read_integer(seed, "seed")
        )
        self._value_range = (
            None if value_range is None else reading.black_and_white(tf.float32, value_range)
        )
        self._calls = self.add_weight(
            shape=(), initializer="zeros", dtype="int64", trainable=False, name="calls"
        )

    def __call__(self, inputs: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(inputs, Mapping):  # Keras refuses plain numbers and lists among its inputs
            named = {
                key: inputs[key] for key in ("epoch", "step", "ids", "labels") if key in inputs
            }
            plain = {k: v for k, v in named.items() if isinstance(v, Integral | list | range)}
            inputs = {**inputs, **{k: reading.as_tensor(v, k) for k, v in plain.items()}}
        images: Any = inputs.get("images") if isinstance(inputs, Mapping) else inputs
        is_symbolic = isinstance(images, keras.KerasTensor)
        if is_symbolic and "float" in images.dtype and self._value_range is None:
            warnings.warn(
                "AugmentLayer takes floats to run from 0 to 1, and gives NaN for 0 to 255. State "
                "their value_range, or use keras.Input(..., dtype='uint8').",
                stacklevel=2,
            )
        return super().__call__(inputs, *arguments, **options)

    def build(self, input_shape: Any) -> None:
        if isinstance(input_shape, Mapping) and {BOXES, OUTLINES, KEYPOINTS} & set(input_shape):
            self.supports_jit = False  # their number decides shapes while the graph runs

    @unconverted
    def call(self, inputs: Any, training: bool = False) -> Any:
        is_dict = isinstance(inputs, Mapping)
        batch = dict(inputs) if is_dict else {"images": inputs}
        check_keys(batch, self._policy, training)
        if training and not is_dict:
            self._mind_the_labels()
        images = reading.read_images(reading.images_in(batch))
        calls = self._count(training)
        result = apply(
            self._policy,
            batch,
            seed=self._seed,
            epoch=_first(batch.get("epoch"), calls),
            step=_first(batch.get("step"), calls),
            ids=_ids(batch, images),
            training=training,
            value_range=self._value_range,
        )
        if images.dtype.is_floating:
            # XLA drops assertions, and pictures clipped to white would train without a sign.
            ends = reading.black_and_white(images.dtype, self._value_range)
            is_sound, output = reading.lie_near(images, *ends), result["images"]
            result["images"] = tf.where(is_sound, output, tf.constant(float("nan"), output.dtype))
        return result if is_dict else result["images"]

    def get_config(self) -> dict[str, Any]:
        own = {
            "policy": self._policy.to_dict(),
            "seed": self._seed,
            "value_range": self._value_range,
        }
        return super().get_config() | own

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "AugmentLayer":
        options = dict(config)
        return cls(Policy.from_dict(options.pop("policy")), **options)

    def _count(self, training: bool) -> Tensor:
        calls = tf.convert_to_tensor(self._calls)
        if training:
            self._calls.assign(calls + 1)
        return calls

    def _mind_the_labels(self) -> None:
        message = (
            "The policy mixes images, and a layer that is given only those cannot mix their "
            "labels. Give it a dict of 'images' and 'labels', or mix in augment_dataset."
        )
        if self._policy.partners and self._policy.num_classes:
            raise DataError(message)
        if self._policy.partners:
            warnings.warn(message, stacklevel=2)


def _first(given: Any, otherwise: Tensor) -> Tensor:
    """A model's inputs have a batch axis, even where one number is meant."""
    return otherwise if given is None else tf.reshape(given, [-1])[0]


def _ids(batch: Mapping[str, Any], images: Tensor) -> Tensor:
    if batch.get("ids") is not None:
        return tf.reshape(batch["ids"], [-1])
    replica = tf.distribute.get_replica_context()
    number = tf.cast(replica.replica_id_in_sync_group if replica else 0, tf.int64)
    return reading.read_ids(None, images) + number * _IDS_A_REPLICA
