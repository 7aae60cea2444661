"""A faulty annotation is skipped with its cause, and the rest of the dataset is still read."""

import random
import re

import pytest
from folders import as_bytes, coco, made, voc
from one_dog import PHOTO, WITH_A_BOX, WITH_AN_OUTLINE

from augviz import DataError, open_dataset


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "0 .5 .5 .5 .5\n0 .5 .5 half .2", "line 2.*'half'"),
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
        ("t.csv", "file,EncodedPixels\na.png,1 3", "masks or regions"),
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
