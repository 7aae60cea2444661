"""Summarise a dataset for the app and for `augviz describe`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from augviz.data.collection import Collection
from augviz.data.layouts import LAYOUTS
from augviz.data.metadata.index import Photo
from augviz.errors import and_more
from augviz.sizes import Size
from augviz.text import listed


class Summary(NamedTuple):
    facts: dict[str, str]
    counted: str
    """A title that says what `by_class` counts, such as "Objects by class"."""
    by_class: dict[int, int]
    """The count for each class index, largest first."""
    splits: dict[str, int]
    has_deep_images: bool
    """Whether any image has more than 8 bits per band."""
    has_deep_colour: bool


_LAST: WeakKeyDictionary[Collection, tuple[object, Summary]] = WeakKeyDictionary()


def summarise(collection: Collection) -> Summary:
    """Return a cached summary, since the app asks at every rerun. It updates every 100 headers."""
    count, seen = len(collection.photos), len(collection.headers)
    state = count, seen // 100, seen >= count
    if _LAST.get(collection, [None])[0] != state:
        _LAST[collection] = state, _summary(collection, collection.photos)
    return _LAST[collection][1]


def _summary(collection: Collection, photos: Sequence[Photo]) -> Summary:
    count, headers = len(photos), list(collection.headers.values())
    splits = Counter(photo.split for photo in collection.index.photos if photo.split)
    splits.subtract(
        p.split for p in collection.index.photos if p.split and p.name in collection.skipped
    )
    pixel_format, masks = collection.pixel_format, collection.log.masks
    shown = list(map(str, dict.fromkeys(pixel_format.shown)))
    of_some = f" ({len(headers):,} looked at)" if len(headers) < count else ""
    facts = {
        "Layout": "" if collection.tree.stated else LAYOUTS[collection.layout].title,
        "Labels": ", ".join(_kinds(collection))
        + (" (model-labelled)" if collection.is_built_in else ""),
        "Masks": and_more(masks[0], len(masks)) if masks else "",
        "Splits": ", ".join(f"{name} {number:,}" for name, number in splits.most_common(6)),
        "Size, H×W": _sizes([header.size for header in headers]) + of_some,
        "Bands": ""
        if pixel_format.bands == 3
        else f"{pixel_format.bands}, of which {listed(shown)} are shown",
        "Depth": "More than 8 bits" * pixel_format.is_deep,
        "Black to white": ", ".join(
            f"{low:g} to {high:g}" for low, high in pixel_format.ranges.values()
        ),
    }
    if collection.kinds and not any(photo.class_name for photo in photos):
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
        dict(sorted(splits.items())[:100]),
        any(header.is_deep for header in headers),
        any(header.is_deep and header.bands > 2 for header in headers),
    )


def described(collection: Collection, part: Sequence[Photo] | None = None) -> dict[str, Any]:
    """Return how the dataset was read, as JSON data. With a `part`, count only its images."""
    summary = _summary(collection, part) if part else summarise(collection)
    names, log = collection.class_names, collection.log
    counts = Counter[str]()
    for label, count in summary.by_class.items():
        counts[names[label]] += count
    return {
        "layout": collection.layout,
        "images": len(part or collection.photos),
        "looked_at": len(collection.headers),
        "splits": summary.splits,
        "labels": _kinds(collection),
        "classes": names,
        "counted": summary.counted,
        "counts": dict(counts),
        "keypoints": list(collection.index.joints.names),
        "bands": collection.pixel_format.bands,
        "dtype": "float32" if collection.pixel_format.is_deep else "uint8",
        "masks": list(log.masks),
        "options": collection.options.given,
        "choices": [choice._asdict() for choice in log.choices.values()],
        "notices": collection.notices,
        "skipped": dict(collection.skipped),
        "left_out": dict(log.left_out),
    }


def _kinds(collection: Collection) -> list[str]:
    is_oriented = collection.index.is_oriented
    return ["oriented boxes" if is_oriented and k == "outlines" else k for k in collection.kinds]


def _sizes(sizes: list[Size]) -> str:
    if len(set(sizes)) < 2:
        return "".join(map(str, set(sizes)))
    ordered = sorted(sizes, key=lambda size: size.area)
    if ordered[0].area == ordered[-1].area:
        return " and ".join(map(str, sorted(set(sizes))[:3]))
    return f"{ordered[0]} to {ordered[-1]}, typically {ordered[len(ordered) // 2]}"
