"""Refuse to join datasets that number their classes or scale their pixels differently."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from augviz.data.dataset import Dataset, contents_of
from augviz.errors import DataError, shorten


def class_names_of(source: Any) -> list[str]:
    """A dataset's class names by number. Empty if unknown, or if it may renumber its classes."""
    if isinstance(source, Dataset):
        return source.class_names
    if getattr(source, "target_transform", None) is not None:
        return []
    if categories := coco_categories(source):
        return [str(categories.get(id, {}).get("name", "")) for id in range(max(categories) + 1)]
    names = getattr(source, "classes", None)
    return list(map(str, names)) if isinstance(names, list | tuple) else []


def coco_categories(source: Any) -> dict[int, Any]:
    """The categories of a torchvision `CocoDetection` by id. Empty for any other dataset."""
    categories = getattr(getattr(source, "coco", None), "cats", {})
    return categories if all(isinstance(id, int) and 0 <= id < 10**6 for id in categories) else {}


def refuse_disagreement(sources: Sequence[Any]) -> None:
    if reason := disagreement(sources):
        raise DataError(f"These datasets cannot be joined. {reason}")


def disagreement(sources: Sequence[Any]) -> str:
    """Say why these datasets cannot be joined, or return "". One may extend another's classes."""
    opened = [source for source in sources if isinstance(source, Dataset)]
    namings: dict[str, tuple[Sequence[Any], Callable[[Any], Sequence[str]]]] = {
        "classes": (sources, class_names_of),
        "mask classes": (opened, lambda source: source.mask_names),
        "keypoints": (opened, lambda source: contents_of(source).collection.index.joints.names),
    }
    for what, (among, names_of) in namings.items():
        for one, other in combinations(dict.fromkeys(tuple(names_of(s)) for s in among), 2):
            if _conflict(one, other):
                return (
                    f"One numbers its {what} as {shorten(list(one))} and another as "
                    f"{shorten(list(other))}. Give both the same list of {what}, open them as one "
                    "dataset, or wrap one in a dataset of your own that renumbers its labels."
                )
    return _of_ranges([_ranges_of(source) for source in opened])


def _conflict(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two lists of names disagree. An empty name marks a number that is not used."""
    if any(a and b and a != b for a, b in zip(one, other, strict=False)):
        return True
    own, theirs = ({name: n for n, name in enumerate(each) if name} for each in (one, other))
    return any(theirs.get(name, number) != number for name, number in own.items())


def _ranges_of(source: Dataset) -> dict[str, Any]:
    """Black and white for each kind of 16-bit or float image. The key "" applies to all kinds."""
    collection = contents_of(source).collection
    given = collection.options.value_range
    return {"": given} if given else dict(collection.pixel_format.ranges)


def _of_ranges(ranges: list[dict[str, Any]]) -> str:
    known = dict.fromkeys((kind, tuple(own)) for each in ranges for kind, own in each.items())
    for (kind, one), (other_kind, other) in combinations(known, 2):
        if one != other and (kind == other_kind or "" in (kind, other_kind)):
            low, high = min(one[0], other[0]), max(one[1], other[1])
            return (
                f"The images of one are scaled from {one[0]:g} to {one[1]:g}, and those of another "
                f"from {other[0]:g} to {other[1]:g}. Open each with the same range, as in "
                f"open_dataset(path, value_range=({low:g}, {high:g}))."
            )
    return ""
