"""The report that is shown after another library's pipeline has been translated to a policy."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from html import escape

import streamlit as st

from augviz.interop.importing.draft import TransformReport, Translation
from augviz.policy import Policy
from augviz.text import counted
from augviz.ui.shared.messages import as_text, reporting
from augviz.ui.shared.navigation import go_to
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_KEPT_AS = "Translated"


@dataclass
class _Shown:
    translation: Translation | None = None
    is_of_own: bool = False
    is_taken: bool = False


def offer(workspace: Workspace, translation: Translation, is_of_own: bool = False) -> None:
    """Show a translation's report. If no transform is missing, also use its policy at once."""
    shown = workspace.state(_Shown)
    shown.translation, shown.is_of_own, shown.is_taken = translation, is_of_own, False
    if not translation.missing:
        _take(workspace)


def show(workspace: Workspace) -> None:
    shown = workspace.state(_Shown)
    if not (translation := shown.translation):
        return
    counts = Counter(line.verdict for line in translation.lines)
    tally = ", ".join(
        f"{counts[each]} {each}" for each in ("equal", "near", "missing") if counts[each]
    )
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**From {translation.source}:** {tally or 'no transforms'}", width="stretch"
            )
            if not shown.is_taken:
                words = f"Leave out {counted(counts['missing'], 'transform')}, and take the rest"
                st.button(words, on_click=partial(_accept, workspace), type="primary")
            elif shown.is_of_own:
                st.button("Compare the two", on_click=partial(go_to, "compare"), type="primary")
            st.button(
                "Close" if shown.is_taken else "Cancel",
                on_click=partial(setattr, shown, "translation", None),
            )
        st.caption(as_text(translation.measurement))
        st.html(f'<table class="av-translation">{"".join(map(_row, translation.lines))}</table>')


def _row(line: TransformReport) -> str:
    cells = "".join(
        f"<td>{escape(text)}</td>" for text in (line.title, ", ".join(line.ops), line.note)
    )
    return f'<tr><td><span class="av-{line.verdict}">{line.verdict}</span></td>{cells}</tr>'


def _take(workspace: Workspace) -> None:
    shown = workspace.state(_Shown)
    if not shown.translation:
        return
    policy = Policy.from_dict(shown.translation.document)
    workspace.update(partial(_beside_own if shown.is_of_own else Document.edited, subject=policy))
    shown.is_taken = True


def _accept(workspace: Workspace) -> None:
    with reporting("viewer"):
        _take(workspace)


def _beside_own(document: Document, subject: Policy) -> Document:
    """Pin the translated policy, so that Compare shows it beside the user's own pipeline."""
    return (
        document.edited(subject)
        .also_keeping({_KEPT_AS: subject})
        .pinning(_KEPT_AS)
        .revised(shows_own=True)
    )
