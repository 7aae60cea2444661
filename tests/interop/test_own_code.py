"""A user's own functions: found, replayed, edited, reloaded, and survived."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from helpers import distance, photos
from own_pipelines import opened, written
from PIL import Image
from yard import yard

import augviz
from augviz.data.samples import Sample
from augviz.data.sources.opening import open_path
from augviz.debugging.audit import results
from augviz.debugging.audit.run import Audit, Scope
from augviz.interop import user_code
from augviz.pictures.grid import Grid, View
from augviz.pipeline import Change
from augviz.ui.state import linking
from augviz.ui.state.launch import Launch

SAMPLES = [Sample(image, id=n, name=f"{n}.png") for n, image in enumerate(photos())]
STEPS = """
    rng = np.random.default_rng()

    def mirror(image):
        return image[:, ::-1] if random.random() < 0.5 else image

    def lift(image, most=40):
        image //= 2  # in place
        return image + np.uint8(np.random.randint(most + 1) + rng.integers(2))

    transform = [mirror, lift]
"""


@pytest.fixture
def own(tmp_path, mixed_sizes):
    (folder := tmp_path / "code").mkdir()
    return partial(opened, folder, collection=mixed_sizes)


def images(pipeline, samples=SAMPLES, seed=0, **how):
    return np.stack([each.image for each in pipeline.run(samples, seed, **how).samples])


def test_a_sample_replays_from_seed_epoch_and_id_alone(own):
    with own(STEPS) as pipeline:
        first = images(pipeline)
        assert [step.name for step in pipeline.steps] == ["mirror", "lift"]
        assert distance(images(pipeline, SAMPLES[::-1])[::-1], first) == 0
        assert distance(images(pipeline, seed=1), first) > 0
        assert distance(images(pipeline, [s._replace(epoch=1) for s in SAMPLES]), first) > 0
        assert not pipeline.hints(())
    with own(STEPS) as again:
        assert distance(images(again), first) == 0


def test_a_step_is_switched_off_with_the_other_draws_held(own):
    with own(STEPS) as pipeline:
        result, mirrored = pipeline.run(SAMPLES, 0), images(pipeline, upto="1")
        without = images(pipeline, changes=[{"1": Change(on=False)}] * 6)
        assert distance(images(pipeline.switched("1", False)), without) == 0
    fired = [result.trace(row)[0].fired for row in range(6)]
    assert 0 < sum(fired) < 6 and all(result.trace(row)[1].fired for row in range(6))
    for row, is_mirrored in enumerate(fired):
        across = -1 if is_mirrored else 1
        assert distance(mirrored[row], photos()[row, :, ::across]) == 0
        assert distance(result.samples[row].image, without[row, :, ::across]) == 0


def test_randomness_that_no_seed_holds_is_named(own):
    text = "def jitter(image): return image // 2 + __import__('os').urandom(1)[0] // 2\n"
    with own(text + "transform = [jitter, np.fliplr]") as pipeline:
        (hint,) = pipeline.hints(())
    assert "jitter (step 1)," in hint and "fliplr" not in hint


def test_an_edited_number_runs_and_is_in_the_code(own, tmp_path):
    with own(STEPS) as pipeline:
        edited = pipeline.with_numbers({"2:most": [0]})
        assert distance(images(edited.switched("1", False)), photos() // 2) == 1
        assert distance(images(edited), images(pipeline)) > 10
        text = edited.as_code()
    assert "partial(lift, most=0)" in text and "from train import mirror" in text


def test_numbers_are_those_given_whatever_a_constructor_makes_of_them(own):
    text = """
        class Lift:
            def __init__(self, by=1): self.amount = 2 * by
            def __call__(self, image): return image // 2 + self.amount
        transform = [Lift(10), np.flipud]
    """
    with own(text) as pipeline:
        assert "Lift(by=10)" in pipeline.as_code()
        edited = pipeline.with_numbers({"1:by": [4]})
        assert distance(images(edited), photos()[:, ::-1] // 2 + 8) == 0
        assert "Lift(by=4)" in edited.as_code()


def test_a_compose_within_a_function_replays_and_its_steps_can_be_edited(own):
    text = """
        class Lift:
            def __init__(self, most=40): self.most, self.rng = most, np.random.default_rng()
            def __call__(self, image): return image + np.uint8(self.rng.integers(self.most + 1))
        class Compose:
            def __init__(self, *transforms): self.transforms = transforms
            def __call__(self, image):
                for step in self.transforms: image = step(image)
                return image
        steps = Compose(Lift(30), Lift(20))
        def transform(image): return np.fliplr(steps(image // 2))
    """
    with own(text) as pipeline:
        names = [inner.name for step in pipeline.steps for inner in step.walk()]
        assert names == ["Compose", "Lift", "Lift", "transform"]
        plain, both = np.int16(photos()[:, :, ::-1] // 2), images(pipeline)
        assert distance(images(pipeline), both) == 0 < distance(both, plain)
        first, second = (images(pipeline.switched(key, False)) - plain for key in ("1.2", "1.1"))
        assert distance(plain + first + second, both) == 0
        assert distance(images(pipeline, upto="1.1")[:, :, ::-1], plain + first) == 0
        edited = pipeline.with_numbers({"1.1:most": [0], "1.2:most": [0]})
        assert distance(images(edited), plain) == 0
        assert "steps = Compose(" in edited.as_code() and "Lift(most=0)" in edited.as_code()


def test_a_dataset_shows_the_file_that_it_read_and_the_values_that_it_returned(own, tmp_path):
    text = f"""
        from PIL import Image
        class transform:
            def __len__(self): return 2
            def __getitem__(self, index):
                image = Image.open({str(tmp_path)!r} + ["/cat/tall.png", "/cat/wide.png"][index])
                return np.float32(image).transpose(2, 0, 1)[:, ::-1] / 255, index
    """
    with own(text) as pipeline:
        grid = Grid(pipeline, pipeline.code.collection, View())
        result = pipeline.run(grid.batch, 0)
    for row, source in enumerate(grid.batch):
        file = np.array(Image.open(tmp_path / "cat" / source.name))
        assert distance(source.image, file) == distance(result.samples[row].image, file[::-1]) == 0
        assert result.description(row) == (
            f"float32 {[3, *file.shape[:2]]}, {file.min() / 255:.3g} to {file.max() / 255:.3g}, "
            f"mean {file.mean() / 255:.3g}, deviation {file.std() / 255:.3g}"
        )


def test_a_step_that_only_drops_labels_is_seen_switched_and_blamed(tmp_path):
    text = """
        def dim(image, boxes): return image // 2 + 60, boxes
        def forget(image, boxes): return image, boxes[:0]
        transform = [dim, forget]
    """
    yard(tmp_path)
    with opened(tmp_path, text, collection := open_path(tmp_path / "labels.json")) as pipeline:
        list((audit := Audit(pipeline, collection, Scope(draws=1))).run())
        found = results.results(audit)
        sample = collection.sample(collection.photos[0])
        kept = pipeline.switched("2", False).run([sample], 0).samples[0].labels.objects
        assert pipeline.run([sample], 0).caption(0) == "dim, forget on the labels"
    assert {each["blame"] for each in found["worst"]} == {"forget"}
    assert distance(kept.boxes, sample.labels.objects.boxes) == 0


def test_further_views_and_hidden_steps_are_pointed_out(own):
    text = """
        class Compose:
            transforms = [np.flipud]
        class Two:
            def __init__(self): self.base = Compose()
            def __call__(self, image): return [image, image]
        transform = [np.fliplr, Two()]
    """
    with own(text) as pipeline:
        hidden, views = pipeline.hints(())
    assert "its `base`" in hidden and "several views" in views


@pytest.mark.parametrize(
    "body",
    [
        "image.convert('RGB')",
        "image / 255",
        "image.astype('float32')",
        "image / 127.5 - 1",
        "((image / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.3, 0.25]).transpose(2, 0, 1)",
        "{'image': image[None]}",
    ],
)
def test_whatever_holds_the_picture_it_is_shown_as_it_is(own, body):
    with own(f"def transform(image): return {body}") as pipeline:
        assert distance(images(pipeline), photos()) <= 1


def test_floats_that_a_fault_has_darkened_are_shown_dark(own):
    text = "transform = [np.float32, lambda image: image * (0.001 if random.random() < 0.5 else 1)]"
    with own(text) as pipeline:
        peaks = images(pipeline, SAMPLES + [s._replace(epoch=1) for s in SAMPLES]).max((1, 2, 3))
    assert peaks.min() == 0 and peaks.max() > 200


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (train.py, line 3)"),
        ("sys.exit()", "SystemExit"),
        ("image[..., :2]", "uint8 of the shape [24, 36, 2]"),
        ("image * np.nan", "returned NaN"),
        ("None", "returned None"),
        ("[image * 1.0, image * np.nan]", "returned NaN"),
    ],
)
def test_a_fault_names_its_step_and_sample_and_the_others_go_on(own, fault, words):
    text = f"""
        def odd(image):
            return {fault} if image.sum() == {photos()[2].sum()} else image
        transform = [odd, np.flipud]
    """
    with own(text) as pipeline:
        result = pipeline.run(SAMPLES, 0)
    (failure,) = result.failures()
    assert "odd (step 1)" in failure and "2.png (epoch 0)" in failure and words in failure
    assert distance([each.image for each in result.samples], photos()[:, ::-1]) == 0


@pytest.mark.parametrize(
    ("fault", "words"), [("time.sleep(999)", "took more than 2 seconds"), ("os._exit(1)", "ended")]
)
def test_a_hang_or_a_crash_is_named_and_the_worker_replaced(own, monkeypatch, fault, words):
    text = f"""
        import os
        def odd(image):
            return {fault} if image[::-1].sum() == {photos()[2].sum()} else image
        transform = [np.flipud, odd]
    """
    with own(text) as pipeline:
        monkeypatch.setattr(user_code, "STEP_SECONDS", 2)
        (failure,) = pipeline.run(SAMPLES, 0).failures()
        assert f"odd (step 2) {words}" in failure and "on 2.png" in failure
        assert distance(images(pipeline), photos()[:, ::-1]) == 0
        with pytest.raises(augviz.DataError, match=words):
            pipeline.run([SAMPLES[2]._replace(epoch=epoch) for epoch in (1, 2)], 0)


def test_saving_the_file_loads_it_again_and_a_bad_save_keeps_the_last(own, tmp_path):
    def save(text):
        file = written(tmp_path / "code", text).rpartition(":")[0]
        os.utime(file, ns=(0, Path(file).stat().st_mtime_ns + 1))
        pipeline.code.refresh()

    with own(STEPS) as pipeline:
        edited = pipeline.with_numbers({"2:most": [0]})
        save(STEPS.replace("[mirror, lift]", "[np.flipud, lift]"))
        assert distance(images(edited.current()), photos()[:, ::-1] // 2) == 1
        with pytest.raises(augviz.DataError, match="has been saved since"):
            images(edited)
        save("transform = (")
        assert "SyntaxError" in pipeline.code.error
        assert distance(images(edited.current()), photos()[:, ::-1] // 2) == 1


@pytest.mark.parametrize(
    ("text", "address", "words"),
    [
        ("", "train", "FILE.py:NAME"),
        ("", "other.py:transform", "no such file"),
        ("", "no.such.module:transform", "No module named 'no'"),
        ("def transforms(image): pass", "train.py:transform", "Did you mean 'transforms'?"),
        ("transform = 3", "train.py:transform", "is of type int"),
        ("transform = {'train': abs}", "train.py:transform", "as in transform.train"),
        ("transform = {'train': abs}", "train.py:transform.tran", "Did you mean 'train'?"),
        (
            "import timm_ as transform",
            "train.py:transform",
            "No module named 'timm_' (train.py, line 2)",
        ),
        ("transform = sys.exit(3)", "train.py:transform", "SystemExit: 3"),
        ("def transform(image): 1 / 0", "train.py:transform", "transform (step 1) failed on"),
    ],
)
def test_a_file_that_will_not_do_gets_one_message(augviz_command, tmp_path, text, address, words):
    written(tmp_path, text)
    status, out, said = augviz_command("preview", "photo.png", "--pipeline", address)
    assert (status, out, said.count("\n")) == (2, "", 1) and words in said


def test_the_commands_take_a_factory_in_a_module(augviz_command, tmp_path):
    text = """
        def blackout(image):
            print("what it prints is no output of ours")
            return image * 0 if random.random() < 0.1 else image
        def make(): return [np.fliplr, blackout]
    """
    written(tmp_path, text)
    run = partial(augviz_command, "audit", "photo.png", "--pipeline", "train:make")
    found = json.loads(run("--json", "--draws", "200")[1])
    assert {each["blame"] for each in found["worst"]} == {"blackout"}
    assert 0.04 < found["flags"]["crushed"] < 0.18
    assert run("--policy", "none")[0] == 2

    timed = augviz_command("timings", "photo.png", "--pipeline", "train:make", "--json")[1]
    names = [row["name"] for row in json.loads(timed)["rows"]]
    assert names == ["policy", "baseline", "fliplr", "blackout"]
    options = "--pipeline", "train:make", "--against", "flip_crop"
    assert augviz_command("report", "photo.png", *options)[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "from the step “blackout”" in page and "A against B" in page


def test_time_goes_to_the_step_that_takes_it(own):
    text = """
        clock = [0.0]
        time.perf_counter = lambda: clock[0]
        def slow(image):
            clock[0] += 0.01
            return image[::-1]
        transform = [np.fliplr, slow]
    """
    with own(text) as pipeline:
        timer = pipeline.timer(SAMPLES)
        spent = [timer(only, 0) for only in (None, (), ("1",), ("2",))]
    assert spent == pytest.approx([0.06, 0, 0, 0.06], abs=1e-4)


def test_a_link_names_no_code(own, mixed_sizes):
    with own(STEPS) as pipeline:
        launch = Launch(augviz.Policy.preset("none"), mixed_sizes, own=pipeline)
        document = launch.document
        document = document.but(selection=document.inspected)
        text = linking.link_of(document, mixed_sizes)
        assert "train" not in linking.link.read(text).model_dump_json()
        assert linking.following(launch.document, text, mixed_sizes).subject == pipeline
        assert len(Grid(pipeline, mixed_sizes, View()).augment().images) == 3
