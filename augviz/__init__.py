"""Batched image augmentation on TensorFlow, with a workbench to tune it in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from augviz.errors import DataError, PolicyError

if TYPE_CHECKING:
    from augviz.analysis.inspection.explain import explain
    from augviz.data.dataset import open_dataset
    from augviz.data.images import read_image
    from augviz.engine.apply import apply
    from augviz.engine.augment import augment
    from augviz.policy import Policy

__all__ = [
    "DataError",
    "Policy",
    "PolicyError",
    "apply",
    "augment",
    "explain",
    "open_dataset",
    "read_image",
]

# Imported on first use, since TensorFlow takes seconds to load and `augviz --help` should not.
_HOMES = {
    "Policy": "augviz.policy",
    "apply": "augviz.engine.apply",
    "augment": "augviz.engine.augment",
    "explain": "augviz.analysis.inspection.explain",
    "open_dataset": "augviz.data.dataset",
    "read_image": "augviz.data.images",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'augviz' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
