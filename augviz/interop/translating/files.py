"""Tell whose settings a JSON or YAML file holds. No tag or name in it loads any code."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from augviz.errors import PolicyError
from augviz.interop.importing.draft import Translation
from augviz.interop.importing.items import item_saved, plain
from augviz.interop.libraries.timm import importing as trainers
from augviz.interop.libraries.ultralytics import importing
from augviz.interop.translating.pipelines import translate

MAX_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    """Older dumps tag their tuples."""

    def construct_tuple(self, node: Any) -> list[Any]:
        return self.construct_sequence(node)


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_tuple)


def translate_file(content: bytes, name: str) -> Translation | None:
    """None if it is meant to be a policy of augviz's own."""
    translation = _translated(content, name)
    return translation and translation.unmeasured("the file was read as data")


def _translated(content: bytes, name: str) -> Translation | None:
    if len(content) > MAX_BYTES:
        raise PolicyError(f"{name} is larger than {MAX_BYTES // 10**6} MB.")
    is_json = name.lower().endswith(".json")
    try:
        document = plain(json.loads(content) if is_json else yaml.load(content, _Loader))
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        words = " ".join(str(error).split())[:200].rstrip(".")
        raise PolicyError(
            f"{name} cannot be read as {'JSON' if is_json else 'YAML'}: {words}."
        ) from None
    given = (
        {key.lower(): _as_number(v) for key, v in document.items()}
        if isinstance(document, Mapping)
        else {}
    )
    if "transform" in given or "__class_fullname__" in given:
        return translate(item_saved(given.get("transform", document)))
    if given.keys() & {"mosaic", "hsv_h", "fliplr"}:
        return importing.to_policy(given)
    if given.keys() & {"aa", "reprob", "hflip"}:
        return trainers.timm(given)
    if is_json and given.keys() & {"steps", "version"}:
        return None
    raise PolicyError(
        f"{name} is no policy in JSON, saved Albumentations pipeline, or args.yaml of Ultralytics "
        "or timm."
    )


def _as_number(value: Any) -> Any:
    """YAML 1.1 takes 1e-3 and None for text."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return None if value.lower() == "none" else value
