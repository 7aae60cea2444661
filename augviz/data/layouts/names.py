"""Read the files that name a dataset's classes, such as data.yaml and classes.txt."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import nullcontext
from typing import Any, NamedTuple

import yaml

from augviz import text
from augviz.data.annotations.masks import IGNORED
from augviz.data.metadata.conventions import as_word
from augviz.data.metadata.index import MAX_CLASSES
from augviz.data.metadata.numbering import Numbering
from augviz.data.scanning.tree import FileTree
from augviz.data.storage.files import MAX_SIDECAR_BYTES, File, UnreadableError
from augviz.errors import DataError, shorten
from augviz.text import composed

_MAX_YAML_BYTES = 2 * 10**6
_LISTS = ("classes", "classnames", "labels", "labelmap", "classdict", "darknet", "labelcolors")
_COLOUR = r"(?P<r>\d+)[,;\s]+(?P<g>\d+)[,;\s]+(?P<b>\d+)"
_COLOUR_FIRST = re.compile(rf"{_COLOUR}[,;\s]+(?P<name>[^\d,;\s].*)")
_COLOUR_LAST = re.compile(rf"(?P<name>.+?)[:,;\s]+{_COLOUR}")
_USUAL_YAML = ("data", "dataset", "config")
_OF_A_DATASET = {"nc", "kpt_shape", "masks_dir", "label_mapping", "train"}
_NO_CLASS = ("ignore_label", "ignore", "null", "~", "")


class Names(NamedTuple):
    """What a dataset's YAML file or list of names says about its classes."""

    classes: list[str]
    colours: list[int]
    """The colour of each class as 0xRRGGBB, if the file gives colours."""
    settings: dict[str, Any]
    """The contents of the dataset's YAML file. Every scalar in it is a string."""
    states_ids: bool = False
    """Whether the file gives each name an id, and is not just a list of names."""


def read_names(tree: FileTree) -> Names:
    settings = _settings(tree)
    for file, own in settings:
        with nullcontext() if file is tree.chosen else tree.log.skipping():
            if classes := _listed(file, own.get("names") or own.get("classes")):
                tree.log.take(file)
                return Names(classes, [], own, True)
    # Ultralytics accepts a YAML file without names, whose other settings still apply.
    own = {}
    if nameless := [each for each in settings if _OF_A_DATASET & each[1].keys()]:
        file, own = nameless[0]
        tree.log.take(file)
    elif settings and settings[0][0] is tree.chosen:
        raise UnreadableError(settings[0][0].name, "it needs 'names', a list of the classes")
    lists = [
        file
        for file in tree.files_of_kind(".txt", ".names", ".labels", ".csv")
        if is_name_list(file)
    ]
    for file in lists:
        with tree.log.skipping():
            if (names := _lines(file)).classes:
                tree.log.take(*(other for other in lists if other.size == file.size))
                return names._replace(settings=own)
    for file in (file for file in tree.files_of_kind(".json") if file.stem.lower() == "id2label"):
        with tree.log.skipping():
            if classes := _listed(file, file.json(MAX_SIDECAR_BYTES)):
                tree.log.take(file)
                return Names(classes, [], own, True)
    count = own.get("nc", "")
    is_count = isinstance(count, str) and count.isdecimal() and int(count[:9]) <= MAX_CLASSES
    return Names(numbered([], int(count)) if is_count else [], [], own)


def stated_mask_folder(tree: FileTree) -> str:
    folders = (own.get("masks_dir") for _, own in _settings(tree))
    return next((folder for folder in folders if isinstance(folder, str)), "")


def label_mapping(settings: dict[str, Any]) -> dict[int, int]:
    """Return the `label_mapping` of an Ultralytics YAML file, from mask values to classes."""
    try:
        pairs = settings.get("label_mapping", {}).items()
        return {int(key): IGNORED if to.lower() in _NO_CLASS else int(to) for key, to in pairs}
    except (AttributeError, ValueError):
        raise UnreadableError(
            "the YAML file", "'label_mapping' must give a class or ignore_label for each value"
        ) from None


def class_list(
    used: Collection[str], listed: list[str], numbering: Numbering, are_ids: bool | None = False
) -> tuple[list[str], dict[str, int]]:
    """Return all class names, and the class index of each label in `used`.

    Numeric labels are their own indices, even if some numbers never occur. If the `listed` names
    are numbers too, `are_ids` says whether a label is a position in that list (True), a name
    (False), or not known to be either (None).
    """
    listed, plain = list(map(composed, listed)), {label: composed(label) for label in used}
    names = listed + sorted(set(plain.values()) - set(listed))

    def among(names: list[str]) -> tuple[list[str], dict[str, int]]:
        places = {name: number for number, name in reversed(list(enumerate(names)))}
        return names, {label: places[name] for label, name in plain.items()}

    if not used or not all(label.isdecimal() and int(label[:9]) < MAX_CLASSES for label in used):
        return among(numbering.of("classes", names, bool(listed)))
    by_id, by_name = {label: int(label) for label in used}, among(names)[1]
    fit_as_ids, fit_as_names = max(by_id.values()) < len(listed), names == listed
    if fit_as_ids and fit_as_names and are_ids is None and by_id != by_name:
        label = min(label for label in used if by_id[label] != by_name[label])
        raise DataError(
            f"The label {label} may be the class of that name, or the class with that id, whose "
            f"name is {shorten(listed[by_id[label]])}. Call the column or field of the labels "
            "class_name or class_id to say which."
        )
    if fit_as_ids != fit_as_names and are_ids is not False:
        are_ids = fit_as_ids
    if not are_ids and not set(used).isdisjoint(listed):
        return among(numbering.of("classes", names, is_stated=True))
    return distinct(numbered(listed, 1 + max(by_id.values()))), by_id


def distinct(names: list[str]) -> list[str]:
    """Number repeated names. ImageNet's two cranes become "crane" and "crane (2)"."""
    seen, result = Counter[str](), []
    for name in map(composed, names):
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return result


def similar_name_warnings(names: list[str]) -> list[str]:
    """Return up to three warnings about names that differ only in case, spaces or encoding."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[unicodedata.normalize("NFKC", name).casefold().strip()].append(shorten(name))
    groups = [text.listed(group) for group in alike.values() if len(group) > 1]
    return [
        f"{group} are separate classes, although their names look alike." for group in groups[:3]
    ]


def is_name_list(file: File) -> bool:
    return file.suffix in (".names", ".labels") or as_word(file.stem) in _LISTS


def numbered(names: list[str], count: int) -> list[str]:
    """Pad a list to at least `count` names, using each missing class's number as its name."""
    return names + [str(number) for number in range(len(names), count)]


def _settings(tree: FileTree) -> list[tuple[File, dict[str, Any]]]:
    """Parse the YAML files, starting with the one most likely to describe the dataset."""
    files, found = tree.annotations(".yaml", ".yml"), []
    for file in sorted(files, key=lambda f: (f.stem not in _USUAL_YAML, f.name.count("/")))[:20]:
        with nullcontext() if file is tree.chosen else tree.log.skipping():
            found.append((file, _yaml(file)))
    return found


def _yaml(file: File) -> dict[str, Any]:
    try:
        # The base loader returns only strings, so a class called "no" or "1.10" keeps its name.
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
    by_number = {int(key): composed(name) for key, name in given.items()}
    return [by_number.get(number, str(number)) for number in range(1 + max(by_number))]


def _lines(file: File) -> Names:
    """Read one name per line, perhaps with a colour: "road:128,64,128::" or "128 64 128 road"."""
    lines = [line.strip() for line in composed(file.text()).splitlines()]
    lines = [line for line in lines if line and not line.startswith("#") and line != "__ignore__"]
    matches = (_COLOUR_FIRST.fullmatch(line) or _COLOUR_LAST.match(line) for line in lines)
    if coloured := list(filter(None, matches)):
        colours = [int(m["r"]) << 16 | int(m["g"]) << 8 | int(m["b"]) for m in coloured]
        return Names([match["name"] for match in coloured], colours, {})
    if file.suffix != ".csv":
        return Names(lines[:MAX_CLASSES], [], {})
    numbered_rows = (re.fullmatch(r"(\d+)\s*[,;]\s*([^,;]+)", line) for line in lines)
    return Names(_listed(file, {row[1]: row[2] for row in numbered_rows if row}), [], {}, True)
