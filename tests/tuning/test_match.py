"""Shifts are planted with Pillow and NumPy, on other photos than those that are trained on."""

import json
from io import BytesIO

import numpy as np
import pytest
from helpers import policy, step
from PIL import Image
from planted import is_recovered, planted, save, scenes

import augviz
from augviz import Policy
from augviz.data.sources.opening import fashion, open_path
from augviz.runtime.bundled import SAMPLES
from augviz.tuning.match import jpeg_quality
from augviz.tuning.match.match import Match
from augviz.tuning.match.photos import opened_like

SIDE = 64
NONE = Policy.preset("none")


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return open_path(save(tmp_path_factory.mktemp("training"), scenes(400, SIDE)))


@pytest.fixture
def match(training, tmp_path_factory):
    def matched(count=100, seed=1, chosen=NONE, **strengths):
        folder = tmp_path_factory.mktemp("target")
        target = save(folder, planted(scenes(count, SIDE, seed), **strengths))
        return Match.of(chosen, training, open_path(target))

    return matched


def steps_of(found):
    return {each.pop("op"): each for each in found["policy"]["steps"]}


@pytest.mark.parametrize(
    "strengths",
    [
        {"brightness": 0.5},
        {"brightness": 1.6},
        {"gamma": 2.2},
        {"contrast": 0.5},
        {"saturation": 0.25},
        {"white_balance": 1.3},
        {"sharpness": 1.5},
        {"noise": 15},
        {"compression": 20},
        {"brightness": 0.5, "sharpness": 1.3},
        {"contrast": 0.5, "noise": 12},
        {"brightness": 0.5, "sharpness": 1.2, "noise": 12},
    ],
    ids=str,
)
def test_a_planted_shift_is_named_and_measured_within_a_fifth(match, strengths):
    shifts = match(**strengths).shifts
    assert is_recovered(strengths, shifts) == (True, True), shifts


@pytest.mark.parametrize("count", [5, 8, 20, 150])
def test_no_shift_is_claimed_where_there_is_none(match, count):
    for seed in range(1, 4):
        found = match(count, seed).findings(NONE, {})
        assert found["shifts"] == found["steps"] == found["policy"]["steps"] == []


def test_frames_of_one_scene_and_a_black_frame_are_no_shift(training, tmp_path):
    others = sorted(scenes(30, SIDE, seed=4), key=np.mean)
    frames = planted([others[5]] * 40, noise=1)
    match = Match.of(NONE, training, open_path(save(tmp_path / "video", frames)))
    assert not match.shifts and "leaving out near-duplicates" in match.notes[0]
    others = scenes(8, SIDE, seed=4)
    others[0] = 0
    assert not Match.of(NONE, training, open_path(save(tmp_path / "black", others))).shifts


def test_the_proposal_reaches_from_the_originals_to_just_past_the_target(match):
    found = match(brightness=0.5, sharpness=1.3).findings(NONE, {})
    steps = steps_of(found)
    assert list(steps) == ["brightness", "blur"]
    (darkest, plain), (sharp, softest) = steps["brightness"]["factor"], steps["blur"]["sigma"]
    assert 0.38 < darkest <= 0.5 and plain == 1 and sharp == 0 and 1.3 <= softest < 1.8
    assert found["coverage"]["current"] < 0.2 and found["coverage"]["proposed"] > 0.85


def test_a_target_that_varies_gets_a_wider_range(match):
    found = match(200, brightness=lambda rng: rng.choice([0.25, 1])).findings(NONE, {})
    darkest, brightest = steps_of(found)["brightness"]["factor"]
    assert 0.18 < darkest < 0.33 and brightest == 1


def test_a_far_target_gets_a_step_for_half_of_the_photos(match, tmp_path):
    found = match(brightness=0.06).findings(NONE, {})
    assert steps_of(found)["brightness"]["p"] == 0.5 and found["coverage"]["proposed"] > 0.7
    colourful = scenes(160, SIDE, files=[SAMPLES / "coffee.jpg", SAMPLES / "astronaut.jpg"])
    sides = {"colour": colourful[:120], "grey": planted(colourful[120:], saturation=0)}
    sides = [open_path(save(tmp_path / name, images)) for name, images in sides.items()]
    found = Match.of(NONE, *sides).findings(NONE, {})
    assert steps_of(found) == {"saturation": {"factor": 0, "p": 0.5}}


def test_a_step_that_seldom_runs_is_not_taken_for_cover(match):
    seldom = policy(step("brightness", p=0.1, factor=(0.9, 1.1)))
    own, added = match(brightness=0.5).findings(seldom, {})["policy"]["steps"]
    assert (own["p"], own["factor"], added.get("p", 1)) == (0.1, [0.9, 1.1], 1)


def test_a_target_of_some_classes_is_compared_with_those(tmp_path):
    images = np.concatenate([scenes(60, SIDE), planted(scenes(60, SIDE, 2), brightness=0.3)])
    dataset = open_path(save(tmp_path / "all", images, ["day"] * 60 + ["night"] * 60))
    nights = planted(scenes(40, SIDE, 3), brightness=0.3)
    target = open_path(save(tmp_path / "new", nights, ["Night"] * 40))
    assert not Match.of(NONE, dataset, target).shifts


def test_coverage_rises_as_a_range_nears_the_target(match):
    soft = match(sharpness=2)
    shares = [
        soft.covered_by(soft.outputs(policy(step("blur", sigma=(0, most)))))["all"]
        for most in (0.3, 1.5, 3)
    ]
    assert shares[0] < 0.15 and shares[0] < shares[1] < shares[2] and shares[2] > 0.9


def test_adopting_keeps_the_users_steps_and_adds_only_what_they_lack(match):
    shifted = match(brightness=0.6, noise=15)
    own = policy(
        step("horizontal_flip", p=0.5),
        step("noise", sigma=(0, 4)),
        step("enhance", brightness=(0.25, 1), contrast=1, saturation=1, hue=0),
        step("mixup", alpha=0.2),
    )
    found = shifted.findings(own, {})
    again = shifted.findings(Policy.from_dict(found["policy"]), {})
    assert again["steps"] == [] and again["policy"] == found["policy"]
    steps = steps_of(found)
    assert list(steps) == ["horizontal_flip", "noise", "enhance", "mixup"]
    assert 15 <= steps["noise"]["sigma"][1] < 21


def test_what_the_probe_found_harmful_is_left_out_or_stops_short(match):
    verdicts = {"contrast": ["harmful"] * 4, "noise": ["harmless", "harmful", "harmful", "harmful"]}
    found = match(contrast=0.5, noise=25).findings(NONE, verdicts)
    steps = steps_of(found)
    assert list(steps) == ["noise"] and steps["noise"]["sigma"] == [0, 19]
    dropped, limited = found["left_out"]
    assert dropped.startswith("Contrast is left out") and limited.startswith("Noise stops short")


def test_a_cleaner_target_is_reported_and_gets_no_step(tmp_path):
    noisy = open_path(save(tmp_path / "noisy", planted(scenes(200, SIDE), noise=14)))
    clean = open_path(save(tmp_path / "clean", scenes(60, SIDE, seed=1)))
    found = Match.of(NONE, noisy, clean).findings(NONE, {})
    (shift,) = found["shifts"]
    assert (shift["property"], shift["op"], found["steps"]) == ("noise", None, [])
    assert shift["strength"] == pytest.approx(14, rel=0.2)


@pytest.mark.parametrize("steps", [[], [{"op": "crop", "side": [0.9, 1]}]])
def test_noise_is_added_before_small_photos_are_enlarged(match, steps):
    large = Policy.preset("none", size=[192, 192], steps=steps)
    found = match(chosen=large, noise=15).findings(large, {})
    assert found["size"] == [SIDE, SIDE] and found["coverage"]["proposed"] > 0.85
    grey = np.full((8, SIDE, SIDE, 3), 128, np.uint8)
    noise = augviz.apply(Policy.from_dict(found["policy"]), grey, seed=0) - 128.0
    assert np.corrcoef(noise[:, :, 1:].ravel(), noise[:, :, :-1].ravel())[0, 1] > 0.7


def test_lengths_are_in_the_pixels_of_the_policy(match):
    small = Policy.preset("none", size=[SIDE // 2] * 2)
    (shift,) = match(chosen=small, sharpness=3).shifts
    assert shift.strength == pytest.approx(1.5, rel=0.2)


def test_a_target_of_16_bits_is_read_on_the_scale_of_the_training_photos(tmp_path):
    for name, images in {"a": scenes(120, SIDE) * 16.0, "b": scenes(60, SIDE, 1) * 7.0}.items():
        save(tmp_path / name, images[..., 1].astype(np.uint16))

    dataset = open_path(tmp_path / "a")
    target = opened_like(dataset, lambda *how: open_path(tmp_path / "b", None, *how))
    (shift,) = Match.of(NONE, dataset, target).shifts
    assert shift.strength == pytest.approx(7 / 16, abs=0.08)


@pytest.mark.parametrize("quality", [10, 30, 60, 85])
def test_a_jpegs_quality_is_read_from_its_header_and_from_its_pixels(quality):
    photo = scenes(1, 160)[0]
    Image.fromarray(photo).save(file := BytesIO(), "JPEG", quality=quality)
    assert jpeg_quality.stated_by(Image.open(file)) == pytest.approx(quality, abs=1)
    assert jpeg_quality.shown_by(np.asarray(Image.open(file))) == pytest.approx(quality, abs=1)
    assert jpeg_quality.shown_by(photo) == 100


def test_the_command_prints_the_shifts_and_writes_a_policy(augviz_command, tmp_path):
    save(tmp_path / "photos/old", scenes(150, SIDE))
    save(tmp_path / "photos/new", planted(scenes(60, SIDE, 1), brightness=0.45))
    (tmp_path / "photos/new/broken.png").write_bytes(b"no picture")
    arguments = "match", "photos", "--target", "photos/new"
    status, printed, notes = augviz_command(*arguments, "--json", "-o", "matched.json")
    found = json.loads(printed)
    assert status == 0 and [each["property"] for each in found["shifts"]] == ["brightness"]
    assert (found["training_photos"], found["target_photos"]) == (150, 60) and "broken.png" in notes
    assert Policy.load("matched.json").to_dict() == found["policy"]
    assert augviz_command(*arguments)[1].startswith("The target photos are darker.")

    (tmp_path / "probe.json").write_text('{"cells": {"brightness": [{"verdict": "harmful"}]}}')
    assert "Brightness is left out" in augviz_command(*arguments, "--probe", "probe.json")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "photo.png"], "needs 5 photos or more"),
        (["--target", "nowhere"], "nowhere"),
        (["--target", "few", "--probe", "invert.json"], "not the output of augviz probe"),
        (["--target", "few", "--policy", "flying_chairs"], "pairs of frames"),
        (["--target", "few", "-o", "few/0.png"], "a file of the dataset"),
    ],
)
def test_the_command_refuses_bad_input(augviz_command, tmp_path, arguments, cause):
    save(tmp_path / "few", scenes(6, SIDE))
    status, _, message = augviz_command("match", *arguments)
    assert status == 2 and cause in message


def clothes(folder, start, count, **strengths):
    photos = [p for p in fashion().shuffled(0) if p.class_name in fashion().class_names[::3]]
    photos = photos[start : start + count]
    images = planted([fashion().picture(photo) for photo in photos], **strengths)
    return str(save(folder, images, [photo.class_name.replace("/", " ") for photo in photos]))


def test_a_backbone_measures_the_gain_and_tells_a_shift_from_other_subjects(
    augviz_command, tmp_path, resnet
):
    def checked(target):
        options = "--target", target, "--backbone", str(resnet), "--json"
        return json.loads(augviz_command("match", str(tmp_path / "old"), *options)[1])

    clothes(tmp_path / "old", 0, 120)
    found = checked(clothes(tmp_path / "new", 200, 60, brightness=0.4, noise=30))
    accuracy = found["accuracy"]
    assert accuracy["photos"] == 60 and accuracy["after"] > accuracy["before"] + 0.1
    assert found["remainder"]["explained"] > 0.8
    found = checked(str(save(tmp_path / "scenes", scenes(30, 28))))
    assert found["accuracy"] is None and "other subjects" in found["remainder"]["message"]
    assert len(found["remainder"]["least_alike"]) == 6
