"""`AugmentLayer`: run a policy inside a Keras model."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from augviz.backends import is_traced_by_tf_data
from augviz.engine import inputs as reading
from augviz.engine.apply import apply, check_policy
from augviz.engine.float_range import implied_white, scale_images
from augviz.engine.labels.keys import mask_key, refuse_mistaken_keys
from augviz.engine.labels.spatial import BOXES, KEYPOINTS, OUTLINES
from augviz.errors import DataError
from augviz.maths.xp import Tensor
from augviz.policy import Policy
from augviz.runtime.autograph import unconverted
from augviz.training.registration import NAME, PACKAGE
from augviz.training.seeds import seed_or_fresh

_IDS_A_REPLICA = 2**32


@keras.saving.register_keras_serializable(PACKAGE, NAME)
class AugmentLayer(keras.layers.Layer):  # type: ignore[misc]
    """A Keras layer that augments images in training, and only resizes and normalises otherwise.

    Outside training it runs just the policy's fixed steps. It needs Keras's TensorFlow backend.

    The layer counts its training calls and uses that count as the epoch and the step, so every
    batch is augmented differently. A row's position in the batch serves as its id. To set these
    yourself, pass a dict with `epoch`, `step` or `ids`. A saved `.keras` file holds the policy, the
    seed and the count.

    Args:
        policy: The augmentation policy. If it mixes images, as mixup does, call the layer on a dict
            that also holds the labels.
        seed: Makes the augmentation repeatable. By default a new seed is chosen, which follows
            `keras.utils.set_random_seed` and is the same on every worker.
        value_range: The values that mean black and white in float images. The default is (0, 1), or
            (0, 255) for a batch with values above 16. Under XLA, which cannot raise errors, a batch
            far outside the range gives NaN.

    Returns:
        Called on images [B, H, W, C], the layer returns augmented images [B, H, W, C], at the
            policy's `size` if it has one. Called on a dict with the keys that `apply` takes, it
            returns a dict in which the labels follow the images.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        seed: int | None = None,
        value_range: Sequence[float] | None = None,
        **options: Any,
    ) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError("AugmentLayer needs Keras's TensorFlow backend.")
        check_policy(policy)
        # Under mixed precision, a cast to 16 bits would round pixels and boxes.
        super().__init__(**options | {"autocast": False})
        self._policy = policy
        self._seed = int(seed_or_fresh(seed))
        self._value_range = (
            None if value_range is None else reading.black_and_white(np.float32, value_range)
        )
        self._calls = self.add_weight(
            shape=(), initializer="zeros", dtype="int64", trainable=False, name="calls"
        )

    def __call__(self, inputs: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(inputs, Mapping):  # Keras refuses plain numbers and lists among its inputs.
            named = {
                key: inputs[key] for key in ("epoch", "step", "ids", "labels") if key in inputs
            }
            plain = {k: v for k, v in named.items() if isinstance(v, Integral | list | range)}
            inputs = {**inputs, **{k: _as_tensor(v, k) for k, v in plain.items()}}
        return super().__call__(inputs, *arguments, **options)

    def build(self, input_shape: Any) -> None:
        if isinstance(input_shape, Mapping) and {BOXES, OUTLINES, KEYPOINTS} & set(input_shape):
            # The number of objects decides shapes while the graph runs, which XLA cannot compile.
            self.supports_jit = False

    @unconverted
    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if training is None and self._policy.is_random and is_traced_by_tf_data():
            raise DataError(
                "In tf.data, nothing tells AugmentLayer whether this is training. Call it with "
                "training=True or training=False, or use augment_dataset."
            )
        training = bool(training)
        is_dict = isinstance(inputs, Mapping)
        batch = dict(inputs) if is_dict else {"images": inputs}
        if training:
            self._require_labels(batch)
        images = reading.read_images(
            reading.images_in(batch), self._policy.start_size is not None, True
        )
        white = None
        if images.dtype.is_floating and self._value_range is None:
            batch = scale_images(batch, 1 / (white := implied_white(images)))
        calls = self._count(training)
        result = apply(
            self._policy,
            batch,
            seed=self._seed,
            epoch=_first(batch.get("epoch"), calls),
            step=_first(batch.get("step"), calls),
            ids=_ids(batch, images),
            training=training,
            value_range=self._value_range if white is None else (0, 1),
            backend="tensorflow",
        )
        if white is not None and not self._policy.is_scaled:
            result = scale_images(result, white)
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

    def _require_labels(self, batch: Mapping[str, Any]) -> None:
        if self._policy.partners and not {"labels", mask_key(batch), BOXES, KEYPOINTS} & set(batch):
            refuse_mistaken_keys(batch, self._policy, training=True)
            raise DataError(
                "The policy mixes images, and a layer that is given only those cannot mix their "
                "labels. Mix in augment_dataset, or call the layer on a dict of 'images' and "
                "'labels' in train_step, as `augviz export --to keras` shows."
            )


def _as_tensor(value: Any, name: str) -> Tensor:
    return tf.convert_to_tensor(reading.as_array(value, name))


def _first(given: Any, otherwise: Tensor) -> Tensor:
    """The first value of `given`, since a model's inputs have a batch axis even for one number."""
    return otherwise if given is None else tf.reshape(given, [-1])[0]


def _ids(batch: Mapping[str, Any], images: Tensor) -> Tensor:
    if batch.get("ids") is not None:
        return tf.reshape(batch["ids"], [-1])
    replica = tf.distribute.get_replica_context()
    number = tf.cast(replica.replica_id_in_sync_group if replica else 0, tf.int64)
    return tf.convert_to_tensor(reading.read_ids(None, images)) + number * _IDS_A_REPLICA
