"""With no option given, the result is right, or the call is refused with the way that works."""

import json
import runpy

import keras
import numpy as np
import pytest
import tensorflow as tf
from folders import coco, made
from helpers import distance, photos, policy, step

import augviz
from augviz import DataError
from augviz.training import seeds

TURN, MIRROR = policy(step("rotate")), policy(step("horizontal_flip"))
IMAGES = photos()
MASK = IMAGES[..., 0] // 64
slices = tf.data.Dataset.from_tensor_slices


@pytest.fixture(autouse=True)
def unseeded():
    tf.random.set_seed(None)
    yield
    tf.random.set_seed(None)


def first(batches):
    return next(iter(batches))


def seed_of_a_layer():
    return augviz.AugmentLayer(TURN).get_config()["seed"]


def seed_of_a_feed():
    feed = augviz.augment_dataset(slices(IMAGES), policy(), extras=["replay"])
    return int(first(feed)["replay"]["seed"])


@pytest.mark.parametrize("made_seed", [seed_of_a_layer, seed_of_a_feed])
@pytest.mark.parametrize("set_seed", [keras.utils.set_random_seed, tf.random.set_seed])
def test_two_draw_apart_and_a_global_seed_repeats_both(made_seed, set_seed):
    found = [made_seed(), made_seed()]
    for number in (1, 1, 2):
        set_seed(number)
        found += [made_seed(), made_seed()]
    assert found[2:4] == found[4:6] and len(set(found)) == 6


def test_replay_names_the_seed_that_a_feed_drew():
    batch = first(augviz.augment_dataset(slices(IMAGES), TURN, extras=["replay"]))
    assert distance(batch["images"], augviz.apply(TURN, IMAGES, seed=batch["replay"]["seed"])) == 0


def test_the_workers_of_a_cluster_get_the_same_seeds(monkeypatch):
    found = []
    for index in (0, 1):
        task = {"type": "worker", "index": index}
        cluster = {"worker": ["localhost:1", "localhost:2"]}
        monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": task}))
        fresh = runpy.run_path(seeds.__file__)  # with no state from the worker before
        found.append([int(fresh["seed_or_fresh"](None)) for _ in range(2)])
    assert found[0] == found[1] and len(set(found[0])) == 2


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function])
def test_a_constant_seed_with_no_ids_is_refused_inside_map(wrap):
    batches = slices(IMAGES).batch(3)
    with pytest.raises(DataError, match=r"augment_dataset.*'ids'"):
        batches.map(wrap(lambda images: augviz.apply(TURN, images, seed=7)))
    epoch = tf.Variable(0, dtype=tf.int64)
    with pytest.raises(DataError, match="constant seed"):
        batches.map(wrap(lambda images: augviz.apply(TURN, images, seed=7, epoch=epoch)))
    batches.map(wrap(lambda x: augviz.apply(TURN, x, seed=7, epoch=epoch.assign_add(1))))
    assert len(batches.map(wrap(lambda images: augviz.apply(MIRROR, images, seed=7)))) == 2
    counted = batches.enumerate().map(wrap(lambda n, x: augviz.apply(TURN, x, seed=7, epoch=n)))
    assert distance(list(counted)[1], augviz.apply(TURN, IMAGES[3:], seed=7, epoch=1)) == 0


def opened(root, names, **options):
    return augviz.open_dataset(made(root, dict.fromkeys(names, IMAGES[0])), **options)


def test_training_shuffles_the_files_and_evaluation_does_not(tmp_path):
    data = opened(tmp_path, [f"{name}/{n}.png" for name in "ab" for n in range(20)])
    in_training, in_evaluation = (
        first(augviz.augment_dataset(data, policy(), batch_size=20, training=training))["labels"]
        for training in (True, False)
    )
    assert (set(in_training.numpy()), set(in_evaluation.numpy())) == ({0, 1}, {0})


def test_training_takes_the_training_split_and_evaluation_asks_which(tmp_path):
    names = ["train/a/0.png", "train/b/1.png", "dev/a/2.png", "test/b/3.png"]

    def count(training, **options):
        data = opened(tmp_path, names, **options)
        return len(first(augviz.augment_dataset(data, policy(), training=training))["ids"])

    assert [count(True), count(True, split="all"), count(True, split="validation")] == [2, 4, 1]
    assert [count(False, split="all"), count(False, split="test")] == [4, 1]
    with pytest.raises(DataError, match=r"which to evaluate on.*split='val'"):
        count(False)


def test_a_stray_image_is_left_out_by_name_when_the_feed_is_built(tmp_path):
    data = opened(tmp_path, ["a/0.png", "a/1.png", "b/2.png", "b/3.png", "logo.png"])
    with pytest.warns(UserWarning, match="no class: 'logo.png'"):
        feed = augviz.augment_dataset(data, policy(), batch_size=2)
    assert len(feed) == 2
    assert sorted(np.concatenate([batch["labels"] for batch in feed])) == [0, 0, 1, 1]
    mostly_loose = opened(tmp_path, [f"{n}.png" for n in range(4)], layout="classes")
    with pytest.raises(DataError, match="Most images have no class"):
        augviz.augment_dataset(mostly_loose, policy())


def compiled(function):
    return tf.function(function, jit_compile=True)


STANDARDISED = np.float32((IMAGES / 255 - 0.45) / 0.225)


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function, compiled])
def test_a_layer_takes_floats_of_either_usual_range_and_no_other(wrap):
    layer = augviz.AugmentLayer(chosen := policy(step("rotate", degrees=9), step("invert")))
    augmented = wrap(lambda images: layer(images, training=True))
    for white in (1, 255):
        images = np.float32(IMAGES / 255 * white)
        expected = augviz.apply(chosen, images, value_range=(0, white))
        assert distance(augmented(images), expected) < 1e-4 * white
    if wrap is compiled:
        assert np.isnan(augmented(STANDARDISED)).all()
    else:
        with pytest.raises((DataError, tf.errors.InvalidArgumentError), match="value_range"):
            augmented(STANDARDISED)


def test_apply_takes_levels_where_it_can_raise_no_error():
    inverted = compiled(lambda images: augviz.apply(policy(step("invert")), images))
    assert distance(inverted(np.float32(IMAGES)), 255 - IMAGES) < 0.01


def test_in_tf_data_a_layer_must_be_told_whether_it_trains():
    batches, layer = slices(IMAGES).batch(6), augviz.AugmentLayer(TURN)
    with pytest.raises(DataError, match="training=True"):
        batches.map(layer)
    assert distance(first(batches.map(lambda x: layer(x, training=False))), IMAGES) == 0


def test_a_mixing_feed_takes_the_number_of_classes_from_the_dataset(tmp_path):
    data = opened(tmp_path, ["a/0.png", "b/1.png", "c/2.png"])
    batches = augviz.augment_dataset(data, policy(step("mixup")), shuffle=False)
    assert batches.element_spec["labels"].shape[1] == 3
    shares = first(batches)["labels"].numpy()
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-6)
    # Each row is mixed with the one before it, so it has none of the class that follows.
    assert not shares[[0, 1, 2], [1, 2, 0]].any()


def test_a_mixing_layer_takes_a_mask_for_labels():
    layer = augviz.AugmentLayer(policy(step("cutmix")))
    result = layer({"images": IMAGES, "mask": MASK}, training=True)
    assert distance(result["mask"], result["images"][..., 0] // 64) == 0


@pytest.mark.parametrize(("key", "masks"), [("mask", MASK), ("Masks", MASK[..., None])])
def test_a_mask_follows_under_its_usual_names(key, masks):
    batch = {"images": IMAGES, key: masks}
    layer = augviz.AugmentLayer(MIRROR)
    for result in (
        augviz.apply(MIRROR, batch),
        layer(batch, training=True),
        first(augviz.augment_dataset(slices(batch), MIRROR)),
    ):
        assert set(result) == set(batch)
        assert distance(result[key], masks[:, :, ::-1]) == 0


@pytest.mark.parametrize(
    ("more", "wanted"),
    [
        ({"bboxes": np.ones((6, 1, 4))}, "bounding_boxes"),
        ({"boxes": np.ones((6, 1, 4))}, "bounding_boxes"),
        ({"objects": {"bbox": np.ones((6, 1, 4))}}, "bounding_boxes"),
        ({"masks": np.stack([MASK, MASK], axis=1)}, "segmentation_masks"),
        ({"segmentation_masks": MASK, "mask": MASK}, "segmentation_masks"),
        ({"target": MASK}, "segmentation_masks"),
        ({"gt_boxes": np.ones((6, 1, 4))}, "bounding_boxes"),
        ({"landmarks": np.ones((6, 5, 2))}, "keypoints"),
    ],
)
def test_labels_of_unclear_form_are_refused_if_the_images_move(more, wanted):
    batch = {"images": IMAGES, **more}
    with pytest.raises(DataError, match=f"Give it as '{wanted}'"):
        augviz.apply(MIRROR, batch)
    with pytest.raises(DataError, match=f"Give it as '{wanted}'"):
        augviz.augment_dataset(slices(batch), MIRROR)
    assert set(augviz.apply(policy(step("invert")), batch)) == set(batch)


def test_a_feed_takes_flip_pairs_from_the_dataset_or_refuses(tmp_path):
    def across(names, chosen=MIRROR):
        dog = {"bbox": [9, 6, 18, 12], "keypoints": [10, 7, 2, 20, 7, 2]}
        files = {"a.png": IMAGES[0], "c.json": coco(dog, keypoints=names)}
        data = augviz.open_dataset(made(tmp_path / names[0], files))
        return first(augviz.augment_dataset(data, chosen))["keypoints"].numpy()[0, 0, :, 0].tolist()

    assert across(["left_eye", "right_eye"]) == [16, 26]
    assert across(["1", "2"], policy(step("horizontal_flip"), flip_pairs=[])) == [26, 16]
    with pytest.raises(DataError, match="flip_pairs"):
        across(["1", "2"])


def test_a_flip_idx_that_swaps_nothing_says_that_no_joint_has_a_side(tmp_path):
    files = {
        "images/a.png": IMAGES[0],
        "labels/a.txt": "0 0.5 0.5 0.5 0.5 0.25 0.5 2 0.5 0.5 2",
        "data.yaml": "names: [stick]\nkpt_shape: [2, 3]\nflip_idx: [0, 1]",
    }
    batch = first(augviz.augment_dataset(augviz.open_dataset(made(tmp_path, files)), MIRROR))
    assert batch["keypoints"].numpy()[0, 0, :, 0].tolist() == [27, 18]


def test_a_model_whose_labels_pass_by_a_mixing_layer_is_refused():
    layers = augviz.AugmentLayer(policy(step("mixup"))), keras.layers.Flatten()
    model = keras.Sequential([keras.Input((24, 36, 3)), *layers, keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises(DataError, match="Mix in augment_dataset"):
        model.fit(IMAGES / 255, np.arange(6.0), verbose=0)
