"""Small images, and ways to run a policy that also show its draws."""

import subprocess
import sys
from functools import cache
from textwrap import dedent

import numpy as np

import augviz
from augviz.data.loading import Fitting, load_images
from augviz.data.opening import samples
from augviz.engine.runner import Runner
from augviz.sizes import Size


@cache
def photos(height=24, width=36, rows=6):
    """Different real pictures. Tests share a shape where they can, since each shape compiles."""
    batch = load_images(samples(), samples().photos, Fitting(Size(height, width))).images
    batch = batch[np.array([0, 3, 4, 5, 9, 11, 2, 6, 7, 10])[np.arange(rows) % 10]]
    batch.flags.writeable = False
    return batch


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def policy(*steps, **settings):
    return augviz.Policy.from_dict({"version": 1, "steps": list(steps), **settings})


def step(op, **values):
    return {"op": op, **values}


def run(images, *steps, seed=0, **settings):
    return augviz.apply(policy(*steps, **settings), images, seed=seed).numpy()


def traced(chosen, images, seed=0, epoch=0, ids=None, routed=True, is_fused=None):
    """The output, and each step's draws. As in `apply`, the GPU's schedule is fused."""
    value_range = (0, 255) if images.dtype == np.uint8 else (0, 1)
    fuse = "now" if (not routed if is_fused is None else is_fused) else "never"
    runner = Runner(chosen, images, routed=routed, value_range=value_range, fuse=fuse)
    output = runner.run(images, seed, epoch, np.arange(len(images)) if ids is None else ids)
    return np.asarray(output.images), [draw for _, draw in runner.draws(output.table)]


def draws_of(*steps, rows=2000, **options):
    """Many draws of some steps, on the shared image size."""
    return traced(policy(*steps), photos(rows=rows), **options)[1]


def distance(a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    assert a.shape == b.shape
    return np.abs(a - b).max()


def run_python(program, folder, python=sys.executable):
    """Run a program in a fresh process, and return what it printed."""
    (folder / "program.py").write_text(dedent(program), encoding="utf-8")
    done = subprocess.run([python, "program.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
