"""Progress reports from long jobs, such as a probe, a search or a download."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Progress(NamedTuple):
    doing: str
    share: float = 0
    seconds_left: float | None = None
    found: Any = None
    """The partial result so far, if the job has one."""

    def __str__(self) -> str:
        if self.seconds_left is None:
            return self.doing
        seconds = max(5, 5 * round(self.seconds_left / 5))
        left = f"{round(seconds / 60)} min" if seconds > 90 else f"{seconds} s"
        return f"{self.doing}. About {left} left"


ProgressCallback = Callable[[Progress], None]
