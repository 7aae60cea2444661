"""Datasets whose images lie inside Parquet files, tar shards and TFRecords."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf
from folders import encoded, made, tarred
from helpers import distance, photos
from one_dog import BLOCK, BOX, PHOTO
from pyarrow import parquet

from augviz import DataError, open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FILES = [encoded(photo) for photo in photos()]
CLASSES = {"_type": "ClassLabel", "names": ["dog", "cat"]}


def hugging_face(path, features, **columns):
    table = pa.table(columns).replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=4)
    else:
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, 4)


def cells(files):
    return [{"bytes": content, "path": None} for content in files]


def tfrecord(path, *examples, compression=""):
    def feature(values):
        kind = {bytes: "bytes", int: "int64", float: "float"}[type(values[0])]
        return tf.train.Feature(**{f"{kind}_list": {"value": values}})

    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for example in examples:
            features = {"feature": {key: feature(values) for key, values in example.items()}}
            writer.write(tf.train.Example(features=features).SerializeToString())


def classified(root, kind):
    numbered = list(enumerate(FILES))
    if kind in ("parquet", "arrow"):
        path = root / f"data/validation-00000-of-00001.{kind}"
        hugging_face(path, {"label": CLASSES}, image=cells(FILES), label=[0, 1] * 3)
    elif kind.startswith("tfrecord"):
        path = root / "pets-validation.tfrecord-00000-of-00001"
        examples = ({"image": [file], "label": [n % 2]} for n, file in numbered)
        tfrecord(path, *examples, compression="GZIP" * ("gzip" in kind))
        made(root, {"label.labels.txt": "dog\ncat\n"})
    else:
        for shard in (0, 1):
            own = numbered[3 * shard :][:3]
            files = {f"{n % 3}.png": file for n, file in own} | {
                f"{n % 3}.cls": str(n % 2) for n, _ in own
            }
            made(root, {f"val-00000{shard}.{kind}": tarred(files, "w:gz" if "gz" in kind else "w")})
        made(root, {"classes.txt": "dog\ncat"})
    return root


@pytest.mark.parametrize(
    "kind", ["parquet", "arrow", "tfrecord", "tfrecord, gzip", "tar", "tar.gz"]
)
def test_images_classes_and_splits(tmp_path, kind):
    data = pickle.loads(pickle.dumps(open_dataset(classified(tmp_path, kind))))
    assert (data.class_names, data.labels, data.splits) == (["dog", "cat"], [0, 1] * 3, ["val"])
    assert distance([data[n]["images"] for n in (5, 0, 3)], photos()[[5, 0, 3]]) == 0
    assert len({int(row["ids"]) for row in data}) == 6 and not data.skipped | data.left_out


@pytest.mark.parametrize("kind", ["parquet", "tfrecord", "tar"])
def test_a_shard_that_is_cut_short_is_named_and_the_rest_is_read(tmp_path, kind):
    shard = next(path for path in classified(tmp_path, kind).rglob("*val*0*"))
    cut = shard.with_name(shard.name.replace("00000", "00007", 1))
    cut.write_bytes(shard.read_bytes()[:1500])
    with pytest.warns(UserWarning, match="Skipped .*00007"):
        assert len(list(open_dataset(tmp_path))) >= 6


def test_one_damaged_record_or_row_is_skipped(tmp_path):
    path = next(classified(tmp_path, "tfrecord").glob("*tfrecord*"))
    path.write_bytes(path.read_bytes().replace(FILES[2][60:90], bytes(30)))
    assert open_dataset(path).skipped == {f"{path.name}/2": "the record is damaged"}
    hugging_face(tmp_path / "a.parquet", {}, image=cells([FILES[0], b"junk", None]))
    assert list(open_dataset(tmp_path / "a.parquet").skipped) == ["a.parquet/1", "a.parquet/2"]
    with pytest.raises(DataError, match="no TFRecord"):
        open_dataset(made(tmp_path, {"b.record": "text, and not records"}) / "b.record")


def test_boxes(tmp_path):
    objects = [{"bbox": [[9.0, 6, 18, 12]], "category": [0]}]
    features = {"objects": {"_type": "Sequence", "feature": {"category": CLASSES}}}
    hugging_face(tmp_path / "hf/a.parquet", features, image=cells(FILES[:1]), objects=objects)
    made(
        tmp_path / "wds",
        {"0.tar": tarred({"a.png": PHOTO, "a.json": {"boxes": [BOX], "labels": ["dog"]}})},
    )
    made(
        tmp_path,
        {"tfds/objects-label.labels.txt": "dog", "api/map.pbtxt": "item { id: 4 name: 'dog' }"},
    )
    shares = {"objects/bbox": [0.25, 0.25, 0.75, 0.75], "objects/label": [0]}
    tfrecord(tmp_path / "tfds/a.tfrecord", shares | {"image": FILES[:1]})
    sides = zip(("xmin", "ymin", "xmax", "ymax"), shares["objects/bbox"], strict=True)
    example = {f"image/object/bbox/{side}": [value] for side, value in sides}
    example |= {"image/object/class/label": [4], "image/object/mask": [encoded(BLOCK)]}
    tfrecord(tmp_path / "api/a.record", example | {"image/encoded": FILES[:1]})
    for folder in ("hf", "wds", "tfds", "api"):
        (row,) = data = open_dataset(tmp_path / folder)
        assert row["bounding_boxes"]["boxes"].tolist() == [BOX]
        assert data.class_names[row["bounding_boxes"]["labels"][0]] == "dog"
    assert np.array_equal(row["segmentation_masks"][..., 0], BLOCK)


def test_masks(tmp_path):
    mask = encoded(3 * BLOCK)
    hugging_face(tmp_path / "hf/a.parquet", {}, annotation=cells([mask]), image=cells(FILES[:1]))
    made(tmp_path / "wds", {"0.tar": tarred({"a.png": PHOTO, "a.seg.png": mask, "a.cls": "0"})})
    line = {"file_name": "a.png", "label_file_name": "other.png"}
    made(tmp_path / "folder", {"a.png": PHOTO, "other.png": mask, "metadata.jsonl": line})
    tfrecord(tmp_path / "a.tfrecord", {"image": FILES[:1], "segmentation_mask": [mask]})
    for name in ("hf", "wds", "folder", "a.tfrecord"):
        (row,) = open_dataset(tmp_path / name)
        assert distance(row["images"], PHOTO) == 0
        assert np.array_equal(row["segmentation_masks"][..., 0], 3 * BLOCK)


def test_a_tar_of_a_folder_is_that_folder(tmp_path):
    files = {"pets/cat/a.png": PHOTO, "pets/dog/b.png": PHOTO, "../out.png": PHOTO}
    data = open_dataset(made(tmp_path, {"pets.tgz": tarred(files, "w:gz")}) / "pets.tgz")
    assert (data.class_names, list(data.skipped)) == (["cat", "dog"], ["../out.png"])


def test_configurations_with_other_classes_are_a_choice_and_caches_add_no_rows(tmp_path):
    for name, names in {"birds": ["owl", "hen"], "pets": ["dog", "cat"]}.items():
        features = {"label": CLASSES | {"names": names}}
        for file in ("train.arrow", "cache-0a1b.arrow"):
            hugging_face(tmp_path / name / file, features, image=cells(FILES), label=[0, 1] * 3)
    with pytest.warns(UserWarning, match="pets/train.arrow: not used"):
        birds = open_dataset(tmp_path)
    pets = open_dataset(tmp_path, labels_from="pets")
    assert (len(birds), birds.class_names, pets.class_names) == (6, ["owl", "hen"], ["dog", "cat"])


def test_a_header_of_zeros_does_not_pass_for_the_end_of_a_tar(tmp_path):
    whole = bytearray(tarred({f"{number}.png": file for number, file in enumerate(FILES)}))
    start = whole.index(b"3.png")
    whole[start : start + 512] = bytes(512)
    data = open_dataset(made(tmp_path, {"a.tar": bytes(whole)}) / "a.tar")
    assert (len(data), data.skipped) == (3, {"a.tar": "it is damaged or cut short after 2.png"})


def test_boxes_without_classes_take_that_of_their_image(tmp_path):
    sides = zip(("ymin", "xmin", "ymax", "xmax"), (0.25, 0.25, 0.75, 0.75), strict=True)
    boxes = {f"image/object/bbox/{side}": [value] for side, value in sides}
    example = {"image/encoded": [FILES[0]], "image/class/text": [b"dog"], **boxes}
    tfrecord(tmp_path / "train-00000-of-00001", example)
    data = open_dataset(tmp_path)
    assert (data.class_names, data[0]["labels"]) == (["dog"], 0)
    assert data[0]["bounding_boxes"]["boxes"].tolist() == [BOX]
