"""The errors that a user's input can cause, and helpers for wording their messages."""

from collections.abc import Iterable
from difflib import get_close_matches

OUR_FAULT = "Something went wrong in augviz itself. Its terminal has the details."
"""The message that the app shows for an error that the user did not cause."""
NOT_LOADED = "If it is your own, it is not loaded: import its file, or pass the file to --ops."


class _UsersError(ValueError):
    ag_pass_through = True  # stops AutoGraph from wrapping it in an error of its own


class PolicyError(_UsersError):
    """A policy that cannot be read or run."""


class DataError(_UsersError):
    """Images, labels or ids that cannot be read or augmented."""


class SampleError(DataError):
    """A `DataError` about one sample of a batch. A caller that knows its name can add that."""

    def __init__(self, row: int, reason: str, id: int | None = None) -> None:
        super().__init__(row, reason, id)
        self.row, self.reason, self.id = row, reason, id

    def __str__(self) -> str:
        named = "" if self.id in (None, self.row) else f" (id {self.id})"
        return f"Sample {self.row} of the batch{named}: {self.reason}"


def shorten(value: object) -> str:
    """Quote a user's value for a message, in at most 60 characters."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def and_more(name: str, count: int) -> str:
    """Name the first of `count` things, as in "cat.jpg and 3 more"."""
    return name + (f" and {count - 1:,} more" if count > 1 else "")


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that a name is unknown.

    Suggest the closest known name, or else list them all.
    """
    names = list(known)
    nearest = get_close_matches(str(name)[:60].lower(), names, n=1)
    advice = f"Did you mean '{nearest[0]}'?" if nearest else f"Allowed: {', '.join(names)}."
    return f"unknown {what} {shorten(name)}. {advice}"
