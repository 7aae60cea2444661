"""The controls of the Sweep view, which shows a grid of previews for two parameters."""

from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import Any

import streamlit as st

from augviz.policy.editing import with_step
from augviz.tuning.sweep import Sweep, axes
from augviz.ui.pages.tune.view import View, choose, undo
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.workspace import Workspace

_COUNTS = (1, 2, 4)


def controls(workspace: Workspace) -> dict[str, object]:
    titles = {axis.name: axis.title for axis in axes(workspace.document.policy)}
    if len(titles) < 2:
        st.markdown("A sweep needs a policy with two numbers to vary.", width="content")
        add = partial(workspace.edit, lambda own: with_step(own, "rand_augment")[0])
        st.button("Add RandAugment", on_click=add, type="primary")
        return {}
    choices = workspace.document.choices

    def pick(label: str, name: str, options: list[Any], **more: Any) -> Any:
        value = getattr(choices, name) if getattr(choices, name) in options else options[0]
        st.selectbox(
            label, options, **bound_to(name, value, partial(choose, workspace, name)), **more
        )
        return value

    axis = partial(pick, format_func=titles.__getitem__, width=260)
    down = axis("Down", "sweep_down", list(titles))
    across = axis("Across", "sweep_across", [name for name in titles if name != down])
    count = pick("Images a cell", "sweep_count", list(_COUNTS), width=110)
    page = choices.sweep_page % -(-len(workspace.document.collection.photos) // count)
    turn = partial(choose, workspace, "sweep_page", page + 1)
    st.button("Other images", icon=":material/shuffle:", on_click=turn)
    undo(workspace)

    def sheet() -> bytes:
        document, file = workspace.document, BytesIO()
        view = replace(document.view.for_grid(quick=False), count=count, page=page)
        swept = Sweep.of(document.policy, down, across)
        swept.sheet(swept.pictures(document.policy, document.collection, view)).save(file, "PNG")
        return file.getvalue()

    offer(workspace, "PNG", "sweep.png", sheet)
    return {"ask": {"down": down, "across": across, "count": count, "page": page}}


VIEW = View("Sweep · instant", "Two settings, side by side", controls)
