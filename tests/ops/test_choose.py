"""one_of, RandAugment's tables, TrivialAugment and AugMix, against their published formulas."""

import numpy as np
import pytest
from helpers import (
    EAGER,
    NUMBA,
    distance,
    draws_of,
    photos,
    policy,
    run,
    step,
    traced,
)
from oracles import BLENDS, assert_matches, expected
from scipy import stats

import augviz
from augviz.ops.magnitude_tables import AUG_MIX, TABLES, TRIVIAL_AUGMENT


def rand_augment(**values):
    return step("rand_augment", **{"translate_const": 10, "cutout_const": 6, **values})


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("m", [0.1, 0.7, 1])
def test_each_entry_of_each_table(table, m):
    images = photos(rows=12)
    for name in sorted(TABLES[table].menu.keys() - {"cutout"}):
        one = rand_augment(table=table, ops=[name], num_layers=1, magnitude=m * TABLES[table].top)
        output, (draw,) = traced(policy(one), images)
        acted = draw.values["choice"][:, 0] >= 0
        assert acted.any()
        assert (
            distance(output * ~acted[:, None, None, None], images * ~acted[:, None, None, None])
            == 0
        )
        for row in np.flatnonzero(acted):
            sign = draw.values["sign"][row, 0]
            assert_matches(
                output[row], expected(images[row], table, name, m, sign), 2 if name in BLENDS else 1
            )


def test_classic_cutout_has_a_radius_in_pixels():
    one = rand_augment(table="classic", ops=["Cutout"], num_layers=1, magnitude=5)
    output = run(np.zeros_like(photos(rows=60)), one)
    assert (output[..., 0] == 128).sum(axis=(1, 2)).max() == 6 * 6


@pytest.mark.parametrize(
    ("table", "ops", "idle"),
    [("increasing", 15, 0), ("timm", 15, 0.25), ("classic", 15, 0.28), ("torchvision", 14, 0)],
)
def test_ops_are_equally_likely_and_gates_are_as_published(table, ops, idle):
    (draw,) = draws_of(rand_augment(table=table), rows=12000)
    choices = draw.values["choice"]
    _, counts = np.unique(choices[choices >= 0], return_counts=True)
    assert len(counts) == ops
    assert counts.min() > 0.85 * counts.mean()
    assert (choices < 0).all(axis=1).mean() == pytest.approx(idle, abs=0.012)


def test_layers_run_in_order_and_more_layers_keep_the_first():
    images, ops = photos(rows=20), ["invert", "posterize", "solarize", "equalize"]
    names = policy(rand_augment(ops=ops)).steps[0].offered
    output, (draw,) = traced(policy(rand_augment(ops=ops, num_layers=4, magnitude=6)), images)
    for row, image in enumerate(images):
        for choice in draw.values["choice"][row, :4]:
            image = expected(image, "increasing", names[int(choice)], 0.6, 1)
        assert distance(output[row], image) == 0
    (fewer,) = draws_of(rand_augment(ops=ops, num_layers=2), rows=20)
    assert (fewer.values["choice"][:, :2] == draw.values["choice"][:, :2]).all()


def test_on_the_default_table_no_op_gets_milder():
    ramp = np.broadcast_to(
        np.linspace(20, 235, 24 * 36).reshape(1, 24, 36, 1) * [1, 0.8, 0.5], (4, 24, 36, 3)
    )
    ramp = ramp.astype(np.uint8)
    for name in TABLES["increasing"].menu:
        outputs = [
            run(ramp, rand_augment(ops=[name], num_layers=1, magnitude=m)) for m in range(11)
        ]
        change = np.abs(np.array(outputs, int) - ramp).mean(axis=(1, 2, 3, 4))
        assert change[0] == 0
        assert (np.diff(change) >= 0).all(), name


def test_magnitude_std_spreads_each_layer():
    (draw,) = draws_of(rand_augment(magnitude=5, magnitude_std=0.5))
    assert draw.values["m"].mean() == pytest.approx(0.5, abs=0.002)
    assert draw.values["m"].std() == pytest.approx(0.05, abs=0.002)


def test_fill_and_interpolation_hold_inside_a_table():
    two_tones = (photos() > 128).astype(np.uint8) * 200
    output = run(two_tones, rand_augment(ops=["rotate"]), fill=9, interpolation="nearest")
    assert set(np.unique(output)) == {0, 9, 200}


@pytest.mark.parametrize("table", ["classic", "torchvision"])
def test_both_schedules_pick_the_same_of_a_subset(table):
    chosen = policy(
        rand_augment(table=table, ops=["shear_y", "equalize", "sharpness"], num_layers=1)
    )
    assert (
        distance(
            *(traced(chosen, photos(rows=8), backend=backend)[0] for backend in (NUMBA, EAGER))
        )
        <= 1
    )


def test_trivial_augment():
    images, names = photos(rows=600), list(TRIVIAL_AUGMENT)
    output, (draw,) = traced(policy(step("trivial_augment")), images)
    choices, strengths, signs = (draw.values[key][:, 0] for key in ("choice", "m", "sign"))
    assert set(np.round(strengths * 30, 6)) == set(range(31))
    assert len(set(choices)) == 14
    for row in range(80):
        wanted = expected(
            images[row], "trivial", names[int(choices[row])], strengths[row], signs[row]
        )
        assert_matches(output[row], wanted, 2)


def test_aug_mix_is_a_convex_blend_of_its_chains():
    images, names = photos(), list(AUG_MIX)
    output, (draw,) = traced(policy(step("aug_mix", chain_depth=1)), images)
    for row, image in enumerate(images):
        values = {key: value[row] for key, value in draw.values.items()}
        total = values["own_weight"] * image
        for weight, slot in zip(values["weights"], (0, 5, 10), strict=False):
            name = names[int(values["choice"][slot])]
            total = total + weight * expected(
                image, "aug_mix", name, values["m"][slot], values["sign"][slot]
            )
        assert_matches(output[row], total, 1.5)
    (many,) = draws_of(step("aug_mix"))
    weights = many.values["weights"][:, :3] / (1 - many.values["own_weight"][:, None])
    assert np.allclose(weights.sum(axis=1), 1)
    assert weights.var(axis=0) == pytest.approx([1 / 18] * 3, rel=0.15)  # Dirichlet(1, 1, 1)
    assert set(many.values["depths"][:, :3].ravel()) == {1, 2, 3}
    assert set(np.round(many.values["m"].ravel() * 9, 6)) == {0, 1, 2}


def test_one_of_takes_one_branch_an_image_by_weight_or_the_selected_one():
    branches = [step("invert"), step("horizontal_flip"), step("posterize", bits=1)]
    images = photos(rows=1000)
    results = np.stack([255 - images, images[:, :, ::-1], images & 128])

    def shares(**values):
        output = run(images, step("one_of", steps=branches, **values))
        return (results == output).all(axis=(2, 3, 4)).mean(axis=1)

    assert shares() == pytest.approx([1 / 3] * 3, abs=0.05)
    assert shares(weights=[3, 0, 1]) == pytest.approx([0.75, 0, 0.25], abs=0.05)
    assert shares(selected=1).tolist() == [0, 1, 0]


def test_labels_follow_a_mix_inside_one_of():
    either = step("one_of", p=0.7, steps=[step("mixup"), step("cutmix"), step("horizontal_flip")])
    labels = np.arange(40) % 2
    images = np.zeros_like(photos(rows=40)) + 255 * labels.astype(np.uint8)[:, None, None, None]
    out = augviz.apply(policy(either, num_classes=2), {"images": images, "labels": labels}, seed=1)
    assert distance(out["images"].mean(axis=(1, 2, 3)) / 255, out["labels"][:, 1]) < 0.003
    assert distance(out["labels"][:, 1], labels) > 0.5


def test_each_layer_can_draw_its_own_magnitude():
    (draw,) = draws_of(step("rand_augment", magnitude=8, up_to_magnitude=True))
    first, second = np.transpose(draw.values["m"])[:2]
    assert stats.kstest(first, "uniform", (0, 0.8)).pvalue > 0.001
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
