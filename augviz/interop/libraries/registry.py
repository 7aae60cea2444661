"""How each library takes an image and its labels."""

from typing import Any

from augviz.interop.introspection.loaders import loader_of
from augviz.interop.introspection.steps import Chain, Step, as_container
from augviz.interop.libraries.albumentations.running import Albumentations
from augviz.interop.libraries.generic.datasets import Datasets
from augviz.interop.libraries.generic.functions import Library
from augviz.interop.libraries.generic.labelled import Labelled, layouts_of
from augviz.interop.libraries.keras.running import Keras
from augviz.interop.libraries.kornia.running import Kornia
from augviz.interop.libraries.torchvision.running import Torchvision

_LIBRARIES = {
    "albumentations": Albumentations,
    "torchvision": Torchvision,
    "keras": Keras,
    "kornia": Kornia,
}


def library_of(pipeline: Any) -> Library:
    """By how it takes labels, or else by the first object in it that one of them knows."""
    if (loader := loader_of(pipeline)) is not None:
        return Datasets(loader)
    pipeline = as_container(pipeline)
    root = Step.of(
        pipeline
        if hasattr(pipeline, "transforms") and Step.of(pipeline).branches
        else Chain([pipeline])
    )
    if layouts := layouts_of(root):
        return Labelled(root, layouts)
    classes = (each for step in root.walk() for each in type(step.transform).__mro__)
    homes = (each.__module__.partition(".")[0] for each in classes)
    return next((_LIBRARIES[home] for home in homes if home in _LIBRARIES), Library)(root)
