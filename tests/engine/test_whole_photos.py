"""Steps read the photo at its own size, and labels follow."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import (
    EAGER,
    NUMBA,
    distance,
    drawn_for,
    noise,
    on_photos,
    photos,
    policy,
    run_python,
    step,
)
from PIL import Image
from scipy import ndimage, stats

import augviz
from augviz.ops import OPS
from augviz.policy.examples import usual

SIZE = (24, 36)
SQUARE = (32, 32)
MOVES = [usual(op) for op in OPS.values() if op.is_geometric]
PLACEMENTS = [
    step("resize", size=SIZE),
    step("crop_or_pad", size=[60, 80]),
    step("random_crop", size=[60, 80], padding=4),
    step("random_crop", padding=4),
    step("one_of", steps=[step("rotate"), step("resized_crop"), step("central_crop", side=0.5)]),
]


def ramps(height, width):
    """Each pixel tells its own place: x, y, and a 1 that fill lacks."""
    y, x = np.mgrid[:height, :width] + 0.5
    return np.float32(np.dstack([x / width, y / height, np.ones_like(x)]))


def applied(chosen, photo, rows=12, **options):
    return augviz.apply(chosen, [photo] * rows, seed=1, **options)


def by_pillow(photo, size, box=None, method=Image.Resampling.BILINEAR):
    picture = Image.fromarray(photo).crop(box)
    return picture.resize((size[1], picture.height), method).resize(size[::-1], method)


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
@pytest.mark.parametrize("size", [(90, 201), (77, 31), (9, 12), (1, 50)])
def test_idle_steps_give_the_plain_fit(fit, size):
    idle = on_photos(step("rotate", p=0), step("resized_crop", p=0), fit=fit)
    expected = applied(policy(size=SIZE, fit=fit), noise(*size, 3), 1)
    assert distance(applied(idle, noise(*size, 3), 1), expected) == 0


@pytest.mark.parametrize("size", [(150, 500), (500, 150), (20, 30)])
def test_resized_crop_is_pillows_crop_and_resize(size):
    chosen, photo = on_photos(step("resized_crop")), noise(*size, 3)
    for row, output in enumerate(applied(chosen, photo, 4)):
        drawn = augviz.explain(chosen, [photo] * 4, row, seed=1).steps[0]
        left, top, width, height = (drawn.params[k] for k in ("left", "top", "width", "height"))
        expected = by_pillow(photo, SIZE, (left, top, left + width, top + height))
        assert distance(output, drawn.image) == 0 and distance(output, expected) <= 1
        assert np.mean(output != expected) < 0.02


@pytest.mark.parametrize("size", [(120, 400), (400, 120), (3000, 4000)])
def test_windows_spread_as_torchvisions_do(peers, tmp_path, size):
    program = f"""
        import numpy as np, torch
        from torchvision.transforms import RandomResizedCrop
        torch.manual_seed(0)
        photo, draw = torch.empty(1, *{size}), RandomResizedCrop.get_params
        np.save("theirs.npy", [draw(photo, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(2000)])
    """
    run_python(program, tmp_path, peers)
    drawn = drawn_for(on_photos(step("resized_crop")), size, 2000)
    theirs = np.load(tmp_path / "theirs.npy").T
    for key, column in zip(("top", "left", "height", "width"), theirs, strict=True):
        assert stats.ks_2samp(drawn.values[key], column).pvalue > 0.001, key


def test_a_crop_of_twelve_megapixels_is_torchvisions(peers, tmp_path):
    chosen, photo = on_photos(step("resized_crop"), size=(224, 224)), noise(3000, 4000, 3)
    drawn = augviz.explain(chosen, [photo], 0).steps[0]
    window = [drawn.params[key] for key in ("top", "left", "height", "width")]
    program = f"""
        import numpy as np
        import torch
        from torchvision.transforms.v2.functional import resized_crop
        photo = np.random.default_rng(0).integers(0, 256, (3000, 4000, 3), np.uint8)
        crop = resized_crop(torch.from_numpy(photo).permute(2, 0, 1), *{window}, (224, 224))
        np.save("theirs.npy", crop.permute(1, 2, 0))
    """
    run_python(program, tmp_path, peers)
    assert distance(drawn.image, np.load(tmp_path / "theirs.npy")) == 0


@pytest.mark.parametrize("crop", [step("resized_crop"), step("crop", side=[0.7, 1])])
def test_crops_reach_both_ends_of_a_wide_photo(crop):
    across = applied(on_photos(crop, size=SQUARE), ramps(100, 300), 200)[..., 0]
    assert across.min() < 0.02 and across.max() > 0.98


def test_crop_keeps_a_circle_round():
    places = applied(on_photos(step("crop"), size=SQUARE), ramps(100, 300)) * [300, 100, 1]
    across, down = np.diff(places[:, 16, [2, -3], 0]), np.diff(places[:, [2, -3], 16, 1])
    assert distance(across / down, np.ones((12, 1))) < 0.01


@pytest.mark.parametrize(
    "first",
    [
        step("brightness", factor=1),
        step("blur", sigma=0),
        step("rand_augment", magnitude=0),
        step("cutout", side=0),
        step("mixup", alpha=0),
    ],
    ids=lambda each: each["op"],
)
def test_no_earlier_step_loses_edges_or_detail(first):
    moves, photo = [step("rotate"), step("resized_crop")], noise(150, 500, 3)
    assert (
        distance(applied(on_photos(first, *moves), photo), applied(on_photos(*moves), photo)) == 0
    )


@pytest.mark.parametrize("backend", [NUMBA, EAGER], ids=["numba", "tensorflow"])
@pytest.mark.parametrize("size", [(24, 36), (24, 37), (50, 90)])
@pytest.mark.parametrize("first", ["cutout", "blur", "elastic", "equalize", "jpeg_compression"])
def test_steps_take_effect_in_the_order_written_at_any_size(first, size, backend):
    def in_turn(images, *policies):
        for each in policies:
            images = augviz.apply(each, images, seed=1, backend=backend)
        return images

    before, move, after = step(first), step("resized_crop"), step("cutout", id="last")
    together = in_turn(photos(*size, 2), on_photos(before, move, after, step("horizontal_flip")))
    parts = policy(before), on_photos(move), policy(after), policy(step("horizontal_flip"))
    assert distance(together, in_turn(photos(*size, 2), *parts)) <= (backend is EAGER)


def test_an_erased_patch_turns_with_the_photo_only_if_it_came_first():
    def is_upright(*steps, **settings):
        erased = applied(on_photos(*steps, fit="pad", **settings), white, 1)[0, ..., 0] < 9
        return erased.sum() == erased.any(axis=0).sum() * erased.any(axis=1).sum() > 0

    white = np.full((96, 144, 3), 255, np.uint8)
    erase, turn = step("random_erasing", area=0.05, aspect=1), step("rotate", degrees=15)
    assert is_upright(turn, erase) and not is_upright(erase, turn)
    early, late = (
        applied(on_photos(*steps, geometry_first=True), white)
        for steps in ([erase, turn], [turn, erase])
    )
    assert (early == late)[early != 128].all()


def test_a_colour_step_leaves_later_fill_alone_and_tints_earlier_fill():
    zoom, white = step("zoom", factor=0.3), np.full((90, 200, 3), 255, np.uint8)
    first, last = (
        applied(on_photos(*steps, fill=10), white, 1)[0]
        for steps in ([step("invert"), zoom], [zoom, step("invert")])
    )
    assert (first[0, 0, 0], last[0, 0, 0], first[12, 18, 0]) == (10, 245, 0)
    assert ((first == 10) == (last == 245)).all()


@pytest.mark.parametrize("interpolation", ["bilinear", "nearest"])
def test_a_tone_step_does_not_measure_the_fill_of_later_geometry(interpolation):
    halves = np.broadcast_to(np.uint8([20, 60]).repeat(45)[:, None, None], (90, 200, 3))

    def shown(first):
        chosen = on_photos(first, step("zoom", factor=0.4), interpolation=interpolation)
        out = augviz.apply(chosen, [halves], extras="valid")
        assert (out["images"][~out["valid"]] == 128).all()
        return out["images"][out["valid"]]

    assert np.ptp(shown(step("autocontrast"))) == 255
    assert shown(step("contrast", factor=0)).mean() == pytest.approx(40, abs=4)


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_quarter_turn_is_that_of_the_whole_photo(fit, turns):
    photo = ramps(60, 180)
    turned = applied(on_photos(step("rotate90", turns=turns), fit=fit), photo, 1)
    assert distance(turned, applied(on_photos(fit=fit), np.rot90(photo, turns), 1)) < 0.01


def test_padding_shifts_a_photo_by_pixels_of_the_output():
    down = applied(on_photos(step("random_crop", padding=4)), ramps(240, 360), 100)[:, 12, 18, 1]
    assert np.ptp(down * 24) == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize("degrees", [0.5, 20, 45])
def test_a_turn_is_as_sharp_as_a_plain_fit_and_does_not_alias(degrees):
    def contrast(period, *steps):
        x = np.arange(640) + 0.5
        stripes = np.broadcast_to(np.float32(0.5 + np.sin(2 * np.pi * x / period) / 2), (640, 640))
        chosen = on_photos(*steps, size=(64, 64))
        return applied(chosen, stripes[..., None], 1)[0, 16:48, 16:48].std()

    turn = step("rotate", degrees=degrees)
    assert contrast(37, turn) == pytest.approx(contrast(37), rel=0.12)
    assert contrast(3, turn) < 0.02 * contrast(200)


def test_a_turn_is_where_scipy_puts_it():
    photo = ndimage.gaussian_filter(noise(240, 400, 1) / 255, (8, 8, 0)).astype(np.float32)
    output = applied(on_photos(step("rotate", degrees=10), size=(48, 48)), photo, 1)[
        0, 6:-6, ..., 0
    ]
    turned = ndimage.rotate(photo[..., 0], 10, reshape=False, order=1)
    assert distance(output, turned[2::5, 82:320:5][6:-6]) < photo.std() / 4


@pytest.mark.parametrize("method", ["bilinear", "nearest", "bicubic", "area"])
@pytest.mark.parametrize("antialias", [True, False])
def test_resize_keeps_its_filter(method, antialias):
    photo = np.float32(noise(101, 173, 3) / 512 + 0.25)
    chosen = on_photos(step("resize", size=SIZE, method=method, antialias=antialias))
    expected = tf.image.resize(photo, SIZE, method, antialias=antialias)
    assert distance(applied(chosen, photo, 1)[0], expected) < 2e-3


def test_random_crop_cuts_the_photos_own_pixels_and_pads_a_small_one():
    chosen = on_photos(step("random_crop", size=SIZE), fill=0)
    places = applied(chosen, ramps(100, 300)) * [300, 100, 1]
    assert distance(np.diff(places[..., 0]), np.ones((12, 24, 35))) < 1e-3
    assert (applied(chosen, ramps(10, 12))[..., 2].sum(axis=(1, 2)) == 120).all()


def test_imagenets_evaluation_is_the_shorter_side_to_256_and_then_the_centre():
    chosen = augviz.Policy.preset("inception", output_range=None)
    output = applied(chosen, ramps(375, 500), 1, training=False)[0]
    expected = tf.image.resize(ramps(375, 500), (256, 341), antialias=True)[16:240, 58:282]
    assert distance(output[1:-1, 1:-1] * [500, 375, 1], expected[1:-1, 1:-1] * [500, 375, 1]) < 1.5


@pytest.mark.parametrize("name", ["detection", "segmentation"])
def test_presets_for_labels_cut_none_away_to_fit(name):
    mask = np.zeros((1, 100, 400), np.uint8)
    mask[..., :40], mask[..., -40:] = 1, 2
    found = {"boxes": [[[0, 0, 40, 100], [360, 0, 400, 100]]], "labels": [[1, 2]]}
    batch = {"images": noise(1, 100, 400, 3), "mask": mask, "bounding_boxes": found}
    out = augviz.apply(augviz.Policy.preset(name, size=SQUARE), batch, training=False)
    assert out["bounding_boxes"]["labels"].tolist() == [[1, 2]]
    assert {1, 2} <= set(np.unique(out["mask"]))


@pytest.mark.parametrize("fit", ["crop", "pad"])
@pytest.mark.parametrize("move", MOVES + PLACEMENTS, ids=lambda each: each["op"])
def test_labels_follow_the_pixels(move, fit):
    sizes, random = [(90, 200), (150, 70), SIZE] * 2, np.random.default_rng(0)
    joints = np.stack([random.uniform(0.2, 0.8, (30, 2)) * size[::-1] for size in sizes])
    batch = {
        "images": [ramps(*size) for size in sizes],
        "segmentation_masks": [np.arange(h * w).reshape(h, w) for h, w in sizes],
        "keypoints": np.dstack([joints, np.ones((6, 30))])[:, None],
        "flow": [np.full((*size, 2), [3, -2], np.float32) for size in sizes],
    }
    chosen = on_photos(move, fit=fit, fill=0, mask_fill=-1, flip_pairs=[])
    out = augviz.apply(chosen, batch, seed=2, extras="valid")
    for row, (height, width) in enumerate(sizes):
        image, mask, valid = (out[key][row] for key in ("images", "segmentation_masks", "valid"))
        assert ((mask >= 0) == valid).all() and not (out["flow_valid"][row] & ~valid).any()
        if not (inner := ndimage.binary_erosion(valid, iterations=2)).any():
            assert move["op"] == "scale_jitter"  # which can shrink a photo to a few pixels
            continue
        places = image[..., :2] * [width, height]
        pixel = max(1, np.median(np.abs(np.diff(places, axis=1))[inner[:, 1:]].sum(axis=-1)))
        assert np.abs(places - 0.5 - np.dstack(divmod(mask, width)[::-1]))[inner].max() < 1 + pixel

        def miss(points, expected, places=places, inner=inner):
            at = (points[:, ::-1] - 0.5).T
            found = [ndimage.map_coordinates(places[..., n], at, order=1) for n in (0, 1)]
            is_inner = ndimage.map_coordinates(inner * 1.0, at, order=1) > 0.999
            return np.abs(np.transpose(found) - expected)[is_inner].max(initial=0)

        assert miss(out["keypoints"][row, 0, :, :2], joints[row]) < pixel / 2
        starts = np.argwhere(inner & out["flow_valid"][row])[:, ::-1]
        lines, columns = starts[:, ::-1].T
        ends = starts + 0.5 + out["flow"][row][lines, columns]
        assert miss(ends, places[lines, columns] + [3, -2]) < pixel


def test_a_box_is_clipped_to_its_photo_and_then_judged_by_what_the_crop_leaves():
    found = {"boxes": [[[-500, 20, 60, 40], [100, 20, 900, 40]]], "labels": [[0, 1]]}
    batch = {"images": noise(1, 100, 200, 3), "bounding_boxes": found}
    out = augviz.apply(on_photos(size=(50, 50), fit="crop", min_visibility=0.4), batch)[
        "bounding_boxes"
    ]
    assert out["labels"].tolist() == [[-1, 1]]
    assert distance(out["boxes"][0, 1], [25, 10, 50, 20]) < 1e-4


def test_a_photo_at_size_takes_the_steps_as_they_stand_whatever_its_batch():
    steps = step("cutout"), step("rotate"), step("crop", p=0.7), step("random_crop", padding=3)
    expected = augviz.apply(policy(*steps), photos(), seed=1)
    assert distance(augviz.apply(on_photos(*steps), photos(), seed=1), expected) == 0
    mixed = augviz.apply(on_photos(*steps), [*photos(), noise(50, 90, 3)], seed=1)
    assert distance(mixed[:6], expected) == 0


def test_pillows_images_will_do_in_a_list():
    given = [noise(50, 90, 3), noise(70, 30, 3)]
    pictures = list(map(Image.fromarray, given))
    assert distance(augviz.apply(on_photos(), pictures), augviz.apply(on_photos(), given)) == 0


@pytest.mark.parametrize("channels", [1, 3])
def test_crops_of_any_shape_have_the_same_pixels_on_the_host_and_in_a_graph(channels):
    steps = step("horizontal_flip", p=0.5), step("resized_crop", p=0.5), step("crop", p=0.7)
    chosen, spec = on_photos(*steps), tf.TensorSpec([None, None, None, channels], tf.uint8)
    in_graph = tf.function(
        lambda given: augviz.apply(chosen, given, seed=1), input_signature=[spec]
    )
    for size in [(1, 1), (3, 700), (520, 610), *np.random.default_rng(0).integers(2, 150, (20, 2))]:
        given = noise(8, *size, channels)
        assert distance(in_graph(given), augviz.apply(chosen, given, seed=1)) == 0


@pytest.mark.parametrize("route", ["any size", "jit", "gpu"])
def test_graphs_give_the_same_pixels_and_labels(route, pretend_gpu):
    steps = step("invert"), step("rotate", p=0.5), step("crop", p=0.7), step("cutmix")
    chosen = on_photos(*steps, geometry_first=route == "any size")
    batch = {"images": photos(50, 90), "mask": noise(6, 50, 90) % 5}
    if route != "jit":
        batch["bounding_boxes"] = {"boxes": [[[5.0, 5, 70, 40]]] * 6, "labels": [[1]] * 6}

    def run(given):
        return augviz.apply(chosen, given, seed=1, extras="valid")

    expected = run(batch)
    if route == "gpu":
        pretend_gpu()
    elif route == "jit":
        run = tf.function(run, jit_compile=True)
    else:
        specs = {"images": tf.TensorSpec([None, None, None, 3], tf.uint8)}
        specs["mask"] = tf.TensorSpec([None, None, None], tf.uint8)
        rest = {"bounding_boxes": batch.pop("bounding_boxes")}
        run = tf.function(lambda given, run=run: run(given | rest), input_signature=[specs])
    gaps = tf.nest.map_structure(distance, run(batch), expected)
    assert gaps.pop("images") <= 1 and max(tf.nest.flatten(gaps)) < 1e-4


@pytest.mark.parametrize(
    ("batch", "settings", "words"),
    [
        ({"images": [noise(9, 9, 3), noise(8, 8, 3)]}, {"size": None}, "differ in size"),
        ({"images": [noise(9, 9, 3), noise(8, 8, 1)]}, {}, "one type and depth"),
        ({"images": [noise(9, 9, 3), noise(0, 8, 3)]}, {}, "not empty"),
        ({"images": [noise(9, 9, 3) * 1.0, noise(8, 8, 3) * 1.0]}, {}, "value_range"),
        ({"images": [noise(9, 9, 3)], "segmentation_masks": [noise(8, 8)]}, {}, "of its size"),
        ({"images": noise(1, 9, 9, 3), "segmentation_masks": noise(1, 8, 8)}, {}, "each pixel"),
    ],
)
def test_photos_that_do_not_go_together_are_refused(batch, settings, words):
    with pytest.raises(augviz.DataError, match=words):
        augviz.apply(on_photos(**settings), batch)
