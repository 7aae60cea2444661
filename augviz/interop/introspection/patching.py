"""Replace attributes and dict entries temporarily."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Patch = tuple[Any, Any, Any]
"""An object and an attribute's name, or a dict and a key, and then the new value."""


@contextmanager
def patched(*patches: Patch) -> Iterator[None]:
    """Apply the patches within this block.

    `unittest.mock` is not used because it takes as long as a small sample does, and because
    `patch.dict` would also undo the user's own writes to the dict.
    """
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
