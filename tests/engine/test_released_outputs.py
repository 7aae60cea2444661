"""Stored policies give the draws, pixels and labels that the engine of version 2 gave them."""

import json

import numpy as np
import pytest
from helpers import EAGER, RELEASED

import augviz
from augviz.backends import NUMBA
from augviz.engine import apply as applying
from augviz.engine.draws import reached
from augviz.engine.plan import plan_for

STORED = np.load(RELEASED / "outputs_version_2.npz")
CASES = json.loads(STORED["cases"].tobytes())


def batch_of(case):
    def part(key):
        return [STORED[f"{case['photos']}/{key}/{row}"] for row in range(4)]

    joined = np.stack if case["photos"] == "at_size" else list
    images = [
        np.concatenate([own, 255 - own], -1)[..., : case["channels"]] for own in part("images")
    ]
    if case["type"] == "float32":
        images = [own.astype(np.float32) / 255 for own in images]
    batch = {"images": joined(images), "labels": np.eye(4, dtype="f"), "ids": [3, 14, 15, 92]}
    if "objects" in case["labels"]:
        batch["segmentation_masks"] = joined(part("masks"))
        batch["bounding_boxes"] = {"boxes": part("boxes"), "labels": np.arange(8).reshape(4, 2)}
        batch |= {key: np.stack(part(key)) for key in ("outlines", "keypoints")}
    if "flow" in case["labels"]:
        batch |= {"images_b": joined([own[::-1] for own in images]), "flow": joined(part("flow"))}
    return batch


def output_of(case, backend):
    policy, extras = (
        augviz.Policy.from_dict(case["policy"]),
        ["valid"] * ("objects" in case["labels"]),
    )
    how = {"seed": 11, "epoch": 2, "step": 1000, "extras": extras, "backend": backend}
    output = augviz.apply(policy, batch_of(case), **how)
    found = output.pop("bounding_boxes", None)
    del output["ids"]
    return output | ({"boxes": found["boxes"], "box_labels": found["labels"]} if found else {})


def in_levels(images, case):
    policy = case["policy"]
    if "normalize" in policy:
        return images * np.float64(policy["normalize"]["std"]) * 255
    low, high = policy.get("output_range", (0, 255 if case["type"] == "uint8" else 1))
    return images * np.float64(255 / (high - low))


def assert_as_released(name, output):
    case = CASES[name]
    is_single = name.startswith(("op ", "table ", "fit ", "channels ", "resize ", "border "))
    is_single &= "_augment" not in name and "enhance" not in name and "aug_mix" not in name
    # A float that the fit leaves halfway between two levels may be rounded either way.
    is_single &= not ("mixed, float32" in name and ("equalize" in name or "posterize" in name))
    for key, ours in output.items():
        theirs = STORED[f"{name}/{key}"]
        assert ours.shape == theirs.shape, key
        assert ours.dtype == theirs.dtype or theirs.dtype == np.float16, key
        if key.startswith("images"):
            # Floats were stored in 16 bits. In a chain, an op may amplify one level of another's.
            apart = np.abs(in_levels(ours, case) - in_levels(theirs, case)) > 1.15
            assert apart.mean() <= (0 if is_single else 0.01), key
        elif key in ("segmentation_masks", "valid", "flow_valid"):
            assert np.mean(ours != theirs) <= 0.001, key
        elif key == "flow":
            assert np.mean(np.abs(ours - theirs) > 1e-3) <= 0.001
        else:
            np.testing.assert_allclose(ours, theirs, atol=2e-3, err_msg=key)


@pytest.mark.filterwarnings("ignore:Flow pair")
@pytest.mark.parametrize("backend", [NUMBA, EAGER], ids=["numba", "tensorflow"])
@pytest.mark.parametrize("name", CASES)
def test_pixels_and_labels(name, backend):
    assert_as_released(name, output_of(CASES[name], backend))


@pytest.mark.filterwarnings("ignore:Flow pair")
@pytest.mark.parametrize("name", CASES)
def test_a_recording_gives_the_very_same_output(name):
    def output():
        batch = batch_of(CASES[name])
        batch = {k: batch[k] for k in batch.keys() - {"bounding_boxes", "outlines", "keypoints"}}
        extras = ["valid"] * ("segmentation_masks" in batch)
        return augviz.apply(chosen, batch, seed=11, epoch=[2, 3, 2, 2], extras=extras)

    chosen = augviz.Policy.from_dict(CASES[name]["policy"])
    plan_for.cache_clear()
    np.testing.assert_equal(output(), output())


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "draws" in case])
def test_draws(name, monkeypatch):
    seen, draw = [], applying.draw

    def noting(plan, *given, **_):
        seen.append((plan, draw(plan, *given)))
        return seen[-1][1]

    plan_for.cache_clear()
    monkeypatch.setattr(applying, "draw", noting)
    output_of(CASES[name], "numba")
    plan, draws = seen[0]
    assert plan.steps or not CASES[name]["policy"]["steps"]
    for step, own in (pair for top in plan.steps for pair in reached(top, draws.of(top))):
        released = dict(CASES[name]["draws"][step.path[-1]])
        applied = released.pop("applied")
        assert len(step.path) > 1 or own.applied.tolist() == applied
        for key, values in released.items():
            ours = own.values[key]
            if key == "choice" and step.entries:  # it counted the entries that were not offered too
                listed = [
                    name for name in step.step.menu if name in dict(step.entries) or step.step.table
                ]
                ours = np.array([*(listed.index(name) for name, _ in step.entries), -1])[
                    np.int8(ours)
                ]
            theirs = np.array(values)[
                tuple(map(slice, ours.shape))
            ]  # it drew for unused layers too
            np.testing.assert_allclose(ours, theirs, atol=1e-8, err_msg=key)
