"""The contact sheet of two parameters."""

import numpy as np
import pytest
from folders import pets
from helpers import distance, policy, step

import augviz
from augviz.analysis.preview import Page, View
from augviz.analysis.tuning.sweep import Sweep, axes
from augviz.ops import OPS
from augviz.policy.editing import with_step, with_values


def test_each_cell_is_the_policy_that_a_click_adopts(tmp_path):
    own, collection = policy(step("rand_augment")), pets(tmp_path)
    sweep = Sweep.of(own, *(axis.name for axis in axes(own)[:2]))
    pictures, page = (
        sweep.pictures(own, collection, View(3, count=2)),
        Page(own, collection, View(3, count=2)),
    )
    assert pictures.shape == (4, 6, 24, 72, 3)
    wanted = policy(step("rand_augment", num_layers=3, magnitude=9))
    images = augviz.apply(wanted, page.before, seed=3, ids=[tile.photo.id for tile in page.tiles])
    assert distance(pictures[2, 4], np.hstack(list(images))) == 0
    assert sweep.cell(own, 2, 4) == wanted
    assert [axis.position for axis in axes(wanted)[:2]] == [2, 4]


@pytest.mark.parametrize("name", OPS)
def test_every_value_of_every_axis_is_allowed(name):
    own = with_step(policy(), name)[0]
    for axis in axes(own):
        swept = {with_values(own, axis.place, **{axis.key: value}) for value in axis.values}
        assert len(swept) == len(set(axis.labels)) > 1, axis.name
