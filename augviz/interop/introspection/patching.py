"""Replace attributes and entries for a moment."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Patch = tuple[Any, Any, Any]
"""An object and an attribute's name, or a dict and a key, and then the new value."""


@contextmanager
def patched(*patches: Patch) -> Iterator[None]:
    """unittest.mock would take as long as a small sample does, and undo their writes to a dict."""
    with ExitStack() as stack:
        for holder, key, value in patches:
            if isinstance(holder, dict):
                stack.callback(holder.__setitem__, key, holder[key])
                holder[key] = value
                continue
            if key in vars(holder):
                stack.callback(setattr, holder, key, vars(holder)[key])
            else:
                stack.callback(delattr, holder, key)
            setattr(holder, key, value)
        yield
