"""Dividing the result of `open_dataset` into a training part and a validation part."""

import pickle

import numpy as np
import pytest
from folders import made
from helpers import distance, photos, policy, step

import augviz
from augviz import DataError
from augviz.training.feed import files

INVERT = policy(step("invert"))


def opened(folder, counts, path=".", **options):
    names = [f"{within}/{n}.png" for within, count in counts.items() for n in range(count)]
    made(folder, dict(zip(names, photos(rows=len(names)), strict=True)))
    return augviz.open_dataset(folder / path, **options)


def by_id(data):
    return {int(example["ids"]): example["images"] for example in data}


def is_augmented(part):
    (batch,) = augviz.augment_dataset(part, INVERT)
    own = np.stack([by_id(part)[id] for id in batch["ids"].numpy().tolist()])
    assert len(own) == len(part)
    distances = [distance(batch["images"], each) for each in (own, 255 - own)]
    assert 0 in distances
    return distances[1] == 0


def test_each_class_gives_its_share_and_only_the_training_part_is_augmented(tmp_path):
    data = opened(tmp_path, {"a": 10, "b": 5, "c": 1})
    train, val = data.split(validation=0.2)
    assert (np.bincount(train.labels).tolist(), val.labels) == ([8, 4, 1], [0, 0, 1])
    assert sorted([*by_id(train), *by_id(val)]) == sorted(by_id(data))
    assert train.class_names == val.class_names == ["a", "b", "c"]
    assert is_augmented(train) and not is_augmented(val)
    assert by_id(augviz.open_dataset(tmp_path).split()[1]).keys() == by_id(val).keys()


def test_the_own_validation_split_is_the_default_and_test_images_stay_out(tmp_path):
    data = opened(tmp_path, {"test/a": 2, "train/a": 10, "val/a": 3})
    train, val = (by_id(augviz.open_dataset(tmp_path, split=name)) for name in ("train", "val"))
    assert [by_id(part).keys() for part in data.split()] == [train.keys(), val.keys()]
    rest, aside = data.split(validation=0.4)
    assert len(aside) == 4 and {*by_id(rest), *by_id(aside)} == train.keys()
    assert not is_augmented(aside)


def test_indices_count_in_the_dataset_itself(tmp_path):
    data = opened(tmp_path, {"test/a": 2, "train/a": 4})
    ids, (train, val) = list(by_id(data)), data.split(validation=np.array([2, -1]))
    assert (list(by_id(train)), list(by_id(val))) == (ids[3:5], [ids[2], ids[5]])
    with pytest.raises(DataError, match="leaves none to train on"):
        data.split(validation=[2, 3, 4, 5])


def test_no_part_of_held_out_images_is_augmented(tmp_path):
    held_out = opened(tmp_path, {"train/a": 5, "val/a": 4}, "val")
    assert not any(map(is_augmented, held_out.split(validation=0.5)))
    train, val = augviz.open_dataset(tmp_path / "train").split(validation=0.4)
    assert [is_augmented(part) for part in (*train.split(), *val.split())] == [True, *[False] * 3]


def test_parts_share_a_cache_and_survive_pickling(tmp_path):
    data = opened(tmp_path, {"a": 10}, cache_gb=0.001)
    parts, expected = data.split(validation=0.5), by_id(augviz.open_dataset(tmp_path))
    copies = [pickle.loads(pickle.dumps(part)) for part in parts]
    for part in (*parts, *parts, *copies, *copies):
        assert all(np.array_equal(image, expected[id]) for id, image in by_id(part).items())
    assert [is_augmented(part) for part in copies] == [True, False]


def test_a_worker_of_the_service_rebuilds_the_same_part(tmp_path, monkeypatch):
    part = opened(tmp_path, {"a": 10}).split(validation=[0, 1])[0].split(validation=0.5)[1]
    descriptions, callback = [], files.Callback
    monkeypatch.setattr(files, "Callback", lambda *a: descriptions.append(a[-1]) or callback(*a))
    augviz.augment_dataset(part, INVERT)
    rebuilt = files._opened(descriptions[0].removeprefix("read "))
    assert rebuilt._reader.index["ids"].tolist() == list(by_id(part))


def test_a_part_describes_and_names_its_own_images(tmp_path):
    data = opened(tmp_path, {"a": 3, "b": 2})
    _, val = data.split(validation=[data.file_names.index("b/1.png")])
    assert val.file_names == ["b/1.png"]
    assert (val.describe()["images"], val.describe()["counts"]) == (1, {"b": 1})


def test_the_pair_of_parts_is_refused_as_a_dataset(tmp_path):
    with pytest.raises(DataError, match="Write train, val ="):
        augviz.augment_dataset(opened(tmp_path, {"a": 2}).split(), INVERT)
