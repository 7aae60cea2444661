"""Timings."""

import csv
import io
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import grid_of, policy, step

from augviz import Policy
from augviz.data.opening import samples
from augviz.engine.programs import Program
from augviz.pictures.grid import View
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy.presets import PRESETS
from augviz.policy.scaling import at_side
from augviz.reporting import feed_speed
from augviz.timing.chart import timings_chart
from augviz.timing.measure import measure

SMALL = {"size": [24, 36]}


@pytest.fixture(scope="module")
def timed():
    steps = (
        step("rotate"),
        step("blur", enabled=False),
        step("rand_augment", ops=["invert", "rotate"]),
    )
    return policy(*steps, **SMALL)


def test_timings_cover_each_step_and_inner_op_with_the_grids_programs(timed, loaded):
    grid_of(timed, samples(), View()).augment()
    loaded.clear()
    report = measure(PolicyPipeline.on(timed, samples()), samples(), batch_size=8, rounds=3)
    assert not loaded
    names = [
        "policy",
        "baseline",
        "fit",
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
    """On a clock that only the planted op's program moves, by a second for each row."""
    chosen = policy(step("rotate"), step("gamma"), step("rand_augment", ops=["invert"]), **SMALL)
    clock, call = [0.0], Program.__call__

    def slowly(program, *arguments):
        if "define_step" in program._name and "op gamma" in program._name:
            clock[0] += arguments[-1]
        return call(program, *arguments)

    def now():
        clock[0] += 1e-6
        return clock[0]

    monkeypatch.setattr(Program, "__call__", slowly)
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
    fed, augment_dataset = [], feed_speed.augment_dataset

    def counted(*arguments, **options):
        batches = augment_dataset(*arguments, **options)
        fed.append(sum(len(batch["images"]) for batch in batches))
        return batches

    parts = measure(PolicyPipeline.on(timed, samples()), samples(), batch_size=8, rounds=1)
    clock = SimpleNamespace(perf_counter=count(step=2).__next__)
    monkeypatch.setattr(feed_speed, "augment_dataset", counted)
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
