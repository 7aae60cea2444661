"""A policy made ready for batches of one shape on one device."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from augviz.engine import soundness
from augviz.engine.draws import Draw
from augviz.engine.objects import Rules
from augviz.engine.parts import Part, Stretch
from augviz.engine.plan import Node, Plan, split
from augviz.engine.program import Cargo, Output, Program, program_for
from augviz.engine.schedules import Schedule
from augviz.engine.spatial import Spatial
from augviz.errors import DataError
from augviz.kernels.pixels import Format
from augviz.policy import Policy
from augviz.policy.policy import setting, source_size, steps_of
from augviz.sizes import MAX_SIDE, Size

NOTHING = Spatial({})
_AS_DRAWN = np.full((1, 1), np.nan)


class _Pass(NamedTuple):
    program: Program
    numbers: tuple[np.ndarray, ...]


class Job:
    """The programs that take `images` and `spatial`, or any like them, through a policy."""

    def __init__(
        self,
        policy: Policy,
        images: tf.Tensor | tf.TensorSpec,
        spatial: Spatial = NOTHING,
        *,
        training: bool = True,
        value_range: tuple[float, float] = (0, 255),
        routed: bool | None = None,
        is_fitted: bool = False,
    ) -> None:
        """`is_fitted` says that boxes beyond the frame were put there by the first fit.

        They are then left whole, so that what the fit cut off counts towards `min_visibility`.
        """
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

        soundness.check(policy, spatial, training)
        maps = tuple((name, each.dtype) for name, each in spatial.maps.items())

        def prepare(
            plans: tuple[Plan, ...], numbers: tuple[np.ndarray, ...], cargo: Cargo
        ) -> _Pass:
            schedule = Schedule.of(routed, plans, rows)
            return _Pass(program_for(plans, format, schedule, cargo), numbers)

        plans, numbers = split(policy, source, channels, training, routed)
        self._passes = [prepare(plans, numbers, Cargo(maps, spatial.objects is not None))]
        acting = {step.id for step in steps_of(policy) if step.mixes}
        mixes = [mix.id in acting for plan in plans for mix in plan.mixes]
        self._copies, self._mask_fill = 2 ** sum(mixes), setting(policy, "mask_fill")
        self._rules = spatial.objects and Rules.of(
            policy, None if is_fitted else given, source, mixes
        )
        if given != source:
            # A program of its own, so that a new input size does not compile the steps again.
            fitting = split(first_fit(policy), given, channels, True, routed)
            self._passes.insert(0, prepare(*fitting, Cargo(maps)))

    @property
    def stretches(self) -> list[Stretch]:
        return self._passes[-1].program.stretches

    @property
    def parts(self) -> list[Part]:
        """One for each step that was compiled."""
        return [part for stretch in self.stretches for part in stretch.parts]

    @property
    def columns(self) -> int:
        """Of a table of draws."""
        return sum(stage.record_spec.shape[1] for stage in self._passes[-1].program.stages)

    @property
    def is_compiled(self) -> bool:
        return all(program.has_run for program, _ in self._passes)

    @property
    def compile_seconds(self) -> float:
        """What its stages took to compile, whenever that was."""
        return sum(stage.compile_seconds for p, _ in self._passes for stage in p.stages)

    def run(
        self,
        images: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
        spatial: Spatial = NOTHING,
        table: np.ndarray = _AS_DRAWN,
    ) -> Output:
        """`seed` is an int64 scalar. `epoch` is one too, or has a value a row as `ids` does.

        Given an earlier output's `table`, changed at will, the steps take that for their draws.
        """
        rows, epoch = images.shape[0], epoch + tf.zeros_like(ids)
        maps, to_follow = spatial.maps, spatial.objects and (spatial.objects, self._rules)
        mask_fill = tf.constant(self._mask_fill, tf.int32) if maps else None
        for number, (program, numbers) in enumerate(self._passes, start=1):
            objects, drawn = (
                (to_follow, table) if number == len(self._passes) else (None, _AS_DRAWN)
            )
            draws = list(map(tf.constant, numbers)), seed, epoch, ids, tf.constant(drawn)
            output = program(images, *draws, [maps[n] for n in spatial.maps], mask_fill, objects)
            images, maps = output.images, output.spatial.maps
        for tensor in (images, *maps.values()):
            tensor.set_shape([rows, *tensor.shape[1:]])
        for moved, given in zip(output.spatial.objects or (), spatial.objects or (), strict=True):
            _, count, *inner = given.shape
            moved.set_shape([rows, count and count * self._copies, *inner])
        return output

    def draws(self, output: Output) -> list[tuple[Node, Draw]]:
        """Each step with what it drew, as arrays."""
        return [
            pair
            for stage, record in zip(self._passes[-1].program.stages, output.records, strict=True)
            for pair in zip(stage.plan.nodes, stage.record.read(record.numpy()), strict=True)
        ]


def names(seed: int, epochs: ArrayLike, ids: ArrayLike) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """What fixes a batch's draws, as `Job.run` takes it."""
    return tf.constant(seed, tf.int64), tf.constant(epochs, tf.int64), tf.constant(ids, tf.int64)


def first_fit(policy: Policy) -> Policy:
    """The policy that only brings images to the size at which this one's steps start."""
    keys = {key: setting(policy, key) for key in ("fit", "fill")}
    return Policy.preset("none", size=source_size(policy), **keys)


def runs_on_gpu() -> bool:
    """Whether an op made here lands on a GPU: one is visible, and no `tf.device` says otherwise."""
    if not tf.config.list_logical_devices("GPU"):
        return False
    return "CPU" not in tf.identity(0.0).device.upper()
