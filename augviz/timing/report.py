"""What timing a policy found, as numbers, a verdict and a spreadsheet."""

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
IN_PLACE = "Each step is timed in its place, on what the steps before it made."
_HELP = {
    "read": "Move the files to a local disk, or keep them in memory with open_dataset's cache_gb.",
    "decode": "Keep the decoded photos in memory with open_dataset's cache_gb, or store them "
    "smaller.",
    "fit": "Store the photos smaller.",
    "step": "Lower its chance, or put it after the crop if it stands before that.",
}


@dataclass(frozen=True)
class Timing:
    """Milliseconds a batch."""

    name: str
    kind: str
    """policy, baseline (no steps), fit (on the photos), step, inner (a table's op) or file."""
    title: str
    median_ms: float
    low_ms: float
    high_ms: float
    """The first and third quartiles."""
    own_ms: float
    """The median of what it took beyond the baseline in the same round."""


@dataclass(frozen=True)
class Report:
    device: str
    backend: str
    """Empty for a user's own pipeline."""
    batch_size: int
    size: Size
    rounds: int
    compile_ms: float
    """What the first batch took longer than the others."""
    transfer_ms: float
    """A batch to a GPU and back. On a CPU it is 0."""
    rows: list[Timing]
    method: str = NOT_ADDITIVE
    files: Sequence[Timing] = ()
    """Reading and decoding a batch of whole photos, on all cores."""
    views: int = 1
    """Of each image. The times are for all of them, and the rates count an image once."""
    feed_per_second: float | None = None
    """Images that `augment_dataset` gave, if it was run."""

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
        """Whether a model that takes `model_rate` images a second would wait."""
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
        """The step that costs most. Bringing the photos to size counts as one."""
        steps = (row for row in self.rows if row.kind in ("step", "fit"))
        return max(steps, key=lambda row: row.own_ms, default=None)

    @property
    def limit(self) -> str:
        """Which part of the feed takes longest, and what would help. Empty without `files`."""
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
        """Images a second that reach the model."""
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
