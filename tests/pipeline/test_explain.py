"""`explain` against `apply` on policies that are cut short."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, photos, policy, step
from PIL import Image, ImageEnhance

import augviz
from augviz.policy.presets import STARTER

NAMES = {"seed": 7, "epoch": 3, "ids": [11, 5, 2**40, -4, 9, 0]}
RESIZING = [
    step("rotate"),
    step("pad", size=[30, 40], offset=[2, 1], p=0.5),
    step("invert", enabled=False),
    step("one_of", steps=[step("resize", size=[12, 18]), step("crop_or_pad", size=[12, 18])]),
    step("cutmix"),
]
TWO_MIXES = [step("brightness"), step("mixup"), step("invert", p=0.5), step("cutmix")]


@pytest.mark.parametrize(
    ("steps", "settings", "scale"),
    [
        (STARTER["steps"], {}, None),
        (RESIZING, {}, None),
        (TWO_MIXES, {"source_size": [20, 20], "size": [16, 16], "output_range": [-1, 1]}, 255),
    ],
    ids=["starter", "resizing", "two mixes of floats"],
)
def test_image_k_is_the_output_of_the_first_k_steps(steps, settings, scale):
    images = np.float32(photos() / scale) if scale else photos()
    traces = [augviz.explain(policy(*steps, **settings), images, row, **NAMES) for row in range(6)]
    assert [each.op for each in traces[0].steps] == [each["op"] for each in steps]
    for k in range(1, len(steps) + 1):
        expected = augviz.apply(policy(*steps[:k], **settings), images, **NAMES)
        found = np.stack([trace.steps[k - 1].image for trace in traces])
        assert found.dtype == expected.dtype and distance(found, expected) == 0


def test_gates_and_values_are_the_ones_that_made_the_pixels():
    chosen = policy(step("brightness"), step("mixup"), step("invert", p=0.5), step("cutmix"))
    fired = set()
    for row, source in enumerate(photos()):
        bright, mix, invert, _ = augviz.explain(chosen, photos(), row, **NAMES).steps
        expected = ImageEnhance.Brightness(Image.fromarray(source)).enhance(bright.params["factor"])
        assert distance(bright.image, expected) <= 1
        partner = augviz.explain(chosen, photos(), row - 1, **NAMES).steps[0].image
        share = mix.params["share"]
        assert distance(mix.image, share * bright.image + (1 - share) * partner) <= 0.51
        assert mix.params["partner_id"] == NAMES["ids"][row - 1]
        assert distance(invert.image, 255 - mix.image if invert.applied else mix.image) == 0
        fired.add(invert.applied)
    assert fired == {True, False}


def test_each_layer_has_the_picture_of_a_policy_with_that_many():
    def with_layers(count):
        return policy(step("rand_augment", num_layers=count, magnitude=8))

    (table,) = augviz.explain(with_layers(3), photos(), 1, **NAMES).steps
    assert table.params.items() >= {"table": "increasing", "magnitude": 8, "num_layers": 3}.items()
    for count, layer in enumerate(table.layers, start=1):
        assert distance(layer.image, augviz.apply(with_layers(count), photos(), **NAMES)[1]) == 0
    assert len(table.layers) == 3


def test_a_layer_whose_gate_did_not_fire_is_listed():
    chosen = policy(step("rand_augment", num_layers=10, table="timm", ops=["invert"]))
    (table,) = augviz.explain(chosen, photos(), 0).steps
    assert {(each.op, each.applied) for each in table.layers} == {
        ("invert", True),
        ("identity", False),
    }
    flips = sum(layer.applied for layer in table.layers)
    assert distance(table.image, 255 - photos()[0] if flips % 2 else photos()[0]) == 0


def test_it_takes_a_dict_and_the_replay_record():
    chosen = policy(*TWO_MIXES)
    batch = {"images": photos(), "ids": NAMES["ids"]}
    out = augviz.apply(chosen, batch, extras=["replay"])
    trace = augviz.explain(chosen, batch, np.int64(0), seed=out["replay"]["seed"])
    assert distance(trace.steps[-1].image, out["images"][0]) == 0
    assert augviz.explain(policy(), batch, 0).steps == ()


def test_the_gpus_schedule_gives_its_own_last_frame(pretend_gpu):
    pretend_gpu()
    chosen = policy(step("rotate", enabled=False), step("brightness"), step("mixup"))
    trace = augviz.explain(chosen, photos(), 0, **NAMES)
    assert [each.applied for each in trace.steps] == [False, True, True]
    assert distance(trace.steps[0].image, photos()[0]) == 0
    assert distance(trace.steps[2].image, augviz.apply(chosen, photos(), **NAMES)[0]) == 0


@pytest.mark.parametrize("row", [6, -7, 1.0, "1", None])
def test_a_row_that_is_not_there_is_refused(row):
    with pytest.raises(augviz.DataError, match="'row' must be a whole number from 0 to 5"):
        augviz.explain(policy(), photos(), row)


def test_it_is_refused_in_a_graph():
    chosen, images = policy(), photos()
    with pytest.raises(augviz.DataError, match="call it outside"):
        tf.function(lambda: augviz.explain(chosen, images, 0), autograph=False)()
