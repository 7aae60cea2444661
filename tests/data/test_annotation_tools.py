"""What VIA, DeepLabCut, CVAT's video projects, Label Studio's JSON-MIN and Ultralytics write."""

import csv
import io
import json

import numpy as np
import pytest
from folders import made
from one_dog import BLOCK, BOX, PHOTO, the_only_example

from augviz import DataError, open_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO = {"a.png": PHOTO, "b.png": PHOTO}
RECT = {"name": "rect", "x": 9, "y": 6, "width": 18, "height": 12}
POLYGON = {"name": "polygon", "all_points_x": [9, 27, 27, 9], "all_points_y": [6, 6, 18, 18]}


def via(form, *regions, file_attributes=None):
    """The regions belong to a.png, and b.png has no labels."""
    own = [{"shape_attributes": shape, "region_attributes": given} for shape, given in regions]
    about = file_attributes or {}
    if form.startswith("csv"):
        writer = csv.writer(text := io.StringIO())
        titles = "file_size file_attributes region_count region_id region_shape_attributes"
        writer.writerow(
            ["#" * (form == "csv 1") + "filename", *titles.split(), "region_attributes"]
        )
        for number, region in enumerate(regions or [({}, {})]):
            writer.writerow(
                ["a.png", 9, json.dumps(about), len(own), number, *map(json.dumps, region)]
            )
        writer.writerow(["b.png", 9, "{}", 0, 0, "{}", "{}"])
        return TWO | {"via.csv": text.getvalue()}
    own = dict(enumerate(own)) if form == "json 1" else own
    images = {
        "a.png9": {"filename": "a.png", "regions": own, "file_attributes": about},
        "b.png9": {"filename": "b.png", "regions": [], "file_attributes": {}},
    }
    project = {"_via_settings": {}, "_via_img_metadata": images}
    return TWO | {"via.json": project if form == "project" else images}


FORMS = pytest.mark.parametrize("form", ["json 1", "json 2", "project", "csv 1", "csv 2"])


@FORMS
def test_vias_shapes(tmp_path, form):
    shapes = [
        RECT,
        POLYGON,
        {"name": "ellipse", "cx": 18, "cy": 12, "rx": 6, "ry": 9, "theta": np.pi / 2},
        {"name": "circle", "cx": 18, "cy": 12, "r": 6},
        {"name": "point", "cx": 10, "cy": 7},
        POLYGON | {"name": "polyline"},
    ]
    kinds = ["dog", {"cat": True, "dog": False}, "dog", "dog", "eye", "dog"]
    regions = [(s, {"blur": 0.5, "Type": kind}) for s, kind in zip(shapes, kinds, strict=True)]
    example, names = the_only_example(tmp_path, via(form, *regions))
    assert (names, example["bounding_boxes"]["labels"].tolist()) == (["cat", "dog"], [1, 0, 1, 1])
    assert np.allclose(example["bounding_boxes"]["boxes"], [BOX] * 3 + [[12, 6, 24, 18]])
    assert example["keypoints"].sum(axis=0).tolist() == [[10, 7, 2]]


@FORMS
def test_vias_classes_of_whole_images_and_a_choice_of_attribute(tmp_path, form):
    files = via(form, file_attributes={"label": "dog", "light": "dim"})
    assert the_only_example(tmp_path, files)[1] == ["dog"]
    assert the_only_example(tmp_path, files, labels_from="light")[1] == ["dim"]


def test_a_faulty_region_of_via_is_named(tmp_path):
    made(tmp_path, via("json 2", (POLYGON | {"all_points_y": [1]}, {})))
    with pytest.raises(DataError, match=r"a\.png: a polygon has 4 values of x and 1 of y"):
        open_dataset(tmp_path, layout="via")
    made(tmp_path, via("csv 2", (RECT | {"name": "star"}, {})))
    with pytest.raises(DataError, match="no shape called 'star'"):
        open_dataset(tmp_path / "via.csv")


@pytest.mark.parametrize("path", ["labeled-data/v/{}", "labeled-data\\v\\{}", "labeled-data,v,{}"])
def test_deeplabcut(tmp_path, path):
    gap = "," * path.count(",")
    rows = [
        f"scorer{gap},me,me,me,me",
        f"bodyparts{gap},left_ear,left_ear,right_ear,right_ear",
        f"coords{gap},x,y,x,y",
        path.format("a.png") + ",9.5,6,27,18.25",
        path.format("b.png") + ",,,3,4",
        path.format("c.png") + ",,,,",
    ]
    files = TWO | {"c.png": PHOTO, "CollectedData_me.csv": "\n".join(rows)}
    made(tmp_path / "labeled-data/v", files)
    for root in (tmp_path, tmp_path / "labeled-data/v/CollectedData_me.csv"):
        data = open_dataset(root)
        assert [row["keypoints"].tolist() for row in data] == [
            [[[9.5, 6, 2], [27, 18.25, 2]]],
            [[[0, 0, 0], [3, 4, 2]]],
        ]
        assert (data.describe()["keypoints"], data.flip_pairs) == (
            ["left_ear", "right_ear"],
            [[0, 1]],
        )


def test_deeplabcut_with_several_animals_and_a_models_guesses(tmp_path):
    truth = "scorer,m,m,m,m,m,m\nindividuals,p,p,q,q,r,r\nbodyparts,nose,nose,nose,nose,nose,nose\n"
    guess = "scorer,m,m,m\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\na.png,1,1,0.5"
    files = {"a.png": PHOTO, "t.csv": truth + "coords,x,y,x,y,x,y\na.png,3,4,,,5,6", "m.csv": guess}
    assert the_only_example(tmp_path, files)[0]["keypoints"].tolist() == [[[3, 4, 2]], [[5, 6, 2]]]


@pytest.mark.parametrize(
    ("subsets", "frames", "splits"),
    [(["default"] * 2, [0, 1], []), (["Train", "Validation"], [0, 0], ["train", "val"])],
)
def test_each_video_of_a_cvat_project_has_its_own_size_and_frames(
    tmp_path, subsets, frames, splits
):
    tasks = tracks = ""
    for id, subset, frame in zip((1, 2), subsets, frames, strict=True):
        size = f"<original_size><width>{36 * id}</width><height>{24 * id}</height></original_size>"
        tasks += f"<task><id>{id}</id><subset>{subset}</subset>{size}</task>"
        box = f'<box frame="{frame}" xtl="9" ytl="6" xbr="27" ybr="18"/>'
        tracks += f'<track label="class {id}" task_id="{id}" subset="{subset}">{box}</track>'
        made(tmp_path, {f"images/{subset}/frame_00000{frame}.PNG": np.tile(PHOTO, (id, id, 1))})
    text = (
        f"<annotations><meta><project><tasks>{tasks}</tasks></project></meta>{tracks}</annotations>"
    )
    data = open_dataset(made(tmp_path, {"annotations.xml": text}))
    found = [row["bounding_boxes"] for row in data]
    assert [(each["boxes"].tolist(), each["labels"].tolist()) for each in found] == [
        ([BOX], [0]),
        ([BOX], [1]),
    ]
    assert data.splits == splits


def short(image, **controls):
    task = {"image": image, "camera": "north", "id": 1, **controls}
    return task | {"annotator": 1, "annotation_id": 1, "created_at": "2024-01-01T00:00:00Z"}


def test_json_min_takes_a_control_of_any_name_and_its_last_annotation(tmp_path):
    tasks = [short(f"{n}.png", animal=a) for n, a in [("a", "bird"), ("a", "cat"), ("b", "dog")]]
    data = open_dataset(made(tmp_path, TWO | {"p.json": tasks}))
    assert (data.class_names, data.labels) == (["cat", "dog"], [0, 1])


def test_the_classes_come_from_one_control(tmp_path):
    def task(image, **controls):
        results = [{"from_name": k, "value": {"choices": [v]}} for k, v in controls.items()]
        return {"data": {"image": image}, "annotations": [{"result": results}]}

    for form in (task, short):
        tasks = [form("a.png", label="cat", light="dim"), form("b.png", light="dim", label="dog")]
        made(tmp_path, TWO | {"p.json": tasks})
        assert open_dataset(tmp_path).class_names == ["cat", "dog"]
        assert open_dataset(tmp_path, labels_from="light").class_names == ["dim"]


def test_json_min_leaves_out_what_nobody_annotated_and_keeps_an_empty_annotation(tmp_path):
    region = {"x": 25, "y": 25, "width": 50, "height": 50, "original_width": 36}
    tasks = [
        short("a.png", label=[region | {"original_height": 24, "rectanglelabels": ["dog"]}]),
        short("b.png") | {"annotator": "", "annotation_id": None},
        short("c.png"),
    ]
    data = open_dataset(made(tmp_path, TWO | {"c.png": PHOTO, "p.json": tasks}))
    assert [row["bounding_boxes"]["boxes"].tolist() for row in data] == [[BOX], []]
    assert list(data.left_out) == ["b.png"]


@pytest.mark.parametrize("labels", [{"labels/{}.txt": "0 .5 .5 .5 .5"}, {"masks/{}.png": BLOCK}])
@pytest.mark.parametrize(
    ("settings", "splits"),
    [
        (
            "train: images/p\nvalidation: images/q\ntest: images/r",
            {"train": 1, "val": 1, "test": 1},
        ),
        ("train: images/p\nval: images/q\nminival: [images/r]", {"train": 1, "val": 2}),
        ("train: images\nval: images/q", {"train": 2, "val": 1}),
        ("train: images\nval: images", {"train": 3}),
    ],
)
def test_ultralytics_keys_for_splits(tmp_path, labels, settings, splits):
    for name in ("p/a", "q/b", "r/c"):
        made(
            tmp_path, {f"images/{name}.png": PHOTO} | {k.format(name): v for k, v in labels.items()}
        )
    made(tmp_path, {"data.yaml": f"names: [dog, cat]\n{settings}"})
    assert open_dataset(tmp_path).describe()["splits"] == splits
