"""A script ends although TensorFlow's threads are still reading ahead in Python."""

import signal
import subprocess
import sys

import pytest
from folders import made
from helpers import photos

PROGRAM = """
import sys
import augviz, numpy as np, tensorflow as tf

policy = augviz.Policy.preset("none", size=[96, 96], steps=[{"op": "rotate"}])
arrays = tf.data.Dataset.from_tensor_slices(np.zeros((64, 200, 200, 3), "uint8"))
feeds = [
    augviz.augment_dataset(data, policy, batch_size=16).repeat()
    for data in (augviz.open_dataset("."), arrays)
]
held = [iter(feed) for feed in feeds]
for iterator in held:
    next(iterator)
if sys.argv[1] == "loop":
    for number, batch in enumerate(feeds[0]):
        next(held[1])
        if number == 3:
            print("looping", flush=True)
"""


@pytest.mark.parametrize(("how", "status"), [("end", 0), ("loop", -signal.SIGINT)])
def test_a_script_that_holds_iterators_exits_at_its_end_and_on_ctrl_c(tmp_path, how, status):
    made(tmp_path, {f"{n}.jpg": photos(480, 640)[n % 6] for n in range(64)})
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, how],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell has its background jobs ignore Ctrl+C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as script:
        try:
            if script.stdout.readline():
                script.send_signal(signal.SIGINT)
            errors = script.communicate(timeout=60)[1]
        finally:
            script.kill()
    assert script.returncode == status, errors[-3000:]
    assert errors.count("Traceback") == (how == "loop"), errors[-3000:]
