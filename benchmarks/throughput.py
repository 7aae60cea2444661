"""`apply` beside Albumentations on one process a core, in interleaved rounds.

Albumentations gets its best case: each worker holds its own batch and hands nothing back.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from peer import rate
from workloads import BATCH, SIDE, STEPS, labels

import augviz
from augviz.data.loading import Fitting, load_images
from augviz.data.opening import samples
from augviz.environment import configure_tensorflow
from augviz.sizes import Size

HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-peers"


def peer_python():
    """The peers live in an environment of their own, so that they are no dependency of ours."""
    python = PEERS / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "albumentations==2.0.8"], check=True)
    return python


def peers_rate(workers, name, seconds):
    for worker in workers:
        print(name, seconds, file=worker.stdin, flush=True)
    return sum(float(worker.stdout.readline()) for worker in workers)


def labelled(batch):
    boxes, classes, masks = labels()
    found = {"boxes": boxes, "labels": classes}
    return {"images": batch, "bounding_boxes": found, "segmentation_masks": masks[..., None]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    configure_tensorflow()
    import tensorflow as tf

    photos = load_images(samples(), samples().photos, Fitting(Size(SIDE, SIDE))).images
    batch = photos[np.arange(BATCH) % len(photos)]
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "batch.npy")
        np.save(file, batch)
        command, pipe = [peer_python(), HERE / "peer.py", file], subprocess.PIPE
        environment = os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1", "OMP_NUM_THREADS": "1"}
        start = partial(subprocess.Popen, command, stdin=pipe, stdout=pipe, text=True)
        workers = [stack.enter_context(start(env=environment)) for _ in range(os.cpu_count())]

        print("Images a second: augviz on a tensor, augviz on an array, Albumentations; ratios")
        for name in options.workloads or STEPS:
            steps, given = STEPS[name], labelled(batch) if name.endswith("_labels") else batch
            run = partial(augviz.apply, augviz.Policy.from_dict({"version": 1, "steps": steps}))
            contenders = [
                partial(rate, run, tf.nest.map_structure(tf.constant, given)),
                partial(rate, run, given),
                partial(peers_rate, workers, name),
            ]
            rates = [[go(options.seconds) for go in contenders] for _ in range(1 + options.rounds)]
            rates = np.array(rates[1:])  # the first round compiles
            ratios = np.percentile(rates[:, :2] / rates[:, 2:], [50, 0, 100], axis=0).T
            print(
                f"{name:14}",
                *(f"{value:7,.0f}" for value in np.median(rates, axis=0)),
                *("  {:.2f}× ({:.2f} to {:.2f})".format(*ratio) for ratio in ratios),
            )


if __name__ == "__main__":
    main()
