"""Datasets that are joined or wrapped, and images that are not on one scale."""

from pathlib import Path

import numpy as np
import torch
from folders import made
from pytest import raises
from scenes import MIX, NONE, PHOTOS, TURN, is_unchanged, saved
from torch.utils.data import ConcatDataset, DataLoader, Subset
from torchvision.datasets import ImageFolder

import augviz
from augviz import DataError, TorchDataset


class Wrapper(torch.utils.data.Dataset):
    def __init__(self, name, data):
        self.name = name
        setattr(self, name, data)

    def __len__(self):
        return len(getattr(self, self.name))

    def __getitem__(self, index):
        return getattr(self, self.name)[index]


def ramp(top, dtype=np.uint16):
    return np.linspace(0, top, 192).reshape(12, 16).astype(dtype)


def case_datasets_that_number_their_classes_apart_are_refused():
    sets = {"one": "cat dog", "two": "dog fox", "more": "cat dog fox"}
    saved([f"{root}/{name}/0.png" for root, names in sets.items() for name in names.split()])
    for opened in (augviz.open_dataset, ImageFolder):
        one, two, more = map(opened, sets)
        with raises(DataError, match=r"\['cat', 'dog'\] and another as \['dog', 'fox'\]"):
            TorchDataset(ConcatDataset([one, Subset(two, [0])]), NONE)
        with raises(DataError, match="cannot be joined"):
            ConcatDataset([TorchDataset(one, NONE), TorchDataset(two, TURN)])
        joined = TorchDataset(ConcatDataset([one, more]), MIX, task="classification")
        assert joined.class_names == ["cat", "dog", "fox"] and joined[0][1].shape == (3,)
    renumbered = ImageFolder("two", target_transform=lambda label: label + 1)
    assert [label for _, label in TorchDataset(one + renumbered, NONE)] == [0, 1, 1, 2]


def case_deep_datasets_are_joined_only_on_one_scale():
    made(Path(), {"one/0.png": ramp(1000), "two/0.png": ramp(4000)})
    with raises(DataError, match=r"value_range=\(0, 4000\)"):
        TorchDataset(ConcatDataset(map(augviz.open_dataset, ("one", "two"))), NONE)
    parts = [augviz.open_dataset("one", value_range=(0, 4000)), augviz.open_dataset("two")]
    (batch,) = DataLoader(TorchDataset(ConcatDataset(parts), NONE), 2)
    assert batch["images"].amax((1, 2, 3)).tolist() == [63.75, 255]


def case_images_on_two_scales_are_refused_in_any_batch():
    deep, floats = ramp(65535), ramp(1, np.float32)
    made(Path(), {"0.png": deep})
    opened = ConcatDataset([augviz.open_dataset("."), [{"images": floats}]])
    for data in ([deep, floats], [floats, deep], [ramp(255, np.uint8), floats], opened):
        for size in (1, 2):
            with raises(DataError, match=r"Sample 1: Its image would run from 0 to (1|255), and"):
                list(DataLoader(TorchDataset(data, NONE), size))


def with_splits():
    saved([f"c/{split}/{name}/0.png" for split in ("train", "val", "test") for name in "ab"])


def case_a_held_out_folder_is_not_augmented():
    with_splits()
    for split, is_held_out in {"train": False, "val": True, "test": True}.items():
        opened, folder = augviz.open_dataset(f"c/{split}"), ImageFolder(f"c/{split}")
        for data in (opened, Wrapper("data", opened), folder, Subset(folder, [0])):
            image, _ = TorchDataset(data, TURN, seed=1, task="classification")[0]
            assert is_unchanged(image, opened[0]["images"]) == is_held_out


def case_a_wrapper_that_hides_the_splits_is_refused():
    with_splits()
    whole = augviz.open_dataset("c")
    hiding = Wrapper("dataset", whole), Wrapper("data", Wrapper("part", Subset(whole, [0, 2])))
    for data in (*hiding, Subset(hiding[0], [0])):
        with raises(DataError, match=r"Your Wrapper holds the dataset c.*split='train'"):
            TorchDataset(data, NONE)
    sound = [augviz.open_dataset("c", split=split) for split in ("train", "all")]
    sound.append(Subset(whole, TorchDataset(whole, NONE).indices))
    assert [len(TorchDataset(Wrapper("dataset", each), NONE)) for each in sound] == [2, 6, 2]


def case_a_fold_is_split_off_by_its_indices_and_a_few_shots_are_augmented():
    whole = TorchDataset(PHOTOS, TURN, seed=1)
    train, val = whole.split(validation=np.array([3, 7]))
    assert val.indices == [3, 7] and sorted(train.indices + val.indices) == [*range(20)]
    assert is_unchanged(val[1], PHOTOS[7]) and not is_unchanged(train[0], PHOTOS[0])
    assert not is_unchanged(Subset(whole, [7])[0], PHOTOS[7])
    for wrong in ([20], [], [0.5], range(20)):
        with raises(DataError, match="'validation'"):
            whole.split(wrong)
