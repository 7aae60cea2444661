"""What timing a policy found, as numbers, a verdict and a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from augviz.sizes import Size
from augviz.text import as_cell

NOT_ADDITIVE = (
    "The baseline is unpacking and repacking the batch, with every step off. The parts need not "
    "add up to the whole: neighbouring geometric steps share one resampling, and a table runs only "
    "the ops that each image draws."
)
IN_PLACE = "Each step is timed in its place, on what the steps before it made."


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
    batch_size: int
    size: Size
    rounds: int
    compile_ms: float
    transfer_ms: float
    """A batch to the device and back."""
    rows: list[Timing]
    method: str = NOT_ADDITIVE
    files: Sequence[Timing] = ()
    """Reading and decoding a batch of whole photos, on all cores."""
    feed_per_second: float | None = None
    """Images that `augment_dataset` gave, if it was run."""

    @property
    def whole(self) -> Timing:
        return self.rows[0]

    @property
    def images_per_second(self) -> float:
        return 1000 * self.batch_size / self.whole.median_ms

    def starves(self, model_rate: float) -> bool:
        return self.delivered < model_rate

    def verdict(self, model_rate: float) -> str:
        """Whether a model that takes `model_rate` images a second would wait."""
        supply = (
            f"The training feed makes {self.delivered:,.0f} images a second from the files"
            if self.feed_per_second
            else f"Augmentation makes {self.images_per_second:,.0f} images a second, or "
            f"{self.delivered:,.0f} with {'reading, decoding and ' * bool(self.files)}transfer"
        )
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
    def delivered(self) -> float:
        """Images a second that reach the model."""
        parts = self.transfer_ms + sum(row.median_ms for row in (self.whole, *self.files))
        return self.feed_per_second or 1000 * self.batch_size / parts

    def to_dict(self) -> dict[str, Any]:
        figures = {key: value for key, value in asdict(self).items() if key != "method"}
        return figures | {
            "images_per_second": round(self.images_per_second, 1),
            "feed_per_second": round(self.delivered, 1),
        }

    def to_csv(self) -> str:
        shared = {
            key: value for key, value in self.to_dict().items() if key not in ("rows", "files")
        }
        shared |= {"size": f"{self.size.height}x{self.size.width}"}
        rows = [
            asdict(row) | {"name": as_cell(row.name), "title": as_cell(row.title)} | shared
            for row in (*self.rows, *self.files)
        ]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()
