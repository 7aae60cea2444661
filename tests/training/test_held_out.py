"""Splits, ranks and repeats, as far as they need no PyTorch."""

import numpy as np
import pytest
import tensorflow as tf
from folders import made
from helpers import distance, photos, policy, step

import augviz
from augviz import DataError
from augviz.data.holdout import held_out
from augviz.training.pytorch.ranks import launcher_rank

INVERT = policy(step("invert"))


@pytest.mark.parametrize(
    ("folder", "split", "training", "is_augmented"),
    [
        ("valid", "val", None, False),
        ("dev", "Validation", None, False),
        ("testing", "test", None, False),
        ("test", "test", True, True),
        ("val", "all", None, True),
        ("val", None, None, True),
        ("train", "train", None, True),
    ],
)
def test_a_held_out_split_is_augmented_only_on_request(
    tmp_path, folder, split, training, is_augmented
):
    image = photos()[0]
    data = augviz.open_dataset(made(tmp_path, {f"{folder}/a/0.png": image}), split=split)
    (batch,) = augviz.augment_dataset(data, INVERT, training=training)
    assert distance(batch["images"][0], 255 - image if is_augmented else image) == 0


@pytest.mark.parametrize(
    ("opened", "beside", "is_augmented"),
    [
        ("c/val", "c/train", False),
        ("c/test/images", "c/train/images", False),
        ("images/val2017", "images/train2017", False),
        ("c/train", "c/val", True),
        ("c/val", "c/test", True),
    ],
)
def test_a_held_out_folder_beside_the_training_one_is_not_augmented(
    tmp_path, opened, beside, is_augmented
):
    image = photos()[0]
    made(tmp_path, {f"{folder}/0.png": image for folder in (opened, beside)})
    (batch,) = augviz.augment_dataset(augviz.open_dataset(tmp_path / opened), INVERT)
    assert distance(batch["images"][0], 255 - image if is_augmented else image) == 0


def test_an_endless_dataset_with_ids_is_refused():
    endless = tf.data.Dataset.from_tensor_slices({"images": photos(), "ids": range(6)}).repeat()
    with pytest.raises(DataError, match=r"Call repeat\(\) on the result"):
        augviz.augment_dataset(endless, policy(step("rotate")))


def test_the_validation_part_has_its_share_of_each_class():
    classes = np.repeat([0, 1, 2, 3], [70, 20, 10, 1])
    keys = np.random.default_rng(0).permutation(101)
    is_out = held_out(keys, classes, 0.2)
    assert np.bincount(classes[is_out], minlength=4).tolist() == [14, 4, 2, 0]
    assert (held_out(keys[::-1], classes[::-1], 0.2) == is_out[::-1]).all()
    assert (held_out(np.tile(keys, 2), np.tile(classes, 2), 0.2) == np.tile(is_out, 2)).all()
    assert [held_out(keys, classes, share).sum() for share in (1e-9, 0.9999)] == [1, 100]


@pytest.mark.parametrize("share", [0, 1, 20, -0.1, "0.2", True, float("nan")])
def test_a_share_outside_0_and_1_is_refused(share):
    with pytest.raises(DataError, match="a share between 0 and 1"):
        held_out(np.arange(9), np.zeros(9), share)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", (0, 1)),
        ("RANK=x WORLD_SIZE=0", (0, 1)),
        ("RANK=5 LOCAL_RANK=1 WORLD_SIZE=8 SLURM_PROCID=1 SLURM_NTASKS=2", (5, 8)),
        ("LOCAL_RANK=3 NODE_RANK=0 WORLD_SIZE=8", (3, 8)),
        ("LOCAL_RANK=3 NODE_RANK=1 LOCAL_WORLD_SIZE=4 WORLD_SIZE=8", (7, 8)),
        ("LOCAL_RANK=3 NODE_RANK=1 WORLD_SIZE=8", (2**20 + 3, 8)),
        ("SLURM_PROCID=6 SLURM_NTASKS=8", (6, 8)),
        ("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=4", (2, 4)),
    ],
)
def test_the_rank_is_read_from_each_launcher(variables, expected):
    assert launcher_rank(dict(each.split("=") for each in variables.split())) == expected
