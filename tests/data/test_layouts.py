"""Each layout is recognised, and gives the labels that its files hold."""

import pickle

import numpy as np
import pytest
from folders import coco, made, palette_png, voc, zipped
from helpers import distance, photos
from one_dog import BLOCK, BOX, PHOTO, WITH_A_BOX, WITH_AN_OUTLINE, the_only_example

from augviz import DataError, open_dataset
from augviz.data.metadata.conventions import flip_pairs
from augviz.data.sources.opening import open_path


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("name", WITH_A_BOX | WITH_AN_OUTLINE)
def test_one_dog_in_every_layout(tmp_path, name, is_zipped):
    files = (WITH_A_BOX | WITH_AN_OUTLINE)[name]
    if is_zipped:
        inside = {f"my set/{key}": value for key, value in files.items()}
        files = {"set.zip": zipped(inside | {"__MACOSX/my set/._a.png": b"x"})}
    example, names = the_only_example(tmp_path, files)
    assert distance(example["images"], PHOTO) == 0
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
    assert [names[label] for label in example["bounding_boxes"]["labels"]] == ["dog"]
    assert ("outlines" in example) == (name in WITH_AN_OUTLINE)
    if name in WITH_AN_OUTLINE:
        (ring,) = example["outlines"]
        assert [*ring.min(axis=0), *ring.max(axis=0)] == BOX
        assert np.array_equal(example["segmentation_masks"][..., 0] > 0, BLOCK)


@pytest.mark.parametrize(
    ("files", "value"),
    [
        ({"images/a.png": PHOTO, "masks/a.png": palette_png(15 * BLOCK)}, 15),
        ({"train_images/a.png": PHOTO, "train_masks/a.png": 255 * BLOCK}, 1),
        ({"images/img_1.png": PHOTO, "masks/mask_1.png": np.dstack([0 * PHOTO, 255 * BLOCK])}, 1),
        (
            {
                "images/a.png": PHOTO,
                "masks/a.png": 255 * BLOCK - np.eye(24, 36, 0, np.uint8) * BLOCK,
            },
            1,
        ),
        ({"a.png": PHOTO, "a_mask.png": BLOCK * np.uint16(300)}, 300),
        ({"img/a.png": PHOTO, "gt/a.png": BLOCK[..., None] * np.uint8([128, 128, 0])}, 3),
        ({"img/a.png": PHOTO, "gt/a.png": BLOCK[..., None] * np.uint8([9, 99, 199])}, 1),
        (
            {
                "img/a.png": PHOTO,
                "gt/a.png": BLOCK[..., None] * np.uint8([9, 99, 199]),
                "labelmap.txt": "# label:rgb\nbackground:0,0,0::\nsky:1,2,3::\ndog:9,99,199::",
            },
            2,
        ),
    ],
    ids=[
        "palette",
        "black and white",
        "alpha",
        "soft edges",
        "16 bits",
        "VOC colours",
        "own colours",
        "named colours",
    ],
)
def test_masks_are_class_indices(tmp_path, files, value):
    example, _ = the_only_example(tmp_path, files)
    assert np.array_equal(example["segmentation_masks"][..., 0], BLOCK.astype(int) * value)


@pytest.mark.parametrize(
    ("names", "classes", "splits"),
    [
        (
            ["train/cat/a.png", "valid/dog/a.png", "test/a.png"],
            ["", "cat", "dog"],
            {"train", "val", "test"},
        ),
        (
            ["extra/a.png", "test/cat/a.png", "train/cat/a.png"],
            ["", "cat", "cat"],
            {"extra", "test", "train"},
        ),
        (["bus/a.png", "train/a.png"], ["bus", "train"], {""}),
        (["mask/a.png", "no_mask/a.png"], ["mask", "no_mask"], {""}),
        (["train/n01/images/a.png", "train/n02/images/a.png"], ["n01", "n02"], {"train"}),
    ],
)
def test_class_folders(tmp_path, names, classes, splits):
    found = open_path(made(tmp_path, dict.fromkeys(names, PHOTO))).photos
    assert ([p.class_name for p in found], {p.split for p in found}) == (classes, splits)


@pytest.mark.parametrize(
    "text",
    [
        "file,label\na.png,dog\nb.png,cat\n",
        "\ufeffMy pets\r\n\r\nLabel;Age;FILE NAME\r\ndog ;3;img\\a.png\r\n;;\r\ncat;4;B.PNG\r\n",
        "a.png\tdog\nb.png\tcat",
        ',id,breed\n0,a,"dog"\n1,b,cat',
        "filename, cat, dog\na.png, 0, 1\nb.png, 1, 0",
    ],
    ids=["plain", "from a spreadsheet", "no header", "ids", "one-hot"],
)
def test_tables(tmp_path, text):
    data = open_dataset(made(tmp_path, {"img/a.png": PHOTO, "img/b.png": PHOTO, "t.csv": text}))
    assert (data.class_names, [row["labels"] for row in data]) == (["cat", "dog"], [1, 0])
    assert data.skipped == {}


def test_numbers_in_a_table_stand_for_themselves(tmp_path):
    files = {f"{number}.png": PHOTO for number in (1, 2, 10)}
    made(tmp_path, files | {"t.csv": "label,picture\n10.0,1\n1.0,2\n2.0,10"})
    assert [row["labels"] for row in open_dataset(tmp_path)] == [10, 1, 2]


def test_a_missing_image_is_not_taken_for_its_namesake(tmp_path):
    table = "file,label\ncat/1.png,cat\ndog/1.png,dog"
    data = open_dataset(made(tmp_path, {"dog/1.png": PHOTO, "t.csv": table}))
    assert (data.class_names, list(data.skipped)) == (["dog"], ["cat/1.png"])


@pytest.mark.parametrize(
    "array",
    [photos(), photos() / 255, photos() / 127.5 - 1, photos().transpose(0, 3, 1, 2) * 1.0],
    ids=["uint8", "0 to 1", "-1 to 1", "channels first"],
)
def test_arrays(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez(tmp_path / "b.npz", x_train=array, y_train=np.arange(6)[::-1, None])
    for name in ("a.npy", "b.npz"):
        rows = list(open_dataset(tmp_path / name))
        assert distance([row["images"] for row in rows], photos()) == 0
    assert [row["labels"] for row in rows] == [5, 4, 3, 2, 1, 0]


def test_the_layout_can_be_overridden_and_images_named(tmp_path):
    made(tmp_path, WITH_A_BOX["coco"])
    assert set(open_dataset(tmp_path, layout="flat")[0]) == {"images", "ids"}
    with pytest.raises(DataError, match="YOLO needs"):
        open_dataset(tmp_path, layout="yolo")
    with pytest.raises(DataError, match="--images"):
        open_dataset(tmp_path / "annotations/instances.json")
    data = open_dataset(tmp_path / "annotations/instances.json", images=tmp_path / "val")
    assert pickle.loads(pickle.dumps(data))[0]["bounding_boxes"]["boxes"].tolist() == [BOX]


def test_stray_files_do_not_turn_a_folder_into_another_layout(tmp_path):
    strays = {"cat/a.txt": "a photo of 1 cat", "package.json": {"name": 1}, "log.csv": "loss\n0.3"}
    example, names = the_only_example(tmp_path, {"cat/a.png": PHOTO} | strays)
    assert (example["labels"], names) == (0, ["cat"])


def test_ids_stay_when_files_are_added(tmp_path):
    first = open_dataset(made(tmp_path, {"dog/z.png": PHOTO}))[0]["ids"]
    assert first == open_dataset(made(tmp_path, {"cat/a.png": PHOTO}))[1]["ids"]


def test_keypoints_and_their_pairs(tmp_path):
    joints = {"keypoints": ["nose", "right_ear", "left_ear"], "skeleton": [[1, 2]]}
    labelled = coco({"bbox": [9, 6, 18, 12], "keypoints": [10, 7, 2, 0, 0, 0, 20, 9, 1]}, **joints)
    pose = "0 .5 .5 .5 .5 .25 .25 2 0 0 0 .5 .5 1"
    settings = "names: [dog]\nkpt_shape: [3, 3]\nflip_idx: [0, 2, 1]"
    for folder, files, expected in (
        ("coco", {"c.json": labelled}, [[10, 7, 2], [0, 0, 0], [20, 9, 1]]),
        ("yolo", {"a.txt": pose, "d.yaml": settings}, [[9, 6, 2], [0, 0, 0], [18, 12, 1]]),
    ):
        example, _ = the_only_example(tmp_path / folder, files | {"a.png": PHOTO})
        assert example["keypoints"].tolist() == [expected]
        assert list(map(sorted, open_path(tmp_path / folder).index.joints.flip_pairs)) == [[1, 2]]
    names = ["LEar", "REar", "hip.r", "hip.l", "leftKnee", "rightKnee", "lip", "rip", "left_over"]
    assert flip_pairs(names) == ((0, 1), (3, 2), (4, 5))


def test_arrays_get_their_own_labels_and_not_ids_or_another_shards(tmp_path):
    for shard in (0, 1):
        np.savez(tmp_path / f"{shard}.npz", ids=np.arange(6), x=photos(), y=np.full(6, shard))
    assert [row["labels"] for row in open_dataset(tmp_path)] == [0] * 6 + [1] * 6


def test_a_yolo_project_gives_its_dataset_and_not_its_plots(tmp_path):
    files = WITH_A_BOX["yolo"] | {"runs/val/plot.png": PHOTO, "coco8.yaml": "names: [a, b]"}
    files["labels/val/gone.txt"] = "0 .5 .5 1 1"
    data = open_dataset(made(tmp_path, files))
    assert (len(data), data.class_names) == (1, ["no", "dog"])
    assert data.skipped == {"labels/val/gone.txt": "it has no image"}


def test_a_mask_of_the_same_name_is_not_taken_for_the_photo(tmp_path):
    files = {
        "images/a.png": PHOTO,
        "annotations/xmls/a.xml": voc(),
        "annotations/trimaps/a.png": BLOCK,
    }
    assert distance(the_only_example(tmp_path, files)[0]["images"], PHOTO) == 0


def test_coco_files_add_up_and_one_split_can_be_taken(tmp_path):
    names = {"train_1": "a.png", "train_2": "b.png", "val": "c.png"}
    files = {f"{key}.json": coco({"bbox": [1, 1, 2, 2]}, name=name) for key, name in names.items()}
    made(tmp_path, files | dict.fromkeys(names.values(), PHOTO))
    assert [len(open_dataset(tmp_path, split=split)) for split in (None, "train", "val")] == [
        3,
        2,
        1,
    ]
    with pytest.raises(DataError, match="Did you mean 'val'"):
        open_dataset(tmp_path, split="vall")
    assert len(open_dataset(tmp_path, split="valid")) == len(open_dataset(tmp_path, split="val"))


def test_a_table_of_notes_leaves_class_folders_alone_and_is_named(tmp_path):
    notes = "file,source\ncat/a.png,shoot 1\ndog/b.png,shoot 2"
    made(tmp_path, {"cat/a.png": PHOTO, "dog/b.png": PHOTO, "notes.csv": notes})
    with pytest.warns(UserWarning, match="notes.csv: not used"):
        assert open_dataset(tmp_path).class_names == ["cat", "dog"]
