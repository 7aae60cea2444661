"""Previews, captions, meanings and timings."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from helpers import distance, policy, step

import augviz
from augviz.analysis.chart import timings_chart
from augviz.analysis.meanings import magnitude_meaning, mix_meaning
from augviz.analysis.preview import Page, View, with_flip_pairs
from augviz.analysis.timings import measure
from augviz.bundled import SAMPLES
from augviz.data.collection import Filter
from augviz.data.opening import samples
from augviz.ops import OPS, Kind
from augviz.policy.policy import steps_of
from augviz.sizes import Size

SMALL = {"size": [24, 36]}


def test_a_preview_is_apply_on_the_files_themselves():
    chosen = policy(step("rotate"), **SMALL)
    page = Page(chosen, samples(), View(seed=4, page=1, count=2))
    assert [tile.photo for tile in page.tiles] == samples().shuffled(4)[2:4]
    for tile, shown in zip(page.tiles, page.augment()[0], strict=True):
        image = augviz.read_image(tile.photo.source.place)[None]
        assert distance(shown, augviz.apply(chosen, image, seed=4, ids=[tile.photo.id])[0]) == 0


def test_many_draws_are_one_photo_in_successive_epochs_with_other_partners():
    cat, chosen = samples().photos[3], policy(step("rotate"), **SMALL)
    page = Page(chosen, samples(), View(page=1, count=3, focus=cat.id))
    assert [(tile.photo, tile.epoch) for tile in page.tiles] == [(cat, 3), (cat, 4), (cat, 5)]
    assert cat not in [tile.partner for tile in page.tiles]
    assert (
        distance(
            page.augment()[0][1],
            augviz.apply(chosen, page.before[:1], seed=0, epoch=4, ids=[cat.id])[0],
        )
        == 0
    )


def test_captions_say_what_was_drawn():
    steps = (
        step("rotate", degrees=9),
        step("invert", p=0),
        step("equalize"),
        step("mixup", alpha=100),
    )
    page = Page(policy(*steps, **SMALL), samples(), View())
    for tile, caption in zip(page.tiles, page.augment()[1], strict=True):
        turned, equalized, mix = caption.split(", ")
        assert (turned, equalized) == ("turned 9° left", "equalized")
        own, own_name, _, other, other_name = mix.split()
        assert (own_name, other_name) == (tile.photo.label, tile.partner.label)
        assert int(own[:-1]) + int(other[:-1]) == 100


@pytest.mark.parametrize(
    ("source", "words"), [([24, 36], "unchanged"), ([48, 48], "only brought to size")]
)
def test_a_caption_tells_a_fit_from_no_change(source, words):
    page = Page(policy(source_size=source, **SMALL), samples(), View())
    assert set(page.augment().captions) == {words}


def test_every_op_has_a_caption():
    plain = [op for op in OPS.values() if op.kind is not Kind.CHOICE and not op.resizes]
    for op in plain:
        values = {key: param.start for key, param in op.params.items()}
        captions = Page(policy(step(op.name, **values), **SMALL), samples(), View()).augment()[1]
        assert set(captions) != {"unchanged"}, op.name


def test_a_preview_that_would_be_too_large_is_refused():
    with pytest.raises(augviz.PolicyError, match="up to 2048"):
        Page(policy(size=[4000, 4000]), samples(), View())


@pytest.mark.parametrize(
    ("table", "magnitude", "start"),
    [
        ("increasing", 5, "rotate ±15°, 6 bits"),
        ("timm", 9, "rotate ±27°, 1 bit"),
        ("torchvision", 9, "rotate ±9°, 7 bits"),
        ("increasing", 0, "nothing"),
    ],
)
def test_a_magnitude_says_what_it_means(table, magnitude, start):
    (chosen,) = steps_of(policy(step("rand_augment", table=table, magnitude=magnitude)))
    assert magnitude_meaning(chosen, Size(224, 224)).startswith(start)


def test_alpha_says_what_it_means():
    assert mix_meaning(steps_of(policy(step("mixup", alpha=1)))[0]).endswith("75% + 25%")


@pytest.fixture(scope="module")
def timed():
    steps = (
        step("rotate"),
        step("blur", enabled=False),
        step("rand_augment", ops=["invert", "rotate"]),
    )
    return policy(*steps, **SMALL)


def test_timings_cover_each_step_and_inner_op_with_the_grids_programs(timed, loaded):
    Page(timed, samples(), View()).augment()
    loaded.clear()
    report = measure(timed, samples(), batch_size=8, rounds=3)
    assert not loaded
    names = [
        "policy",
        "baseline",
        "rotate",
        "rand_augment",
        "rand_augment/rotate",
        "rand_augment/invert",
    ]
    assert [row["name"] for row in csv.DictReader(io.StringIO(report.to_csv()))] == names
    assert all(0 < row.low_ms <= row.median_ms <= row.high_ms for row in report.rows)
    assert report.compile_ms > 0
    assert len(timings_chart(report).axes[0].get_yticklabels()) == len(names)


def test_the_verdict_counts_transfer(timed):
    report = measure(timed, samples(), batch_size=8, rounds=1, inner_ops=False)
    report = replace(report, transfer_ms=2, rows=[replace(report.whole, median_ms=6)])
    assert "waits 50% of the time" in report.verdict(2000)
    assert "not starve" in report.verdict(500) and "2.0×" in report.verdict(500)


def test_an_interrupted_run_is_done_again(timed):
    progress = []

    def interrupted(done):
        progress.append(done)
        return len(progress) == 3

    measure(timed, samples(), batch_size=8, rounds=1, inner_ops=False, interrupted=interrupted)
    assert np.sum(np.diff(progress) == 0) == 1 and progress[-1] == 1


def test_a_previews_labels_are_apply_on_the_datasets_own_examples():
    chosen = policy(step("horizontal_flip"), step("rotate"), fit="pad", **SMALL)
    view = View(only=Filter(name="cameraman"), layers=frozenset(samples().kinds))
    page = Page(chosen, samples(), view)
    (tile,), shown = page.tiles, page.augment().overlay
    example = augviz.open_dataset(SAMPLES)[samples().photos.index(tile.photo)]
    batch = tf.nest.map_structure(lambda part: part[None], example)
    out = augviz.apply(with_flip_pairs(chosen, samples()), batch, seed=0)
    assert [shape.name for shape in shown.shapes[0]] == ["person", "camera"]
    assert distance([s.box for s in shown.shapes[0]], out["bounding_boxes"]["boxes"][0]) < 0.01
    joints = out["keypoints"][0, 0].numpy()
    assert distance([j[:2] for j in shown.shapes[0][0].joints], joints[joints[:, 2] > 0, :2]) < 0.01
    same_classes = np.unique(
        np.stack([np.ravel(shown.tint), np.ravel(out["segmentation_masks"])]), axis=1
    )
    assert same_classes.T.tolist() == [[0, 255], [1, 0], [2, 1], [3, 7]]
