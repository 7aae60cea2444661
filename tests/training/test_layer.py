import runpy
import sys
from itertools import product

import keras
import numpy as np
import pytest
import tensorflow as tf
from folders import made
from helpers import RELEASED, ROOT, distance, photos, policy, run_python, step

import augviz

TURN = policy(step("rotate"), step("rand_augment", ops=["invert", "shear_x"]))
MIX = policy(step("rotate"), step("mixup"), num_classes=3)
IMAGES, LABELS = photos(), np.arange(6) % 3


def classifier(*first, dtype="uint8"):
    rest = keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(3)
    return keras.Sequential([keras.Input((24, 36, 3), dtype=dtype), *first, *rest])


class Recorder(keras.layers.Layer):
    def __init__(self):
        super().__init__(autocast=False)
        self.seen = self.add_weight(
            IMAGES.shape, "zeros", "float32", trainable=False, autocast=False
        )

    def call(self, images, training=False):
        if training:
            self.seen.assign(tf.cast(images, tf.float32))
        return images


def test_it_counts_training_calls_and_rests_in_evaluation():
    layer = augviz.AugmentLayer(TURN, seed=3)
    for epoch in (0, 1):
        assert distance(layer(IMAGES), IMAGES) == 0
        expected = augviz.apply(TURN, IMAGES, seed=3, epoch=epoch)
        assert distance(layer(IMAGES, training=True), expected) == 0


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function], ids=["eager", "graph"])
def test_a_gradient_stops_at_the_steps_and_passes_where_there_are_none(wrap):
    layer = augviz.AugmentLayer(policy(step("rotate")))

    def gradient(images, training):
        with tf.GradientTape() as tape:
            tape.watch(images)
            total = tf.reduce_sum(3 * layer(images, training=training))
        return tape.gradient(total, images)

    images = tf.constant(IMAGES / 255, tf.float32)
    assert wrap(gradient)(images, True) is None
    assert distance(wrap(gradient)(images, False), np.full(IMAGES.shape, 3)) == 0


def test_with_ids_and_an_epoch_it_equals_apply():
    batch = {"images": IMAGES, "labels": LABELS, "ids": np.arange(6) * 11}
    ours = augviz.AugmentLayer(MIX, seed=7)(batch | {"epoch": 5}, training=True)
    expected = augviz.apply(MIX, batch, seed=7, epoch=5, backend="tensorflow")
    assert all(distance(ours[key], expected[key]) == 0 for key in ("images", "labels"))


def test_it_trains_under_xla_and_mixed_precision_with_applys_pixels():
    keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        model = classifier(augviz.AugmentLayer(TURN, seed=7), recorder := Recorder())
    finally:
        keras.mixed_precision.set_global_policy("float32")
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(True), jit_compile=True)
    model.fit(IMAGES, LABELS, epochs=3, shuffle=False, verbose=0)
    assert model.jit_compile
    assert distance(recorder.seen.numpy(), augviz.apply(TURN, IMAGES, seed=7, epoch=2)) == 0


def test_boxes_follow_inside_a_model():
    boxes = {
        "boxes": np.tile(np.float32([3, 4, 20, 18]), (6, 1, 1)),
        "labels": np.ones((6, 1), "int32"),
    }
    batch = {"images": IMAGES, "bounding_boxes": boxes}
    inputs = tf.nest.map_structure(lambda a: keras.Input(a.shape[1:], dtype=a.dtype.name), batch)
    model = keras.Model(inputs, (layer := augviz.AugmentLayer(TURN, seed=7))(inputs))
    moved = tf.function(lambda rows: model(rows, training=True))(batch)["bounding_boxes"]["boxes"]
    assert distance(moved, augviz.apply(TURN, batch, seed=7)["bounding_boxes"]["boxes"]) == 0
    assert not layer.supports_jit


def test_a_mix_that_would_leave_its_labels_behind_is_refused():
    with pytest.raises(augviz.DataError, match="cannot mix their labels"):
        augviz.AugmentLayer(MIX)(IMAGES, training=True)
    with pytest.raises(augviz.DataError, match="Rename 'label'"):
        augviz.AugmentLayer(MIX)({"images": IMAGES, "label": LABELS}, training=True)


def test_a_saved_model_goes_on_where_it_stopped_after_a_bare_import(tmp_path):
    model = keras.Sequential(
        [keras.Input((24, 36, 3), dtype="uint8"), augviz.AugmentLayer(TURN, seed=3)]
    )
    model(IMAGES, training=True)
    model.save(tmp_path / "model.keras")
    np.save(tmp_path / "images.npy", IMAGES)
    program = """
        import augviz, keras, numpy as np
        model = keras.models.load_model("model.keras")
        np.save("result.npy", model(np.load("images.npy"), training=True))
    """
    run_python(program, tmp_path)
    expected = augviz.apply(TURN, IMAGES, seed=3, epoch=1)
    assert distance(np.load(tmp_path / "result.npy"), expected) == 0


def test_a_released_model_opens_with_the_same_draws():
    """It was saved with the default seed, after one training call."""
    model = keras.models.load_model(RELEASED / "layer_version_1.keras")
    expected = augviz.apply(TURN, IMAGES, seed=7, epoch=1)
    assert distance(model(IMAGES, training=True), expected) == 0


def test_two_replicas_draw_differently_and_train(tmp_path):
    np.save(tmp_path / "images.npy", IMAGES)
    program = """
        import numpy as np, tensorflow as tf
        (cpu,) = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        import augviz, keras

        images, strategy = np.load("images.npy"), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        turn = augviz.Policy.preset("none", steps=[{"op": "rotate"}])
        with strategy.scope():
            layer = augviz.AugmentLayer(turn, seed=7)
            rest = keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(1)
            model = keras.Sequential([keras.Input((24, 36, 3), dtype="uint8"), layer, *rest])
            model.compile("sgd", "mse")
            pairs = tf.data.Dataset.from_tensor_slices((images, np.ones(6, "float32")))
            batches = augviz.augment_dataset(pairs, turn, batch_size=4)
        step = tf.function(lambda: strategy.run(lambda: layer(images, training=True)))
        np.save("result.npy", [strategy.experimental_local_results(step()) for _ in range(2)])
        assert np.isfinite(model.fit(batches, epochs=2, verbose=0).history["loss"]).all()
    """
    run_python(program, tmp_path)
    for epoch, replicas in enumerate(np.load(tmp_path / "result.npy")):
        assert distance(*replicas) > 50
        for number, result in enumerate(replicas):
            ids = np.arange(6) + number * 2**32
            expected = augviz.apply(policy(step("rotate")), IMAGES, seed=7, epoch=epoch, ids=ids)
            assert distance(result, expected) == 0


def test_fit_takes_one_epoch_of_a_pipeline_for_each_of_its_own():
    pairs = tf.data.Dataset.from_tensor_slices((IMAGES, LABELS))
    model = classifier(recorder := Recorder())
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(True))
    seen = []
    note = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: seen.append(recorder.seen.numpy())
    )
    model.fit(
        augviz.augment_dataset(pairs, TURN, seed=7),
        epochs=3,
        callbacks=[note],
        shuffle=False,
        verbose=0,
    )
    for epoch in range(3):
        assert distance(seen[epoch], augviz.apply(TURN, IMAGES, seed=7, epoch=epoch)) == 0


def test_the_example_learns_from_a_class_folder(tmp_path, monkeypatch, capsys):
    shades = {"dark": 40, "light": 200}
    files = {
        f"{split}/{name}/{number}.png": np.full((32, 32, 3), level + number, np.uint8)
        for split, (name, level), number in product(("train", "test"), shades.items(), range(8))
    }
    monkeypatch.setattr(sys, "argv", ["train.py", str(made(tmp_path, files)), "--epochs", "5"])
    runpy.run_path(ROOT / "examples/train.py", run_name="__main__")
    tf.random.set_seed(None)
    assert "val_accuracy: 1.0000" in capsys.readouterr().out.splitlines()[-1]
