"""The list of steps, and the parameters of the one that is chosen."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import streamlit as st

from augviz.ops import OPS
from augviz.ops.coefficients import Coefficients
from augviz.ops.drawn import Drawn
from augviz.ops.params import Dimensions, OpNames, Steps
from augviz.policy import Policy, Step, editing
from augviz.policy.meanings import summary
from augviz.policy.steps import COMMON
from augviz.ui.shared.editor.fields import field, held
from augviz.ui.shared.messages import reporting
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    policy = workspace.document.policy
    names = dict(_widget_names(policy.steps))
    chosen = next((key for key in names if names[key] == st.session_state.get("chosen_step")), "")
    if policy.steps and not chosen:
        chosen = next((step for step in policy.steps if step.op.params), policy.steps[0]).key

    listing, details = st.columns([6, 5], gap="medium")
    with listing:
        with st.container(gap="xsmall"):
            _rows(workspace, policy.steps, names, chosen)
        if not policy.steps:
            st.caption("With no steps, the images pass through unchanged.")
        _adder(workspace, "Add a step", None, "add")
    if chosen:
        with details, st.container(border=True):
            _details(workspace, editing.step_at(policy, chosen), names[chosen])


def choose(policy: Policy, step: Step) -> None:
    st.session_state.chosen_step = dict(_widget_names(policy.steps))[step.key]


def _widget_names(steps: Sequence[Step], within: str = "") -> Iterator[tuple[str, str]]:
    """By key. They follow a step when it moves, and with them the focus and the choice."""
    for step in steps:
        # An id is the user's text, and a widget's key ends up in a CSS class.
        name = within + step.id.encode(errors="replace").hex()
        yield step.key, name
        yield from _widget_names(step.branches, f"{name}_")


def _set(workspace: Workspace, step: Step, key: str, value: Any) -> None:
    if key == "table" and step.table:
        workspace.edit(lambda policy: editing.with_table(policy, step, value))
    else:
        workspace.edit(lambda policy: editing.with_values(policy, step, **{key: value}))


def _attempt(workspace: Workspace, edit: Callable[..., Policy], argument: Any) -> None:
    with reporting("editor"):
        workspace.edit(lambda policy: edit(policy, argument))


def _rows(workspace: Workspace, steps: Sequence[Step], names: dict[str, str], chosen: str) -> None:
    for number, step in enumerate(steps):
        key, is_branch = names[step.key], "." in step.key
        kind = ("-chosen" if step.key == chosen else "") + ("-branch" if is_branch else "")
        with st.container(
            horizontal=True,
            vertical_alignment="center",
            gap="xsmall",
            wrap=False,
            key=f"step{kind}-{key}",
        ):
            switch = held(f"on-{key}", step.enabled, partial(_set, workspace, step, "enabled"))
            st.toggle(f"{step.op.title} is on", label_visibility="collapsed", **switch)
            st.button(
                (f":gray[{number}] &nbsp;" if is_branch else "")
                + f"**{step.op.title}** &nbsp; :gray[{summary(step)} ]",
                key=f"choose-{key}",
                type="tertiary",
                width="stretch",
                on_click=partial(st.session_state.update, chosen_step=key),
            )
            for label, icon, edit, is_possible in (
                ("Move up", "arrow_upward", partial(editing.with_step_moved, by=-1), number > 0),
                (
                    "Move down",
                    "arrow_downward",
                    partial(editing.with_step_moved, by=1),
                    step is not steps[-1],
                ),
                ("Remove", "close", editing.without_step, len(steps) > 1 or not is_branch),
            ):
                st.button(
                    f"{label}: {step.op.title}",
                    key=f"tool-{icon}-{key}",
                    icon=f":material/{icon}:",
                    type="tertiary",
                    disabled=not is_possible,
                    on_click=partial(_attempt, workspace, edit, step),
                )
        _rows(workspace, step.branches, names, chosen)


def _details(workspace: Workspace, step: Step, name: str) -> None:
    st.subheader(step.op.title, anchor=False)
    st.caption(step.op.help)
    values = step.settings | {"p": step.p}

    # Narrow fields go two to a line, so that the grid stays in view above the form.
    free = None
    for key, param in {**step.op.params, "p": COMMON["p"]}.items():
        if not param.matters(values):
            continue
        if isinstance(param, Steps):
            _adder(workspace, "Add a branch", step, f"add-{name}")
            continue
        if isinstance(param, Drawn | Dimensions | Coefficients):
            cell = st.container()
        elif free is None:
            cell, free = st.columns(2)
        else:
            cell, free = free, None
        options = tuple(step.menu) if isinstance(param, OpNames) else ()
        with cell:
            field(name, key, param, values[key], partial(_set, workspace, step, key), options)


def _adder(workspace: Workspace, label: str, within: Step | None, key: str) -> None:
    def add_and_choose(policy: Policy, op: str) -> Policy:
        policy, step = editing.with_step(policy, op, within)
        choose(policy, step)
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
