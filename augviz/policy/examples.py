"""Example steps for each op, with values that show what it does."""

from typing import Any

from augviz.ops import Op
from augviz.ops.drawn import ends
from augviz.ops.params import Number
from augviz.ops.registry import Values
from augviz.policy.policy import Policy
from augviz.policy.steps import Step, read_steps

SIDE = 224
"""The image side, in pixels, that the examples' sizes and lengths are meant for."""


def usual(op: Op) -> Values:
    """Return a step for the op with its suggested values, as JSON data."""
    values = {key: param.start for key, param in op.params.items() if param.start is not None}
    return {"op": op.name, **values, **op.example}


def amplified(op: Op, times: float) -> Values:
    """Return the op's example step, with its values `times` as far from their neutral values."""
    (step,) = read_steps([usual(op)])
    return usual(op) | {
        key: further(step, key, step.settings[key], times) for key in step.neutral_values
    }


def further(step: Step, key: str, value: Any, times: float) -> Any:
    """Move one value `times` as far from neutral.

    It stops short of the parameter's bounds, where most ops leave nothing to see.
    """
    param = step.op.params[key]
    assert isinstance(param, Number) and param.neutral is not None
    rest = param.neutral
    low, high = (rest + 0.85 * (bound - rest) for bound in (param.low, param.high))
    high = step.table.top if step.table and key == "magnitude" else high
    far = [min(max(rest + times * (end - rest), low), high) for end in ends(value)]
    far = [round(end, None if param.whole else 6) for end in far]
    return tuple(far) if isinstance(value, tuple) else far[0]


def alone(step: Values) -> Policy:
    """Return a policy that has only this step, and works at the examples' size."""
    return Policy.preset("none", steps=[step], source_size=[SIDE, SIDE])
