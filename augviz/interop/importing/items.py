"""A pipeline as plain data, from its live objects or from Albumentations' saved form."""

import inspect
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from augviz.errors import PolicyError, shorten

_MOST_VALUES, _DEEPEST = 50_000, 32


class Item(NamedTuple):
    library: str
    """The top package of its class."""
    name: str
    arguments: Mapping[str, Any] = {}
    inner: tuple["Item", ...] = ()
    converts: tuple[Any, Any] | tuple[()] | None = None
    """If a trial showed that it only converts: any new gain and offset from values to levels."""


def item_of(transform: Any, inner: Sequence[Item] | None = None) -> Item:
    """It only reads attributes. `inner` stands for what a container holds."""
    if inspect.isroutine(transform):
        return Item("", transform.__name__.strip("<>"))
    library, name = type(transform).__module__.partition(".")[0], type(transform).__name__
    library = getattr(type(transform), "written_by", library)
    if library == "lightly" and name.endswith("ViewTransform") and hasattr(transform, "transform"):
        return item_of(transform.transform)
    is_list = isinstance(transform, list | tuple)
    held = transform if is_list else transforms_in(transform)
    if name in ("Sequential", "Pipeline") and library in ("torch", "keras"):
        held = getattr(transform, "layers", transform)
    if inner is None:
        inner = [*map(item_of, held)]
    if is_list or (inner and name in ("Chain", "Compose") and library != "albumentations"):
        return Item("", "Compose", {}, tuple(inner))
    if "MultiViewTransform" in (each.__name__ for each in type(transform).__mro__):
        return Item(library, "Views", {}, tuple(inner))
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
    return Item(library, name, plain(arguments), tuple(inner))


def transforms_in(container: Any) -> list[Any]:
    """Empty if it is none. Albumentations' ColorJitter keeps a list of functions of that name."""
    inner = getattr(container, "transforms", None)
    is_list = isinstance(inner, list | tuple) or type(inner).__name__ == "ModuleList"
    is_single = hasattr(container, "apply_with_params")
    return list(inner) if inner and is_list and not is_single and all(map(callable, inner)) else []


def item_saved(document: object) -> Item:
    if not (isinstance(document, Mapping) and isinstance(document.get("__class_fullname__"), str)):
        raise PolicyError(
            f"A saved transform needs a '__class_fullname__'; got {shorten(document)}."
        )
    module, _, name = document["__class_fullname__"].rpartition(".")
    if not isinstance(inner := document.get("transforms") or [], list):
        raise PolicyError(f"The 'transforms' of {shorten(name)} must be a list.")
    library = module.partition(".")[0] or "albumentations"
    if not isinstance(document.get("bbox_params") or {}, Mapping):
        raise PolicyError(f"The 'bbox_params' of {shorten(name)} must be an object.")
    document = {**document, "p": 1} if document.get("always_apply") else document
    return Item(library, name[:80], document, tuple(map(item_saved, inner)))


def plain(given: Any) -> Any:
    """Numbers, text, lists and dicts. Any other object becomes its name."""
    counter = count()

    def simple(value: Any, depth: int) -> Any:
        if next(counter) > _MOST_VALUES or depth > _DEEPEST:  # YAML can repeat itself without end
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
