"""Tell what a user's object is by the names of its classes, without importing any library."""

from typing import Any


def is_a(thing: Any, library: str, *names: str) -> bool:
    """Whether an object derives from a class in this library. `names` limits the class's name."""
    return any(
        each.__module__.startswith(library) and (each.__name__ in names or not names)
        for each in type(thing).__mro__
    )


def is_torch_loader(thing: Any) -> bool:
    return is_a(thing, "torch", "DataLoader")


def unwrapped(thing: Any) -> Any:
    """Return the DataLoader inside Accelerate's wrapper or timm's prefetcher, or else `thing`."""
    held = getattr(thing, "__dict__", {})
    inner = (held.get(name) for name in ("base_dataloader", "loader"))
    return next(filter(is_torch_loader, inner), thing)


def is_tf_data(thing: Any) -> bool:
    return is_a(thing, "tensorflow", "DatasetV2")


def is_loader(thing: Any) -> bool:
    """Whether a training loop would iterate over this object directly."""
    return is_torch_loader(thing) or is_tf_data(thing) or is_a(thing, "keras", "PyDataset")


def is_dataset(thing: Any) -> bool:
    return is_a(thing, "torch", "Dataset") or is_a(thing, "datasets", "Dataset", "IterableDataset")


def makes_loaders(thing: Any) -> bool:
    """Whether the object has a `train_dataloader` method, as a Lightning data module has."""
    return hasattr(type(thing), "train_dataloader")
