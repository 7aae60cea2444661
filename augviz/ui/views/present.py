"""Present: the policy and the ops, for an audience. It runs in the browser."""

from augviz.ops import OPS
from augviz.ui.components.mounting import mount
from augviz.ui.workspace import STOPS, Workspace


def show(workspace: Workspace) -> None:
    ops = [
        {"op": op.name, "name": op.title, "family": op.family} | op.told._asdict()
        for op in OPS.values()
    ]
    slide = workspace.look.slide.model_dump()
    mount("present/present", workspace, {"ops": ops, "stops": STOPS, "slide": slide})
