"""The editor of a user's own pipeline: its steps, their numbers, and its code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from augviz.errors import DataError
from augviz.interop.messages import Edits, Number, Transform
from augviz.interop.own import OwnPipeline
from augviz.ui.shared.editor import hints, translation
from augviz.ui.shared.editor.fields import held
from augviz.ui.shared.messages import as_text, reporting, show_refusal
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_ACROSS = 3


def chooser(workspace: Workspace) -> None:
    if not (own := workspace.document.own):
        return
    titles = {True: as_text(own.code.title), False: "An augviz policy"}
    st.segmented_control(
        "What is shown",
        titles,
        format_func=titles.__getitem__,
        required=True,
        label_visibility="collapsed",
        **held("shows-own", workspace.document.shows_own, partial(switch, workspace)),
    )


def switch(workspace: Workspace, shows_own: bool) -> None:
    workspace.update(lambda document: document.revised(shows_own=shows_own))


def show(workspace: Workspace, own: OwnPipeline) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="policy"):
        st.header(f"{own.loaded.outline.library} pipeline", anchor=False)
        chooser(workspace)
        st.button(
            "Discard edits",
            icon=":material/undo:",
            on_click=partial(_edit, workspace, lambda own: replace(own, edits=Edits())),
            disabled=own.edits == Edits(),
        )
        st.button(
            "Translate to a policy",
            icon=":material/translate:",
            on_click=partial(_translate, workspace, own),
        )
    show_refusal("editor")
    translation.show(workspace)
    hints.show(workspace.document)
    steps, code = st.tabs(["Steps", "Code"], key="own_tab", on_change="rerun")
    with steps:
        for transform in own.loaded.outline.transforms if steps.open else ():
            _step(workspace, own, transform)
    if code.open:
        with code:
            _code(own)


def _translate(workspace: Workspace, own: OwnPipeline) -> None:
    with reporting("editor"):
        translation.offer(workspace, own.translated(), is_of_own=True)


def _step(workspace: Workspace, own: OwnPipeline, transform: Transform) -> None:
    key, is_converter = transform.key, transform.key in own.loaded.habits.converters

    def set_on(on: bool) -> None:
        _edit(workspace, lambda own: own.switched(key, on))

    with st.container(border=True):
        head, body = st.columns([1, _ACROSS], gap="medium", vertical_alignment="center")
        head.toggle(
            f"**{key}. {as_text(transform.name)}**",
            disabled=is_converter,
            help=as_text(transform.help),
            **held(f"own-{key}", key not in own.edits.off, set_on),
        )
        if is_converter:
            body.caption("It only converts, and later steps depend on that.")
        numbers = [] if is_converter else [own.numbers[each.id] for each in transform.numbers]
        for first in range(0, len(numbers), _ACROSS):
            for column, number in zip(
                body.columns(_ACROSS, gap="medium"), numbers[first:], strict=False
            ):
                with column:
                    _slider(workspace, own.version, number)
        for branch in transform.branches:
            _step(workspace, own, branch)


def _slider(workspace: Workspace, version: int, number: Number) -> None:
    def set_value(value: Any) -> None:
        ends = value if isinstance(value, tuple) else [value]
        _edit(workspace, lambda own: own.with_numbers({number.id: ends}))

    kind = int if number.step == 1 else float
    low, high, step, *ends = map(kind, (number.low, number.high, number.step, *number.ends))
    value = tuple(ends) if ends[1:] else ends[0]
    state = held(f"own-{version}-{number.id}", value, set_value)
    st.slider(as_text(number.name), low, high, step=step, format="%.4g", **state)


def _code(own: OwnPipeline) -> None:
    try:
        st.code(own.as_code(), "python")
    except DataError as error:
        st.error(as_text(str(error)), icon=":material/error:")
    st.caption("With your edits. The file itself is never changed, and saving it loads it again.")


def _edit(workspace: Workspace, change: Callable[[OwnPipeline], OwnPipeline]) -> None:
    def edited(document: Document) -> Document:
        return document.edited(change(document.own.current())) if document.own else document

    workspace.update(edited)
