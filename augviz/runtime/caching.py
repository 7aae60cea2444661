"""`functools.cached_property` as it is from Python 3.12 on."""

import functools
from contextlib import nullcontext
from typing import Any, TypeVar

_Value = TypeVar("_Value", covariant=True)


class cached_property(functools.cached_property[_Value]):
    """Before that, all instances shared one lock. Threads waited on it, and a fork kept it held."""

    def __set_name__(self, owner: type[Any], name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()
