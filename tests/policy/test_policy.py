import json
import pickle
import random

import pytest
from helpers import policy, run_python, step

import augviz
from augviz import Policy, PolicyError
from augviz.ops import OPS
from augviz.policy import editing
from augviz.policy.editing import with_step
from augviz.policy.policy import parse, to_text
from augviz.policy.presets import PRESETS, STARTER
from augviz.policy.words import describe_steps
from augviz.sizes import Size

START = Policy.from_dict(STARTER)


def ids(chosen):
    return [each.id for each in chosen.steps]


@pytest.mark.parametrize("name", PRESETS)
def test_a_policy_survives_its_file_and_pickling(name, tmp_path):
    original = Policy.preset(name)
    original.save(tmp_path / "p.json")
    assert Policy.load(tmp_path / "p.json") == original == pickle.loads(pickle.dumps(original))
    assert original.to_dict() == {"version": 3, **PRESETS[name]}


@pytest.mark.parametrize(
    ("version", "given", "written"),
    [
        (1, {"size": [8, 9]}, [8, 9]),
        (1, {"size": [8, 9], "source_size": None}, [8, 9]),
        (1, {"size": [8, 9], "source_size": [20, 20]}, [20, 20]),
        (1, {"size": [8, 9], "source_size": "native"}, "native"),
        (1, {}, None),
        (2, {"size": [8, 9]}, None),
    ],
)
def test_version_1_gets_the_source_size_that_it_implied(version, given, written):
    saved = Policy.from_dict({"version": version, "steps": [], **given}).to_dict()
    assert (saved["version"], saved.get("source_size")) == (3, written)


def test_every_key_is_kept():
    document = {
        "version": 3,
        "geometry_first": True,
        "size": [8, 9],
        "source_size": "native",
        "flip_pairs": [[1, 2]],
        "mask_fill": 0,
        "min_visibility": 0.5,
        "normalize": {"mean": [0.5], "std": [0.25]},
        "steps": [step("zoom", id="é", enabled=False, factor={"exp": True, "spread": 0.2})],
    }
    assert json.loads(to_text(Policy.from_dict(document))) == document


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    assert parse(to_text(START).replace("\n", "\r\n").encode(encoding)) == START


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("invert"), step("rotat")], "Step 2: unknown op 'rotat'. Did you mean 'rotate'?"),
        (
            [step("rotate", degree=5)],
            "Step 1 (rotate): unknown key 'degree'. Did you mean 'degrees'?",
        ),
        ([step("rotate", degrees=720)], "'degrees' must be a number from -360 to 360"),
        ([step("rotate", degrees="5")], "'degrees' must be"),
        ([step("rotate", degrees=True)], "'degrees' must be"),
        ([step("rotate", degrees=float("nan"))], "'degrees' must be"),
        ([step("rotate", degrees=[9, 1])], "low is above high"),
        ([step("rotate", degrees={"sigma": 1})], "sigma"),
        ([step("rotate", p=2)], "'p' must be a number from 0 to 1; got 2."),
        ([step("central_crop", side=0)], "'side' must be"),
        ([step("posterize", bits=2.5)], "a whole number"),
        ([step("pad", size=[9, 9], offset=[-1, 0])], "'offset' must be"),
        ([step("pad", size=[4, 9])], "'size' must be at least [8, 8]"),
        ([step("random_crop", size=[9, 9])], "'size' must be at most [8, 8]"),
        ([step("resize")], "'size' is missing"),
        ([step("rand_augment", magnitude=11)], "from 0 to 10 on the increasing table"),
        ([step("rand_augment", ops=["shear"])], "Did you mean 'shear_"),
        ([step("one_of", steps=[step("blur", sigma=-1)])], "Step 1.1 (blur): 'sigma'"),
        ([step("one_of", steps=[step("blur")], selected=1)], "'selected' must be from 0 to 0"),
        ([step("one_of", steps=[step("blur")], weights=[1, 2])], "'weights' must be"),
        ([step("one_of", steps=[step("blur"), step("resize", size=[4, 4])])], "one size"),
        ([step("blur", id="a"), step("invert", id="a")], "an earlier step has the 'id'"),
        (["rotate"], "must be an object"),
        ([step("invert")] * 65, "at most 64"),
    ],
)
def test_a_bad_step_is_named_with_what_is_allowed(steps, message):
    with pytest.raises(PolicyError) as error:
        policy(*steps, size=[8, 8])
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 4, "steps": [], "new": 1}', "upgrade"),
        ('{"steps": []}', "'version' is missing"),
        ('{"version": 1}', "'steps' is missing"),
        ('{"version": 1, "steps": [], "sise": [1, 1]}', "Did you mean 'size'"),
        ('{"version": 1, "steps": [], "size": [9000, 1]}', "from 1 to 8192"),
        ('{"version": 1, "steps": [], "steps": []}', "stands twice"),
        ('{"version": 1,\n"steps": [],}', "line 2"),
        ("[]", "must be an object"),
        (b"\xff\xd8\xff\xe0 photo", "UTF-8"),
        pytest.param("[" * 100_000, "cannot be read", id="deep"),
        pytest.param(" " * 2_000_000, "at most 1 MB", id="large"),
    ],
)
def test_a_bad_file_names_its_cause(content, message):
    with pytest.raises(PolicyError, match=message):
        parse(content)


def test_any_value_anywhere_is_taken_or_refused_cleanly():
    rng = random.Random(0)
    junk = [
        None,
        True,
        -1,
        0,
        0.5,
        1e400,
        10**400,
        "",
        "x",
        [],
        [1],
        [1, 2],
        [[]],
        {},
        {"a": 1},
        {"mean": 1},
    ]
    outcomes = set()
    for _ in range(3000):
        name = rng.choice(list(OPS))
        key = rng.choice([*OPS[name].params, "p", "id", "enabled", "op"])
        settings = {
            rng.choice(["size", "fit", "normalize", "flip_pairs", "version"]): rng.choice(junk)
        }
        try:
            taken = policy(
                {"op": name, key: rng.choice(junk)}, **settings if rng.random() < 0.2 else {}
            )
        except PolicyError:
            outcomes.add("refused")
        else:
            outcomes.add("taken")
            assert parse(to_text(taken)) == taken
    assert outcomes == {"taken", "refused"}


def test_edits_keep_every_steps_id():
    added, new = editing.with_step(START, "rotate")
    assert ids(added)[-2:] == ["rotate-2", "mixup-1"]
    moved = editing.with_step_moved(added, new, -9)
    assert ids(parse(to_text(moved))) == ["rotate-2", *ids(START)]
    assert ids(editing.without_step(moved, moved.steps[2]))[:3] == [
        "rotate-2",
        "horizontal_flip-1",
        "crop-1",
    ]


def test_an_edit_of_a_step_that_has_gone_touches_no_other():
    shorter = editing.without_step(START, START.steps[1])
    with pytest.raises(augviz.PolicyError, match="no longer in the policy"):
        editing.without_step(shorter, START.steps[1])


def test_a_policy_loads_validates_and_is_linted_without_tensorflow(tmp_path):
    program = """
        import sys, augviz, pytest
        from augviz.ops import OPS
        from augviz.policy.editing import with_step
        from augviz.policy.lint import lint
        from augviz.policy.presets import PRESETS
        from augviz.sizes import Size

        every = [augviz.Policy.preset(name) for name in [*PRESETS, "rand-m9-inc0"]]
        for policy in every + [with_step(every[0], name)[0] for name in OPS]:
            policy.save("policy.json")
            assert augviz.Policy.load("policy.json") == policy
            if not any(step.resizes for step in policy.steps):
                lint(policy, Size(400, 500), has_keypoints=True)
        with pytest.raises(augviz.PolicyError):
            augviz.Policy.preset("none", fill=-1)
        print(sorted({"tensorflow", "keras"} & set(sys.modules)))
    """
    assert run_python(program, tmp_path) == "[]\n"


def test_weights_and_the_selected_branch_follow_their_steps():
    chosen = policy(step("one_of", steps=[step("blur"), step("noise")], weights=[1, 3], selected=1))
    moved = editing.with_step_moved(chosen, editing.step_at(chosen, "1.2"), -1)
    grown, _ = editing.with_step(moved, "invert", moved.steps[0])
    document = grown.to_dict()["steps"][0]
    assert (document["weights"], document["selected"]) == ([3, 1, 2], 0)
    assert (
        "selected"
        not in editing.without_step(grown, editing.step_at(grown, "1.1")).to_dict()["steps"][0]
    )


@pytest.mark.parametrize("name", OPS)
def test_every_op_can_be_added_to_the_starter(name):
    added, new = editing.with_step(START, name)
    assert editing.step_at(added, new.key).op is OPS[name]


def test_another_table_takes_what_it_can_of_the_magnitude_and_ops():
    chosen = policy(
        step("rand_augment", table="torchvision", magnitude=20, ops=["identity", "rotate"])
    )
    (document,) = editing.with_table(chosen, chosen.steps[0], "timm").to_dict()["steps"]
    assert (document["magnitude"], document["ops"]) == (10, ["rotate"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rand-m9-mstd0.5-inc1", {"num_layers": 2, "magnitude": 9, "magnitude_std": 0.5}),
        (" RAND-inc1-n3-M7.5 ", {"num_layers": 3, "magnitude": 7.5, "magnitude_std": 0}),
        ("rand-m8-mstd101-inc1", {"num_layers": 2, "magnitude": 8, "up_to_magnitude": True}),
    ],
)
def test_a_timm_string_is_a_preset(text, expected):
    (only,) = Policy.preset(text).to_dict()["steps"]
    assert only == {"op": "rand_augment", "table": "timm", **expected}


def test_a_timm_string_without_inc1_has_timms_own_table():
    assert Policy.preset("rand-m9").to_dict()["steps"][0]["table"] == "timm_classic"


@pytest.mark.parametrize("text", ["rand-m9-w0", "rand-m15-inc1", "rand-p0.3-inc1", "rand-m"])
def test_a_timm_string_that_has_no_equal_is_refused(text):
    with pytest.raises(PolicyError, match="Cannot import the timm string"):
        Policy.preset(text)


def test_a_misspelt_steps_is_named():
    with pytest.raises(PolicyError, match=r"'setps'.*'steps'"):
        Policy.from_dict({"version": 2, "setps": []})


@pytest.mark.parametrize("mix", [step("mixup", alpha=0), step("one_of", steps=[step("cutmix")])])
def test_a_new_step_comes_before_any_mix(mix):
    assert with_step(policy(mix), "aug_mix")[1].key == "1"


def test_branches_that_can_never_run_are_not_described():
    branches = [step("invert"), step("blur"), step("equalize")]
    for choice, names in [({"weights": [1, 0, 1]}, 2), ({"selected": 1}, 1)]:
        (one,) = describe_steps(policy(step("one_of", steps=branches, **choice)), Size(8, 8))
        assert len(one.branches) == names
