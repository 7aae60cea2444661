"""Present: show the policy and the ops to an audience. present.js draws the page."""

from augviz.ops import OPS
from augviz.policy.steps import walk
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.state.view import STOPS
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace) -> None:
    used = {step.op for step in walk(workspace.document.policy.steps) if step.enabled}
    ops = [
        {"op": op.name, "name": op.title, "isUsed": op in used}
        | op.lay_description._replace(caption="")._asdict()
        for op in sorted(OPS.values(), key=lambda op: op not in used)
    ]
    slide = workspace.document.view.slide.model_dump()
    mount(
        "pages/present/present",
        workspace,
        {"ops": ops, "stops": STOPS, "slide": slide, "hasPinned": bool(workspace.document.pinned)},
    )


PAGE = Page(
    show,
    "Show an audience what happens to the pictures, and why.",
    has_script=True,
    needs_policy=True,
)
