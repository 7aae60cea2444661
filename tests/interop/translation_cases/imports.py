"""What a rule calls equal must be so when both sides run."""

import re

import albumentations as A
import pipelines
from torchvision import transforms as T
from torchvision.transforms import v2

from augviz import Policy
from augviz.interop.measuring.comparing import difference
from augviz.interop.measuring.verifying import verified
from augviz.notebook.inputs import as_augmentation


def holds(pipeline):
    """The verdicts, once it is sure that measuring overrules no rule.

    A rule speaks of one transform, so it still holds if a warp is sharper only beside others.
    """
    own = as_augmentation(pipeline, None, "train")
    by_rule, measured = own.translated(), verified(own)
    unequal = {claim.key.partition(".")[0] for claim in by_rule.lines if claim.verdict != "equal"}
    for line in measured.lines:  # those of one container are measured as one
        is_unequal = line.key.partition(".")[0] in unequal or is_sharper_together(line)
        assert is_unequal == (line.verdict != "equal"), (pipeline, line)
        assert "Measured:" in line.note or line.verdict == "missing", (pipeline, line)
    return [line.verdict for line in measured.lines]


def is_sharper_together(line):
    """The libraries resample after each warp, and augviz once for all that are in a row."""
    is_warp = {"affine", "rotate"} & set(line.ops)
    return bool(is_warp and re.search("together with the others.* the fine detail", line.note))


def is_equal(pipeline, **options):
    own = as_augmentation(pipeline, None, "train")
    translation = own.translated()
    assert {line.verdict for line in translation.lines} == {"equal"}, translation.lines
    found = difference(own, Policy.from_dict(translation.document), **options)
    assert found.agrees, (pipeline, found.words)


def case_random_pipelines_of_albumentations():
    assert sum(holds(pipelines.albumentations(seed)).count("equal") for seed in range(4)) >= 6


def case_random_pipelines_of_torchvision():
    assert sum(holds(pipelines.torchvision(seed)).count("equal") for seed in range(4)) >= 6


def case_steps_keep_their_order():
    is_equal(A.Compose([A.Downscale((0.25, 0.25), p=1), A.CenterCrop(40, 40)]))
    is_equal(T.Compose([T.RandomEqualize(1), T.CenterCrop(40)]))
    is_equal(T.Compose([T.Resize((16, 16)), T.Resize((48, 48))]))
    crop, erase = v2.RandomResizedCrop(48), v2.RandomErasing(1, (0.2, 0.3))
    turn = v2.RandomRotation((40, 40), 2, fill=200)
    is_equal(v2.Compose([v2.ToImage(), crop, erase, turn]), labels=["masks"])
    is_equal(v2.Compose([v2.ToImage(), v2.RandomResizedCrop(48, (0.6, 1)), erase, turn]))


def case_a_box_that_torchvision_brings_back_is_a_difference():
    """It flattens a box that a crop removes, and a turn gives that line an area again."""
    crop, erase = v2.RandomResizedCrop(48, (0.05, 0.15)), v2.RandomErasing(1)
    pipeline = v2.Compose([v2.ToImage(), crop, erase, v2.RandomRotation((40, 40), 2)])
    turn = verified(as_augmentation(pipeline, None, "train")).lines[-1]
    assert turn.verdict == "near" and re.search("together.* a box's edge", turn.note), turn


def case_warps_in_a_row_are_near_together():
    pipeline = v2.Compose([v2.RandomResizedCrop(48), v2.RandomRotation((40, 40), 2, fill=200)])
    crop, turn = verified(as_augmentation(pipeline, None, "train")).lines
    assert crop.verdict == "equal" and turn.verdict == "near" and is_sharper_together(turn), turn


def case_arguments_keep_their_meaning():
    is_equal(v2.RandomRotation((30, 30), 2))
    is_equal(A.Compose([A.RGBShift((0.2, 0.2), (0, 0), (-0.1, -0.1), p=1)]))
    either = A.OneOrOther(A.InvertImg(p=1), A.VerticalFlip(p=1), p=0.2)
    is_equal(A.Compose([A.OneOf([either, A.ToGray(p=1)], p=1)]))
    is_equal(A.Compose([A.RandomOrder([A.InvertImg(p=1), A.ToGray(p=1)], n=1)]))


def case_near_comes_with_its_difference():
    (line,) = verified(as_augmentation(A.Compose([A.Resize(30, 30, 0)]), None, "train")).lines
    assert line.verdict == "near" and "levels on average" in line.note


def case_a_rule_that_is_wrong_is_overruled():
    flip = v2.RandomHorizontalFlip(1)
    flip.forward = v2.RandomVerticalFlip(1).forward
    pipeline = v2.Compose([v2.RandomInvert(1), flip])
    lines = verified(as_augmentation(pipeline, None, "train")).lines
    assert [line.verdict for line in lines] == ["equal", "near"]


def case_a_wrong_chance_or_range_is_noticed():
    for theirs, step in (
        (v2.RandomHorizontalFlip(0.5), {"op": "horizontal_flip", "p": 0.1}),
        (v2.ColorJitter(0.5), {"op": "brightness", "factor": [0.8, 1.2]}),
    ):
        own = as_augmentation(theirs, None, "train")
        assert not difference(own, Policy.preset("none", steps=[step])).agrees
