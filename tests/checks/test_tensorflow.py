"""`check` on tf.data and Keras: each bug beside the sound code that it differs from."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from yard import finds, mask_file, passes, yard

import augviz


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [str(each) for each in yard()]


@pytest.fixture
def pairs(files):
    def read(path):
        mask = tf.io.read_file(tf.strings.regex_replace(path, "images/all", "masks"))
        return tf.io.decode_png(tf.io.read_file(path), 3), tf.io.decode_png(mask, 1)

    return tf.data.Dataset.from_tensor_slices(files).shuffle(6).map(read)


@pytest.fixture
def images(pairs):
    return pairs.map(lambda image, _: (image, 0))


def test_a_python_draw_freezes_in_a_map(images):
    def augment(image, label):
        image = tf.image.random_flip_left_right(image)
        return tf.image.rot90(image, np.random.randint(4)), label

    def turn(image):
        return np.rot90(image, 2 * np.random.randint(2))

    finds(images.map(augment), "not_random", "augment (test_tensorflow.py", "froze")
    finds(augment, "not_random", "augment", "froze")
    passes(images.map(lambda x, y: (tf.numpy_function(turn, [x], tf.uint8), y)), training=True)


def test_a_cache_after_augmenting(images):
    def augment(image, label):
        return tf.image.random_brightness(image, 0.2), label

    finds(images.map(augment).cache().batch(2), "not_random", words="cache")
    passes(images.cache().map(augment).batch(2).prefetch(1), training=True)


def test_masks_in_a_map(pairs):
    def flipped(seed):
        flip = tf.image.random_flip_left_right
        return pairs.map(lambda image, mask: (flip(image, seed), flip(mask, seed)))

    finds(flipped(None), "labels_misplaced")
    assert "labels_misplaced" not in [each.kind for each in augviz.check(flipped(1)).findings]

    def together(image, mask):
        if tf.random.uniform(()) < 0.5:
            image, mask = tf.reverse(image, [1]), tf.reverse(mask, [1])
        return image, mask

    passes(pairs.map(together).batch(2), training=True)
    finds(pairs.map(lambda *both: [tf.image.resize(e, (50, 50)) for e in both]), "new_mask_values")


def test_keras_layers_that_share_a_seed(pairs):
    def flipped(*seeds):
        one, other = (keras.layers.RandomFlip("horizontal", seed=seed) for seed in seeds)
        return pairs.batch(2).map(lambda image, mask: (one(image), other(mask)))

    passes(flipped(42, 42), training=True)
    finds(flipped(1, 2), "labels_misplaced", "RandomFlip")


def test_a_folder_through_keras(files):
    def dataset(*layers):
        folder = keras.utils.image_dataset_from_directory("images", image_size=(32, 32))
        model = keras.Sequential(layers)
        return folder.map(lambda images, labels: (model(images, training=True), labels))

    layers = keras.layers
    passes(
        dataset(layers.RandomRotation(0.1), layers.RandomBrightness(0.2), layers.Rescaling(1 / 255))
    )
    finds(dataset(layers.Rescaling(1 / 255), layers.Rescaling(1 / 255)), "value_range", "step 2")
    val_ds = dataset(layers.RandomZoom(0.2))
    finds(val_ds, "random_in_evaluation", "RandomZoom")


def test_a_global_seed_repeats_each_epoch(files):
    tf.random.set_seed(1)
    try:
        images = tf.data.Dataset.from_tensor_slices(np.stack([Image.open(each) for each in files]))
        dataset = images.map(lambda image: tf.image.random_brightness(image, 0.3))
        is_repeated = np.array_equal(*(list(dataset.as_numpy_iterator()) for _ in range(2)))
        kinds = [each.kind for each in augviz.check(dataset).findings]
    finally:
        tf.random.set_seed(None)
    assert kinds == ["repeated_draws"] * is_repeated


def test_draws_inside_a_generator_are_no_fault(files):
    def samples():
        for file in files:
            yield np.float32(Image.open(file)) * np.random.uniform(0.5, 1)

    spec = tf.TensorSpec((72, 96, 3))
    report = augviz.check(
        tf.data.Dataset.from_generator(samples, output_signature=spec), training=True
    )
    assert not report.findings and "generator" in " ".join(report.unchecked)


@pytest.mark.parametrize("is_in_memory", [False, True])
def test_a_py_dataset(files, is_in_memory):
    class Batches(keras.utils.PyDataset):
        def __init__(self, flips_masks):
            super().__init__()
            self.flips_masks = flips_masks
            if is_in_memory:
                self.images, self.masks = self.read(slice(None))

        def read(self, rows):
            images = np.stack([keras.utils.load_img(each) for each in files[rows]])
            return images, np.stack([Image.open(mask_file(each)) for each in files[rows]])

        def __len__(self):
            return 3

        def __getitem__(self, number):
            rows = slice(2 * number, 2 * number + 2)
            images, masks = (
                (self.images[rows], self.masks[rows]) if is_in_memory else self.read(rows)
            )
            if np.random.rand() < 0.5:
                images, masks = images[:, :, ::-1], masks[:, :, :: -1 if self.flips_masks else 1]
            return images / 255, masks

    passes(Batches(True), "red and blue" * is_in_memory)
    finds(Batches(False), "labels_misplaced")


def test_our_own_feed_is_sound(files):
    policy = augviz.Policy.preset("flip_crop", size=[32, 32])
    feed = augviz.augment_dataset(augviz.open_dataset("images"), policy, batch_size=2)
    assert not augviz.check(feed, training=True).findings
