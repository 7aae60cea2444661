"""Input that is too large is refused from its header, and no path leads out of a dataset."""

import io
import zipfile

import numpy as np
import pillow_heif
import pytest
from folders import coco, encoded, made, voc, zipped
from helpers import photos
from PIL import Image

from augviz import DataError, open_dataset
from augviz.data.loading.previews import load_samples
from augviz.data.samples import Fitting
from augviz.data.scanning import archives, listing
from augviz.data.sources.opening import open_path
from augviz.sizes import Size


@pytest.mark.parametrize("path", ["../secret.png", "..\\secret.png", "sub/../../secret.png", None])
def test_an_annotation_cannot_name_a_file_outside(tmp_path, path):
    path = path or str(tmp_path / "secret.png")
    made(tmp_path, {"secret.png": encoded(), "set/a.png": encoded()})
    made(tmp_path / "set", {"t.csv": f"file,label\na.png,x\n{path},y", "c.json": coco(name=path)})
    data = open_dataset(tmp_path / "set/t.csv")
    assert (len(data), data.skipped) == (1, {path: "its path leads outside the dataset's folder"})
    with pytest.raises(DataError, match="outside"):
        open_dataset(tmp_path / "set/c.json")


def test_an_archive_writes_nothing_and_skips_paths_that_leave_it(tmp_path):
    names = ["a.png", "../up.png", "/root.png", "C:/drive.png", "x/../../y.png"]
    data = open_dataset(
        made(tmp_path, {"d/z.zip": zipped(dict.fromkeys(names, encoded()))}) / "d/z.zip"
    )
    assert (len(list(data)), list(data.skipped)) == (1, names[1:])
    assert [file.name for file in tmp_path.rglob("*.*")] == ["z.zip"]


def test_an_archive_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        archive.writestr("a.png", encoded())
        archive.filelist[0].file_size = 3 * 10**9
    with pytest.raises(DataError, match=r"unpacks to 3\.0 GB"):
        open_dataset(tmp_path / "z.zip")


def test_too_many_entries_are_refused_before_they_are_listed(tmp_path, monkeypatch):
    made(tmp_path, {"z.zip": zipped({f"{n}.png": b"x" for n in range(4)})})
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    monkeypatch.setattr(zipfile, "ZipFile", None)
    with pytest.raises(DataError, match="4 entries; the limit is 3"):
        open_dataset(tmp_path / "z.zip")


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_FILES", 1)
    with pytest.raises(DataError, match="more than 1 files"):
        open_dataset(made(tmp_path, {"a.png": b"x", "b.png": b"x"}))


@pytest.mark.parametrize("name", ["c.json", "t.csv", "a.xml", "a.txt", "d.yaml"])
def test_a_huge_annotation_is_refused_by_its_size(tmp_path, name):
    with (made(tmp_path, {"a.png": encoded()}) / name).open("wb") as file:
        file.truncate(2 * 10**9)
    with pytest.raises(DataError, match="2,000 MB, and the limit"):
        open_dataset(tmp_path / name)


def test_xml_entities_are_not_expanded(tmp_path):
    text = '<!DOCTYPE a [<!ENTITY e "dog">]>' + voc(name="&e;")
    with pytest.raises(DataError, match="entities"):
        open_dataset(made(tmp_path, {"a.png": encoded(), "a.xml": text}) / "a.xml")


def test_arrays_that_are_pickled_or_huge_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(DataError, match="pickled"):
        open_dataset(tmp_path / "a.npy")
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**6, 224, 224, 3)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    with pytest.raises(DataError, match="4 GB"):
        open_dataset(made(tmp_path, {"b.npz": zipped({"x.npy": file.getvalue()})}) / "b.npz")


def test_a_photo_of_108_megapixels_opens(tmp_path):
    Image.new("L", (12000, 9000), 99).save(tmp_path / "large.jpg")
    collection = open_path(tmp_path)
    loaded = load_samples(collection, collection.photos, Fitting(Size(24, 36)), quick=True)
    assert (loaded.samples[0].image == 99).all() and collection.shared_size == (9000, 12000)


def test_a_heics_thumbnail_does_not_pass_for_the_photo(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(photos(1100, 1100, 1)[0])).save(
        tmp_path / "a.heic", thumbnails=[128], enc_params={"preset": "ultrafast"}
    )
    quick, exact = (
        load_samples(own, own.photos, Fitting(Size(64, 64)), quick=is_quick).samples[0].image
        for own, is_quick in ((open_path(tmp_path), True), (open_path(tmp_path), False))
    )
    assert np.array_equal(quick, exact)
