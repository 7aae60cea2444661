"""What `TorchDataset` does unasked about epochs, splits and kinds of image.

PyTorch is only among the peers, and takes seconds to load, so one process there runs all cases.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

CASES = Path(__file__).with_name("torch_cases.py")
NAMES = [
    line[4 : line.index("(")]
    for line in CASES.read_text("utf-8").splitlines()
    if line.startswith("def case_")
]
pytestmark = pytest.mark.xdist_group("torch_cases")


@pytest.fixture(scope="module")
def failures(peers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torch_cases")
    command = [peers, CASES, json.dumps([str(ROOT), *sys.path])]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads((folder / "failures.json").read_text("utf-8"))


@pytest.mark.parametrize("name", NAMES)
def test_case(failures, name):
    assert not failures[name], failures[name]
