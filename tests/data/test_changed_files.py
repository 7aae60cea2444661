"""Files that are replaced, added or deleted after a dataset was opened."""

import os
import pickle

import numpy as np
import pytest
from folders import coco, encoded, made, palette_png, tarred, zipped
from helpers import policy
from PIL import Image

from augviz import DataError, open_dataset
from augviz.data.loading.previews import load_samples
from augviz.data.options import Options
from augviz.data.sources.opening import open_path
from augviz.data.sources.uploads import Uploads
from augviz.data.sources.watching import DatasetWatcher
from augviz.data.storage.files import File
from augviz.ui.state.launch import Launch
from augviz.ui.state.linking import following, link_of
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def grey(level, size=(24, 36)):
    return np.full((*size, 3), level, np.uint8)


def loaded(collection):
    return load_samples(collection, collection.photos, None, collection.kinds).samples


def after(root, before, changes):
    """Return the samples after the files have changed, with the old ones still in the caches."""
    watch = DatasetWatcher(open_path(made(root, before)))
    loaded(watch.latest)
    made(root, changes)
    watch.look()
    return loaded(watch.latest)


def test_the_cache_never_serves_a_replaced_or_deleted_image(tmp_path):
    collection = open_path(made(tmp_path, {"a.bmp": grey(10), "b.bmp": grey(20)}))
    loaded(collection)
    before = (tmp_path / "a.bmp").stat()
    made(tmp_path, {"a.bmp": grey(200)})
    os.utime(tmp_path / "a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    assert loaded(collection)[0].image.max() == 200
    (tmp_path / "b.bmp").unlink()
    assert load_samples(collection, collection.photos, None) is None
    assert list(collection.skipped) == ["b.bmp"]


def test_labels_follow_the_header_of_a_replaced_image(tmp_path):
    data = open_dataset(made(tmp_path, {"a.png": grey(9), "a.txt": "0 .5 .5 1 1"}))
    (exif := Image.Exif())[0x0112] = 6
    made(tmp_path, {"a.png": encoded(grey(9, (10, 20)), exif=exif)})
    assert data[0]["bounding_boxes"]["boxes"].tolist() == [[0, 0, 10, 20]]


def test_a_file_that_has_grown_is_read_whole_or_refused(tmp_path):
    file = File.at(made(tmp_path, {"a.txt": "1"}) / "a.txt", "a.txt")
    made(tmp_path, {"a.txt": "1\n2"})
    assert file.text() == "1\n2"
    with pytest.raises(DataError, match="the limit"):
        file.read(2)


def test_a_replaced_tar_is_not_read_at_the_old_offsets(tmp_path):
    path = made(tmp_path, {"s.tar": tarred({"a.bmp": grey(1), "b.bmp": grey(2)})}) / "s.tar"
    data = open_dataset(path)
    path.write_bytes(tarred({"b.bmp": grey(2), "a.bmp": grey(1)}))
    os.utime(path, (1, 1))
    with pytest.raises(DataError, match=r"s\.tar has changed since it was opened"):
        data[0]


def test_a_pickled_dataset_keeps_its_numbering(tmp_path):
    files = {"cat/b.png": grey(1), "dog/c.png": grey(2)}
    pickled = pickle.dumps(open_dataset(made(tmp_path, files)))
    made(tmp_path, {"cat/a.png": grey(3)})
    assert [each["images"].max() for each in pickle.loads(pickled)] == [1, 2]
    made(tmp_path, {"ant/a.png": grey(4)})
    with pytest.raises(DataError, match="has other classes than when it was opened"):
        pickle.loads(pickled)
    (tmp_path / "dog/c.png").unlink()
    with pytest.raises(DataError, match="has lost 1 of its images"):
        pickle.loads(pickled)


def test_a_watch_follows_added_images_masks_and_labels(tmp_path):
    assert len(after(tmp_path / "1", {"a.png": grey(1)}, {"b.png": grey(2)})) == 2
    files = {"images/a.png": grey(1), "masks/a.png": palette_png(np.ones((24, 36)))}
    (sample,) = after(tmp_path / "2", files, {"masks/a.png": palette_png(np.full((24, 36), 2))})
    assert sample.labels.mask.min() == 2
    for name, one, two in (
        ("a.txt", "0 .5 .5 1 1", "0 .5 .5 1 1\n0 .5 .5 .5 .5"),
        ("a.json", coco(box := {"bbox": [1, 1, 9, 9]}), coco(box, {"bbox": [5, 5, 9, 9]})),
    ):
        (sample,) = after(tmp_path / name[2:], {"a.png": grey(1), name: one}, {name: two})
        assert len(sample.labels.objects.boxes) == 2


def test_a_watch_follows_an_archive(tmp_path):
    watch = DatasetWatcher(
        open_path(made(tmp_path, {"s.zip": zipped({"a.png": grey(1)})}) / "s.zip")
    )
    made(tmp_path, {"s.zip": zipped({"a.png": grey(7), "b.png": grey(7)})})
    watch.look()
    assert [sample.image.max() for sample in loaded(watch.latest)] == [7, 7]


def test_files_that_have_no_part_in_the_dataset_change_nothing(tmp_path):
    watch = DatasetWatcher(first := open_path(made(tmp_path, {"a.png": grey(1)})))
    made(tmp_path, {"train.log": "epoch 1", "policy.json": policy().to_dict()})
    watch.look()
    assert watch.latest is first


def test_a_folder_that_no_longer_opens_stops_an_audit_until_it_does(tmp_path):
    workspace = Workspace(Launch(policy(), open_path(made(tmp_path, {"a.png": grey(1)}))))
    (tmp_path / "a.png").unlink()
    with pytest.raises(DataError, match="There are no images"):
        workspace.require_current_files()
    made(tmp_path, {"b.png": grey(2)})
    workspace.require_current_files()
    assert [photo.name for photo in workspace.document.collection.photos] == ["b.png"]


def test_a_tab_keeps_its_reading_view_sample_and_link(tmp_path):
    files = {"train/a.png": grey(1), "val/b.png": grey(2)}
    workspace = Workspace(launch := Launch(policy(), first := open_path(made(tmp_path, files))))
    val = first.reopened(Options(split="val"))
    workspace.update(lambda own: own.using(val).viewing(name="b"))
    selection = Selection.of_tile(policy(), val, workspace.document.view, 0)
    workspace.update(lambda own: own.but(selection=selection))
    link = link_of(workspace.document, first)
    made(tmp_path, {"val/c.png": grey(3)})

    (reloaded := Workspace(launch)).continue_from(workspace)
    for document in (reloaded.document, following(launch.document, link, launch.collection)):
        assert [photo.name for photo in document.collection.photos] == ["val/b.png", "val/c.png"]
        assert (document.view.name, document.notice) == ("b", "")
        assert document.selection.collection is document.collection


def test_an_uploaded_mask_replaces_the_old_one():
    mask = palette_png(np.ones((24, 36)))
    uploads = Uploads().adding([("images/a.png", encoded(grey(1))), ("masks/a.png", mask)])
    uploads = uploads.adding([("masks/a.png", palette_png(np.full((24, 36), 2)))])
    (sample,) = loaded(uploads.opened())
    assert sample.labels.mask.min() == 2


def test_uploaded_labels_never_go_to_an_earlier_image_of_the_same_name():
    uploads = Uploads().adding([("a.png", encoded(grey(1))), ("a.txt", b"0 .5 .5 1 1")])
    with pytest.raises(DataError, match=r"already called a\.png"):
        uploads.adding([("a.png", encoded(grey(2))), ("a.txt", b"1 .5 .5 .2 .2")])
