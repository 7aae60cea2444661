"""What a rule calls equal must be so when both sides run."""

import albumentations as A
import pipelines
from torchvision import transforms as T
from torchvision.transforms import v2

from augviz import Policy
from augviz.interop.measuring.comparing import difference
from augviz.interop.measuring.verifying import verified
from augviz.notebook.inputs import as_augmentation


def holds(pipeline):
    """The verdicts, once it is sure that measuring overrules no rule."""
    own = as_augmentation(pipeline, None, "train")
    by_rule, measured = own.translated(), verified(own)
    unequal = {claim.key.partition(".")[0] for claim in by_rule.lines if claim.verdict != "equal"}
    for line in measured.lines:  # those of one container are measured as one
        assert (line.key.partition(".")[0] in unequal) == (line.verdict != "equal"), (
            pipeline,
            line,
        )
        assert "Measured:" in line.note or line.verdict == "missing", (pipeline, line)
    return [line.verdict for line in measured.lines]


def is_equal(pipeline):
    own = as_augmentation(pipeline, None, "train")
    translation = own.translated()
    assert {line.verdict for line in translation.lines} == {"equal"}, translation.lines
    found = difference(own, Policy.from_dict(translation.document))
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
    is_equal(v2.Compose([v2.ToImage(), crop, erase, v2.RandomRotation((40, 40), 2, fill=200)]))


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
