"""`augviz.op`: a user's function as an op."""

import json
import pickle
import random
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from helpers import BATCHED, NUMBA, ROUTED, distance, photos, policy, step, traced

import augviz
from augviz import Drawn, PolicyError
from augviz.ops import OPS
from augviz.runtime.worker import Worker
from augviz.sizes import Size
from augviz.ui.shared.editor.main_sliders import main_sliders
from augviz.ui.shared.editor.outline import with_controls

AMOUNT = Drawn(0, 1, default=(0, 0.5), neutral=0)
FOG = """
import augviz

@augviz.op(amount=augviz.Drawn(0, 1, default=(0, 0.5), neutral=0))
def fog(image, amount):
    return image + amount * (255 - image)
"""


@pytest.fixture(autouse=True)
def registry():
    known = dict(OPS)
    yield
    OPS.clear()
    OPS.update(known)


@pytest.fixture
def fog():
    @augviz.op(amount=AMOUNT)
    def fog(image, amount):
        if amount > 0.9:
            return 0 * image
        return image + amount * (255 - image)


def fogged(images, amounts):
    return images + np.reshape(amounts, (-1, 1, 1, 1)) * (255.0 - images)


@pytest.mark.parametrize("backend", [NUMBA, ROUTED, BATCHED])
def test_it_runs_on_each_image_with_its_own_draw(fog, backend):
    output, (draw,) = traced(policy(step("fog")), photos(), backend=backend)
    assert np.ptp(draw.values["amount"]) > 0.1
    assert distance(output, fogged(photos(), draw.values["amount"])) <= 0.51
    assert not traced(policy(step("fog", amount=1)), photos(), backend=backend)[0].any()


def test_it_joins_rand_augment_only_by_name_and_grows_to_its_default(fog):
    chosen = policy(step("rand_augment", ops=["fog"], num_layers=1, magnitude=6))
    assert distance(traced(chosen, photos())[0], fogged(photos(), 0.3)) <= 0.51
    assert "fog" not in policy(step("rand_augment")).steps[0].offered


def test_declaring_it_again_takes_effect(fog):
    traced(policy(step("rand_augment", ops=["fog"])), photos())

    @augviz.op
    def fog(image):
        return 0 * image + 7

    assert (traced(policy(step("rand_augment", ops=["fog"])), photos())[0] == 7).all()


def test_a_matrix_moves_pixels_and_boxes_alike():
    @augviz.op(by=Drawn(0, 1, default=0.25, neutral=0))
    def slide(size, by):
        height, width = size
        return [[1, 0, by * width], [0, -1, height]]

    found = {"boxes": np.float32([[[0, 2, 9, 8]]] * 6), "labels": np.ones((6, 1), int)}
    out = augviz.apply(policy(step("slide")), {"images": photos(), "bounding_boxes": found})
    assert distance(out["images"][:, :, 9:], photos()[:, ::-1, :27]) == 0
    assert distance(out["bounding_boxes"]["boxes"][0], [[9, 16, 18, 22]]) < 1e-6
    assert OPS["slide"].mirrors and not OPS["slide"].projective


@pytest.mark.parametrize("backend", [NUMBA, BATCHED])
def test_a_seed_gives_it_randomness_that_replays(backend):
    @augviz.op
    def speckle(image, seed):
        return image * tf.random.stateless_uniform(tf.shape(image), seed)

    same = np.stack([photos()[0]] * 6)
    first, again = (traced(policy(step("speckle")), same, backend=backend)[0] for _ in range(2))
    assert distance(first, again) == 0 and distance(first[0], first[1]) > 50


def test_a_matrix_gets_plain_numbers():
    @augviz.op(by=Drawn(0, 9, default=2.2))
    def nudge(size, by):
        assert all(isinstance(number, float) for number in (*size, by))
        return [[1, 0, round(by)], [0, 1, 0]]

    assert (
        distance(augviz.apply(policy(step("nudge")), photos())[:, :, 2:], photos()[:, :, :-2]) == 0
    )


def test_it_may_use_numpy_on_a_cpu(pretend_gpu):
    @augviz.op(by=Drawn(0, 9, default=3, whole=True))
    def roll(image, by, seed):
        return np.roll(image, int(by), axis=1) + np.random.default_rng(seed).integers(2)

    pretend_gpu()
    output = augviz.apply(policy(step("roll")), photos() // 2, seed=0)
    assert np.unique(output - np.roll(photos() // 2, 3, axis=2)).tolist() == [0, 1]


def shrinks(image):
    return image[1:]


def in_numpy(image):
    return np.asarray(image).clip(0, 9)


def frozen(image):
    return image * random.random()


def rarely(image):
    return 255 - image if random.random() < 1e-9 else image


def pixelate(image, by):
    side = tf.cast(by * 10, tf.int32)
    return tf.image.resize(tf.image.resize(image, [side, side]), image.shape[:2])


def by_area(image):
    return tf.image.resize(tf.image.resize(image, [5, 5], "area"), image.shape[:2])


def unseeded(image):
    return image + tf.random.normal([])


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (shrinks, "must keep an image's shape"),
        (frozen, "no seed holds"),
        (rarely, "no seed holds"),
        (unseeded, "no seed holds"),
    ],
)
def test_a_function_that_cannot_work_is_refused_with_the_cause(function, words):
    augviz.op(function)
    with pytest.raises(PolicyError, match=words):
        policy(step(function.__name__))


@pytest.mark.parametrize("function", [in_numpy, pixelate, by_area])
def test_what_xla_cannot_compile_runs_on_numba_and_is_refused_in_a_graph(function):
    augviz.op(function, **({"by": Drawn(1, 2, default=1)} if function is pixelate else {}))
    chosen = policy(step(function.__name__))
    assert distance(augviz.apply(chosen, photos()), photos()) > 9
    with pytest.raises(PolicyError, match=f"{function.__name__}.*numba back end"):
        tf.function(lambda images: augviz.apply(chosen, images))(photos())


def test_what_a_function_may_do_past_its_defaults_is_reckoned_with():
    @augviz.op(by=Drawn(-1, 1, default=(0.8, 1)))
    def squeeze(size, by):
        return [[by, 0, (1 - by) * size[1] / 2], [0, 1, 0]]

    @augviz.op
    def root(image):
        return tf.sqrt(image - 300)

    images = np.full((1, 24, 36, 3), 0.5, np.float32)
    assert not np.any(augviz.apply(policy(step("root")), images))
    posed = {"images": images, "keypoints": np.ones((1, 1, 2, 3))}
    with pytest.raises(augviz.DataError, match="flip_pairs"):
        augviz.apply(policy(step("squeeze", by=-1)), posed)
    with pytest.raises(PolicyError, match="squeeze"):  # it has no neutral value
        policy(step("rand_augment", ops=["squeeze"]))


def test_a_wrong_declaration_is_refused():
    def rotate(image): ...

    with pytest.raises(PolicyError, match="cannot be called rotate"):
        augviz.op(rotate)
    with pytest.raises(PolicyError, match="no such argument"):
        augviz.op(amount=AMOUNT)(shrinks)
    with pytest.raises(PolicyError, match="from 0 to 1"):
        augviz.op(by=Drawn(0, 1, default=2))(with_one_number)


def with_one_number(image, by): ...


def test_another_process_gets_it_with_the_policy(fog):
    chosen, worker = policy(step("fog", amount=0.5)), Worker("normal")
    try:
        told = worker.call(partial(augviz.explain, chosen, np.array(photos()), 0))
    finally:
        worker.close()
    assert distance(told.steps[0].image, fogged(photos(), 0.5)[0]) <= 0.51
    assert pickle.loads(pickle.dumps(chosen)) == chosen


def test_it_gets_a_slider(fog):
    chosen, size = policy(step("fog")), Size(8, 8)
    moved = with_controls(chosen, {main_sliders(chosen, size, None)[0]["id"]: [0.2, 0.4]}, size)
    assert moved.steps[0].settings["amount"] == (0.2, 0.4)


def test_the_command_line_loads_it_and_says_when_it_has_not(augviz_command, tmp_path):
    (tmp_path / "mine.py").write_text(FOG)
    document = {"version": 1, "size": [24, 36], "steps": [step("fog", amount=[0.95, 1])]}
    (tmp_path / "foggy.json").write_text(json.dumps(document))
    status, _, error = augviz_command("preview", "--policy=foggy.json")
    assert status == 2 and "unknown op 'fog'" in error and "not loaded" in error
    status, out, _ = augviz_command(
        "audit", "--policy=foggy.json", "--ops=mine.py", "--draws=1", "--json"
    )
    assert status == 0 and json.loads(out)["worst"][0]["blame"] == "fog"
    (tmp_path / "broken.py").write_text("\n1 / 0")
    status, _, error = augviz_command("preview", "--ops=broken.py")
    assert status == 2 and "(broken.py, line 2)" in error
