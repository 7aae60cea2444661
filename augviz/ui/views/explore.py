"""Explore: move a slider and see the images change."""

import streamlit as st

from augviz.ui.components import editor, images, stage
from augviz.ui.workspace import Workspace


def show(workspace: Workspace) -> None:
    stage.show(workspace)
    policy_column, images_column = st.columns([3, 1], gap="large")
    with policy_column:
        editor.show(workspace)
    with images_column:
        images.show(workspace)
