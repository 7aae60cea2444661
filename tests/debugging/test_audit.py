"""The audit: planted faults, its measures against oracles, and its figures."""

import csv
import io
from itertools import islice

import numpy as np
import pytest
from folders import coco, made, palette_png, pets
from helpers import photos, policy, step
from scipy import stats

import augviz
from augviz.data.samples import Sample
from augviz.data.sources.opening import open_path
from augviz.debugging import flags
from augviz.debugging.audit import results
from augviz.debugging.audit.flag_counts import Group
from augviz.debugging.audit.run import Audit, Scope
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.editing import without_mixes

MILD = [step("horizontal_flip", p=0.5), step("rotate"), step("crop", p=0.8)]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return pets(tmp_path_factory.mktemp("pets"))


def result_of(chosen, images):
    rows = [Sample(image, id=number) for number, image in enumerate(images)]
    return PolicyPipeline(chosen, rows[0].size).run(rows, 0)


def audit_of(chosen, collection, scope):
    return Audit(PolicyPipeline.on(chosen, collection), collection, scope)


def audited(collection, *steps, draws=1000, limits=None, **settings):
    audit = audit_of(
        policy(*steps, **settings), collection, Scope(0, None, draws, flags.thresholds(limits))
    )
    list(audit.run())
    return results.results(audit)


def named(groups, name):
    return next(group for group in groups if group["name"] == name)


def is_likely(count, trials, chance):
    return stats.binomtest(count, trials, chance).pvalue > 0.001


@pytest.mark.parametrize(
    ("planted", "flag"),
    [
        (step("brightness", factor=0.02), "crushed"),
        (step("solarize_add", addition=255, threshold=256), "blown_out"),
        (step("contrast", factor=0.05), "blank"),
        (step("zoom", factor=0.3), "mostly_fill"),
    ],
)
def test_a_rare_fault_is_found_at_its_rate_and_blamed(collection, planted, flag):
    found = audited(collection, *MILD, planted | {"p": 0.02}, step("hue"))
    assert found["samples"] == 6000 and is_likely(found["counts"][flag], 6000, 0.02)
    assert named(found["by_op"], planted["op"])["flags"][flag] > 0.95
    assert named(found["by_op"], "rotate")["flags"][flag] == found["flags"][flag]
    assert {each["blame"] for each in found["worst"] if flag in each["flags"]} == {planted["op"]}


def test_a_fault_of_two_ops_is_found_as_a_pair(collection):
    both = step("zoom", factor=0.8, p=0.1), step("invert", p=0.5), step("translate", x=0.4, p=0.2)
    found = audited(collection, *both, limits={"mostly_fill": 0.52})
    assert is_likely(found["counts"]["mostly_fill"], 6000, 0.02)
    pair = found["by_pair"][0]
    assert (pair["name"], pair["faulty"], pair["apart"]["faulty"]) == ("zoom + translate", 1, 0)
    assert [each["name"] for each in found["by_pair"] if each["telling"]] == ["zoom + translate"]
    assert all(
        "zoom" in each["reason"] and "translate" in each["reason"] for each in found["worst"]
    )


def test_one_op_of_a_table_drawn_twice_is_a_pair(collection):
    table = step("rand_augment", magnitude=8, ops=["translate_x", "sharpness", "saturation"])
    found = audited(collection, table)
    assert is_likely(found["counts"]["mostly_fill"], 6000, 1 / 18)  # and the same way both times
    assert found["by_pair"][0]["name"] == "rand_augment/translate_x twice"
    assert found["worst"][0]["blame"] == "translate"


def test_the_worst_can_be_made_again_by_apply_and_a_partner_is_blamed(collection):
    steps = step("brightness", factor=0, p=0.02), step("mixup", alpha=0.1)
    found = audited(collection, *steps)
    sources = {photo.id: collection.picture(photo) for photo in collection.photos}
    for each in found["worst"]:
        ids = [*each["partner_ids"], each["id"]]
        batch = np.stack([sources[id] for id in ids])
        assert (
            np.max(augviz.apply(policy(*steps), batch, seed=0, epoch=each["epoch"], ids=ids)[1])
            < 20
        )
    assert {each["blame"] for each in found["worst"]} == {"brightness"}
    assert {each["where"] for each in found["worst"]} == {"step 1", "step 1 of the partner"}


def test_pairs_of_harmless_ops_do_not_tell(collection):
    found = audited(collection, step("zoom", factor=0.3, p=0.2), step("rand_augment", magnitude=1))
    assert len(found["by_pair"]) > 100
    assert not any("faulty" in pair["telling"] for pair in found["by_pair"])


def test_a_fault_that_a_blend_dilutes_is_counted_unmixed(collection):
    chosen = policy(step("brightness", factor=0, p=0.02), step("mixup", alpha=4))
    audit = audit_of(without_mixes(chosen), collection, Scope(0, None, 1000))
    list(audit.run())
    assert is_likely(results.statistics(audit)["counts"]["crushed"], 6000, 0.02)


def test_a_box_under_cutmix_is_blamed_on_it_and_not_on_what_moved_it_there(tmp_path):
    files = {"a.png": photos()[0], "a.json": coco({"bbox": [10, 6, 4, 6]})}
    steps = step("horizontal_flip"), step("cutmix")
    found = audited(open_path(made(tmp_path, files)), *steps, draws=200)
    assert {each["blame"] for each in found["worst"]} == {"cutmix"}
    assert all("of the boxes are lost" in each["reason"] for each in found["worst"])


def test_flags_are_relative_to_the_source(tmp_path):
    flat = {f"{level}.png": np.full((24, 36, 3), level, np.uint8) for level in (0, 128, 255)}
    assert audited(open_path(made(tmp_path, flat)), *MILD, fill=0, draws=100)["faulty"] == 0


def test_unchanged_is_counted_and_is_no_fault(collection):
    found = audited(collection, step("invert", p=0.25))
    assert found["counts"]["unchanged"] == 6000 - named(found["by_op"], "invert")["samples"]
    assert all("unchanged" not in each["flags"] for each in found["worst"])


@pytest.mark.parametrize("kind", ["box", "joint", "mask"])
def test_a_lost_object_is_flagged_and_blamed(tmp_path, kind):
    mask = np.zeros((24, 36))
    mask[6:12, 30:34] = 1
    wide = {"bbox": [1, 1, 34, 22], "keypoints": [32, 9, 2]}
    files = {
        "box": {"a.png": photos()[0], "a.json": coco({"bbox": [30, 6, 4, 6]})},
        "joint": {"a.png": photos()[0], "a.json": coco(wide, keypoints=["nose"])},
        "mask": {"images/a.png": photos()[0], "masks/a.png": palette_png(mask)},
    }
    steps = step("invert", p=0.5), step("translate", x=0.25, p=0.1)
    found = audited(open_path(made(tmp_path, files[kind])), *steps)
    assert found["counts"]["object_lost"] == named(found["by_op"], "translate")["samples"] > 50
    assert {each["blame"] for each in found["worst"] if "object_lost" in each["flags"]} == {
        "translate"
    }


def test_labels_that_a_policy_cannot_carry_are_said_to_be_left_out(tmp_path):
    files = {"images/a.png": photos()[0], "masks/a.png": palette_png(np.eye(24, 36))}
    found = audited(open_path(made(tmp_path, files)), step("aug_mix"), draws=5)
    assert not found["judged_labels"] and "AugMix" in found["notes"][0]


@pytest.mark.parametrize(
    "steps",
    [
        [
            step("zoom", factor=[0.5, 2]),
            step("crop"),
            step("translate", x=[-0.5, 0.5]),
            step("perspective"),
        ],
        [
            step("cutout"),
            step("rand_augment", magnitude=10, table="classic", translate_const=20, cutout_const=8),
        ],
        [
            step("pad", size=[40, 40], p=0.5),
            step("random_crop", size=[24, 36], padding=6),
            step("cutmix"),
        ],
    ],
    ids=["warps", "table", "canvas"],
)
def test_coverage_agrees_with_the_valid_map(steps):
    chosen, images = (
        policy(*steps, fit="pad", source_size=[24, 36], size=[30, 30]),
        photos(rows=100),
    )
    found = np.mean(result_of(chosen, images).coverage(), axis=(1, 2))
    valid = np.mean(augviz.apply(chosen, images, seed=0, extras=["valid"])["valid"], axis=(1, 2))
    assert valid.std() > 0.05 and np.abs(found - valid).max() < 1e-6


def test_coverage_weighs_blends_as_they_do_a_white_image():
    chosen = policy(step("translate", x=[-0.8, 0.8]), step("mixup"), fill=0)
    white = np.full([50, 24, 36, 3], 255, np.uint8)
    found = np.mean(result_of(chosen, white).coverage(), axis=(1, 2))
    shown = np.mean(augviz.apply(chosen, white, seed=0), axis=(1, 2, 3)) / 255
    assert np.abs(found - shown).max() < 0.01


def test_each_op_of_a_table_is_counted(collection):
    found = audited(collection, step("rand_augment", num_layers=1, ops=["invert", "rotate"]))
    counts = [row["samples"] for row in found["by_op"] if "invert" in row["name"]]
    assert len(counts) == 1 and is_likely(counts[0], 6000, 0.5)


def test_intervals_are_wilsons():
    for count, total in ((0, 50), (3, 1000), (40, 40), (500, 1000)):
        expected = stats.binomtest(count, total).proportion_ci(method="wilson")
        assert Group("", total, np.array([count])).intervals[0] == pytest.approx(expected, abs=1e-6)


def test_what_was_drawn_follows_its_distribution(collection):
    found = audited(collection, *MILD, step("mixup", alpha=0.4))
    assert is_likely(named(found["by_op"], "crop")["samples"], 6000, 0.8)
    crop, mix = found["drawn"]
    sides = np.sqrt(np.linspace(0, 1, 21)).clip(0.6)
    assert (
        np.abs(np.divide(crop["counts"], sum(crop["counts"])) - np.diff(sides) / 0.4).max() < 0.015
    )
    expected = 6000 * np.diff(stats.beta(0.4, 0.4).cdf(np.linspace(0, 1, 21)))
    assert mix["expected"] == pytest.approx(expected, abs=0.01)
    assert stats.chisquare(mix["counts"], expected).pvalue > 0.001


def test_classes_are_counted_apart_and_stay_text_in_a_spreadsheet(tmp_path):
    files = {"=1+1/a.png": photos()[0] // 8, "dog/b.png": photos()[0] // 2 + 127}
    found = audited(open_path(made(tmp_path, files)), step("brightness", factor=0.3), draws=10)
    assert [(each["name"], each["flags"]["crushed"]) for each in found["by_class"]] == [
        ("=1+1", 1),
        ("dog", 0),
    ]
    rows = list(csv.DictReader(io.StringIO(results.to_csv(found))))
    assert {row["name"] for row in rows if "1+1" in row["name"]} == {"'=1+1", "'=1+1/a.png"}
    assert {
        (r["count"], r["share"]) for r in rows if r["section"] == "all" and r["flag"] == "crushed"
    } == {("10", "0.5")}


def test_an_audit_that_is_stopped_keeps_what_it_has(collection):
    audit = audit_of(policy(step("brightness", factor=0, p=0.1)), collection, Scope(draws=10**6))
    assert results.results(audit)["samples"] == 0
    list(islice(audit.run(), 3))
    found = results.results(audit)
    assert not found["complete"] and 0 < found["samples"] < found["planned"] and found["worst"]


def test_a_sample_is_taken_and_a_damaged_file_is_passed_over(tmp_path):
    collection = pets(tmp_path)
    (tmp_path / collection.shuffled(3)[1].name).write_bytes(b"gone")
    audit = audit_of(policy(step("invert")), collection, Scope(seed=3, images=4, draws=5))
    list(audit.run())
    assert (audit.flag_counts.whole.samples, audit.planned, len(collection.skipped)) == (15, 15, 1)


@pytest.mark.parametrize("name", ["coco-instances", "cifar10-sample", "mask-folders"])
def test_a_mild_policy_on_real_photos_raises_almost_no_flags(corpus, name):
    audit = audit_of(
        policy(*MILD, step("brightness"), size=[96, 96]),
        open_path(corpus / name),
        Scope(images=500),
    )
    list(audit.run())
    assert audit.flag_counts.whole.samples >= 2000 and audit.flag_counts.whole.shares.max() < 0.01
