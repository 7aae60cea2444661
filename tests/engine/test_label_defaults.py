"""What a policy leaves open must not cut, invent or misread a label."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import augviz
from augviz import DataError, Policy
from augviz.data.sources.opening import open_path
from augviz.pipeline.from_policy import PolicyPipeline

TURN = [{"op": "rotate", "degrees": 45}]
AT_THE_EDGE = {"boxes": np.float32([[[0, 8, 8, 24]]]), "labels": np.array([[1]])}


def wide(rows=1):
    return np.full((rows, 32, 96, 3), 200, np.uint8)


def block(value, dtype, rows=1, size=(32, 32)):
    masks = np.zeros((rows, *size), dtype)
    masks[:, 14:18, 14:18] = value
    return masks


def in_apply(policy, batch, **options):
    return augviz.apply(policy, batch, seed=0, **options)


def in_graph(policy, batch, **options):
    given = tf.nest.map_structure(tf.constant, batch)
    return tf.function(lambda own: in_apply(policy, own, **options), autograph=False)(given)


def in_feed(policy, batch, **options):
    """With sizes that are known only when it runs."""
    examples = tf.data.Dataset.from_tensor_slices(batch)
    is_pixels = {"images": [None, None, 3], "segmentation_masks": [None, None]}

    def opened(one):
        shaped = (key for key in is_pixels if key in one)
        hide = tf.compat.v1.placeholder_with_default
        return one | {key: hide(one[key], is_pixels[key]) for key in shaped}

    return next(iter(augviz.augment_dataset(examples.map(opened), policy, seed=0, **options)))


ROUTES = pytest.mark.parametrize("run", [in_apply, in_graph, in_feed])


@ROUTES
@pytest.mark.parametrize("key", ["size", "source_size"])
def test_a_fit_that_nobody_chose_keeps_every_label(run, key):
    masks = np.zeros((1, 32, 96), np.uint8)
    masks[:, 8:24, :8] = 3
    batch = {"images": wide(), "bounding_boxes": AT_THE_EDGE, "segmentation_masks": masks}
    done = run(Policy.preset("none", **{key: [48, 48]}), batch, training=False)
    np.testing.assert_allclose(done["bounding_boxes"]["boxes"], [[[0, 20, 4, 28]]])
    assert np.sum(np.asarray(done["segmentation_masks"]) == 3) == 4 * 8


def test_a_chosen_crop_and_images_with_only_classes_are_cropped():
    chosen = Policy.preset("none", size=[48, 48], fit="crop")
    assert chosen != Policy.preset("none", size=[48, 48])
    done = in_apply(chosen, {"images": wide(), "bounding_boxes": AT_THE_EDGE})
    assert done["bounding_boxes"]["labels"][0, 0] == -1
    plain = in_apply(Policy.preset("none", size=[48, 48]), {"images": wide(), "labels": [1]})
    assert np.all(np.asarray(plain["images"]) == 200)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (255, np.uint8),
        (1, np.uint8),
        (255, np.int64),
        (1, np.int8),
        (65535, np.uint16),
        (1, np.float32),
        (255, np.float32),
        (0.7, np.float32),
        (True, bool),
    ],
)
def test_two_classes_gain_no_foreground_and_no_third_value(value, dtype):
    batch = {"images": wide()[:, :, :32], "segmentation_masks": block(value, dtype)}
    moved = np.asarray(in_apply(Policy.preset("none", steps=TURN), batch)["segmentation_masks"])
    assert moved.dtype == dtype
    assert set(np.unique(moved)) == {0, dtype(value)}
    assert 12 <= np.count_nonzero(moved) <= 20


@ROUTES
@pytest.mark.parametrize("key", ["size", "source_size"])
def test_each_mask_gets_the_fill_of_its_kind_on_every_route(run, key):
    masks = np.concatenate([block(value, np.uint8, size=(32, 96)) for value in (255, 1, 4)])
    masks[:, 12:20, 40:56] = masks[:, 15:16, 15:16]
    policy = Policy.preset("none", steps=TURN, **{key: [48, 48]})
    moved = np.asarray(run(policy, {"images": wide(3), "masks": masks})["masks"])
    assert moved.dtype == np.uint8
    assert [set(np.unique(each)) for each in moved] == [{0, 255}, {0, 1}, {0, 4, 255}]
    np.testing.assert_array_equal(moved[0] > 0, moved[2] == 4)


def test_a_soft_edge_does_not_make_white_a_fill():
    picture = Image.fromarray(block(255, np.uint8, size=(20, 20))[0]).resize((128, 128), 2)
    batch = {"images": np.zeros((1, 128, 128, 3), np.uint8), "masks": np.asarray(picture)[None]}
    assert np.asarray(in_apply(Policy.preset("none", steps=TURN), batch)["masks"])[0, 0, 0] == 0


def test_a_chosen_mask_fill_is_kept():
    batch = {"images": wide()[:, :, :32], "masks": block(1, np.uint8)}
    assert (
        in_apply(Policy.preset("none", steps=TURN, mask_fill=255), batch)["masks"][0, 0, 0] == 255
    )


def test_white_is_foreground_to_copy_paste_and_to_drop_lost():
    masks = block(255, np.uint8, rows=2)
    masks[1] = 0
    batch = {"images": wide(2)[:, :, :32], "segmentation_masks": masks}
    pasting = Policy.preset("none", steps=[{"op": "copy_paste", "amount": 1}])
    np.testing.assert_array_equal(in_apply(pasting, batch)["segmentation_masks"][1], masks[0])
    away = Policy.preset("none", steps=[{"op": "translate", "x": 0.9, "y": 0}])
    assert len(in_feed(away, batch, drop_lost=True)["images"]) == 1
    assert len(in_feed(Policy.preset("none", steps=TURN), batch, drop_lost=True)["images"]) == 2


def test_a_faint_partner_adds_no_foreground_to_a_background_of_0():
    masks = block(1, np.uint8, rows=2)
    masks[1] = 0
    steps = [{"op": "mixup", "alpha": 4, "mostly_own": True}]
    batch = {"images": wide(2)[:, :, :32], "masks": masks}
    for fill in ({}, {"mask_fill": 0}):
        done = in_apply(Policy.preset("none", steps=steps, **fill), batch)
        np.testing.assert_array_equal(done["masks"], masks)


def test_the_app_and_a_feed_pad_a_dataset_of_two_classes_with_background(tmp_path):
    for folder, picture in (("images", wide()), ("masks", block(255, np.uint8, size=(32, 96)))):
        (tmp_path / folder).mkdir()
        Image.fromarray(picture[0]).save(tmp_path / folder / "a.png")
    policy = Policy.preset("none", size=[48, 48])
    (batch,) = augviz.augment_dataset(augviz.open_dataset(tmp_path), policy)
    assert np.bincount(np.ravel(batch["segmentation_masks"])).tolist() == [48 * 48 - 4, 4]
    shown = PolicyPipeline.on(policy, open_path(tmp_path)).framing
    assert (shown.fit, shown.mask_fill) == ("pad", 0)


@pytest.mark.parametrize(
    "labels",
    [
        {"bounding_boxes": {"boxes": [[[0.1, 0.2, 0.5, 0.9]]], "labels": [[0]]}},
        {"bounding_boxes": {"boxes": [[[0.5, 0.5, 0.2, 0.2]]], "labels": [[0]]}},
        {"keypoints": [[[[0.3, 0.4, 2.0]]]]},
        {"outlines": [[[[0.1, 0.1], [0.9, 0.1], [0.5, 0.8]]]]},
    ],
)
def test_coordinates_as_fractions_are_refused(labels):
    with pytest.raises(DataError, match="fractions of the image"):
        in_apply(Policy.preset("none", size=[48, 48]), {"images": wide(), **labels})


@pytest.mark.parametrize("key", ["size", "source_size"])
def test_a_feed_refuses_fractions_too(key):
    found = {"boxes": np.float32([[[0.1, 0.2, 0.5, 0.9]]]), "labels": [[0]]}
    with pytest.raises(tf.errors.InvalidArgumentError, match="fractions of the image"):
        in_feed(
            Policy.preset("none", **{key: [48, 48]}), {"images": wide(), "bounding_boxes": found}
        )


class Formatted(np.ndarray):
    canvas_size = 32, 96


@pytest.mark.parametrize(
    ("format", "box"),
    [("XYXY", [10, 5, 30, 15]), ("XYWH", [10, 5, 20, 10]), ("CXCYWH", [20, 10, 20, 10])],
)
def test_boxes_that_name_their_format_are_read_in_it(format, box):
    boxes = np.float32([box]).view(Formatted)
    boxes.format = SimpleNamespace(name=format)
    batch = {"images": wide(), "bounding_boxes": {"boxes": [boxes], "labels": [[0]]}}
    done = in_apply(Policy.preset("none"), batch)
    np.testing.assert_array_equal(done["bounding_boxes"]["boxes"], [[[10, 5, 30, 15]]])


def test_an_error_names_the_sample():
    boxes = np.float32([[[1, 1, 9, 9]], [[1, 1, 9, 9]], [[20, 5, 8, 8]]])
    found = {"boxes": boxes, "labels": np.zeros((3, 1), int)}
    batch = {"images": wide(3), "bounding_boxes": found, "ids": np.array([50, 60, 70])}
    with pytest.raises(DataError, match=r"Sample 2 of the batch \(id 70\)"):
        in_apply(Policy.preset("none"), batch)
    with pytest.raises(tf.errors.InvalidArgumentError, match="id 70"):
        in_feed(Policy.preset("none", size=[48, 48]), batch)
    with pytest.raises(DataError, match=r"Sample 0 .* shape \[32, 96\], and most are uint8 with 3"):
        in_apply(Policy.preset("none"), [wide()[0, ..., 0], *wide(2)])


def test_grey_and_transparent_pictures_are_read_beside_rgb_ones():
    colours = {"RGB": (1, 2, 3), "L": 9, "RGBA": (0, 0, 0, 0)}
    pictures = [Image.new(mode, (20, 20), colour) for mode, colour in colours.items()]
    done = np.asarray(in_apply(Policy.preset("none"), pictures))
    assert done[:, 0, 0].tolist() == [[1, 2, 3], [9, 9, 9], [255, 255, 255]]


@pytest.mark.parametrize("op", ["mosaic", "copy_paste"])
def test_a_crowded_image_does_not_pad_the_lists_that_a_mix_joins(op):
    rows, crowd = 128, 500
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    outlines, labels = np.zeros((rows, crowd, 64, 2), np.float32), np.full((rows, crowd), -1)
    labels[0], labels[:, 0] = 1, 0
    outlines[labels >= 0] = 16 + 8 * np.stack([np.cos(turns), np.sin(turns)], axis=1)
    found = {"boxes": np.float32([8, 8, 24, 24]) * (labels >= 0)[..., None], "labels": labels}
    batch = {"images": wide(rows)[:, :, :32], "bounding_boxes": found, "outlines": outlines}
    policy = Policy.preset("none", steps=[{"op": op}])
    in_apply(policy, batch)
    tracemalloc.start()
    done = in_apply(policy, batch)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done["outlines"].shape[1] == crowd + policy.partners
    assert peak < 4 * outlines.nbytes


@pytest.mark.parametrize(
    "labels",
    [
        {"target": [{"boxes": np.ones((1, 4))}] * 2},
        {"annotations": [[], [{"bbox": [0, 0, 4, 4]}]]},
        {
            "bounding_boxes": {
                "boxes": np.ones((2, 0, 4)),
                "labels": np.ones((2, 0)),
                "keypoints": [],
            }
        },
        *({key: np.zeros((2, 32, 96))} for key in ("annotation", "gt", "semantic_mask", "depth")),
    ],
    ids=lambda labels: next(iter(labels)),
)
def test_labels_under_any_usual_name_move_or_are_refused(labels):
    mirror = Policy.preset("none", steps=[{"op": "horizontal_flip"}])
    with pytest.raises(DataError, match="would stay as it is"):
        in_apply(mirror, {"images": wide(2), **labels})
    kept = {f"original_{key}": value for key, value in labels.items()}
    assert in_apply(mirror, {"images": wide(2), **kept}).keys() == {"images", *kept}


def test_fractions_are_noticed_beside_pixels_but_a_sliver_is_not_taken_for_them():
    def run(box):
        found = {"boxes": np.float32([[[5, 5, 20, 20]], [box]]), "labels": np.zeros((2, 1), int)}
        return in_apply(Policy.preset("none"), {"images": wide(2), "bounding_boxes": found})

    with pytest.raises(DataError, match=r"Sample 1 .* fractions"):
        run([0.1, 0.1, 0.5, 1.15])
    assert run([0, 0, 0.8, 1.2])["bounding_boxes"]["labels"].tolist() == [[0], [0]]


def test_scribbles_on_unlabelled_ground_gain_no_class():
    mask = np.full((1, 32, 96), 255, np.uint8)
    mask[0, 8], mask[0, 16], mask[0, 24] = 0, 3, 5
    padding = Policy.preset("none", size=[96, 96])
    moved = in_apply(padding, {"images": wide(1), "segmentation_masks": mask})["segmentation_masks"]
    assert (moved == 0).sum() == 96
