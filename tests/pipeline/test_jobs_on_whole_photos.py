"""The grid, Inspect, Audit and Timings, where steps see the whole photo."""

from types import SimpleNamespace

import numpy as np
import pytest
from folders import coco, made
from helpers import distance, film_of, grid_of, noise, on_photos, photos, policy, step

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging import flags
from augviz.debugging.audit.results import statistics
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.blame import Blame
from augviz.debugging.case import find_pick
from augviz.debugging.case_file import CaseFile, read_case_file, write_case_file
from augviz.debugging.filmstrip import Filmstrip
from augviz.engine.apply import Augmenter
from augviz.pictures.grid import View
from augviz.pipeline import Change
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.strength_series import stops
from augviz.timing.measure import measure


@pytest.fixture
def wide(tmp_path):
    """One object, at the left end."""
    outline = {"bbox": [2, 10, 20, 20], "segmentation": [[2, 10, 22, 10, 22, 30, 2, 30]]}
    files = {"a.png": photos(48, 216)[1], "a.json": coco(outline, size=(48, 216))}
    return open_path(made(tmp_path, files))


@pytest.fixture
def large(tmp_path):
    return open_path(made(tmp_path, {"a.jpg": photos(60, 230)[1].repeat(10, 0).repeat(10, 1)}))


def film(chosen, collection, layers=(), changes=None):
    pick = find_pick(collection, collection.photos[0].name, 0)
    return film_of(chosen, collection, 0, [pick], layers, changes)


def flags_of(chosen, collection):
    audit = Audit(PolicyPipeline.on(chosen, collection), collection, Scope(draws=2))
    list(audit.run())
    return {name for name, share in statistics(audit)["flags"].items() if share} - {"unchanged"}


def test_the_tile_before_shows_the_whole_photo_unless_it_is_wiped(wide):
    whole, wiped = (grid_of(on_photos(), wide, View(is_wiped=on)) for on in (False, True))
    expected = augviz.apply(policy(size=(24, 36), fit="pad"), photos(48, 216)[[1]])
    assert distance(whole.sources().images, expected) == 0
    assert distance(wiped.sources().images, wiped.augment().images) == 0


def test_the_sweep_starts_from_the_plain_fit(wide):
    first = stops(on_photos(step("crop"), step("resized_crop"), step("rotate")), 5)[0].policy
    shown, plain = (grid_of(each, wide, View()).augment().images for each in (first, on_photos()))
    assert distance(shown, plain) == 0


def test_a_drag_reads_a_large_photo_reduced_and_rest_reads_it_whole(large):
    chosen = on_photos(step("crop"))
    moving, still = (grid_of(chosen, large, View(is_moving=on)) for on in (True, False))
    assert (moving.batch[0].size, moving.is_exact, still.is_exact) == ((75, 287), False, True)
    example = augviz.open_dataset(large.photos[0].source.place)[0]
    expected = augviz.apply(chosen, [example["images"]], seed=0, ids=[large.photos[0].id])
    assert distance(still.augment().images, expected) == 0
    assert np.abs(moving.augment().images - np.float64(expected)).mean() < 3
    in_pixels = on_photos(step("random_crop", size=(24, 36)))
    assert grid_of(in_pixels, large, View(is_moving=True)).is_exact


def test_the_film_places_each_frame_on_the_photo(wide):
    steps = step("invert"), step("resized_crop"), step("horizontal_flip")
    own = film(on_photos(*steps, fit="crop"), wide)
    left, top, width, height = (own.steps[1].values[k] for k in ("left", "top", "width", "height"))
    source, inverted, cropped, mirrored = (np.array(each.frame) for each in own.footprints())
    assert source[[0, 2]].tolist() == inverted[[0, 2]].tolist() == [[72, 0], [144, 48]]
    assert distance(cropped[[0, 2]], [[left, top], [left + width, top + height]]) < 0.01
    assert distance(mirrored, cropped[[1, 0, 3, 2]]) < 0.01
    assert own.steps[1].allowed_ranges["left"].high == 216 - width


def test_switching_a_crop_off_is_as_if_it_were_not_there(wide):
    first, second = step("resized_crop"), step("crop")
    without = film(on_photos(first, second), wide, changes={"1": Change(on=False)})
    expected = film(on_photos(second), wide)
    assert distance(without.result.samples[-1].image, expected.result.samples[-1].image) == 0


def test_a_window_can_be_moved_to_the_end_of_the_photo(wide):
    moved = {"1": Change(values={"left": 0, "top": 0})}
    own = film(on_photos(step("crop", side=1), fit="crop"), wide, ["boxes"], moved)
    assert distance(own.result.samples[-1].labels.objects.boxes[0], [1, 5, 11, 15]) < 1e-6


@pytest.mark.parametrize("settings", [{}, {"source_size": (24, 36)}])
def test_the_audit_counts_labels_before_the_first_resampling(wide, settings):
    assert flags_of(on_photos(fit="crop", **settings), wide) == {"object_lost"}
    assert flags_of(on_photos(fit="pad", **settings), wide) == set()
    blame = Blame(film(on_photos(fit="crop", **settings), wide, ["boxes"]), flags.thresholds())
    assert "cut to size" in blame.sentence("object_lost")


@pytest.mark.parametrize("settings", [{}, {"source_size": (24, 36)}])
def test_timings_count_the_first_resampling(large, settings, monkeypatch):
    """On a clock that only a whole photo moves, by a second."""
    ticks, call = [], Augmenter.__call__

    def slowly(augmenter, batch, *names):
        ticks.extend(1 for image in batch["images"] if len(image) == 600)
        return call(augmenter, batch, *names)

    clock = SimpleNamespace(perf_counter=lambda: ticks.append(1e-6) or sum(ticks))
    monkeypatch.setattr(Augmenter, "__call__", slowly)
    monkeypatch.setattr("augviz.timing.measure.time", clock)
    pipeline = PolicyPipeline.on(on_photos(step("invert"), **settings), large)
    report = measure(pipeline, large, batch_size=2, rounds=2)
    costs = {row.name: round(row.own_ms) for row in report.rows}
    assert costs == {"policy": 2000, "baseline": 0, "fit": 2000, "invert": 0}


def test_a_case_holds_the_whole_photo(large):
    chosen = on_photos(step("resized_crop"))
    own = film(chosen, large)
    saved = read_case_file(write_case_file(CaseFile(chosen, own.case, {}, frozenset(), None)))
    again = Filmstrip(PolicyPipeline(saved.policy, chosen.size), saved.case, (), {})
    assert saved.case.samples[0].size == (600, 2300)
    assert distance(again.result.samples[-1].image, own.result.samples[-1].image) == 0


def test_masks_of_many_classes_get_a_fill_that_is_none_of_them(tmp_path):
    names = "\n".join(f"class {number}" for number in range(300))
    mask = np.full((24, 36), 255, np.uint16)
    mask[0, 0] = 299
    made(tmp_path, {"images/a.png": noise(24, 36, 3), "masks/a.png": mask, "classes.txt": names})
    chosen = policy(step("zoom", factor=0.5))
    (batch,) = augviz.augment_dataset(augviz.open_dataset(tmp_path), chosen)
    assert batch["segmentation_masks"][0, 0, 0, 0] == -1
