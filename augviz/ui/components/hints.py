"""What the policy's lint has to say."""

from html import escape

import streamlit as st

from augviz.analysis.lint import lint
from augviz.analysis.sources import working_size
from augviz.errors import PolicyError
from augviz.ui.joints import has_inferred_pairs
from augviz.ui.workspace import Workspace

_INFERRED = (
    "The policy had no flip_pairs, so they were taken from the joints' names. Download it to "
    "train with them: without, a mirrored left hand stays labelled left."
)


def hints_for(workspace: Workspace) -> list[str]:
    policy, collection = workspace.policy, workspace.collection
    has_keypoints = "keypoints" in collection.first_layers | workspace.look.layers
    inferred = [_INFERRED] * (has_inferred_pairs(workspace) and not collection.is_built_in)
    try:
        return lint(policy, working_size(policy, collection), has_keypoints) + inferred
    except PolicyError:  # the steps do not fit the images' size, as the grid says
        return []


def show(workspace: Workspace) -> None:
    slot = st.empty()  # always there, so that widgets below keep their place and their focus
    if items := "".join(f"<li>{escape(hint)}</li>" for hint in hints_for(workspace)):
        slot.html(f'<ul class="av-hints" aria-label="Hints on the policy">{items}</ul>')
