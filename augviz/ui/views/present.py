"""Present: the policy and the ops, for an audience. It runs in the browser."""

from augviz.ops import OPS
from augviz.policy.policy import steps_of
from augviz.policy.steps import walk
from augviz.ui.components.mounting import mount
from augviz.ui.workspace import STOPS, Workspace


def show(workspace: Workspace) -> None:
    used = {step.op for step in walk(steps_of(workspace.policy)) if step.enabled}
    ops = [
        {"op": op.name, "name": op.title, "isUsed": op in used} | op.told._asdict()
        for op in sorted(OPS.values(), key=lambda op: op not in used)
    ]
    slide = workspace.look.slide.model_dump()
    mount(
        "present/present",
        workspace,
        {"ops": ops, "stops": STOPS, "slide": slide, "hasPinned": bool(workspace.pinned)},
    )
