"""Describe in sentences what a policy does, and how two policies differ."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from augviz.ops import OPS
from augviz.ops.coefficients import Coefficients, Schedule
from augviz.ops.drawn import Distribution, middle
from augviz.ops.params import Dimensions, Number, Param
from augviz.policy import Policy, Step
from augviz.policy.fields import to_json
from augviz.policy.meanings import magnitude_meaning, mix_meaning
from augviz.policy.settings import SETTINGS, SourceSize
from augviz.policy.steps import COMMON
from augviz.sizes import Size

_FRAMES = {"a": "first", "b": "second"}
_AXES = {"_x": " across", "_y": " up or down"}
_NAMES = {"p": "chance", "num_layers": "layers", "num_classes": "classes"}


class StepDescription(NamedTuple):
    """A step as the report describes it to a lay reader."""

    title: str
    name: str
    """The op's technical name, such as "RandAugment"."""
    how: str
    imitates: str
    harms: str
    branches: list["StepDescription"]


def describe_steps(policy: Policy, size: Size) -> list[StepDescription]:
    """Describe each step that can act."""
    return [_describe(step, size) for step in policy.steps if step.can_act]


def _describe(step: Step, size: Size, is_branch: bool = False) -> StepDescription:
    often = "On every picture" if step.p == 1 else f"On {_share(step.p)} of pictures"
    often += " for which it is chosen" * is_branch
    how = ": ".join(filter(None, (often, amount(step, size))))
    branches = [_describe(branch, size, True) for branch in step.open_branches if branch.can_act]
    description = step.op.lay_description
    return StepDescription(
        description.title,
        step.op.title,
        f"{how}.",
        description.imitates,
        description.harms,
        branches,
    )


def amount(step: Step, size: Size) -> str:
    """Say how strongly a step acts, such as "−15 to 15 degrees"."""
    values = step.settings
    if step.op.partners and step.concentration is not None:
        return mix_meaning(step)
    if step.table:
        level = _value(step.op.params["magnitude"], values["magnitude"])
        return (
            f"up to {values['num_layers']} of {len(step.offered)} kinds, at magnitude {level} of "
            f"{step.table.top} ({magnitude_meaning(step, size, for_audience=True)})"
        )
    keys = [key for key, rest in step.neutral_values.items() if values[key] != rest]
    if values.get("size"):
        keys.append("size")
    return ", ".join(
        (f"{plain_key(key)} " if not _speaks_for_itself(step, key, len(keys)) else "")
        + _value(step.op.params[key], values[key])
        for key in keys
    )


def _speaks_for_itself(step: Step, key: str, among: int) -> bool:
    return among == 1 and bool(getattr(step.op.params[key], "unit", ""))


def plain_name(name: str) -> str:
    """Return a lay title for an op's name in the audit, such as rand_augment/shear_x."""
    within, _, own = name.rpartition("/")
    known = max((op for op in OPS if own.startswith(op)), key=len, default="")
    rest = own.removeprefix(known)
    title = (
        OPS[known].lay_description.title + _AXES.get(rest, rest)
        if known
        else plain_key(own).capitalize()
    )
    return title + (" (at random)" if within else "")


class Wording(NamedTuple):
    """The sentence templates for comparing two policies."""

    only_first: str
    only_second: str
    both: str
    has_lay_names: bool


SIDE_BY_SIDE = Wording("Only A has: {}.", "Only B has: {}.", "{} in A, {} in B", True)
IN_TURN = Wording("{} no longer acts.", "{} now acts.", "{} → {}", False)


def differences(a: Policy, b: Policy, wording: Wording = SIDE_BY_SIDE) -> list[str]:
    """Return a sentence for each difference. Steps are matched by id, as their draws are."""
    found = list(_between(a.steps, b.steps, wording))
    for key, param in SETTINGS.items():
        if (one := getattr(a, key)) != (other := getattr(b, key)):
            found.append(_sentence(_change(key, param, one, other, wording)))
    return found


def _between(a: Sequence[Step], b: Sequence[Step], wording: Wording) -> Iterator[str]:
    ours, theirs = ({(s.id, s.op): s for s in steps if s.can_act} for steps in (a, b))
    for key, step in (ours | theirs).items():
        title = f"{step.op.lay_description.title} ({step.op.title})"
        is_plain = step.op.lay_description.title == step.op.title or not wording.has_lay_names
        title = step.op.title if is_plain else title
        if key not in theirs or key not in ours:
            yield (wording.only_first if key in ours else wording.only_second).format(title)
            continue
        params = {"p": COMMON["p"], **step.op.params}
        one, other = (each.settings | {"p": each.p} for each in (ours[key], step))
        changes = [
            _change(k, params[k], one[k], other[k], wording) for k in one if one[k] != other[k]
        ]
        if changes:
            yield f"{title}: {'; '.join(changes)}."
        yield from _between(ours[key].open_branches, step.open_branches, wording)
    if [key for key in ours if key in theirs] != [key for key in theirs if key in ours]:
        yield "The steps come in another order."


def _change(key: str, param: Param, a: Any, b: Any, wording: Wording) -> str:
    if isinstance(param, Coefficients):
        names = [name for name in type(a).model_fields if getattr(a, name) != getattr(b, name)]
        return f"the {_FRAMES[key]} frame draws {', '.join(map(plain_key, names))} differently"
    one, other = (value_in_words(key, param, each) for each in (a, b))
    # the parameter's name already says the unit
    if (unit := getattr(param, "unit", "")).endswith(key):
        one, other = (each.removesuffix(f" {unit}") for each in (one, other))
    return f"{plain_key(key)} {wording.both.format(one, other)}"


def value_in_words(key: str, param: Param, value: Any) -> str:
    return _share(value) if key == "p" else _value(param, value)


def _value(param: Param, value: Any) -> str:
    if value is None or value == ():
        return "the whole photo" if isinstance(param, SourceSize) else "not set"
    if isinstance(param, Dimensions):
        return f"{value[0]}×{value[1]}"
    if isinstance(param, Schedule):
        return f"×{value[1]:g} to ×{value[2]:g}, halfway at step {value[0]:,.0f}"
    if isinstance(value, bool):
        return "on" if value else "off"
    if not isinstance(param, Number):
        is_names = isinstance(value, tuple) and isinstance(value[0], str)
        return ", ".join(map(plain_key, value)) if is_names else str(to_json(value))
    if isinstance(value, Distribution):
        width = f"spread {value.spread:g}" + (f", chance {value.prob:g}" if value.prob < 1 else "")
        return f"around {_value(param, middle(value))} ({width})"
    is_share = param.unit.startswith("of ")
    ends = value if isinstance(value, tuple) else [value]
    numbers = (_share(end) if is_share else f"{end:.4g}".replace("-", "−") for end in ends)
    return f"{' to '.join(dict.fromkeys(numbers))} {param.unit}".strip()


def _share(share: float) -> str:
    return f"{100 * share:.3g}%".replace("-", "−")


def plain_key(key: str) -> str:
    return _NAMES.get(key) or key.replace("_", " ")


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
