"""Describe a pipeline's live objects as plain data, which the translation rules can read."""

import inspect
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from augviz.errors import PolicyError

_MOST_VALUES, _DEEPEST = 50_000, 32


class TransformSpec(NamedTuple):
    """The class name and arguments of a transform, or of a container and its transforms."""

    library: str
    """The top-level package that defines its class, such as "torchvision"."""
    name: str
    arguments: Mapping[str, Any] = {}
    inner: tuple["TransformSpec", ...] = ()
    converts: tuple[Any, Any] | tuple[()] | None = None
    """Set if a trial run showed that the transform only converts the image's type or scale.

    It holds the new gain and offset from values to levels, or is empty if the scale is unchanged.
    """


def spec_of(transform: Any, inner: Sequence[TransformSpec] | None = None) -> TransformSpec:
    """Describe a live transform by its attributes, without running it.

    If `inner` is given, it replaces the transforms that a container holds.
    """
    if inspect.isroutine(transform):
        return TransformSpec("", transform.__name__.strip("<>"))
    library, name = type(transform).__module__.partition(".")[0], type(transform).__name__
    library = getattr(type(transform), "written_by", library)
    if library == "lightly" and name.endswith("ViewTransform") and hasattr(transform, "transform"):
        return spec_of(transform.transform)
    is_list = isinstance(transform, list | tuple)
    held = transform if is_list else transforms_in(transform)
    if name in ("Sequential", "Pipeline") and library in ("torch", "keras"):
        held = getattr(transform, "layers", transform)
    if inner is None:
        inner = [*map(spec_of, held)]
    if is_list or (inner and name in ("Chain", "Compose") and library != "albumentations"):
        return TransformSpec("", "Compose", {}, tuple(inner))
    if "MultiViewTransform" in (each.__name__ for each in type(transform).__mro__):
        return TransformSpec(library, "Views", {}, tuple(inner))
    arguments = {k: v for k, v in getattr(transform, "__dict__", {}).items() if k[0] != "_"}
    if library == "keras" and not inner:
        arguments = transform.get_config()
    elif library == "albumentations" and not inner:
        with suppress(Exception):  # a Lambda has no saved form
            arguments = transform.to_dict_private()
    elif library == "albumentations":
        boxes = transform.processors.get("bboxes")
        arguments = {key: arguments[key] for key in ("p", "n", "replace") if key in arguments}
        arguments["bbox_params"] = boxes and vars(boxes.params)
    elif (library, name) == ("timm", "RandAugment"):
        first = transform.ops[0]
        arguments |= vars(first) | {"ops": [each.name for each in transform.ops]}
    return TransformSpec(library, name, plain(arguments), tuple(inner))


def transforms_in(container: Any) -> list[Any]:
    """Return the transforms inside a container, or an empty list for any other object.

    Albumentations' ColorJitter also has a `transforms` list, but is not a container.
    """
    inner = getattr(container, "transforms", None)
    is_list = isinstance(inner, list | tuple) or type(inner).__name__ == "ModuleList"
    is_single = hasattr(container, "apply_with_params")
    return list(inner) if inner and is_list and not is_single and all(map(callable, inner)) else []


def plain(given: Any) -> Any:
    """Copy a value as numbers, strings, lists and dicts. Any other object becomes its name."""
    counter = count()

    def simple(value: Any, depth: int) -> Any:
        # YAML aliases can make a small file expand without end.
        if next(counter) > _MOST_VALUES or depth > _DEEPEST:
            raise PolicyError("It holds far more values, or nests far deeper, than any pipeline.")
        if isinstance(value, Enum):
            value = value.value
        elif hasattr(value, "tolist") and not inspect.isclass(value):
            value = value.tolist() if math.prod(value.shape) <= 64 else "an array"
        if isinstance(value, Mapping):
            return {_name_of(key): simple(part, depth + 1) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [simple(part, depth + 1) for part in value]
        return value if isinstance(value, int | float | None) else _name_of(value)

    return simple(given, 0)


def _name_of(value: Any) -> str:
    is_type = type(value).__name__ == "dtype"
    return (
        str(value)
        if isinstance(value, str) or is_type
        else getattr(value, "__name__", type(value).__name__)
    )
