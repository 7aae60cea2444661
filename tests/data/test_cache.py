"""The cache of decoded photos, and the quick reading of JPEG files that feeds use."""

import io
import multiprocessing
import os
import pickle
from collections import Counter

import numpy as np
import pyarrow.parquet
import pytest
from helpers import noise, photos
from PIL import Image

import augviz
from augviz.data.annotations import masks
from augviz.data.dataset import contents_of, sample_of
from augviz.data.decoding import images, jpegs
from augviz.data.layouts import parquet
from augviz.data.storage import spill
from augviz.data.storage.files import File


@pytest.fixture
def folder(tmp_path):
    for number, photo in enumerate(photos()):
        Image.fromarray(photo).save(tmp_path / f"{number}.{'jpg' if number else 'png'}")
    return tmp_path


def cached(data):
    return [
        not sample_of(data, n, is_lazy=False)[0].image.flags.writeable for n in range(len(data))
    ]


def test_it_keeps_what_fits_and_changes_no_pixel(folder):
    plain = augviz.open_dataset(folder)
    data = augviz.open_dataset(folder, cache_gb=4.5 * photos()[0].size / 1e9)
    for _ in range(2):
        for number in range(len(data)):
            own = data[number]["images"]
            assert np.array_equal(own, plain[number]["images"])
            own[...] = 0
    assert cached(data) == [True] * 4 + [False] * 2
    assert not any(cached(pickle.loads(pickle.dumps(data))))


def test_a_file_that_changed_is_read_again(folder):
    data = augviz.open_dataset(folder, cache_gb=0.001)
    list(data)
    Image.fromarray(noise(24, 36, 3)).save(folder / "0.png")
    os.utime(folder / "0.png", (0, 0))
    assert np.array_equal(data[0]["images"], noise(24, 36, 3))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_workers_fill_it_for_each_other(folder, method):
    data = augviz.open_dataset(folder, cache_gb=0.001)
    (worker := multiprocessing.get_context(method).Process(target=list, args=(data,))).start()
    worker.join()
    assert all(cached(data))


@pytest.mark.parametrize("given", [-1, "4GB", True, float("nan")])
def test_its_size_is_a_number(folder, given):
    with pytest.raises(augviz.DataError, match="cache_gb"):
        augviz.open_dataset(folder, cache_gb=given)


def test_real_jpeg_files_have_pillows_header_and_pixels(corpus):
    paths = sorted(corpus.rglob("*.jp*g"))
    paths, plain = paths[:: len(paths) // 150 + 1], 0
    for file in (File.at(path, path.name) for path in paths):
        try:
            header, whole = images.read_header(file), np.asarray(images.decode(file))
        except augviz.DataError:
            continue
        assert jpegs.read_header(file) == header
        if header.is_plain_jpeg:
            plain, (height, width) = plain + 1, header.size
            pixels, (x, y) = jpegs.Undecoded(file, header).decoded((0, 0, width, height // 2 + 1))
            assert (x, y) == (0, 0)
            assert np.array_equal(pixels[: height // 2 + 1], whole[: height // 2 + 1]), file.name
    assert plain > 20


@pytest.mark.parametrize(
    "options", [{}, {"transparency": 3}, {"exif": b"Exif\0\0MM\0*\0\0\0\x08\0\0"}]
)
def test_a_grey_mask_has_pillows_values(tmp_path, options):
    Image.fromarray(mask := noise(9, 7) % 9).save(path := tmp_path / "mask.png", **options)
    assert np.array_equal(masks.values_of(File.at(path, path.name))[0], mask)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(augviz.DataError, match="mask"):
        masks.values_of(File.at(path, path.name))


def test_a_shuffled_parquet_set_unpacks_each_group_twice_at_most(tmp_path, monkeypatch):
    def saved(image):
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        return {"bytes": file.getvalue()}

    given, unpacked, unpack = noise(60, 9, 9, 3), Counter(), parquet._Table.unpack
    table = pyarrow.table({"image": list(map(saved, given))})
    pyarrow.parquet.write_table(table, tmp_path / "train.parquet", row_group_size=10)
    monkeypatch.setattr(
        parquet._Table, "unpack", lambda *own: unpacked.update([own[1]]) or unpack(*own)
    )
    monkeypatch.setattr(spill, "_SPARED_SHARE", 0)
    data = augviz.open_dataset(tmp_path)
    rows = [int(photo.name.rpartition("/")[2]) for photo in contents_of(data).photos]
    for number in np.random.default_rng(0).permutation(120) % 60:
        parquet._column.cache_clear()  # as the other groups of a large set would
        assert np.array_equal(data[number]["images"], given[rows[number]])
    assert unpacked == dict.fromkeys(range(6), 2)
