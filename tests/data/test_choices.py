"""Where two readings are possible, the likelier is taken, and the user is told and can choose."""

import json
import pickle
import warnings

import pytest
from folders import coco, made, palette_png, voc
from one_dog import BLOCK, BOX, PHOTO, WITH_A_BOX, WITH_AN_OUTLINE

from augviz import DataError, open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def boxes_of(data):
    return [row["bounding_boxes"]["boxes"].tolist() for row in data]


def splits_of(root, **options):
    data = open_dataset(root, **options)
    return {split: len(open_dataset(root, split=split, **options)) for split in data.splits}


@pytest.mark.parametrize(
    "files",
    [
        {
            "a_model.json": coco({"bbox": [1, 1, 2, 2], "score": 0.4}),
            "truth.json": coco({"bbox": [9, 6, 18, 12]}),
        },
        {
            "a_model/labels/a.txt": f"0 {2 / 36} {2 / 24} {2 / 36} {2 / 24} .4",
            "labels/a.txt": "0 .5 .5 .5 .5",
        },
        {
            "a_model.csv": "file,x1,y1,x2,y2,score\na.png,1,1,3,3,0.4",
            "truth.csv": "file,x1,y1,x2,y2\na.png,9,6,27,18",
        },
    ],
    ids=["coco", "yolo", "csv"],
)
def test_detections_do_not_replace_the_truth(tmp_path, files):
    with pytest.warns(UserWarning, match="a_model.*not used.*scored detections"):
        data = open_dataset(made(tmp_path, files | {"images/a.png": PHOTO}))
    assert boxes_of(data) == [[BOX]]
    chosen = pickle.loads(pickle.dumps(open_dataset(tmp_path, labels_from="a_model")))
    assert boxes_of(chosen) == [[[1, 1, 3, 3]]]


def test_categories_of_one_name_keep_their_numbers_from_file_to_file(tmp_path):
    twins = {"categories": [{"id": 3, "name": "crane"}, {"id": 17, "name": "crane"}]}
    for split in ("train", "val"):
        labels = coco({"bbox": [1, 1, 2, 2], "category_id": 3}) | twins
        made(tmp_path / split, {"a.png": PHOTO, "c.json": labels})
    data = open_dataset(tmp_path)
    assert [row["bounding_boxes"]["labels"].tolist() for row in data] == [[0], [0]]


def test_nested_class_folders(tmp_path):
    names = [f"data/{pet}/{day}/a.png" for pet in ("cat", "dog") for day in ("day1", "day2")]
    with pytest.warns(UserWarning, match="'inner folders' would fit too"):
        data = open_dataset(made(tmp_path, dict.fromkeys(names, PHOTO)))
    assert (data.class_names, data.labels) == (["cat", "dog"], [0, 0, 1, 1])
    assert open_dataset(tmp_path, labels_from="inner").class_names == ["day1", "day2"]


def test_yolo_lists_tell_namesakes_apart(tmp_path):
    files = {"data.yaml": "train: one.txt\nval: two.txt\nnc: 1"}
    for folder, listing in (("x", "one.txt"), ("y", "two.txt")):
        files |= {f"images/{folder}/1.png": PHOTO, f"labels/{folder}/1.txt": "0 .5 .5 1 1"}
        files[listing] = f"./images/{folder}/1.png\r\n"
    assert splits_of(made(tmp_path, files)) == {"train": 1, "val": 1}


def test_vocs_lists(tmp_path):
    files = {f"JPEGImages/{name}.png": PHOTO for name in "abc"}
    files |= {f"Annotations/{name}.xml": voc() for name in "abc"}
    lists = {"trainval": "a\nb", "test": "c", "dog_train": "c 1"}
    made(tmp_path, files | {f"ImageSets/Main/{key}.txt": text for key, text in lists.items()})
    assert splits_of(tmp_path) == {"train": 2, "test": 1}
    made(tmp_path, {"ImageSets/Main/val.txt": "b"})
    assert splits_of(tmp_path) == {"train": 1, "val": 1, "test": 1}
    made(tmp_path, {f"SegmentationClass/{name}.png": palette_png(BLOCK) for name in "abc"})
    made(tmp_path / "ImageSets/Segmentation", {"train.txt": "a", "val.txt": "b\nc"})
    assert splits_of(tmp_path) == {"train": 1, "val": 2}
    assert splits_of(tmp_path, splits_from="main") == {"train": 1, "val": 1, "test": 1}


def test_lists_split_class_folders_too(tmp_path):
    files = {f"images/{pet}/{n}.png": PHOTO for pet in ("cat", "dog") for n in (1, 2)}
    made(tmp_path, files | {"meta/train.txt": "cat/1\ndog/1\ndog/2", "meta/test.txt": "cat/2"})
    assert splits_of(tmp_path) == {"train": 3, "test": 1}


def test_a_yaml_file_needs_no_names(tmp_path):
    files = {"a.png": PHOTO, "a.txt": "0 .5 .5 .5 .5 .25 .25 .5 .5"}
    (row,) = open_dataset(made(tmp_path, files | {"d.yaml": "nc: 1\nkpt_shape: [2, 2]"}))
    assert row["keypoints"].tolist() == [[[9, 6, 2], [18, 12, 2]]]


def test_the_box_format_is_inferred_where_one_fits_and_asked_for_where_two_do(tmp_path):
    def with_box(box):
        line = {"file_name": "a.png", "objects": [{"bbox": box, "label": "dog"}]}
        return made(tmp_path, {"a.png": PHOTO, "metadata.jsonl": json.dumps(line)})

    with warnings.catch_warnings(action="error"):
        assert boxes_of(open_dataset(with_box([20, 6, 30, 18]))) == [[[20, 6, 30, 18]]]
    with pytest.warns(UserWarning, match="took 'xywh', though 'xyxy'"):
        assert boxes_of(open_dataset(with_box([2, 4, 10, 12]))) == [[[2, 4, 12, 16]]]
    assert boxes_of(open_dataset(tmp_path, box_format="XYXY")) == [[[2, 4, 10, 12]]]
    assert boxes_of(open_dataset(tmp_path, box_format="yxyx")) == [[[4, 2, 12, 10]]]


def test_a_tables_column_can_be_chosen(tmp_path):
    made(tmp_path, {"a.png": PHOTO, "t.csv": "file,age,kind,Coat\na.png,3,dog,red"})
    with pytest.warns(UserWarning, match="took 'kind'"):
        assert open_dataset(tmp_path).class_names == ["dog"]
    assert open_dataset(tmp_path, labels_from="coat").class_names == ["red"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("metadata.csv", "file_name,text\na.png,A dog", "metadata.csv: not used"),
        ("metadata.jsonl", {"file_name": "a.png", "text": "A dog"}, r"captions \(1\)"),
        ("a.txt", "0 18 12 18 12", "Skipped a.txt: .*pixels"),
        ("via.json", {"a.png1": {"regions": []}}, "via.json: not used"),
    ],
)
def test_labels_that_are_not_used_are_not_silent(tmp_path, name, content, words):
    with pytest.warns(UserWarning, match=words):
        data = open_dataset(made(tmp_path, {"a.png": PHOTO, name: content}))
    assert (len(data), data.class_names) == (1, [])


def test_classes_that_differ_in_case_alone_are_named(tmp_path):
    files = {"a.png": PHOTO, "b.png": PHOTO, "t.csv": "file;label\na.png;bolt\nb.png;BOLT"}
    with pytest.warns(UserWarning, match="'BOLT' and 'bolt'"):
        open_dataset(made(tmp_path, files))


@pytest.mark.parametrize("name", WITH_A_BOX | WITH_AN_OUTLINE)
def test_only_the_files_that_play_no_part_are_left_out(tmp_path, name):
    data = open_dataset(made(tmp_path, (WITH_A_BOX | WITH_AN_OUTLINE)[name] | {"README.md": "Hi"}))
    assert list(data.left_out) == ["README.md"]


def test_an_answer_that_fits_nothing_is_refused(tmp_path):
    made(tmp_path, WITH_A_BOX["coco"])
    for option, words in [
        ({"labels_from": "x"}, "no such choice"),
        ({"box_format": "xyz"}, "unknown box format"),
        ({"layout": "cocoa"}, "Did you mean 'coco'"),
        ({"bands": [0, 3]}, "no band 3"),
    ]:
        with pytest.raises(DataError, match=words):
            open_dataset(tmp_path, **option)


@pytest.mark.parametrize(
    "folders",
    [
        ("DIV2K_train_HR", "DIV2K_test_HR"),
        ("TrainDataset", "TestDataset"),
        ("DUTS-TR", "DUTS-TE"),
        ("imagesTr", "imagesTs"),
    ],
)
def test_folders_that_differ_only_in_their_split_are_splits_and_no_classes(tmp_path, folders):
    train, test = folders
    made(tmp_path, dict.fromkeys([f"{train}/a.png", f"{train}/b.png", f"{test}/c.png"], PHOTO))
    assert splits_of(tmp_path) == {"train": 2, "test": 1}
    assert open_dataset(tmp_path).class_names == []


def test_a_list_may_name_the_folders_of_videos(tmp_path):
    frames = ["JPEGImages/bear/0.png", "JPEGImages/bear/1.png", "JPEGImages/boat/0.png"]
    lists = {"ImageSets/train.txt": "bear", "ImageSets/val.txt": "boat"}
    made(tmp_path, dict.fromkeys(frames, PHOTO) | lists)
    assert splits_of(tmp_path) == {"train": 2, "val": 1}


def test_captions_do_not_hide_class_folders_and_measurements_are_no_classes(tmp_path):
    lines = [json.dumps({"file_name": f"{name}/a.png", "text": "A pet"}) for name in ("cat", "dog")]
    files = {"cat/a.png": PHOTO, "dog/a.png": PHOTO, "metadata.jsonl": "\n".join(lines)}
    with pytest.warns(UserWarning, match="metadata.jsonl: not used"):
        assert open_dataset(made(tmp_path / "captioned", files)).class_names == ["cat", "dog"]
    files = {
        "a.png": PHOTO,
        "b.png": PHOTO,
        "t.csv": "file,weight,nose_x\na.png,0.5,3\nb.png,2.25,4",
    }
    with pytest.warns(UserWarning, match="t.csv: not used"):
        assert open_dataset(made(tmp_path / "measured", files)).class_names == []
