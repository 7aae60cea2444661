"""Keep AutoGraph out of augviz's code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import tensorflow as tf

_Function = TypeVar("_Function", bound=Callable[..., Any])


def plain(function: _Function) -> _Function:
    """For a function that tf.data or a user's `tf.function` may trace.

    AutoGraph would wrap a `DataError` in one of its own, and warn of code that it cannot convert.
    """
    return cast(_Function, tf.autograph.experimental.do_not_convert(function))
