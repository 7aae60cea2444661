"""The app, the feeds, the layer and the exports read whole photos alike."""

import numpy as np
import pytest
import tensorflow as tf
from folders import coco, made
from helpers import distance, grid_of, noise, on_photos, photos, run_python, step

import augviz
from augviz.data.sources.opening import open_path
from augviz.export import graphs
from augviz.export.catalogue import EXPORTS
from augviz.export.snippets import Context
from augviz.pictures.grid import View
from augviz.policy.presets import STARTER
from augviz.sizes import Size

WHOLE = on_photos(*STARTER["steps"][:-1])
CALLS = {
    "torchvision": "names['transform'](photo).permute(1, 2, 0)",
    "albumentations": "names['transform'](image=photo)['image']",
}
SIZES = [(40, 30), (24, 36), (50, 90)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"{'ab'[n % 2]}/{n}.png": photos(*SIZES[n % 3])[n] for n in range(6)}
    return made(tmp_path_factory.mktemp("classes"), files)


@pytest.fixture(scope="module")
def shown(folder):
    """The grid's output for each id."""
    grid = grid_of(WHOLE, open_path(folder), View(seed=3, count=6))
    return dict(zip((photo.id for photo, _ in grid.tiles), grid.augment().images, strict=True))


def code(route, chosen, folder="data"):
    return EXPORTS[route].program(chosen, Context(Size(50, 90), 3, str(folder)))


def as_elements(data):
    specs = tf.nest.map_structure(
        lambda part: tf.TensorSpec([None] * part.ndim, part.dtype), data[0]
    )
    return tf.data.Dataset.from_generator(lambda: iter(data), output_signature=specs)


def gap(batches, shown):
    rows = [row for batch in batches for row in zip(batch["ids"], batch["images"], strict=True)]
    assert len(rows) == len(shown)
    return max(distance(image, shown[int(id)]) for id, image in rows)


@pytest.mark.parametrize("source", [lambda data: data, as_elements])
def test_feeds_give_the_grids_pixels(folder, shown, source):
    data = source(augviz.open_dataset(folder))
    batches = list(augviz.augment_dataset(data, WHOLE, batch_size=4, seed=3, shuffle=True))
    assert gap(batches, shown) == 0
    assert set(batches[0]) == {"images", "labels", "ids"}


def test_apply_the_layer_and_a_saved_model_give_the_grids_pixels(folder, shown, tmp_path):
    examples = list(augviz.open_dataset(folder))
    listed = {key: [each[key] for each in examples] for key in ("images", "ids")}
    assert gap([augviz.apply(WHOLE, listed, seed=3)], shown) == 0

    batches = [{key: each[key][None] for key in ("images", "ids")} for each in examples]
    layer = augviz.AugmentLayer(WHOLE, seed=3)
    assert gap([layer(batch | {"epoch": 0}, training=True) for batch in batches], shown) == 0

    graphs.write_saved_model(WHOLE, graphs.Signature(Size(24, 36)), tmp_path)
    stage = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    assert gap([batch | stage(**batch, seed=3, epoch=0) for batch in batches], shown) == 0


def test_stablehlo_reads_whole_photos(augviz_command, peers, tmp_path):
    WHOLE.save("policy.json")
    options = "--to", "stablehlo", "--size", "50", "90", "-o", "augment.mlir"
    assert (
        "whole photos of 50×90" in augviz_command("export", "--policy", "policy.json", *options)[2]
    )
    np.save("images.npy", images := photos(50, 90, rows=64))
    more = 'np.save("results.npy", augment(np.load("images.npy"), 3, 1, range(64))[0])'
    run_python(code("stablehlo", WHOLE) + more, tmp_path, peers)
    expected = augviz.apply(WHOLE, images, seed=3, epoch=1)
    assert np.abs(np.load("results.npy") - np.float64(expected)).mean() < 1e-3


@pytest.mark.parametrize("steps", [STARTER["steps"][:-1], STARTER["steps"]])
def test_the_keras_program_trains_on_mixed_sizes(folder, steps):
    exec(code("keras", on_photos(*steps), folder), found := {})
    assert [each.op.name for each in found["sizing"].steps] == ["horizontal_flip", "rotate", "crop"]
    assert np.isfinite(found["model"].history.history["loss"]).all()


def test_the_two_parts_of_a_split_policy_do_its_work(folder, shown):
    first, rest = WHOLE.split()
    batches = augviz.augment_dataset(augviz.open_dataset(folder), first, seed=3)
    assert gap([augviz.apply(rest, batch, seed=3) for batch in batches], shown) == 0


def test_the_service_reads_whole_photos(folder, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["service.py", "train", "localhost:1"])
    exec(code("service", WHOLE, folder).partition("train = train.apply")[0], found := {})
    assert gap(found["train"].take(1), shown) == 0


@pytest.mark.parametrize("source", [lambda data: data, as_elements])
def test_a_feed_moves_boxes_and_masks_as_apply_does(tmp_path, source):
    outline = {"bbox": [60, 10, 28, 30], "segmentation": [[60, 10, 88, 10, 74, 40]]}
    made(tmp_path, {"a.png": photos(50, 90)[0], "a.json": coco(outline, size=(50, 90))})
    data, chosen = augviz.open_dataset(tmp_path), on_photos(*STARTER["steps"][:3], fit="pad")
    (batch,) = augviz.augment_dataset(source(data), chosen, seed=3)
    expected = augviz.apply(chosen, tf.nest.map_structure(lambda part: part[None], data[0]), seed=3)
    assert max(tf.nest.flatten(tf.nest.map_structure(distance, batch, expected))) < 1e-4
    assert batch["bounding_boxes"]["labels"].numpy().tolist() == [[1]]


@pytest.mark.parametrize("settings", [{}, {"source_size": (24, 36)}])
def test_a_mask_that_the_first_resampling_loses_counts_as_lost(settings):
    def examples():
        for column in (0, 100):
            mask = np.zeros((24, 200), np.uint8)
            mask[:, column : column + 5] = 1
            yield {"images": noise(24, 200, 3), "segmentation_masks": mask, "ids": np.int64(column)}

    fed = augviz.augment_dataset(
        as_elements(list(examples())), on_photos(fit="crop", **settings), drop_lost=True
    )
    assert [batch["ids"].numpy().tolist() for batch in fed] == [[100]]


@pytest.mark.parametrize(("library", "most"), [("torchvision", 2.5), ("albumentations", 6)])
def test_translations_read_the_whole_photo(peers, tmp_path, library, most):
    chosen = [
        on_photos(step("invert"), step("resized_crop", area=1, aspect=1.8)),
        on_photos(step("central_crop", side=0.6)),
        on_photos(step("crop_or_pad", size=[24, 36])),
        on_photos(step("zoom", factor=0.6), fit="stretch"),
        on_photos(step("random_crop", size=[50, 90]), size=[50, 90]),
    ]
    np.save(tmp_path / "photo.npy", photo := photos(50, 90)[1])
    program = f"""
        import numpy as np
        photo = np.load("photo.npy")
        for number, text in enumerate({[code(library, each) for each in chosen]!r}):
            exec(text, names := {{}})
            np.save(f"{{number}}.npy", {CALLS[library]})
    """
    run_python(program, tmp_path, peers)
    for number, each in enumerate(chosen):
        ours = augviz.apply(each, photo[None])[0]
        assert np.abs(np.load(tmp_path / f"{number}.npy") - np.float64(ours)).mean() < most, each


@pytest.mark.parametrize("library", ["torchvision", "albumentations"])
def test_translated_crops_roam_a_wide_photo_and_do_not_alias(peers, tmp_path, library):
    chosen = [
        on_photos(step("cutout", side=0.3), step(op), fill=7, geometry_first=True)
        for op in ("crop", "resized_crop")
    ]
    program = f"""
        import numpy as np
        x = np.broadcast_to(np.arange(1500), (400, 1500))
        photo = np.dstack([x / 6, x % 3 * 120, 0 * x + 200]).astype(np.uint8)
        for number, text in enumerate({[code(library, each) for each in chosen]!r}):
            exec(text, names := {{}})
            np.save(f"{{number}}.npy", [{CALLS[library]} for _ in range(200)])
    """
    run_python(program, tmp_path, peers)
    for outputs in (np.load(tmp_path / f"{number}.npy") for number in (0, 1)):
        is_photo = outputs[..., 2] == 200
        across, stripes = outputs[..., 0][is_photo], outputs[..., 1][is_photo]
        assert across.min() < 25 and across.max() > 225 and stripes.std() < 15
        assert (~is_photo).any(axis=(1, 2)).all()
