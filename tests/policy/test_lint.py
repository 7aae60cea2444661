import pytest
from helpers import policy, step

import augviz
from augviz.policy.lint import lint
from augviz.policy.presets import PRESETS, STARTER
from augviz.sizes import Size

LARGE, SMALL = Size(224, 224), Size(32, 32)
CLASSIC = step("rand_augment", table="classic")


@pytest.mark.parametrize("document", [STARTER, *PRESETS.values()], ids=["starter", *PRESETS])
def test_the_presets_are_clean(document):
    size = Size(384, 512) if document is PRESETS["flying_chairs"] else LARGE
    assert lint(augviz.Policy.from_dict({"version": 1, **document}), size, False) == []


def test_ops_that_get_milder_are_named_if_they_are_offered():
    always, at_first = lint(policy(CLASSIC), LARGE, False)
    assert "posterize and solarize get milder as magnitude rises." in always
    assert (
        "brightness, saturation, contrast and sharpness get milder as magnitude rises from 0 to 5"
        in at_first
    )
    assert lint(policy(CLASSIC | {"ops": ["rotate", "cutout"]}), LARGE, False) == []
    assert lint(policy(CLASSIC | {"table": "timm"}), LARGE, False) == []


@pytest.mark.parametrize(
    ("large", "words"),
    [
        (CLASSIC | {"ops": ["translate_x"]}, "by up to 281% of its side. A translate_const of 14"),
        (CLASSIC | {"ops": ["cutout"]}, "square is 225% of the side"),
        (step("trivial_augment"), "by up to 100% of its side"),
        (step("blur", sigma=[0, 8]), "sigma of 8 pixels"),
        (step("random_crop", padding=28), "28 pixels of padding"),
    ],
)
def test_a_constant_is_too_large_only_for_small_images(large, words):
    (hint,) = lint(policy(large), SMALL, False)
    assert words in hint and lint(policy(large), LARGE, False) == []
    assert lint(policy(step("resize", size=[32, 32]), large), LARGE, False) == [
        hint.replace("step 1", "step 2")
    ]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([step("invert", p=0)], "Invert (step 1) can never act: its p is 0."),
        ([step("rotate", degrees=[0, 0])], "degrees is 0"),
        ([step("rotate", degrees={"spread": 9, "prob": 0})], "degrees is 0"),
        ([step("translate")], "x is 0 and y is 0"),
        ([step("mixup", alpha=0)], "alpha is 0"),
        ([step("rand_augment", num_layers=0)], "0 layers"),
        ([step("rand_augment", magnitude=0)], "magnitude is 0"),
        ([step("grayscale"), step("hue")], "Hue (step 2) can never act: an earlier step"),
        ([step("one_of", steps=[step("blur"), step("noise")], weights=[1, 0])], "(step 1.2)"),
        ([step("one_of", steps=[step("blur"), step("noise")], selected=1)], "(step 1.1)"),
    ],
)
def test_a_step_that_can_never_act(steps, words):
    (hint,) = lint(policy(*steps), LARGE, False)
    assert words in hint and "can never act" in hint


@pytest.mark.parametrize(
    "steps",
    [
        [step("invert", p=0, enabled=False)],
        [step("rotate", degrees={"spread": 9})],
        [step("grayscale", p=0.2), step("hue")],
        [step("random_crop", size=[100, 100])],
        [step("rand_augment", magnitude=0, table="torchvision")],
    ],
)
def test_one_that_can_or_is_switched_off_is_left_alone(steps):
    assert lint(policy(*steps), LARGE, False) == []


def test_a_mirror_on_keypoints_needs_pairs():
    flip = step("horizontal_flip")
    assert "flip_pairs" in lint(policy(flip), LARGE, True)[0]
    assert lint(policy(flip, flip_pairs=[]), LARGE, True) == lint(policy(flip), LARGE, False) == []


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"a": {"gamma": {"spread": 0.02}}}, "probably lacks exp"),
        ({"b": {"rotate": [-17, 17]}}, "B's rotate is in radians"),
        ({"a": {"mirror": 0.5}}, "rand_type bernoulli"),
        ({"size": [224, 224]}, "source_size"),
    ],
)
def test_likely_slips_in_a_pairs_tables(values, words):
    (hint,) = lint(policy(step("flow_pair", size=[99, 99]) | values), LARGE, False)
    assert words in hint
