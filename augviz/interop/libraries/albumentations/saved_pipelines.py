"""Read a pipeline that `A.save` wrote as JSON or YAML, without importing Albumentations."""

from collections.abc import Mapping
from typing import Any

from augviz.errors import PolicyError, shorten
from augviz.interop.importing.specs import TransformSpec


def read_saved_pipeline(document: Mapping[str, Any]) -> TransformSpec | None:
    """Return the pipeline in a parsed file, or None if Albumentations did not write the file."""
    entries = {key.lower(): value for key, value in document.items()}
    if not entries.keys() & {"transform", "__class_fullname__"}:
        return None
    return _read_transform(entries.get("transform", document))


def _read_transform(document: object) -> TransformSpec:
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
    return TransformSpec(library, name[:80], document, tuple(map(_read_transform, inner)))
