"""A large file is refused, or has its header read, without being held in memory."""

import io
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
import tifffile
from folders import encoded, made, tarred, zipped

from augviz import open_dataset
from augviz.data.decoding import images
from augviz.data.sources.uploads import Uploads

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LARGE = 60 * 10**6


def with_peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["large.tif", "large.png", "large.jpg"])
def test_a_member_of_more_than_a_gigabyte_is_refused_unread(tmp_path, name):
    (member := tarfile.TarInfo(name)).size = 1_100_000_256
    with (tmp_path / "set.tar").open("wb") as file:
        file.write(member.tobuf())
        file.seek(member.size + -member.size % 512, io.SEEK_CUR)  # a hole, which takes no disk
        file.write(tarred({"a.png": encoded()}))
    data, peak = with_peak(lambda: open_dataset(tmp_path / "set.tar"))
    assert "it has 1,100 MB" in data.skipped[name] and len(data) == 1 and peak < LARGE / 2


def test_a_plain_file_of_more_than_a_gigabyte_is_refused_unread(tmp_path):
    with (made(tmp_path, {"a.png": encoded()}) / "large.webp").open("wb") as file:
        file.write(encoded(format="WEBP"))
        file.truncate(1_100 * 10**6)
    data, peak = with_peak(lambda: open_dataset(tmp_path))
    assert "it has 1,100 MB" in data.skipped["large.webp"] and peak < LARGE / 2


def stored(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


PACKED = {
    "set.zip": zipped,
    "set.tar": tarred,
    "set.tar.gz": lambda files: tarred(files, "w:gz"),
    "shards.tar": lambda files: tarred({"000001.tar": tarred(files)}),
    "shards.zip": lambda files: zipped({"000001.tar": tarred(files)}),
}


@pytest.mark.parametrize("is_uploaded", [False, True])
@pytest.mark.parametrize("name", PACKED)
def test_a_large_member_that_is_no_image_is_refused_by_its_first_bytes(tmp_path, name, is_uploaded):
    content = PACKED[name]({"a.png": encoded(), "large.tif": bytes(LARGE)})
    made(tmp_path, {name: content})
    found, peak = with_peak(
        lambda: (
            Uploads().adding([(name, content)]).opened()
            if is_uploaded
            else open_dataset(tmp_path / name)
        )
    )
    assert list(found.skipped.values()) == ["it is not an image of a known format"]
    assert peak < LARGE * 0.6


def test_an_npz_in_a_tar_is_not_loaded_to_be_listed(tmp_path):
    np.save(rows := io.BytesIO(), np.full((5, 8, 8, 3), 7, np.uint8))
    npz = stored({"x.npy": rows.getvalue(), "junk.npy": bytes(LARGE)})
    made(tmp_path, {"set.tar": tarred({"x.npz": npz})})
    data, peak = with_peak(lambda: open_dataset(tmp_path / "set.tar"))
    assert data[4]["images"].min() == 7 and peak < LARGE / 2


@pytest.mark.parametrize("name", ["set.zip", "set.tar"])
def test_a_member_that_is_streamed_has_the_same_pixels(tmp_path, monkeypatch, name):
    values = np.random.default_rng(0).integers(0, 65536, (32, 48, 3), np.uint16)
    tifffile.imwrite(tiff := io.BytesIO(), values, photometric="rgb")
    files = {"a.png": encoded(), "b.jpg": encoded(format="JPEG"), "c.tif": tiff.getvalue()}
    files |= {
        "d.webp": encoded(format="WEBP"),
        "e.tif": encoded(format="TIFF", compression="tiff_lzw"),
    }
    made(tmp_path, {name: PACKED[name](files)})
    monkeypatch.setattr(images, "_BUFFERED_BYTES", 0)
    packed, plain = open_dataset(tmp_path / name), open_dataset(made(tmp_path / "plain", files))
    assert len(packed) == len(files)
    for one, other in zip(packed, plain, strict=True):
        assert np.array_equal(one["images"], other["images"])
