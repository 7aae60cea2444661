"""Explore: move a slider and see the images change."""

from augviz.ui.pages.explore import images
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.viewer import viewer
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    viewer.show(workspace, "explore")
    images.show(workspace)


PAGE = Page(
    show,
    "Move any slider, and see at once what your model would be shown in training.",
    has_script=True,
)
