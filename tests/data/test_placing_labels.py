"""A file's labels land on their objects: upright, to scale, clipped and traced."""

import io

import numpy as np
import pytest
from folders import encoded, made, voc
from one_dog import BOX, PHOTO, the_only_example
from PIL import Image, ImageDraw, ImageOps

from augviz import open_dataset
from augviz.data.annotations import outlines


def turned(tag):
    """A photo with a bright patch off its middle, as stored and upright."""
    stored = np.zeros((24, 36, 3), np.uint8)
    stored[2:8, 4:14] = 255
    exif = Image.Exif()
    exif[0x0112] = tag
    content = encoded(stored, exif=exif)
    return content, stored, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.filterwarnings("ignore:.*EXIF")
@pytest.mark.parametrize("frame", ["upright", "stored"])
@pytest.mark.parametrize("tag", range(2, 9))
def test_labels_land_on_their_objects_in_a_turned_photo(tmp_path, tag, frame):
    content, stored, upright = turned(tag)
    seen = stored if frame == "stored" else upright
    files = {
        "JPEGImages/a.png": content,
        "Annotations/a.xml": voc(Image.fromarray(seen).getbbox(), seen.shape),
        "SegmentationClass/a.png": seen[..., 0] // 255,
    }
    example, _ = the_only_example(tmp_path, files, **{"label_frame": frame} if tag < 5 else {})
    assert tuple(example["bounding_boxes"]["boxes"][0]) == Image.fromarray(upright).getbbox()
    assert np.array_equal(example["segmentation_masks"], upright[..., :1] // 255)


def test_where_size_cannot_tell_there_is_a_notice(tmp_path):
    with pytest.warns(UserWarning, match="a.png.*EXIF"):
        open_dataset(made(tmp_path, {"a.png": turned(6)[0], "a.txt": "0 .5 .5 .1 .1"}))


def test_a_hair_outside_is_clipped_and_a_large_overshoot_reported(tmp_path, recwarn):
    example, _ = the_only_example(tmp_path, {"a.png": PHOTO, "a.txt": "0 .5 .50000002 1 1"})
    assert example["bounding_boxes"]["boxes"][0, 3] == 24 and not recwarn
    with pytest.warns(UserWarning, match="a.png.*overshoots"):
        example, _ = the_only_example(tmp_path, {"a.txt": "0 .5 1 1 1"})
    assert example["bounding_boxes"]["boxes"].tolist() == [[0, 12, 36, 24]]


def test_labels_drawn_at_another_size_are_scaled(tmp_path):
    with pytest.warns(UserWarning, match="scaled"):
        example, _ = the_only_example(
            tmp_path, {"a.png": PHOTO, "a.xml": voc([18, 12, 54, 36], (48, 72))}
        )
    assert example["bounding_boxes"]["boxes"].tolist() == [BOX]


def test_a_traced_outline_keeps_the_bounds_and_most_of_the_area_of_any_blobs():
    rng = np.random.default_rng(0)
    for count in [1, 2, 3, 5, 30] * 4:
        picture = Image.new("1", (300, 200))
        for x, y, radius in rng.uniform((20, 20, 4), (280, 180, 18), (count, 3)):
            ImageDraw.Draw(picture).circle((x, y), radius, 1)
        ring = outlines.as_ring(outlines.trace(np.asarray(picture)))
        assert (*ring.min(axis=0), *ring.max(axis=0)) == picture.getbbox()
        again = Image.new("1", picture.size)
        for part in outlines.parts_of(ring[None])[0]:
            ImageDraw.Draw(again).polygon([value - 0.5 for value in part], 1)
        assert np.sum(np.asarray(picture) & again) > 0.8 * np.sum(picture)
        assert count > 8 or np.sum(again) < 1.3 * np.sum(picture)
