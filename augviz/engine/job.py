"""A policy made ready for batches of one shape on one device."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from augviz.engine import any_size, soundness
from augviz.engine.draws import Draw
from augviz.engine.objects import Rules
from augviz.engine.pairs import pair_graph
from augviz.engine.parts import Part, Stretch
from augviz.engine.plan import Node, Plan, split
from augviz.engine.program import Cargo, Output, Program, program_for
from augviz.engine.schedules import Schedule, make_room
from augviz.engine.spatial import Pair, Spatial
from augviz.errors import DataError
from augviz.kernels.matrices import fitting, inverse, product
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
        is_settled: bool = False,
        is_inlined: bool = False,
    ) -> None:
        """`is_fitted` says that boxes beyond the frame were put there by the first fit.

        They are then left whole, so that what the fit cut off counts towards `min_visibility`.

        `is_settled` says that no slider or what-if will change the policy's numbers. The GPU's
        schedule then compiles the lengths of its loops, and never waits for the host.

        `is_inlined` writes the programs into the caller's graph, where they would else be calls.
        """
        self._is_inlined = is_inlined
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

        plans, numbers = split(
            policy, source, channels, training, routed, is_settled and not routed
        )
        self._passes = [prepare(plans, numbers, Cargo(maps, spatial.objects is not None))]
        acting = {step.id for step in steps_of(policy) if step.mixes}
        mixes = [mix.id in acting for plan in plans for mix in plan.mixes]
        self._copies, self._mask_fill = 2 ** sum(mixes), setting(policy, "mask_fill")
        self._rules = spatial.objects and Rules.of(
            policy, None if is_fitted else given, source, mixes
        )
        self._first_fit = None if given == source else (given, source, setting(policy, "fit"))
        if given != source:
            # A program of its own, so that a new input size does not compile the steps again.
            first = split(first_fit(policy), given, channels, True, routed)
            self._passes.insert(0, prepare(*first, Cargo(maps)))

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
    def is_idle(self) -> bool:
        """Whether it has no step, resize or scaling, and so returns the images as they were."""
        plans = [stage.plan for program, _ in self._passes for stage in program.stages]
        return not any(plan.runs or plan.scaling or plan.source != plan.target for plan in plans)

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
        step: tf.Tensor | int = 0,
    ) -> Output:
        """`seed` is an int64 scalar. `epoch` is one too, or has a value a row as `ids` does.

        Given an earlier output's `table`, changed at will, the steps take that for their draws.
        """
        images, spatial = tf.nest.map_structure(_without_gradient, (images, spatial))
        while True:
            try:
                return self._run(images, seed, epoch, ids, spatial, table, step)
            except tf.errors.ResourceExhaustedError:
                make_room(max(program.pixels_at_once for program, _ in self._passes))
                self._passes = [
                    _Pass(program.for_rows(images.shape[0]), numbers)
                    for program, numbers in self._passes
                ]

    def _run(
        self,
        images: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
        spatial: Spatial,
        table: np.ndarray,
        step: tf.Tensor | int,
    ) -> Output:
        rows, names = images.shape[0], (seed, epoch + tf.zeros_like(ids), ids)
        maps, pair = [*spatial.maps.values()], spatial.pair
        mask_fill = tf.constant(self._mask_fill, tf.int32) if maps else None
        *before, (program, numbers) = self._passes
        for first, own in before:
            draws = list(map(tf.constant, own)), *names, tf.constant(_AS_DRAWN)
            fitted = self._call(first, images, *draws, maps, mask_fill, None)
            images, maps = fitted.images, [fitted.spatial.maps[name] for name in spatial.maps]
            if pair and pair.images_b is not None:
                pair = pair._replace(
                    images_b=first.for_images(pair.images_b, *draws, [], None, None).images
                )
        timed = [
            _at_step(stage.plan, own, step)
            for stage, own in zip(program.stages, numbers, strict=True)
        ]
        to_follow = spatial.objects and (spatial.objects, self._rules)
        arguments = images, timed, *names, tf.constant(table), maps, mask_fill, to_follow
        output = self._run_pair(pair, arguments) if pair else self._call(program, *arguments)
        moved_pair = [part for part in output.spatial.pair or () if part is not None]
        for tensor in (output.images, *output.spatial.maps.values(), *moved_pair):
            tensor.set_shape([rows, *tensor.shape[1:]])
        for moved, given in zip(output.spatial.objects or (), spatial.objects or (), strict=True):
            _, count, *inner = given.shape
            moved.set_shape([rows, count and count * self._copies, *inner])
        return output

    def _call(self, program: Program, *arguments: Any) -> Output:
        output: Output = program(*arguments, graph=program.run if self._is_inlined else None)
        return output

    def _run_pair(self, pair: Pair, arguments: tuple[Any, ...]) -> Output:
        program = self._passes[-1].program
        if self._first_fit and pair.flow is not None:
            given, source, fit = self._first_fit
            layout = any_size.Layout.of(tf.constant(given), source, fit)
            pair = Pair(pair.images_b, *any_size.fit_flow(pair.flow, pair.valid, layout))
        output, moved, forwards = program(pair, *arguments, graph=pair_graph(program))
        if self._first_fit:
            forwards = [product(each, inverse(fitting(*self._first_fit))) for each in forwards]
        return output._replace(
            spatial=output.spatial._replace(pair=moved), forwards=tuple(forwards)
        )

    def draws(self, output: Output) -> list[tuple[Node, Draw]]:
        """Each step with what it drew, as arrays."""
        return [
            pair
            for stage, record in zip(self._passes[-1].program.stages, output.records, strict=True)
            for pair in zip(stage.plan.nodes, stage.record.read(record.numpy()), strict=True)
        ]


def _without_gradient(part: tf.Tensor | None) -> tf.Tensor | None:
    """The kernels define none, which a tape that watches an input would raise as an error."""
    return tf.stop_gradient(part) if part is not None and part.dtype.is_floating else part


def _at_step(plan: Plan, numbers: np.ndarray, step: tf.Tensor | int) -> tf.Tensor:
    if not plan.clocks:
        return tf.constant(numbers)
    return tf.where(np.isin(range(plan.length), plan.clocks), tf.cast(step, tf.float64), numbers)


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
