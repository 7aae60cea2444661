"""Which class a label stands for: ids, names that are numbers, and names in two Unicode forms."""

import json
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pytest
from folders import coco, encoded, made, tarred, voc
from one_dog import BLOCK, BOX, PHOTO, cvat
from pyarrow import parquet

from augviz import DataError, open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = sorted(map(str, range(12)))
"""The names are sorted as text, so the id 2 has the name "10"."""
NFC, NFD = "caf\u00e9", "cafe\u0301"
TWO = {"a.png": PHOTO, "b.png": PHOTO}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def table_with(root, features, **columns):
    table = pa.table({"image": [encoded()] * 2, **columns})
    stated = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(table.replace_schema_metadata(stated), root / "t.parquet")
    return open_dataset(root)


def test_hugging_faces_ids_stay_where_its_names_are_numbers(tmp_path):
    classes = {"_type": "ClassLabel", "names": NUMBERS}
    data = table_with(tmp_path, {"label": classes}, label=[2, 4])
    assert (data.labels, data.class_names) == ([2, 4], NUMBERS)
    objects = [{"bbox": [[9, 6, 18, 12]], "category": [n]} for n in (2, 4)]
    data = table_with(tmp_path, {"objects": {"feature": {"category": classes}}}, objects=objects)
    assert [row["bounding_boxes"]["labels"].tolist() for row in data] == [[2], [4]]


LIST = {"classes.txt": "\n".join(NUMBERS)}
SHARD = tarred({"a.png": PHOTO, "a.cls": "2", "b.png": PHOTO, "b.cls": "4"})


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (LIST | {"0.tar": SHARD}, [2, 4]),
        (TWO | LIST | {"t.csv": "file,class_id\na.png,2\nb.png,4"}, [2, 4]),
        (TWO | LIST | {"t.csv": "file,class_name\na.png,2\nb.png,4"}, [4, 6]),
        (TWO | {"t.csv": "file,label\na.png,2\nb.png,4", "id2label.json": NUMBERS}, [2, 4]),
        (TWO | {"t.csv": "file,label\na.png,10\nb.png,20", "classes.txt": "20\n10"}, [1, 0]),
        (TWO | {"t.csv": "file,label\na.png,0\nb.png,1", "classes.txt": "crane\ncrane"}, [0, 1]),
        (
            TWO
            | LIST
            | {"m.jsonl": lines(*({"file_name": f, "label": "10"} for f in ("a.png", "b.png")))},
            [2, 2],
        ),
    ],
)
def test_a_number_is_an_id_or_a_name_as_its_files_say(tmp_path, files, labels):
    assert open_dataset(made(tmp_path, files)).labels == labels


def test_a_number_that_could_be_either_is_refused(tmp_path):
    made(tmp_path, TWO | LIST | {"t.csv": "file,label\na.png,2\nb.png,4"})
    with pytest.raises(DataError, match=r"label 2 may be.*'10'.*class_name or class_id"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "file,label\na.png,0.25\nb.png,1"},
        {"t.csv": "file;target\na.png;1,5e-3\nb.png;nan"},
        {"t.csv": "file,x,y\na.png,3,4\nb.png,5,6"},
        {"t.csv": "a.png,0.25\nb.png,0.5"},
        {"m.jsonl": lines({"file_name": "a.png", "label": 0.25}, {"file_name": "b.png", "y": 0.5})},
    ],
)
def test_fractions_and_coordinates_are_no_classes(tmp_path, files):
    data = open_dataset(made(tmp_path, TWO | files))
    assert (len(data), data.class_names) == (2, [])


def test_the_class_beside_a_column_of_fractions_is_found(tmp_path):
    text = "file,target,kind\na.png,0.5,nut\nb.png,0.7,bolt"
    assert open_dataset(made(tmp_path, TWO | {"t.csv": text})).class_names == ["bolt", "nut"]


def test_one_hot_rows_and_gaps_in_records(tmp_path):
    assert table_with(tmp_path, {}, label=[[0, 0, 1], [0, 1, 0]]).labels == [2, 1]
    assert table_with(tmp_path, {}, label=[1.0, np.nan]).labels == [1, -1]


def test_an_image_with_several_classes_gets_none_of_them(tmp_path):
    data = table_with(tmp_path, {}, label=[["dog", "blurry"], ["cat"]])
    assert (data.class_names, data.labels) == (["blurry", "cat", "dog"], [-1, 1])


def test_white_in_arrays_of_masks_is_class_1_unless_others_hold_classes(tmp_path):
    for other, meant in [(0, 1), (3, 255)]:
        np.savez(tmp_path / "a.npz", images=[PHOTO] * 2, masks=[255 * BLOCK, other * BLOCK])
        mask = open_dataset(tmp_path)[0]["segmentation_masks"][..., 0]
        assert np.array_equal(mask, meant * BLOCK)


def test_the_names_of_vocs_boxes_are_not_lent_to_its_masks(tmp_path):
    files = {"JPEGImages/a.png": PHOTO, "JPEGImages/b.png": PHOTO}
    for stem, name, value in [("a", "nut", 1), ("b", "bolt", 2)]:
        files[f"Annotations/{stem}.xml"] = voc(name=name)
        files[f"SegmentationClass/{stem}.png"] = value * BLOCK
    assert open_dataset(made(tmp_path, files)).mask_names == ["0", "1", "2"]


def _two_categories():
    labels = coco({"bbox": [9, 6, 18, 12]}, {"bbox": [9, 6, 18, 12], "category_id": 3})
    return labels | {"categories": [{"id": 3, "name": NFC}, {"id": 17, "name": NFD}]}


@pytest.mark.parametrize(
    "files",
    [
        {f"train/{NFC}/a.png": PHOTO, f"val/{NFD}/b.png": PHOTO},
        TWO | {"t.csv": f"file,label\na.png,{NFC}\nb.png,{NFD}"},
        TWO | {"a.xml": voc(name=NFC), "b.xml": voc(name=NFD), "classes.txt": NFD},
        {"a.png": PHOTO, "c.json": _two_categories()},
        TWO | {"a.txt": f"9 6 27 6 27 18 9 18 {NFC}", "b.txt": f"9 6 27 6 27 18 9 18 {NFD}"},
        {"a.png": PHOTO, "a.txt": "0 .5 .5 .5 .5", "data.yaml": f"names: [{NFD}]"},
        {
            "a.png": PHOTO,
            "annotations.xml": cvat(f'<tag label="{NFC}"/>')
            .replace("zebra", NFD)
            .replace("dog", NFC),
        },
    ],
)
def test_a_class_in_two_unicode_forms_is_one(tmp_path, files):
    assert open_dataset(made(tmp_path, files)).class_names == [NFC]


@pytest.mark.parametrize(("own", "other"), [(NFC, NFD), (NFD, NFC)])
@pytest.mark.parametrize("kind", ["yolo", "voc", "coco", "masks", "cls"])
def test_labels_find_a_file_whose_name_has_the_other_form(tmp_path, kind, own, other):
    name = f"images/{own}/{own}.png"
    labels = {
        "yolo": {
            f"labels/{other}/{other}.txt": "0 .5 .5 .5 .5",
            "data.yaml": f"names: [dog]\nval: images/{other}",
        },
        "voc": {f"annotations/{other}/{other}.xml": voc(), "val.txt": other},
        "coco": {"val.json": coco({"bbox": [9, 6, 18, 12]}, name=f"{other}/{other}.png")},
        "masks": {f"masks/{other}/{other}_mask.png": BLOCK, "val.txt": f"{other}/{other}"},
        "cls": {f"images/{own}/{other}.cls": "1", "val.txt": f"{other}/{other}.png"},
    }[kind]
    (example,) = data = open_dataset(made(tmp_path, {name: PHOTO} | labels))
    assert (data.splits, data.skipped) == (["val"], {})
    assert example["ids"] == int.from_bytes(sha256(name.encode()).digest()[:6], "big")
    if kind == "masks":
        assert np.array_equal(example["segmentation_masks"][..., 0], BLOCK)
    elif kind == "cls":
        assert example["labels"] == 1
    else:
        assert example["bounding_boxes"]["boxes"].tolist() == [BOX]
