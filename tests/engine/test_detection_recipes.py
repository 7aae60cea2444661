"""Mosaic, copy-paste, bends and the IoU crop, with the labels that they move or depend on."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, grid_of, on_photos, photos, policy, step
from scipy import ndimage

import augviz
from augviz.data.sources.opening import samples
from augviz.pictures.grid import View

SIDE, ROWS = 96, 4
EXACT = {"interpolation": "nearest", "fill": 0, "mask_fill": 0}


def scene(height=SIDE, width=SIDE):
    """A diamond a row, each in its own quarter. Its class is its grey level, on a ground of 9."""
    centres = np.array([(24, 24), (72, 26), (26, 70), (70, 72)]) * (width / SIDE, height / SIDE)
    y, x = np.mgrid[:height, :width] + 0.5
    is_within = [abs(x - a) + abs(y - b) < 15.7 for a, b in centres]
    masks = np.uint8([np.where(own, 1 + row, 9) for row, own in enumerate(is_within)])
    centres = centres[:, None]
    return {
        "images": masks[..., None].repeat(3, axis=-1),
        "segmentation_masks": masks,
        "labels": np.arange(ROWS),
        "bounding_boxes": {
            "boxes": np.dstack([centres - 15.7, centres + 15.7]),
            "labels": 1 + np.arange(ROWS)[:, None],
        },
        "outlines": centres[:, :, None] + 15.7 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]),
        "keypoints": np.dstack([centres, np.full((ROWS, 1), 2)])[:, :, None],
    }


def applied(batch, *steps, seed=0, run=augviz.apply, **settings):
    out = run(policy(*steps, num_classes=ROWS, **EXACT | settings), batch, seed=seed)
    return tf.nest.map_structure(np.asarray, out)


def bounds(flags):
    ys, xs = np.nonzero(flags)
    return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1


def test_a_mosaic_shares_the_class_by_area_and_brings_four_rows_boxes():
    out = applied(
        scene() | {"images": scene()["images"] * 0 + np.uint8([1, 2, 3, 4])[:, None, None, None]},
        step("mosaic", scale=[0.4, 1]),
    )
    for image, row in zip(out["images"], out["labels"], strict=True):
        counts = np.bincount(image.ravel(), minlength=5)[1:]
        assert distance(row, counts / counts.sum()) < 0.02
    assert out["bounding_boxes"]["boxes"].shape == (ROWS, 4, 4)


def test_the_photos_of_a_mosaic_meet_without_their_margins():
    wide, tall = np.full((30, 90, 3), 200, np.uint8), np.full((90, 40, 3), 100, np.uint8)
    chosen = on_photos(step("mosaic", x=0.5, y=0.5, scale=1), size=[36, 36], fit="pad", fill=0)
    out = np.asarray(augviz.apply(chosen, [wide, tall, wide, wide], seed=0))
    assert (out[:, 7:29, 3:33] > 0).all() and (out[0, :6, :18] == 0).all()


def test_a_step_after_a_mosaic_moves_all_of_it():
    whole, fixed = (
        photos().repeat(2, axis=1).repeat(2, axis=2),
        step("mosaic", x=0.3, y=0.6, scale=1),
    )
    plain, mirrored = (
        augviz.apply(on_photos(fixed, *more), whole, seed=0)
        for more in ([], [step("horizontal_flip")])
    )
    assert distance(mirrored, plain[:, :, ::-1]) == 0


@pytest.mark.parametrize("fill", [255, 9])
def test_under_mixup_a_mask_is_the_stronger_pictures_but_for_its_fill(fill):
    given = scene()
    out, masks = applied(given, step("mixup"), mask_fill=fill), given["segmentation_masks"]
    for row, shares in enumerate(out["labels"]):
        weak, strong = masks[np.argsort(shares)[-2:]]
        assert np.array_equal(
            out["segmentation_masks"][row], np.where(strong == fill, weak, strong)
        )


def test_copy_paste_brings_pixels_mask_box_and_joint_by_the_outline():
    given = scene()
    out, masks = applied(given, step("copy_paste", amount=1)), given["segmentation_masks"]
    before = np.roll(masks, 1, axis=0)
    assert np.array_equal(out["segmentation_masks"], np.where(before < 9, before, masks))
    assert np.array_equal(out["images"][..., 0], out["segmentation_masks"])
    boxes = given["bounding_boxes"]["boxes"]
    assert distance(out["bounding_boxes"]["boxes"], np.hstack([boxes, np.roll(boxes, 1, 0)])) < 1e-5
    assert out["bounding_boxes"]["labels"].tolist() == [[1, 4], [2, 1], [3, 2], [4, 3]]
    assert (out["keypoints"][..., 2] == 2).all()
    assert distance(out["labels"][0, 3], (before[0] < 9).mean()) < 1e-6
    told = augviz.explain(policy(step("copy_paste", amount=1)), given, 2, seed=0)
    assert distance(told.steps[0].image, out["images"][2]) == 0


def test_copy_paste_spares_what_it_would_cover_or_else_trims_its_box():
    boxes = np.float32([[[10, 10, 50, 30]], [[25, 0, 60, 40]]])
    given = {
        "images": scene()["images"][:2],
        "bounding_boxes": {"boxes": boxes, "labels": np.array([[1], [2]])},
        "keypoints": np.float32([[[[40, 20, 2]]], [[[55, 5, 2]]]]),
    }
    assert applied(given, step("copy_paste", amount=1))["bounding_boxes"]["labels"][0].tolist() == [
        1,
        -1,
    ]
    out = applied(given, step("copy_paste", amount=1, overlap=1))
    assert distance(out["bounding_boxes"]["boxes"][0], [[10, 10, 25, 30], boxes[1, 0]]) < 1.3
    assert out["keypoints"][0, :, 0, 2].tolist() == [0, 2]


def test_with_masks_alone_copy_paste_takes_whole_classes():
    given = {key: scene()[key] for key in ("images", "segmentation_masks")}
    masks = given["segmentation_masks"] % 9
    out = applied(given | {"segmentation_masks": masks}, step("copy_paste", amount=1))
    assert np.array_equal(out["segmentation_masks"], masks + np.roll(masks, 1, axis=0))


BENDS = [
    step("elastic", amount=5, sigma=14),
    step("grid_distortion", amount=0.7),
    step("lens_distortion", k=1.5),
]


@pytest.mark.parametrize("bend", BENDS, ids=lambda bend: bend["op"])
def test_a_joint_lands_where_its_pixel_does_and_a_box_stays_tight(bend):
    given = scene()
    out = applied(given, bend)
    y, x = np.mgrid[:SIDE, :SIDE] + 0.5
    ramps = np.float32([np.dstack([x, y, x])] * ROWS) / SIDE
    sources = SIDE * np.asarray(augviz.apply(policy(bend), ramps, seed=0))
    for row, ((joint,),) in enumerate(out["keypoints"]):
        at = [[joint[1] - 0.5], [joint[0] - 0.5]]
        read = [ndimage.map_coordinates(sources[row, ..., axis], at, order=1)[0] for axis in (0, 1)]
        assert distance(read, given["keypoints"][row, 0, 0, :2]) < 0.15
        assert (
            distance(
                out["bounding_boxes"]["boxes"][row, 0],
                bounds(out["segmentation_masks"][row] == row + 1),
            )
            < 2.5
        )


def test_the_iou_crop_holds_the_centre_of_a_box_that_earlier_steps_have_moved():
    batch = scene(120, 160)
    found = {"boxes": np.float32([[[2, 2, 14, 14]]] * ROWS), "labels": np.ones((ROWS, 1), int)}
    chosen = on_photos(step("horizontal_flip"), step("iou_crop"), size=[SIDE, SIDE], fit="stretch")
    for seed in range(10):
        out = augviz.apply(chosen, {"images": batch["images"], "bounding_boxes": found}, seed=seed)
        assert np.all(out["bounding_boxes"]["labels"] == 1)
        assert np.all(out["bounding_boxes"]["boxes"][..., 0] > SIDE / 2)


EVERYTHING = [
    step("iou_crop", p=0.7),
    step("mosaic", p=0.8),
    step("elastic", amount=2, sigma=14, p=0.7),
    step("copy_paste", amount=0.8),
    step("mixup", alpha=8, p=0.5),
    step("horizontal_flip", p=0.5),
]


def test_a_graph_and_a_feed_give_what_the_host_does():
    given, chosen = (
        scene(120, 160),
        on_photos(*EVERYTHING, size=[SIDE, SIDE], fit="pad", num_classes=ROWS),
    )
    expected = augviz.apply(chosen, given, seed=3)
    assert expected["bounding_boxes"]["boxes"].shape == (ROWS, 16, 4)
    rows = tf.data.Dataset.from_tensor_slices(given)
    open_sides = tf.nest.map_structure(
        lambda s: tf.TensorSpec(
            [None] * min(2, len(s.shape)) + list(s.shape[2:]) if s.shape[:1] == [120] else s.shape,
            s.dtype,
        ),
        rows.element_spec,
    )
    rows = tf.data.Dataset.from_generator(rows.as_numpy_iterator, output_signature=open_sides)
    (fed,) = augviz.augment_dataset(rows, chosen, seed=3)
    for ours, theirs in zip(tf.nest.flatten(fed), tf.nest.flatten(expected), strict=True):
        assert distance(ours, theirs) < 1e-3


def test_the_grid_is_the_same_whether_or_not_labels_are_shown():
    chosen = on_photos(*EVERYTHING, size=[SIDE, SIDE], fit="pad")
    plain, labelled = (
        grid_of(chosen, samples(), View(layers=frozenset(each))).augment()
        for each in ([], ["boxes"])
    )
    assert distance(plain.images, labelled.images) == 0
    assert any("with things from" in caption for caption in plain.captions)
