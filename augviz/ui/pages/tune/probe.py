"""The controls of the Probe view, which shows the ops that harm the classes."""

import json

from augviz.tuning.probe import findings
from augviz.ui.pages.tune import judge, tasks, training
from augviz.ui.pages.tune.view import View, undo
from augviz.ui.shared.downloads import offer
from augviz.ui.state.workspace import Workspace


def controls(workspace: Workspace) -> dict[str, object]:
    if training.about_the_data(workspace, "probe").class_names:
        judge.controls(workspace, "probe")
    undo(workspace)
    is_primary = True
    if probed := tasks.probed_in(workspace):
        size, concluded = tasks.start_size(workspace), tasks.conclusion_of(workspace, probed)
        is_primary = not tasks.next_step(probed, concluded)

        def results() -> str:
            found = findings.findings(probed, size) | {"conclusion": concluded.sentence}
            return json.dumps(found, indent=2)

        offer(workspace, "Results", "probe.json", results)
    return training.run_or_cancel(workspace, "probe", "Run probe", is_primary)


VIEW = View("Probe · minutes", "Which ops hurt your classes", controls)
