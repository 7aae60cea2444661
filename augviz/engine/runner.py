"""Take a batch and its labels through a policy: draw, then paint, then let the labels follow."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from augviz.engine import any_size, programs
from augviz.engine.framing.pixels import placing_program
from augviz.engine.fused import Fused
from augviz.engine.labels import soundness
from augviz.engine.labels.classes import shares_of
from augviz.engine.labels.objects import ObjectList, Objects, fitted, within_photos
from augviz.engine.labels.spatial import NOTHING, FlowPair, Spatial
from augviz.engine.labels.visibility import Visible
from augviz.engine.legs import Legs
from augviz.engine.long_runs import LongRun
from augviz.engine.plan import Plan, PlannedStep, plan_for
from augviz.engine.programs import Program
from augviz.engine.records import AS_DRAWN, Draw, TableLayout
from augviz.engine.schedules import runs_on_gpu
from augviz.engine.stepwise import Stepwise
from augviz.engine.table import Photos, steering_boxes
from augviz.errors import DataError
from augviz.kernels.arrays import Array, namespace
from augviz.kernels.matrices import fitting, inverse, product
from augviz.kernels.pixels import Format, in_spans
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.sizes import MAX_SIDE, Size, fit_mapping


class Output(NamedTuple):
    images: Array
    table: Array
    """The draws, with a row for each image."""
    shares: dict[PlannedStep, Array]
    """For each step that mixes, as `shares_of` gives them."""
    spatial: Spatial
    forwards: tuple[Array, ...] = ()
    """For a pair, the matrices from each given frame to its output."""


class Runner:
    """A policy made ready for batches like `images` and `spatial`."""

    def __init__(
        self,
        policy: Policy,
        images: Any,
        spatial: Spatial = NOTHING,
        *,
        training: bool = True,
        value_range: tuple[float, float] = (0, 255),
        routed: bool | None = None,
        fuse: Literal["never", "later", "now"] = "never",
        is_fitted: bool = False,
        is_framed: bool = False,
    ) -> None:
        """Only the shape and type of `images` count, so a `TensorSpec` will do.

        It gives NumPy arrays, from programs that all policies share. To `fuse` is to compile for
        this very policy: "later" if its run proves long, or "now", which gives tensors and works
        in a graph too.

        `is_fitted` says that boxes beyond the frame were put there by the first fit. They are then
        left whole, so that what the fit cut off counts towards `min_visibility`.

        `is_framed` says that the images come from `framing`. Objects are then still in the pixels
        of their photos, whose sizes `draw` and `run` need.
        """
        rows, height, width, channels = images.shape
        routed = not runs_on_gpu() if routed is None else routed
        format = Format(channels, tf.as_dtype(images.dtype), _as_floats(value_range))
        given = Size(height, width)
        source = given if is_framed else policy.source_size or given
        if max(source) > MAX_SIDE:
            raise DataError(
                f"The images are {given}, and steps work on sides of at most {MAX_SIDE} pixels. "
                "Give the policy a 'size'."
            )
        soundness.check(policy, spatial, training)

        def composed(plan: Plan, leg: Plan | None = None) -> Fused | Stepwise:
            if is_fused:
                return Fused(plan, format, routed, rows, leg)
            return (LongRun if fuse == "later" else Stepwise)(plan, format, routed, leg)

        is_fused = fuse == "now"
        self.plan = plan_for(
            policy, None if is_framed else source, channels, training, is_fused and not routed
        )
        self._spatial, self._is_fused, self._has_drawn = spatial, is_fused, False
        self._clipped_to = None if is_fitted or is_framed else given
        self._steps = composed(self.plan)
        legs = [self._steps]
        if self.plan.legs[1:] and (
            spatial.objects or ("mask" in spatial.maps and "masks" in policy.needs)
        ):
            legs = [composed(self.plan, leg) for leg in self.plan.legs]
        self._legs = Legs(policy, legs)
        # Apart from the steps, so that a new input size does not compile them again.
        self._first_fit = None
        if given != source:
            self._first_fit = composed(plan_for(first_fit(policy), given, channels))

    @property
    def layout(self) -> TableLayout:
        return self._steps.layout

    @property
    def is_idle(self) -> bool:
        """Whether it has no step, resize or scaling, and so returns the images as they were."""
        plan = self.plan
        resizes = self._first_fit or plan.lead or plan.source != plan.target
        return not (resizes or plan.groups or plan.is_scaled)

    @cached_property
    def programs(self) -> dict[Program, str]:
        """Those that it calls, each with what a user would call it."""
        return self.programs_for(self._spatial)

    def programs_for(self, spatial: Spatial) -> dict[Program, str]:
        """The same with other labels, whether or not the policy as it is set can carry them."""
        found: dict[Program, str] = {}
        if isinstance(self._first_fit, Stepwise):
            found |= self._first_fit.programs(Spatial(spatial.maps))
        if isinstance(self._steps, Stepwise):
            found |= self._steps.programs(spatial)
            if self.plan.lead:
                placing = placing_program(self.plan.source, self._steps.format, self.plan.border)
                found[placing] = "the photos' framing"
        return found

    def coverage_programs(self) -> dict[Program, str]:
        named = self.programs_for(Spatial(_all_covered(1, self.plan.source)))
        return {program: "the measure of fill" for program in named if program not in self.programs}

    def prepare(self, patience: float | None = None, coverage: bool = False) -> list[str]:
        """Get ready to run. After so many seconds, it names what has yet to compile."""
        needed = self.programs | (self.coverage_programs() if coverage else {})
        missing = {needed[each] for each in programs.prepare(needed, patience)}
        return [name for name in dict.fromkeys(needed.values()) if name in missing]

    def other_warps(self, spatial: Spatial) -> list[Program]:
        """With these loaded too, no order or subset of the steps compiles."""
        return self._steps.other_warps(spatial) if isinstance(self._steps, Stepwise) else []

    def draw(
        self,
        seed: Any,
        epoch: Any,
        ids: Any,
        step: Any = 0,
        table: Any = AS_DRAWN,
        photo_sizes: Any = None,
        objects: Objects | None = None,
    ) -> Array:
        """The table of draws. `epoch` is one number, or has one for each row as `ids` does.

        Given an earlier `table`, changed at will, the steps take that for their draws.
        """
        if not self._has_drawn:
            ahead = self.other_warps(self._spatial) if isinstance(self._steps, LongRun) else []
            programs.prepare([*self.programs, *ahead])
            self._has_drawn = True
        seed, epoch, ids, step = (self._taken(each, np.int64) for each in (seed, epoch, ids, step))
        sizes = 0 * ids[:, None] + self.plan.source if photo_sizes is None else photo_sizes
        boxes = None
        if objects and self.plan.reads_boxes:
            boxes, classes, *others = map(self._taken, objects)
            bare = Objects(boxes, classes, *(part[:, :, :0] for part in others))
            boxes = steering_boxes(self._placed(bare).boxes, classes)
        photos = Photos.of(self._taken(sizes), boxes)
        return self._steps.draw(seed, epoch + 0 * ids, ids, step, table, photos)

    def run(
        self,
        images: Any,
        seed: Any,
        epoch: Any,
        ids: Any,
        spatial: Spatial = NOTHING,
        step: Any = 0,
        photo_sizes: Any = None,
    ) -> Output:
        table = self.draw(seed, epoch, ids, step, AS_DRAWN, photo_sizes, spatial.objects)
        return self.paint(images, spatial, table)

    def paint(self, images: Any, spatial: Spatial, table: Array) -> Output:
        """By a table as `draw` gives it."""
        steps = self._steps
        images = self._taken(images)
        spatial = tf.nest.map_structure(self._taken, spatial) if any(spatial) else spatial
        rows = images.shape[0]
        if self._first_fit:
            images, spatial = self._fitted(self._first_fit, images, spatial, table[:, :0])
        maps, objects, pair = spatial
        listed = objects and ObjectList.of(objects)
        if listed and self.plan.lead:
            listed = listed._replace(items=within_photos(listed.items, table[:, :2]))
        elif listed:
            listed = listed._replace(items=self._placed(listed.items))
        maps = self._without_fill(maps, table) if maps else {}
        load, pasted = self._legs.carry(images, maps, listed, table)
        moved = Spatial(load.maps, objects and load.objects and load.objects.padded(objects))
        forwards: tuple[Array, ...] = ()
        if pair:
            pair, forwards = self._moved_pair(pair, steps.visible(table), self._for_frame_b(table))
            moved = moved._replace(pair=pair)
        shares = {mix: shares_of(mix, self.layout.read(mix, table), pasted) for mix in self._mixes}
        output = Output(load.images, table, shares, moved, forwards)
        if self._is_fused:
            self._state_shapes(output, spatial, rows)
        return output

    def coverage(self, table: Array) -> Array:
        """float32 [B, H, W]: how much of each output pixel is source, and not fill."""
        programs.prepare(self.coverage_programs())
        covered = self._without_fill(_all_covered(len(table), self.plan.source), table)
        return self._steps.maps(covered, table)["coverage"]

    def draws(self, table: Array) -> list[tuple[PlannedStep, Draw]]:
        """Each step with what it drew, as NumPy arrays."""
        return [(step, self.layout.read(step, np.asarray(table))) for step in self.plan.steps]

    @cached_property
    def _mixes(self) -> list[PlannedStep]:
        return [step for step in self.plan.steps if any(each.op.partners for each in step.walk())]

    def _placed(self, objects: Any) -> Any:
        """Through the first fit, unless they have been."""
        if not (given := self._clipped_to):
            return objects
        mapping = fit_mapping(given, self.plan.source, self.plan.fit)
        return fitted(objects, np.stack([(0, 0), given[::-1], *mapping]))

    def _taken(self, value: Any, dtype: Any = None) -> Array:
        if value is None:
            return None
        if not self._is_fused:
            return np.asarray(value, dtype)
        tensor = tf.convert_to_tensor(value, dtype)
        # The kernels define no gradient, and a tape that watches an input would raise an error.
        return tf.stop_gradient(tensor) if tensor.dtype.is_floating else tensor

    def _fitted(
        self, fit: Fused | Stepwise, images: Array, spatial: Spatial, no_draws: Array
    ) -> tuple[Array, Spatial]:
        """Objects are fitted as they follow."""
        maps, objects, pair = spatial
        if pair and pair.images_b is not None:
            pair = pair._replace(images_b=fit.images(pair.images_b, no_draws))
        if pair and pair.flow is not None:
            layout = any_size.FitLayout.of(
                tf.constant(fit.plan.source), fit.plan.target, fit.plan.fit
            )
            field = any_size.fit_flow(pair.flow, pair.valid, layout)
            pair = FlowPair(pair.images_b, *map(self._taken, field))
        maps = fit.maps(maps, no_draws) if maps else {}
        return fit.images(images, no_draws), Spatial(maps, objects, pair)

    def _without_fill(self, maps: dict[str, Array], table: Array) -> dict[str, Array]:
        """Masks come with the fill of the photos' resampling. The other maps get it here."""
        if not self.plan.lead or set(maps) == {"mask"}:
            return maps
        shows = in_spans(self._steps.spans(table), self.plan.source)
        xp = namespace(shows)
        return {k: v if k == "mask" else xp.where(shows, v, 0 * v) for k, v in maps.items()}

    def _for_frame_b(self, table: Array) -> Array:
        """Frame B has the same draws, but for the column that names the frame."""
        names_frame = np.zeros(self.layout.width, bool)
        for step in self.plan.walk():
            if step.op.is_paired:
                names_frame[self.layout.columns(step).values["frame"]] = True
        if not names_frame.any():
            return table
        xp = namespace(table)
        # Every draw is given, so no seed or id plays a part.
        rows = xp.asarray(0 * table[:, 0], np.int64)
        return self.draw(0, 0, rows, 0, xp.where(names_frame, np.float64(1), table))

    def _moved_pair(
        self, pair: FlowPair, visible: Visible, table_b: Array
    ) -> tuple[FlowPair, tuple[Array, ...]]:
        # Mixes are idle here, so the first piece is the whole.
        steps, visible = self._steps, Visible(*(part[:, 0] for part in visible))
        forwards = visible.forward, steps.visible(table_b).forward[:, 0]
        moved = FlowPair(None if pair.images_b is None else steps.images(pair.images_b, table_b))
        if pair.flow is not None:
            valid = pair.valid
            if valid is None:
                valid = namespace(pair.flow).ones_like(pair.flow[..., 0], bool)
            moved = FlowPair(moved.images_b, *steps.flow(pair.flow, valid, visible, forwards[1]))
        if self.plan.lead:  # they would start at the frame, and not at the photo
            return moved, ()
        if fit := self._first_fit and self._first_fit.plan:
            first = inverse(fitting(fit.source, fit.target, fit.fit))
            forwards = product(forwards[0], first), product(forwards[1], first)
        return moved, forwards

    def _state_shapes(self, output: Output, given: Spatial, rows: int | None) -> None:
        """A graph loses them when it deals rows out."""
        maps, objects, pair = output.spatial
        for tensor in (output.images, *maps.values(), *(pair or ()), *output.forwards):
            if tensor is not None:
                tensor.set_shape([rows, *tensor.shape[1:]])
        for moved, own in zip(objects or (), given.objects or (), strict=True):
            moved.set_shape([rows, None, *own.shape[2:]])


def _all_covered(rows: int, size: Size) -> dict[str, Array]:
    return {"coverage": np.broadcast_to(np.float32(1), (rows, *size))}


def first_fit(policy: Policy) -> Policy:
    """The policy that only brings images to the size at which this one's steps start."""
    keys = {key: getattr(policy, key) for key in ("source_size", "fit", "fill", "mask_fill")}
    return Policy.preset("none", size=policy.source_size, **keys)


def _as_floats(ends: tuple[float, float]) -> tuple[float, float]:
    """0 and 0.0 are one key in memory, and would be two on disk."""
    return float(ends[0]), float(ends[1])
