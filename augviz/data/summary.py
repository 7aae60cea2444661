"""What a dataset holds, in counts and a few sentences."""

from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.data.layouts import LAYOUTS
from augviz.sizes import Size


class Summary(NamedTuple):
    facts: dict[str, str]
    counted: str
    """What the numbers by class are numbers of."""
    by_class: dict[int, int]
    """Largest first."""
    splits: list[str]
    has_deep_images: bool
    """Of more than 8 bits."""


_LAST: WeakKeyDictionary[Collection, tuple[object, Summary]] = WeakKeyDictionary()


def summarise(collection: Collection) -> Summary:
    """Counted again only when enough has been learnt, since a page asks at every rerun."""
    count, seen = len(collection.photos), len(collection.headers)
    state = count, seen // 100, seen >= count
    if _LAST.get(collection, [None])[0] != state:
        _LAST[collection] = state, _summary(collection, count)
    return _LAST[collection][1]


def _summary(collection: Collection, count: int) -> Summary:
    photos, headers = collection.photos, list(collection.headers.values())
    splits = Counter(photo.split for photo in photos if photo.split)
    of_some = f" ({len(headers):,} looked at)" if len(headers) < count else ""
    facts = {
        "Layout": LAYOUTS[collection.layout].title,
        "Labels": ", ".join(collection.kinds)
        + (" (model-labelled)" if collection.is_built_in else ""),
        "Splits": ", ".join(f"{name} {number:,}" for name, number in splits.most_common(6)),
        "Size, H×W": _sizes([header.size for header in headers]) + of_some,
    }
    if collection.kinds:
        by_class = Counter(label for photo in photos for label in collection.classes_in(photo))
        has_objects = any(photo.objects for photo in photos)
        counted = "Objects by class" if has_objects else f"Images by class in their mask{of_some}"
    else:
        labels = {name: number for number, name in enumerate(collection.class_names)}
        by_class = Counter(labels[photo.class_name] for photo in photos if photo.class_name)
        counted = "Images by class"
        if by_class and (unlabelled := count - by_class.total()):
            facts["No class"] = f"{unlabelled:,} images"
    return Summary(
        {term: fact for term, fact in facts.items() if fact},
        counted,
        dict(by_class.most_common()),
        sorted(splits)[:100],
        any(header.is_deep for header in headers),
    )


def _sizes(sizes: list[Size]) -> str:
    if len(set(sizes)) < 2:
        return "".join(map(str, set(sizes)))
    ordered = sorted(sizes, key=lambda size: size.area)
    if ordered[0].area == ordered[-1].area:
        return " and ".join(map(str, sorted(set(sizes))[:3]))
    return f"{ordered[0]} to {ordered[-1]}, typically {ordered[len(ordered) // 2]}"
