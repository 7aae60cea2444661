"""The editor's controls (sliders, switches and text boxes) for each kind of parameter.

A `Control` describes itself to the browser, and converts what the user sets into the parameter's
value.
"""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, singledispatch
from typing import Any, Literal, get_args

from augviz.errors import PolicyError
from augviz.ops.coefficients import NAMES, Coefficients, Schedule, is_factor
from augviz.ops.drawn import Distribution, Drawn, ends, middle
from augviz.ops.params import Choice, Dimensions, Number, OpNames, Param, Toggle
from augviz.policy.fields import to_json
from augviz.sizes import MAX_SIDE

_FORMS = ("Fixed", "Range", "Distribution")
_LABELS = {
    "p": "Probability",
    "num_layers": "Layers",
    "num_classes": "Number of classes",
    "selected": "Always take branch",
    "mostly_own": "Keep most of each image",
}
_REACH = 4
"""A slider reaches this many times as far from the neutral value as the usual value lies."""
_SHARE = Number(0, 1, default=1, help="The chance that a value is drawn, and not left neutral.")
_SCHEDULE = {
    "Half-life": Number(1, 1e15, default=50_000, whole=True, unit="steps"),
    "First factor": Number(0, 100, default=0.5),
    "Last factor": Number(0, 100, default=1),
}


@dataclass(frozen=True)
class Control:
    """One slider, switch or other input of the editor. form.js draws it."""

    id: str
    label: str
    kind: Literal["slider", "choice", "toggle", "names", "text", "form"]
    value: Any
    """For a slider, a list with one number per thumb. The list is empty if the value is unset."""
    to_value: Callable[[Any], Any] = lambda given: given
    """Converts what the browser sends into the value of the whole parameter."""
    help: str = ""
    group: str = ""
    """Controls with the same group appear in one collapsible section."""
    details: dict[str, Any] = field(default_factory=dict)

    def within(self, whole: Callable[[Any], Any], **changes: Any) -> "Control":
        """Return a copy that edits one part of a larger value.

        `whole` builds the larger value from the new part.
        """
        return replace(self, to_value=lambda given: whole(self.to_value(given)), **changes)

    def described(self) -> dict[str, Any]:
        shown = ("id", "label", "kind", "value", "help", "group")
        return {name: getattr(self, name) for name in shown} | self.details


def controls_for(
    id: str, param: Param, value: Any, options: Sequence[str] = (), label: str = ""
) -> list[Control]:
    """Return the controls that edit one parameter.

    `id` ends with the parameter's key. A control for one part of the value appends a dot and the
    part's name, as in "degrees.mean".
    """
    key = id.rpartition(":")[2]
    label = label or _LABELS.get(key) or key.replace("_", " ").capitalize()
    plain = Control(id, label, "text", value, help=param.help, details={"options": options})
    return list(_controls(param, plain))


def slider(control: Control, param: Number) -> Control:
    value = control.value
    values = [] if value is None else list(value) if isinstance(value, tuple) else [value]

    def to_value(given: Any) -> Any:
        return given[0] if isinstance(given, list) and len(given) == 1 else given or None

    details = _scale(param, values) | {
        "low": param.low,
        "high": param.high,
        "unit": "" if param.unit.endswith(control.label.lower()) else param.unit,
        "isOptional": param.default is None,
        "isPercent": control.id.endswith((":p", ".prob")),
    }
    return replace(control, kind="slider", value=values, to_value=to_value, details=details)


def _scale(param: Number, values: Sequence[float]) -> dict[str, float]:
    """Choose a slider's range and step to cover the values that users are likely to want.

    The text box beside the slider still accepts every allowed value.
    """
    low, high = param.low, param.high
    usual = ends(param.start) if isinstance(param.start, int | float | tuple) else ()
    is_signed = low < 0 < high and param.neutral == 0
    if usual and (is_signed or high - low > (32 if param.whole else 2)):
        rest = middle(usual) if param.neutral is None else param.neutral
        reach = _REACH * max(abs(end - rest) for end in usual) or 2 * abs(rest) or (high - low) / 4
        reach = max(reach, (high - low) / 8) if is_signed else reach
        low, high = max(low, rest - reach), min(high, rest + reach)
    power = math.floor(math.log10((high - low) / 50))
    is_finer = any(round(end, 1 - power) == end != round(end, -power) for end in usual)
    step = 1 if param.whole else 10.0 ** (power - is_finer)
    room = (high - low) / 2
    low = min([low, *(max(value - room, param.low) for value in values if value <= low)])
    high = max([high, *(min(value + room, param.high) for value in values if value >= high)])
    steps = math.ceil(round(low / step, 6)), math.floor(round(high / step, 6))
    return {"min": round(steps[0] * step, 9), "max": round(steps[1] * step, 9), "step": step}


@singledispatch
def _controls(param: Param, control: Control) -> Iterator[Control]:
    """Yield the controls for a kind of parameter. The default is a text box that takes JSON."""

    def to_value(text: object) -> Any:
        if not (text := str(text).strip()) or text.isalpha():
            return text or None
        try:
            return json.loads(text if text[0] in '[{"' else f"[{text}]")
        except (ValueError, RecursionError):
            raise PolicyError(f"{control.label} must be {param.allowed}.") from None

    text = "" if control.value in (None, ()) else json.dumps(to_json(control.value))
    example = {"placeholder": f"Such as {json.dumps(param.suggested)}"}
    help = f"{param.help} It must be {param.allowed}."
    yield replace(control, value=text, to_value=to_value, help=help, details=example)


@_controls.register
def _choice(param: Choice, control: Control) -> Iterator[Control]:
    yield replace(control, kind="choice", details={"options": param.options})


@_controls.register
def _toggle(param: Toggle, control: Control) -> Iterator[Control]:
    yield replace(control, kind="toggle")


@_controls.register
def _names(param: OpNames, control: Control) -> Iterator[Control]:
    yield replace(control, kind="names")


@_controls.register
def _number(param: Number, control: Control) -> Iterator[Control]:
    yield slider(control, param)


@_controls.register
def _dimensions(param: Dimensions, control: Control) -> Iterator[Control]:
    sides = control.value or (None, None)
    usual = None if param.default is None else 0
    side = Number(param.low, MAX_SIDE, whole=True, default=usual, suggested=352, unit="pixels")

    def with_side(axis: int, new: int | None) -> Any:
        both = [new if n == axis or old is None else old for n, old in enumerate(sides)]
        return None if new is None else both

    for axis, name in enumerate(param.names):
        own = replace(control, label=f"{control.label}: {name}", value=sides[axis])
        yield slider(own, side).within(partial(with_side, axis), id=f"{control.id}.{name}")


@_controls.register
def _drawn(param: Drawn, control: Control) -> Iterator[Control]:
    value = control.value
    (low, high), centre = ends(value), round(middle(value), None if param.whole else 6)
    spread = {"rand_type": "uniform_bernoulli", "mean": centre, "spread": round(high - centre, 6)}
    forms = dict(zip(_FORMS, (centre, [low, high], spread), strict=True))
    if isinstance(value, Distribution):
        mean = Number(param.low, param.high, default=0, suggested=param.start, unit=param.unit)
        yield from _distribution(replace(control, group=control.label), mean)
    else:
        yield slider(control, param)
    yield Control(
        f"{control.id}.form",
        f"{control.label}: how it is drawn",
        "form",
        _FORMS[2 if isinstance(value, Distribution) else isinstance(value, tuple)],
        lambda form: forms.get(str(form), form),
        group=control.label if isinstance(value, Distribution) else "",
        details={"options": _FORMS},
    )


@_controls.register
def _coefficients(param: Coefficients, control: Control) -> Iterator[Control]:
    table, frame = to_json(control.value), f"Frame {control.label}"

    def with_names(names: Any) -> Any:
        chosen = (name for name in NAMES if isinstance(names, list) and name in names)
        return {name: table.get(name, {"exp": is_factor(name)}) for name in chosen}

    def with_entry(name: str, entry: Any) -> Any:
        return table | {name: entry}

    for name in table:
        distribution, group = getattr(control.value, name), f"{frame}: {name.replace('_', ' ')}"
        entry = Control(f"{control.id}.{name}", group, "text", distribution, group=group)
        for part in _distribution(entry, Number(-100, 100, default=0, suggested=(-0.4, 0.4))):
            yield part.within(partial(with_entry, name))
    label, details = f"{frame} draws", {"options": NAMES}
    yield Control(control.id, label, "names", list(table), with_names, param.help, "", details)


@_controls.register
def _schedule(param: Schedule, control: Control) -> Iterator[Control]:
    values, usual = control.value, [each.default for each in _SCHEDULE.values()]
    yield replace(
        control, kind="toggle", value=bool(values), to_value=lambda on: usual if on else None
    )

    def with_part(place: int, new: Any) -> Any:
        return [*values[:place], new, *values[place + 1 :]]

    for place, (label, number) in enumerate(_SCHEDULE.items() if values else ()):
        part = Control(f"{control.id}.{place}", f"{control.label}: {label}", "text", values[place])
        yield slider(part, number).within(partial(with_part, place))


def _distribution(control: Control, mean: Number) -> Iterator[Control]:
    distribution: Distribution = control.value
    width = mean.high - mean.low
    usual = ends(mean.start or 0)
    parts: dict[str, Param] = {
        "mean": Number(-10, 10, default=0, suggested=(-0.4, 0.4)) if distribution.exp else mean,
        "spread": Number(0, width, default=0, suggested=(usual[1] - usual[0]) or width / 8),
        "prob": _SHARE,
        "rand_type": Choice(get_args(Distribution.model_fields["rand_type"].annotation)),
        "exp": Toggle(help="The value is e to the power of what is drawn."),
    }
    if "bernoulli" not in distribution.rand_type:
        del parts["prob"]
    labels = {"prob": "Probability", "rand_type": "Type", "exp": "Exponentiate"}

    def with_part(name: str, new: Any) -> Any:
        is_ungated = name == "rand_type" and "bernoulli" not in str(new)
        return to_json(distribution) | {name: new} | ({"prob": 1} if is_ungated else {})

    for name, param in parts.items():
        label = labels.get(name, name.capitalize())
        (part,) = controls_for(
            f"{control.id}.{name}", param, getattr(distribution, name), label=label
        )
        yield part.within(partial(with_part, name), group=control.group)
