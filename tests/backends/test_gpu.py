"""What a GPU runs, checked without one."""

import re
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from helpers import BATCHED, ROUTED, distance, noise, on_photos, photos, policy, step, traced
from tensorflow.python.eager import context
from tensorflow.python.framework import kernels

import augviz
from augviz import DataError
from augviz.backends.tensorflow import compiling
from augviz.ops import OPS
from augviz.policy.examples import usual
from augviz.policy.presets import STARTER
from augviz.timing import devices

EVERY_OP = [usual(op) for op in OPS.values() if not op.resizes] + [
    step("resize", size=[30, 40]),
    step("pad", size=[32, 44]),
    step("crop_or_pad", size=[30, 42]),
    step("letterbox", size=[28, 40]),
    step("random_crop", size=[24, 36]),
    usual(OPS["flow_pair"]) | {"size": [13, 19]},
]
HALVES = EVERY_OP[:32], EVERY_OP[32:]  # one policy cannot hold so many steps


def compiled(steps, rows, backend):
    """The HLO of a policy's draws and pixels, as XLA is given it."""
    chosen = policy(*steps)

    @tf.function(jit_compile=True, autograph=False)
    def run(images, seed):
        return augviz.apply(chosen, images, seed=seed, backend=backend)

    specs = tf.TensorSpec([rows, 24, 36, 3], tf.uint8), tf.TensorSpec([], tf.int64)
    return run.experimental_get_compiler_ir(*specs)(stage="hlo")


def computation(hlo, name):
    return re.search(rf"^{re.escape(name)} .*?^}}", hlo, re.S | re.M)[0]


def loop_bounds(hlo):
    """For each loop, the constant in its condition, or None."""
    bounds = []
    for name in re.findall(r" while\(.*?condition=(%?[\w.-]+)", hlo):
        body = computation(hlo, re.search(r"to_apply=(%?[\w.-]+)", computation(hlo, name))[1])
        bounds += [[*map(int, re.findall(r"s32\[\] constant\((\d+)\)", body)), None][0]]
    return bounds


def test_it_has_no_branch_no_loop_over_images_and_never_waits_for_the_host():
    assert {each["op"] for each in EVERY_OP} == set(OPS)
    hlo = "\n".join(compiled(steps, 64, BATCHED) for steps in HALVES)
    assert not re.findall(r" (conditional|custom-call|infeed|outfeed|send|recv)\(", hlo)
    # Loops go over a filter's taps, a table's layers and the like, and never over the 64 rows.
    assert 64 not in loop_bounds(hlo)


def test_the_cpus_schedule_fails_that_check():
    hlo = compiled([step("invert", p=0.5)], 64, ROUTED)
    assert " conditional(" in hlo and len(loop_bounds(hlo)) == 1


@pytest.fixture
def eager_ops():
    """Runs a function, and gives the name, attributes and inputs of each op that it dispatched."""

    def run(function):
        seen = []

        def note(name, inputs, attributes, *_, **__):
            seen.append((name, dict(zip(attributes[::2], attributes[1::2], strict=True)), inputs))

        function()  # which traces
        context.context().add_op_callback(note)
        try:
            function()
        finally:
            context.context().remove_op_callback(note)
        return seen

    return run


def mixed(rows):
    sizes = np.random.default_rng(0).integers(65, 90, (rows, 2))
    masks = [noise(*size) % 5 for size in sizes]
    return {"images": [noise(*size, 3) for size in sizes], "segmentation_masks": masks}


def test_whole_photos_take_a_few_ops_however_many_there_are(eager_ops, pretend_gpu):
    pretend_gpu()
    chosen = on_photos(step("resized_crop"), step("horizontal_flip", p=0.5), step("brightness"))
    few, many = (len(eager_ops(lambda n=n: augviz.apply(chosen, mixed(n)))) for n in (4, 64))
    assert 0 < few == many < 100


def lacks_a_gpu_kernel(name, attributes):
    def admits(kernel):
        wanted = ((attributes.get(c.name), c.allowed_values.list.type) for c in kernel.constraint)
        return all(
            own is None or tf.as_dtype(own).as_datatype_enum in types for own, types in wanted
        )

    known = kernels.get_registered_kernels_for_op(name).kernel
    return not any(admits(each) for each in known if each.device_type in ("GPU", "DEFAULT"))


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="it lists no GPU kernels")
@pytest.mark.parametrize("compiles", [True, False])
def test_no_op_on_pixels_has_to_run_on_the_host(eager_ops, compiles):
    assert lacks_a_gpu_kernel("GatherV2", {"Tparams": tf.uint8, "Tindices": tf.int32})
    backend = BATCHED if compiles else BATCHED._replace(schedule="eager")
    at_size = {"images": tf.constant(photos()), "segmentation_masks": noise(6, 24, 36) % 5}
    cases = [(on_photos(*STARTER["steps"]), each) for each in (at_size, mixed(6))]
    cases += [] if compiles else [(policy(*steps), photos()) for steps in HALVES]
    for chosen, batch in cases:
        seen = eager_ops(lambda c=chosen, b=batch: augviz.apply(c, b, seed=0, backend=backend))
        on_pixels = [
            op for op in seen if any(np.prod(getattr(own, "shape", ())) > 800 for own in op[2])
        ]
        plain = [(name, attributes) for name, attributes, _ in on_pixels if "inference" not in name]
        assert on_pixels
        # Eagerly, TensorFlow keeps int32 on the host by design. Only JPEG's arithmetic is in that.
        plain = [op for op in plain if op[1].get("T") != tf.int32.as_datatype_enum]
        assert {str(op) for op in plain if lacks_a_gpu_kernel(*op)} == set()


def test_running_out_of_memory_gives_a_message_and_the_same_pixels(monkeypatch):
    def with_room_for(rows):
        def run(function, images, *arrays):
            if len(images) > rows:
                raise tf.errors.ResourceExhaustedError(None, None, "OOM")
            return function(images, *arrays)

        monkeypatch.setattr(compiling, "_traced", lambda *given: partial(run, real(*given)))
        return traced(policy(step("mixup")), photos(rows=30), backend=BATCHED)[0]

    real = compiling._traced
    expected = with_room_for(30)
    with pytest.warns(UserWarning, match="half as many images"):
        assert distance(with_room_for(10), expected) == 0
    with pytest.warns(UserWarning), pytest.raises(DataError, match="ran out of memory"):
        with_room_for(1)


def test_the_doctor_compares_pixels_and_fails_on_a_difference(augviz_command, monkeypatch):
    status, out, _ = augviz_command("doctor", "--rehearse", "--op=rotate", "--op=pad")
    assert status == 0 and tf.__version__ in out and "2 of 2 ops agree" in out
    monkeypatch.setattr("augviz.cli.doctor.TOLERANCE", -1)
    status, out, _ = augviz_command("doctor", "--rehearse", "--op=rotate")
    assert status == 1 and "FAILED" in out


@pytest.mark.parametrize(
    ("system", "visible", "has_cuda", "cause"),
    [
        ("Windows", "0", True, "WSL"),
        ("Linux", "-1", True, "hides every GPU"),
        ("Linux", "0", False, "without CUDA"),
        ("Linux", "0", True, "libraries are missing"),
    ],
)
def test_a_missing_gpu_has_a_cause(monkeypatch, system, visible, has_cuda, cause):
    monkeypatch.setattr(devices.platform, "system", lambda: system)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: has_cuda)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(devices, "distributions", list)
    assert cause in devices.why_no_gpu()
