"""What a bare `import augviz`, which loads no TensorFlow, lets Keras and tf.data find."""

from importlib import import_module
from typing import Any

import wrapt

PACKAGE, NAME = "augviz", "AugmentLayer"
"""Saved models name the layer by these, so they never change."""
READER = "augviz's reader. A worker of the tf.data service must import augviz; otherwise it"
"""The name of a Python callback, which TensorFlow completes with "is not found"."""


class _StandIn:
    @staticmethod
    def from_config(config: dict[str, Any]) -> Any:
        import augviz

        return augviz.AugmentLayer.from_config(config)


def announce_to_keras() -> None:
    """Now if Keras has been imported, and otherwise when it is."""

    def register(keras: Any) -> None:
        keras.saving.get_custom_objects().setdefault(f"{PACKAGE}>{NAME}", _StandIn)

    wrapt.register_post_import_hook(register, "keras")


def announce_to_tensorflow() -> None:
    """`tf.numpy_function` would give the callback a name that only this process knows."""

    def register(script_ops: Any) -> None:
        script_ops._py_funcs._funcs[READER] = _read

    wrapt.register_post_import_hook(register, "tensorflow.python.ops.script_ops")


def _read(description: bytes, *arrays: Any) -> Any:
    return import_module("augviz.training.feed.callbacks").CALLS.make(description.decode(), *arrays)
