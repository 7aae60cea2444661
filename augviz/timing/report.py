"""The results of timing a pipeline, as numbers, as a verdict and as CSV."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from augviz.sizes import Size
from augviz.text import as_cell, listed

NOT_ADDITIVE = (
    "The baseline is a call with every step off. The parts need not add up to the whole, since "
    "neighbouring geometric steps share one resampling."
)
IN_PLACE = "Each step is timed within the pipeline, on the output of the steps before it."
_HELP = {
    "read": "Move the files to a local disk, or keep them in memory with open_dataset's cache_gb.",
    "decode": "Keep the decoded photos in memory with open_dataset's cache_gb, or store them "
    "smaller.",
    "fit": "Store the photos smaller.",
    "step": "Lower its chance, or move it after the crop if it comes before it.",
}


@dataclass(frozen=True)
class Timing:
    """The time of one part of a pipeline, in milliseconds per batch."""

    name: str
    kind: str
    """One of "policy", "baseline" (no steps), "fit" (bringing photos to size), "step", "inner" (an
    op that a step chooses) or "file" (reading or decoding).
    """
    title: str
    median_ms: float
    low_ms: float
    high_ms: float
    """`low_ms` and `high_ms` are the first and third quartiles."""
    own_ms: float
    """The median time that this part took beyond the baseline of the same round."""


@dataclass(frozen=True)
class Report:
    device: str
    backend: str
    """The back end's name, or "" for a user's own pipeline."""
    batch_size: int
    size: Size
    rounds: int
    compile_ms: float
    """How much longer the first batch took than the others."""
    transfer_ms: float
    """The time to copy a batch to a GPU and back. It is 0 on a CPU."""
    rows: list[Timing]
    method: str = NOT_ADDITIVE
    files: Sequence[Timing] = ()
    """The times to read and to decode a batch of whole photos, on all cores."""
    views: int = 1
    """The views of each image. Times include all of them, but rates count each image once."""
    feed_per_second: float | None = None
    """The images per second that `augment_dataset` delivered, if it was timed."""

    @property
    def whole(self) -> Timing:
        return self.rows[0]

    @property
    def images_per_second(self) -> float:
        return 1000 * self.batch_size / self.whole.median_ms

    @property
    def is_on_gpu(self) -> bool:
        return self.transfer_ms > 0

    def starves(self, model_rate: float) -> bool:
        return self.delivered < model_rate

    def verdict(self, model_rate: float) -> str:
        """Say whether a model that consumes `model_rate` images a second would wait for data."""
        supply = f"Augmentation makes {self.images_per_second:,.0f} images a second"
        if self.feed_per_second:
            supply = f"The training feed makes {self.delivered:,.0f} images a second from the files"
        elif others := ["reading", "decoding"] * bool(self.files) + ["transfer"] * self.is_on_gpu:
            supply += f", or {self.delivered:,.0f} with {listed(others)}"
        if self.starves(model_rate):
            idle = 1 - self.delivered / model_rate
            return (
                f"It would starve the model. {supply}, so the model waits {idle:.0%} of the time."
            )
        return (
            f"It would not starve the model. {supply}: {self.delivered / model_rate:.1f}× what "
            "the model takes, before any sharing of the machine."
        )

    @property
    def dearest(self) -> Timing | None:
        """The slowest step. Bringing the photos to size counts as a step."""
        steps = (row for row in self.rows if row.kind in ("step", "fit"))
        return max(steps, key=lambda row: row.own_ms, default=None)

    @property
    def limit(self) -> str:
        """Says which part of the feed takes longest, and what would help.

        It is empty without `files`.
        """
        dearest = self.dearest
        parts = [*self.files, *([self.whole] if dearest else [])]
        total = sum(row.median_ms for row in (*self.files, self.whole))
        if not (self.files and total):
            return ""
        longest = max(parts, key=lambda row: row.median_ms)
        share = f"{longest.median_ms / total:.0%} of the feed's work"
        if longest is not self.whole or not dearest:
            return f"{longest.title} is {share}. {_HELP[longest.name]}"
        step = "bringing the photos to size" if dearest.kind == "fit" else dearest.title
        return f"Augmenting is {share}, and {step} costs most. {_HELP[dearest.kind]}"

    @property
    def delivered(self) -> float:
        """The images per second that reach the model."""
        parts = self.transfer_ms + sum(row.median_ms for row in (self.whole, *self.files))
        return self.feed_per_second or 1000 * self.batch_size / parts

    def to_dict(self) -> dict[str, Any]:
        figures = {key: value for key, value in asdict(self).items() if key != "method"}
        return figures | {
            "images_per_second": round(self.images_per_second, 1),
            "feed_per_second": round(self.delivered, 1),
            "limit": self.limit,
        }


def as_csv(reports: Sequence[Report]) -> str:
    rows = []
    for report in reports:
        shared = {
            k: value for k, value in report.to_dict().items() if k not in ("rows", "files", "limit")
        }
        shared |= {"size": f"{report.size.height}x{report.size.width}"}
        rows += [
            asdict(row) | {"name": as_cell(row.name), "title": as_cell(row.title)} | shared
            for row in (*report.rows, *report.files)
        ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
