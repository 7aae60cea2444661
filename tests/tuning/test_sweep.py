"""The contact sheet of two parameters."""

import numpy as np
import pytest
from folders import pets
from helpers import distance, grid_of, policy, step

import augviz
from augviz.ops import OPS
from augviz.pictures.grid import View
from augviz.policy.editing import with_step, with_values
from augviz.tuning.sweep import Sweep, axes


def test_each_cell_is_the_policy_that_a_click_adopts(tmp_path):
    own, collection = policy(step("rand_augment")), pets(tmp_path)
    sweep = Sweep.of(own, *(axis.name for axis in axes(own)[:2]))
    pictures, grid = (
        sweep.pictures(own, collection, View(3, count=2)),
        grid_of(own, collection, View(3, count=2)),
    )
    assert pictures.shape == (4, 6, 24, 72, 3)
    wanted = policy(step("rand_augment", num_layers=3, magnitude=9))
    images = augviz.apply(
        wanted, grid.sources().images, seed=3, ids=[photo.id for photo, _ in grid.tiles]
    )
    assert distance(pictures[2, 4], np.hstack(list(images))) == 0
    assert sweep.cell(own, 2, 4) == wanted
    assert [axis.position for axis in axes(wanted)[:2]] == [2, 4]


def test_a_step_that_names_its_size_can_be_swept(tmp_path):
    own = policy(step("random_crop", size=[16, 16], padding=2), step("rotate"))
    pictures = Sweep.of(own, "1/padding", "2/degrees").pictures(own, pets(tmp_path), View(count=1))
    assert pictures.shape[2:] == (16, 16, 3) and distance(pictures[0], pictures[-1]) > 0
    assert "1/padding" not in [axis.name for axis in axes(policy(step("random_crop", padding=2)))]


@pytest.mark.parametrize("name", OPS)
def test_every_value_of_every_axis_is_allowed(name):
    own = with_step(policy(), name)[0]
    for axis in axes(own):
        swept = {with_values(own, axis.step, **{axis.key: value}) for value in axis.values}
        assert len(swept) == len(set(axis.labels)) > 1, axis.name


def test_a_mix_is_shown_only_while_it_is_swept_and_stays_in_the_policy(tmp_path):
    plain, collection = policy(step("rotate")), pets(tmp_path)
    own, view = policy(step("rotate"), step("mixup", alpha=4)), View(count=2)
    sweep = Sweep.of(own, "1/degrees", "1/p")
    assert distance(*(sweep.pictures(each, collection, view) for each in (own, plain))) == 0
    assert sweep.cell(own, 1, 1).steps[1] == own.steps[1]
    mixed = Sweep.of(own, "1/degrees", "2/alpha").pictures(own, collection, view)
    assert distance(mixed[0, 0], mixed[0, -1]) > 0
