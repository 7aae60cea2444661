"""Ops that turn one class into another, and what a probe concludes about a policy."""

import json
from collections import Counter

import numpy as np
import pytest
from helpers import policy, step
from known_tasks import weaves

from augviz.ops import OPS
from augviz.sizes import Size
from augviz.tuning.probe import findings, probe_file
from augviz.tuning.probe.class_swaps import moves_in
from augviz.tuning.probe.conclusion import conclusion
from augviz.tuning.probe.probe import Measurement, ProbeResult, _each_step_of, at_each_strength
from augviz.tuning.probe.verdicts import Baseline, Kept, KeptShares, ProbeScores

SIZE = Size(224, 224)


def test_a_transposed_weave_is_harmful_though_a_head_relearns_it(augviz_command, tmp_path):
    policy(step("transpose", p=0.5), step("horizontal_flip", p=0.5)).save("own.json")
    ops = [f"--op={name}" for name in ("transpose", "rotate90", "horizontal_flip")]
    given = "probe", str(weaves(tmp_path / "weave", 300, 32)), "--policy=own.json", "--epochs=20"
    found = json.loads(augviz_command(*given, *ops, "--json")[1])
    (transposed,), swap = found["cells"]["transpose"], {"across": "down", "down": "across"}
    assert transposed["kept"][0] < 0.05 and transposed["relearnt"][0] > 0.5
    assert (found["harmful"], found["harmless"]) == (["transpose", "rotate90"], ["horizontal_flip"])
    # A quarter turn, and the policy's transpose, swap only some of the images.
    for cell in (transposed, found["cells"]["rotate90"][-1], found["cells"]["policy"][0]):
        assert (cell["verdict"], cell["becomes"]) == ("harmful", swap)
    assert found["remedies"] == ["Switch off Transpose"]
    assert found["conclusion"] == "Your policy harms your labels, because of Transpose."
    text = findings.to_text(found)
    assert "“across” into “down”" in text and "turns 0 to 3" in text and "Extreme" not in text


@pytest.mark.parametrize(
    ("answers", "moved"),
    [
        ("b a", "ab ba"),
        ("b c a", "ab bc ca"),
        ("b a d d", "ab ba"),
        ("b b c", "ab"),
        ("b c c d", "ab bc"),
        ("b b", ""),
        ("c c c", ""),
        ("c c c d", ""),
        ("b b abc", ""),
        ("ab ab", ""),
        ("a b c", ""),
    ],
)
def test_a_move_is_told_from_a_collapse_and_from_guessing(answers, moved):
    """Each word holds the answers for one class: a, b, c and d."""
    given = {name: Counter(30 * own) for name, own in zip("abcd", answers.split(), strict=False)}
    assert [move.source + move.target for move in moves_in(given)] == moved.split()


def test_three_images_are_too_few_to_show_a_swap():
    assert not moves_in({"a": Counter("bbb"), "b": Counter("aaa")})


def scores(kept, relearnt=None, reach=0.05, failures=None):
    def shares(share):
        return KeptShares(own := Kept(share, max(0, share - reach), share + reach), [own, own])

    return ProbeScores(40, shares(kept), relearnt and shares(relearnt), failures or {})


def probed(own, whole, steps=(), **ops):
    classes = [{"name": name, "images": 20, "accuracy": 1.0} for name in "ab"]
    clean = Baseline("accuracy", 1, classes, {"a": [*range(20)], "b": [*range(20, 40)]})
    rows = {"policy": [Measurement(own, own, whole)]}
    for name, row in ops.items():
        rows[name] = [
            Measurement(p, p, f) for p, f in zip(at_each_strength(OPS[name]), row, strict=True)
        ]
    parts = zip(_each_step_of(own).items(), steps, strict=False)
    alone = {key: Measurement(part, part, each) for (key, part), each in parts}
    return ProbeResult("judge", "words", None, np.arange(40), clean, rows, [], alone)


def test_a_harmful_policy_is_called_so_before_any_op_is_measured():
    own, bad, good = policy(step("hue"), step("blur", sigma=10)), scores(0.3, 0.4), scores(1)
    found = conclusion(result := probed(own, bad, [good, bad]), own, SIZE)
    assert found.sentence == "Your policy harms your labels, because of Blur."
    assert [remedy.words for remedy in found.needed] == ["Switch off Blur"]
    after = conclusion(result, found.needed[0].change(own), SIZE)
    assert after.is_stale and not after.remedies and "run the probe again" in after.sentence


def test_a_suspect_step_does_not_overrule_an_unclear_policy():
    own, suspect = policy(step("invert", p=0.2)), scores(0.3, 0.6, reach=0.3)
    result = probed(own, scores(0.88, 1, reach=0.2), invert=[suspect])
    found = conclusion(result, own, SIZE)
    assert found.verdict == result.verdict(result.rows["policy"][0]) == "unclear"
    assert found.sentence == (
        "There are too few images to tell whether your policy does harm, "
        "but take a closer look at Invert."
    )
    assert [remedy.words for remedy in found.needed] == ["Switch off Invert"]


def test_a_step_that_is_worse_than_the_whole_policy_is_reported_with_both_verdicts():
    own = policy(step("invert", p=0.05))
    suspect = conclusion(probed(own, scores(1), invert=[scores(0.3, 0.6, reach=0.3)]), own, SIZE)
    assert suspect.sentence == "Your policy as a whole is rated “harmless”, but Invert may do harm."
    harmful = conclusion(probed(own, scores(1), invert=[scores(0.3, 0.4)]), own, SIZE)
    assert harmful.sentence == "Your policy harms your labels, because of Invert."
    assert "That alone is rated “harmless”" in harmful.reasons[0]


def test_sixteen_images_are_too_few_to_recommend_an_op():
    own, recovered = policy(step("solarize")), scores(0.6, 1, reach=0.2)
    assert recovered.verdict == "worth training on"
    result = probed(own, recovered._replace(images=16))._replace(ids=np.arange(16))
    found = conclusion(result, own, SIZE)
    assert found.verdict == "unclear" and found.sentence.startswith("There are too few images")
    assert "only 16 held-out images" in found.reasons[1]


def test_steps_that_harm_only_together_get_a_remedy():
    own = policy(step("hue"), step("blur"))
    result = probed(own, scores(0.3, 0.4), [scores(0.85, 1), scores(0.95)])
    (remedy,) = conclusion(result, own, SIZE).needed
    assert remedy.words == "Switch off Hue" and "only together" in remedy.reason


def test_a_harmful_crop_is_not_blamed_on_the_steps_beside_it():
    own = policy(step("random_crop", size=[8, 8]), step("horizontal_flip", p=0.5))
    bad = scores(0.3, 0.4)
    found = conclusion(probed(own, bad, [bad, bad]), own, SIZE)
    assert found.sentence == "Your policy harms your labels." and not found.remedies
    assert found.reasons[1].startswith("With only Random crop")


@pytest.mark.parametrize("relearnt", [None, 0.6, 0.8, 0.95])
def test_a_step_that_keeps_a_third_has_a_remedy_whatever_its_verdict(relearnt):
    own, low = policy(step("blur", sigma=10)), scores(0.31, relearnt, reach=0.2)
    result = probed(own, low, [low], blur=[scores(1), scores(0.95), low, low])
    assert [each.words for each in conclusion(result, own, SIZE).remedies] == [
        "Cap Blur at 3 pixels"
    ]


def test_ops_are_listed_from_the_worst_down_by_their_worst_strength():
    good, bad, unsure = scores(1), scores(0.3, 0.4), scores(0.3, 0.6, reach=0.3)
    ops = {"equalize": [good], "invert": [unsure], "grayscale": [scores(0.88, 1, reach=0.2)]}
    found = findings.findings(probed(policy(), good, hue=[good, bad, good, good], **ops))
    assert [(group["verdict"], *group["ops"]) for group in found["groups"]] == [
        ("harmful", "hue"),
        ("maybe harmful", "invert"),
        ("unclear", "grayscale"),
        ("harmless", "equalize"),
    ]


def test_a_swap_is_found_in_a_probe_that_an_earlier_release_saved(tmp_path, monkeypatch):
    swapped = scores(0, 1, failures={row: "ba"[row // 20] for row in range(40)})
    own = policy(step("transpose"))
    saved = probe_file.FinishedProbe(own, SIZE, probed(own, swapped, transpose=[swapped]), "")
    with monkeypatch.context() as earlier:
        earlier.setattr(probe_file, "VERSION", 1)
        probe_file.write(tmp_path / "old", saved)
    opened = probe_file.read(tmp_path / "old")
    assert findings.findings(opened.probed)["harmful"] == ["transpose"]
    whole = opened.probed._replace(steps={"1": opened.probed.rows["policy"][0]})
    probe_file.write(tmp_path / "new", opened._replace(probed=whole))
    assert probe_file.read(tmp_path / "new").probed[4:] == whole[4:]
