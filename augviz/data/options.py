"""`Options`: what a user can specify about a dataset when its files are ambiguous."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from augviz.data.bit_depth import ValueRange
from augviz.errors import DataError, shorten, unknown

ALLOWED = {
    "label_frame": ("upright", "stored"),
    "mask_values": ("indices", "tones"),
    "box_format": ("xyxy", "xywh", "cxcywh", "yxyx"),
    "fourth_band": ("alpha", "data"),
    "depth": ("full", "8-bit"),
}
"""The allowed values of the options whose values do not depend on the dataset."""


@dataclass(frozen=True)
class Options:
    """The options of `open_dataset`, which explains each.

    No option is a path to open. Options only choose among the files that were found.
    """

    layout: str | None = None
    split: str | None = None
    labels_from: str | None = None
    splits_from: str | None = None
    masks: str | None = None
    mask_values: str | None = None
    box_format: str | None = None
    label_frame: str = "upright"
    bands: tuple[int, ...] | None = None
    shown_bands: tuple[int, ...] | None = None
    fourth_band: str | None = None
    value_range: ValueRange | None = None
    depth: str = "full"

    def __post_init__(self) -> None:
        checks = {"value_range": _range, "bands": _bands, "shown_bands": _bands}
        for name, value in self.given.items():
            object.__setattr__(self, name, checks.get(name, _word)(name, value))
        if self.shown_bands and len(self.shown_bands) not in (1, 3):
            raise DataError(f"Show one band or three; got {list(self.shown_bands)}.")

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: value
            for each, value in values
            if value is not None and not (isinstance(value, str) and value == each.default)
        }

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        names = [each.name for each in fields(cls)]
        for stray in given.keys() - names:
            raise DataError(f"There is an {unknown('option', stray, names)}")
        return cls(**{name: value for name, value in given.items() if value is not None})


def _word(name: str, value: Any) -> str:
    if name in ALLOWED and str(value).lower() not in ALLOWED[name]:
        raise DataError(f"There is an {unknown(name.replace('_', ' '), value, ALLOWED[name])}")
    if not isinstance(value, str):
        raise DataError(f"'{name}' must be text; got {shorten(value)}.")
    return value.lower() if name in ALLOWED or name == "layout" else value


def _range(_: str, value: Any) -> ValueRange:
    try:
        low, high = map(float, value)
    except (TypeError, ValueError):
        low = high = 0
    if not -math.inf < low < high < math.inf:
        raise DataError(f"The value range must be (low, high), low first; got {shorten(value)}.")
    return low, high


def _bands(name: str, value: Any) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, value))
    except TypeError:
        numbers = ()
    if min(numbers, default=-1) < 0:
        raise DataError(f"'{name}' must list bands, counted from 0; got {shorten(value)}.")
    return numbers
