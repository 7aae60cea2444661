"""Image augmentation for PyTorch and TensorFlow, with a workbench to tune it in."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from augviz.errors import DataError, PolicyError
from augviz.training.registration import announce_to_keras, announce_to_tensorflow

if TYPE_CHECKING:
    from augviz.data.dataset import open_dataset
    from augviz.data.decoding.bands import read_image
    from augviz.engine.apply import apply
    from augviz.engine.augment import augment
    from augviz.engine.labels.flow import transform_flow
    from augviz.notebook.checking import check
    from augviz.notebook.showing import show
    from augviz.ops.drawn import Drawn
    from augviz.ops.own import op
    from augviz.pipeline.from_policy.explain import explain
    from augviz.policy import Policy
    from augviz.training.dataset import augment_dataset
    from augviz.training.layer import AugmentLayer
    from augviz.training.pytorch.dataset import TorchDataset
    from augviz.training.pytorch.transform import Transform

__all__ = [
    "AugmentLayer",
    "DataError",
    "Drawn",
    "Policy",
    "PolicyError",
    "TorchDataset",
    "Transform",
    "apply",
    "augment",
    "augment_dataset",
    "check",
    "explain",
    "op",
    "open_dataset",
    "read_image",
    "show",
    "transform_flow",
]

# Imported on first use, since TensorFlow takes seconds to load and `augviz --help` should not.
_MODULE_OF = {
    "AugmentLayer": "augviz.training.layer",
    "Drawn": "augviz.ops.drawn",
    "Policy": "augviz.policy",
    "TorchDataset": "augviz.training.pytorch.dataset",
    "Transform": "augviz.training.pytorch.transform",
    "apply": "augviz.engine.apply",
    "augment": "augviz.engine.augment",
    "augment_dataset": "augviz.training.dataset",
    "check": "augviz.notebook.checking",
    "explain": "augviz.pipeline.from_policy.explain",
    "op": "augviz.ops.own",
    "open_dataset": "augviz.data.dataset",
    "read_image": "augviz.data.decoding.bands",
    "show": "augviz.notebook.showing",
    "transform_flow": "augviz.engine.labels.flow",
}

announce_to_keras()
announce_to_tensorflow()


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'augviz' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
