"""A policy made ready for batches of one shape on one device."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from augviz.engine.draws import Draw
from augviz.engine.plan import Node, Plan, split
from augviz.engine.program import Output, Program, program_for
from augviz.engine.schedules import Schedule
from augviz.errors import DataError
from augviz.kernels.pixels import Format
from augviz.policy import Policy
from augviz.policy.policy import setting, source_size
from augviz.sizes import MAX_SIDE, Size


class _Pass(NamedTuple):
    program: Program
    numbers: tuple[np.ndarray, ...]


class Job:
    """The programs that take `images`, or any batch like them, through a policy."""

    def __init__(
        self,
        policy: Policy,
        images: tf.Tensor | tf.TensorSpec,
        *,
        training: bool = True,
        value_range: tuple[float, float] = (0, 255),
        routed: bool | None = None,
    ) -> None:
        rows, height, width, channels = images.shape
        routed = not runs_on_gpu() if routed is None else routed
        format = Format(channels, images.dtype, value_range)
        given = Size(height, width)
        source = source_size(policy) or given
        if max(source) > MAX_SIDE:
            raise DataError(
                f"The images are {given}, and steps work on sides of at most {MAX_SIDE} pixels. "
                "Give the policy a 'size'."
            )

        def prepare(plans: tuple[Plan, ...], numbers: tuple[np.ndarray, ...]) -> _Pass:
            return _Pass(program_for(plans, format, Schedule.of(routed, plans, rows)), numbers)

        self._passes = [prepare(*split(policy, source, channels, training, routed))]
        if given != source:
            # A program of its own, so that a new input size does not compile the steps again.
            keys = {"size": source, "fit": setting(policy, "fit"), "fill": setting(policy, "fill")}
            fitting = Policy.preset("none", **keys)
            self._passes.insert(0, prepare(*split(fitting, given, channels, True, routed)))

    @property
    def is_compiled(self) -> bool:
        return all(program.has_run for program, _ in self._passes)

    @property
    def compile_seconds(self) -> float:
        """What its stages took to compile, whenever that was."""
        return sum(stage.compile_seconds for p, _ in self._passes for stage in p.stages)

    def run(self, images: tf.Tensor, seed: tf.Tensor, epoch: tf.Tensor, ids: tf.Tensor) -> Output:
        """`seed` is an int64 scalar. `epoch` is one too, or has a value a row as `ids` does."""
        rows, epoch = images.shape[0], epoch + tf.zeros_like(ids)
        for program, numbers in self._passes:
            output = program(images, list(map(tf.constant, numbers)), seed, epoch, ids)
            images = output.images
        images.set_shape([rows, None, None, None])
        return output

    def draws(self, output: Output) -> list[tuple[Node, Draw]]:
        """Each step with what it drew, as arrays."""
        return [
            pair
            for stage, record in zip(self._passes[-1].program.stages, output.records, strict=True)
            for pair in zip(stage.plan.nodes, stage.record.read(record.numpy()), strict=True)
        ]


def runs_on_gpu() -> bool:
    """Whether an op made here lands on a GPU: one is visible, and no `tf.device` says otherwise."""
    if not tf.config.list_logical_devices("GPU"):
        return False
    return "CPU" not in tf.identity(0.0).device.upper()
