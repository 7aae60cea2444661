"""All the 16-bit and float images of a dataset share one scale, and none is clipped."""

import pickle

import numpy as np
import pytest
import tifffile
from folders import coco, encoded, made, tarred, zipped

from augviz import DataError, open_dataset
from augviz.data.decoding import images
from augviz.data.metadata import index

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def ramp(most, dtype=np.uint16, least=0):
    return np.linspace(least, most, 24 * 36).reshape(24, 36).astype(dtype)


def whites(data):
    return [float(example["images"].max()) for example in data]


@pytest.mark.parametrize(("dtype", "dim", "bright"), [("u2", 900, 20000), ("f4", 0.9, 7.5)])
def test_one_bright_image_among_many_is_not_clipped(tmp_path, dtype, dim, bright):
    for number in range(100):
        tifffile.imwrite(tmp_path / f"{number:03}.tif", ramp(bright if number == 1 else dim, dtype))
    data = open_dataset(tmp_path)
    assert np.allclose(data[1]["images"][..., 0], ramp(bright, dtype) / bright * 255, atol=1e-3)
    assert whites(data)[2:] == pytest.approx([dim / bright * 255] * 98)


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("train/{}", "val/{}"),
        ("train/images/{}", "valid/images/{}"),
        ("images/train2017/{}", "images/val2017/{}"),
        ("DIV2K_train_HR/{}", "DIV2K_valid_HR/{}"),
    ],
)
def test_splits_share_a_scale_however_they_are_opened(tmp_path, train, val):
    made(tmp_path, {train.format("a.png"): ramp(1000), val.format("b.png"): ramp(4000)})
    apart = [open_dataset(tmp_path / each.format("")) for each in (train, val)]
    by_name = [open_dataset(tmp_path, split=split) for split in ("train", "val")]
    for dim, bright in (apart, by_name):
        assert whites(dim) + whites(bright) == pytest.approx([255 / 4, 255])


def test_splits_in_archives_and_annotation_files_share_a_scale(tmp_path):
    files = {
        "train.zip": zipped({"a.png": ramp(1000)}),
        "val.zip": zipped({"a.png": ramp(4000)}),
        "set/labels/instances_train.json": coco(),
        "set/labels/instances_val.json": coco(),
        "set/train/a.png": ramp(1000),
        "set/val/a.png": ramp(2000),
    }
    made(tmp_path, files)
    assert whites(open_dataset(tmp_path / "train.zip")) == pytest.approx([255 / 4])
    data = open_dataset(tmp_path / "set/labels/instances_train.json", images=tmp_path / "set/train")
    assert whites(data) == pytest.approx([255 / 2])


def test_an_unrelated_folder_has_no_say_and_the_range_is_told(tmp_path, caplog):
    made(tmp_path, {"train/a.png": ramp(1000), "scans/a.png": ramp(4000)})
    assert whites(open_dataset(tmp_path / "train")) == [255]
    assert "Black is 0 and white is 1000" in caplog.text


def test_arrays_share_a_scale_that_covers_every_row(tmp_path):
    train = np.stack([ramp(1, np.float32).round()] * 200)
    train[101] = ramp(4, np.float32)
    val = np.stack([ramp(1, np.float64)] * 5)
    np.savez(tmp_path / "both.npz", x_train=train, x_val=val)
    np.save(tmp_path / "x_train.npy", train)
    np.save(tmp_path / "x_val.npy", val)
    data = open_dataset(tmp_path / "both.npz", split="train")
    assert np.allclose(data[101]["images"][..., 0], ramp(255, np.float32), atol=1e-3)
    for own in (tmp_path / "both.npz", "val"), (tmp_path / "x_val.npy", None):
        assert whites(open_dataset(own[0], split=own[1])) == pytest.approx([255 / 4] * 5)


def test_an_array_is_rounded_to_8_bits_only_if_that_loses_nothing(tmp_path):
    rows = np.stack([ramp(255, np.uint8) / 255] * 8)
    np.save(path := tmp_path / "x.npy", rows)
    assert np.array_equal(open_dataset(path)[0]["images"][..., 0], ramp(255, np.uint8))
    assert open_dataset(path)[0]["images"].dtype == np.uint8
    rows[7] = ramp(1, np.float64)
    np.save(path := tmp_path / "fine.npy", rows)
    assert np.allclose(open_dataset(path)[7]["images"][..., 0], 255 * rows[7], atol=1e-3)


@pytest.mark.parametrize("is_seen_on_opening", [True, False])
def test_deep_images_among_ordinary_ones_share_a_scale(tmp_path, monkeypatch, is_seen_on_opening):
    if not is_seen_on_opening:
        monkeypatch.setattr(index, "_CHECKED_IN_FULL", 1)
        monkeypatch.setattr(index, "_CHECKED_OF_MANY", 1)
    files = {f"{number:03}.png": ramp(200, np.uint8) for number in range(100)}
    data = open_dataset(made(tmp_path, files | {"001.png": ramp(800), "002.png": ramp(4000)}))
    assert whites(data)[:3] == pytest.approx([200, 51, 255])
    assert data[0]["images"].dtype == (np.float32 if is_seen_on_opening else np.uint8)


def test_types_share_a_scale_unless_the_floats_are_fractions(tmp_path):
    for name, values in {"a": ramp(1000), "b": ramp(4000, "i4"), "c": ramp(2000, "f4")}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", values)
    assert whites(open_dataset(tmp_path)) == pytest.approx([255 / 4, 255, 255 / 2])
    tifffile.imwrite(tmp_path / "c.tif", ramp(0.8, "f4"))
    assert whites(open_dataset(tmp_path)) == pytest.approx([255 / 4, 255, 204])


def test_small_differences_survive_a_large_offset(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", ramp(10**9 + 255, "i4", least=10**9))
    assert len(np.unique(open_dataset(tmp_path)[0]["images"])) == 256


def test_an_image_that_is_half_clear_all_over_stays_so(tmp_path):
    values = np.zeros((4, 4, 4), np.uint16)
    values[0, 0, :3], values[..., 3] = 65535, 13107
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb")
    assert open_dataset(tmp_path, fourth_band="alpha")[0]["images"][1, 1] == pytest.approx(204)


def test_opening_decodes_only_what_can_change_the_range(tmp_path, monkeypatch):
    decoded, read = [], images.read_values
    monkeypatch.setattr(images, "read_values", lambda file: decoded.append(file) or read(file))
    monkeypatch.setattr(images, "decode", None)
    open_dataset(made(tmp_path / "plain", {"a.png": encoded(), "b.jpg": encoded(format="JPEG")}))
    made(tmp_path / "deep", {f"{number}.png": ramp(50000) for number in range(200)})
    open_dataset(tmp_path / "deep", value_range=(0, 50000))
    assert not decoded
    data = open_dataset(tmp_path / "deep")
    assert 0 < len(decoded) <= 64
    decoded.clear()
    copy = pickle.loads(pickle.dumps(data))
    assert not decoded and copy[0]["images"].max() == pytest.approx(50000 / 257)


def test_a_brighter_file_that_comes_after_opening_is_refused_and_not_clipped(tmp_path):
    data = open_dataset(made(tmp_path, {"a.png": ramp(1000)}))
    made(tmp_path, {"a.png": ramp(4000)})
    with pytest.raises(DataError, match=r"a\.png: its values run from 0 to 4000.*Open it again"):
        data[0]


def test_deep_images_are_measured_inside_a_tar(tmp_path):
    made(tmp_path, {"set.tar": tarred({"a.png": ramp(1000), "b.png": ramp(4000)})})
    assert whites(open_dataset(tmp_path / "set.tar")) == pytest.approx([255 / 4, 255])
