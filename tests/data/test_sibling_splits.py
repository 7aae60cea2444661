"""Splits that are opened separately give their labels the same numbers."""

import pickle

import numpy as np
import pytest
from folders import coco, made, voc
from helpers import photos

from augviz import open_dataset
from augviz.data.sources.opening import OnDisk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PHOTO = photos()[0]
PETS = {"train": ["cat", "dog", "fox"], "val": ["dog", "fox"]}


def in_folders(split, names):
    return {f"{split}/{name}/{name}.png": PHOTO for name in names}, split


def in_a_table(split, names):
    rows = "".join(f"{split}_{name}.png,{name}\n" for name in names)
    files = {f"pictures/{split}_{name}.png": PHOTO for name in names}
    return files | {f"{split}.csv": f"image,label\n{rows}"}, f"{split}.csv"


def with_a_file_each(suffix, note):
    def files(split, names):
        notes = {f"{split}/{name}.{suffix}": note(name) for name in names}
        return notes | {f"{split}/{name}.png": PHOTO for name in names}, split

    return files


def labelme(name, kind="rectangle", points=((1, 1), (9, 9))):
    return {"shapes": [{"label": name, "shape_type": kind, "points": points}]}


def in_coco(split, names):
    numbered = list(enumerate(names, start=1))
    document = {
        "images": [{"id": n, "file_name": f"{name}.png"} for n, name in numbered],
        "annotations": [
            {"image_id": n, "category_id": n, "bbox": [1, 1, 8, 8]} for n, _ in numbered
        ],
        "categories": [{"id": n, "name": name} for n, name in numbered],
    }
    return {f"{split}/{name}.png": PHOTO for name in names} | {f"{split}/a.json": document}, split


LAYOUTS = {
    "classes": in_folders,
    "csv": in_a_table,
    "coco": in_coco,
    "voc": with_a_file_each("xml", lambda name: voc(name=name)),
    "labelme": with_a_file_each("json", labelme),
    "dota": with_a_file_each("txt", lambda name: f"1 1 9 1 9 9 1 9 {name} 0"),
}


def opened(root, layout, splits):
    parts = [LAYOUTS[layout](*each) for each in splits.items()]
    made(root, {name: content for files, _ in parts for name, content in files.items()})
    return [open_dataset(root / path) for _, path in parts]


def ids_in(data):
    boxes = (each.get("bounding_boxes", each) for each in data)
    return [int(np.ravel(each["labels"])[0]) for each in boxes]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_class_has_one_id(tmp_path, layout):
    train, val = opened(tmp_path, layout, PETS)
    assert train.class_names == val.class_names == PETS["train"]
    assert (ids_in(train), ids_in(val)) == ([0, 1, 2], [1, 2])
    assert ids_in(pickle.loads(pickle.dumps(val))) == [1, 2]


def test_the_ids_are_those_of_the_whole_dataset(tmp_path):
    splits = opened(tmp_path, "classes", {"train": "bd", "val": "ad", "test": "ac"})
    assert [each.labels for each in splits] == [[1, 3], [0, 3], [0, 2]]
    assert open_dataset(tmp_path, split="test").labels == [0, 2]


def test_the_order_that_training_states_holds(tmp_path):
    train, val = opened(tmp_path, "coco", {"train": ["fox", "cat"], "val": ["ant", "cat", "fox"]})
    assert train.class_names == val.class_names == ["fox", "cat", "ant"]
    assert ids_in(val) == [2, 1, 0]


def test_a_list_in_one_split_orders_all(tmp_path):
    made(tmp_path, {"val/classes.txt": "fox\ndog\ncat"})
    train, val = opened(tmp_path, "voc", PETS)
    assert (ids_in(train), ids_in(val)) == ([2, 1, 0], [1, 0])


def test_a_folder_of_unlabelled_test_images_is_no_class(tmp_path):
    train, _ = opened(tmp_path, "classes", {"train": ["cat", "dog"], "test": ["all"]})
    assert train.class_names == ["cat", "dog"]


def test_an_empty_class_folder_changes_no_id(tmp_path):
    (tmp_path / "val/cat").mkdir(parents=True)
    assert opened(tmp_path, "classes", PETS)[1].labels == [1, 2]


@pytest.mark.parametrize("layout", ["classes", "coco"])
def test_a_split_with_the_same_classes_is_not_read(tmp_path, layout, monkeypatch):
    read, tree = [], OnDisk.tree
    monkeypatch.setattr(OnDisk, "tree", lambda place: read.append(place.title) or tree(place))
    opened(tmp_path, layout, {"train": "ab", "val": "ab"})
    assert read == ["train", "val"]


def test_a_damaged_split_does_not_keep_another_from_opening(tmp_path):
    files = {"val/a.png": PHOTO, "val/a.json": coco({"bbox": [1, 1, 8, 8]})}
    made(tmp_path, files | {"train/a.json": '{"categories": [{'})
    assert open_dataset(tmp_path / "val").class_names == ["cat", "dog"]


def test_named_classes_in_arrays(tmp_path):
    for split, names in PETS.items():
        np.savez(tmp_path / f"{split}.npz", images=photos()[: len(names)], labels=names)
    assert open_dataset(tmp_path / "val.npz").labels == [1, 2]


def test_a_joint_has_one_place(tmp_path):
    for split, joints in {"train": ["nose", "tail"], "val": ["tail"]}.items():
        points = [labelme(name, "point", [[5, 6]])["shapes"][0] for name in joints]
        made(tmp_path, {f"{split}/a.png": PHOTO, f"{split}/a.json": {"shapes": points}})
    assert open_dataset(tmp_path / "val")[0]["keypoints"][0, :, 2].tolist() == [0, 2]


def stripes(values):
    return np.uint8(values)[np.arange(36) * len(values) // 36][None].repeat(24, axis=0)


RED, GREEN, BLACK = (250, 0, 0), (0, 250, 0), (0, 0, 0)


@pytest.mark.parametrize(
    ("train", "val", "expected"),
    [
        ([0, 128, 255], [0, 255], [0, 2]),
        ([0, 60, 120], [0, 120], [0, 2]),
        ([0, 255], [0, 255], [0, 1]),
        ([0, 1, 2, 255], [0, 255], [0, 255]),
        ([BLACK, GREEN, RED], [BLACK, RED], [0, 2]),
    ],
)
def test_a_masks_tone_has_one_class(tmp_path, train, val, expected):
    for split, tones in {"train": train, "val": val}.items():
        made(tmp_path, {f"{split}/images/a.png": PHOTO, f"{split}/masks/a.png": stripes(tones)})
    first, second = (open_dataset(tmp_path / s)[0]["segmentation_masks"] for s in ("train", "val"))
    assert np.unique(second).tolist() == expected and first.flat[-1] == second.flat[-1]


def test_white_means_the_same_in_arrays_of_masks(tmp_path):
    for split, tones in {"train": [0, 1, 2, 255], "val": [0, 255]}.items():
        np.savez(tmp_path / f"{split}.npz", images=photos()[:2], masks=[stripes(tones)] * 2)
    assert open_dataset(tmp_path / "val.npz")[0]["segmentation_masks"].max() == 255
