"""Small images, and ways to run a policy that also show its draws."""

import subprocess
import sys
from functools import cache
from textwrap import dedent

import numpy as np
import tensorflow as tf

import augviz
from augviz.data.loading import Fitting, load_images
from augviz.data.opening import samples
from augviz.engine.job import Job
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


def traced(chosen, images, seed=0, epoch=0, ids=None, routed=True):
    """The output, and each step's draws."""
    images = tf.constant(images)
    value_range = (0, 255) if images.dtype == tf.uint8 else (0, 1)
    job = Job(chosen, images, routed=routed, value_range=value_range, is_settled=True)
    ids = np.arange(len(images)) if ids is None else ids
    output = job.run(images, *(tf.constant(value, tf.int64) for value in (seed, epoch, ids)))
    return output.images.numpy(), [draw for _, draw in job.draws(output)]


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
