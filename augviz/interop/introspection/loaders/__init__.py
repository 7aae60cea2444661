"""Datasets and loaders, which read their own files. Each kind gives one sample on demand."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from augviz.interop.introspection import kinds
from augviz.interop.introspection.loaders.base import Loader
from augviz.interop.introspection.loaders.datasets import Indexed, Streamed
from augviz.interop.introspection.loaders.tf_data import TfData

_EVALUATION = re.compile(r"(?<![a-z])(val(?!u)|eval|test|dev(?!i)|infer|predict)|[a-z](Val|Test)")
_SPLIT_ATTRIBUTES = ("split", "mode", "phase", "image_set", "subset")


class Named(NamedTuple):
    """A user's loader, dataset or transform."""

    thing: Any
    name: str
    is_training: bool | None = None
    """If the code that made or used it has said."""
    is_measured: bool = False
    """The script went through it only for statistics, such as a mean."""
    is_augmented_later: bool = False
    """The script also augments whole batches, or does so inside its model."""
    divides_later: str = ""
    """A layer of the script's model that divides by 255."""


def loader_of(thing: Any) -> Loader | None:
    """None for a transform."""
    if isinstance(thing, Loader):
        return thing
    if kinds.is_tf_data(thing):
        return TfData(thing)
    thing = kinds.unwrapped(thing)
    loader = thing if kinds.is_torch_loader(thing) else None
    dataset = thing if loader is None else loader.dataset
    if kinds.is_a(dataset, "", "IterableDataset"):
        return Streamed(dataset, loader)
    return Indexed(dataset, loader) if loader is not None or _is_indexed(thing) else None


def parts_of(found: Named) -> list[Named]:
    """Its loaders, if it is one, holds several or makes them. Empty for a transform."""
    thing, name = found.thing, found.name
    if kinds.makes_loaders(thing):
        return _made_by(thing, f"{name}." if name else "")
    if isinstance(thing, Mapping | list | tuple):
        items = thing.items() if isinstance(thing, Mapping) else enumerate(thing)
        return [Named(each, f"{name}[{key!r}]") for key, each in items if _gives_samples(each)]
    return [found] if _gives_samples(thing) or _is_indexed(thing) else []


def is_for_training(found: Named) -> bool | None:
    """By its name, or else by what it says of itself. None if nothing tells."""
    if found.is_measured:
        return None
    said = [found.is_training, _said_by(found.name)]
    thing = kinds.unwrapped(found.thing)
    if is_loader := kinds.is_torch_loader(thing):
        dataset, sampler = thing.dataset, getattr(thing.batch_sampler, "sampler", thing.sampler)
        is_shuffled = "Random" in type(sampler).__name__ or getattr(sampler, "shuffle", False)
    else:
        dataset, is_shuffled = thing, False
    held = getattr(dataset, "__dict__", {})
    own = [held.get(key) for key in ("train", "is_train")]
    own += [_said_by(held[key]) for key in _SPLIT_ATTRIBUTES if isinstance(held.get(key), str)]
    # A training set that is not shuffled may be the part that is held out.
    said += [each for each in own if each is False or (each is True and not is_loader)]
    return next((each for each in said if each is not None), is_shuffled or None)


def _said_by(name: str) -> bool | None:
    if re.search(r"train\w*=False", name):
        return False
    if "train" in name.lower():
        return True
    return False if _EVALUATION.search(name) or _EVALUATION.search(name.lower()) else None


def _gives_samples(thing: Any) -> bool:
    return kinds.is_loader(kinds.unwrapped(thing)) or kinds.is_dataset(thing)


def _is_indexed(thing: Any) -> bool:
    kind = type(thing)
    is_plain = isinstance(thing, Mapping | list | tuple | str) or callable(thing)
    return hasattr(kind, "__getitem__") and hasattr(kind, "__len__") and not is_plain


def _made_by(module: Any, prefix: str) -> list[Named]:
    """As Lightning's `fit` would ask for them."""
    if hasattr(module, "prepare_data"):
        module.prepare_data()
    if hasattr(module, "setup"):
        module.setup("fit")
    found = parts_of(Named(module.train_dataloader(), f"{prefix}train_dataloader()", True))
    with suppress(Exception):  # Lightning raises an error of its own where there is none
        found += parts_of(Named(module.val_dataloader(), f"{prefix}val_dataloader()", False))
    return found
