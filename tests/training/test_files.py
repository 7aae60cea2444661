"""A feed from files: JPEGs of which only a window is decoded, and files that go missing."""

import io
import pickle
import shutil

import numpy as np
import pytest
from folders import made
from helpers import distance, on_photos, photos, policy, step
from PIL import Image

import augviz
from augviz.backends import NUMBA
from augviz.data.decoding import images
from augviz.data.decoding.jpegs import Undecoded
from augviz.data.storage.files import File
from augviz.engine.apply import Augmenter
from augviz.training.feed import files, reader

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def jpeg(mode="RGB", orientation=1, size=(75, 101), **options):
    (exif := Image.Exif())[0x0112] = orientation
    photo = Image.fromarray(photos(*size)[0]).convert(mode)
    photo.save(file := io.BytesIO(), **{"format": "JPEG", "exif": exif} | options)
    return file.getvalue()


def window(undecoded, left, top, right, bottom):
    pixels, (x, y) = undecoded.decoded((left, top, right, bottom))
    return pixels[top - y : bottom - y, left - x : right - x]


def description_of(data):
    """What a worker of the tf.data service is told of the stage that reads."""
    own = files.FileSource(data, Augmenter(on_photos(), NUMBA, value_range=data.value_range))
    return own.read._description.partition(" ")[2]


PLAIN = [
    *({"orientation": tag} for tag in range(1, 9)),
    *({"subsampling": 0}, {"subsampling": 1}, {"restart_marker_rows": 1}),
    *({"keep_rgb": True}, {"mode": "L"}),
]
KINDS = [*PLAIN, {"progressive": True}, {"mode": "CMYK"}, {"format": "PNG"}]


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_only_plain_jpegs_are_left_undecoded(kind):
    file = File("a.jpg", len(content := jpeg(**kind)), content)
    assert images.read_header(file).is_plain_jpeg == (kind in PLAIN)


@pytest.mark.parametrize("kind", PLAIN, ids=str)
@pytest.mark.parametrize("large_from", [0, 10**6])
def test_any_window_has_the_pixels_of_the_whole_file(kind, large_from, monkeypatch):
    monkeypatch.setattr(images, "LARGE_PIXELS", large_from)
    file, rng = File("a.jpg", len(content := jpeg(**kind)), content), np.random.default_rng(0)
    later = Undecoded(file, images.read_header(file), reader._decoded_window)
    whole = np.asarray(images.decode(file))
    for _ in range(150):
        edges = (np.sort(rng.choice(side + 1, 2, False)).tolist() for side in whole.shape[:2])
        (top, bottom), (left, right) = edges
        assert np.array_equal(
            window(later, left, top, right, bottom), whole[top:bottom, left:right]
        )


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


@pytest.mark.parametrize("large_from", [0, 10**6])
def test_a_window_is_refused_just_when_the_whole_file_is(large_from, monkeypatch):
    monkeypatch.setattr(images, "LARGE_PIXELS", large_from)
    sound, rng = jpeg(size=(200, 160)), np.random.default_rng(0)
    header, refused = images.read_header(File("a.jpg", len(sound), sound)), 0
    for start in rng.integers(len(sound) // 2, len(sound) - 400, 200):
        file = File("a.jpg", len(sound), sound[:start] + rng.bytes(300) + sound[start + 300 :])
        try:
            whole = np.asarray(images.decode(file))
        except augviz.DataError:
            refused += 1
            with pytest.raises(augviz.DataError, match=r"a\.jpg"):
                window(Undecoded(file, header), 8, 0, 60, 40)
        else:
            assert np.array_equal(window(Undecoded(file, header), 8, 0, 60, 40), whole[0:40, 8:60])
    assert 5 < refused < 200


@pytest.mark.parametrize("size", [(40, 50), (120, 160)])
@pytest.mark.parametrize("large_from", [0, 10**6])
def test_a_file_replaced_by_another_size_is_fed_as_it_is_now(
    tmp_path, size, large_from, monkeypatch
):
    monkeypatch.setattr(images, "LARGE_PIXELS", large_from)
    made(tmp_path, {"images/a.jpg": jpeg(), "labels/a.txt": "0 0.5 0.5 0.4 0.6"})
    chosen, earlier = on_photos(step("resized_crop")), augviz.open_dataset(tmp_path)
    feed = augviz.augment_dataset(earlier, chosen, seed=3)
    (tmp_path / "images/a.jpg").write_bytes(jpeg(size=size))
    (found,), (fresh,) = feed, augviz.augment_dataset(augviz.open_dataset(tmp_path), chosen, seed=3)
    assert distance(found["images"], fresh["images"]) == 0
    assert np.array_equal(*(batch["bounding_boxes"]["boxes"] for batch in (found, fresh)))


def test_another_process_numbers_the_files_alike_though_it_cannot_read_one(tmp_path):
    data = augviz.open_dataset(made(tmp_path, {f"{n}.jpg": jpeg() for n in range(4)}))
    description, ids = description_of(data), [each["ids"] for each in data]
    (tmp_path / "1.jpg").write_bytes(bytes(len(jpeg())))
    assert pickle.loads(pickle.dumps(data))[3]["ids"] == data[3]["ids"]
    workers = files.as_described(description)
    fault, *parts = workers.run(np.arange(4), 0, 0)
    found = dict(zip(sorted(workers.results), parts, strict=True))["ids"]
    assert not fault and found.tolist() == [ids[0], *ids[2:]]


@pytest.mark.parametrize(
    ("name", "first", "then"),
    [
        ("labels.csv", "image,label\nimages/a.jpg,cat\n", "image,label\nimages/a.jpg,dog\n"),
        ("labels/a.txt", "0 0.5 0.5 0.4 0.6", "0 0.5 0.5 0.45 0.6"),
    ],
)
def test_a_worker_with_other_labels_is_refused(tmp_path, name, first, then):
    data = augviz.open_dataset(made(tmp_path, {"images/a.jpg": jpeg(), name: first}))
    description = description_of(data)
    (tmp_path / name).write_text(then)
    with pytest.raises(augviz.DataError, match="This worker has other labels"):
        files.as_described(description)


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
