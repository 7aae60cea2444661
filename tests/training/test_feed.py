import gc

import numpy as np
import pytest
import tensorflow as tf
from folders import coco, encoded, made
from helpers import distance, noise, on_photos, photos, policy, step
from PIL import Image

import augviz

TURN = policy(step("rotate"), size=[24, 36])
MIX = policy(step("rotate"), step("mixup"), size=[24, 36], num_classes=3)
NONE = policy()
IMAGES, LABELS = photos(rows=10), np.arange(10) % 3
slices = tf.data.Dataset.from_tensor_slices


def joined(batches, key=None):
    return np.concatenate([batch if key is None else batch[key] for batch in batches])


def generated(examples):
    """With every length unknown, as after decoding."""

    def spec(part):
        shape = [None] * part.ndim
        return tf.TensorSpec([*shape[:-1], part.shape[-1]] if part.ndim > 1 else shape, part.dtype)

    signature = tf.nest.map_structure(spec, examples[0])
    return tf.data.Dataset.from_generator(lambda: iter(examples), output_signature=signature)


def named(count, **columns):
    return slices(
        {"images": np.zeros((count, 2, 2, 3), np.uint8), "ids": np.arange(count), **columns}
    )


@pytest.mark.parametrize("batch_size", [3, 64])
def test_each_pass_is_the_next_epoch_of_apply_at_any_batch_size(batch_size):
    batches = augviz.augment_dataset(
        slices(IMAGES), TURN, batch_size=batch_size, initial_epoch=4, seed=7
    )
    assert len(batches) == len(range(0, 10, batch_size))
    for epoch in (4, 5):
        assert distance(joined(batches), augviz.apply(TURN, IMAGES, seed=7, epoch=epoch)) == 0


@pytest.mark.parametrize("backend", ["numba", None])
def test_one_pass_holds_the_epochs_asked_for_and_repeats(backend):
    options = {"batch_size": 6, "initial_epoch": 1, "epochs": 2, "backend": backend}
    batches = augviz.augment_dataset(slices((IMAGES, LABELS)), MIX, seed=7, **options)
    assert (b"PyFunc" in batches._as_serialized_graph().numpy()) == (backend == "numba")
    assert [len(images) for images, _ in batches] == [6, 4, 6, 4]
    images, labels = list(batches)[3]
    rows = {"images": IMAGES[6:], "labels": LABELS[6:], "ids": np.arange(6, 10)}
    expected = augviz.apply(MIX, rows, seed=7, epoch=2, backend=backend or "tensorflow")
    assert distance(images, expected["images"]) == distance(labels, expected["labels"]) == 0


def test_a_shuffle_follows_seed_and_epoch_alone_and_keeps_ids():
    def orders(**options):
        batches = augviz.augment_dataset(named(50), NONE, shuffle=True, seed=0, **options)
        return [joined(batches, "ids").tolist() for _ in range(2)]

    first, second = orders()
    assert first != second
    assert sorted(first) == sorted(second) == list(range(50)) != first
    tf.random.set_seed(5)
    try:
        assert orders(initial_epoch=1)[0] == second
    finally:
        tf.random.set_seed(None)


def test_evaluation_runs_the_fixed_steps_and_drops_nothing():
    batches = augviz.augment_dataset(slices((IMAGES, LABELS)), MIX, training=False, keep=[0, 0, 0])
    ((images, labels),) = batches
    assert distance(images, IMAGES) == distance(labels, np.eye(3)[LABELS]) == 0


@pytest.mark.parametrize(
    ("cores", "asked", "tunes"),
    [(16, None, False), (16, True, True), (17, None, None), (17, False, False)],
)
def test_the_inputs_options_carry_over(monkeypatch, cores, asked, tunes):
    monkeypatch.setattr("augviz.training.dataset.CORES", cores)
    options = tf.data.Options()
    options.experimental_warm_start = True
    if asked is not None:
        options.autotune.enabled = asked
    kept = augviz.augment_dataset(slices(IMAGES).with_options(options), TURN).options()
    assert (kept.autotune.enabled, kept.experimental_warm_start) == (tunes, False)


def test_the_order_is_kept_though_the_input_does_not_ask_for_it():
    options = tf.data.Options()
    options.deterministic = False
    given = slices((np.resize(IMAGES, (200, *IMAGES.shape[1:])), np.arange(200)))
    batches = augviz.augment_dataset(given.with_options(options), TURN, batch_size=2)
    assert batches.options().deterministic
    assert np.concatenate([labels for _, labels in batches]).tolist() == list(range(200))


def test_a_mask_that_is_too_small_is_not_padded_to_fit():
    height, width = IMAGES.shape[1:3]
    given = slices((IMAGES[:2], [height, height - 1])).map(
        lambda image, own: {"images": image, "segmentation_masks": tf.ones([own, width], tf.int32)}
    )
    with pytest.raises(tf.errors.InvalidArgumentError, match="height and width of its image"):
        list(augviz.augment_dataset(given, TURN))


def test_an_element_with_none_is_refused():
    with pytest.raises(augviz.DataError, match="holds None"):
        augviz.augment_dataset(slices(IMAGES).map(lambda one: {"images": one, "n": None}), TURN)


def test_a_generator_outlives_the_name_that_held_its_dataset():
    spec = tf.TensorSpec(IMAGES.shape[1:], tf.uint8)
    given = tf.data.Dataset.from_generator(lambda: iter(IMAGES), output_signature=spec)
    batches = augviz.augment_dataset(given, TURN, seed=7)
    del given
    gc.collect()
    (batch,) = batches
    assert distance(batch, augviz.apply(TURN, IMAGES, seed=7)) == 0


def test_a_sparse_feature_is_padded():
    counted = slices(IMAGES[:2]).enumerate(1)
    given = counted.map(
        lambda n, image: {"images": image, "tags": tf.sparse.from_dense(tf.fill([n], 5))}
    )
    (batch,) = augviz.augment_dataset(given, TURN)
    assert batch["tags"].numpy().tolist() == [[5, 0], [5, 5]]


def test_a_pass_gives_tensorflow_none_of_the_policy_to_optimise():
    written = tf.raw_ops.DatasetToGraphV2(
        input_dataset=tf.data.experimental.to_variant(
            augviz.augment_dataset(slices(IMAGES), TURN, epochs=1)
        )
    )
    library = tf.compat.v1.GraphDef.FromString(written.numpy()).library.function
    (stage,) = (each for each in library if "experimental_ints_on_device" in each.attr)
    calls = [node for node in stage.node_def if node.op.endswith("PartitionedCall")]
    assert calls and all(node.attr["_XlaMustCompile"].b for node in calls)


def test_batches_keep_the_structure_and_extras_make_a_dict():
    given = slices({"images": IMAGES, "name": list("abcdefghij")})
    assert set(next(iter(augviz.augment_dataset(given, TURN, seed=7)))) == {"images", "name"}
    batches = augviz.augment_dataset(
        slices((IMAGES, LABELS)),
        MIX,
        shuffle=True,
        extras=["valid", "replay"],
        initial_epoch=3,
        seed=7,
    )
    (batch,) = batches
    ids = batch["replay"]["ids"].numpy()
    expected = augviz.apply(MIX, IMAGES[ids], seed=7, epoch=3, ids=ids, extras=["valid"])
    assert distance(batch["images"], expected["images"]) == 0
    assert distance(batch["valid"], expected["valid"]) == 0
    assert int(batch["replay"]["epoch"]) == 3


@pytest.mark.parametrize("backend", ["numba", "tensorflow"])
def test_photos_of_any_size_are_fitted_as_by_pillow(backend):
    sizes = [(1, 1), (24, 36), (1, 500), (256, 256), (257, 255), (48, 72), (49, 73), (1025, 513)]
    images = [noise(*size, 3) for size in sizes]
    stretch = policy(size=[24, 36], fit="stretch")
    (batch,) = augviz.augment_dataset(generated(images), stretch, backend=backend)
    across = [Image.fromarray(each).resize((36, len(each)), Image.BILINEAR) for each in images]
    expected = [each.resize((36, 24), Image.BILINEAR) for each in across]
    assert distance(batch, np.stack(expected)) == 0


@pytest.mark.parametrize("shape", [(0, 7, 3), (30, 40, 1)])
def test_an_empty_or_grey_image_among_others_is_named(shape):
    images = tf.data.Dataset.from_generator(
        lambda: [noise(30, 40, 3), noise(*shape)],
        output_signature=tf.TensorSpec([None, None, None], tf.uint8),
    )
    named = rf"channels=3.*\[1\] \[{' '.join(map(str, shape))}\]"
    with pytest.raises(tf.errors.InvalidArgumentError, match=named):
        list(augviz.augment_dataset(images, policy(size=[24, 36])))


def test_float_images_of_mixed_sizes_match_apply():
    padded = policy(size=[24, 36], fit="pad")
    images = [np.float32(photos(*size)[0] / 127.5 - 1) for size in ((40, 30), (24, 36))]
    (batch,) = augviz.augment_dataset(generated(images), padded, value_range=(-1, 1))
    for row, image in zip(batch, images, strict=True):
        assert distance(row, augviz.apply(padded, image[None], value_range=(-1, 1))[0]) < 1e-5


def labelled(height, width, objects):
    rng = np.random.default_rng(height)
    corners = rng.uniform(0, 0.6, (objects, 2)) * [width, height]
    boxes = np.float32(np.hstack([corners, corners + np.array([width, height]) * 0.45]))
    return {
        "images": photos(height, width)[1],
        "segmentation_masks": noise(height, width, 1) % 5,
        "bounding_boxes": {"boxes": boxes, "labels": np.arange(objects)},
        "keypoints": np.float32(np.dstack([corners[:, None], np.full((objects, 1), 2)])),
    }


def assert_row_equals(batch, row, expected):
    """`expected` is a batch of one, with no padding."""
    for ours, theirs in zip(*map(tf.nest.flatten, (batch, expected)), strict=True):
        assert ours.dtype == theirs.dtype
        own = ours[row] if ours.shape.rank == 1 else ours[row, : theirs.shape[1]]
        np.testing.assert_array_equal(own, theirs[0])


@pytest.mark.parametrize("make", [policy, on_photos])
def test_every_label_follows_through_mixed_sizes_as_in_apply(make):
    chosen = make(step("rotate"), size=[24, 36], min_visibility=0.6)
    examples = [labelled(60, 30, 4), labelled(24, 36, 0), labelled(20, 70, 2)]
    (batch,) = augviz.augment_dataset(generated(examples), chosen, seed=7)
    assert batch["bounding_boxes"]["boxes"].dtype == tf.float32
    assert (batch["bounding_boxes"]["labels"].numpy()[1] == -1).all()
    for row, example in enumerate(examples):
        alone = tf.nest.map_structure(lambda part: part[None], example)
        assert_row_equals(batch, row, augviz.apply(chosen, alone, seed=7, ids=[row]))


@pytest.mark.parametrize(
    "chosen",
    [
        on_photos(step("resized_crop"), step("cutout"), views=2),
        on_photos(step("solarize"), step("rotate"), step("mixup")),
        on_photos(step("mosaic"), step("horizontal_flip"), normalize={"mean": 0.5, "std": 0.2}),
        on_photos(step("rotate"), step("copy_paste"), step("elastic")),
    ],
)
def test_a_batch_of_whole_photos_is_that_of_apply(chosen):
    examples = [labelled(60, 30, 2), labelled(24, 36, 2), labelled(20, 70, 2)]
    (batch,) = augviz.augment_dataset(generated(examples), chosen, seed=7, extras="valid")
    given = tf.nest.map_structure(lambda *rows: list(rows), *examples)
    expected = augviz.apply(chosen, given, seed=7, extras=["valid"])
    del batch["ids"]
    tf.nest.map_structure(np.testing.assert_array_equal, batch, expected)


def test_images_of_an_unknown_shape_take_the_first_ones():
    decoded = slices([encoded(photo) for photo in photos()]).map(tf.io.decode_image)
    assert distance(joined(augviz.augment_dataset(decoded, NONE)), photos()) == 0
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Give the policy a .{1,2}size"):
        list(augviz.augment_dataset(generated([noise(4, 4, 3), noise(5, 4, 3)]), NONE))


def chance_of(example):
    if example["labels"] == 1:
        return 0.25
    return 0.0 if example["labels"] == 2 else 1.0


@pytest.mark.parametrize("keep", [[1, 0.25, 0], {1: 0.25, 2: 0}, chance_of])
def test_keep_is_a_fresh_and_repeatable_draw_at_each_chance(keep):
    def kept(**options):
        given = named(3000, labels=np.arange(3000) % 3)
        return set(joined(augviz.augment_dataset(given, NONE, seed=7, keep=keep, **options), "ids"))

    first = kept()
    counts = np.bincount(np.array(list(first)) % 3, minlength=3)
    assert (counts[0], counts[2]) == (1000, 0)
    assert 200 < counts[1] < 300
    assert first == kept(batch_size=50, shuffle=True) != kept(initial_epoch=1)


def test_samples_that_lost_their_object_are_dropped_and_batches_refilled():
    boxes = {
        "boxes": np.tile(np.float32([30, 6, 34, 12]), (40, 1, 1)),
        "labels": np.zeros((40, 1), int),
    }
    boxes["labels"][:5] = -1  # these have nothing to lose
    given = {"images": photos(rows=40), "bounding_boxes": boxes}
    shift = policy(step("translate", x=0.25, p=0.5))
    batches = list(
        augviz.augment_dataset(
            slices(given), shift, batch_size=8, drop_lost=True, extras="replay", seed=7
        )
    )
    survives = augviz.apply(shift, given, seed=7)["bounding_boxes"]["labels"][:, 0] >= 0
    assert joined(batches, "ids").tolist() == [n for n in range(40) if n < 5 or survives[n]]
    assert {len(batch["images"]) for batch in batches[:-1]} == {8}
    assert batches[0]["replay"]["seed"].shape == ()


@pytest.fixture
def pets(tmp_path):
    sizes = [(24, 36), (40, 30), (24, 36), (17, 50), (24, 36)]
    files = {f"{('cat', 'dog')[n % 2]}/{n}.png": photos(*size)[n] for n, size in enumerate(sizes)}
    return made(tmp_path, files)


def test_an_opened_dataset_feeds_it_directly(pets):
    data = augviz.open_dataset(pets)
    batches = augviz.augment_dataset(data, TURN, batch_size=2, shuffle=True, seed=7)
    assert len(batches) == 3
    rows = {int(row["ids"]): row for row in batches.unbatch()}
    assert len(rows) == 5
    for example in data:
        row, id = rows[example["ids"]], example["ids"]
        assert row["labels"] == example["labels"]
        assert (
            distance(
                row["images"], augviz.apply(TURN, example["images"][None], seed=7, ids=[id])[0]
            )
            == 0
        )
    assert joined(
        augviz.augment_dataset(data, TURN, keep={"cat": 0}, seed=7), "labels"
    ).tolist() == [1, 1]
    only_cats = augviz.augment_dataset(data, TURN, keep=lambda one: one["labels"] == 0, seed=7)
    assert joined(only_cats, "labels").tolist() == [0, 0, 0]


def test_a_batch_carries_the_names_of_its_files(pets):
    data = augviz.open_dataset(made(pets, {"dog/bär.png": IMAGES[0]}))
    (batch,) = augviz.augment_dataset(data, TURN, file_names=True, training=False)
    names = [name.decode() for name in batch["file_names"].numpy()]
    assert sorted(names) == sorted(f"{p.parent.name}/{p.name}" for p in pets.glob("*/*"))
    assert distance(batch["images"][names.index("dog/bär.png")], IMAGES[0]) == 0


def test_a_file_that_proves_damaged_is_passed_over(pets):
    data = augviz.open_dataset(pets)
    (pets / "dog/3.png").write_bytes((pets / "dog/3.png").read_bytes()[:200])
    with pytest.warns(UserWarning, match="dog/3.png"):
        assert len(joined(augviz.augment_dataset(data, TURN, batch_size=5), "ids")) == 4
    assert list(data.skipped) == ["dog/3.png"]


def test_an_opened_datasets_objects_and_painted_masks_follow(tmp_path):
    ring = {"bbox": [2, 3, 20, 30], "segmentation": [[2, 3, 22, 3, 12, 33]], "keypoints": [9, 9, 2]}
    files = {"a.png": photos(40, 30)[0], "a.json": coco(ring, size=(40, 30), keypoints=["nose"])}
    data = augviz.open_dataset(made(tmp_path, files))
    alone = tf.nest.map_structure(lambda part: tf.constant(part)[None], data[0])
    assert_row_equals(
        next(iter(augviz.augment_dataset(data, TURN, seed=7))), 0, augviz.apply(TURN, alone, seed=7)
    )
    assert "segmentation_masks" in augviz.augment_dataset(data, MIX, seed=7).element_spec


@pytest.mark.parametrize(
    ("given", "chosen", "options", "message"),
    [
        (IMAGES, TURN, {}, "from_tensor_slices"),
        (slices(IMAGES).batch(2), TURN, {}, "unbatch"),
        (slices({"image": IMAGES}), TURN, {}, "Rename 'image' to 'images'"),
        (slices({"pixels": IMAGES}), TURN, {}, "needs the key 'images'"),
        (slices({"images": IMAGES, "label": LABELS}), MIX, {}, "Rename 'label' to 'labels'"),
        (slices((IMAGES, IMAGES[..., :1])), TURN, {}, "use a dict"),
        (slices((IMAGES, LABELS)), policy(step("mixup")), {}, "num_classes"),
        (slices(IMAGES), TURN, {"keep": [0.5]}, "no key 'labels'"),
        (slices((IMAGES, LABELS)), TURN, {"keep": [2]}, "chance from 0 to 1"),
        (slices(IMAGES), TURN, {"drop_lost": True}, "needs one of the keys"),
        (slices(IMAGES), TURN, {"file_names": True}, "knows its files"),
        (slices(IMAGES), TURN, {"batch_size": 0}, "whole number from 1"),
    ],
)
def test_what_cannot_be_fed_is_refused_at_once(given, chosen, options, message):
    with pytest.raises(augviz.DataError, match=message):
        augviz.augment_dataset(given, chosen, **options)


def test_flip_pairs_of_another_dataset_are_pointed_out(tmp_path, recwarn):
    dog = {"bbox": [9, 6, 18, 12], "keypoints": [10, 7, 2] * 3}
    labels = coco(dog, keypoints=["nose", "left_eye", "right_eye"])
    data = augviz.open_dataset(made(tmp_path, {"a.png": IMAGES[0], "c.json": labels}))
    augviz.augment_dataset(data, policy(flip_pairs=[[2, 1]]))
    assert not [each for each in recwarn if "flip_pairs" in str(each.message)]
    with pytest.warns(UserWarning, match="swap the wrong keypoints"):
        augviz.augment_dataset(data, policy(flip_pairs=[[0, 1]]))


def test_an_opened_dataset_that_does_not_suit_the_policy_is_refused(pets):
    data = augviz.open_dataset(pets)
    with pytest.raises(augviz.DataError, match="differ in size"):
        augviz.augment_dataset(data, NONE)
    with pytest.raises(augviz.DataError, match="has 2 classes"):
        augviz.augment_dataset(data, policy(size=[8, 8], num_classes=1))
    with pytest.raises(augviz.DataError, match="Did you mean 'cat'"):
        augviz.augment_dataset(data, TURN, keep={"cats": 0.5})
