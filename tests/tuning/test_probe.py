"""The probe, on images whose class is which half is brighter."""

import json

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from folders import skies
from helpers import policy, step
from onnx import helper

from augviz import DataError
from augviz.data.sources.opening import open_path
from augviz.ops import OPS
from augviz.sizes import Size
from augviz.tuning.options import OwnModel
from augviz.tuning.probe import findings
from augviz.tuning.probe.affinity import kept
from augviz.tuning.probe.judge_setup import JudgeSetup
from augviz.tuning.probe.probe import Probe, at_each_strength
from augviz.tuning.probe.remedies import remedies, safe_span, unmeasured
from augviz.tuning.probe.verdicts import Kept, KeptShares, ProbeScores
from augviz.tuning.splits import splits

FLIPS = ["horizontal_flip", "vertical_flip"]


def halves(side=16, channels=3, outputs=2):
    """Scores the upper half's brightness, and then the lower's."""
    model = keras.Sequential(
        [keras.Input((side, side, channels)), keras.layers.Flatten(), keras.layers.Dense(outputs)]
    )
    weights = np.eye(outputs)[np.repeat([0, 1], side * side * channels // 2)]
    model.set_weights([weights, np.zeros(outputs)])
    return model


def probed(folder, model, own=None, ops=FLIPS, **stated):
    if not isinstance(model, str):
        model.save(folder / "model.keras")
        model = "model.keras"
    partition = splits.for_trained_model(open_path(skies(folder)))
    setup = JudgeSetup.of(own or policy(), partition, OwnModel.given(folder / model, **stated))
    return Probe.of(own or policy(), partition, setup, ops)(partition.load, lambda progress: None)


def test_the_command_trains_and_finds_the_op_that_changes_the_class(augviz_command, tmp_path):
    ops = [f"--op={name}" for name in (*FLIPS, "rotate")]
    status, out, _ = augviz_command(
        "probe", str(skies(tmp_path)), "--policy=none", "--epochs=40", "--json", *ops
    )
    found = json.loads(out)
    assert (status, found["accuracy"], found["policy"]) == (0, 1, 1)
    assert (found["harmful"], len(found["ops"]["rotate"])) == (["vertical_flip"], 4)
    assert found["ops"]["horizontal_flip"] == [1] and found["ops"]["vertical_flip"][0] < 0.2
    assert "not a score" in findings.to_text(found)


def test_a_keras_model_is_probed_by_class_with_the_images_that_flipped(tmp_path):
    result = probed(tmp_path, halves(8, channels=1), policy(step("vertical_flip", p=0.5)))
    found, (own,) = findings.findings(result), result.rows["policy"]
    assert found["ops"] == {"horizontal_flip": [1], "vertical_flip": [0]}
    assert "8×8 images from 0 to 255" in found["model"] and "above, below" in found["model"]
    for name, (share, *_) in zip(
        ("above", "below"), found["cells"]["policy"][0]["by_class"], strict=True
    ):
        rows = findings.flipped(result, own, name)
        assert 15 < len(rows) < 45 and share == pytest.approx(1 - len(rows) / 60, abs=1e-4)
        assert set(rows) <= set(result.clean.rows_of[name])


def test_a_mix_does_not_hide_what_the_other_steps_do(tmp_path):
    own = policy(step("vertical_flip"), step("mixup", alpha=4), step("blur", sigma=9))
    result = probed(tmp_path, halves(), own, ops=["vertical_flip"])
    assert findings.findings(result)["policy"] < 0.1
    assert unmeasured(result, own, Size(16, 16)) == "Not measured as you have it: Mixup."


def test_a_saved_model_gets_its_range_and_class_order(tmp_path):
    def serve(images):
        tf.debugging.assert_less_equal(tf.abs(images), 1.001)
        return tf.reduce_mean(tf.reshape(images, [4, 2, -1]), axis=2)[:, ::-1]

    signature = tf.function(serve, autograph=False).get_concrete_function(
        tf.TensorSpec([4, None, None, 3])
    )
    tf.saved_model.save(tf.Module(), str(tmp_path / "saved"), signatures=signature)
    (tmp_path / "order.txt").write_bytes(b"\xef\xbb\xbfbelow\r\n\r\nabove\r\n")
    stated = {"value_range": (-1, 1), "classes": tmp_path / "order.txt", "size": (16, 16)}
    assert probed(tmp_path, "saved", **stated).clean.score == 1
    for left_out, message in [
        ("size", "--model-size"),
        ("classes", "no better than guessing. With its classes in the order below, above"),
        ("value_range", "does not run"),
    ]:
        with pytest.raises(DataError, match=message):
            probed(tmp_path, "saved", **(stated | {left_out: None}))


def test_an_onnx_model_with_its_channels_first_is_probed(tmp_path):
    weights = np.float32(np.eye(2)[np.tile(np.repeat([0, 1], 128), 3)])
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["x"], ["f"]), helper.make_node("MatMul", ["f", "w"], ["y"])],
        "halves",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 3, 16, 16])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", 2])],
        [onnx.numpy_helper.from_array(weights, "w")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, tmp_path / "halves.onnx")
    found = findings.findings(probed(tmp_path, "halves.onnx"))
    assert found["ops"] == {"horizontal_flip": [1], "vertical_flip": [0]}
    assert (found["judge"], found["harmful"]) == ("halves.onnx", ["vertical_flip"])


def test_a_function_near_chance_is_refused_with_the_range_that_it_wants(tmp_path):
    (tmp_path / "net.py").write_text(
        "def score(images):\n    return images[:, :8].mean((1, 2, 3)) < 0.5\n"
    )
    with pytest.raises(
        DataError, match=r"right on 50%.*With --model-range 0 1 it is right on 100%"
    ):
        probed(tmp_path, "net.py:score")
    assert probed(tmp_path, "net.py:score", value_range=(0, 1)).clean.score == 1


def test_an_audit_blames_the_step_after_which_the_class_is_lost(augviz_command, tmp_path):
    halves().save("model.keras")
    policy(step("horizontal_flip"), step("vertical_flip", p=0.5)).save("flips.json")
    given = "audit", str(skies(tmp_path)), "--policy=flips.json", "--draws=2", "--json"
    status, out, _ = augviz_command(*given, "--model=model.keras", "--fail-above=class_lost=0.1")
    found = json.loads(out)
    assert status == 1 and 0.4 < found["flags"]["class_lost"] < 0.6
    assert {each["blame"] for each in found["worst"] if "class_lost" in each["flags"]} == {
        "vertical_flip"
    }
    assert "needs a judge" in augviz_command(*given, "--fail-above=class_lost=0.1")[2]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda: halves(outputs=5).layers, r"gives \[5\] for an image.*each of 2 classes"),
        (lambda: [keras.layers.Lambda(lambda x: x)], "does not load"),
    ],
)
def test_a_wrong_or_unsafe_model_is_refused(tmp_path, layers, message):
    with pytest.raises(DataError, match=message):
        probed(tmp_path, keras.Sequential([keras.Input((16, 16, 3)), *layers()]))


def test_a_model_that_takes_no_images_is_refused(tmp_path):
    with pytest.raises(DataError, match="must take"):
        probed(tmp_path, keras.Sequential([keras.Input((7,)), keras.layers.Dense(2)]))
    with pytest.raises(DataError, match=r"\.keras file"):
        OwnModel.given(tmp_path / "model.h5")


def test_harmful_ops_are_dropped_or_capped_and_then_left_alone(tmp_path):
    own = policy(
        step("vertical_flip", p=0.5),
        step("horizontal_flip", p=0.5),
        step("solarize", threshold=[10, 250]),
        step("rand_augment", ops=["invert", "rotate"]),
    )
    result = probed(tmp_path, halves(), ops=[*FLIPS, "solarize", "invert", "rotate"])
    for remedy in (offered := remedies(result, own, Size(16, 16))):
        own = remedy.change(own)
    upturn, mirror, solarize, table = own.steps
    assert len(offered) == 3 and remedies(result, own, Size(16, 16)) == []
    assert (upturn.enabled, mirror.enabled, table.offered) == (False, True, ("rotate",))
    assert solarize.enabled and solarize.settings["threshold"][0] > 100
    assert (
        safe_span(result, solarize, "threshold", Size(16, 16))[0]
        == solarize.settings["threshold"][0]
    )


def test_harm_is_what_a_new_head_cannot_win_back_even_of_one_small_class():
    whole, half, gone = Kept(1, 0.95, 1.05), Kept(0.5, 0.4, 0.6), Kept(0, 0, 0.2)
    good, bad = KeptShares(whole, [whole, whole]), KeptShares(half, [half, half])
    one_lost = KeptShares(Kept(0.9, 0.85, 0.95), [whole, gone])
    pairs = (good, None), (bad, good), (bad, bad), (one_lost, one_lost)
    pairs += ((bad, KeptShares(Kept(0.5, 0.3, 1.2), [])),)
    verdicts = [ProbeScores(200, *pair, {}).verdict for pair in pairs]
    assert verdicts == ["harmless", "worth training on", "harmful", "harmful", "maybe harmful"]


def test_every_op_is_probed_at_distinct_strengths():
    for op in OPS.values():
        if not (op.resizes or "steps" in op.params):
            assert len(set(at_each_strength(op))) in (1, 3, 4), op.name


@pytest.mark.parametrize(("images", "lost"), [(50, 0.5), (100, 0.1), (1000, 0.3)])
def test_the_interval_covers_the_true_ratio(images, lost):
    rng, covered = np.random.default_rng(0), 0
    truth = (0.6 * (1 - lost) + 0.4 * 0.1) / 0.6
    for _ in range(1000):
        clean = rng.random(images) < 0.6
        _, low, high = kept(clean, rng.random(images) < np.where(clean, 1 - lost, 0.1))
        covered += low <= truth <= high
    assert 930 <= covered <= 990
