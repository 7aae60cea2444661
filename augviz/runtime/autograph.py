"""A decorator that stops TensorFlow's AutoGraph from rewriting augviz's code."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def unconverted(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Decorate a function that tf.data or a user's `tf.function` may trace.

    Without this, AutoGraph would rewrite everything that the function calls, and print a warning
    for any code that it cannot rewrite.
    """

    @wraps(function)
    def marked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        return function(*arguments, **keywords)

    # `do_not_convert` sets this private attribute, but calling it would import TensorFlow.
    marked.autograph_info__ = None  # type: ignore[attr-defined]
    return marked
