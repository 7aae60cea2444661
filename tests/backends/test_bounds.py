"""No input makes a kernel read or write outside its arrays."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="it needs mprotect")
def test_every_kernel_stays_inside_under_bounds_checking():
    command = [sys.executable, "-X", "faulthandler", Path(__file__).with_name("fuzzing.py")]
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(command, env=checking, capture_output=True, text=True)
    assert (done.stdout, done.stderr[-2000:]) == ("6000\n", "")
