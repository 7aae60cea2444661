import json
from functools import partial

import pytest
from helpers import policy, step

from augviz.data.sources.opening import samples
from augviz.ui.server import routes
from augviz.ui.server.shell import load_page
from augviz.ui.shared.actions import ACTIONS, ActionRequest
from augviz.ui.shared.activity import TIMING_LOCK
from augviz.ui.state.launch import Launch
from augviz.ui.state.workspace import Workspace


@pytest.mark.parametrize(
    ("page", "name"), [("explore", "costs"), ("compare", "versus"), ("inspect", "step_times")]
)
def test_a_measurement_answers_busy_while_another_runs(page, name):
    load_page(page)
    workspace = Workspace(Launch(policy(step("invert"), size=[24, 36]), samples()))
    with TIMING_LOCK:
        response = routes._run(partial(ACTIONS[name].answer, workspace, ActionRequest()))
    assert (response.status_code, json.loads(response.body)) == (200, {"busy": True})
