"""Replace attributes and entries for a moment."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

Patch = tuple[Any, Any, Any]
"""An object and an attribute's name, or a dict and a key, and then the new value."""


@contextmanager
def patched(*patches: Patch) -> Iterator[None]:
    with ExitStack() as stack:
        for holder, key, value in patches:
            if isinstance(holder, dict):  # patch.dict would also undo what their code writes
                stack.callback(holder.__setitem__, key, holder[key])
                holder[key] = value
            else:
                stack.enter_context(patch.object(holder, key, value))
        yield
