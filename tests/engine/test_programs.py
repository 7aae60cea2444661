"""Programs are shared by all policies, give a fused policy's pixels, and are let go."""

import gc
import pickle
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from cachetools import LRUCache
from helpers import distance, grid_of, noise, photos, policy, step, traced

import augviz
from augviz.data.opening import samples
from augviz.engine import long_runs, programs
from augviz.engine.programs import Definition, prepare, program
from augviz.engine.runner import Runner
from augviz.engine.stepwise import Stepwise
from augviz.kernels.pixels import Format
from augviz.ops import OPS, Kind
from augviz.pictures.grid import View
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.pipeline.from_policy.upcoming import upcoming_programs
from augviz.policy.editing import with_step
from augviz.policy.exemplars import alone, usual

GEOMETRY = [usual(op) | {"p": 0.7} for op in OPS.values() if op.is_geometric]
FLIP, ROTATE, CROP = (step(name, p=0.7) for name in ("horizontal_flip", "rotate", "crop"))
NUDGE = step("brightness", factor=0.98)


def labelled(rows=6):
    corners = noise(rows, 3, 2) % 12.0
    return {
        "images": photos(rows=rows),
        "segmentation_masks": noise(rows, 24, 36) % 5,
        "bounding_boxes": {"boxes": np.dstack([corners, corners + 9]), "labels": noise(rows, 3)},
    }


def test_no_order_subset_or_id_of_known_steps_compiles(loaded):
    others = [step("blur"), step("cutout"), step("cutmix"), step("rand_augment")]
    steps, choices = [*GEOMETRY, *others], random.Random(0)
    augviz.apply(policy(*steps, step("one_of", steps=[CROP])), labelled(), seed=0)
    loaded.clear()
    for edit in range(60):
        chosen = choices.sample(steps, choices.randrange(len(steps) + 1))
        if cut := choices.randrange(4):
            chosen[:cut] = [step("one_of", steps=chosen[:cut])] if chosen else []
        chosen = [each | {"id": f"step {edit}.{place}"} for place, each in enumerate(chosen)]
        settings = {"fit": choices.choice(["crop", "pad"]), "fill": edit}
        augviz.apply(policy(*chosen, **settings), labelled(1 + edit % 7), seed=edit)
    assert not loaded


def assert_same_when_fused(chosen, images, routed=True):
    stepwise, fused = (traced(chosen, images, routed=routed, is_fused=f)[0] for f in (False, True))
    assert distance(stepwise, fused) == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_each_warp_of_the_family_gives_the_pixels_of_a_fused_group(dtype):
    groups = [
        [FLIP, step("rotate90")],
        [FLIP, ROTATE],
        [step("zoom"), CROP],
        [CROP, ROTATE],
        [CROP, ROTATE, step("resized_crop"), step("central_crop", p=0.5)],
        [step("perspective", distortion_scale=0.1), CROP],
    ]
    images = noise(40, 24, 36, 3) if dtype is np.uint8 else noise(40, 17, 11, 1) / dtype(255)
    assert_same_when_fused(policy(*(s for group in groups for s in (*group, NUDGE))), images)


def test_every_other_op_gives_the_same_pixels_prebuilt_and_fused():
    """One branch each, so that no op hides what another did."""
    same_size = {"size": [24, 36]}
    ops = [op for op in OPS.values() if not op.is_geometric and op.kind is not Kind.CHOICE]
    branches = [usual(op) | (same_size if "size" in op.params else {}) for op in ops]
    chosen = policy(step("one_of", steps=branches), step("trivial_augment", p=0.3))
    images = noise(1500, 24, 36, 3)
    for each in Runner(chosen, images).programs:
        if not each.is_prebuilt:
            each.prebuild()
        each._call = None  # so that the prebuilt code is what runs, as in the app
    assert_same_when_fused(chosen, images)


def test_nearest_sampling_and_the_gpus_schedule_are_the_same_when_fused():
    pair = usual(OPS["flow_pair"]) | {"size": [13, 19]}
    chosen = policy(ROTATE, CROP, pair, interpolation="nearest")
    assert_same_when_fused(chosen, noise(30, 24, 36, 3))
    chosen = policy(ROTATE, CROP, step("one_of", steps=[step("mixup"), FLIP]))
    assert_same_when_fused(chosen, noise(30, 24, 36, 3), routed=False)


def test_labels_are_the_same_when_fused():
    chosen, batch = policy(FLIP, ROTATE, CROP, step("cutmix")), labelled(40)

    def run(batch):
        return augviz.apply(chosen, batch, seed=1, extras=["valid"])

    results = run(batch), tf.function(run, autograph=False)(batch)
    for stepwise, fused in zip(*map(tf.nest.flatten, results), strict=True):
        assert stepwise.dtype == fused.dtype and distance(stepwise, fused) < 1e-9


@pytest.mark.parametrize(
    ("rows", "settings"),
    [(601, {}), (3, {"size": [24, 36]}), (1, {}), (601, {"output_range": [-1, 1], "steps": []})],
)
def test_a_long_run_is_fused_meanwhile_and_keeps_its_pixels(monkeypatch, rows, settings):
    steps = [NUDGE, step("mixup"), step("rand_augment" if rows == 1 else "cutmix")]
    steps = steps if "size" in settings else [ROTATE, *steps]
    chosen, images = policy(**{"steps": steps} | settings), noise(rows, 24, 36, 3)
    monkeypatch.setattr(long_runs, "_PIXELS_SEEN", {})
    monkeypatch.setattr(long_runs, "LONG_PIXELS", 1)
    first = augviz.apply(chosen, images, seed=1)
    for _ in range(2):  # the draws and the steps may have to share one compiler
        assert distance(augviz.apply(chosen, images, seed=1), first) == 0
        for thread in threading.enumerate():
            if thread.name == "augviz compiling":
                thread.join()
    monkeypatch.setattr(Stepwise, "images", None)
    if chosen.steps:
        monkeypatch.setattr(Stepwise, "draw", None)
    assert distance(augviz.apply(chosen, images, seed=1), first) == 0


def test_evaluation_keeps_two_steps_of_one_op_apart():
    crops = step("central_crop", side=0.5), step("central_crop", side=0.8)
    fixed = augviz.apply(policy(*crops), photos(), training=False)
    assert distance(fixed, augviz.apply(policy(*crops), photos())) == 0


@pytest.mark.parametrize("shape", [(1, 1, 1, 3), (3, 5, 7, 3), (2, 4, 3, 1)])
def test_the_host_packs_pixels_as_the_graph_does(shape):
    images, format = noise(*shape)[:, ::-1], Format(shape[3], tf.uint8, (0, 255))
    words, again = [np.full(shape[:3], 2**32 - 1, np.uint32)], np.empty(shape, np.uint8)
    format.pack(images, words)
    assert distance(words[0], images @ 256 ** np.arange(shape[3])) == 0
    format.unpack(words, again)
    assert distance(again, images) == 0


def define_sum(addend, gate=None):
    if gate:
        gate.wait()
    return Definition(lambda x: [tf.sin(x) + addend], [tf.TensorSpec([3])])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mappings")
def test_the_code_of_programs_that_were_let_go_is_unmapped(monkeypatch):
    def executable_mappings():
        gc.collect()
        return Path("/proc/self/maps").read_text().count(" r-xp 00000000 00:00 ")

    monkeypatch.setattr(programs, "_LOADED", LRUCache(3))
    counts = [executable_mappings()]
    for addend in [*range(8), 0]:
        assert program(define_sum, addend)(np.zeros(3, np.float32))[0].tolist() == [addend] * 3
        counts.append(executable_mappings())
    assert counts[0] < counts[1] < counts[3] == max(counts)


def test_preparing_can_stop_waiting_and_queues_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "_COMPILERS", threading.Semaphore(1))
    gate = threading.Event()
    slow, next_one = program(define_sum, 1, gate), program(define_sum, 2, gate)
    assert prepare([slow, next_one], patience=0.01) == [slow, next_one]
    gate.set()
    assert prepare([slow]) == [] and slow.is_loaded and not next_one.is_compiled


def test_the_app_foresees_any_one_step_its_overlays_and_the_gallery():
    opening = opening_policy(samples())
    foreseen = upcoming_programs(opening, samples())
    grid = grid_of(opening, samples(), View(layers=frozenset(["boxes"])))
    runner = grid.pipeline.batch_like(grid.batch).runner
    needed = {*runner.programs, *runner.coverage_programs()}
    for name, op in OPS.items():
        longer = grid_of(with_step(opening, name)[0], samples(), View())
        needed |= set(longer.pipeline.batch_like(longer.batch).runner.programs)
        needed |= set(Runner(alone(usual(op)), photos(224, 224)).programs)
    assert needed <= set(foreseen)
    assert pickle.loads(pickle.dumps(foreseen)) == foreseen
