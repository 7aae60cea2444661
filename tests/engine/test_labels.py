"""Labels against the pixels: objects are painted into the images, and found again afterwards."""

from functools import cache

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, policy, step
from PIL import Image, ImageDraw

import augviz
from augviz import DataError
from augviz.ops import OPS, Kind
from augviz.policy.steps import walk

HEIGHT, WIDTH, ROWS = 120, 160, 10
EXACT = {"interpolation": "nearest", "fill": 0, "mask_fill": 0}
BACKGROUND = 200


def ring(x, y, radius, points=32):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=-1)


@cache
def scene():
    """Three discs a row. A disc's class is its grey level, and a joint marks its middle."""
    centres = np.random.default_rng(0).uniform(-5, 5, (ROWS, 3, 2))
    centres += [(28, 30), (84, 88), (130, 36)]
    classes = 1 + np.arange(3 * ROWS).reshape(ROWS, 3)
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    masks = np.full((ROWS, HEIGHT, WIDTH, 1), BACKGROUND, np.uint8)
    for row, place in np.ndindex(classes.shape):
        masks[row, np.hypot(*(np.stack([x, y]).T - centres[row, place]).T) < 22] = classes[
            row, place
        ]
    return {
        "images": masks.repeat(3, axis=-1),
        "segmentation_masks": masks,
        "bounding_boxes": {"boxes": np.dstack([centres - 22, centres + 22]), "labels": classes},
        "outlines": centres[:, :, None] + ring(0, 0, 22),
        "keypoints": np.dstack([centres, np.full((ROWS, 3), 2)])[:, :, None],
    }


def applied(batch, *steps, seed=0, extras=(), training=True, **settings):
    chosen = policy(*steps, **settings)
    out = augviz.apply(chosen, batch, seed=seed, extras=extras, training=training)
    return tf.nest.map_structure(np.asarray, out)


def with_boxes(boxes, labels=None, **more):
    """One blank image with these objects."""
    labels = range(len(boxes)) if labels is None else labels
    found = {"boxes": np.float32([boxes]), "labels": np.array([list(labels)])}
    batch = {"images": np.zeros((1, HEIGHT, WIDTH, 3), np.uint8), "bounding_boxes": found}
    return batch | {key: np.float32([value]) for key, value in more.items()}


def assert_labels_lie_on_the_pixels(out, slack=2.5):
    masks, found = out["segmentation_masks"][..., 0], out["bounding_boxes"]
    assert np.array_equal(out["valid"], masks > 0)
    errors = []
    for row, mask in enumerate(masks):
        boxes = dict(zip(found["labels"][row], found["boxes"][row], strict=True))
        for label in set(np.unique(mask)) - {0, BACKGROUND}:
            ys, xs = np.nonzero(mask == label)
            if len(xs) > 100:  # the pixels of a sliver say little of its ends
                tight = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1
                errors.append((boxes[label] - tight) * [-1, -1, 1, 1])
        for label, box in boxes.items():
            assert label == -1 or label in mask or min(box[2:] - box[:2]) < 2 * slack
        for label, ((x, y, seen),) in zip(found["labels"][row], out["keypoints"][row], strict=True):
            near = mask[max(int(y) - 2, 0) : int(y) + 3, max(int(x) - 2, 0) : int(x) + 3]
            assert not seen or label in near
    # A box holds all of its pixels. It is larger only where a part is too thin to have any.
    assert np.min(errors) > -slack and np.percentile(np.abs(errors), 90) < slack / 2


MOVES = {
    "one run": [
        step("horizontal_flip", p=0.5),
        step("vertical_flip", p=0.5),
        step("rotate", degrees=[-40, 40]),
        step("crop", p=0.7, side=[0.7, 1]),
        step("zoom", factor=[0.6, 1]),
        step("shear", x=[-0.2, 0.2], y=[-0.2, 0.2]),
        step("translate", x=[-0.2, 0.2], y=[-0.2, 0.2]),
    ],
    "windows": [
        step("rotate90"),
        step("transpose", p=0.5),
        step("perspective", p=0.7, distortion_scale=0.4),
        step("resized_crop", area=[0.6, 1]),
        step("central_crop", p=0.5),
    ],
    "canvas": [
        step("pad", offset=[3, 20], size=[130, 200], p=0.6),
        step("random_crop", size=[110, 170], padding=12),
        step("crop_or_pad", size=[130, 140]),
        step("resize", size=[100, 150], method="nearest"),
    ],
    "rand_augment": [
        step("rand_augment", num_layers=3, magnitude=7, ops=["rotate", "shear_x", "translate_y"])
    ],
    "one_of": [
        step("one_of", p=0.8, steps=[step("rotate", degrees=30), step("cutmix"), step("crop")])
    ],
    "flow_pair": [step("flow_pair", size=[32, 48], a={"rotate": [-0.3, 0.3], "zoom": [1, 1.2]})],
    "poses": [
        step("affine", degrees=[-20, 20], shear_x=0.1),
        step("scale_jitter", scale=[0.6, 1.5]),
    ],
    "iou_crop": [step("horizontal_flip", p=0.5), step("iou_crop"), step("letterbox")],
    "mosaic": [
        step("rotate"),
        step("mosaic", p=0.8, scale=[0.5, 1.2]),
        step("horizontal_flip", p=0.5),
    ],
    "either mix": [
        step("one_of", steps=[step("mosaic"), step("cutmix"), step("copy_paste", amount=0)])
    ],
    "elastic": [step("crop", side=0.8), step("elastic", amount=3, sigma=20), step("rotate")],
    "bends": [
        step(
            "one_of",
            steps=[step("grid_distortion", amount=0.5), step("lens_distortion", k=[-0.3, 0.9])],
        ),
        step("cutmix", p=0.5),
    ],
    "cutmix": [step("translate", x=[-0.3, 0.3]), step("cutmix"), step("rotate", degrees=20)],
}


def test_every_op_that_moves_pixels_is_tried():
    tried = {each.op.name for steps in MOVES.values() for each in walk(policy(*steps).steps)}
    moving = {name for name, op in OPS.items() if op.kind is not Kind.PIXELS or op.resizes}
    assert moving - tried == {"mixup", "aug_mix", "trivial_augment", "auto_augment"}
    assert all(op.placement for op in OPS.values() if op.resizes)


@pytest.mark.parametrize("name", MOVES)
def test_labels_follow_the_pixels(name):
    for seed in range(4):
        out = applied(scene(), *MOVES[name], seed=seed, extras=["valid"], **EXACT)
        if name != "canvas":  # where a skipped step fits the image with antialiasing
            assert np.array_equal(out["images"][..., :1], out["segmentation_masks"])
        assert np.mean(out["images"][..., :1] != out["segmentation_masks"]) < 0.05
        assert_labels_lie_on_the_pixels(out)


def test_the_gpu_schedule_gives_the_same_labels(pretend_gpu):
    steps = MOVES["rand_augment"] + MOVES["one_of"]
    routed = applied(scene(), *steps, extras=["valid"], **EXACT)
    pretend_gpu()
    batched = applied(scene(), *steps, extras=["valid"], **EXACT)
    for one, other in zip(*map(tf.nest.flatten, (routed, batched)), strict=True):
        assert np.mean(np.abs(one * 1.0 - other) > 1e-6) < 1e-4


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_labels_follow_the_first_and_the_last_fit(fit):
    sizes = {"source_size": [150, 150], "size": [90, 130], "fit": fit}
    out = applied(scene(), step("rotate"), extras=["valid"], training=False, **sizes, **EXACT)
    assert np.mean(out["images"][..., :1] != out["segmentation_masks"]) < 0.1
    assert_labels_lie_on_the_pixels(out)


def test_trivial_augment_moves_labels_and_its_colours_leave_them():
    out = applied(scene(), step("trivial_augment"), extras=["valid"], **EXACT)
    assert_labels_lie_on_the_pixels(out)
    assert set(np.unique(out["segmentation_masks"])) <= {*range(3 * ROWS + 1), BACKGROUND}


def test_colour_and_damage_touch_no_label_and_labels_change_no_pixel():
    steps = step("invert"), step("blur"), step("cutout"), step("random_erasing", value=1)
    out = applied(scene(), *steps, extras=["valid"], fill=0)
    for key in ("segmentation_masks", "bounding_boxes", "outlines", "keypoints"):
        tf.nest.map_structure(np.testing.assert_array_equal, out[key], scene()[key])
    assert np.array_equal(out["images"], applied(scene()["images"], *steps, fill=0))
    assert np.array_equal(out["valid"], out["images"][..., 0] > 1) and not out["valid"].all()


def test_a_mask_gains_no_class_and_keeps_its_type():
    masks = np.zeros((ROWS, HEIGHT, WIDTH), np.int64)
    masks[:, 30:90, 40:120] = 4
    batch = {"images": scene()["images"], "segmentation_masks": masks}
    for fill in (255, -1):
        out = applied(batch, step("rotate", degrees=45), mask_fill=fill)["segmentation_masks"]
        assert set(np.unique(out)) == {0, 4, fill}
        assert (out.dtype, out.shape) == (masks.dtype, masks.shape)


def test_a_box_stays_tight_with_an_outline_and_swells_without():
    batch = with_boxes([[30, 10, 130, 110]] * 2, outlines=[ring(80, 60, 50), np.zeros((32, 2))])
    traced, bare = applied(batch, step("rotate", degrees=45))["bounding_boxes"]["boxes"][0]
    assert traced[2] - traced[0] == pytest.approx(100, abs=0.01)
    assert bare[2] - bare[0] == pytest.approx(141.42, abs=0.01)


def test_a_box_cropped_away_is_dropped_and_the_others_keep_their_classes():
    batch = with_boxes([[0, 0, 20, 20], [70, 50, 90, 70], [9, 9, 9, 9]], labels=[7, 3, -1])
    found = applied(batch, step("central_crop", side=0.5))["bounding_boxes"]
    assert found["labels"].tolist() == [[-1, 3, -1]]
    assert found["boxes"].tolist() == [[[0, 0, 0, 0], [60, 40, 100, 80], [9, 9, 9, 9]]]


def test_an_image_with_no_objects_is_still_augmented():
    none = {"boxes": np.zeros((ROWS, 0, 4)), "labels": np.zeros((ROWS, 0), int)}
    out = applied({"images": scene()["images"], "bounding_boxes": none}, step("horizontal_flip"))
    assert out["bounding_boxes"]["boxes"].shape == (ROWS, 0, 4)
    assert np.array_equal(out["images"], scene()["images"][:, :, ::-1])


@pytest.mark.parametrize(("least", "label"), [(0, 0), (0.25, 0), (0.26, -1)])
def test_min_visibility(least, label):
    batch = with_boxes([[110, 10, 150, 50]])
    found = applied(batch, step("translate", x=0.25), min_visibility=least)["bounding_boxes"]
    assert found["labels"].tolist() == [[label]]
    assert label < 0 or found["boxes"].tolist() == [[[150, 10, 160, 50]]]


def test_a_box_a_hair_outside_is_clipped_and_one_around_the_frame_becomes_it():
    batch = with_boxes([[-0.001, 0, WIDTH, HEIGHT + 0.001]])
    for steps in ([], [step("zoom", factor=3), step("rotate", degrees=30)]):
        found = applied(batch, *steps)["bounding_boxes"]
        assert found["boxes"].tolist() == [[[0, 0, WIDTH, HEIGHT]]]


def test_the_bridge_between_an_objects_parts_is_no_part_of_its_box():
    near, far = [[10, 10], [30, 10], [30, 30], [10, 30]], [[130, 90], [150, 90], [150, 110]]
    batch = with_boxes([[10, 10, 150, 110]], outlines=[[*near, near[0], *far, far[0]]])
    found = applied(batch, step("translate", x=0.25))["bounding_boxes"]
    assert found["boxes"].tolist() == [[[50, 10, 70, 30]]]


def test_random_concave_outlines_against_pillow():
    rng, zoom = np.random.default_rng(1), 8
    for _ in range(25):
        star = ring(0, 0, 1, 12) * rng.uniform(12, 55, (12, 1)) + (80, 60)
        x, y = rng.uniform(-0.5, 0.5, 2)
        picture = Image.new("1", (WIDTH * zoom, HEIGHT * zoom))
        moved = (star + np.array([x * WIDTH, y * HEIGHT])) * zoom
        ImageDraw.Draw(picture).polygon(moved.ravel().tolist(), 1)
        whole = abs(np.linalg.det(np.stack([star, np.roll(star, 1, 0)], 1)).sum()) / 2
        share = np.sum(picture) / zoom**2 / whole
        batch = with_boxes([[*star.min(0), *star.max(0)]], outlines=[star])
        kept, dropped = (
            applied(batch, step("translate", x=x, y=y), min_visibility=least)["bounding_boxes"]
            for least in np.clip([share - 0.03, share + 0.03], 0, 1).tolist()
        )
        assert distance(kept["boxes"][0, 0], np.array(picture.getbbox()) / zoom) < 0.5
        assert share > 0.97 or dropped["labels"].tolist() == [[-1]]


def test_a_mirror_swaps_joints_and_two_restore_them():
    joints = [[[WIDTH - 0.5, 5, 2], [40, 50, 1], [0, 0, 0]]]
    batch, flip = with_boxes([[10, 0, 50, 60]], keypoints=joints), step("horizontal_flip")
    once = applied(batch, flip, flip_pairs=[[1, 2]])
    assert once["keypoints"].tolist() == [[[[0.5, 5, 2], [0, 0, 0], [120, 50, 1]]]]
    assert once["bounding_boxes"]["boxes"].tolist() == [[[110, 0, 150, 60]]]
    assert applied(once, flip, flip_pairs=[[1, 2]])["keypoints"].tolist() == [joints]
    half_turn = applied(batch, flip, step("vertical_flip"), flip_pairs=[[1, 2]])
    assert half_turn["keypoints"][0, 0, :, 2].tolist() == [2, 1, 0]


def test_a_joint_that_a_crop_removed_stays_invisible():
    batch = {"images": scene()["images"][:1], "keypoints": [[[[10, 60, 2], [80, 60, 2]]]]}
    out = applied(batch, step("central_crop", side=0.5), step("zoom", factor=0.25))
    assert out["keypoints"].tolist() == [[[[45, 60, 0], [80, 60, 2]]]]


def test_mixup_joins_both_rows_boxes():
    batch = {key: scene()[key] for key in ("images", "bounding_boxes")}
    found = applied(batch, step("mixup", alpha=4))["bounding_boxes"]
    for key, own in batch["bounding_boxes"].items():
        assert np.array_equal(found[key], np.concatenate([own, np.roll(own, 1, axis=0)], axis=1))
    off = applied(scene(), step("mixup", alpha=0))
    assert np.array_equal(off["bounding_boxes"]["boxes"], batch["bounding_boxes"]["boxes"])
    assert np.array_equal(off["segmentation_masks"], scene()["segmentation_masks"])


def test_a_blend_is_valid_where_both_images_are():
    white, shift = np.full_like(scene()["images"], 255), step("translate", x=[-0.4, 0.4])
    out = applied(white, shift, step("mixup", alpha=20), extras=["valid"], **EXACT)
    assert np.array_equal(out["valid"], out["images"][..., 0] == 255)


def test_ragged_boxes_of_unknown_number_go_through_tf_data():
    boxes = tf.ragged.constant([[[0.0, 0, 10, 10]], [], [[5.0, 5, 9, 9]] * 2], ragged_rank=1)
    found = {"boxes": boxes, "labels": tf.ragged.constant([[4], [], [1, 2]])}
    rows = tf.data.Dataset.from_tensor_slices(
        {"images": scene()["images"][:3], "bounding_boxes": found}
    )
    flip = policy(step("horizontal_flip"))
    (out,) = rows.batch(4).map(lambda batch: augviz.apply(flip, batch)["bounding_boxes"])
    assert out["labels"].numpy().tolist() == [[4, -1], [-1, -1], [1, 2]]
    assert out["boxes"][0, 0].numpy().tolist() == [150, 0, 160, 10]


@pytest.mark.parametrize(
    ("changes", "steps", "settings", "cause"),
    [
        ({}, [step("aug_mix")], {}, "AugMix"),
        ({}, [step("cutmix")] * 4, {}, "at most 3 mixes"),
        ({}, [], {"mask_fill": -1}, "cannot hold"),
        ({}, [], {"flip_pairs": [[0, 1]]}, "flip_pairs"),
        ({"segmentation_masks": np.zeros((ROWS, HEIGHT, WIDTH, 3))}, [], {}, "a class index"),
        ({"bounding_boxes": np.zeros((ROWS, 3, 4))}, [], {}, "must be a dict"),
        ({"keypoints": np.zeros((ROWS, 2, 1, 3))}, [], {}, r"\[10, 3, K, 3\]"),
        (
            {
                "bounding_boxes": {
                    "boxes": [[[50, 50, 10, 10]] * 3] * ROWS,
                    "labels": [[0] * 3] * ROWS,
                }
            },
            [],
            {},
            "ends before it starts",
        ),
    ],
)
def test_what_has_no_sound_meaning_is_refused(changes, steps, settings, cause):
    with pytest.raises(DataError, match=cause):
        applied(scene() | changes, *steps, **settings)


def test_padding_that_has_a_class_but_no_area_is_dropped():
    found = applied(with_boxes([[0, 0, 0, 0]]), step("horizontal_flip"))["bounding_boxes"]
    assert found["labels"].tolist() == [[-1]]


def test_mirroring_joints_without_pairs_is_refused():
    batch = with_boxes([[0, 0, 9, 9]], keypoints=np.ones((1, 2, 3)))
    with pytest.raises(augviz.DataError, match="flip_pairs"):
        applied(batch, step("horizontal_flip"))


def test_two_mixes_bring_in_the_objects_of_three_rows():
    batch = {key: scene()[key] for key in ("images", "bounding_boxes")}
    found = applied(batch, step("mixup", alpha=50), step("cutmix", alpha=50))["bounding_boxes"]
    rows_back = (np.arange(ROWS)[:, None] - (found["labels"] - 1) // 3) % ROWS
    expected = np.broadcast_to(np.repeat([0, 1, 1, 2], 3), rows_back.shape)
    is_kept = found["labels"] >= 0
    assert np.array_equal(rows_back[is_kept], expected[is_kept]) and is_kept.any(axis=0).sum() > 9


def test_a_rows_labels_do_not_depend_on_the_batch():
    many = tf.nest.map_structure(lambda part: np.concatenate([part] * 9), scene())
    whole = applied(many, *MOVES["cutmix"], extras=["valid"], **EXACT)
    few = tf.nest.map_structure(lambda part: part[43:48], many) | {"ids": np.arange(43, 48)}
    part = applied(few, *MOVES["cutmix"], extras=["valid"], **EXACT)
    for key in whole:
        tf.nest.map_structure(
            lambda a, b: np.testing.assert_array_equal(a[44:48], b[1:]), whole[key], part[key]
        )


def test_one_grey_float_pixel_with_labels():
    batch = with_boxes([[0, 0, 1, 1]], keypoints=[[[0.25, 0.5, 2]]])
    batch |= {"images": np.ones((1, 1, 1, 1), np.float16), "segmentation_masks": [[[[3]]]]}
    out = applied(batch, step("horizontal_flip"))
    assert out["bounding_boxes"]["boxes"].tolist() == [[[0, 0, 1, 1]]]
    assert out["keypoints"].ravel().tolist() == [0.75, 0.5, 2]
    assert out["segmentation_masks"].tolist() == [[[[3]]]]
