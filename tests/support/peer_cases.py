"""Cases that need PyTorch. It is only among the peers and slow to load, so one process runs all."""

import json
import re
import subprocess
import sys

import pytest
from helpers import ROOT


def _names_in(folder):
    return [
        f"{file.stem}.{name}"
        for file in sorted(folder.glob("*.py"))
        for name in re.findall(r"^def case_(\w+)", file.read_text("utf-8"), re.M)
    ]


def cases_in(cases):
    """A fixture with the traceback, if any, of each selected case, and the test that reads it."""

    @pytest.fixture(scope="module")
    def failures(peers, tmp_path_factory, request):
        own = (item for item in request.session.items if item.module is request.module)
        folder, names = tmp_path_factory.mktemp("cases"), [i.callspec.params["name"] for i in own]
        paths = json.dumps([str(cases), str(ROOT), *sys.path])
        command = [peers, "-P", ROOT / "tests/support/run_cases.py", paths, *names]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads((folder / "failures.json").read_text("utf-8"))

    @pytest.mark.parametrize("name", _names_in(cases))
    def test_case(failures, name):
        if failures[name]:
            pytest.fail(failures[name], pytrace=False)

    return failures, test_case
