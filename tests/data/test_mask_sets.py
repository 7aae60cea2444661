"""Masks are told from photos, however a dataset names them."""

import numpy as np
import pytest
from folders import made, voc
from helpers import distance, photos
from one_dog import BLOCK, BOX, PHOTO, the_only_example

from augviz import DataError, open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def mask_of(example):
    return example["segmentation_masks"][..., 0]


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("train/t.png", "trainannot/t.png"),
        ("a.jpg", "a.png"),
        ("a.png", "a_L.png"),
        ("a.png", "a-truth.png"),
        ("left/a.png", "right/a.png"),
        ("ADE_1.jpg", "ADE_1_seg.png"),
        ("7_sat.jpg", "7_mask.png"),
        ("train/images/21_training.tif", "train/1st_manual/21_manual1.png"),
        ("img_dir/train/a.jpg", "ann_dir/train/a.png"),
        ("leftImg8bit/val/ulm/u_leftImg8bit.png", "gtFine/val/ulm/u_gtFine_labelTrainIds.png"),
        ("Lung Segmentation/CXR/a.png", "Lung Segmentation/masks/a_mask.png"),
        ("nut/test/crack/000.png", "nut/ground_truth/crack/000_mask.png"),
    ],
)
def test_a_mask_is_never_a_photo(tmp_path, photo, mask):
    data = open_dataset(made(tmp_path, {photo: PHOTO, mask: 3 * BLOCK}))
    assert (len(data), data.describe()["masks"]) == (1, [mask])
    assert np.array_equal(mask_of(data[0]), 3 * BLOCK)
    assert len(open_dataset(tmp_path, masks="none")) == 2


@pytest.mark.parametrize(
    "names",
    [
        ("cat/1.png", "dog/1.png"),
        ("a.jpg", "a.png"),
        ("a.png", "a_copy.png"),
        ("x/1.png", "mask/1.png"),
    ],
)
def test_a_photo_is_never_a_mask(tmp_path, names):
    data = open_dataset(made(tmp_path, dict(zip(names, photos(), strict=False))))
    assert (len(data), data.mask_names) == (2, [])


def test_of_several_sets_one_is_taken_and_the_user_can_pick_another(tmp_path):
    kinds = {"labelIds": 7, "labelTrainIds": 2, "instanceIds": 9}
    files = {f"gtFine/u_gtFine_{kind}.png": value * BLOCK for kind, value in kinds.items()}
    made(tmp_path, files | {"leftImg8bit/u_leftImg8bit.png": PHOTO})
    with pytest.warns(UserWarning, match="took .*labelTrainIds.* though .*labelIds"):
        data = open_dataset(tmp_path)
    assert (len(data), mask_of(data[0]).max(), len(data.left_out)) == (1, 2, 2)
    assert mask_of(open_dataset(tmp_path, masks="_labelIds")[0]).max() == 7
    with pytest.raises(DataError, match="'masks' has an unknown value 'polygons'"):
        open_dataset(tmp_path, masks="polygons")


def test_flawless_images_get_an_empty_mask_and_others_are_named(tmp_path):
    files = dict.fromkeys(["train/good/0.png", "test/cut/0.png", "test/cut/1.png"], PHOTO)
    masks = dict.fromkeys(
        ["ground_truth/cut/0_mask.png", "ground_truth/cut/9_mask.png"], 255 * BLOCK
    )
    data = open_dataset(made(tmp_path, files | masks))
    assert [mask_of(example).sum() for example in data] == [BLOCK.sum(), 0]
    assert data.skipped == {"test/cut/1.png": "it has no mask"}
    assert list(data.left_out) == ["ground_truth/cut/9_mask.png"]


def test_masks_that_pair_with_nothing_are_still_no_photos(tmp_path):
    with pytest.warns(UserWarning, match="masks/f3e.png: not used"):
        data = open_dataset(made(tmp_path, {"images/a.png": PHOTO, "masks/f3e.png": BLOCK}))
    assert len(data) == 1 and distance(data[0]["images"], PHOTO) == 0


def test_masks_for_all_beat_boxes_for_some_and_both_come_if_both_cover_all(tmp_path):
    files = {f"images/{name}.png": PHOTO for name in "ab"} | {"annotations/xmls/a.xml": voc()}
    made(tmp_path, files | {f"annotations/trimaps/{name}.png": 1 + BLOCK for name in "ab"})
    with pytest.warns(UserWarning, match="'voc' would fit too"):
        assert [set(row) for row in open_dataset(tmp_path)] == [
            {"images", "segmentation_masks", "ids"}
        ] * 2
    assert len(open_dataset(tmp_path, layout="voc")) == 1
    data = open_dataset(made(tmp_path, {"annotations/xmls/b.xml": voc()}))
    assert (data.class_names, data.mask_names) == (["dog"], ["0", "1", "2"])
    assert data[1]["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert np.array_equal(mask_of(data[1]), 1 + BLOCK)


def test_a_rare_grey_is_a_class(tmp_path):
    mask = 255 * BLOCK
    mask[:2, :2] = 128
    files = {"images/a.png": PHOTO, "masks/a.png": mask}
    assert np.array_equal(mask_of(the_only_example(tmp_path, files)[0]), (mask + 1.0) // 128)
    assert np.array_equal(mask_of(open_dataset(tmp_path, mask_values="indices")[0]), mask)


def test_ultralytics_maps_a_masks_values(tmp_path):
    settings = "masks_dir: truth\nnames: [road, car]\nlabel_mapping: {0: ignore_label, 7: 0}"
    files = {"images/a.png": PHOTO, "truth/a.png": 7 * BLOCK, "data.yaml": settings}
    example, names = the_only_example(tmp_path, files)
    assert names == ["road", "car"]
    assert np.array_equal(mask_of(example), np.where(BLOCK, 0, 255))


@pytest.mark.parametrize(
    ("photo", "mask"),
    [("imagesTr/a_0000.png", "labelsTr/a.png"), ("a_input.png", "a_target.png")],
)
def test_a_photo_may_have_an_affix_that_its_mask_lacks(tmp_path, photo, mask):
    data = open_dataset(made(tmp_path, {photo: PHOTO, mask: 3 * BLOCK}))
    assert len(data) == 1 and np.array_equal(mask_of(data[0]), 3 * BLOCK)


def test_masks_of_one_and_of_white_are_one_class(tmp_path):
    files = {"a.jpg": PHOTO, "b.jpg": PHOTO, "a_mask.png": BLOCK, "b_mask.png": 255 * BLOCK}
    with pytest.warns(UserWarning, match="took 'tones', though 'indices'"):
        data = open_dataset(made(tmp_path, files))
    assert [np.array_equal(mask_of(example), BLOCK) for example in data] == [True, True]


def test_the_highest_16_bit_value_is_unlabelled_and_colours_may_precede_names(tmp_path):
    deep = np.where(BLOCK, 3, 65535).astype(np.uint16)
    (example,) = open_dataset(made(tmp_path / "deep", {"a.jpg": PHOTO, "a_mask.png": deep}))
    assert np.array_equal(mask_of(example), np.where(BLOCK, 3, 255))
    coloured = np.uint8([[9, 9, 200], [64, 128, 64]])[BLOCK]
    names = "64 128 64\tAnimal\n9 9 200\tSky\n"
    data = open_dataset(
        made(tmp_path / "rgb", {"a.jpg": PHOTO, "a_L.png": coloured, "label_colors.txt": names})
    )
    assert data.class_names == ["Animal", "Sky"] and np.array_equal(mask_of(data[0]), 1 - BLOCK)
