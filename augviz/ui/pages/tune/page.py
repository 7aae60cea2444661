"""The layout of the Tune page. Each of its views has its own module, and is listed in `VIEWS`."""

from functools import partial

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.ui.pages.tune import probe, search, sweep
from augviz.ui.pages.tune.match import controls as match
from augviz.ui.pages.tune.view import choose
from augviz.ui.shared.messages import as_text, show_refusal
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.workspace import Workspace

VIEWS = {"sweep": sweep.VIEW, "match": match.VIEW, "probe": probe.VIEW, "search": search.VIEW}
"""Each name here also needs a panel in tune.html and a script in tune.js."""


def show(workspace: Workspace) -> None:
    name = _chosen(workspace)
    with st.container(horizontal=True, vertical_alignment="bottom", key="tune-head"):
        st.container().title(VIEWS[name].title, anchor=False)
        st.segmented_control(
            "View",
            list(VIEWS),
            format_func=lambda each: VIEWS[each].label,
            required=True,
            label_visibility="collapsed",
            **bound_to("tune-view", name, partial(choose, workspace, "tune_view")),
        )
    data: dict[str, object] = {}
    with st.container(horizontal=True, vertical_alignment="bottom", key="tune-controls"):
        try:
            data = VIEWS[name].controls(workspace)
        except (DataError, PolicyError) as error:
            needs_labels = isinstance(error, DataError) and name in ("probe", "search")
            advice = " Sweep and Match need no labels." * needs_labels
            st.info(as_text(f"{error}{advice}"), icon=":material/info:")
    show_refusal("tune")
    data = {"level": name if data else None, **data}
    mount("pages/tune/tune", workspace, data, within=("shared/editor/sliders",))


def _chosen(workspace: Workspace) -> str:
    """Return the view that the URL names, or else the one that the user last had open."""
    if (named := st.query_params.pop("level", None)) in VIEWS:
        choose(workspace, "tune_view", named)
    chosen = workspace.document.choices.tune_view
    return chosen if chosen and chosen in VIEWS else next(iter(VIEWS))


PAGE = Page(
    show,
    "Gather evidence on which ops help your model, and which ones hurt it.",
    has_script=True,
    needs_policy=True,
)
