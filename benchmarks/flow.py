"""`flow_pair` beside the same work in OpenCV and NumPy on one process a core."""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from routes import compare
from throughput import peer_python, peers_rate

import augviz
from augviz.data.opening import sample_pair
from augviz.environment import configure_tensorflow

BATCH, SPATIAL = 8, ("translate", "rotate", "zoom", "squeeze")


def rate(policy, batch, seconds):
    started, pairs = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        pairs += len(augviz.apply(policy, batch)["flow"])
    return pairs / elapsed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    configure_tensorflow()
    import tensorflow as tf

    full = augviz.Policy.preset("flying_chairs")
    (step,) = full.to_dict()["steps"]
    step |= {frame: {k: v for k, v in step[frame].items() if k in SPATIAL} for frame in "ab"}
    spatial = augviz.Policy.preset("none", steps=[step])
    (photo,) = sample_pair().photos
    second, flow, _ = sample_pair().labels(photo, paint=False).motion
    pair = {"images": sample_pair().image(photo), "images_b": second, "flow": flow}
    given = {key: np.stack([part] * BATCH) for key, part in pair.items()}
    floats = {key: np.float32(given[key] / 255) for key in ("images", "images_b")}
    with ExitStack() as stack:
        np.savez(file := Path(stack.enter_context(tempfile.TemporaryDirectory()), "b.npz"), **given)
        command, pipe = (
            [peer_python(), Path(__file__).with_name("flow_peer.py"), file],
            subprocess.PIPE,
        )
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        start = partial(
            subprocess.Popen, command, stdin=pipe, stdout=pipe, text=True, env=environment
        )
        workers = [stack.enter_context(start()) for _ in range(os.cpu_count())]
        for name, arrays in (("uint8", given), ("float32", given | floats)):
            batch = tf.nest.map_structure(tf.constant, arrays)
            contenders = {
                "OpenCV and NumPy, spatial": partial(peers_rate, workers, name),
                "augviz, spatial": partial(rate, spatial, batch),
                "augviz, flying_chairs": partial(rate, full, batch),
            }
            compare(f"Pairs of {name}", contenders, options)


if __name__ == "__main__":
    main()
