"""The shapes that annotation tools draw, beyond upright boxes and polygons."""

from base64 import b64encode
from itertools import groupby

import numpy as np
import pytest
from folders import coco, encoded, made
from one_dog import BLOCK, BOX, PHOTO, cvat, label_studio, the_only_example

from augviz import Policy, apply, open_dataset

DIAMOND = np.array([[18, 4], [26, 12], [18, 20], [10, 12]])
SIDE = 8 * 2**0.5


def labelme(*shapes, **more):
    keys = ("label", "shape_type", "points", "group_id", "mask")
    return {"shapes": [dict(zip(keys, shape, strict=False)) for shape in shapes], **more}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", " ".join(map(str, DIAMOND.ravel())) + " ship 1"),
        ("a.txt", "0 " + " ".join(map(str, (DIAMOND / [36, 24]).ravel()))),
        ("a.json", labelme(("ship", "oriented_rectangle", DIAMOND.tolist()))),
        (
            "c.xml",
            cvat(
                f'<box label="dog" xtl="{18 - SIDE / 2}" ytl="{12 - SIDE / 2}" '
                f'xbr="{18 + SIDE / 2}" ybr="{12 + SIDE / 2}" rotation="45"/>'
            ),
        ),
        (
            "p.json",
            label_studio(
                {
                    "x": 50,
                    "y": 4 / 0.24,
                    "width": SIDE / 0.36,
                    "height": SIDE / 0.24,
                    "rotation": 45,
                }
            ),
        ),
    ],
    ids=["dota", "yolo", "labelme", "cvat", "label studio"],
)
def test_an_oriented_box_stays_one_under_a_rotation(tmp_path, name, content):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, name: content})
    assert np.allclose(example["outlines"], [DIAMOND], atol=1e-4)
    batch = {key: example[key][None] for key in ("images", "outlines")}
    batch["bounding_boxes"] = {key: v[None] for key, v in example["bounding_boxes"].items()}
    policy = Policy.from_dict({"version": 2, "steps": [{"op": "rotate", "degrees": 45}]})
    turned = apply(policy, batch, seed=0)
    assert np.allclose(np.abs(turned["outlines"][0, 0] - np.array([18, 12])), SIDE / 2, atol=1e-3)
    box = np.array([18, 12, 18, 12]) + SIDE / 2 * np.array([-1, -1, 1, 1])
    assert np.allclose(turned["bounding_boxes"]["boxes"][0, 0], box, atol=1e-3)


def brush(pixels):
    """Encode a brush mask as Label Studio does, using only runs that repeat one value."""
    values = np.repeat(255 * pixels.ravel(), 4)
    bits = f"{len(values):032b}{7:05b}" + "".join(f"{size - 1:04b}" for size in (3, 4, 8, 16))
    for value, run in groupby(values.tolist()):
        bits += f"111{len(list(run)) - 1:016b}{value:08b}"
    return [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]


@pytest.mark.parametrize(
    "labels",
    [
        label_studio({"format": "rle", "rle": brush(BLOCK), "brushlabels": ["dog"]}),
        labelme(
            (
                "dog",
                "mask",
                [[9, 6], [26, 17]],
                None,
                b64encode(encoded(BLOCK[6:18, 9:27])).decode(),
            )
        ),
    ],
    ids=["label studio", "labelme"],
)
def test_painted_objects(tmp_path, labels):
    example, names = the_only_example(tmp_path, {"a.png": PHOTO, "a.json": labels})
    assert (names, example["bounding_boxes"]["boxes"].tolist()) == (["dog"], [BOX])
    assert np.array_equal(example["segmentation_masks"][..., 0], BLOCK)


def test_labelme_embeds_its_image_and_marks_what_to_ignore(tmp_path):
    shapes = (
        ("dog", "polygon", [[0, 0], [4, 0], [4, 4]]),
        ("__ignore__", "rectangle", [[9, 6], [27, 18]]),
    )
    note = labelme(*shapes, imagePath="gone.png", imageData=b64encode(encoded(PHOTO)).decode())
    example, names = the_only_example(tmp_path, {"a.json": note, "labels.txt": "cat\ndog"})
    assert np.array_equal(example["images"], PHOTO) and names == ["cat", "dog"]
    assert np.array_equal(example["segmentation_masks"][..., 0] == 255, BLOCK)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.json",
            labelme(("dog", "rectangle", [[9, 6], [27, 18]], 1), ("nose", "point", [[18, 12]], 1)),
        ),
        (
            "a.json",
            labelme(("nose", "point", [[18, 12]]), ("dog", "rectangle", [[9, 6], [27, 18]])),
        ),
        (
            "c.xml",
            cvat(
                '<box label="dog" xtl="9" ytl="6" xbr="27" ybr="18" group_id="2"/>',
                '<skeleton label="dog" group_id="2">',
                '<points label="nose" points="18,12"/></skeleton>',
            ),
        ),
        (
            "p.json",
            label_studio(
                {"x": 25, "y": 25, "width": 50, "height": 50, "rectanglelabels": ["dog"]},
                {"x": 50, "y": 50, "width": 0.3, "keypointlabels": ["nose"]},
            ),
        ),
    ],
    ids=["labelme groups", "labelme", "cvat", "label studio"],
)
def test_points_join_their_object(tmp_path, name, content):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, name: content})
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert example["keypoints"].tolist() == [[[18, 12, 2]]]


def test_tags_are_classes_and_what_has_no_place_is_named(tmp_path):
    shapes = '<tag label="dog"/>', '<polyline label="dog" points="1,1;2,2"/>'
    with pytest.warns(UserWarning, match=r"polylines and cuboids \(1\)"):
        example, names = the_only_example(tmp_path, {"a.png": PHOTO, "c.xml": cvat(*shapes)})
    assert (example["labels"], names) == (1, ["zebra", "dog"])


def test_label_studios_predictions_are_no_labels(tmp_path):
    guess = label_studio({"x": 0, "y": 0, "width": 9, "height": 9})[0]["annotations"]
    labels = label_studio({"x": 25, "y": 25, "width": 50, "height": 50}, predictions=guess)
    with pytest.warns(UserWarning, match="predictions"):
        example, _ = the_only_example(tmp_path, {"a.png": PHOTO, "p.json": labels})
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]


def test_coco_panoptic(tmp_path):
    ids = np.where(BLOCK, 70_000, 5)
    ids[0] = 0
    segments = [{"id": 70_000, "category_id": 17}, {"id": 5, "category_id": 3}]
    labels = coco({"file_name": "a.png", "segments_info": segments}, name="a.jpg")
    labels["categories"][1]["isthing"] = 0
    colours = np.uint8(np.dstack([ids % 256, ids // 256 % 256, ids // 65536]))
    files = {"annotations/panoptic_val.json": labels, "annotations/panoptic_val/a.png": colours}
    (example,) = data = open_dataset(made(tmp_path, files | {"val/a.jpg": PHOTO}))
    assert (data.mask_names, data.left_out) == (["cat", "dog"], {})
    assert np.array_equal(example["segmentation_masks"][..., 0], np.where(ids, BLOCK, 255))
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
