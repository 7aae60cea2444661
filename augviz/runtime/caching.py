"""A `cached_property` without a lock, like the one in Python 3.12 and later."""

import functools
from contextlib import nullcontext
from typing import Any, TypeVar

_Value = TypeVar("_Value", covariant=True)


class cached_property(functools.cached_property[_Value]):
    """Before Python 3.12, all instances of a class shared one lock for each such property.

    Threads had to wait for that lock, and a forked process could inherit it while it was held.
    """

    def __set_name__(self, owner: type[Any], name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()
