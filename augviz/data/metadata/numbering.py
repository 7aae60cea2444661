"""Give a class, a joint or a mask's tone one number in all splits, however they are opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from augviz.data.metadata.conventions import split_within

IsAlike = Callable[[Path], bool]
"""Whether a glance shows that the split there has the same names, so that it need not be read."""


class Listing(NamedTuple):
    names: tuple[str, ...]
    is_stated: bool = False
    """A file gives their order. Otherwise they are merely those that occur."""


@dataclass
class MaskValues:
    """What some of a split's masks hold."""

    greys: Counter[int] = field(default_factory=Counter)
    """With the number of pixels that have each."""
    colours: set[int] = field(default_factory=set)
    solid: set[int] = field(default_factory=set)
    """The greys that are no soft edges."""
    firsts: set[tuple[int, ...]] = field(default_factory=set)
    """Each mask's two darkest greys but black."""

    def __or__(self, other: "MaskValues") -> "MaskValues":
        return MaskValues(
            self.greys + other.greys,
            self.colours | other.colours,
            self.solid | other.solid,
            self.firsts | other.firsts,
        )


class Split(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def name(self) -> str:
        """The same whichever split was opened."""

    @property
    def numbering(self) -> "Numbering":
        """Of a reading of it alone."""


@dataclass
class Numbering:
    """What one reading has numbered. The other splits are read only once a reader asks."""

    name: str = ""
    others: Sequence[Split] = ()
    listings: dict[str, Listing] = field(default_factory=dict)
    masks: MaskValues = field(default_factory=MaskValues)
    is_shared: bool = False
    """Whether another split has changed a list."""

    def __copy__(self) -> "Numbering":
        return Numbering(self.name, self.others, dict(self.listings), self.masks, self.is_shared)

    def of(
        self,
        kind: str,
        names: Iterable[str],
        is_stated: bool = False,
        is_alike: IsAlike = lambda _: False,
    ) -> list[str]:
        """The "classes" or "joints" of all splits, given the `names` that this one has."""
        self.listings[kind] = own = Listing(tuple(names), is_stated)
        listings = {self.name: own}
        for other in self.others if own.names else ():
            found = own if is_alike(other.path) else other.numbering.listings.get(kind)
            listings |= {other.name: found} if found else {}
        merged = _merged(_related(listings, own))
        self.is_shared |= merged != list(own.names)
        return merged

    def masks_of_all(self) -> MaskValues:
        values = self.masks
        for other in self.others:
            values |= other.numbering.masks
        return values


def _related(listings: dict[str, Listing], own: Listing) -> list[Listing]:
    """In an order that no split's opening changes, with stated lists and training first.

    A split with no name in common holds something else, as a folder test/unknown/ does.
    """
    known = set(own.names)
    for _ in listings:
        known.update(*(each.names for each in listings.values() if known & set(each.names)))
    places = sorted(
        listings,
        key=lambda name: (not listings[name].is_stated, split_within(name) != "train", name),
    )
    return [listings[name] for name in places if known.issuperset(listings[name].names)]


def _merged(listings: list[Listing]) -> list[str]:
    """Two classes of one list may have the same name."""
    merged, counts = list[str](), Counter[str]()
    for listing in listings:
        seen = Counter[str]()
        for name in listing.names:
            seen[name] += 1
            merged += [name] * (seen[name] > counts[name])
        counts |= seen
    are_sorted = all(not is_stated and list(own) == sorted(own) for own, is_stated in listings)
    return sorted(merged) if are_sorted else merged
