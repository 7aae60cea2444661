"""What a probe or a search is given: splits, and policies at the model's size."""

import numpy as np
import pytest
from folders import encoded, made, pets, skies
from helpers import policy, step

from augviz import DataError, Policy
from augviz.data.sources.opening import fashion, open_path, samples
from augviz.policy.scaling import rescaled
from augviz.sizes import Size
from augviz.tuning.splits import splits


def names(partition):
    return {split: {photo.name for photo in part} for split, part in partition.parts.items()}


def test_the_built_in_set_is_small_balanced_and_on_black():
    assert splits.labelled(samples()) is fashion()
    assert fashion().tree.chosen.size < 2 * 10**6
    partition = splits.for_training(fashion())
    loaded = partition.load(partition.training_size())
    assert [set(np.bincount(part.labels)) for part in loaded[:3]] == [{220}, {100}, {100}]
    assert (loaded.size, loaded.fill_settings) == ((28, 28), {"fill": 0})


def test_splits_are_stratified_disjoint_and_the_same_each_time(tmp_path):
    partition, again = (
        splits.for_training(open_path(skies(tmp_path, (100, 20)))) for _ in range(2)
    )
    loaded = partition.load(Size(16, 16))
    assert [np.bincount(part.labels).tolist() for part in loaded[:3]] == [
        [60, 12],
        [20, 4],
        [20, 4],
    ]
    assert len(set.union(*names(partition).values())) == 120
    assert (names(partition), partition.identity, loaded.fill_settings) == (
        names(again),
        again.identity,
        {},
    )
    assert partition.identity != splits.for_training(open_path(skies(tmp_path, (20, 100)))).identity


def test_a_datasets_own_test_split_is_kept_apart(tmp_path):
    files = {
        f"{s}/{c}/{n}.png": encoded() for s in ("train", "test") for c in "ab" for n in range(10)
    }
    found = names(splits.for_training(open_path(made(tmp_path, files))))
    assert found["test"] == {name for name in files if name.startswith("test")}
    assert (len(found["train"]), len(found["val"])) == (16, 4)


def test_a_tiny_class_is_left_out_and_named(tmp_path):
    partition = splits.for_training(open_path(skies(tmp_path, (20, 20, 3), ("a", "b", "rare"))))
    assert partition.class_names == ["a", "b"] and "'rare'" in partition.notes[0]


def test_classes_that_a_model_does_not_know_are_left_out_and_named(tmp_path):
    collection = open_path(skies(tmp_path, (20, 20, 3), ("a", "b", "rare")))
    partition = splits.for_trained_model(collection, ["b", "a", "z"])
    assert len(partition.parts["val"]) == 40 and "'rare'" in partition.notes[-1]
    with pytest.raises(DataError, match="lacks 'a' and 2 more"):
        splits.for_trained_model(collection, ["A", "B"])


def test_data_without_enough_classes_is_refused(tmp_path):
    with pytest.raises(DataError, match="no class each"):
        splits.for_training(open_path(made(tmp_path / "flat", {"a.png": encoded()})))
    with pytest.raises(DataError, match="only the class 'above'"):
        splits.for_training(open_path(skies(tmp_path, (30,))))
    with pytest.raises(DataError, match="'cat' and 1 more have fewer than 10"):
        splits.for_training(pets(tmp_path / "pets"))


def test_lengths_in_pixels_shrink_with_the_images():
    large = policy(
        step("resize", size=[256, 512]),
        step("random_crop", size=[224, 448], padding=16),
        step("one_of", steps=[step("blur", sigma=[1, 2]), step("rotate", degrees=9)]),
    )
    resize, crop, choice = rescaled(large, Size(320, 320), Size(28, 56)).steps
    assert (resize.settings["size"], crop.settings) == ((32, 64), {"size": (28, 56), "padding": 2})
    assert [each.items[0][1] for each in choice.branches] == [(0.125, 0.25), 9]
    small = rescaled(Policy.preset("inception"), Size(320, 320), Size(32, 32)).to_dict()
    assert (small["source_size"], small["size"]) == ([46, 46], [32, 32])
