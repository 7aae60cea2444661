"""Follow a user's own code line by line, to name the line at which something happened."""

import linecache
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from augviz.runtime.users_code import is_users


class SourceLine(NamedTuple):
    name: str
    """Such as "prepare (train.py, line 13)"."""
    code: str

    @classmethod
    def of(cls, frame: FrameType, number: int) -> "SourceLine":
        file, function = frame.f_code.co_filename, frame.f_code.co_name.strip("<>")
        is_cell = "ipykernel" in file or file.startswith("<")
        place = f"line {number} of its cell" if is_cell else f"{Path(file).name}, line {number}"
        return cls(f"{function} ({place})", linecache.getline(file, number).strip())


@contextmanager
def following(after: Callable[[SourceLine, dict[str, Any]], None]) -> Iterator[None]:
    """Call `after` with each line of the user's code that has run, and its local variables.

    When a function returns, its result is among the variables under the key "return".
    """

    def on_call(frame: FrameType, *_: object) -> Any:
        number = 0

        def on_event(frame: FrameType, event: str, result: Any) -> Any:
            nonlocal number
            if number and event != "exception":
                returned = {"return": result} if event == "return" else {}
                after(SourceLine.of(frame, number), {**frame.f_locals, **returned})
            number = frame.f_lineno
            return on_event

        return on_event if is_users(frame.f_code.co_filename) else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)
