"""The flags that mark an output as spoilt or unchanged.

Each flag has a measure from 0 to 1, and is raised when the measure reaches its threshold.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from augviz.errors import DataError, shorten, unknown


class Flag(NamedTuple):
    """A flag's default threshold, and the words that describe it to the user."""

    title: str
    threshold: float
    measure: str
    """The words that follow the percentage, as in "62% of the output is fill"."""
    heading: str


# The more specific flags come first: an output that is all fill is also blank.
FLAGS = {
    "mostly_fill": Flag("Mostly fill", 0.5, "of the output is fill", "Fill"),
    "blown_out": Flag("Blown out", 0.5, "of the output has turned white", "Turned white"),
    "crushed": Flag("Crushed", 0.5, "of the output has turned black", "Turned black"),
    "blank": Flag("Nearly blank", 0.85, "of the source's contrast is lost", "Contrast lost"),
    "object_lost": Flag("Object lost", 0.9, "of the labels are lost", "Labels lost"),
    "class_lost": Flag(
        "Unlike its class", 0.8, "of the judge's confidence in its class is lost", "Confidence lost"
    ),
    "unchanged": Flag("Unchanged", 1, "of the pixels are the source's own", "Unchanged"),
}
FAULTS = [name for name in FLAGS if name != "unchanged"]
""""unchanged" is counted but is no fault, as most policies mean to leave some images alone."""

Thresholds = Mapping[str, float]


def thresholds(changes: Thresholds | None = None) -> dict[str, float]:
    """The default threshold of every flag, overridden by `changes`."""
    for name, share in (changes or {}).items():
        if not 0 < share <= 1:
            raise DataError(
                f"The threshold of {name} must be above 0 and at most 1; got {share:g}."
            )
    return {name: flag.threshold for name, flag in FLAGS.items()} | dict(changes or {})


def read_shares(texts: Iterable[str], option: str, unnamed: str = "") -> dict[str, float]:
    """Parse `flag=0.3` or `flag=30%`. If `unnamed` is given, a bare share goes under that key."""
    shares = {}
    for text in texts:
        name, _, number = text.strip().rpartition("=")
        name = name.strip().lower().replace("-", "_") or unnamed
        try:
            share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            share = -1
        if not name or not 0 <= share <= 1:
            example = "0.01 or blank=0.01" if unnamed else "mostly_fill=0.3"
            raise DataError(
                f"{option} takes a share from 0 to 1, as in {example}; got {shorten(text)}."
            )
        if name not in (*FLAGS, unnamed):
            raise DataError(f"{option} has an {unknown('flag', name, FLAGS)}")
        shares[name] = share
    return shares


def raised(measures: np.ndarray, limits: Thresholds) -> np.ndarray:
    """Whether each flag is raised. `measures` and the result have a column for each flag."""
    return measures >= np.array([limits[name] for name in FLAGS]) - 1e-6
