"""Explore: move a slider and see the images change."""

import streamlit as st

from augviz.ui.pages.explore import images
from augviz.ui.shared.editor import editor
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.stage import stage
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    stage.show(workspace, "explore")
    policy_column, images_column = st.columns([3, 1], gap="large")
    with policy_column:
        editor.show(workspace)
    with images_column:
        images.show(workspace)


PAGE = Page(show, has_script=True)
