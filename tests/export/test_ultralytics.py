"""Ultralytics' settings, there and back."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import policy, step

from augviz import Policy
from augviz.export.catalogue import EXPORTS
from augviz.interop.libraries.ultralytics.importing import SETTINGS
from augviz.interop.translating.files import translate_file
from augviz.policy.editing import with_step
from augviz.ui.shared.editor import ultralytics
from augviz.ui.shared.editor.outline import with_controls


def imported(settings):
    return Policy.from_dict(translate_file(yaml.safe_dump(settings).encode(), "a.yaml").document)


def exported(chosen):
    return yaml.safe_load(EXPORTS["ultralytics"].program(chosen, None))


def random_settings(seed):
    """Each is at one of its ends a third of the time."""
    rng, settings = np.random.default_rng(seed), {"imgsz": [320, 640][seed % 2]}
    for name, own in SETTINGS.items():
        steps = round(own.most / own.step)
        taken = rng.choice([0, steps, rng.integers(steps)], p=[0.25, 0.1, 0.65])
        settings[name] = round(float(taken * own.step), 6)
    del settings["erasing"]
    return settings | {"task": ["detect", "segment"][seed // 2 % 2]}


@pytest.mark.parametrize("seed", range(40))
def test_the_numbers_come_back(seed):
    given = random_settings(seed)
    back = exported(chosen := imported(given))
    assert {key: back[key] for key in given.keys() - {"task"}} == {
        key: given[key] for key in given.keys() - {"task"}
    }
    assert imported(back) == chosen and not EXPORTS["ultralytics"].gaps(chosen)


@pytest.mark.parametrize("table", ["randaugment", "augmix", None])
def test_those_for_classification_come_back(table):
    given = {"task": "classify", "imgsz": 224, "scale": 0.6, "fliplr": 0.3, "erasing": 0.2}
    given |= {"auto_augment": table} | ({} if table else {"hsv_h": 0.1, "hsv_s": 0.5, "hsv_v": 0.2})
    assert exported(imported(given)).items() >= given.items()


def test_what_it_cannot_express_is_named(augviz_command):
    steps = step("rotate", degrees=[-5, 20]), step("blur"), step("horizontal_flip", p=0.25)
    policy(*steps, size=[320, 480], normalize="imagenet").save("own.json")
    status, _, said = augviz_command(
        "export", "--policy", "own.json", "--to", "ultralytics", "-o", "a.yaml"
    )
    settings = yaml.safe_load(text := Path("a.yaml").read_text())
    assert status == 0 and settings.items() >= {"degrees": 20, "fliplr": 0.25, "mosaic": 0}.items()
    for words in ("Rotate (step 1) becomes degrees", "nothing like Blur", "squares", "from 0 to 1"):
        assert words in said and words in text
    assert "flip" not in said


@pytest.mark.parametrize("seed", range(6))
def test_each_slider_sets_its_own_number_and_keeps_a_step_that_was_added(seed):
    chosen = with_step(imported(random_settings(seed)), "blur")[0]
    for control in ultralytics.controls_of(chosen):
        value = round(SETTINGS[control.label].most * 0.4, 6)
        assert control.value == [(before := exported(chosen))[control.label]]
        chosen = with_controls(chosen, {control.id: [value]}, chosen.size)
        assert exported(chosen) == before | {control.label: value}
    assert [each.op.name for each in chosen.steps].count("blur") == 1
    assert not ultralytics.controls_of(Policy.preset("deit"))
