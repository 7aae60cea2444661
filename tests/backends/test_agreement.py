"""Every way to run a policy gives the same picture."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from helpers import BATCHED, EAGER, ROUTED, distance, noise, on_photos, photos, policy, step, traced
from scipy import ndimage

import augviz
from augviz.engine.plan import plan_for, plan_for_sizes
from augviz.ops import OPS, Kind
from augviz.policy.examples import usual
from augviz.policy.presets import PRESETS

FLIP, ROTATE, CROP = (step(name, p=0.7) for name in ("horizontal_flip", "rotate", "crop"))
# Chained, a level's difference can cross a threshold of the next op.
SINGLE = {"num_layers": 1, "chain_depth": 1, "size": [24, 36], "contrast": 1, "saturation": 1}


def alone(op):
    return usual(op) | {key: value for key, value in SINGLE.items() if key in op.params}


def labelled(rows=6):
    corners = noise(rows, 3, 2) % 12.0
    return {
        "images": photos(rows=rows),
        "segmentation_masks": noise(rows, 24, 36) % 5,
        "bounding_boxes": {"boxes": np.dstack([corners, corners + 9]), "labels": noise(rows, 3)},
    }


@pytest.mark.parametrize("backend", [ROUTED, BATCHED], ids=lambda own: own.schedule)
def test_every_op_compiled_by_xla_is_within_a_level_of_numba(backend):
    """One branch each, so that no op hides what another did."""
    ops = [op for op in OPS.values() if op.kind is not Kind.CHOICE]
    for part in (ops[start : start + 15] for start in range(0, len(ops), 15)):
        chosen = policy(step("one_of", steps=list(map(alone, part))))
        (ours, (draw,)), (theirs, _) = (
            traced(chosen, photos(rows=200), **how) for how in ({}, {"backend": backend})
        )
        for number, op in enumerate(part):
            rows = draw.values["choice"] == number
            assert distance(ours[rows], theirs[rows]) <= 1, op.name


@pytest.mark.parametrize("backend", [ROUTED, BATCHED], ids=lambda own: own.schedule)
@pytest.mark.parametrize("name", ["rand_augment", "aug_mix"])
def test_a_table_compiled_by_xla_is_too(name, backend):
    chosen = policy(alone(OPS[name]) | ({"mixture_width": 1} if name == "aug_mix" else {}))
    images = photos(rows=80)
    assert distance(traced(chosen, images)[0], traced(chosen, images, backend=backend)[0]) <= 1


@pytest.mark.parametrize("border", ["constant", "edge", "reflect"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_any_group_of_warps(dtype, border):
    rng, moves = np.random.default_rng(0), [usual(op) for op in OPS.values() if op.is_geometric]
    images = noise(8, 23, 37, 3) if dtype is np.uint8 else noise(8, 17, 11, 1) / dtype(255)
    for _ in range(15):
        chosen = policy(*(each | {"p": 0.7} for each in rng.choice(moves, 3)), border=border)
        ours, theirs = (traced(chosen, images, **how)[0] for how in ({}, {"backend": EAGER}))
        # Near a perspective's horizon, a border shows points too far off for float32.
        apart = abs(ours / 1 - theirs) > (1 if dtype is np.uint8 else 1 / 255)
        assert apart.mean() <= 0.005 * (border != "constant"), chosen


@pytest.mark.parametrize("radius", [1, 2, 3, 4])
def test_each_median_is_scipys(radius):
    images, side = noise(2, 19, 45, 3), 2 * radius + 1
    expected = ndimage.median_filter(images, (1, side, side, 1), mode="nearest")
    assert distance(traced(policy(step("median_blur", radius=radius)), images)[0], expected) == 0


def test_labels_are_the_same_in_a_graph():
    chosen, batch = policy(FLIP, ROTATE, CROP, step("cutmix")), labelled(40)

    def run(batch):
        return augviz.apply(chosen, batch, seed=1, extras=["valid"])

    ours, theirs = run(batch), tf.function(run, autograph=False)(batch)
    assert distance(ours.pop("images"), theirs.pop("images")) <= 1
    for one, other in zip(*map(tf.nest.flatten, (ours, theirs)), strict=True):
        assert other.dtype == one.dtype and distance(one, other) < 1e-9


def test_random_policies_are_recorded_and_keep_their_pixels_at_any_size():
    rng, apart = np.random.default_rng(0), ("elastic", "copy_paste", "flow_pair", "pad")
    steps = [usual(op) for op in OPS.values() if op.name not in apart]
    recorded = 0
    for seed in range(60):
        chosen = on_photos(
            *(each | {"p": rng.choice([0.5, 1]).item()} for each in rng.choice(steps, 4))
        )
        images = [noise(*rng.integers(1, 90, 2), 3) for _ in range(3)] + [noise(24, 36, 3)]
        plan_for.cache_clear()
        first = augviz.apply(chosen, images, seed=seed)
        augviz.apply(chosen, [noise(50, 20, 3)])
        assert distance(augviz.apply(chosen, images, seed=seed), first) == 0, chosen
        recorded += all(plan_for_sizes(chosen, {(50, 20)}, 3).recordings.values())
    assert recorded > 45


def test_bare_images_get_the_same_draws_on_every_call_and_thread():
    chosen = policy(FLIP, ROTATE, step("rand_augment"), step("mixup"), step("jpeg_compression"))
    expected = [traced(chosen, photos(rows=1 + n % 5), seed=n, epoch=-n)[0] for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        given = pool.map(
            lambda n: augviz.apply(chosen, photos(rows=1 + n % 5), seed=n, epoch=-n), range(40)
        )
        assert max(map(distance, given, expected)) == 0
    backwards = photos()[:, ::-1]
    assert distance(augviz.apply(chosen, backwards, seed=1), traced(chosen, backwards, 1)[0]) == 0
    with pytest.raises(augviz.DataError, match="'seed'"):
        augviz.apply(chosen, photos(), seed=2**63)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", [name for name in PRESETS if name != "flying_chairs"])
def test_every_preset_gives_the_same_on_later_calls(name, training):
    chosen = augviz.Policy.preset(name)
    first, *later = (augviz.apply(chosen, photos(rows=2), seed=1, training=training) for _ in "123")
    assert all(distance(each, first) == 0 for each in later)


@pytest.mark.parametrize("backend", ["numba", "tensorflow"])
def test_a_result_is_of_the_kind_that_was_given_and_never_its_memory(backend):
    for convert, kind in ((np.array, np.ndarray), (tf.constant, tf.Tensor)):
        batch = tf.nest.map_structure(convert, labelled())
        out = augviz.apply(policy(FLIP), batch, backend=backend)
        assert all(isinstance(part, kind) for part in tf.nest.flatten(out))
    images = np.array(photos())
    assert not np.shares_memory(augviz.apply(policy(), images, backend=backend), images)
    with pytest.raises(augviz.DataError, match="Did you mean 'numba'"):
        augviz.apply(policy(), images, backend="nmba")
