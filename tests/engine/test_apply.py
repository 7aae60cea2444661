"""`apply` and `augment` as a training program meets them."""

import sys

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    BATCHED,
    NUMBA,
    ROUTED,
    distance,
    noise,
    photos,
    policy,
    run,
    run_python,
    step,
    traced,
)

import augviz
from augviz.backends.tensorflow import compiling
from augviz.policy.presets import PRESETS, STARTER

TURN = policy(step("rotate", degrees=[-40, 40]))
COPIES = np.repeat(photos()[:1], 64, axis=0)


def distinct(images):
    return len({image.tobytes() for image in np.asarray(images)})


@pytest.mark.parametrize("jit_compile", [False, True])
def test_rows_and_calls_differ_inside_tf_function(jit_compile):
    fresh = tf.function(lambda images: augviz.apply(TURN, images), jit_compile=jit_compile)
    first, second = fresh(COPIES), fresh(COPIES)
    assert distinct(first) > 60 and distance(first, second) > 0
    seeded = tf.function(lambda x, seed: augviz.apply(TURN, x, seed=seed), jit_compile=jit_compile)
    assert distance(seeded(COPIES[:7], tf.constant(5)), augviz.apply(TURN, COPIES[:7], seed=5)) <= 1


def test_each_pass_of_a_dataset_draws_afresh_after_set_seed():
    tf.random.set_seed(1)
    batches = (
        tf.data.Dataset.from_tensor_slices(COPIES).batch(24).map(lambda x: augviz.apply(TURN, x))
    )
    first, second = (np.concatenate(list(batches)) for _ in range(2))
    tf.random.set_seed(None)
    assert first.shape == COPIES.shape and distinct([*first, *second]) > 120


def test_epochs_differ_and_a_rerun_repeats_both():
    def epochs():
        data = tf.data.Dataset.range(2).map(lambda e: augviz.apply(TURN, COPIES, seed=1, epoch=e))
        return np.array(list(data))

    assert distance(*epochs()) > 0 and distance(epochs(), epochs()) == 0


@pytest.mark.parametrize("backend", [NUMBA, ROUTED, BATCHED])
@pytest.mark.parametrize("rows", [1, 3, 601])
def test_two_mixes_chain_cyclically(backend, rows):
    images = noise(rows, 24, 36, 3)
    chosen = policy(step("mixup"), step("one_of", steps=[step("invert")]), step("mixup"))
    output, (first, _, second) = traced(chosen, images, backend=backend)

    def mixed(batch, draw):
        share = draw.values["share"][:, None, None, None]
        return share * batch + (1 - share) * np.roll(batch, 1, axis=0)

    assert distance(output, mixed(255 - mixed(images, first), second)) <= 1.01


def test_no_number_compiles_under_tensorflow(monkeypatch):
    def starter(value):
        steps = [
            step("rotate", p=value, degrees=[-90 * value, 5]),
            step("crop", side=[value, 1]),
            step("rand_augment", magnitude=10 * value, ops=["solarize", "shear_x"]),
            step("mixup", alpha=value),
        ]
        return policy(*steps)

    augviz.apply(starter(0.5), photos(rows=40), seed=0, backend="tensorflow")
    monkeypatch.setattr(compiling, "_require_room_for_code", pytest.fail)
    for move in range(1, 20):
        given = photos(rows=40)
        assert distance(
            augviz.apply(starter(move / 21), given, seed=move, backend="tensorflow"), given
        )


def test_evaluation_keeps_two_steps_of_one_op_apart():
    crops = step("central_crop", side=0.5), step("central_crop", side=0.8)
    fixed = augviz.apply(policy(*crops), photos(), training=False)
    assert distance(fixed, augviz.apply(policy(*crops), photos())) == 0


def test_one_photo_on_any_scale_gives_the_same_picture():
    chosen = policy(step("rotate"), step("contrast"), step("solarize"), step("equalize", p=0))
    exact = augviz.apply(chosen, photos() / np.float32(255), seed=1) * 255
    assert np.median(np.abs(augviz.apply(chosen, photos(), seed=1) - exact)) < 1
    assert np.abs(exact - exact.round()).mean() > 0.1  # floats are not rounded to levels
    wide = augviz.apply(chosen, photos() / 127.5 - 1, seed=1, value_range=(-1, 1))
    assert wide.dtype == np.float64
    assert np.quantile(np.abs((wide + 1) * 127.5 - exact), 0.99) < 0.01
    with pytest.raises(augviz.DataError, match="value_range"):
        augviz.apply(chosen, photos().astype(np.float32))


def test_floats_meet_the_ops_that_are_defined_on_levels():
    steps = step("solarize", threshold=128), step("equalize"), step("posterize", bits=5)
    assert distance(run(photos() / np.float32(255), *steps) * 255, run(photos(), *steps)) < 0.001


def test_a_blend_saturates():
    assert (run(np.full_like(photos(), 200), step("brightness", factor=1.9)) == 255).all()


@pytest.mark.parametrize("name", ["autocontrast", "equalize"])
def test_a_flat_channel_is_left_alone(name):
    images = photos().copy()
    images[..., 1] = 77
    assert (run(images, step(name))[..., 1] == 77).all()
    assert np.allclose(run(np.full((3, 17, 11, 1), 0.2, np.float32), step(name)), 0.2)


def test_class_ids_become_exact_float32_rows():
    batch = {"images": (photos(rows=2) / 255).astype(np.float16), "labels": [257, 999], "path": "x"}
    out = augviz.apply(policy(step("mixup"), num_classes=1000), batch, seed=0)
    assert out["images"].dtype == np.float16 and out["labels"].dtype == np.float32
    assert np.flatnonzero(out["labels"].sum(axis=0)).tolist() == [257, 999]
    assert np.allclose(out["labels"].sum(axis=1), 1) and out["path"] == "x"


@pytest.mark.parametrize("options", [{"training": False}, {}])
def test_labels_are_rows_in_evaluation_and_at_alpha_0(options):
    chosen = policy(step("mixup", alpha=4 if options else 0), num_classes=3)
    out = augviz.apply(chosen, {"images": photos(rows=3), "labels": [2, 0, 1]}, **options)
    assert (
        distance(out["labels"], np.eye(3)[[2, 0, 1]])
        == distance(out["images"], photos(rows=3))
        == 0
    )


def test_square_soft_labels_mix_by_row():
    out = augviz.apply(policy(step("mixup")), {"images": photos(), "labels": np.eye(6)}, seed=0)
    share = traced(policy(step("mixup")), photos())[1][0].values["share"][:, None]
    assert (
        distance(out["labels"], share * np.eye(6) + (1 - share) * np.roll(np.eye(6), 1, 0)) < 1e-6
    )


def test_a_cutmix_label_is_the_pixel_share_after_clipping():
    labels = np.arange(100) % 2
    images = np.zeros_like(photos(rows=100)) + labels.astype(np.uint8)[:, None, None, None]
    out = augviz.apply(policy(step("cutmix"), num_classes=2), {"images": images, "labels": labels})
    assert distance(out["images"].mean(axis=(1, 2, 3)), out["labels"][:, 1]) < 1e-6


def test_replay_names_a_fresh_draw():
    chosen, ids = policy(step("mixup")), [5, 9, 2, 7, 0, 1]
    out = augviz.apply(chosen, {"images": photos(), "ids": ids}, extras=["replay"])
    assert out["replay"]["partner_ids"].tolist() == [1, 5, 9, 2, 7, 0]
    again = augviz.apply(chosen, photos(), seed=out["replay"]["seed"], ids=ids)
    assert distance(again, out["images"]) == 0


def test_evaluation_runs_the_fixed_steps_alone():
    steps = (
        step("rotate"),
        step("central_crop", side=[0.5, 0.9]),
        step("random_crop", size=[20, 30], padding=4),
    )
    output = augviz.apply(
        policy(*steps, step("invert"), output_range=[-1, 1]), photos(), training=False
    )
    middle = tf.image.resize(tf.image.central_crop(photos(), 0.7), (24, 36))[:, 2:22, 3:33]
    assert distance(output, middle / 127.5 - 1) < 1 / 127
    assert np.abs(output).max() <= 1


def test_normalize():
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    assert (
        distance(run(photos(), normalize={"mean": mean, "std": std}), (photos() / 255 - mean) / std)
        < 1e-5
    )


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_runs(name):
    images = photos(384, 512, rows=2) if name == "flying_chairs" else photos()
    chosen = augviz.Policy.preset(name)
    output = augviz.apply(chosen, images, seed=0)
    if name == "flying_chairs":
        assert output.shape == (2, 320, 448, 3) and output.std() > 10
    elif name == "inception":
        assert output.shape == (6, 224, 224, 3) and -1 <= output.min() < 0 < output.max() <= 1
    elif chosen.size:
        assert output.shape == (6 * chosen.views, *chosen.size, 3) and output.std() > 0.05
    else:
        assert (distance(output, photos()) > 0) == (name != "none")


@pytest.mark.parametrize("name", sorted(PRESETS.keys() - {"flying_chairs"}))
def test_every_preset_scales_a_colour_as_the_manual_says(name):
    colour = np.array([200, 90, 30])
    normalised = (colour / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    scaled = {"deit": normalised, "resnet50_v2": normalised}
    scaled |= {"inception": colour / 127.5 - 1, "ultralytics": colour / 255}
    images = np.full((2, 40, 40, 3), colour, np.uint8)
    output = augviz.apply(augviz.Policy.preset(name), images, training=False)
    assert np.allclose(output, scaled.get(name, colour), atol=1e-4)


def test_the_starter_policy_on_both_back_ends():
    chosen = policy(*STARTER["steps"])
    routed, batched = (traced(chosen, photos(rows=8), backend=b)[0] * 1.0 for b in (NUMBA, BATCHED))
    assert (np.abs(routed - batched) > 1).mean() < 0.001


def test_augment_is_flip_rotate_crop_and_mixup():
    options = {"horizontal_flip": True, "rotate": 15, "crop_probability": 0.8, "mixup": 4}
    images, labels = augviz.augment(photos(), np.arange(6), **options, num_classes=6, seed=2)
    batch = {"images": photos(), "labels": np.arange(6)}
    expected = augviz.apply(augviz.Policy.preset("affine_mixup", num_classes=6), batch, seed=2)
    assert images.dtype == np.float32
    assert distance(images, expected["images"] / 127.5 - 1) < 0.01
    assert distance(labels, expected["labels"]) == 0


def test_augment_resizes_to_height_and_width_and_still_scales():
    images, labels = augviz.augment(photos(), resize=(10, 30))
    assert labels is None
    assert distance(images, tf.image.resize(photos(), (10, 30), antialias=True) / 127.5 - 1) < 0.01
    with pytest.raises(augviz.PolicyError, match="crop_min_percent"):
        augviz.augment(photos(), crop_min_percent=0.9, crop_max_percent=0.5)
    with pytest.raises(augviz.PolicyError, match="'mixup' must be a number from 0"):
        augviz.augment(photos(), mixup=-1)


@pytest.mark.parametrize(
    ("batch", "options", "cause"),
    [
        (photos()[0], {}, r"image\[None\]"),
        (photos().transpose(0, 3, 1, 2), {}, "Channels come last"),
        (photos()[:0], {}, "empty"),
        (photos().astype(np.int32), {}, "uint8 or floating"),
        ([photos()[0], photos()[0, :5]], {}, "differ in size"),
        (np.full((1, 4, 4, 3), np.nan), {}, "NaN"),
        ({"image": photos()}, {}, "key 'images'"),
        ({"images": photos(), "labels": np.arange(6)}, {}, "num_classes"),
        ({"images": photos(), "labels": np.ones(5)}, {}, "a row for each of the 6"),
        ({"images": photos(), "flow": np.ones(6)}, {}, "'flow' must be numbers in the shape"),
        (photos(), {"ids": [1, 2]}, "'ids'"),
        (photos(), {"seed": 1.5}, "'seed'"),
        (photos(), {"value_range": (1, 0)}, "value_range"),
        (photos(), {"extras": ["repaly"]}, "Did you mean 'replay'"),
    ],
)
def test_bad_input_names_its_cause(batch, options, cause):
    with pytest.raises(augviz.DataError, match=cause):
        augviz.apply(policy(step("mixup")), batch, **options)


def test_a_label_out_of_range_is_refused_eagerly_and_in_a_graph():
    def label(labels):
        return augviz.apply(policy(num_classes=6), {"images": photos(), "labels": labels})["labels"]

    with pytest.raises(augviz.DataError, match="from 0 to 5"):
        label(tf.range(1, 7))
    with pytest.raises(tf.errors.InvalidArgumentError, match="from 0 to 5"):
        tf.function(label)(tf.range(1, 7))


@pytest.mark.parametrize("rows", [3, 40])
def test_small_and_large_batches_are_the_same_under_jit_compile(rows):
    images, chosen = photos(224, 224, rows), policy(step("invert"))
    jitted = tf.function(lambda batch: augviz.apply(chosen, batch, seed=0), jit_compile=True)
    for output in (jitted(images), augviz.apply(chosen, images, seed=0)):
        assert distance(output, 255 - images) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_a_process_full_of_code_refuses_only_new_policies_in_graphs(monkeypatch, tmp_path):
    def in_graph(images):
        return tf.function(lambda x: augviz.apply(TURN, x, seed=1), autograph=False)(images)

    before, new = in_graph(COPIES), noise(2, 13, 29, 3)
    (tmp_path / "limit").write_text("5001\n")
    monkeypatch.setattr(compiling, "_LIMIT", tmp_path / "limit")
    with pytest.raises(augviz.DataError, match="use the numba back end"):
        in_graph(new)
    assert distance(in_graph(COPIES[:2]), before[:2]) == 0
    eager = augviz.apply(TURN, new, seed=1)
    monkeypatch.undo()
    assert distance(in_graph(new), eager) <= 1


def test_a_policy_made_inside_tf_function_warns_of_nothing(tmp_path):
    program = """
        import logging, sys
        import tensorflow as tf
        from augviz import Policy

        @tf.function
        def count():
            Policy.preset("randaugment").save("policy.json")
            policy = Policy.from_dict(Policy.load("policy.json").to_dict())
            return len(policy.to_dict()["steps"])

        tf.get_logger().addHandler(logging.StreamHandler(sys.stdout))
        print(int(count()) > 0)
    """
    assert run_python(program, tmp_path) == "True\n"


def test_a_thread_that_outlives_the_main_one_can_still_augment(tmp_path):
    program = """
        import threading
        import numpy as np
        from augviz import Policy, apply

        def work():
            threading.main_thread().join()
            steps = [{"op": "invert"}, {"op": "rand_augment", "ops": ["solarize"]}]
            policy = Policy.from_dict({"version": 1, "steps": steps})
            print(apply(policy, np.zeros((2, 8, 8, 3), np.uint8)).shape)

        threading.Thread(target=work).start()
    """
    assert "(2, 8, 8, 3)" in run_python(program, tmp_path)
