import numpy as np
import pytest
import tensorflow as tf
from folders import encoded, made, zipped
from helpers import distance, noise, photos
from PIL import Image

from augviz import DataError, open_dataset, read_image
from augviz.data import collection as collections
from augviz.data import progress
from augviz.data.collection import PhotoFilter
from augviz.data.loading.previews import load_images, load_samples
from augviz.data.samples import Fitting
from augviz.data.sources import uploads
from augviz.data.sources.opening import open_path, samples
from augviz.data.sources.uploads import Uploads
from augviz.sizes import Size


def reread(tmp_path, *arguments, **options):
    (tmp_path / "image").write_bytes(encoded(*arguments, **options))
    return read_image(tmp_path / "image")


def test_exif_turns_a_photo_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert distance(reread(tmp_path, np.rot90(photos()[0]), exif=exif), photos()[0]) == 0


def test_deep_images_are_scaled_and_not_clipped(tmp_path):
    narrow, full = np.array([[300, 400, 700]], np.uint16), np.array([[0, 257, 51400]], np.uint16)
    assert reread(tmp_path, narrow)[0, :, 0].tolist() == [0, 64, 255]
    assert reread(tmp_path, full)[0, :, 0].tolist() == [0, 1, 200]
    assert reread(tmp_path, np.float32([[0.2, 0.8]]), "TIFF")[0, :, 0].tolist() == [51, 204]


def test_transparency_shows_white(tmp_path):
    pixels = np.uint8([[[9, 9, 9, 0], [9, 9, 9, 255]]])
    assert reread(tmp_path, pixels).tolist() == [[[255] * 3, [9] * 3]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%!PS-Adobe-3.0", "known format"),
        (encoded()[:900], "damaged"),
        (b"P6 20000 19000 255 ", "megapixels"),
    ],
    ids=["empty", "postscript", "cut short", "huge"],
)
def test_an_unreadable_file_names_itself_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(DataError, match=f"bad.png: .*{cause}"):
        read_image(tmp_path / "bad.png")
    with pytest.raises(DataError, match="No such file"):
        read_image(tmp_path / "absent.png")


def test_the_range_of_deep_images_can_be_set(tmp_path):
    made(tmp_path, {"a.png": np.array([[100, 300, 900]], np.uint16)})
    shown = open_dataset(tmp_path, value_range=(100, 610))[0]["images"]
    assert shown[0, :, 0].tolist() == [0, 100, 255]


def test_twelve_bits_of_colour_in_sixteen_are_visible(tmp_path):
    values = np.random.default_rng(0).integers(0, 4096, (5, 7, 3), np.uint16)
    values[0, 0] = 0, 4095, 0
    made(tmp_path, {"a.png": tf.io.encode_png(values).numpy()})
    assert distance(read_image(tmp_path / "a.png"), values / 4095 * 255) <= 0.5


BAD_AND_GOOD = {
    "cat/empty.jpg": b"",
    "cat/cut.png": encoded(noise(40, 40, 3))[:900],
    "cat/webp.JPG": encoded(format="WEBP"),
    "dog/a.png": encoded(),
    "dog/._a.png": b"x",
    "dog/notes.txt": b"x",
}


def test_one_bad_file_does_not_stop_a_class_folder(tmp_path):
    (made(tmp_path, BAD_AND_GOOD) / "dog" / "loop").symlink_to(tmp_path)
    data = open_dataset(tmp_path)
    assert data.skipped["cat/empty.jpg"] == "the file is empty"
    assert "damaged" in data.skipped["cat/cut.png"] and len(data.skipped) == 2
    assert [data.class_names[data[n]["labels"]] for n in range(len(data))] == ["cat", "dog"]


def test_a_jpeg_may_have_a_trailer_but_not_be_cut_short(tmp_path):
    whole = encoded(noise(40, 40, 3), "JPEG", comment=b"a thumbnail ends in \xff\xd9 too")
    data = open_dataset(
        made(tmp_path, {"long.jpg": whole + b"phone data", "cut.jpg": whole[:-300]})
    )
    assert (len(list(data)), list(data.skipped)) == (1, ["cut.jpg"])


def test_in_a_large_dataset_damage_shows_when_the_file_is_used(tmp_path, monkeypatch):
    monkeypatch.setattr(collections.Collection, "check", lambda *_: None)
    data, collection = open_dataset(made(tmp_path, BAD_AND_GOOD)), open_path(tmp_path)
    assert list(data.skipped) == ["cat/empty.jpg"]
    with pytest.warns(UserWarning, match="cut.png"):
        assert len(list(data)) == 2 == len(data.skipped)
    assert load_images(collection, collection.photos, Fitting(Size(8, 8))) is None
    assert len(load_images(collection, collection.photos, Fitting(Size(8, 8)))) == 2


def test_a_large_jpeg_is_close_at_first_and_exact_later(tmp_path):
    large = np.asarray(Image.fromarray(photos()[0]).resize((1800, 1200), Image.Resampling.BICUBIC))
    collection = open_path(made(tmp_path, {"a.jpg": large}))
    quick, exact, again = (
        load_samples(collection, collection.photos, Fitting(Size(100, 100)), quick=quick)
        for quick in (True, False, True)
    )
    assert (quick.is_exact, exact.is_exact, again.is_exact) == (False, True, True)
    assert 0 < np.abs(quick.samples[0].image.astype(int) - exact.samples[0].image).mean() < 3


def test_filters(tmp_path):
    names = ["train/cat/Tom.png", "train/dog/rex.png", "val/cat/tommy.png"]
    collection = open_path(made(tmp_path, dict.fromkeys(names, encoded())))

    def matching(**only):
        return sorted(
            names.index(photo.name) for photo in collection.shuffled(0, PhotoFilter(**only))
        )

    assert matching(class_name="cat") == matching(name="TOM") == [0, 2]
    assert (matching(split="train"), matching(split="val", class_name="dog")) == ([0, 1], [])
    people = samples().shuffled(0, PhotoFilter(class_name="person"))
    assert {photo.name for photo in people} == {"astronaut.jpg", "cameraman.jpg"}


def test_long_work_reports_its_progress(monkeypatch):
    reports = []
    with progress.watching(lambda *report: reports.append(report)):
        assert list(progress.track("ab", "Quick", 2)) == ["a", "b"] and not reports
        monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
        list(progress.track("ab", "Slow", 2))
    assert reports == [("Slow: 0 of 2", 0), ("Slow: 2 done", 1)]


def test_the_shuffle_is_seeded():
    assert samples().shuffled(1) == samples().shuffled(1) != samples().shuffled(2)
    assert samples().shuffled(1) != samples().photos == sorted(samples().shuffled(1))


def test_an_uploaded_folder_has_the_names_of_the_same_folder_on_disk():
    files = [("pets/cat/a.png", encoded()), ("pets/.DS_Store", b"x"), ("pets/cat/b.png", b"text")]
    collection = Uploads().adding(files).opened()
    assert [(photo.name, photo.label) for photo in collection.photos] == [("cat/a.png", "cat")]
    assert list(collection.skipped) == ["cat/b.png"]


def test_uploads_add_up_and_a_reused_name_loses_nothing(monkeypatch):
    first = Uploads().adding([("a.png", encoded())])
    both = first.adding([("a.png", encoded()), ("a.png", encoded(photos()[1]))])
    assert [photo.name for photo in both.opened().photos] == ["a (2).png", "a.png"]
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", first.size + 10)
    with pytest.raises(DataError, match="limited"):
        first.adding([("b.png", encoded())])


def test_labels_may_be_uploaded_before_their_zip_of_images():
    labels = Uploads().adding([("labels.csv", b"file,label\na.png,cat")])
    with pytest.raises(DataError, match=r"a\.png: there is no such image"):
        labels.opened()
    both = labels.adding([("photos.zip", zipped({"shoot/a.png": encoded()}))])
    assert both.opened().class_names == ["cat"]
