"""`augviz write`, beside a script that uses Albumentations and OpenCV on all cores."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from file_sets import SETS
from rounds import HERE, compare, peers_python

STEPS = [
    {"op": "horizontal_flip", "p": 0.5},
    {"op": "affine", "scale": [0.8, 1.2], "degrees": [-15, 15], "x": [-0.1, 0.1], "y": [-0.1, 0.1]},
    {"op": "enhance", "brightness": [0.6, 1.4], "contrast": [0.6, 1.4], "saturation": [0.6, 1.4]},
]


def timed(command, output, images):
    """The whole command, with its start."""

    def go(_seconds):
        shutil.rmtree(output, ignore_errors=True)
        started, quiet = time.perf_counter(), os.environ | {"NO_ALBUMENTATIONS_UPDATE": "1"}
        subprocess.run(command, check=True, capture_output=True, cwd=HERE, env=quiet)
        seconds = time.perf_counter() - started
        assert len(list(output.rglob("*.jpg"))) == images
        return images / seconds

    return go


def measure(name, folder, options):
    data, output, policy = folder / "data", folder / "out", folder / "policy.json"
    data.mkdir()
    images, copies = len(SETS[name].written(data)) * options.copies, str(options.copies)
    policy.write_text(json.dumps({"version": 3, "steps": STEPS}))
    ours = [sys.executable, "-m", "augviz", "write", data, "--policy", policy, "--copies", copies]
    commands = {
        "Albumentations and OpenCV": [peers_python(), "-m", "peers.write", data, copies, output],
        "augviz write": [*ours, "-o", output],
    }
    contenders = {title: timed(own, output, images) for title, own in commands.items()}
    compare(f"{name}: {images:,} images", contenders, options.rounds, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"of {', '.join(SETS)}. Default: all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, default=3)
    given = parser.parse_args()
    for chosen in given.sets or SETS:
        with tempfile.TemporaryDirectory() as temporary:
            measure(chosen, Path(temporary), given)
