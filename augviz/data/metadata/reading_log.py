"""`ReadingLog`: what happened to each file while a dataset was read, and which choices arose."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from augviz.data.metadata.conventions import for_any_split
from augviz.data.metadata.numbering import Numbering
from augviz.data.options import ALLOWED, Options
from augviz.data.storage.files import File, UnreadableError
from augviz.errors import DataError, and_more, shorten, unknown
from augviz.text import folded, listed

TOPICS = {
    "layout": "Layout",
    "labels_from": "Labels from",
    "splits_from": "Splits from",
    "masks": "Masks",
    "mask_values": "Mask values",
    "box_format": "Box format",
    "fourth_band": "Fourth band",
}
"""The title of each option that a reader may ask the user to decide."""


class Choice(NamedTuple):
    """A decision that a reader took, which the user can change by setting `option`."""

    option: str
    taken: str
    others: tuple[str, ...]
    is_open: bool
    """Whether the files allow several answers and the user has not chosen one."""

    def __str__(self) -> str:
        others = [shorten(other) for other in self.others[:5]]
        return (
            f"{TOPICS[self.option]}: took {shorten(self.taken)}, though {listed(others)} would fit "
            f"too. Choose with {self.option}= or --{self.option.replace('_', '-')}."
        )


@dataclass
class ReadingLog:
    """Records which files one attempt at reading a dataset used, and why it did not use others."""

    options: Options
    skipped: dict[str, str] = field(default_factory=dict)
    """Maps each file that cannot be read to the reason."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Maps each file that is not damaged but was not used to the reason."""
    unused: Counter[str] = field(default_factory=Counter)
    """Counts the labels of unsupported kinds, such as "polylines", in the files that were read."""
    unused_label_files: set[str] = field(default_factory=set)
    """The files in `left_out` that hold labels."""
    masks: list[str] = field(default_factory=list)
    taken: set[str] = field(default_factory=set)
    """The files that supplied labels, class names or splits."""
    choices: dict[str, Choice] = field(default_factory=dict)
    numbering: Numbering = field(default_factory=Numbering)
    _offered: dict[str, list[str]] = field(default_factory=dict)

    def copy(self) -> "ReadingLog":
        return ReadingLog(*map(copy, vars(self).values()))

    def take(self, *files: File) -> None:
        """Record that these files were used."""
        self.taken.update(file.name for file in files)

    def leave_out(self, files: Iterable[File], reason: str, are_labels: bool = False) -> None:
        names = [file.name for file in files]
        self.left_out |= dict.fromkeys(names, reason)
        self.unused_label_files.update(names if are_labels else ())

    @property
    def unused_labels(self) -> list[str]:
        """A warning for each kind of label that was found and is not used."""
        files = by_reason({name: self.left_out[name] for name in sorted(self.unused_label_files)})
        return [
            *(f"{and_more(own[0], len(own))}: not used, as {why}." for why, own in files.items()),
            *(f"Not used: {what} ({count:,})." for what, count in self.unused.items() if count),
        ]

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """If the block raises `UnreadableError`, record the file as skipped and carry on."""
        try:
            yield
        except UnreadableError as error:
            self.skipped[error.name] = error.reason

    def choose(self, option: str, candidates: Iterable[str], is_sure: bool = False) -> str:
        """Return the candidate that the user named in `option`, or else the first, and log it.

        The user may give part of a name. With `is_sure`, the other candidates are still offered,
        but the user gets no warning about them.
        """
        names = list(dict.fromkeys(candidates))
        known = list(ALLOWED.get(option, names))
        self._offered[option] = [*self._offered.get(option, ()), *known]
        named = matching(getattr(self.options, option), known)
        taken = named or names[0]
        others = tuple(name for name in names if name != taken)
        is_open = not (named or is_sure)
        if others and (named or option not in self.choices):
            self.choices[option] = Choice(option, taken, others, is_open)
        return taken

    def require_options_used(self) -> None:
        """Raise `DataError` if the user set an option that matched nothing in this dataset."""
        for option, value in self.options.given.items():
            offered = self._offered.get(option, [])
            if option in ("labels_from", "splits_from", "box_format") and not offered:
                raise DataError(f"'{option}' is given, but this dataset offers no such choice.")
            if option != "layout" and offered and not matching(value, offered):
                raise DataError(f"'{option}' has an {unknown('value', value, offered)}")


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return names


def matching(wanted: str | None, names: list[str]) -> str:
    """Return the shortest name that contains `wanted` in any letter case, or else ""."""
    part = folded(wanted or "").replace("\\", "/")
    found = [name for name in names if part and part in folded(name)]
    found = found or [name for name in names if part and for_any_split(part) in folded(name)]
    return min(found, key=len, default="")
