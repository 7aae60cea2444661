import io
import pickle
import random
import re

import numpy as np
import pytest
from folders import as_bytes, coco, encoded, made, palette_png, voc, zipped
from helpers import distance, photos
from PIL import Image, ImageDraw, ImageOps
from pycocotools import mask as run_lengths

from augviz import DataError, open_dataset
from augviz.data import outlines
from augviz.data.layouts.conventions import flip_pairs
from augviz.data.opening import open_path

PHOTO, BOX = photos()[0], [9, 6, 27, 18]
CORNERS = [9, 6, 27, 6, 27, 18, 9, 18]
BLOCK = np.zeros((24, 36), np.uint8)
BLOCK[6:18, 9:27] = 1
YAML = "path: ../elsewhere\nval: images/val\nnames:\n  0: no\n  1: dog\n"
_PACKED = run_lengths.encode(np.asfortranarray(BLOCK))["counts"].decode()
_RUNS = [9 * 24 + 6, *[12, 12] * 17, 12, 6 + 9 * 24]
_SHAPE = {"label": "dog", "points": np.reshape(CORNERS, (4, 2)).tolist(), "shape_type": "polygon"}

WITH_A_BOX = {
    "coco": {"val/a.png": PHOTO, "annotations/instances.json": coco({"bbox": [9, 6, 18, 12]})},
    "coco from Windows": {
        "img/A.PNG": PHOTO,
        "c.json": coco({"bbox": ["9", 6, 18, 12]}, name="C:\\data\\img\\a.png"),
    },
    "voc": {"JPEGImages/a.png": PHOTO, "Annotations/a.xml": voc()},
    "voc in capitals": {"a.png": PHOTO, "a.XML": "\ufeff" + voc().upper().replace("DOG", "dog")},
    "yolo": {"images/val/a.png": PHOTO, "labels/val/a.txt": "1 .5 .5 .5 .5", "data.yaml": YAML},
    "darknet": {"a.png": PHOTO, "a.txt": "\r\n1\t.5 .5 .5 .5 0.9\r\n", "classes.txt": "cat\r\ndog"},
}
WITH_AN_OUTLINE = {
    "coco polygon": {"a.png": PHOTO, "c.json": coco({"segmentation": [CORNERS]})},
    "coco runs": {
        "a.png": PHOTO,
        "c.json": coco({"segmentation": {"size": [24, 36], "counts": _RUNS}}),
    },
    "coco packed": {
        "a.png": PHOTO,
        "c.json": coco({"segmentation": {"size": [24, 36], "counts": _PACKED}}),
    },
    "yolo polygon": {
        "images/val/a.png": PHOTO,
        "labels/val/a.txt": "1 .25 .25 .75 .25 .75 .75 .25 .75",
        "data.yaml": YAML,
    },
    "labelme": {
        "a.png": PHOTO,
        "a.json": {"shapes": [_SHAPE], "imageHeight": 24, "imageWidth": 36},
    },
    "voc objects": {
        "JPEGImages/a.png": PHOTO,
        "SegmentationClass/a.png": palette_png(2 * BLOCK),
        "SegmentationObject/a.png": palette_png(BLOCK),
        "class_names.txt": "background\ncat\ndog\n",
    },
}


def the_only_example(root, files, **options):
    data = open_dataset(made(root, files), **options)
    assert (len(data), data.skipped) == (1, {})
    return data[0], data.class_names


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


def turned(tag):
    """A photo with a bright patch off its middle, as stored and upright."""
    stored = np.zeros((24, 36, 3), np.uint8)
    stored[2:8, 4:14] = 255
    exif = Image.Exif()
    exif[0x0112] = tag
    content = encoded(stored, exif=exif)
    return content, stored, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.filterwarnings("ignore:.*EXIF")
@pytest.mark.parametrize("frame", ["upright", "stored"])
@pytest.mark.parametrize("tag", range(2, 9))
def test_labels_land_on_their_objects_in_a_turned_photo(tmp_path, tag, frame):
    content, stored, upright = turned(tag)
    seen = stored if frame == "stored" else upright
    files = {
        "JPEGImages/a.png": content,
        "Annotations/a.xml": voc(Image.fromarray(seen).getbbox(), seen.shape),
        "SegmentationClass/a.png": seen[..., 0] // 255,
    }
    example, _ = the_only_example(tmp_path, files, **{"label_frame": frame} if tag < 5 else {})
    assert tuple(example["bounding_boxes"]["boxes"][0]) == Image.fromarray(upright).getbbox()
    assert np.array_equal(example["segmentation_masks"], upright[..., :1] // 255)


def test_where_size_cannot_tell_there_is_a_notice(tmp_path):
    with pytest.warns(UserWarning, match="a.png.*EXIF"):
        open_dataset(made(tmp_path, {"a.png": turned(6)[0], "a.txt": "0 .5 .5 .1 .1"}))


def test_a_hair_outside_is_clipped_and_a_large_overshoot_reported(tmp_path, recwarn):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, "a.txt": "0 .5 .50000002 1 1"})
    assert example["bounding_boxes"]["boxes"][0, 3] == 24 and not recwarn
    with pytest.warns(UserWarning, match="a.png.*overshoots"):
        example, _ = the_only_example(tmp_path, {"a.txt": "0 .5 1 1 1"})
    assert example["bounding_boxes"]["boxes"].tolist() == [[0, 12, 36, 24]]


def test_labels_drawn_at_another_size_are_scaled(tmp_path):
    with pytest.warns(UserWarning, match="scaled"):
        example, _ = the_only_example(
            tmp_path, {"a.png": PHOTO, "a.xml": voc([18, 12, 54, 36], (48, 72))}
        )
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "0 .5 .5 .5 .5\n0 0,5 0,5 0,2 0,2", "line 2.*'0,5'.*decimals with a point"),
        ("a.txt", "0 18 12 18 12", "look like pixels"),
        ("a.txt", "0 .5 .5 .5 .5 .1 .1 2", "kpt_shape"),
        ("a.txt", "0 .5 .5 .5 .5".encode("utf-16"), "UTF-8"),
        ("a.xml", voc()[:-30], "not valid XML"),
        ("a.xml", voc([1, 2, "", 4]), "object 1 has no <xmax>"),
        ("a.xml", voc(size=(50, 36)), "is 24×36, and its labels are for an image of 50×36"),
        ("c.json", '{"images": [', "not valid JSON"),
        ("c.json", coco({"bbox": [1, 2, 3]}), "'bbox' is not"),
        ("c.json", coco({"bbox": [1, 2, 3, 4], "category_id": 9}), "category 9"),
        ("c.json", coco({"segmentation": {"size": [24, 36], "counts": [5]}}), "run lengths"),
        ("t.csv", "file,kind,age\na.png,dog,3", "Call one 'label'"),
        ("t.csv", "file,label\na.png,é".encode("cp1252"), "UTF-8"),
        ("d.yaml", "names: [a", "not valid YAML"),
    ],
)
def test_a_faulty_annotation_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(DataError, match=cause):
        open_dataset(made(tmp_path, {"a.png": PHOTO, name: content}) / name)


def test_one_faulty_label_file_leaves_the_other_images(tmp_path):
    files = {"a.png": PHOTO, "a.txt": "0 1", "b.png": PHOTO, "b.txt": "0 .5 .5 1 1", "c.png": PHOTO}
    data = open_dataset(made(tmp_path, files))
    assert [len(row["bounding_boxes"]["boxes"]) for row in data] == [1, 0]
    assert list(data.skipped) == ["a.txt"]


def test_a_traced_outline_keeps_the_bounds_and_most_of_the_area_of_any_blobs():
    rng = np.random.default_rng(0)
    for count in [1, 2, 3, 5, 30] * 4:
        picture = Image.new("1", (300, 200))
        for x, y, radius in rng.uniform((20, 20, 4), (280, 180, 18), (count, 3)):
            ImageDraw.Draw(picture).circle((x, y), radius, 1)
        ring = outlines.as_ring(outlines.trace(np.asarray(picture)))
        assert (*ring.min(axis=0), *ring.max(axis=0)) == picture.getbbox()
        again = Image.new("1", picture.size)
        for part in outlines.parts_of(ring[None])[0]:
            ImageDraw.Draw(again).polygon([value - 0.5 for value in part], 1)
        assert np.sum(np.asarray(picture) & again) > 0.8 * np.sum(picture)
        assert count > 8 or np.sum(again) < 1.3 * np.sum(picture)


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
        open_dataset(tmp_path, split="valid")


def test_a_table_of_notes_leaves_class_folders_alone_and_is_named(tmp_path, caplog):
    notes = "file,source\ncat/a.png,shoot 1\ndog/b.png,shoot 2"
    made(tmp_path, {"cat/a.png": PHOTO, "dog/b.png": PHOTO, "notes.csv": notes})
    assert open_dataset(tmp_path).class_names == ["cat", "dog"]
    assert "notes.csv: not read" in caplog.text


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WITH_A_BOX | WITH_AN_OUTLINE)
def test_a_mangled_annotation_is_read_or_refused_and_never_crashes(tmp_path, name):
    files, rng = (WITH_A_BOX | WITH_AN_OUTLINE)[name], random.Random(0)
    notes = {
        key: as_bytes(key, value).decode()
        for key, value in files.items()
        if key[-3:].lower() != "png"
    }
    strays = [
        "",
        "null",
        "-1",
        "0",
        "1e999",
        "9" * 30,
        '"x"',
        '""',
        "[]",
        "[[]]",
        "{}",
        "true",
        "0.5",
        "\n",
    ]
    made(tmp_path, files)
    for _ in range(100):
        note = rng.choice(list(notes))
        start, end = rng.choice(
            list(re.finditer(rng.choice([r'"[^"]*"|[\w.]+', r"\[[^]]*]+|\w+"]), notes[note]))
        ).span()
        made(tmp_path, notes | {note: notes[note][:start] + rng.choice(strays) + notes[note][end:]})
        try:
            examples = list(open_dataset(tmp_path))
        except DataError:
            continue
        for found in (
            example["bounding_boxes"] for example in examples if "bounding_boxes" in example
        ):
            assert ((found["boxes"] >= 0) & (found["boxes"] <= [36, 24, 36, 24])).all()
