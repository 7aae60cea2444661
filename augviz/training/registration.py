"""Let Keras load a saved `AugmentLayer` after a bare `import augviz`, which loads no TensorFlow."""

from typing import Any

import wrapt

PACKAGE, NAME = "augviz", "AugmentLayer"
"""Saved models name the layer by these, so they never change."""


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
