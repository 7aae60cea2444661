"""Near-duplicates and the frames of a video stay in one split."""

import io
from collections import defaultdict

import numpy as np
import pytest
from folders import encoded, made, skies
from known_tasks import videos
from PIL import Image, ImageEnhance

from augviz.data.sources.opening import fashion, open_path
from augviz.runtime.bundled import SAMPLES
from augviz.tuning.splits import photo_groups, splits
from augviz.tuning.splits.near_duplicates import groups_of


def thumbnails(images):
    return np.stack(
        [np.asarray(image.resize((32, 32), Image.Resampling.BICUBIC)) for image in images]
    )


def splits_by_video(partition):
    found = defaultdict(set)
    for split, photos in partition.parts.items():
        for photo in photos:
            found[photo.name.rpartition("_")[0]].add(split)
    return found


def compressed(photo):
    photo.resize((90, 70)).save(file := io.BytesIO(), "JPEG", quality=30)
    return Image.open(file)


@pytest.mark.parametrize(
    "copy",
    [
        compressed,
        lambda photo: ImageEnhance.Brightness(photo).enhance(0.7),
        lambda photo: photo.crop((4, 2, 198, 196)),
    ],
)
def test_a_photo_is_grouped_with_its_copy_and_with_no_other(copy):
    photos = [
        Image.open(file).convert("RGB").resize((200, 200)) for file in sorted(SAMPLES.glob("*.jpg"))
    ]
    first, second = groups_of(thumbnails([*photos, *map(copy, photos)])).reshape(2, -1)
    assert len(set(first)) == len(set(second)) == len(photos)
    assert np.sum(first != second) <= 1  # a crop moves the fine pattern of the bricks too far


@pytest.mark.parametrize("name", ["fashion", "cifar"])
def test_small_similar_images_with_names_that_count_up_are_not_chained(name, request):
    collection = fashion()
    if name == "cifar":
        collection = open_path(
            request.getfixturevalue("corpus") / "cifar10-sample/cifar10-sample.zip"
        )
    photos = sorted(collection.photos, key=lambda photo: photo.class_name)
    names = [f"{photo.class_name}/{n}.png" for n, photo in enumerate(photos)]
    sizes = np.bincount(groups_of(np.stack([collection.picture(p) for p in photos]), names))
    assert sizes[sizes > 1].sum() < 0.005 * len(photos)


@pytest.mark.parametrize("shape", [(0, 8, 8, 3), (1, 8, 8, 3), (2, 1, 1, 3), (5, 3, 40, 3)])
def test_few_or_tiny_images_are_each_their_own_group(shape):
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert len(set(groups_of(images, [f"{n}.png" for n in range(shape[0])]))) == shape[0]


def test_each_video_lies_in_one_split_and_each_split_has_each_class(tmp_path):
    partition = splits.for_training(open_path(videos(tmp_path)))
    assert [*map(len, splits_by_video(partition).values())] == [1] * 10
    assert [len(part) for part in partition.parts.values()] == [48, 16, 16]
    assert all({p.class_name for p in part} == {"a", "b"} for part in partition.parts.values())
    assert "10 groups" in partition.notes[0]
    assert partition.identity == splits.for_training(open_path(tmp_path)).identity
    assert partition.identity != partition.earlier.identity
    assert max(map(len, splits_by_video(partition.earlier).values())) > 1


def test_too_few_videos_are_cut_into_stretches_and_that_is_said(tmp_path):
    partition = splits.for_training(open_path(videos(tmp_path, per_class=1, frames=20)))
    assert [len(part) for part in partition.parts.values()] == [24, 8, 8]
    assert {photo.name[-6:-4] for photo in partition.parts["test"]} == {"16", "17", "18", "19"}
    assert "too few different scenes" in partition.notes[-1]


def test_a_dataset_without_near_duplicates_keeps_its_released_identity(tmp_path):
    partition = splits.for_training(open_path(skies(tmp_path)))
    assert (partition.identity, partition.earlier, partition.notes) == ("76ba52f55031", None, [])


def test_a_leak_into_the_datasets_own_split_is_reported(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (2, 20, 16, 16, 3), np.uint8)
    files = {
        f"{split}/{name}/{n}.png": noise[label, n]
        for split, count in (("train", 20), ("test", 10))
        for label, name in enumerate("ab")
        for n in range(count)
    }
    partition = splits.for_training(open_path(made(tmp_path, files)))
    assert len(partition.parts["test"]) == 20 and "own test split" in partition.notes[0]


def test_photos_are_read_once_and_a_damaged_one_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setattr(photo_groups, "_WORTH_KEEPING", 0)
    monkeypatch.setattr(photo_groups.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    data = made(videos(tmp_path / "data"), {"a/damaged.png": encoded()[:200]})
    first = splits.for_training(open_path(data))
    monkeypatch.setattr(photo_groups, "_thumbnail", None)
    assert splits.for_training(open_path(data)).identity == first.identity
