"""Convert the arguments of `show` and `check` into images, and a policy or pipeline."""

import inspect
from collections.abc import Iterable, Mapping
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.collection import Collection
from augviz.data.dataset import Dataset
from augviz.data.sources.opening import open_path
from augviz.data.storage.files import checked_path
from augviz.errors import DataError
from augviz.interop.augmentations import Augmentation
from augviz.interop.introspection.loaders import Named, parts_of
from augviz.interop.introspection.pictures import is_picture
from augviz.interop.own_pipeline import OwnPipeline
from augviz.interop.sources import collection_in_memory
from augviz.interop.user_code import LiveCode
from augviz.policy import Policy
from augviz.policy.lookup import find_policy

_MOST_IN_MEMORY = 200


def loaders_in(thing: Any) -> list[Named]:
    """List the user's own datasets or loaders that an object is, holds or makes."""
    is_images = isinstance(thing, np.ndarray | Dataset | Policy) or hasattr(thing, "numpy")
    return [] if is_images or thing is None else parts_of(Named(thing, name_of(thing)))


def images_in(data: Any) -> Collection:
    """Make a collection from `data`. For a user's dataset, it holds the samples that it returns."""
    if data is None or isinstance(data, str | PathLike):
        return open_path(None if data is None else checked_path(data, "'data' takes a path"))
    if isinstance(data, Dataset):
        return data._collection
    if loaders := loaders_in(data):
        code = LiveCode(loaders[0], None)
        return collection_in_memory(OwnPipeline.of(code).outputs(), loaders[0].name)
    if isinstance(data, Mapping):  # a batch, as `apply` takes it
        rows = {key: own for key, own in data.items() if np.ndim(own) or isinstance(own, list)}
        data = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=False)]
    elif isinstance(data, Image.Image) or _is_one_image(data):
        data = [data]
    if not isinstance(data, Iterable):
        raise DataError(
            "'data' takes images, a folder, a dataset or a loader, and got an object of type "
            f"{type(data).__name__}."
        )
    return collection_in_memory(islice(data, _MOST_IN_MEMORY), "your images")


def as_augmentation(thing: Any, collection: Collection | None, name: str = "") -> Augmentation:
    """Accept a policy, a preset's name, a policy file, a transform, a dataset or a loader."""
    if isinstance(thing, Policy | str | PathLike):
        return thing if isinstance(thing, Policy) else find_policy(str(thing))
    parts = thing if isinstance(thing, list | tuple) else [thing]
    if not (loaders := loaders_in(thing)) and not (parts and all(map(callable, parts))):
        raise DataError(
            "Give a policy, a transform, a dataset or a loader. This is an object of type "
            f"{type(thing).__name__}."
        )
    found = loaders[0] if loaders else Named(thing, name or name_of(thing))
    return OwnPipeline.of(LiveCode(found, collection))


def name_of(thing: Any) -> str:
    """Find the caller's variable name for an object, which may say whether it is for training."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("augviz."):
        frame = frame.f_back
    variables = {**frame.f_globals, **frame.f_locals} if frame else {}
    names = (name for name, value in variables.items() if value is thing and name[0] != "_")
    return next(names, getattr(thing, "__name__", type(thing).__name__))


def _is_one_image(data: Any) -> bool:
    """Tell one image from a batch of grey images, which also has three axes."""
    shape = tuple(getattr(data, "shape", ()))
    has_channels = len(shape) == 3 and (shape[0] in (1, 3) or shape[2] in (1, 3, 4))
    return is_picture(data) and (len(shape) == 2 or has_channels)
