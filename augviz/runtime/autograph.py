"""Keep AutoGraph out of augviz's code."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def unconverted(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a function that tf.data or a user's `tf.function` may trace.

    AutoGraph would convert all that it calls, and warn of the code that it cannot.
    """

    @wraps(function)
    def marked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        return function(*arguments, **keywords)

    # The private mark that `do_not_convert` leaves. Calling that would load TensorFlow.
    marked.autograph_info__ = None  # type: ignore[attr-defined]
    return marked
