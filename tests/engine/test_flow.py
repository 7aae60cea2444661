"""Flow through ordinary ops, and whether it still explains its frames."""

from functools import cache

import flow_oracles as oracle
import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, photos, policy, step

import augviz
from augviz.data.sources.opening import sample_pair

KEYS = ("images", "images_b", "flow", "flow_valid")
(CHAIRS,) = augviz.Policy.preset("flying_chairs").to_dict()["steps"]
SPATIAL = ("translate", "rotate", "zoom", "squeeze")
WARPS = CHAIRS | {frame: {k: v for k, v in CHAIRS[frame].items() if k in SPATIAL} for frame in "ab"}


def constant(u, v, *steps, valid=None, **settings):
    """The valid vectors that come of one that is everywhere."""
    flow = np.broadcast_to(np.float32([u, v]), (6, 24, 36, 2))
    flow = flow if valid is None else np.where(valid[..., None], flow, np.float32(77))
    batch = {"images": photos(), "flow": flow, "flow_valid": valid}
    out = augviz.apply(policy(*steps, **settings), batch, seed=0)
    assert not out["flow"][out["flow_valid"] == 0].any()
    return out["flow"][out["flow_valid"] > 0]


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        (step("horizontal_flip"), (-1, 0)),
        (step("rotate90", turns=3), (0, 1)),
        (step("zoom", factor=2), (2, 0)),
        (step("resize", size=[12, 72]), (2, 0)),
    ],
)
def test_vectors_are_turned_and_scaled(only, expected):
    assert np.unique(constant(1, 0, only), axis=0).tolist() == [list(expected)]


def test_the_first_fit_scales_vectors_and_pads_with_invalid():
    vectors = constant(2, 4, size=[18, 18], fit="pad")
    assert len(vectors) == 6 * 12 * 18 and np.unique(vectors, axis=0).tolist() == [[1, 2]]


def test_bs_warp_is_taken_where_the_vector_ends():
    flow = np.broadcast_to(np.float32([10, 0]), (1, 21, 21, 2))
    clockwise = [[0, -1, 20, 1, 0, 0]]
    moved = augviz.transform_flow(flow, [[1, 0, 0, 0, 1, 0]], clockwise, (21, 21))
    assert moved[0, 10, 10].tolist() == [0, 10]


def test_transform_flow_clamps_each_axis_and_matches_the_formula():
    rng = np.random.default_rng(0)
    flow = rng.normal(0, 5, (3, 9, 14, 2)).astype(np.float32)
    six = rng.normal([1, 0, -3, 0, 1, -3], 0.3, (2, 3, 6))
    moved = augviz.transform_flow(flow, *six, (20, 25))
    for row in range(3):
        expected = oracle.moved_flow(flow[row], *map(oracle.square, six[:, row]), (20, 25))
        sources = oracle.grid((20, 25)) @ oracle.square(six[0, row]).T
        is_clear = (np.abs(sources % 1 - 0.5) > 1e-4).all(axis=-1)  # a tie may go either way
        assert distance(moved[row][is_clear], expected[is_clear]) < 1e-4


def test_invalid_flow_never_bleeds_into_valid():
    checkered = np.broadcast_to(np.indices((24, 36)).sum(axis=0) % 2, (6, 24, 36))
    vectors = constant(10, 0, step("rotate", degrees=[20, 60]), valid=checkered)
    assert 0.3 < len(vectors) / checkered.size < 0.45
    assert distance(np.hypot(*vectors.T), np.full(len(vectors), 10)) < 1e-4


@pytest.mark.parametrize("marker", [np.nan, np.inf, 1e10])
def test_unknown_values_come_back_invalid(marker):
    assert not len(constant(marker, 0, step("rotate", degrees=[20, 60])))


def test_what_a_crop_removed_or_a_turn_brought_in_is_invalid():
    chosen = policy(
        step("crop", side=0.7), step("rotate", degrees=30), step("rand_augment", ops=["shear_x"])
    )
    out = augviz.apply(
        chosen, {"images": photos(), "flow": np.ones((6, 24, 36, 2))}, seed=0, extras="valid"
    )
    assert 0.5 < np.mean(out["flow_valid"]) < 0.9
    assert np.mean(out["flow_valid"] != out["valid"]) < 0.03


def test_both_frames_get_one_draw_of_every_ordinary_op():
    chosen = policy(step("rotate"), step("color_jitter"), step("rand_augment"), size=[20, 20])
    out = augviz.apply(chosen, {"images": photos(), "images_b": photos()[::-1]}, seed=2)
    assert distance(out["images_b"], augviz.apply(chosen, photos()[::-1], seed=2)) == 0
    assert set(out) == {"images", "images_b"}


@cache
def built_in():
    collection = sample_pair()
    (photo,) = collection.photos
    return collection.picture(photo), *collection.labels(photo, paint=False).motion


def errors(pair, *steps, spoil=None, rows=4):
    """The untouched pair's warp-back error, and those of some draws."""
    batch = {key: np.stack([part] * rows) for key, part in zip(KEYS, pair, strict=True)}
    out = augviz.apply(policy(*steps), batch, seed=0, step=10**6)
    out["flow"] = out["flow"] if spoil is None else spoil(batch["flow"], out)
    rows = zip(*(np.asarray(out[key]) for key in KEYS), strict=True)
    untouched = oracle.warp_back_error(*pair[:2], np.where(pair[3][..., None], pair[2], 0), pair[3])
    return untouched, np.array([oracle.warp_back_error(*row) for row in rows])


def assert_consistent(pair, *steps):
    untouched, moved = errors(pair, *steps)
    assert moved.max() < 3 * untouched


@pytest.mark.parametrize(
    "steps",
    [
        [WARPS],
        [
            step("vertical_flip"),
            step("perspective"),
            step("crop"),
            step("rand_augment", ops=["rotate"]),
        ],
    ],
)
def test_the_built_in_pair_stays_consistent(steps):
    assert errors(built_in(), WARPS)[0] < 5
    assert_consistent(built_in(), *steps)


@pytest.mark.parametrize("folder", ["flow-chairs", "flow-kitti-middlebury"])
def test_the_corpus_pairs_stay_consistent(corpus, folder):
    data = augviz.open_dataset(corpus / folder)
    assert len(data) == (2 if folder == "flow-chairs" else 1)
    for example in data:
        assert_consistent([example[key] for key in KEYS], WARPS)


@cache
def motorcycle():
    from skimage.data import stereo_motorcycle

    left, right, disparity = stereo_motorcycle()
    return left, right, np.dstack([-disparity, np.zeros_like(disparity)]), np.isfinite(disparity)


def test_a_real_stereo_pair_stays_consistent():
    assert_consistent(motorcycle(), WARPS)


@pytest.mark.parametrize("fixed", [{"zoom": 1.6}, {"rotate": 0.4, "zoom": 1.01}])
def test_flow_that_is_only_resampled_fails_that_check(fixed):
    def resampled(flow, out):
        points = oracle.grid((320, 448)) @ oracle.square(out["transforms_from_a"][0]).T
        x, y = np.moveaxis(np.int64(points[..., :2] + 0.5), -1, 0)
        return np.nan_to_num(flow[:, y, x], neginf=0)

    only = step("flow_pair", size=[320, 448], a=fixed)
    assert_consistent(motorcycle(), only)
    untouched, spoilt = errors(motorcycle(), only, spoil=resampled)
    assert spoilt.min() > 3 * untouched


def test_a_pipeline_fits_pairs_of_mixed_sizes_and_counts_the_steps():
    scheduled = WARPS | {"size": [12, 20], "schedule_b": [2, 0, 1]}
    chosen, rng = policy(scheduled, source_size=[24, 36]), np.random.default_rng(0)
    examples = [
        dict(
            zip(
                KEYS,
                (
                    *photos(*size)[:2],
                    rng.normal(0, 2, (*size, 2)).astype("f"),
                    rng.random(size) < 0.8,
                ),
                strict=True,
            )
        )
        for size in ((30, 50), (24, 36), (24, 36))
    ]
    specs = {k: tf.TensorSpec([None, None, *v.shape[2:]], v.dtype) for k, v in examples[0].items()}
    given = tf.data.Dataset.from_generator(lambda: iter(examples), output_signature=specs)
    with pytest.raises(augviz.DataError, match="needs the dataset's length"):
        augviz.augment_dataset(given, chosen, seed=7)
    counted = given.apply(tf.data.experimental.assert_cardinality(3))
    batches = augviz.augment_dataset(
        counted, chosen, batch_size=1, initial_epoch=1, extras="replay", seed=7
    )
    for number, (batch, example) in enumerate(zip(batches, examples, strict=True)):
        alone = {key: part[None] for key, part in example.items()}
        expected = augviz.apply(chosen, alone, seed=7, epoch=1, ids=[number], step=3 + number)
        assert batch["replay"]["step"] == 3 + number
        assert all(distance(batch[key], expected[key]) == 0 for key in KEYS)


@pytest.mark.parametrize(
    ("steps", "changes", "message"),
    [
        ([], {"images_b": photos(20, 36)}, "Both frames must have one size"),
        ([], {"flow": np.zeros((6, 24, 36, 3))}, "'flow' must be numbers in the shape"),
        ([], {"flow_valid": np.ones((6, 24, 36))}, "and no 'flow'"),
        ([step("cutmix")], {}, "a pair has no one flow"),
        ([step("aug_mix")], {}, "a pair has no one flow"),
        ([step("perspective"), WARPS | {"size": [8, 8]}], {}, "cannot hold a perspective"),
    ],
)
def test_what_cannot_be_a_pair_is_refused(steps, changes, message):
    with pytest.raises(augviz.DataError, match=message):
        augviz.apply(policy(*steps), {"images": photos(), "images_b": photos(), **changes})
