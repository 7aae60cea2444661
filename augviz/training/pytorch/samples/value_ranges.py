"""Keep all the images of a dataset on one scale, whichever batch and worker they are in."""

import numpy as np

from augviz.data.bit_depth import ValueRange
from augviz.errors import DataError
from augviz.training.pytorch.shared_memory import SharedIntegers


class SharedRange:
    """Remembers the value range of the first sample that any worker read, and enforces it."""

    def __init__(self) -> None:
        self._shared, self._agreed = SharedIntegers(3), (0.0, 0.0)

    def require(self, index: int, value_range: ValueRange) -> None:
        if (own := tuple(value_range)) == self._agreed:
            return
        shared = self._shared.values.view(np.float64)
        if not shared[0]:
            shared[1:] = own
            shared[0] = index + 1
        number, low, high = shared.tolist()
        if own != (low, high):
            raise DataError(
                f"Its image would run from {own[0]:g} to {own[1]:g}, and that of sample "
                f"{number - 1:.0f} from {low:g} to {high:g}. Have the dataset return all its "
                "images in one form, such as uint8 arrays or floats from 0 to 1."
            )
        self._agreed = low, high
