import json
from functools import partial

import pytest
from helpers import policy, step

from augviz.data.opening import samples
from augviz.ui import routes
from augviz.ui.actions import ACTIONS
from augviz.ui.actions.answers import Ask
from augviz.ui.activity import STOPWATCH
from augviz.ui.workspace import Workspace


@pytest.mark.parametrize("name", ["costs", "versus", "step_times"])
def test_a_measurement_answers_busy_while_another_runs(name):
    workspace = Workspace(policy(step("invert"), size=[24, 36]), samples())
    with STOPWATCH:
        response = routes._run(partial(ACTIONS[name].answer, workspace, Ask()))
    assert (response.status_code, json.loads(response.body)) == (200, {"busy": True})
