"""Plain functions as a `Pipeline`, through the grid, Inspect, Audit, Timings and Compare."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import distance, policy, step
from scipy import stats

import augviz
from augviz.debugging import flags
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.blame import Blame
from augviz.debugging.case import Pick, load_case
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.narration import blame_of, frames_of
from augviz.pictures.grid import Grid, View, grids_alike
from augviz.pictures.sheet import contact_sheet
from augviz.pipeline import Change, Pipeline, Result, StepInfo, StepTrace
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.reporting.comparison import comparison, figures_of, quick_audit
from augviz.timing.measure import measure, rates


@dataclass
class Listed(Result):
    samples: list = ()
    traces: list = ()

    def trace(self, row):
        return self.traces[row]


class Functions(Pipeline):
    """Each is a function of an image, with the chance that it is called."""

    def __init__(self, *functions):
        self.functions = functions
        names = [function.__name__ for function, _ in functions]
        self.steps = [StepInfo(str(n + 1), name, name.title()) for n, name in enumerate(names)]

    def run(self, samples, seed, *, training_step=0, changes=(), upto=None):
        result = Listed([], [])
        for sample, own in zip(samples, changes or [{}] * len(samples), strict=True):
            rng, image, trace = (
                np.random.default_rng([seed, sample.epoch, sample.id]),
                sample.image,
                [],
            )
            for info, (function, chance) in zip(self.steps, self.functions, strict=True):
                drawn, on = rng.random() < chance, own.get(info.key, Change()).on
                fired = (drawn if on is None else on) and (upto is None or info.key <= upto)
                image = function(image) if fired else image
                trace.append(StepTrace(info.key, info.name, info.title, fired, caption=info.name))
            result.samples.append(sample._replace(image=image))
            result.traces.append(trace)
        return result


def mirror(image):
    return image[:, ::-1]


def halve(image):
    return image[::2, ::2]


def darken(image):
    return image // 64


def film_of(pipeline, collection, changes=None):
    photo = collection.photos[0]
    case = load_case(pipeline, collection, 0, [Pick(photo, 0, photo.id)], ())
    return Filmstrip(pipeline, case, (), changes or {})


def test_the_grid_shows_each_photo_whole_with_its_caption(mixed_sizes):
    grid = Grid(Functions((mirror, 1), (darken, 0)), mixed_sizes, View())
    assert {each.size for each in grid.batch} == {(40, 90), (77, 31), (9, 12)}
    before, after = grid.sources(), grid.augment()
    assert after.captions == ["mirror"] * 3
    assert np.abs(after.images.astype(int) - before.images[:, :, ::-1]).mean() < 2
    assert np.ptp(np.asarray(contact_sheet(grid))) == 255


def test_inspect_shows_each_step_switches_one_off_and_blames(mixed_sizes):
    pipeline = Functions((mirror, 1), (darken, 1), (halve, 1))
    film = film_of(pipeline, mixed_sizes)
    source = augviz.read_image(mixed_sizes.photos[0].source.place)
    expected = [source, mirror(source), darken(mirror(source)), halve(darken(mirror(source)))]
    for frame, image in zip(film.frames(), expected, strict=True):
        assert distance(frame.samples[-1].image, image) == 0
    assert [frame["title"] for frame in frames_of(film)] == ["Source", "Mirror", "Darken", "Halve"]
    assert [bool(each.frame) for each in film.footprints()] == [True, False, False, False]
    assert set(film.milliseconds()) == {"1", "2", "3"}

    told = blame_of(Blame(film, flags.thresholds()))
    assert "from darken at step 2" in told["sentences"][0] and not told["measuresFill"]
    repaired = film_of(pipeline, mixed_sizes, {"2": Change(on=False)})
    assert distance(repaired.result.samples[-1].image, halve(mirror(source))) == 0


def test_the_audit_finds_a_rare_fault_and_says_that_fill_is_not_measured(mixed_sizes):
    audit = Audit(Functions((halve, 0.5), (darken, 0.05)), mixed_sizes, Scope(draws=500))
    list(audit.run())
    found = results.results(audit)
    assert stats.binomtest(found["counts"]["crushed"], 1500, 0.05).pvalue > 0.001
    assert stats.binomtest(found["counts"]["unchanged"], 1500, 0.475).pvalue > 0.001
    assert {each["blame"] for each in found["worst"]} == {"darken"}
    assert [each["name"] for each in found["by_op"]] == ["halve", "darken"]
    assert "mostly_fill" in found["unmeasured"] and "not measured" in results.to_text(found)


def test_timings_put_the_time_on_the_slow_function(mixed_sizes, monkeypatch):
    clock = [0.0]

    def slow(image):
        clock[0] += 1
        return image

    def now():
        clock[0] += 1e-6
        return clock[0]

    monkeypatch.setattr("augviz.timing.measure.time", SimpleNamespace(perf_counter=now))
    report = measure(Functions((mirror, 1), (slow, 1)), mixed_sizes, batch_size=4, rounds=3)
    own = {row.name: round(row.own_ms) for row in report.rows}
    assert own == {"policy": 4000, "baseline": 0, "mirror": 0, "slow": 4000}


def test_compare_sets_it_against_a_policy(mixed_sizes):
    chosen = policy(step("zoom", factor=0.3), size=[24, 36])
    both = Functions((darken, 1)), PolicyPipeline.on(chosen, mixed_sizes)
    theirs, ours = grids_alike(both, mixed_sizes, View())
    assert theirs.tiles == ours.tiles and ours.left_side(theirs).captions == ["darken"] * 3
    audits = [quick_audit(each, mixed_sizes, View(), flags.thresholds()) for each in both]
    a, b = comparison([*map(figures_of, audits)], rates(both, mixed_sizes, rounds=1))["sides"]
    assert a["counts"]["crushed"] == a["samples"] and "mostly_fill" in a["unmeasured"]
    assert b["counts"]["mostly_fill"] == b["samples"] and min(a["rate"], b["rate"]) > 0


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_a_policy_takes_samples_at_their_own_size_as_apply_does(mixed_sizes, fit):
    chosen = policy(step("rotate"), size=[24, 36], fit=fit)
    samples = [mixed_sizes.sample(photo) for photo in mixed_sizes.photos]
    result = PolicyPipeline.on(chosen, mixed_sizes).run(samples, seed=5)
    for sample, output in zip(samples, result.samples, strict=True):
        expected = augviz.apply(chosen, sample.image[None], seed=5, ids=[sample.id])
        assert distance(output.image, expected[0]) == 0
