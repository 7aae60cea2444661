"""Give each class, keypoint and mask value the same number in all splits of a dataset.

The numbers agree even if each split is opened separately, such as train/ and then val/.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from augviz.data.metadata.conventions import split_within

IsAlike = Callable[[Path], bool]
"""Checks cheaply whether the split at a path has the same names, which saves reading it."""


class Listing(NamedTuple):
    names: tuple[str, ...]
    is_stated: bool = False
    """Whether a file gives the order of the names. Otherwise they are the names that occur."""


@dataclass
class MaskValues:
    """The values found in a sample of one split's masks."""

    greys: Counter[int] = field(default_factory=Counter)
    """The number of pixels that have each grey value."""
    colours: set[int] = field(default_factory=set)
    solid: set[int] = field(default_factory=set)
    """The greys that fill areas, and do not only occur on antialiased edges."""
    firsts: set[tuple[int, ...]] = field(default_factory=set)
    """The two darkest greys of each mask, not counting black."""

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
        """A name for the split that does not depend on which split was opened."""

    @property
    def numbering(self) -> "Numbering":
        """The numbering that results from reading this split alone."""


@dataclass
class Numbering:
    """The names and mask values of one split. Its sibling splits are read only when needed."""

    name: str = ""
    others: Sequence[Split] = ()
    listings: dict[str, Listing] = field(default_factory=dict)
    masks: MaskValues = field(default_factory=MaskValues)
    is_shared: bool = False
    """Whether a sibling split has changed the content or order of a list of names."""

    def __copy__(self) -> "Numbering":
        return Numbering(self.name, self.others, dict(self.listings), self.masks, self.is_shared)

    def of(
        self,
        kind: str,
        names: Iterable[str],
        is_stated: bool = False,
        is_alike: IsAlike = lambda _: False,
    ) -> list[str]:
        """Return the "classes" or "joints" of all splits, given the `names` in this split."""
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
    """Return the lists that share names with `own`, directly or through another list.

    A split with no name in common, such as test/unknown/, holds something else. The order is the
    same whichever split was opened: lists stated in a file come first, and training first of all.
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
    """Merge lists of names. A name that one list has twice stays two classes."""
    merged, counts = list[str](), Counter[str]()
    for listing in listings:
        seen = Counter[str]()
        for name in listing.names:
            seen[name] += 1
            merged += [name] * (seen[name] > counts[name])
        counts |= seen
    are_sorted = all(not is_stated and list(own) == sorted(own) for own, is_stated in listings)
    return sorted(merged) if are_sorted else merged
