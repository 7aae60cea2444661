"""Compare: a pinned policy beside the one that is being edited."""

from augviz.ui.shared.navigation import Page
from augviz.ui.shared.viewer import viewer
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    viewer.show(workspace, "compare")


PAGE = Page(
    show,
    "Pin a policy as A, change B, and see both on the same pictures with the same random draws.",
    has_script=True,
    compares=True,
)
