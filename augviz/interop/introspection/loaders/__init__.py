"""Fetch single samples from a user's dataset or loader, and tell whether it is for training."""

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
    """A user's loader, dataset or transform, with its name and what their script did with it."""

    thing: Any
    name: str
    is_training: bool | None = None
    """Whether it is for training, if the code that made or used it shows that."""
    is_measured: bool = False
    """True if the script iterated over it only to compute statistics, such as a mean."""
    is_augmented_later: bool = False
    """True if the script also augments whole batches, or augments inside its model."""
    divides_later: str = ""
    """Names a layer of the script's model that divides by 255, if there is one."""


def loader_of(thing: Any) -> Loader | None:
    """Wrap a dataset or loader as a `Loader`. Return None for a transform."""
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
    """List the datasets or loaders that an object is, holds or makes. A transform has none."""
    thing, name = found.thing, found.name
    if kinds.makes_loaders(thing):
        return _made_by(thing, f"{name}." if name else "")
    if isinstance(thing, Mapping | list | tuple):
        items = thing.items() if isinstance(thing, Mapping) else enumerate(thing)
        return [Named(each, f"{name}[{key!r}]") for key, each in items if _gives_samples(each)]
    return [found] if _gives_samples(thing) or _is_indexed(thing) else []


def is_for_training(found: Named) -> bool | None:
    """Guess from a loader's name, then its attributes, then its shuffling. None means unknown."""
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
    # An unshuffled loader over a training set may be the held-out part.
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
    """Get a data module's loaders by making the same calls as Lightning's `fit`."""
    if hasattr(module, "prepare_data"):
        module.prepare_data()
    if hasattr(module, "setup"):
        module.setup("fit")
    found = parts_of(Named(module.train_dataloader(), f"{prefix}train_dataloader()", True))
    with suppress(Exception):  # Lightning raises its own error if there is no such loader
        found += parts_of(Named(module.val_dataloader(), f"{prefix}val_dataloader()", False))
    return found
