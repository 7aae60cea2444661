"""The list of steps, and the parameters of the one that is chosen."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from augviz.analysis.meanings import summary
from augviz.ops import OPS
from augviz.ops.coefficients import Coefficients
from augviz.ops.drawn import Drawn
from augviz.ops.params import Names, Pair, Steps
from augviz.policy import Policy, Step, editing
from augviz.policy.editing import Place
from augviz.policy.policy import steps_of
from augviz.policy.steps import COMMON
from augviz.ui.components.fields import field, held
from augviz.ui.session import reporting
from augviz.ui.workspace import Workspace


def show(workspace: Workspace) -> None:
    policy = workspace.policy
    steps, chosen = steps_of(policy), st.session_state.get("chosen_step", ())
    if steps and not editing.step_at(policy, chosen):
        chosen = (next((step for step in steps if step.op.params), steps[0]).id,)
    listing, details = st.columns([6, 5], gap="medium")
    with listing:
        with st.container(gap="xsmall"):
            _rows(workspace, steps, (), chosen)
        if not steps:
            st.caption("With no steps, the images pass through unchanged.")
        _adder(workspace, "Add a step", ())
    if step := editing.step_at(policy, chosen):
        with details, st.container(border=True):
            _details(workspace, step, chosen)


def _set(workspace: Workspace, place: Place, key: str, value: Any) -> None:
    if key == "table":
        workspace.edit(lambda policy: editing.with_table(policy, place, value))
    else:
        workspace.edit(lambda policy: editing.with_values(policy, place, **{key: value}))


def _attempt(workspace: Workspace, edit: Callable[..., Policy], argument: Any) -> None:
    with reporting("editor"):
        workspace.edit(lambda policy: edit(policy, argument))


def _rows(workspace: Workspace, steps: Sequence[Step], within: Place, chosen: Place) -> None:
    for number, step in enumerate(steps):
        place = (*within, step.id)
        key = _key(place)
        kind = "-chosen" * (place == chosen) + "-branch" * bool(within)
        with st.container(
            horizontal=True,
            vertical_alignment="center",
            gap="xsmall",
            wrap=False,
            key=f"step{kind}-{key}",
        ):
            switch = held(f"on-{key}", step.enabled, partial(_set, workspace, place, "enabled"))
            st.toggle(f"{step.op.title} is on", label_visibility="collapsed", **switch)
            st.button(
                f":gray[{number}] &nbsp;" * bool(within)
                + f"**{step.op.title}** &nbsp; :gray[{summary(step)} ]",
                key=f"choose-{key}",
                type="tertiary",
                width="stretch",
                on_click=partial(st.session_state.update, chosen_step=place),
            )
            for label, icon, edit, is_possible in (
                ("Move up", "arrow_upward", partial(editing.with_step_moved, by=-1), number > 0),
                (
                    "Move down",
                    "arrow_downward",
                    partial(editing.with_step_moved, by=1),
                    step is not steps[-1],
                ),
                ("Remove", "close", editing.without_step, len(steps) > 1 or not within),
            ):
                st.button(
                    f"{label}: {step.op.title}",
                    key=f"tool-{icon}-{key}",
                    icon=f":material/{icon}:",
                    type="tertiary",
                    disabled=not is_possible,
                    on_click=partial(_attempt, workspace, edit, place),
                )
        _rows(workspace, step.branches, place, chosen)


def _details(workspace: Workspace, step: Step, place: Place) -> None:
    st.subheader(step.op.title, anchor=False)
    st.caption(step.op.help)
    values = step.settings | {"p": step.p}

    # Narrow fields go two to a line, so that the grid stays in view above the form.
    free = None
    for key, param in {**step.op.params, "p": COMMON["p"]}.items():
        if not param.matters(values):
            continue
        if isinstance(param, Steps):
            _adder(workspace, "Add a branch", place)
            continue
        if isinstance(param, Drawn | Pair | Coefficients):
            cell = st.container()
        elif free is None:
            cell, free = st.columns(2)
        else:
            cell, free = free, None
        options = tuple(step.menu) if isinstance(param, Names) else ()
        with cell:
            field(
                _key(place), key, param, values[key], partial(_set, workspace, place, key), options
            )


def _adder(workspace: Workspace, label: str, within: Place) -> None:
    key = f"add-{_key(within)}"

    def add_and_choose(policy: Policy, op: str) -> Policy:
        policy, st.session_state.chosen_step = editing.with_step(policy, op, within)
        return policy

    def add() -> None:
        op, st.session_state[key] = st.session_state[key], None
        if op:
            _attempt(workspace, add_and_choose, op)

    st.selectbox(
        label,
        OPS,
        index=None,
        format_func=lambda name: f"{OPS[name].family} · {OPS[name].title}",
        placeholder=label,
        label_visibility="collapsed",
        key=key,
        on_change=add,
    )


def _key(place: Place) -> str:
    # An id is the user's text, and a key ends up in a CSS class.
    return "_".join(step_id.encode(errors="replace").hex() for step_id in place)
