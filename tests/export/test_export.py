"""Every route gives the grid's pixels."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from folders import coco, made
from helpers import distance, film_of, grid_of, photos, policy, run_python, step

import augviz
from augviz.data.sources.opening import open_path
from augviz.debugging.case import find_pick
from augviz.export import graphs
from augviz.export.snippets import Context, snippet
from augviz.pictures.grid import View
from augviz.policy.presets import STARTER
from augviz.sizes import Size

MIXING = policy(*STARTER["steps"], size=[24, 36], num_classes=2)
PLAIN = policy(*STARTER["steps"][:-1], step("mixup", alpha=0), size=[24, 36])
SIZES = [(40, 30), (24, 36), (50, 90)]
WITHOUT_AUGVIZ = "import sys\nsys.modules['augviz'] = None\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {f"{'ab'[n % 2]}/{n}.png": photos(*SIZES[n % 3])[n] for n in range(6)}
    return made(tmp_path_factory.mktemp("classes"), files)


def grid(chosen, folder, seed=3):
    """The app's sources, outputs and ids."""
    collection = open_path(folder)
    tiles = grid_of(chosen, collection, View(seed=seed, count=6))
    return (
        tiles.sources().images,
        tiles.augment().images,
        [photo.id for photo in collection.shuffled(seed)],
    )


def code(route, chosen, folder="data"):
    return snippet(route, chosen, Context(Size(24, 36), 3, str(folder)))


@pytest.mark.parametrize("batch_size", [1, 4])
def test_the_grid_apply_and_tf_data_agree(folder, batch_size):
    sources, shown, ids = grid(PLAIN, folder)
    assert (
        distance(augviz.apply(PLAIN, sources, seed=3, ids=ids), shown)
        == 0
        < distance(sources, shown)
    )
    data = augviz.open_dataset(folder)
    batches = augviz.augment_dataset(data, PLAIN, batch_size=batch_size, seed=3, shuffle=True)
    by_id = {int(row["ids"]): row["images"] for row in batches.unbatch()}
    assert distance([by_id[id] for id in ids], shown) == 0


def test_the_grid_and_training_drop_the_same_box_at_the_first_fit(tmp_path):
    half_out, inside = {"bbox": [4, 0, 10, 16]}, {"bbox": [4, 20, 10, 10]}
    made(tmp_path, {"a.png": photos(48, 36)[0], "a.json": coco(half_out, inside, size=(48, 36))})
    chosen = policy(size=[24, 36], min_visibility=0.5, fit="crop")
    collection = open_path(tmp_path)
    film = film_of(chosen, collection, 0, [find_pick(collection, "a.png", 0)], ["boxes"])
    (batch,) = augviz.augment_dataset(augviz.open_dataset(tmp_path), chosen)
    assert batch["bounding_boxes"]["labels"].numpy().tolist() == [[-1, 1]]
    assert film.result.samples[-1].labels.objects.classes.tolist() == [-1, 1]


def test_a_sample_of_a_running_pipeline_reappears_in_inspect(folder):
    batches = augviz.augment_dataset(
        augviz.open_dataset(folder), MIXING, batch_size=4, seed=None, shuffle=True, extras="replay"
    )
    batch = [next(iter(batches)) for _ in range(3)][-1]
    replay, collection = batch["replay"], open_path(folder)
    typed = (str(replay[key].numpy()[2]) for key in ("ids", "partner_ids"))
    picks = [find_pick(collection, text, int(replay["epoch"])) for text in typed]
    film = film_of(MIXING, collection, int(replay["seed"]), picks)
    assert distance(film.result.samples[-1].image, batch["images"][2]) == 0


def exported(command, target, path, *options):
    MIXING.save("policy.json")
    status, _, said = command(
        "export", "--policy", "policy.json", "--to", target, "-o", path, *options
    )
    assert (status, said) == (0, f"Wrote {path}\n")


def test_a_saved_model_needs_no_augviz_and_takes_any_size(augviz_command, folder, tmp_path):
    sources, shown, ids = grid(MIXING, folder)
    large, labels = photos(50, 90)[:3], np.arange(6) % 2
    np.savez("given.npz", images=sources, ids=ids, labels=labels, large=large)
    exported(augviz_command, "savedmodel", "augment")
    more = """
given = dict(np.load("given.npz"))
large = stage(images=given.pop("large"), seed=1, epoch=2, ids=[5, 6, 7], labels=[0, 0, 1])
np.savez("results.npz", **stage(**given, seed=3, epoch=0), large=large["images"])
"""
    run_python(WITHOUT_AUGVIZ + code("savedmodel", MIXING) + more, tmp_path)
    results = np.load("results.npz")
    expected = augviz.apply(MIXING, {"images": sources, "labels": labels}, seed=3, ids=ids)
    assert (
        distance(results["images"], shown) == distance(results["labels"], expected["labels"]) == 0
    )
    assert (
        distance(results["large"], augviz.apply(MIXING, large, seed=1, epoch=2, ids=[5, 6, 7])) == 0
    )


@pytest.mark.parametrize(("device", "most"), [("cpu", 1e-3), ("gpu", 0.5)])
def test_stablehlo_runs_under_jax(augviz_command, peers, tmp_path, device, most):
    exported(augviz_command, "stablehlo", "augment.mlir", "--device", device)
    np.save("images.npy", images := photos(rows=64))
    more = 'np.savez("results.npz", *augment(np.load("images.npy"), 3, 1, range(64), [1] * 64))'
    run_python(code("stablehlo", MIXING) + more, tmp_path, peers)
    pixels, labels = np.load("results.npz").values()
    assert np.abs(np.float64(pixels) - augviz.apply(MIXING, images, seed=3, epoch=1)).mean() <= most
    assert distance(labels, [[0, 1]] * 64) < 1e-6


def test_a_graph_for_evaluation_has_the_fixed_steps_alone(augviz_command):
    exported(augviz_command, "savedmodel", "fixed", "--evaluation")
    stage, large = tf.saved_model.load("fixed").signatures["serving_default"], photos(50, 90)
    out = stage(images=large, seed=0, epoch=0, ids=np.arange(6), labels=np.arange(6) % 2)
    assert distance(out["images"], augviz.apply(MIXING, large, training=False)) == 0
    assert out["labels"].numpy().tolist() == [[1, 0], [0, 1]] * 3


def test_a_saved_model_fits_images_under_a_callers_jit_compile(tmp_path):
    graphs.write_saved_model(PLAIN, graphs.Signature(Size(24, 36)), tmp_path)
    stage = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    names = {"seed": np.int64(3), "epoch": np.int64(0), "ids": np.arange(6)}
    jitted = tf.function(lambda images: stage(images=images, **names), jit_compile=True)
    for size in SIZES:
        expected = augviz.apply(PLAIN, photos(*size), **names)
        assert distance(jitted(photos(*size))["images"], expected) == 0


@pytest.mark.parametrize("shape", [(0, 24, 36, 3), (2, 0, 36, 3)])
def test_a_saved_model_names_an_empty_batch(tmp_path, shape):
    graphs.write_saved_model(PLAIN, graphs.Signature(Size(24, 36)), tmp_path)
    stage = tf.saved_model.load(str(tmp_path)).signatures["serving_default"]
    names = {"seed": np.int64(3), "epoch": np.int64(0), "ids": np.arange(shape[0])}
    with pytest.raises(tf.errors.InvalidArgumentError, match="The batch is empty"):
        stage(images=np.zeros(shape, np.uint8), **names)


def test_the_code_holds_out_the_other_splits(tmp_path):
    names = ("train/a/0.png", "train/b/1.png", "test/a/2.png")
    made(tmp_path, dict(zip(names, photos(), strict=False)))
    exec(code("tf_data", policy(), tmp_path), found := {})
    assert [len(next(iter(found[name]))["ids"]) for name in ("train", "evaluation")] == [2, 1]


def test_the_service_opens_no_port_unless_it_is_told_to(monkeypatch, capsys, folder):
    for server in ("DispatchServer", "WorkerServer"):
        monkeypatch.setattr(tf.data.experimental.service, server, lambda _: pytest.fail("opened"))
    for role in (["dispatcher", "localhost:1"], ["worker", "localhost:1", "localhost:2"]):
        monkeypatch.setattr("sys.argv", ["service.py", *role])
        with pytest.raises(SystemExit):
            exec(code("service", PLAIN, folder), {})
        assert "add --let-anyone-on-the-network-run-code" in capsys.readouterr().err


def test_the_python_export_holds_the_policy(augviz_command):
    exported(augviz_command, "python", "augment.py")
    exec(Path("augment.py").read_text(), names := {})
    augment, names = names["augment"], {"epoch": 2, "ids": range(6)}
    assert (
        distance(augment(photos(), **names), augviz.apply(MIXING, photos(), seed=7, **names)) == 0
    )
    assert distance(augment(photos()), augment(photos())) > 0
    assert distance(*(augment(photos(), ids=range(6)) for _ in range(2))) > 0


def test_the_tf_data_snippet_runs_and_counts_the_classes(folder):
    exec(code("tf_data", policy(*STARTER["steps"], size=[24, 36]), folder), names := {})
    shares = names["batch"]["labels"].numpy()
    assert shares.shape == (6, 2) and np.allclose(shares.sum(axis=1), 1)
    assert set(shares.argmax(axis=1)) == {0, 1}


@pytest.mark.parametrize("steps", [[step("rotate")], [step("rotate"), step("mixup")]])
def test_the_keras_snippet_trains(folder, steps):
    exec(code("keras", policy(*steps, size=[24, 36]), folder), names := {})
    assert np.isfinite(names["model"].history.history["loss"]).all()


def test_the_pytorch_snippet_gives_the_grids_pixels(folder, peers, tmp_path):
    (site,) = peers.parents[1].glob("lib/*/site-packages")
    fits = {
        fit: augviz.Policy.from_dict(PLAIN.to_dict() | {"fit": fit})
        for fit in ("crop", "pad", "stretch")
    }
    program = f"import sys\nimport numpy as np\nsys.path.append({str(site)!r})\n"
    for fit, chosen in fits.items():
        own = code("pytorch", chosen, folder)
        if fit != "crop":  # each worker takes seconds to start
            own = own.replace("**workers", "")
        program += own + f"np.savez({fit!r}, **batch, val_ids=val_batch['ids'])\n"
    run_python(program, tmp_path)
    for fit, chosen in fits.items():
        sources, _, ids = grid(chosen, folder)
        batch = np.load(tmp_path / f"{fit}.npz")
        assert sorted([*batch["ids"], *batch["val_ids"]]) == sorted(ids)
        own = sources[[ids.index(id) for id in batch["ids"]]]
        expected = augviz.apply(chosen, own, seed=3, epoch=1, ids=batch["ids"])
        assert distance(np.moveaxis(batch["images"], 1, -1), expected) == 0


def test_a_failed_export_leaves_what_was_there(augviz_command, monkeypatch, tmp_path):
    arguments = "export", "--policy", "invert.json", "--to", "savedmodel", "-o", "out"
    status, _, said = augviz_command(*arguments)
    assert status == 0 and "brings images to 224×224" in said
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def fail(_module, folder, *_, **__):
        made(Path(folder), {"saved_model.pb": "half"})
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tf.saved_model, "save", fail)
    status, _, said = augviz_command(*arguments)
    assert status == 2 and "No space left" in said
    policy(step("aug_mix")).save("invert.json")
    assert augviz_command(*arguments[:4], "albumentations", "-o", "code.py")[0] == 2
    policy(step("invert")).save("invert.json")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "savedmodel"], "Name it with -o"),
        (["--to", "savedmodel", "-o", "."], "neither an empty folder nor an earlier export"),
        (["--to", "python", "-o", "nowhere/a.py"], "Cannot write nowhere/a.py"),
        (["--to", "python", "--policy", "invert.json", "-o", "invert.json"], "the policy itself"),
        (["--to", "onnx"], "savedmodel"),
    ],
)
def test_export_refuses(augviz_command, arguments, message):
    status, out, said = augviz_command("export", *arguments)
    assert (status, out) == (2, "") and message in said


def test_export_prints_without_a_path_and_takes_a_timm_string(augviz_command):
    status, out, _ = augviz_command("export", "--to", "python", "--policy", "rand-m9-mstd0.5-inc1")
    assert status == 0 and "'magnitude_std': 0.5" in out
