"""Timings."""

import csv
import io
import re
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import EAGER, policy, step

import augviz
from augviz import Policy
from augviz.backends import Backend, preferring
from augviz.data.sources.opening import samples
from augviz.engine.apply import Augmenter
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy.presets import PRESETS
from augviz.policy.scaling import at_side
from augviz.reporting import feed_speed
from augviz.sizes import Size
from augviz.timing.measure import measure
from augviz.timing.report import Report, Timing, as_csv
from augviz.ui.pages.timings.chart import chart, dearest

SMALL = {"size": [24, 36]}


@pytest.fixture(scope="module")
def timed():
    steps = (
        step("rotate"),
        step("blur", enabled=False),
        step("rand_augment", ops=["invert", "rotate"]),
    )
    return policy(*steps, **SMALL)


def test_timings_cover_each_step_and_inner_op(timed):
    report = measure(PolicyPipeline.on(timed, samples()), samples(), batch_size=8, rounds=3)
    names = [
        "policy",
        "baseline",
        "fit",
        "rotate",
        "rand_augment",
        "rand_augment/rotate",
        "rand_augment/invert",
    ]
    assert [row["name"] for row in csv.DictReader(io.StringIO(as_csv([report])))] == names
    assert all(0 < row.low_ms <= row.median_ms <= row.high_ms for row in report.rows)


def test_back_ends_stand_side_by_side_on_a_scale_that_decoding_does_not_set():
    def report(device, ms):
        parts = {"policy": ms, "step <b>": 1, "step dear": 3, "inner cheap": 1, "inner worst": 2}
        rows = [
            Timing("", key.split()[0], key.split()[-1], *[own] * 4) for key, own in parts.items()
        ]
        files = [Timing("decode", "file", "Decoding", 900, 900, 900, 900)]
        return Report(device, "", 8, Size(24, 36), 1, 0, 0, rows, files=files)

    steps, files = chart([report("one", 6), report("other", 20)]).split("</table>")[:2]
    names = re.findall(r'scope="row"[^>]*>([^<]*)', steps)
    assert names == ["policy", "dear", "worst", "cheap", "&lt;b&gt;"]
    assert (
        re.findall(r"--share:([\d.]+)", steps)[:2] == ["0.3000", "1.0000"] and "900.0 ms" in files
    )
    assert dearest(report("one", 6)).startswith("dear costs most: 3.0 of the 6.0 ms")


def test_an_eager_pipeline_is_timed_without_xla(timed, monkeypatch):
    used, load = set(), Backend.load
    monkeypatch.setattr(Backend, "load", lambda own, *given: used.add(own) or load(own, *given))
    with preferring("tensorflow"):
        pipeline = PolicyPipeline.on(timed, samples())
    report = measure(pipeline.eager(), samples(), batch_size=2, rounds=1, inner_ops=False)
    assert used == {EAGER} and report.device.startswith("TensorFlow")


def test_the_verdict_counts_transfer(timed):
    report = measure(
        PolicyPipeline.on(timed, samples()), samples(), batch_size=8, rounds=1, inner_ops=False
    )
    report = replace(report, transfer_ms=2, rows=[replace(report.whole, median_ms=6)])
    assert "waits 50% of the time" in report.verdict(2000)
    assert "not starve" in report.verdict(500) and "2.0×" in report.verdict(500)


def test_an_interrupted_run_is_done_again(timed):
    progress = []

    def interrupted(done):
        progress.append(done)
        return len(progress) == 3

    measure(
        PolicyPipeline.on(timed, samples()),
        samples(),
        batch_size=8,
        rounds=1,
        inner_ops=False,
        interrupted=interrupted,
    )
    assert np.sum(np.diff(progress) == 0) == 1 and progress[-1] == 1


def test_time_is_put_on_the_step_that_takes_it(monkeypatch):
    """On a clock that only the planted op moves, by a second for each row."""
    chosen = policy(step("rotate"), step("gamma"), step("rand_augment", ops=["invert"]), **SMALL)
    clock, call = [0.0], Augmenter.__call__

    def slowly(augmenter, batch, *names):
        clock[0] += len(batch["images"]) * augmenter.policy.steps[1].enabled
        return call(augmenter, batch, *names)

    def now():
        clock[0] += 1e-6
        return clock[0]

    monkeypatch.setattr(Augmenter, "__call__", slowly)
    monkeypatch.setattr("augviz.timing.measure.time", SimpleNamespace(perf_counter=now))
    report = measure(PolicyPipeline.on(chosen, samples()), samples(), batch_size=8, rounds=3)
    slow = {row.name: round(row.own_ms) for row in report.rows if round(row.own_ms)}
    assert slow == {"policy": 8000, "gamma": 8000}


def test_the_verdict_counts_reading_and_decoding(timed):
    pipeline = PolicyPipeline.on(timed, samples())
    report = measure(pipeline, samples(), batch_size=8, rounds=1, inner_ops=False, with_files=True)
    assert [row["name"] for row in report.to_dict()["files"]] == ["read", "decode"]
    rows = [replace(row, median_ms=2) for row in (report.whole, *report.files)]
    report = replace(report, transfer_ms=2, rows=rows[:1], files=rows[1:])
    assert "1,000 with reading, decoding and transfer, so the model waits 50%" in report.verdict(
        2000
    )


def test_the_verdict_is_on_the_feed_that_training_runs(timed, monkeypatch):
    fed, augment_dataset = [], augviz.augment_dataset

    def counted(*arguments, **options):
        batches = augment_dataset(*arguments, **options)
        fed.append(sum(len(batch["images"]) for batch in batches))
        return batches

    parts = measure(PolicyPipeline.on(timed, samples()), samples(), batch_size=8, rounds=1)
    clock = SimpleNamespace(perf_counter=count(step=2).__next__)
    monkeypatch.setattr(augviz, "augment_dataset", counted)
    monkeypatch.setattr("augviz.timing.measure.time", clock)
    report = feed_speed.with_feed(parts, timed, samples())
    assert report.to_dict()["feed_per_second"] == fed[0] / 2
    assert "The training feed makes" in report.verdict(fed[0]) and "50%" in report.verdict(fed[0])


def test_a_policy_that_the_feed_refuses_keeps_the_sum_of_its_parts():
    sizeless = policy(step("invert"))
    parts = measure(PolicyPipeline.on(sizeless, samples()), samples(), batch_size=2, rounds=1)
    assert feed_speed.with_feed(parts, sizeless, samples()) == parts


@pytest.mark.parametrize("name", sorted(PRESETS.keys() - {"flying_chairs"}))
def test_at_another_side_every_step_works_at_that_scale(name):
    own = Policy.preset(name)
    large = at_side(own, working_size(own, samples()), 1024)
    assert min(map(min, large.canvases(working_size(large, samples())))) >= 1024


@pytest.mark.parametrize(
    ("decoding", "fitting", "words"),
    [
        (30, 1, "Decoding is 75% of the feed's work. Keep the decoded photos in memory"),
        (2, 1, "Augmenting is 67% of the feed's work, and Blur costs most. Lower its chance"),
        (2, 6, "and bringing the photos to size costs most. Store the photos smaller."),
    ],
)
def test_it_says_what_limits_the_feed_and_what_would_help(decoding, fitting, words):
    def row(name, kind, ms):
        return Timing(name, kind, {"decode": "Decoding"}.get(name, name.title()), *[ms] * 4)

    rows = [row("policy", "policy", 8), row("fit", "fit", fitting), row("blur", "step", 4)]
    files = [row("read", "file", 2), row("decode", "file", decoding)]
    assert words in Report("CPU", "numba", 8, (9, 9), 3, 0, 0, rows, files=files).limit
