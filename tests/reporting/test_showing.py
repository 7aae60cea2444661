"""A policy for an audience: its words, its sweep, the gallery and the report."""

import json
import re
from html import unescape
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from folders import made
from helpers import distance, grid_of, photos, policy, step
from PIL import Image

import augviz
from augviz.data.sources.opening import samples
from augviz.ops import OPS
from augviz.pictures.grid import View
from augviz.policy.editing import with_step
from augviz.policy.presets import PRESETS, STARTER
from augviz.policy.strength import at_strength
from augviz.policy.strength_series import stops
from augviz.policy.words import describe_steps, differences, plain_name
from augviz.reporting import gallery
from augviz.reporting.animation import sweep_gif
from augviz.sizes import Size

HELD = ("resize", "pad", "crop_or_pad", "flow_pair", "one_of")  # they run at no strength too
OPENING = policy(*STARTER["steps"], size=[24, 36])


@pytest.mark.parametrize("name", OPS)
def test_every_op_has_a_story_words_and_any_strength(name):
    description, (chosen, _) = OPS[name].description, with_step(policy(), name)
    assert description.imitates.startswith("Imitates") and description.harms.startswith("Harms")
    (words,) = describe_steps(chosen, Size(224, 224))
    assert words.how.startswith("On every picture") and "None" not in words.how
    assert differences(policy(), chosen)[0].startswith(f"Only B has: {description.title}")
    assert at_strength(chosen, 1) == chosen
    assert not any(
        line.startswith("Only") for line in differences(chosen, at_strength(chosen, 0.3))
    )
    assert not describe_steps(at_strength(chosen, 0), Size(224, 224)) or name in HELD


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_has_a_sweep_through_itself(name):
    chosen = augviz.Policy.preset(name)
    assert [stop.policy for stop in stops(chosen, 21) if stop.is_own] == [chosen]


def test_strength_scales_the_same_draws():
    wide = {"rand_type": "gaussian", "mean": 1.4, "spread": 0.2}
    chosen = policy(
        step("rotate", degrees=[-10, 30]), step("zoom", factor=wide), step("invert", p=0.6)
    )
    turn, zoom, invert = at_strength(chosen, 0.5).to_dict()["steps"]
    assert turn["degrees"] == [-5, 15] and invert["p"] == 0.3
    assert (zoom["factor"]["mean"], zoom["factor"]["spread"]) == (1.2, 0.1)


def test_a_sweep_runs_from_the_source_past_the_policy_to_the_tables_top():
    sweep = stops(OPENING, 11)
    assert [stop.label for stop in sweep] == [f"Strength {3 * n} of 30" for n in range(11)]
    assert distance(augviz.apply(sweep[0].policy, photos(), seed=0), photos()) == 0
    assert sweep[3].policy == OPENING
    assert sweep[-1].policy.steps[3].settings["magnitude"] == 30


def test_the_animation_has_the_sweeps_frames():
    with Image.open(BytesIO(sweep_gif(OPENING, samples(), View(count=2)))) as gif:
        first = np.asarray(gif.convert("RGB"))[8:179, 8:264]
        assert gif.n_frames == 21
    source = Image.fromarray(grid_of(OPENING, samples(), View(count=2)).sources().images[0])
    assert np.abs(first - np.float64(source.resize((256, 171), Image.NEAREST))).mean() < 6


def test_differences_are_said_in_units():
    a = policy(step("rotate", degrees=[-15, 15]), step("crop", p=0.8), step("invert"), size=[8, 8])
    b = policy(step("crop", side=[0.3, 1]), step("rotate", degrees=30), step("blur"), size=[9, 8])
    assert differences(a, a) == []
    assert differences(a, b) == [
        "Tilt (Rotate): degrees −15 to 15 in A, 30 in B.",
        "Close-up (Crop): side 60% to 100% in A, 30% to 100% in B; chance 80% in A, 100% in B.",
        "Only A has: Negative (Invert).",
        "Only B has: Out of focus (Blur).",
        "The steps come in another order.",
        "Size 8×8 in A, 9×8 in B.",
        "Source size 8×8 in A, 9×8 in B.",
    ]
    whole = policy(size=[8, 8], source_size="native")
    assert differences(policy(size=[8, 8]), whole) == [
        "Source size 8×8 in A, the whole photo in B."
    ]
    assert plain_name("rand_augment/shear_x") == "Slant across (at random)"


def test_captions_for_an_audience_have_no_jargon():
    chosen = policy(step("posterize", bits=3), step("horizontal_flip"), size=[24, 36])
    grid = grid_of(chosen, samples(), View(count=2, for_audience=True))
    assert grid.augment().captions[0] == "fewer shades, mirrored"


@pytest.mark.parametrize("name", ["rotate", "central_crop", "posterize", "cutmix", "flow_pair"])
def test_an_exhibit_grows_from_mild_to_strong(name):
    source, images, labels, *_ = gallery.gallery_entry(
        OPS[name], samples(), 0, samples().photos[0].id
    )
    if images.shape[1:] != source.shape:
        source = source[32:192, 16:208]
    mild, medium, strong = np.abs(images - np.float64(source)).mean(axis=(1, 2, 3))
    assert labels == ["Mild", "Medium", "Strong"] and mild < medium < strong


def test_an_op_with_no_strength_is_shown_once():
    source, images, labels, *_ = gallery.gallery_entry(OPS["invert"], samples(), 0, 0)
    assert labels == ["Applied"] and distance(images[0], 255 - source) == 0


def test_the_report_counts_a_planted_fault_and_reproduces_both_policies(augviz_command, tmp_path):
    made(tmp_path, {f"data/{'aab'[n % 3]}/{n}.png": photos()[n] for n in range(6)})
    faulty = policy(step("brightness", factor=0, p=0.1))
    faulty.save("dark.json")
    status, _, said = augviz_command(
        "report", "data", "--policy", "dark.json", "--against", "invert.json"
    )
    page = Path("report.html").read_text(encoding="utf-8")
    assert (status, said) == (0, "Wrote report.html\n")
    assert 8 <= int(re.search(r"Nearly blank, 1 in (\d+)", page)[1]) <= 12
    assert "Only A has: Negative (Invert)." in page and "cores" in page
    assert re.findall(r'"row">([ab])</th>.*?<td>(\d+)</td>', page) == [("a", "4"), ("b", "2")]
    policies = [json.loads(unescape(text)) for text in re.findall("<pre>(.*?)</pre>", page, re.S)]
    assert [*map(augviz.Policy.from_dict, policies)] == [faulty, policy(step("invert"))]
    assert not re.search(r'(src|href)="(?!data:)', page)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "policy.json"], "must end in .html"),
        (["-o", "nowhere/a.html"], "folder does not exist"),
        (["--against", "nothing"], "no such policy file"),
    ],
)
def test_the_report_refuses(augviz_command, arguments, message):
    status, _, said = augviz_command("report", *arguments)
    assert status == 2 and message in said
