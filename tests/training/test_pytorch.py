"""`TorchDataset`, `Transform` and the examples for PyTorch.

PyTorch is only among the peers, and takes seconds to load, so one process there runs all the cases
in torch_cases/.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

CASES = Path(__file__).with_name("torch_cases")
NAMES = [
    f"{file.stem}.{name}"
    for file in sorted(CASES.glob("*.py"))
    for name in re.findall(r"^def case_(\w+)", file.read_text("utf-8"), re.M)
]


@pytest.fixture(scope="module")
def failures(peers, tmp_path_factory, request):
    """Of the cases that were selected."""
    own = (item for item in request.session.items if item.module is request.module)
    folder, names = tmp_path_factory.mktemp("torch"), [i.callspec.params["name"] for i in own]
    command = [peers, CASES / "run.py", json.dumps([str(ROOT), *sys.path]), *names]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder / "failures.json").read_text("utf-8"))


@pytest.mark.parametrize("name", NAMES)
def test_case(failures, name):
    if failures[name]:
        pytest.fail(failures[name], pytrace=False)
