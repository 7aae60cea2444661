"""The files beside a dataset that name its classes."""

import re
from typing import Any, NamedTuple

import yaml

from augviz.data.files import File, UnreadableError
from augviz.data.index import MAX_CLASSES
from augviz.data.tree import Tree

_MAX_YAML_BYTES = 2 * 10**6
_LISTS = ("classes", "class_names", "labels", "labelmap", "class_dict", "_classes", "_darknet")
_USUAL_YAML = ("data", "dataset", "config")


class Names(NamedTuple):
    classes: list[str]
    colours: list[int]
    """As 0xRRGGBB, if the file gives them."""
    settings: dict[str, Any]
    """The rest of a YAML file. Every value in it is text."""


def read_names(tree: Tree) -> Names:
    files = tree.annotations(".yaml", ".yml")
    for file in sorted(files, key=lambda f: (f.stem not in _USUAL_YAML, f.name.count("/")))[:20]:
        try:
            settings = _yaml(file)
            if classes := _listed(file, settings.get("names") or settings.get("classes")):
                return Names(classes, [], settings)
            if file is tree.chosen:
                raise UnreadableError(file.name, "it needs 'names', a list of the classes")
        except UnreadableError as error:
            if file is tree.chosen:
                raise
            tree.skipped[error.name] = error.reason
    for file in tree.beside(".txt", ".names", ".csv"):
        if is_name_list(file):
            with tree.skipping():
                return _lines(file)
    return Names([], [], {})


def is_name_list(file: File) -> bool:
    return file.suffix == ".names" or file.stem.lower() in _LISTS


def numbered(names: list[str], count: int) -> list[str]:
    """At least `count` names. A class without one goes by its number."""
    return names + [str(number) for number in range(len(names), count)]


def _yaml(file: File) -> dict[str, Any]:
    try:
        # The base loader builds nothing but text, so a class called "no" or "1.10" stays that.
        document = yaml.load(file.read(_MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())[:200]
        raise UnreadableError(file.name, f"it is not valid YAML: {cause}") from None
    return {k.lower(): v for k, v in document.items()} if isinstance(document, dict) else {}


def _listed(file: File, given: object) -> list[str]:
    if isinstance(given, list):
        given = {str(number): name for number, name in enumerate(given)}
    if not isinstance(given, dict) or not given:
        return []
    for key, name in given.items():
        if not (key.isdecimal() and int(key[:9]) < MAX_CLASSES and isinstance(name, str)):
            raise UnreadableError(
                file.name, f"its classes must be names, numbered from 0 to {MAX_CLASSES - 1:,}"
            )
    by_number = {int(key): name for key, name in given.items()}
    return [by_number.get(number, str(number)) for number in range(1 + max(by_number))]


def _lines(file: File) -> Names:
    """A name a line, perhaps with its colour: "road:128,64,128::" or "road,128,64,128"."""
    lines = [line.strip() for line in file.text().splitlines()]
    lines = [line for line in lines if line and not line.startswith("#") and line != "__ignore__"]
    matches = (
        re.match(r"(.+?)[:,;\s]+(\d+)[,;\s]+(\d+)[,;\s]+(\d+)[:\s]*", line) for line in lines
    )
    if coloured := list(filter(None, matches)):
        colours = [int(m[2]) << 16 | int(m[3]) << 8 | int(m[4]) for m in coloured]
        return Names([match[1] for match in coloured], colours, {})
    if file.suffix != ".csv":
        return Names(lines[:MAX_CLASSES], [], {})
    numbered_rows = (re.fullmatch(r"(\d+)\s*[,;]\s*([^,;]+)", line) for line in lines)
    return Names(_listed(file, {row[1]: row[2] for row in numbered_rows if row}), [], {})
