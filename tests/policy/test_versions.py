"""Stored policies of earlier versions still give the pixels that they gave then.

Version 1 fitted each photo to its size first, and version 2 ran geometry before other steps.
"""

import numpy as np
import pytest
from helpers import RELEASED, distance, on_photos, photos, policy, step

import augviz
from augviz import Policy
from augviz.data.sources.opening import samples
from augviz.debugging.case_file import read_case_file, write_case_file
from augviz.debugging.filmstrip import Filmstrip
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.lint import lint
from augviz.policy.policy import changed
from augviz.sizes import Size
from augviz.ui.state.launch import Launch
from augviz.ui.state.linking import following, link_of

STORED = Policy.load(RELEASED / "policy_version_2.json")
CASE = read_case_file((RELEASED / "case_version_2.zip").read_bytes())
BLUR, CROP = step("blur"), step("crop")


@pytest.mark.parametrize(
    ("steps", "settings", "is_first"),
    [
        ([BLUR, CROP], {}, True),
        ([CROP, BLUR, step("horizontal_flip")], {}, True),
        ([CROP, BLUR], {}, False),
        ([step("blur", enabled=False), CROP], {}, False),
        ([BLUR, CROP], {"source_size": [8, 8]}, False),
        ([BLUR, CROP], {"version": 3}, False),
    ],
)
def test_only_one_that_paints_before_it_moves_gets_geometry_first(steps, settings, is_first):
    opened = Policy.from_dict({"version": 2, "size": [8, 8], "steps": steps} | settings)
    assert opened.geometry_first == is_first == ("geometry_first" in opened.to_dict())


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_version_1_fits_each_photo_before_its_steps(fit):
    steps, images = [step("rotate"), BLUR, CROP, step("cutout")], photos(50, 90)
    settings = {"size": [24, 36], "fit": fit, "steps": steps}
    output = augviz.apply(Policy.from_dict({"version": 1, **settings}), images, seed=1)

    fitted = augviz.apply(on_photos(fit=fit), images, seed=1)
    assert np.array_equal(output, augviz.apply(policy(*steps), fitted, seed=1))
    assert np.array_equal(output, augviz.apply(policy(**settings), images, seed=1))
    assert distance(output, augviz.apply(on_photos(*steps, fit=fit), images, seed=1)) > 20


def test_it_survives_saving(tmp_path):
    STORED.save(tmp_path / "policy.json")
    assert STORED.geometry_first and Policy.load(tmp_path / "policy.json") == STORED


def output_of(case_file):
    pipeline = PolicyPipeline(case_file.policy, case_file.policy.start_size)
    return (
        Filmstrip(pipeline, case_file.case, case_file.layers, case_file.changes)
        .result.samples[-1]
        .image
    )


def test_a_case_gives_what_its_sender_saw_even_when_it_is_saved_again():
    for case_file in (CASE, read_case_file(write_case_file(CASE))):
        assert case_file.policy == STORED and distance(output_of(case_file), CASE.output) <= 1
    as_written = CASE._replace(policy=changed(STORED, geometry_first=None))
    assert distance(output_of(as_written), CASE.output) > 20


def test_a_link_keeps_it_even_when_it_is_shared_again():
    fresh = Launch(on_photos(), samples()).document
    opened = following(fresh, (RELEASED / "link_with_policy_2.txt").read_text().strip(), samples())
    assert opened.policy == following(fresh, link_of(opened, samples()), samples()).policy == STORED


@pytest.mark.parametrize("geometry_first", [False, True])
@pytest.mark.parametrize(
    "ops",
    [
        ("equalize", "crop", "blur", "rotate"),
        ("rotate", "invert", "zoom", "blur", "horizontal_flip"),
        ("blur", "horizontal_flip"),
    ],
)
def test_the_parts_of_a_split_policy_keep_its_order(ops, geometry_first):
    chosen, images = on_photos(*map(step, ops), geometry_first=geometry_first), photos(50, 90)
    first, rest = chosen.split()
    in_turn = augviz.apply(rest, augviz.apply(first, images, seed=1), seed=1)
    assert np.array_equal(in_turn, augviz.apply(chosen, images, seed=1))


def test_no_hint_takes_a_whole_photo_to_have_the_outputs_size():
    strong = step("blur", sigma=4)
    assert lint(on_photos(CROP, strong), Size(24, 36), False)
    assert not lint(on_photos(strong, CROP), Size(24, 36), False)
