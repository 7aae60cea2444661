"""A feed from files: JPEGs of which only a window is decoded, and files that go missing."""

import io
import shutil

import numpy as np
import pytest
from folders import made
from helpers import distance, on_photos, photos, policy, step
from PIL import Image

import augviz
from augviz.data import images
from augviz.data.files import File
from augviz.training.feed.jpegs import Undecoded

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def jpeg(mode="RGB", orientation=1, size=(75, 101), **options):
    (exif := Image.Exif())[0x0112] = orientation
    photo = Image.fromarray(photos(*size)[0]).convert(mode)
    photo.save(file := io.BytesIO(), **{"format": "JPEG", "exif": exif} | options)
    return file.getvalue()


KINDS = [
    *({"orientation": tag} for tag in range(1, 9)),
    *({"subsampling": 0}, {"subsampling": 1}, {"progressive": True}, {"keep_rgb": True}),
    *({"mode": "L"}, {"mode": "CMYK"}, {"format": "PNG"}),
]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("large_from", [0, 10**6])
def test_any_window_has_the_pixels_of_the_whole_file(kind, large_from, monkeypatch):
    monkeypatch.setattr(images, "LARGE_PIXELS", large_from)
    file, rng = File("a.jpg", len(content := jpeg(**kind)), content), np.random.default_rng(0)
    later, whole = Undecoded(file, images.read_header(file)), np.asarray(images.decode(file))
    for _ in range(150):
        edges = (np.sort(rng.choice(side + 1, 2, False)).tolist() for side in whole.shape[:2])
        (top, bottom), (left, right) = edges
        assert np.array_equal(later[top:bottom, left:right], whole[top:bottom, left:right])


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
def test_a_feed_of_jpegs_has_applys_pixels_and_passes_over_a_damaged_one(tmp_path, interpolation):
    made(tmp_path, {f"{n}.jpg": jpeg(**kind) for n, kind in enumerate(KINDS)})
    data = augviz.open_dataset(tmp_path)
    chosen = on_photos(step("resized_crop"), interpolation=interpolation)
    (tmp_path / "0.jpg").write_bytes(jpeg()[:700])
    batches = list(augviz.augment_dataset(data, chosen, seed=3, shuffle=False, batch_size=5))
    rows = [data[number] for number in range(1, len(data))]
    given, ids = ([row[key] for row in rows] for key in ("images", "ids"))
    expected = augviz.apply(chosen, given, seed=3, ids=ids)
    assert distance(np.concatenate([batch["images"] for batch in batches]), expected) == 0


@pytest.mark.parametrize(
    ("count", "gone", "message"),
    [
        (20, "käfer", r"\d+ of 30 so far in this epoch. The last was käfer/\d.png: No such file"),
        (20, "", r"\d+ of 30 so far"),
        (1000, "käfer", r"\d+ of the 10 of the class käfer"),
    ],
)
def test_the_feed_stops_in_plain_words_when_many_files_go(tmp_path, count, gone, message):
    names = [f"käfer/{n}.png" for n in range(10)] + [f"owl/{n}.png" for n in range(count)]
    data = augviz.open_dataset(made(tmp_path / "data", dict.fromkeys(names, photos()[0])))
    feed = augviz.augment_dataset(data, policy(), seed=0)
    shutil.rmtree(tmp_path / "data" / gone)
    with pytest.raises(augviz.DataError, match=f"^Stopped, as too many files.*: {message}"):
        list(feed)
