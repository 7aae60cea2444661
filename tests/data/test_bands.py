"""Images of any number of bands, and of more than 8 bits, from the file to the batch."""

import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
import tifffile
from folders import encoded, made
from helpers import distance
from one_dog import PHOTO
from PIL import Image, PngImagePlugin

from augviz import DataError, Policy, apply, augment_dataset, open_dataset, read_image
from augviz.data.options import Options
from augviz.data.sources.opening import open_path
from augviz.ops import OPS
from augviz.pipeline.from_policy.defaults import opening_policy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def raster(bands, most=4000, dtype=np.uint16):
    values = np.random.default_rng(bands).integers(0, most, (24, 36, bands)).astype(dtype)
    values[0, :2] = [[0], [most]]
    return values


def policy_of(*steps, **settings):
    return Policy.from_dict({"version": 2, "steps": list(steps), **settings})


@pytest.mark.parametrize("bands", [2, 3, 4, 5, 13])
@pytest.mark.parametrize("how", ["as it is", "contig", "separate", "lzw"])
def test_a_tiff_keeps_every_band_and_bit(tmp_path, bands, how):
    values = raster(bands)
    options = {"photometric": "minisblack", "planarconfig": "contig", "metadata": None}
    options = {
        "as it is": {},
        "separate": options | {"planarconfig": "separate"},
        "lzw": options | {"compression": "lzw", "predictor": True, "tile": (16, 16)},
    }.get(how, options)
    stored = np.moveaxis(values, 2, 0) if how == "separate" else values
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    (example,) = open_dataset(tmp_path)
    assert example["images"].dtype == np.float32
    assert np.allclose(example["images"], values / 4000 * 255, atol=1e-3)
    assert distance(read_image(tmp_path / "a.tif")[..., :2], values[..., :2] / 4000 * 255) <= 0.501


def test_a_png_keeps_sixteen_bits_unless_told_otherwise(tmp_path):
    values = raster(3, 65535)
    made(tmp_path, {"a.png": tf.io.encode_png(values).numpy()})
    assert np.array_equal(np.rint(open_dataset(tmp_path)[0]["images"] * 257), values)
    assert np.array_equal(open_dataset(tmp_path, depth="8-bit")[0]["images"], np.rint(values / 257))


def test_the_fourth_band_is_alpha_only_where_it_looks_like_it(tmp_path):
    values = raster(4, 255, np.uint8)
    np.save(tmp_path / "infrared.npy", values)
    with pytest.warns(UserWarning, match="took 'data', though 'alpha'"):
        assert np.array_equal(open_dataset(tmp_path / "infrared.npy")[0]["images"], values)
    values[..., 3] = 255 * (values[..., 3] > 99)
    tifffile.imwrite(path := tmp_path / "cut out.tif", values)
    assert np.array_equal(
        open_dataset(path)[0]["images"], np.where(values[..., 3:], values[..., :3], 255)
    )
    assert np.array_equal(open_dataset(path, fourth_band="data")[0]["images"], values)
    made(tmp_path, {"a.png": values})
    assert np.array_equal(open_dataset(tmp_path / "a.png", fourth_band="data")[0]["images"], values)


def test_bands_are_picked_to_keep_and_to_show(tmp_path):
    values = raster(5, 255, np.uint8)
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", values)
    data = open_dataset(made(tmp_path, {"c.png": PHOTO}), bands=[4, 0])
    assert np.array_equal(data[0]["images"], values[..., [4, 0]])
    assert data.skipped == {"c.png": "it has 3 bands, and the others have 5"}
    collection = open_path(tmp_path, options=Options(shown_bands=(3, 2, 1)))
    assert np.array_equal(collection.picture(collection.photos[0]), values[..., [3, 2, 1]])


@pytest.mark.parametrize("is_deep", [False, True])
@pytest.mark.parametrize("sizing", ["size", "source_size"])
def test_the_feed_moves_every_band_as_it_moves_three(tmp_path, is_deep, sizing):
    tifffile.imwrite(tmp_path / "a.tif", raster(5) if is_deep else raster(5, 255, np.uint8))
    steps = {"op": "rotate", "degrees": [20, 40]}, {"op": "crop", "side": [0.6, 0.8]}
    policy = policy_of(*steps, **{sizing: [16, 16]})
    whole, three = (
        next(iter(augment_dataset(open_dataset(tmp_path, bands=bands), policy, seed=1)))["images"]
        for bands in (None, [4, 0, 3])
    )
    assert whole.shape == (1, 16, 16, 5) and whole.dtype == (tf.float32 if is_deep else tf.uint8)
    assert distance(whole.numpy()[..., [4, 0, 3]], three) <= (1e-3 if is_deep else 1)


_ALONE = {"one_of", "rand_augment", "trivial_augment", "auto_augment", "aug_mix", "copy_paste"}


@pytest.mark.parametrize(
    "name", sorted(n for n, op in OPS.items() if n not in _ALONE and not op.is_users)
)
def test_an_op_treats_all_bands_alike_or_says_that_it_needs_rgb(name):
    op = OPS[name]
    values = {key: p.suggested for key, p in op.params.items() if p.suggested is not None}
    policy = policy_of({"op": name} | values | ({"size": [40, 40]} if "size" in values else {}))
    images = np.stack([raster(5, 255, np.uint8)] * 4)
    images[1:] = images[1:, ::-1]
    if op.needs_rgb:
        with pytest.raises(DataError, match="needs RGB, and the images have 5 bands"):
            apply(policy, images, seed=0)
        return
    whole, three = (apply(policy, own, seed=0) for own in (images, images[..., :3]))
    assert whole.shape == (*three.shape[:3], 5)
    if name not in ("noise", "random_erasing"):
        assert distance(whole[..., :3], three) <= 1


def test_the_app_opens_on_a_policy_that_can_train_on_the_bands(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", raster(5))
    data = open_dataset(tmp_path)
    (batch,) = augment_dataset(data, opening_policy(open_path(tmp_path)), seed=0)
    assert batch["images"].shape == (1, 224, 224, 5)
    with pytest.raises(DataError, match="offers saturation and contrast, for which it needs RGB"):
        augment_dataset(data, Policy.preset("randaugment"))


@pytest.mark.parametrize("where", ["late eXIf", "XMP"])
def test_labels_follow_a_png_that_is_turned_in_an_unusual_place(tmp_path, where):
    if where == "XMP":
        (info := PngImagePlugin.PngInfo()).add_itxt(
            "XML:com.adobe.xmp", '<x tiff:Orientation="6"/>'
        )
        content = encoded(PHOTO, pnginfo=info)
    else:
        (exif := Image.Exif())[0x0112] = 6
        chunk, whole = b"eXIf" + exif.tobytes()[6:], encoded(PHOTO)
        framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        content = whole[:-12] + framed + whole[-12:]
    (example,) = open_dataset(made(tmp_path, {"a.png": content, "a.txt": "0 .5 .5 1 1"}))
    assert np.array_equal(example["images"], np.rot90(PHOTO, -1))
    assert example["bounding_boxes"]["boxes"].tolist() == [[0, 0, 24, 36]]


@pytest.mark.parametrize("count", [2, 40])
def test_a_dark_image_stays_dark_and_no_data_is_no_value(tmp_path, count):
    bright, nodata = raster(3).astype(np.int16), [(42113, "s", 0, "-9999", True)]
    bright[5, 5] = -9999
    for number in range(count):
        values = raster(3, 400).astype(np.int16) if number else bright
        tifffile.imwrite(tmp_path / f"{number:02}.tif", values, photometric="rgb", extratags=nodata)
    data = open_dataset(tmp_path)
    assert np.allclose(data[0]["images"], bright.clip(0) / 4000 * 255, atol=1e-3)
    assert np.allclose(data[1]["images"], raster(3, 400) / 4000 * 255, atol=1e-3)
