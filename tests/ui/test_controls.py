"""The editor's controls: every parameter has one, and each sets what it shows."""

import numpy as np
import pytest
from helpers import first_page, policy, step

import augviz
from augviz.data.sources.opening import samples
from augviz.ops import OPS
from augviz.ops.params import Steps
from augviz.pictures.grid import Grid, View
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.editing import with_step
from augviz.policy.presets import PRESETS, PURPOSES
from augviz.sizes import Size
from augviz.ui.shared.editor.main_sliders import main_sliders
from augviz.ui.shared.editor.outline import alone, setting_controls, steps_of, with_controls
from augviz.ui.state.launch import Launch

SIZE = Size(224, 224)


def controls_of(chosen):
    listed = (each for own in steps_of(chosen) for each in own["controls"])
    return {each["id"]: each for each in listed}


def setting(chosen, name, value):
    id = next(id for id in controls_of(chosen) if id.endswith(f":{name}"))
    return with_controls(chosen, {id: value}, SIZE)


@pytest.mark.parametrize("name", OPS)
def test_every_parameter_has_a_control_that_holds_its_value(name):
    needed = dict(param.only_with for param in OPS[name].params.values() if param.only_with)
    chosen, _ = with_step(policy(), name, **needed)
    shown = steps_of(chosen)[0]["controls"]
    keys = {each["id"].partition(":")[2].partition(".")[0] for each in shown}
    assert keys == {"p"} | {k for k, own in OPS[name].params.items() if not isinstance(own, Steps)}
    for control in (each for each in shown if each["kind"] == "slider"):
        id, step_size = control["id"], control["step"]
        assert control["low"] <= control["min"] < control["max"] <= control["high"], id
        assert all(control["min"] - step_size < v <= control["max"] for v in control["value"]), id
        for end in ("min", "max"):
            values = [float(control[end])] * max(1, len(control["value"]))
            assert controls_of(with_controls(chosen, {id: values}, SIZE))[id]["value"] == values


def test_a_drawn_value_changes_form():
    chosen = setting(policy(step("zoom", factor=[0.8, 1.2])), "factor.form", "Distribution")
    chosen = setting(chosen, "factor.prob", [0.5])
    factor = chosen.to_dict()["steps"][0]["factor"]
    assert [factor[key] for key in ("mean", "spread", "prob")] == [1, 0.2, 0.5]
    assert "prob" not in str(controls_of(setting(chosen, "factor.rand_type", "gaussian")).keys())
    assert setting(chosen, "factor.form", "Fixed").steps[0].settings["factor"] == 1


def test_settings_can_be_set_and_cleared():
    def after(**values):
        given = {f":{key.replace('__', '.')}": value for key, value in values.items()}
        return with_controls(policy(size=[224, 224]), given, SIZE).to_dict()

    assert after(source_size__whole=False, source_size__width=[300.0])["source_size"] == [224, 300]
    assert after(output_range="-1, 1")["output_range"] == [-1, 1]
    assert "output_range" not in after(output_range="[-1, 1]", normalize="imagenet")
    assert "size" not in after(size__height=[])


@pytest.mark.parametrize("given", [True, "text", [], [1.0, 2.0, 3.0], ["a"], [1e308]])
def test_a_value_of_the_wrong_kind_is_taken_or_refused_in_words(given):
    chosen = policy(step("one_of", steps=[step("blur")]), step("rand_augment"), step("letterbox"))
    pair = augviz.Policy.preset("flying_chairs")
    for own in (chosen, pair):
        ids = [*controls_of(own), *(each.id for each in setting_controls(own, SIZE)), "no:such"]
        for id in ids[:30] + ids[-30:]:
            try:
                assert with_controls(own, {id: given}, SIZE).steps
            except augviz.PolicyError as error:
                assert str(error).endswith((".", "?"))


@pytest.mark.parametrize("name", sorted(set(PRESETS) - {"none", "flying_chairs"}))
def test_no_main_slider_of_a_preset_is_dead(name):
    chosen, batch = augviz.Policy.preset(name, size=[32, 32]), first_page()
    sliders = main_sliders(chosen, SIZE, None)
    assert sliders and name in PURPOSES
    for own in sliders:
        ends = ([own[end]] * len(own["value"]) for end in ("min", "max"))
        policies = (with_controls(chosen, {own["id"]: end}, SIZE) for end in ends)
        low, high = (augviz.apply(each, batch, seed=0)["images"] for each in policies)
        assert not np.array_equal(low, high), own["id"]


def test_a_step_that_is_off_leaves_the_main_sliders():
    chosen = policy(step("rand_augment", enabled=False), step("blur", sigma=1))
    assert [own["name"] for own in main_sliders(chosen, SIZE, None)] == [
        "Blur, sigma",
        "Blur, probability",
    ]


def test_a_branch_is_shown_alone():
    either = step("one_of", steps=[step("blur"), step("invert")], enabled=False)
    chosen = policy(step("noise"), either)
    images = np.stack([image[:20, :20] for image in first_page()["images"]])
    shown = alone(chosen, steps_of(chosen)[3]["address"])
    assert np.array_equal(augviz.apply(shown, images, seed=0), 255 - images)


def test_a_preset_leaves_no_size_behind_and_the_users_own_stays():
    document = Launch(policy(size=[96, 96]), samples()).document.starting_from("ultralytics")
    document = document.edited(with_step(document.policy, "blur")[0])
    assert document.policy.size == (640, 640)
    assert document.starting_from("flip_crop").policy.size == (96, 96)
    named = Launch(augviz.Policy.preset("ultralytics"), samples()).document
    assert named.starting_from("flip_crop").policy.size == (224, 224)


def test_the_grid_shows_each_view_as_apply_makes_it():
    chosen = policy(step("crop"), step("mixup"), size=[32, 32], views=3)
    grid = Grid(PolicyPipeline.on(chosen, samples()), samples(), View(count=12, views=3))
    batch = {key: values[:4] for key, values in first_page(seed=0).items()}
    expected = augviz.apply(chosen, batch, seed=0)["images"].reshape(3, 4, 32, 32, 3)
    assert np.array_equal(grid.augment().images, expected.swapaxes(0, 1).reshape(12, 32, 32, 3))
    assert grid.pages == 3
