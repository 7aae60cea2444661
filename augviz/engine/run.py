"""Take a batch through a plan with given draws: the pixels of each layer, then the labels."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.backends import Backend
from augviz.backends.images import Format, Images
from augviz.engine.draws import Draws, after_fused_resize, for_frame_b, reached, size_before
from augviz.engine.labels import contours, flow
from augviz.engine.labels.bending import bent
from augviz.engine.labels.classes import shares_of
from augviz.engine.labels.moving import move_objects
from augviz.engine.labels.objects import ObjectList, Objects
from augviz.engine.labels.pasting import pasted
from augviz.engine.labels.visibility import Visible, visible
from augviz.engine.photo_resize import PhotoResize
from augviz.engine.plan import Fit, Part, Plan, PlannedStep, steps_of
from augviz.engine.render import Rendering, Role, fill_of
from augviz.errors import PolicyError
from augviz.maths import xp
from augviz.maths.matrices import inverse
from augviz.maths.xp import Array
from augviz.ops import Kind
from augviz.runtime.caching import cached_property
from augviz.sizes import Size

Layers = dict[str, Any]
"""The arrays with a value for each pixel, by name. Each is [B, H, W, C] or a list of [H, W, C].

The names are "image", "second" (frame B), "flow" (with its unknown vectors marked), "mask", "valid"
and "coverage".
"""


class Output(NamedTuple):
    layers: Layers
    objects: Objects | None
    shares: dict[PlannedStep, Array]
    """The result of `shares_of` for each step that mixes."""


class Run:
    """A plan and its draws for one batch, which can be applied to any layers and objects."""

    def __init__(self, plan: Plan, draws: Draws, backend: Backend, format: Format) -> None:
        """`format` is the format of the images. Each other layer has its own."""
        self.plan, self.draws, self._backend, self._format = plan, draws, backend, format

    def output(self, layers: Layers, objects: Objects | None, is_resized: bool = False) -> Output:
        """Run the whole plan.

        With `is_resized`, the layers have been through `resize_photos`. The objects are always
        given in the coordinates of the original photos.
        """
        plan = self.plan
        if plan.fused_resize and not is_resized and (len(plan.on_photo) > 1 or "flow" in layers):
            layers, is_resized = self.resize_photos(layers), True
        done = len(plan.on_photo) if is_resized else 0
        images = {name: self._loaded(name, own) for name, own in layers.items()}
        listed, shares, first = objects and ObjectList.of(objects), dict[PlannedStep, Array](), 0
        stops = self._stops(listed is not None, "mask" in layers)
        if listed and stops[1:]:
            listed = listed.but(contours=contours.contours_around(listed.items))
        for stop in stops:
            parts = plan.parts[max(first, done) : stop]
            images = {name: self._rendered(name, own, parts) for name, own in images.items()}
            if listed:
                listed = move_objects(
                    listed, plan, plan.parts[first:stop], self.visible(first, stop)
                )
            if stop < len(plan.parts):
                images, listed = self._at_stop(plan.parts[stop - 1], images, listed, shares)
            first = stop
        return Output(
            {name: own.array() for name, own in images.items()},
            objects and listed and listed.padded(objects),
            {mix: shares_of(mix, self.draws.of(mix), shares) for mix in plan.mixes},
        )

    def resize_photos(self, layers: Layers) -> Layers:
        """Run only the parts that read the original photos, which end with the fused resize."""
        parts = self.plan.on_photo
        if len(parts) > 1 and self._backend.name != "numba":
            if xp.is_tracing():
                _require_one_canvas(parts, next(iter(layers.values())))
            elif len(self.draws.zeros) > 1:
                return self._one_by_one(layers)
            self = Run(self.plan, self.draws, self._for_any_size, self._format)
        return {k: self._rendered(k, self._loaded(k, v), parts).array() for k, v in layers.items()}

    def visible(self, first: int, stop: int) -> Visible:
        """Return what stays in view through `plan.parts[first:stop]`."""
        return visible(self.plan, self.draws, first, stop, self._photo_resize)

    def forwards(self) -> list[Array]:
        """Return the matrices from the source to the output, for frame A and for frame B."""
        return [run.visible(0, len(self.plan.parts)).forward[:, 0] for run in (self, self._for_b)]

    def to_photo(self) -> Array:
        """Return the matrix from the working size back to the original photo."""
        return inverse(self.visible(0, len(self.plan.on_photo)).forward[:, 0])

    @cached_property
    def _photo_resize(self) -> Any:
        return self.plan.fused_resize and PhotoResize(self.plan, self.draws)

    @cached_property
    def _for_b(self) -> "Run":
        if not any(op.is_paired for op in self.plan.ops):
            return self
        return Run(self.plan, for_frame_b(self.plan, self.draws), self._backend, self._format)

    @property
    def _for_any_size(self) -> Backend:
        return self._backend if xp.is_tracing() else self._backend._replace(schedule="eager")

    def _loaded(self, name: str, pixels: Any) -> Images:
        if name in ("image", "second"):
            return self._backend.load(pixels, self._format)
        first = pixels[0] if isinstance(pixels, list) else pixels
        return self._backend.load(pixels, Format(xp.type_of(first), first.shape[-1]))

    def _stops(self, has_objects: bool, has_mask: bool) -> list[int]:
        """Return the places in the plan at which the labels must catch up with the pixels.

        These are each bend, which no matrix describes, each paste, which reads the labels, and the
        end.
        """
        stops = [
            place
            for place, part in enumerate(self.plan.parts, start=1)
            if (has_objects or has_mask) and not isinstance(part, Fit)
            if part[0].pastes
            or (has_objects and any(s.op.kind is Kind.BEND for s in part[0].family))
        ]
        return [*stops, len(self.plan.parts)]

    def _at_stop(
        self,
        part: Any,
        images: dict[str, Images],
        listed: ObjectList | None,
        shares: dict[Any, Any],
    ) -> tuple[dict[str, Images], ObjectList | None]:
        listed = listed and listed._replace(items=contours.trimmed(listed.items))
        for step, draw in reached(part[0], self.draws.of(part[0])):
            if step.op.kind is Kind.BEND and listed and xp.may_hold(draw.applied):
                listed = listed._replace(items=bent(listed.items, step, draw))
            elif step.op.kind is Kind.PASTE and step.pastes:
                layers = {name: own.array() for name, own in images.items()}
                layers, listed, shares[step] = pasted(
                    layers, listed, step, draw, self.plan.mask_fill
                )
                images = {name: self._loaded(name, own) for name, own in layers.items()}
        return images, listed

    def _rendered(self, name: str, images: Images, parts: Sequence[Part]) -> Images:
        if name == "second":
            return self._for_b._rendered("image", images, parts)
        if name == "flow":
            return self._carried(images, parts)
        plan, role = self.plan, _as_role(name)
        refills = role == "image" and plan.refills_after is not None
        for stage in _stages(parts):
            if stage == (Fit.RESIZE,):
                has_border = role in ("image", "mask")
                images = self._photo_resize.resize_photos(
                    images, fill_of(plan, role), has_border, not refills
                )
                continue
            groups = [
                () if isinstance(p, Fit) else after_fused_resize(p, self.draws) for p in stage
            ]
            kept = [
                (p, g) for p, g in zip(stage, groups, strict=True) if self._is_needed(p, g, role)
            ]
            if not kept:
                continue
            draws = [tuple(draw for _, draw in group) for _, group in kept]
            rendering = Rendering(
                plan, tuple(p for p, _ in kept), role, self._largest(stage, images)
            )
            values = draws, self._photo_resize.shown(True) if refills else None
            images = images.through(
                rendering, values, 0 if stage[0] is Fit.OUTPUT else stage[0][0].partners
            )
        return images

    def _is_needed(self, part: Part, group: Any, role: Role) -> bool:
        plan = self.plan
        if isinstance(part, Fit):
            return plan.last_canvas != plan.target or (role == "image" and bool(plan.scaling))
        is_already_applied = all(step.is_fused for step in part) and not xp.may_hold(
            ~self.draws.is_resized
        )
        return not is_already_applied or part[-1] == plan.refills_after

    def _largest(self, stage: Sequence[Part], images: Images) -> Size | None:
        """Return the size of the largest photo, if the stage bends the original photos."""
        steps = (each for step in steps_of(stage) for each in step.family)
        if not any(step.is_on_photo and step.op.kind is Kind.BEND for step in steps):
            return None
        if xp.is_tracing():
            return Size(*images.array().shape[1:3])
        sizes = [size_before(step, self.draws.of(step)) for step in steps_of(stage)]
        return Size(*(int(np.max(sides)) for sides in zip(*sizes, strict=True)))

    def _carried(self, field: Images, parts: Sequence[Part]) -> Images:
        if not parts:
            return field
        plan, is_on_photo = self.plan, Fit.RESIZE in parts
        first, stop = (0, len(parts)) if is_on_photo else (len(plan.on_photo), len(plan.parts))
        seen, forward_b = self.visible(first, stop), self._for_b.visible(first, stop).forward
        return flow.carried(
            field, seen, forward_b[:, 0], plan.source if is_on_photo else plan.target
        )

    def _one_by_one(self, layers: Layers) -> Layers:
        """Resize the photos one at a time, since a tensor can hold photos of only one size."""
        rows = []
        for row in range(len(self.draws.zeros)):
            run = Run(self.plan, _row_of(self.draws, row), self._backend, self._format)
            rows.append(run.resize_photos({name: own[row][None] for name, own in layers.items()}))
        return {name: xp.concatenate([each[name] for each in rows]) for name in layers}


def _as_role(name: Any) -> Role:
    return name


def _stages(parts: Sequence[Part]) -> Iterator[tuple[Any, ...]]:
    """Split parts into stages. The fused resize stands alone, and each mix starts a new stage.

    A mix reads other rows, so the earlier steps must have finished on all of them.
    """
    stage: tuple[Part, ...] = ()
    for part in parts:
        is_apart = part is Fit.RESIZE or stage == (Fit.RESIZE,)
        if stage and (is_apart or (not isinstance(part, Fit) and part[0].partners)):
            yield stage
            stage = ()
        stage += (part,)
    yield from [stage] if stage else []


def _row_of(value: Any, row: int) -> Any:
    if isinstance(value, np.ndarray):
        return value[row : row + 1] if len(value) > 1 else value
    if isinstance(value, dict):
        return {key: _row_of(part, row) for key, part in value.items()}
    if not isinstance(value, tuple):
        return value
    parts = [_row_of(part, row) for part in value]
    return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)


def _require_one_canvas(parts: Sequence[Part], images: Any) -> None:
    """Refuse a step on the original photos in a graph, unless their size is known in advance."""
    steps = [each for step in steps_of(parts) for each in step.family]
    pixel_step = next(step for step in steps if not (step.op.only_moves or step.branches))
    turning = next((step for step in steps if step.op.onto), None)
    height, width = images.shape[1:3]
    if height is None or width is None:
        why, blamed = "the photos' size is not known when the graph is built", pixel_step
    elif turning and height != width:
        why, blamed = f"{turning.op.title} gives photos of two shapes", pixel_step
    else:
        return
    raise PolicyError(
        f"Step {blamed.step.key} ({blamed.op.name}) works on the whole photo, and a graph cannot "
        f"do that here: {why}. Move it after the steps that crop or turn the photo, or use "
        "augment_dataset without 'epochs'."
    )
