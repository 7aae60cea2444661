"""Draws follow their formulas, depend on nothing but their key, and never change."""

import json

import numpy as np
import pytest
from helpers import RELEASED, distance, draws_of, photos, policy, run, step, traced
from scipy import stats

from augviz.ops import OPS
from augviz.policy.presets import PRESETS

GOLDEN = RELEASED / "golden_draws.json"
CHAIRS = {key: PRESETS["flying_chairs"]["steps"][0][key] for key in ("a", "b", "schedule_b")}


def degrees(value):
    return draws_of(step("rotate", degrees=value))[0].values["degrees"]


def follows(values, distribution):
    return stats.kstest(values, distribution.cdf).pvalue > 0.001


def test_a_number_is_fixed_and_a_range_is_uniform():
    assert set(degrees(7.3)) == {7.3}
    assert follows(degrees([-10, 30]), stats.uniform(-10, 40))


def test_distribution_objects():
    assert follows(degrees({"rand_type": "uniform", "mean": 5, "spread": 2}), stats.uniform(3, 4))
    assert follows(degrees({"rand_type": "gaussian", "mean": 5, "spread": 2}), stats.norm(5, 2))
    logs = np.log(degrees({"rand_type": "gaussian_bernoulli", "exp": True, "spread": 0.5}))
    assert follows(logs, stats.norm(0, 0.5))
    gated = degrees({"rand_type": "uniform_bernoulli", "mean": 9, "spread": 1, "prob": 0.3})
    assert (gated == 0).mean() == pytest.approx(0.7, abs=0.04)
    assert set(degrees({"rand_type": "bernoulli", "prob": 0.5})) == {0, 1}


def test_whole_ranges_include_both_ends_equally():
    bits = draws_of(step("posterize", bits=[4, 7]))[0].values["bits"]
    assert np.bincount(bits.astype(int))[4:] / len(bits) == pytest.approx([0.25] * 4, abs=0.04)


def test_p_is_a_chance_for_each_image_independent_of_the_value():
    (draw,) = draws_of(step("rotate", p=0.3))
    assert draw.applied.mean() == pytest.approx(0.3, abs=0.04)
    assert follows(draw.values["degrees"][draw.applied], stats.uniform(-15, 30))


@pytest.mark.parametrize("alpha", [0.2, 1, 4])
def test_mixup_shares_follow_beta(alpha):
    assert follows(
        draws_of(step("mixup", alpha=alpha))[0].values["share"], stats.beta(alpha, alpha)
    )


def test_a_slider_rescales_the_same_draws():
    assert np.allclose(degrees([-30, 30]), 2 * degrees([-15, 15]))
    low, high = (draws_of(step("mixup", alpha=a))[0].values["share"] for a in (1, 4))
    assert np.allclose(stats.beta(4, 4).cdf(high), low, atol=0.002)


def test_other_steps_do_not_disturb_a_steps_draws():
    moved = draws_of(step("rotate", id="new"), step("zoom"), step("rotate", id="rotate-1"))
    assert (moved[2].values["degrees"] == degrees([-15, 15])).all()
    assert abs(np.corrcoef(moved[0].values["degrees"], moved[2].values["degrees"])[0, 1]) < 0.1


def test_seed_epoch_and_id_are_not_interchangeable():
    keys = [(0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 0, 2**40), (-1, 0, 0), (0, 0, 0)]
    drawn = (draws_of(step("rotate"), rows=1, seed=s, epoch=e, ids=[i]) for s, e, i in keys)
    assert len({draw.values["degrees"].item() for (draw,) in drawn}) == len(keys)


def test_noise_is_gaussian_and_independent():
    grain = run(np.full_like(photos(rows=20), 128), step("noise", sigma=20)) - 128.0
    assert (grain.mean(), grain.std()) == pytest.approx((0, 20), abs=0.3)
    assert abs(stats.kurtosis(grain.ravel())) < 0.1
    for axis in range(4):
        assert abs(np.corrcoef(grain.ravel(), np.roll(grain, 1, axis).ravel())[0, 1]) < 0.02


def test_windows_have_the_area_and_shape_asked_for():
    window = draws_of(step("resized_crop", area=[0.2, 0.4], aspect=[0.8, 1.25]))[0].values
    assert window["cover"].min() > 0.18 and window["cover"].max() < 0.43
    assert np.log(window["width"] / window["height"]).mean() == pytest.approx(0, abs=0.02)
    assert (window["left"] + window["width"]).max() == 36 and window["top"].min() == 0
    unfit = draws_of(step("resized_crop", area=1, aspect=1), rows=1)[0].values
    assert [unfit[key].item() for key in ("left", "top", "width", "height")] == [6, 0, 24, 24]
    patch = draws_of(step("random_erasing"))[0].values
    assert patch["height"].max() < 24 and patch["cover"].max() < 0.36
    corner = draws_of(step("random_crop", padding=2))[0].values
    assert set(corner["left"]) == set(corner["top"]) == {-2, -1, 0, 1, 2}


def golden_values(name):
    """Everything that an op draws for three samples, with some pixels where those are random."""
    values = {key: param.start for key, param in OPS[name].params.items()}
    values |= {"size": (29, 41)} if values.get("size") else {}
    values |= CHAIRS | {"size": (13, 19)} if OPS[name].is_paired else {}
    chosen = policy(step(name, p=0.6, **values))
    _, (draw,) = traced(chosen, photos(rows=3), seed=7, epoch=3, ids=[0, 12345, 2**47 + 1])
    drawn = {
        key: value.ravel().astype(float).round(8).tolist() for key, value in draw.values.items()
    }
    if name == "noise":
        drawn["pixels"] = (
            run(np.full_like(photos(), 128), step("noise", sigma=30))[0, 0, :4].ravel().tolist()
        )
    return {"applied": draw.applied.astype(int).tolist(), **drawn}


@pytest.mark.parametrize("name", OPS)
def test_draws_are_those_of_every_release(name):
    """Stored links and replays name these draws. A new op adds a line; no line ever changes."""
    golden, drawn = json.loads(GOLDEN.read_text())[name], golden_values(name)
    for key, values in golden.items():
        if name == "rand_augment" and len(values) == 30:  # it drew for layers that were unused too
            values = np.reshape(values, (3, -1))[:, :2].ravel()
        assert distance(drawn[key], values) < 1e-6, key


def test_mostly_own_gives_each_image_the_larger_of_the_same_two_shares():
    plain, folded = (
        draws_of(step("mixup", alpha=0.2, mostly_own=is_on))[0].values["share"]
        for is_on in (False, True)
    )
    assert (plain < 0.5).any() and np.allclose(folded, np.maximum(plain, 1 - plain))
