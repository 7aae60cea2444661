"""Inspect, blame, what-ifs and the audit, for policies that paint before they move."""

import numpy as np
import pytest
from folders import made
from helpers import distance, on_photos, photos, step

import augviz
from augviz.data.samples import Instances, Labels, Sample
from augviz.data.sources.opening import open_path, samples
from augviz.debugging.audit.results import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.debugging.blame import Blame
from augviz.debugging.case import Case
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.flags import thresholds
from augviz.debugging.narration import frames_of
from augviz.pipeline import Change
from augviz.pipeline.from_policy import PolicyPipeline

NEVER = {"p": 1e-12}
"""Unlike a step that is switched off, one that never fires leaves the others where they work."""
RECIPES = {
    "paints, then crops": [step("blur"), step("cutout"), step("resized_crop"), step("invert")],
    "moves on both sides": [
        step("horizontal_flip", p=0.5),
        step("random_erasing", p=1),
        step("rotate"),
        step("equalize"),
        step("crop"),
        step("mixup"),
    ],
    "a table first": [step("rand_augment", num_layers=3), step("crop"), step("cutmix")],
    "a turn of the canvas": [
        step("rotate90"),
        step("contrast"),
        step("random_crop", size=[20, 20]),
    ],
    "a choice": [
        step("one_of", steps=[step("cutout"), step("rotate")]),
        step("solarize"),
        step("resized_crop"),
    ],
    "a bend": [step("elastic"), step("brightness"), step("zoom", factor=[0.6, 1.4])],
    "a later size": [step("blur"), step("crop"), step("invert"), step("resize", size=[12, 18])],
}
each_recipe = pytest.mark.parametrize("steps", RECIPES.values(), ids=RECIPES)
each_order = pytest.mark.parametrize("geometry_first", [False, True])
SIZES = (50, 90), (24, 36), (71, 40)


def rows_of(images):
    return [Sample(image, id=number) for number, image in enumerate(images)]


def mixed():
    return [photos(*size)[number] for number, size in enumerate(SIZES)]


def pipeline_of(chosen):
    return PolicyPipeline(chosen, chosen.start_size)


def pixels(result):
    return np.stack([sample.image for sample in result.samples])


def film_on(chosen, image, seed=0, changes=None):
    case = Case(seed, tuple(rows_of([image, image])), (), samples().naming)
    return Filmstrip(pipeline_of(chosen), case, (), changes or {})


@each_order
@each_recipe
def test_each_frame_and_each_switch_is_apply_with_those_steps_idle(steps, geometry_first):
    def applied(idle):
        own = [each | NEVER if n in idle else each for n, each in enumerate(steps, start=1)]
        return augviz.apply(on_photos(*own, geometry_first=geometry_first), mixed(), seed=3)

    pipeline, rows = pipeline_of(on_photos(*steps, geometry_first=geometry_first)), rows_of(mixed())
    assert distance(pixels(pipeline.run(rows, 3)), applied([])) == 0
    for number in range(1, len(steps) + 1):
        changes = [{str(number): Change(on=False)}] * len(rows)
        assert distance(pixels(pipeline.run(rows, 3, changes=changes)), applied([number])) == 0
        if steps[-1]["op"] != "resize":  # the film ends the policy before a later change of size
            frame = pixels(pipeline.run(rows, 3, upto=str(number)))
            assert distance(frame, applied(range(number + 1, 9))) == 0


@each_order
@each_recipe
def test_labels_are_those_of_apply(steps, geometry_first):
    chosen = on_photos(*steps, geometry_first=geometry_first, fit="pad", mask_fill=255)
    masks = [np.int32(image[..., 0] > 120) for image in mixed()]
    boxes, classes = np.float32([[[4, 5, 30, 22]]] * 3), np.zeros((3, 1), np.int32)
    objects = Instances(
        boxes[0], classes[0], np.zeros((1, 0, 2)), np.array([False]), np.zeros((1, 0, 3))
    )
    rows = [
        row._replace(labels=Labels(objects, mask))
        for row, mask in zip(rows_of(mixed()), masks, strict=True)
    ]
    batch = {"segmentation_masks": masks, "bounding_boxes": {"boxes": boxes, "labels": classes}}
    out = augviz.apply(chosen, batch | {"images": mixed()}, seed=3)
    for row, sample in enumerate(pipeline_of(chosen).run(rows, 3).samples):
        assert distance(sample.labels.mask, np.squeeze(out["segmentation_masks"][row])) == 0
        real, own = out["bounding_boxes"]["labels"][row] >= 0, sample.labels.objects
        expected = out["bounding_boxes"]["boxes"][row][real]
        assert own.boxes[own.classes >= 0] == pytest.approx(expected, abs=1e-3)


@each_order
@each_recipe
def test_values_typed_over_themselves_change_nothing(steps, geometry_first):
    chosen, image = on_photos(*steps, geometry_first=geometry_first), mixed()[0]
    plain = film_on(chosen, image)
    for each in plain.steps:
        values = {key: each.values[key] for key in set(each.allowed_ranges) - {"area", "aspect"}}
        again = film_on(chosen, image, changes={each.key: Change(values=values)})
        assert distance(pixels(again.result), pixels(plain.result)) == 0
    assert len(frames_of(plain)) == len(plain.steps) + 1 and Blame(plain, thresholds()).suspects


@each_order
@pytest.mark.parametrize("size", [(60, 100), (24, 36)])
@pytest.mark.parametrize("fit", ["crop", "stretch"])
def test_footprints_say_where_each_frame_comes_from(size, fit, geometry_first):
    """On a photo whose red and green are twice each pixel's x and y, and whose blue is 255."""
    down, across = np.indices(size)
    image = np.dstack([2 * across + 1, 2 * down + 1, 0 * down + 255]).astype(np.uint8)
    steps = [
        step("horizontal_flip"),
        step("rand_augment", num_layers=2, ops=["rotate", "translate_x"], magnitude=3),
        step("cutout", side=0.3),
        step("resized_crop", area=[0.3, 0.6]),
        step("cutout", side=0.3),
        step("vertical_flip"),
    ]
    chosen, compared = on_photos(*steps, fit=fit, fill=0, geometry_first=geometry_first), 0
    for seed in range(4):
        film = film_on(chosen, image, seed)
        frames = [result.samples[-1].image for result in film.frames()]
        for frame, footprint in zip(frames, film.footprints(), strict=True):
            corner, right, _, below = np.array(footprint.frame)
            y, x = (np.argwhere(frame[..., 2] == 255) + 0.5).T[..., None]
            places = corner + x / 36 * (right - corner) + y / 24 * (below - corner)
            errors = np.abs(places - frame[frame[..., 2] == 255][:, :2] / 2)
            compared += len(errors)
            assert np.median(errors) < 0.6, (seed, footprint)
    assert compared > 10_000


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_a_patch_on_the_whole_photo_is_marked_where_it_lies(fit):
    chosen = on_photos(step("horizontal_flip"), step("cutout", side=0.3), step("crop"), fit=fit)
    film = film_on(chosen, mixed()[0])
    left, top, width, height = (film.steps[1].values[k] for k in ("left", "top", "width", "height"))
    corners = [[90 - left, top], [90 - left - width, top + height]]
    assert distance(np.array(film.footprints()[2].patch)[[0, 2]], corners) < 0.01


def test_a_crop_into_a_hole_is_blamed_on_the_hole_and_found_by_the_audit(tmp_path):
    steps = step("cutout", side=0.7), step("crop", side=0.2)
    collection = open_path(made(tmp_path, {"a.png": np.full((80, 120, 3), 200, np.uint8)}))
    (photo,), chosen = collection.photos, on_photos(*steps, fill=0)
    audit = Audit(PolicyPipeline.on(chosen, collection), collection, Scope(draws=200))
    list(audit.run())
    found, images = results(audit), [collection.picture(photo)] * 200
    out = augviz.apply(chosen, images, seed=0, epoch=np.arange(200), ids=[photo.id] * 200)
    expected = np.sum(out.mean(axis=(1, 2, 3)) <= 100)
    assert expected > 20 and abs(found["counts"]["mostly_fill"] - expected) <= 2
    assert "cutout at step 1" in found["worst"][0]["reason"]
