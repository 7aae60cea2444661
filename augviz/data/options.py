"""What a user can say about a dataset where its files cannot."""

import math
from dataclasses import dataclass

from augviz.data.depth import ValueRange
from augviz.data.labels import FRAMES
from augviz.data.layouts import LAYOUTS
from augviz.errors import DataError, shorten, unknown


@dataclass(frozen=True)
class Options:
    layout: str | None = None
    value_range: ValueRange | None = None
    """Black and white of 16-bit and float images."""
    label_frame: str = "upright"
    """Whether labels were drawn on the upright photo or the stored one, where size cannot tell."""

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise DataError(f"There is an {unknown('layout', self.layout, LAYOUTS)}")
        if self.label_frame not in FRAMES:
            raise DataError(f"There is an {unknown('label frame', self.label_frame, FRAMES)}")
        if self.value_range is not None:
            try:
                low, high = map(float, self.value_range)
            except (TypeError, ValueError):
                low = high = 0
            if not -math.inf < low < high < math.inf:
                given = shorten(self.value_range)
                raise DataError(f"The value range must be (low, high), low first; got {given}.")
            object.__setattr__(self, "value_range", (low, high))
