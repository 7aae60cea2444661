"""Weaken a policy to a share of its strength.

The draws stay the same, so pictures change smoothly as the share does.
"""

from typing import Any

from augviz.ops.coefficients import Coefficients, is_factor
from augviz.ops.drawn import Distribution
from augviz.ops.params import Number
from augviz.ops.registry import Values
from augviz.policy.fields import to_json
from augviz.policy.policy import Policy, changed
from augviz.policy.steps import Step, write_steps


def at_strength(policy: Policy, share: float) -> Policy:
    """Return the weakened policy.

    At 0 only the deterministic steps act, and at 1 all is unchanged.
    """
    return changed(policy, steps=[_weakened(step, share) for step in policy.steps])


def _weakened(step: Step, share: float) -> Values:
    (document,) = write_steps([step], all_ids=True)
    if share == 1:
        return document
    if step.branches:
        return document | {"steps": [_weakened(branch, share) for branch in step.branches]}
    if step.op.is_paired:
        tables = (key for key, param in step.op.params.items() if isinstance(param, Coefficients))
        return document | {key: _weakened_coefficients(step.settings[key], share) for key in tables}
    if step.settings.get("size"):
        return document  # a step with a size sets the output's framing, so it is not weakened
    own = step.neutral_values
    for key, rest in own.items():
        param = step.op.params[key]
        is_whole = isinstance(param, Number) and param.whole
        document[key] = towards(rest, step.settings[key], share, is_whole)
    # A step that has no strength, such as a flip, acts less often instead.
    return document | {"p": step.p * (share > 0 if own else share)}


def _weakened_coefficients(table: Any, share: float) -> Values:
    given = {name: getattr(table, name) for name in table.model_fields_set}
    return {name: towards(float(is_factor(name)), each, share) for name, each in given.items()}


def towards(rest: float, value: Any, share: float, is_whole: bool = False) -> Any:
    """Scale a number's, range's or distribution's distance from the neutral value `rest`."""
    if isinstance(value, tuple):
        return [towards(rest, end, share, is_whole) for end in value]
    if not isinstance(value, Distribution):
        return round(rest + (value - rest) * share, None if is_whole else 9)
    if "bernoulli" in value.rand_type and (value.rand_type == "bernoulli" or not share):
        return to_json(value) | {"prob": value.prob * share}
    # an exponential cannot be scaled towards a neutral value other than 1
    if value.exp and rest != 1:
        return to_json(value) | {"spread": value.spread * share}
    mean = value.mean * share if value.exp else towards(rest, value.mean, share)
    return to_json(value) | {"mean": mean, "spread": value.spread * share}
