"""Recognise which library wrote a JSON or YAML file, and translate it. No code is ever loaded."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from augviz.errors import PolicyError
from augviz.interop.importing.draft import Translation
from augviz.interop.importing.specs import plain
from augviz.interop.libraries.registry import LIBRARIES
from augviz.interop.translating.pipelines import translate

MAX_BYTES = 1_000_000


class _Loader(yaml.SafeLoader):
    """A safe loader that also reads the `!!python/tuple` tag, which older files contain."""

    def construct_tuple(self, node: Any) -> list[Any]:
        return self.construct_sequence(node)


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_tuple)


def translate_file(content: bytes, name: str) -> Translation | None:
    """Translate a file's content. Return None if the file is already an augviz policy."""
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
    entries = document if isinstance(document, Mapping) else {}
    for library in LIBRARIES.values():
        if library.read_saved_pipeline and (pipeline := library.read_saved_pipeline(entries)):
            return translate(pipeline)
    settings = {key.lower(): _as_number(value) for key, value in entries.items()}
    for library in LIBRARIES.values():
        if library.settings_file and settings.keys() & library.settings_file.telltale_keys:
            return library.settings_file.to_policy(settings)
    if is_json and settings.keys() & {"steps", "version"}:
        return None
    savers = " or ".join(each.title for each in LIBRARIES.values() if each.read_saved_pipeline)
    trainers = " or ".join(each.title for each in LIBRARIES.values() if each.settings_file)
    raise PolicyError(
        f"{name} is no policy in JSON, saved {savers} pipeline, or args.yaml of {trainers}."
    )


def _as_number(value: Any) -> Any:
    """Convert strings such as "1e-3" and "None", which YAML 1.1 leaves as text."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return float(value)
    return None if value.lower() == "none" else value
