"""A widget for each kind of parameter. The policy holds the value, and a widget only shows it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, singledispatch
from typing import Any, get_args

import streamlit as st

from augviz.errors import PolicyError
from augviz.ops.coefficients import NAMES, Coefficients
from augviz.ops.drawn import Distribution, Drawn, ends, middle
from augviz.ops.params import Choice, Dimensions, Number, OpNames, Param, Toggle
from augviz.policy.fields import to_json
from augviz.sizes import MAX_SIDE
from augviz.ui.shared.messages import as_text, reporting

Setter = Callable[[Any], None]
_FORMS = ("Fixed", "Range", "Distribution")
_LABELS = {"p": "Probability", "num_layers": "Number of layers", "num_classes": "Number of classes"}


@dataclass(frozen=True)
class _Field:
    key: str
    label: str
    value: Any
    set: Setter
    options: Sequence[str]


def field(
    owner: str, name: str, param: Param, value: Any, set_value: Setter, options: Sequence[str] = ()
) -> None:
    label = _LABELS.get(name) or name.replace("_", " ").capitalize()
    if isinstance(param, Number) and param.unit and not param.unit.endswith(name):
        label += f" ({param.unit})"
    _widget(param, _Field(f"field-{owner}-{name}", label, value, set_value, options))


def held(key: str, value: Any, set_value: Setter) -> dict[str, Any]:
    """Arguments that keep a widget at `value`, so that undo and refused input both show."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def commit() -> None:
        with reporting("editor"):
            set_value(st.session_state[key])

    return {"key": key, "on_change": commit}


@singledispatch
def _widget(param: Param, field: _Field) -> None:
    """Anything without a widget of its own is typed as JSON."""

    def set_text(text: str) -> None:
        try:
            is_bare_list = text.strip()[:1] not in "[{"
            value = json.loads(f"[{text}]" if is_bare_list else text.strip() or "null")
        except (ValueError, RecursionError):
            raise PolicyError(f"{field.label} must be {param.allowed}.") from None
        field.set(value)

    text = "" if field.value is None else json.dumps(to_json(field.value))
    help = as_text(f"{param.help} It must be {param.allowed}.")
    hint = f"Such as {json.dumps(param.suggested)}" if param.suggested else "None"
    st.text_input(field.label, help=help, placeholder=hint, **held(field.key, text, set_text))


@_widget.register
def _choice(param: Choice, field: _Field) -> None:
    st.selectbox(
        field.label, param.options, help=param.help, **held(field.key, field.value, field.set)
    )


@_widget.register
def _flag(param: Toggle, field: _Field) -> None:
    st.toggle(field.label, help=param.help, **held(field.key, field.value, field.set))


@_widget.register
def _names(param: OpNames, field: _Field) -> None:
    state = held(field.key, list(field.value or ()), lambda names: field.set(names or None))
    st.multiselect(
        field.label, field.options, placeholder="The table's own", help=param.help, **state
    )


@_widget.register
def _number(param: Number, field: _Field) -> None:
    _number_box(param, field.label, field.key, field.value, field.set, help=param.help)


@_widget.register
def _pair(param: Dimensions, field: _Field) -> None:
    side = Number(param.low, MAX_SIDE, whole=True, default=param.default)
    current = field.value or (None, None)

    def set_side(axis: int, new: int | None) -> None:
        sides = [new if n == axis or old is None else old for n, old in enumerate(current)]
        field.set(None if new is None else sides)

    with st.container(horizontal=True):
        for axis, name in enumerate(param.names):
            _number_box(
                side,
                f"{field.label}: {name}",
                f"{field.key}-{name}",
                current[axis],
                partial(set_side, axis),
                help=None if axis else param.help,
            )


@_widget.register
def _drawn(param: Drawn, field: _Field) -> None:
    value = field.value
    form = _FORMS[2 if isinstance(value, Distribution) else isinstance(value, tuple)]
    low, high = ends(value)

    def set_form(new: str) -> None:
        centre = round(middle(value)) if param.whole else round(middle(value), 6)
        spread = {
            "rand_type": "uniform_bernoulli",
            "mean": centre,
            "spread": round((high - low) / 2, 6),
        }
        field.set(dict(zip(_FORMS, (centre, [centre, centre], spread), strict=True))[new])

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            field.label, _FORMS, help=param.help, **held(f"{field.key}-form", form, set_form)
        )
        if form == "Fixed":
            _number_box(param, "Value", field.key, value, field.set)
        elif form == "Range":
            # One end pushes the other along, so that a range can be typed in either order.
            _number_box(
                param, "From", f"{field.key}-low", low, lambda v: field.set([v, max(v, high)])
            )
            _number_box(
                param, "To", f"{field.key}-high", high, lambda v: field.set([min(v, low), v])
            )
    if isinstance(value, Distribution):
        _distribution(value, field)


@_widget.register
def _coefficients(param: Coefficients, field: _Field) -> None:
    given, key = to_json(field.value), f"{field.key}-{hash(field.value)}"
    usual = Distribution().model_dump()
    rows = [{"on": name in given, "name": name} | usual | given.get(name, {}) for name in NAMES]
    rows.sort(key=lambda row: not row["on"])

    def commit() -> None:
        edits, table = st.session_state.pop(key)["edited_rows"], dict(given)
        for number, edit in edits.items():
            name, changes = rows[int(number)]["name"], {k: v for k, v in edit.items() if k != "on"}
            table[name] = table.get(name, {}) | changes
            if edit.get("on") is False:
                del table[name]
        with reporting("editor"):
            field.set(table)

    types = get_args(Distribution.model_fields["rand_type"].annotation)
    number = st.column_config.NumberColumn(step=0.001, format="%g", width=68)
    numbers = dict.fromkeys(("spread", "mean", "prob"), number)
    ticks = dict.fromkeys(("on", "exp"), st.column_config.CheckboxColumn(width=50))
    st.caption(f"{param.help} Shifts are shares of the crop, and angles are radians.")
    st.data_editor(
        [row | {name: float(row[name]) for name in numbers} for row in rows],
        key=key,
        on_change=commit,
        disabled=["name"],
        height=250,
        column_order=["on", "name", "spread", "mean", "exp", "prob", "rand_type"],
        column_config={
            "rand_type": st.column_config.SelectboxColumn(options=types),
            **numbers,
            **ticks,
        },
    )


def _distribution(value: Distribution, field: _Field) -> None:
    def state(name: str) -> dict[str, Any]:
        def set_part(new: Any) -> None:
            field.set(value.model_dump() | {name: new})

        current = getattr(value, name)
        is_number = name in ("mean", "spread", "prob")
        return held(f"{field.key}-{name}", float(current) if is_number else current, set_part)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        types = get_args(Distribution.model_fields["rand_type"].annotation)
        st.selectbox("Type", types, **state("rand_type"))
        st.toggle("Exponentiate", **state("exp"))
    with st.container(horizontal=True):
        for name in ("mean", "spread", "prob"):
            st.number_input(name.capitalize(), step=0.1, format="%g", **state(name))


def _number_box(
    param: Number, label: str, key: str, value: Any, set_value: Setter, help: str | None = None
) -> None:
    kind: Any = int if param.whole else float
    span = param.high - param.low
    st.number_input(
        label,
        kind(param.low),
        kind(param.high),
        value=None if param.default is None else "min",
        step=kind(1 if param.whole or span > 100 else 0.1 if span > 2 else 0.05),
        format="%d" if param.whole else "%g",
        placeholder="None",
        help=help,
        **held(key, None if value is None else kind(value), set_value),
    )
