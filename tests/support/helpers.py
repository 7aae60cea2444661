"""Small test images, and helpers that run a policy and expose its draws."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from textwrap import dedent

import numpy as np

import augviz
from augviz.backends import NUMBA, Backend
from augviz.backends.images import Format
from augviz.data.loading.previews import load_images
from augviz.data.samples import Fitting
from augviz.data.sources.opening import samples
from augviz.debugging.case import load_case
from augviz.debugging.filmstrip import Filmstrip
from augviz.engine.draws import DrawKeys, draw
from augviz.engine.plan import plan_for_sizes
from augviz.engine.run import Run
from augviz.pictures.grid import Grid
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.policy import VERSION
from augviz.sizes import Size
from augviz.ui.state.launch import SAMPLES_SEED

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released"
"""Files that users could have stored with a released version. They never change."""
EAGER, ROUTED, BATCHED = (Backend("tensorflow", own) for own in ("eager", "routed", "batched"))


@cache
def photos(height=24, width=36, rows=6):
    """Return a read-only batch of different real photos."""
    batch = load_images(samples(), samples().photos, Fitting(Size(height, width)))
    batch = batch[np.array([0, 3, 4, 5, 9, 11, 2, 6, 7, 10])[np.arange(rows) % 10]]
    batch.flags.writeable = False
    return batch


def first_page(seed=SAMPLES_SEED):
    """Return the whole photos and the ids of the grid that the app opens with."""
    page = samples().shuffled(seed)
    images = [samples().picture(photo) for photo in page]
    return {"images": images, "ids": [photo.id for photo in page]}


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def policy(*steps, **settings):
    """Return a policy of the current version.

    Given a `size` but no `source_size` or `version`, it fits images to that size before the steps.
    """
    fits_first = "version" not in settings and settings.get("source_size") is None
    if fits_first and settings.get("size") is not None:
        settings["source_size"] = settings["size"]
    return augviz.Policy.from_dict({"version": VERSION, "steps": list(steps), **settings})


def on_photos(*steps, size=(24, 36), **settings):
    """Return a policy whose steps see the whole photo."""
    return policy(*steps, version=VERSION, size=size, **settings)


def step(op, **values):
    return {"op": op, **values}


def run(images, *steps, seed=0, **settings):
    return augviz.apply(policy(*steps, **settings), images, seed=seed)


def traced(chosen, images, seed=0, epoch=0, ids=None, backend=NUMBA):
    """Return the output images and each step's draws."""
    format = Format(images.dtype, images.shape[3], (0, 255) if images.dtype == np.uint8 else (0, 1))
    plan = plan_for_sizes(chosen, {images.shape[1:3]}, format.channels, is_lean=False)
    ids = np.arange(len(images)) if ids is None else np.asarray(ids)
    draws = draw(plan, DrawKeys(seed, epoch, ids), np.array([images.shape[1:3]], float))
    output = Run(plan, draws, backend, format).output({"image": images}, None)
    return np.asarray(output.layers["image"]), [draws.of(step) for step in plan.steps]


def draws_of(*steps, rows=2000, **options):
    """Return many draws of some steps, at the default size of `photos`."""
    return traced(policy(*steps), photos(rows=rows), **options)[1]


def drawn_for(chosen, size, rows, training_step=0, boxes=None):
    """Return the draws of a policy's first step, for images of the given size."""
    plan, names = plan_for_sizes(chosen, {size}, 3), DrawKeys(0, 0, np.arange(rows), training_step)
    return draw(plan, names, np.array([size], float), boxes).of(plan.steps[0])


def grid_of(chosen, collection, view):
    return Grid(PolicyPipeline.on(chosen, collection), collection, view)


def film_of(chosen, collection, seed, picks, layers=(), changes=None):
    pipeline = PolicyPipeline.on(chosen, collection)
    return Filmstrip(
        pipeline, load_case(pipeline, collection, seed, picks, layers), layers, changes or {}
    )


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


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
