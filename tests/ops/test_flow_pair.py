"""The op: its warps, colours, draws and schedule."""

import flow_oracles as oracle
import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, drawn_for, photos, policy, step
from scipy import stats

import augviz
from augviz.ops.coefficients import COLUMNS

SOURCE, CROP = (24, 36), (12, 20)
FIRST, SECOND = np.float32(photos() / 255), np.float32(photos()[::-1] / 255)
FLOW = np.random.default_rng(0).normal(0, 3, (6, *SOURCE, 2)).astype(np.float32)
BATCH = {"images": FIRST, "images_b": SECOND, "flow": FLOW}
(CHAIRS,) = augviz.Policy.preset("flying_chairs").to_dict()["steps"]


def paired(size=CROP, **values):
    return policy(step("flow_pair", size=size, **values))


def drawn(training_step=0, rows=3000, **values):
    """Each frame's columns by name, and whether it fell back."""
    draw = drawn_for(paired(**values), SOURCE, rows, training_step)
    return [
        dict(zip(COLUMNS, draw.values[frame].T, strict=True))
        | {"fell": draw.values[f"fallback_{frame}"]}
        for frame in "ab"
    ]


def follows(values, distribution):
    return stats.kstest(values, distribution.cdf).pvalue > 0.001


def test_frames_transforms_and_flow_follow_the_formulas_with_b_on_top_of_a():
    a = {
        "translate_x": 0.1,
        "translate_y": -0.05,
        "rotate": 0.2,
        "zoom": 1.3,
        "squeeze": 1.1,
        "mirror": 1,
    }
    out = augviz.apply(paired(a=a, b={"translate": 0.03, "rotate": -0.1, "zoom": 1.1}), BATCH)
    from_a = oracle.matrix(SOURCE, CROP, 0.1, -0.05, 0.2, 1.3, 1.1, mirror=1)
    back_b = oracle.matrix(SOURCE, CROP, 0.13, -0.02, 0.1, 1.43, 1.1, mirror=1)
    assert distance(oracle.square(out["transforms_from_a"][2]), from_a) < 1e-5
    assert distance(oracle.square(out["transforms_from_b"][2]), np.linalg.inv(back_b)) < 1e-5
    assert distance(out["images"][2], oracle.sampled(FIRST[2], oracle.grid(CROP) @ from_a.T)) < 1e-4
    assert (
        distance(out["images_b"][2], oracle.sampled(SECOND[2], oracle.grid(CROP) @ back_b.T)) < 1e-4
    )
    assert (
        distance(out["flow"][2], oracle.moved_flow(FLOW[2], from_a, np.linalg.inv(back_b), CROP))
        < 1e-4
    )
    assert np.all(out["flow_valid"])


def test_the_transforms_are_the_whole_policys_and_give_its_flow():
    out = augviz.apply(
        policy(step("horizontal_flip", p=0.5), CHAIRS | {"size": CROP}), BATCH, seed=1
    )
    alone = augviz.transform_flow(FLOW, out["transforms_from_a"], out["transforms_from_b"], CROP)
    assert np.quantile(np.abs(alone - out["flow"]), 0.999) < 1e-4


def test_the_chromatic_stage_and_bs_own_change():
    a, b = (
        {"gamma": 1.2, "brightness": 0.05, "color": 0.9},
        {"gamma": 1.1, "brightness": -0.1, "contrast": 1.3},
    )
    out = augviz.apply(paired(a=a, b=b), BATCH)
    assert distance(out["images"], oracle.chromatic(FIRST[:, 6:18, 8:28], 0.9, 1.2, 0.05, 1)) < 1e-4
    assert (
        distance(out["images_b"], oracle.chromatic(SECOND[:, 6:18, 8:28], 0.9, 1.32, -0.05, 1.3))
        < 1e-4
    )


def test_the_eigen_stage():
    kinds = {
        "ladd": (1.2, 0.03, 0.8),
        "col": (0.8, -0.02, 1.1),
        "sat": (1.3, 0.02, 0.7),
        "lmult": (0.9, -0.02, 1.2),
    }
    a = {
        f"{k}_{p}": x
        for k, own in kinds.items()
        for p, x in zip(("pow", "add", "mult"), own, strict=True)
    }
    out = augviz.apply(paired(a=a | {"col_rotate": 0.6}), BATCH)["images"]
    for ours, source in zip(out[..., ::-1], np.float64(FIRST[..., ::-1]), strict=True):
        assert distance(ours, oracle.eigen(source[6:18, 8:28], source, *kinds.values(), 0.6)) < 2e-3


def test_unused_stages_change_nothing_and_black_gives_no_nan():
    assert distance(augviz.apply(paired(), BATCH)["images"], FIRST[:, 6:18, 8:28]) == 0
    black = augviz.apply(policy(CHAIRS | {"size": CROP}), 0 * FIRST, seed=0)
    assert np.isfinite(black).all()


def test_the_frames_share_the_noises_strength_and_not_its_grain():
    grey = np.full_like(FIRST, 0.5)
    out = augviz.apply(paired(a={"noise": [0.02, 0.1]}), {"images": grey, "images_b": grey}, seed=0)
    one, other = (out[key].reshape(6, -1) for key in ("images", "images_b"))
    assert (
        distance(one.std(axis=1) / other.std(axis=1), np.ones(6)) < 0.15
        and np.ptp(one.std(axis=1)) > 0.02
    )
    assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.06


def test_each_kind_of_distribution():
    a, b = drawn(
        a={
            "brightness": {"rand_type": "uniform_bernoulli", "mean": 0.1, "spread": 0.2},
            "color": {"rand_type": "gaussian", "exp": True, "mean": -0.1, "spread": 0.3},
            "contrast": {
                "rand_type": "gaussian_bernoulli",
                "exp": True,
                "spread": 0.2,
                "prob": 0.25,
            },
            "mirror": {"rand_type": "bernoulli", "prob": 0.3},
            "translate": [-0.1, 0.1],
        },
        b={"brightness": {"rand_type": "gaussian_bernoulli", "spread": 0.02}, "gamma": [1, 2]},
    )
    assert follows(a["brightness"], stats.uniform(-0.1, 0.4))
    assert follows(np.log(a["color_g"]), stats.norm(-0.1, 0.3))
    assert follows(b["brightness"] - a["brightness"], stats.norm(0, 0.02))
    assert follows(b["gamma"], stats.uniform(1, 1)) and follows(a["dy"], stats.uniform(-0.1, 0.2))
    assert (a["contrast"] == 1).mean() == pytest.approx(0.75, abs=0.03)
    assert a["mirror"].mean() == pytest.approx(0.3, abs=0.03)
    assert all(
        abs(np.corrcoef(a[x], a[y])[0, 1]) < 0.06 for x, y in (("dx", "dy"), ("color_r", "color_b"))
    )


@pytest.mark.parametrize(("training_step", "factor"), [(0, 0.5), (1000, 0.75), (10**9, 1)])
def test_a_schedule_scales_its_own_frames_spreads(training_step, factor):
    both = {"a": {"brightness": [-1, 1]}, "b": {"brightness": [0, 2]}}
    a, b = drawn(training_step, schedule_b=[1000, 0.5, 1], **both)
    plain_a, plain_b = drawn(**both)
    assert distance(a["brightness"], plain_a["brightness"]) == 0
    delta, plain = b["brightness"] - a["brightness"], plain_b["brightness"] - a["brightness"]
    assert distance(delta - 1, factor * (plain - 1)) < 1e-4


def test_the_step_may_be_a_tensor():
    chosen = paired(
        a={"rotate": [-0.2, 0.2]},
        schedule_a={"half_life": 10, "initial_coeff": 0, "final_coeff": 1},
    )
    run = tf.function(lambda at: augviz.apply(chosen, FIRST, seed=0, step=at))
    assert distance(run(tf.constant(0)), FIRST[:, 6:18, 8:28]) == 0
    assert distance(run(tf.constant(30)), augviz.apply(chosen, FIRST, seed=0, step=30)) < 1e-5
    assert distance(run(tf.constant(30)), run(tf.constant(0))) > 0.1


def test_retries_keep_the_corners_inside_and_match_plain_rejection():
    def fits(*values):
        corners = oracle.grid((20, 30))[::19, ::29] @ oracle.matrix(SOURCE, (20, 30), *values).T
        return ((corners[..., :2] >= 0) & (corners[..., :2] < [35, 23])).all()

    a, b = drawn(size=(20, 30), a=CHAIRS["a"], b=CHAIRS["b"])
    for frame in (a, b):
        assert all(map(fits, *(frame[key] for key in ("dx", "dy", "rotate", "zoom", "squeeze"))))
    tries = np.random.default_rng(0).uniform(
        [-0.4] * 3 + [-0.2, -0.3], [0.4] * 3 + [0.6, 0.3], (8000, 5)
    )
    tries[:, 3:] = np.exp(tries[:, 3:])
    assert stats.ks_2samp(a["zoom"], [own[3] for own in tries if fits(*own)]).pvalue > 0.001


def test_when_nothing_fits_a_is_central_and_b_lies_as_a_does():
    a, b = drawn(rows=6, a={"zoom": 0.1, "gamma": 2}, b={"translate": 0.1})
    assert (
        a["fell"].all() and not b["fell"].any() and set(a["zoom"]) == {1} and set(a["gamma"]) == {2}
    )
    a, b = drawn(rows=6, a={"rotate": 0.1}, b={"translate": 5})
    assert b["fell"].all() and set(b["dx"]) == {0} and set(b["rotate"]) == {0.1}


def test_evaluation_takes_the_centre():
    out = augviz.apply(policy(CHAIRS | {"size": CROP}), BATCH, training=False)
    assert all(distance(out[key], given[:, 6:18, 8:28]) == 0 for key, given in BATCH.items())
    assert distance(out["transforms_from_a"][0], [1, 0, 8, 0, 1, 6]) == 0


TABLE = {
    "name": ["translate", "zoom"],
    "rand_type": ["uniform_bernoulli", "gaussian_bernoulli"],
    "exp": [False, True],
    "mean": [0, 0.2],
    "spread": [0.4, 0.1],
    "prob": [1.0, 0.5],
}


def test_the_originals_parallel_lists_convert():
    converted = paired(a=TABLE)
    zoom = {"rand_type": "gaussian_bernoulli", "exp": True, "mean": 0.2, "spread": 0.1, "prob": 0.5}
    assert converted.to_dict()["steps"][0]["a"]["zoom"] == zoom
    assert paired(a=TABLE | {"exp": [0, 1], "mean": np.array([0, 0.2])}) == converted
    assert augviz.Policy.from_dict(converted.to_dict()) == converted


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"a": TABLE | {"mean": [0]}}, "'mean' has 1 entries, and 'name' has 2"),
        ({"b": {"rotat": 1}}, "Did you mean 'rotate'"),
        ({"a": {"zoom": {"spread": -1}}}, "zoom: .* is no number, range or distribution"),
        ({"schedule_a": [0, 1, 1]}, "half_life"),
        ({"size": (25, 20)}, "crop of 25×20 is larger than the 24×36 frames"),
    ],
)
def test_what_cannot_work_is_refused(values, message):
    with pytest.raises(augviz.PolicyError, match=message):
        augviz.apply(paired(**values), BATCH)


def test_a_mistyped_second_frame_is_refused_and_a_missing_one_warned_of():
    with pytest.warns(UserWarning, match="no 'images_b' among"):
        augviz.apply(paired(), {"images": FIRST})
    with pytest.raises(augviz.DataError, match="Give it as 'images_b'"):
        augviz.apply(paired(), {"images": FIRST, "image_b": SECOND})
