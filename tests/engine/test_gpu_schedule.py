"""What a GPU runs, checked without one."""

import re

import pytest
import tensorflow as tf
from helpers import distance, photos, policy, step, traced

from augviz import DataError
from augviz.engine import fused
from augviz.engine.draws import draw_key
from augviz.engine.plan import plan_for
from augviz.engine.schedules import blank
from augviz.kernels.pixels import Format
from augviz.ops import OPS
from augviz.policy.exemplars import usual
from augviz.sizes import Size
from augviz.timing import devices

EVERY_OP = [usual(op) for op in OPS.values() if not op.resizes] + [
    step("resize", size=[30, 40]),
    step("pad", size=[32, 44]),
    step("crop_or_pad", size=[30, 42]),
    step("letterbox", size=[28, 40]),
    step("random_crop", size=[24, 36]),
    usual(OPS["flow_pair"]) | {"size": [13, 19]},
]


def compiled(steps, rows, routed=False):
    """The HLO of a fused policy's pixels, then of each step's draws, as XLA is given it."""
    plan = plan_for(policy(*steps), Size(24, 36), 3, is_lean=not routed)
    format = Format(3, tf.uint8, (0.0, 255.0))
    pixels = fused.Fused(plan, format, routed, rows).compiled(format)
    functions = [(pixels, pixels.inputs)]
    functions += [fused.traced_draws(draw_key(each), rows)[:2] for each in plan.walk()]
    return [
        tf.function(function, jit_compile=True, autograph=False).experimental_get_compiler_ir(
            *blank(list(specs))
        )(stage="hlo")
        for function, specs in functions
    ]


def computation(hlo, name):
    return re.search(rf"^{re.escape(name)} .*?^}}", hlo, re.S | re.M)[0]


def loop_bounds(hlo):
    """For each loop, the constant that ends it, or None if it ends on anything else."""
    bounds = []
    for name in re.findall(r" while\(.*?condition=(%?[\w.-]+)", hlo):
        body = computation(hlo, re.search(r"to_apply=(%?[\w.-]+)", computation(hlo, name))[1])
        limit = re.search(r"compare\([^,]*, (?:\S+ )?(%?[\w.-]+)\), direction=L[TE]", body)[1]
        constant = re.search(rf"{re.escape(limit)} = s32\[\] constant\((\d+)\)", body)
        bounds.append(constant and int(constant[1]))
    return bounds


def test_it_has_no_branch_no_loop_over_images_and_never_waits_for_the_host():
    assert {each["op"] for each in EVERY_OP} == set(OPS)
    functions = compiled(EVERY_OP, rows=64)
    for hlo in functions:
        assert not re.findall(r" (conditional|custom-call|infeed|outfeed|send|recv)\(", hlo)
    # Loops go over a filter's taps, a table's layers and the like, and never over the 64 rows.
    bounds = [bound for hlo in functions for bound in loop_bounds(hlo)]
    assert len(bounds) == 12 and None not in bounds and max(bounds) == 24


def test_the_cpus_schedule_fails_that_check():
    hlo, _ = compiled([step("invert", p=0.5)], rows=64, routed=True)
    assert " conditional(" in hlo and loop_bounds(hlo) == [None]


@pytest.fixture
def room_for(monkeypatch):
    """Makes the device run out of memory above a number of rows at a time."""
    dealt = fused.Fused._dealt
    monkeypatch.setattr(fused, "_batched_pixels", fused._batched_pixels)

    def limit(rows):
        def partition(self, *arguments, **options):
            if self.rows > rows and arguments[2] == [tf.uint8]:
                raise tf.errors.ResourceExhaustedError(None, None, "OOM")
            return dealt(self, *arguments, **options)

        monkeypatch.setattr(fused.Fused, "_dealt", partition)

    return limit


def test_running_out_of_memory_gives_a_message_and_the_same_pixels(room_for):
    chosen, images = policy(step("mixup")), photos(rows=30)
    expected, _ = traced(chosen, images, routed=False)
    room_for(10)
    with pytest.warns(UserWarning, match="half as many images"):
        assert distance(traced(chosen, images, routed=False)[0], expected) == 0
    room_for(1)
    with pytest.warns(UserWarning), pytest.raises(DataError, match="ran out of memory"):
        traced(chosen, images, routed=False)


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
