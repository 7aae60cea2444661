"""`Finding` and `Report`: what the checks found, as data, as text and as HTML."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from augviz.debugging.printing import printable
from augviz.output import atomic, inline_html
from augviz.text import counted

TITLES = {
    "error": "It fails",
    "labels_misplaced": "Labels miss their objects",
    "new_mask_values": "The mask has new values",
    "joints_not_swapped": "Left and right joints are mixed up",
    "repeated_draws": "Draws repeat",
    "not_random": "The data does not vary",
    "random_in_evaluation": "Evaluation data varies",
    "channels_swapped": "Red and blue are exchanged",
    "value_range": "The values are wrong",
    "pixels_scrambled": "The pixels are scrambled",
    "source_altered": "The stored images are changed",
}


@dataclass(frozen=True, eq=False)
class Finding:
    """One fault, with where it arises and how to fix it. `kind` is a key of `TITLES`."""

    kind: str
    step: str | None
    """The step or the line of user code at fault, or None if no single one is."""
    problem: str
    fix: str
    pictures: tuple[tuple[str, np.ndarray], ...] = field(default=(), repr=False)
    """Pictures that show the fault, as (caption, pixels)."""
    subject: str = ""
    """The name of the loader or pipeline that has the fault."""

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}"

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("kind", "step", "message", "subject")}


@dataclass(frozen=True)
class Report:
    """The faults that the checks found, and notes on what they could not check."""

    findings: tuple[Finding, ...] = ()
    unchecked: tuple[str, ...] = ()
    checked: tuple[tuple[str, str], ...] = ()
    """The name of each loader or pipeline, and a description of what a model gets from it."""

    @classmethod
    def joined(cls, reports: Iterable["Report"]) -> "Report":
        """Merge reports. A note that applies to only some loaders gets their name in front."""
        reports = list(reports)
        shared = set.intersection(*(set(each.unchecked) for each in reports if each.checked))
        unchecked = (
            words if words in shared or not each.checked else f"{each.checked[0][0]}: {words}"
            for each in reports
            for words in each.unchecked
        )
        return cls(
            tuple(finding for each in reports for finding in each.findings),
            tuple(dict.fromkeys(unchecked)),
            tuple(own for each in reports for own in each.checked),
        )

    def of(self, name: str, description: str) -> "Report":
        """The same report, marked as being about this loader or pipeline."""
        findings = tuple(replace(each, subject=name) for each in self.findings)
        return Report(findings, self.unchecked, ((name, description),))

    @property
    def verdict(self) -> str:
        return (
            f"Found {counted(len(self.findings), 'fault')}." if self.findings else "Found no fault."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "findings": [each.to_dict() for each in self.findings],
            "unchecked": list(self.unchecked),
            "checked": [{"name": name, "receives": words} for name, words in self.checked],
        }

    def page(self) -> str:
        return inline_html.page("augviz check", self._repr_html_())

    def save(self, path: str | Path) -> None:
        """Write the report as one HTML page, with its pictures."""
        atomic.write(Path(path), lambda draft: draft.write_text(self.page(), "utf-8", "replace"))

    def __str__(self) -> str:
        def wrapped(words: str, first: str = "  ") -> str:
            return textwrap.fill(
                words, 100, initial_indent=first, subsequent_indent=" " * len(first)
            )

        lines = [f"{name}: {words}" if words else name for name, words in self.checked]
        lines += ["", self.verdict]
        for each in self.findings:
            within = f" in {each.subject}" * (len(self.checked) > 1)
            lines += ["", f"{each.title}{within} ({each.kind})", wrapped(each.problem)]
            lines += [wrapped(each.step, "  Where: ")] if each.step else []
            lines.append(wrapped(each.fix, "  Fix:   "))
        if self.unchecked:
            lines += ["", "Not checked:", *(wrapped(words, "- ") for words in self.unchecked)]
        return printable("\n".join(lines).strip(), keep="\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return inline_html.render(Path(__file__).with_name("report.html"), report=self)
