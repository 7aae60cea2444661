import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    BATCHED,
    NUMBA,
    ROUTED,
    distance,
    noise,
    photos,
    policy,
    run,
    step,
    traced,
)
from oracles import FILL, ORACLES, assert_matches, sample
from PIL import Image

import augviz
from augviz.data.decoding.images import fit_image
from augviz.sizes import MAX_SIDE, Size


def test_a_flip_is_not_off_by_one():
    row = np.arange(1, 6, dtype=np.uint8).reshape(1, 1, 5, 1)
    assert run(row, step("horizontal_flip")).ravel().tolist() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
def test_rotation_turns_the_way_pillow_does(interpolation):
    output = run(photos(), step("rotate", degrees=23), interpolation=interpolation)
    mode = Image.Resampling[interpolation.upper()]
    expected = [
        Image.fromarray(image).rotate(23, mode, fillcolor=(FILL,) * 3) for image in photos()
    ]
    assert (np.abs(output - np.array(expected, int)) > 1).mean() < 0.005


@pytest.mark.parametrize("shape", [(2, 4, 7, 3), (2, 7, 4, 3)])
def test_quarter_turns_of_an_oblong_stay_on_whole_pixels(shape):
    for turns in range(4):
        expected = tf.image.resize_with_crop_or_pad(
            np.rot90(noise(*shape), turns, (1, 2)), *shape[1:3]
        )
        assert distance(run(noise(*shape), step("rotate90", turns=turns), fill=0), expected) == 0


def test_what_one_step_moves_out_the_next_moves_back():
    out, back = step("translate", x=0.5), step("translate", x=-0.5)
    assert distance(run(photos(), out, back), photos()) == 0


@pytest.mark.parametrize("backend", [NUMBA, ROUTED, BATCHED])
def test_any_other_step_ends_the_run_even_when_off(backend):
    chosen = policy(
        step("translate", x=0.5), step("invert", enabled=False), step("translate", x=-0.5)
    )
    output, _ = traced(chosen, photos(), backend=backend)
    assert distance(output[:, :, :18], photos()[:, :, :18]) == 0
    assert (output[:, :, 18:] == FILL).all()


def test_a_run_resamples_once_in_the_order_given():
    output = run(photos(), step("zoom", factor=1.3), step("translate", x=0.11))
    for actual, image in zip(output, photos(), strict=True):
        expected = sample(
            image, lambda x, y: (17.5 + (x - 0.11 * 36 - 17.5) / 1.3, 11.5 + (y - 11.5) / 1.3)
        )
        assert_matches(actual, expected, 1)


def test_what_a_crop_removed_stays_removed():
    framed = np.full_like(photos(), 255)
    framed[:, 6:18, 9:27] = 0
    output = run(framed, step("central_crop", side=0.5), step("zoom", factor=0.5), fill=7)
    assert set(np.unique(output)) == {0, 7}
    assert (output[:, 6:18, 9:27] == 0).all()


def test_a_crop_never_shows_fill():
    white = np.full_like(photos(rows=200), 255)
    assert run(white, step("crop", side=[0.05, 1], aspect=[0.3, 3]), fill=0).min() == 255


def test_central_crop_has_the_window_of_tf_image():
    images = noise(1, 15, 10, 3)
    for side in np.arange(1, 21) / 20:
        expected = tf.image.resize(tf.image.central_crop(images, side), (15, 10))
        assert distance(run(images, step("central_crop", side=side)), expected) <= 1


@pytest.mark.parametrize("size", [(2, 2), (8, 3), (5, 9)])
def test_crop_or_pad_gives_the_odd_pixel_to_the_bottom_right(size):
    expected = tf.image.resize_with_crop_or_pad(noise(2, 5, 6, 3), *size)
    assert distance(run(noise(2, 5, 6, 3), step("crop_or_pad", size=size), fill=0), expected) == 0


def test_pad_is_pad_to_bounding_box():
    output = run(photos(), step("pad", offset=[1, 4], size=[28, 40]), fill=0)
    assert distance(output, tf.image.pad_to_bounding_box(photos(), 1, 4, 28, 40)) == 0


@pytest.mark.parametrize(
    ("method", "antialias"),
    [
        ("bilinear", True),
        ("bilinear", False),
        ("bicubic", True),
        ("bicubic", False),
        ("nearest", True),
        ("area", True),
    ],
)
def test_resize_is_tf_image_resize(method, antialias):
    images = noise(2, 24, 36, 3)
    output = run(images, step("resize", size=[37, 10], method=method, antialias=antialias))
    expected = tf.image.resize(images, (37, 10), method, antialias=antialias).numpy()
    assert distance(output, expected.clip(0, 255)) <= (0 if method == "nearest" else 1.001)


def test_an_image_that_skips_a_resize_is_fitted_to_it():
    output = run(photos(), step("crop_or_pad", size=[12, 18], p=0))
    assert distance(output, run(photos(), size=[12, 18])) == 0


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
@pytest.mark.parametrize("shape", [(53, 31), (9, 700)])
def test_the_engine_fits_exactly_as_the_app_does_with_pillow(fit, shape):
    images = noise(1, *shape, 3)
    expected = fit_image(Image.fromarray(images[0]), Size(20, 24), fit, 99)
    assert distance(run(images, size=[20, 24], fit=fit, fill=99)[0], expected) == 0


def test_fitting_is_antialiased_for_floats_too():
    images = noise(1, 53, 31, 3) / np.float32(255)
    expected = tf.image.resize(images, (20, 24), antialias=True)
    assert distance(run(images, size=[20, 24], fit="stretch"), expected) < 1e-5


def test_steps_work_at_source_size_and_end_at_size():
    output = run(photos(), step("crop_or_pad", size=[6, 9]), source_size=[12, 18], size=[6, 9])
    assert distance(output, run(photos(), size=[12, 18])[:, 3:9, 4:13]) == 0


def test_coordinates_hold_at_the_size_limit():
    images = noise(1, 2, MAX_SIDE, 1)
    output = run(images, step("horizontal_flip"), step("translate", x=0.5 / MAX_SIDE))
    mirrored = images[:, :, ::-1].astype(float)
    assert distance(output[:, :, 1:], (mirrored[:, :, 1:] + mirrored[:, :, :-1]) / 2) <= 0.5
    with pytest.raises(augviz.DataError, match="at most 8192"):
        run(noise(1, 1, MAX_SIDE + 1, 1))


@pytest.mark.parametrize("axis", ["x", "y"])
def test_a_point_on_a_pixel_centre_reads_that_pixel_however_it_rounds(axis):
    images = noise(1, 24, 36, 3)
    for slope in np.arange(-19, 20) / 10:
        slopes = {"x": 0, "y": 0} | {axis: slope}
        assert_matches(
            run(images, step("shear", **slopes))[0], ORACLES["shear"][0](images[0], **slopes), 1
        )


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
def test_a_large_image_is_warped_in_bands_with_no_seam(interpolation):
    images, turn = photos(601, 500, rows=1), step("rotate", degrees=21)
    chosen = policy(turn, interpolation=interpolation)
    whole, _ = traced(chosen, images, backend=BATCHED)
    differences = np.abs(traced(chosen, images)[0].astype(int) - whole)
    assert (differences > 1).mean() < 1e-4 and differences.mean() < 0.01
