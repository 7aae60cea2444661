"""Small pieces of wording that several jobs need."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence


def composed(name: str) -> str:
    """In Unicode's form NFC. macOS stores "é" as "e" and an accent, and most editors do not."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """The same for names that differ only in letter case or Unicode form."""
    return composed(name.lower())


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 image" and "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def as_cell(name: str) -> str:
    """A spreadsheet would run a name that begins as a formula does."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def phrases_joined(phrases: Iterable[str]) -> str:
    """One that is repeated is said once, with how often it happened."""
    counts = Counter(filter(None, phrases))
    often = {1: "", 2: " twice"}
    return ", ".join(words + often.get(n, f" {n} times") for words, n in counts.items())
