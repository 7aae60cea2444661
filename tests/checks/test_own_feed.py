"""`check` on the result of `augment_dataset`."""

import pytest
import tensorflow as tf
from helpers import policy, step
from yard import finds, passes, yard

import augviz

TURN = policy(step("rotate"), step("brightness"))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [str(each) for each in yard()]


@pytest.fixture(params=["open_dataset", "tf.data"])
def data(files, request):
    if request.param == "open_dataset":
        return augviz.open_dataset("images")
    paths = tf.data.Dataset.from_tensor_slices(files).shuffle(6)
    return paths.map(lambda path: {"images": tf.io.decode_png(tf.io.read_file(path), 3)})


def test_it_sees_whether_the_feed_augments(data):
    augmented, plain = (augviz.augment_dataset(data, TURN, training=is_on) for is_on in (1, 0))
    finds(augmented, "random_in_evaluation", "augment_dataset", "training=False", training=False)
    finds(plain, "not_random", training=True)
    passes(augmented, training=True)
    passes(plain, training=False)


def test_a_mix_alone_and_a_pass_of_many_epochs_are_no_faults(files):
    data = augviz.open_dataset("images")
    passes(augviz.augment_dataset(data, policy(step("mixup"), num_classes=2)), training=True)
    passes(augviz.augment_dataset(data, TURN, epochs=3, file_names=True), training=True)


@pytest.mark.filterwarnings("ignore:.*not used")
def test_it_follows_the_maps_after_the_feed(files):
    feed = augviz.augment_dataset(augviz.open_dataset(".", layout="masks"), TURN)

    def changed(change):
        return feed.map(lambda batch: (change(batch["images"]), batch["segmentation_masks"]))

    passes(changed(tf.identity), training=True)
    finds(changed(tf.image.flip_left_right), "labels_misplaced", training=True)
    finds(changed(lambda images: images[..., ::-1]), "channels_swapped", training=True)
