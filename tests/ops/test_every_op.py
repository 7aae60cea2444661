"""The checks that every registered op must pass."""

import numpy as np
import pytest
from helpers import EAGER, distance, noise, photos, policy, traced
from oracles import ORACLES, assert_matches, values_at

from augviz.ops import OPS
from augviz.ops.params import REQUIRED, Number

# What the oracles take for granted. Errors of a level would add up along a chain.
FOR_THE_ORACLE = {
    "one_of": {"steps": [{"op": "invert"}, {"op": "horizontal_flip"}]},
    "rand_augment": {"num_layers": 1},
    "aug_mix": {"chain_depth": 1},
    "flow_pair": {"a": {"rotate": 0.2, "zoom": 1.1}},
    "letterbox": {"size": (29, 36)},
    "clahe": {"grid": 1},
    "mosaic": {"scale": 1},
}
SINGLE = {name: FOR_THE_ORACLE[name] for name in ("rand_augment", "aug_mix")}


def suggested(name, crop=(13, 19), **changes):
    values = {key: param.start for key, param in OPS[name].params.items()}
    if OPS[name].params.get("size") and OPS[name].params["size"].default is REQUIRED:
        values["size"] = crop if OPS[name].is_paired else (29, 41)
    return policy({"op": name, **values, **changes})


def neutral_values(name):
    params = OPS[name].params.items()
    values = {k: p.neutral for k, p in params if isinstance(p, Number) and p.neutral is not None}
    return values | {"aspect": 36 / 24} if name == "resized_crop" else values


@pytest.fixture(scope="module", params=OPS)
def name(request):
    return request.param


def test_matches_its_oracle(name):
    oracle, tolerance = ORACLES[name]
    chosen = suggested(name, **FOR_THE_ORACLE.get(name, {}))
    for seed, images in enumerate((photos(), noise(*photos().shape))):
        output, (draw, *_) = traced(chosen, images, seed=seed)
        for row, image in enumerate(images):
            values, before = values_at(draw, row), images[row - 1 - np.arange(OPS[name].partners)]
            if name == "auto_augment" and min(values["choice"]) >= 0:
                continue  # a level's error in the first of its pair may grow in the second
            if len(before):
                values |= {"partners": before} if len(before) > 1 else {"partner": before[0] * 1.0}
            assert_matches(output[row], oracle(image, **values), tolerance)


def test_at_rest_it_changes_nothing(name):
    """At its neutral values, at p 0, and switched off."""
    resting = [{"enabled": False}]
    resting += [{"p": 0}] if traced(suggested(name), photos())[0].shape == photos().shape else []
    if neutral_values(name) and name not in (
        "clahe",
        "jpeg_compression",
    ):  # their mildest still act
        resting += [neutral_values(name)]
    for changes in resting:
        assert distance(traced(suggested(name, **changes), photos())[0], photos()) == 0


def test_a_batch_equals_its_rows_alone(name):
    chosen, images = suggested(name, p=0.8), photos(rows=7)
    whole, _ = traced(chosen, images, seed=3)
    for row in range(1, len(images)):
        rows = np.arange(row - OPS[name].partners, row + 1) % len(images)
        assert distance(traced(chosen, images[rows], seed=3, ids=rows)[0][-1], whole[row]) == 0


def test_both_back_ends_agree(name):
    chosen, images = suggested(name, p=0.8, **SINGLE.get(name, {})), photos(rows=30)
    assert distance(traced(chosen, images)[0], traced(chosen, images, backend=EAGER)[0]) <= 1


@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 17, 11, 1), np.float32), ((2, 1, 1, 3), np.uint8)]
)
def test_both_back_ends_agree_on_odd_shapes_and_keep_their_type(name, shape, dtype):
    images = noise(*shape) if dtype is np.uint8 else (noise(*shape) / 255).astype(dtype)
    output, _ = traced(chosen := suggested(name, shape[1:3], **SINGLE.get(name, {})), images)
    level = 1 if dtype is np.uint8 else 1.01 / 255
    assert distance(output, traced(chosen, images, backend=EAGER)[0]) <= level
    assert output.shape in (shape, (shape[0], 29, 41, shape[3]))
    assert output.dtype == dtype
    assert output.min() >= 0 and output.max() <= (255 if dtype is np.uint8 else 1)


def test_is_described(name):
    assert OPS[name].help.endswith(".")
    assert all(param.help for param in OPS[name].params.values())
