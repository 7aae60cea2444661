import io

import numpy as np
import pytest
from helpers import distance, photos
from PIL import Image

from augviz import DataError, read_image
from augviz.data import uploads
from augviz.data.collection import open_path, samples
from augviz.sizes import Size


def encoded(pixels=None, format="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(photos()[0] if pixels is None else pixels).save(file, format, **options)
    return file.getvalue()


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
        (b"P6 20000 9000 255 ", "megapixels"),
    ],
    ids=["empty", "postscript", "cut short", "huge"],
)
def test_an_unreadable_file_names_itself_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(DataError, match=f"bad.png: .*{cause}"):
        read_image(tmp_path / "bad.png")
    with pytest.raises(DataError, match="No such file"):
        read_image(tmp_path / "absent.png")


def test_one_bad_file_does_not_stop_a_class_folder(tmp_path):
    files = {"cat/empty.jpg": b"", "cat/webp.JPG": encoded(format="WEBP"), "dog/a.png": encoded()}
    for name, content in (files | {"dog/._a.png": b"x", "dog/notes.txt": b"x"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "dog" / "loop").symlink_to(tmp_path)
    collection = open_path(tmp_path)
    assert collection.load(collection.photos, Size(8, 8), "crop", 0) is None
    assert collection.skipped == {"cat/empty.jpg": "the file is empty"}
    assert collection.load(collection.photos, Size(8, 8), "crop", 0).shape == (2, 8, 8, 3)
    assert collection.class_names == ["cat", "dog"]


def test_the_shuffle_is_seeded():
    assert samples().shuffled(1) == samples().shuffled(1) != samples().shuffled(2)
    assert samples().shuffled(1) != samples().photos == sorted(samples().shuffled(1))


def test_an_uploaded_folder_has_the_names_of_the_same_folder_on_disk():
    files = [("pets/cat/a.png", encoded()), ("pets/.DS_Store", b"x"), ("pets/cat/b.png", b"text")]
    collection = uploads.add_uploads(None, files)
    assert [(photo.name, photo.label) for photo in collection.photos] == [("cat/a.png", "cat")]
    assert list(collection.skipped) == ["cat/b.png"]


def test_uploads_add_up_and_a_reused_name_loses_nothing(monkeypatch):
    first = uploads.add_uploads(None, [("a.png", encoded())])
    both = uploads.add_uploads(first, [("a.png", encoded()), ("a.png", encoded(photos()[1]))])
    assert [photo.name for photo in both.photos] == ["a (2).png", "a.png"]
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 100)
    with pytest.raises(DataError, match="limited"):
        uploads.add_uploads(first, [])


def test_real_orientation_tags(corpus):
    upright = read_image(corpus / "exif-orientation/Landscape_1.jpg").astype(int)
    for tag in range(9):
        assert (
            np.abs(read_image(corpus / f"exif-orientation/Landscape_{tag}.jpg") - upright).mean()
            < 5
        )
    turned, plain = (read_image(corpus / f"awkward-formats/g4_orientation_{n}.tif") for n in (6, 1))
    assert np.abs(turned.astype(int) - plain).mean() < 10


@pytest.mark.parametrize("folder", ["pngsuite", "awkward-formats", "heic"])
def test_real_files_of_every_kind_open(corpus, folder):
    collection = open_path(corpus / folder)
    batch = collection.load(collection.photos, Size(8, 8), "crop", 0)
    assert collection.skipped == {} and len(batch) > 1
