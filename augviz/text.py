"""Helpers for comparing names and for wording messages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence


def composed(name: str) -> str:
    """Normalise a name to Unicode's form NFC.

    macOS stores "é" as an "e" followed by an accent, while most editors write one character.
    """
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """Return a key that is equal for names that differ only in letter case or Unicode form."""
    return composed(name.lower())


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun, as in "1 image" and "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def as_cell(name: str) -> str:
    """Escape a name for a CSV file, so that a spreadsheet does not run it as a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def phrases_joined(phrases: Iterable[str]) -> str:
    """Join phrases with commas. A repeated phrase is written once, as in "flipped twice"."""
    counts = Counter(filter(None, phrases))
    often = {1: "", 2: " twice"}
    return ", ".join(words + often.get(n, f" {n} times") for words, n in counts.items())
