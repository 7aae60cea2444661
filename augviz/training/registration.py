"""Register the layer with Keras and the reader with tf.data, without importing either library."""

from importlib import import_module
from typing import Any

import wrapt

PACKAGE, NAME = "augviz", "AugmentLayer"
"""Saved models refer to the layer by these names, so they must never change."""
READER = "augviz's reader. A worker of the tf.data service must import augviz; otherwise it"
"""The name of our Python callback in saved graphs.

It reads as a sentence because TensorFlow adds "is not found" to it when the callback is missing.
"""


class _StandIn:
    @staticmethod
    def from_config(config: dict[str, Any]) -> Any:
        import augviz

        return augviz.AugmentLayer.from_config(config)


def announce_to_keras() -> None:
    """Let Keras load a saved `AugmentLayer`, either now or as soon as Keras is imported."""

    def register(keras: Any) -> None:
        keras.saving.get_custom_objects().setdefault(f"{PACKAGE}>{NAME}", _StandIn)

    wrapt.register_post_import_hook(register, "keras")


def announce_to_tensorflow() -> None:
    """Register the reader under a fixed name. `tf.numpy_function` would use a per-process one."""

    def register(script_ops: Any) -> None:
        script_ops._py_funcs._funcs[READER] = _read

    wrapt.register_post_import_hook(register, "tensorflow.python.ops.script_ops")


def _read(description: bytes, *arrays: Any) -> Any:
    return import_module("augviz.training.feed.callbacks").CALLS.make(description.decode(), *arrays)
