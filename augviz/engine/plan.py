"""Turn a policy into a `Plan`: which steps share a resampling, and the size that each works at.

Plans that differ only in probabilities and ranges compare equal, so they share their compiled code.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from augviz.errors import DataError
from augviz.ops import OPS, Kind, Op
from augviz.ops.drawn import Drawn
from augviz.ops.magnitude_tables import Entry
from augviz.ops.params import Choice, Count, Dimensions, Toggle
from augviz.ops.registry import Values, call
from augviz.ops.rng import Salts
from augviz.policy import Policy, Step
from augviz.policy.bands import band_objection
from augviz.policy.fused_resize import FusedResize
from augviz.policy.steps import for_evaluation
from augviz.runtime.caching import cached_property
from augviz.sizes import MAX_SIDE, Size


@dataclass(frozen=True)
class PlannedStep:
    """A step of a policy, with its sizes and its place in a plan."""

    op: Op
    path: tuple[str, ...]
    """The ids of the steps that contain this one, and then its own id."""
    source: Size
    target: Size
    fixed: tuple[tuple[str, Any], ...]
    """The settings that are not drawn and that affect compiling, such as a size or a table."""
    bounds: tuple[tuple[str, int], ...]
    entries: tuple[tuple[str, Op | None], ...]
    """The name and the op of each entry that the step can choose from its table."""
    branches: tuple["PlannedStep", ...]
    partners: int
    """How many of the rows before an image are mixed into it."""
    pastes: bool
    is_on_photo: bool
    """Whether it draws for each row's own photo, whose size may differ from `source`."""
    is_fused: bool
    """Whether it is one of the fused steps, which are applied while the photo is resized."""
    p: float = field(compare=False)
    step: Step = field(compare=False, repr=False)

    def __hash__(self) -> int:
        return hash((self.op, self.path, self.source))

    @cached_property
    def settings(self) -> Values:
        return self.step.settings | dict(self.bounds)

    @cached_property
    def drawn(self) -> list[tuple[str, Drawn]]:
        return [(key, param) for key, param in self.op.params.items() if isinstance(param, Drawn)]

    @cached_property
    def menu(self) -> list[tuple[str, Entry]]:
        whole = self.step.menu
        return [(name, whole[name]) for name, _ in self.entries]

    @cached_property
    def family(self) -> list["PlannedStep"]:
        """This step and all its branches, at any depth."""
        return [self, *(each for branch in self.branches for each in branch.family)]


Group = tuple[PlannedStep, ...]
"""Neighbouring geometric steps, which share one resampling. Any other step is a group of one."""


class Fit(Enum):
    """The parts of a plan that are not steps."""

    RESIZE = auto()
    """The fused resize, which brings a photo to the working size."""
    OUTPUT = auto()
    """Brings the result of the last step to the policy's size and range."""


Part = Group | Fit


@dataclass(frozen=True)
class Plan:
    """A policy's steps, arranged into parts for images of one size and number of channels."""

    parts: tuple[Part, ...]
    source: Size
    """The working size. Without a fused resize, it is the size of the given images."""
    target: Size
    fused_resize: FusedResize | None
    """None if the images already have the size `source`."""
    has_source_size: bool
    interpolation: str
    fit: str
    border: str
    fill: float
    mask_fill: int
    scaling: tuple[tuple[float, ...], ...] | None
    """The gain and the offset of each channel, which turn levels into the float32 output."""
    policy: Policy = field(compare=False, repr=False)
    salts: Salts = field(compare=False, repr=False, default_factory=Salts)
    recordings: dict[Any, Any] = field(compare=False, repr=False, default_factory=dict)
    """The recordings of this plan, by the kind of batch. See `recordings.py`."""

    def __hash__(self) -> int:
        return hash((self.source, *(step.op for step in self.steps)))

    @cached_property
    def steps(self) -> list[PlannedStep]:
        return list(steps_of(self.parts))

    @cached_property
    def all_steps(self) -> list[PlannedStep]:
        return [each for step in self.steps for each in step.family]

    @cached_property
    def on_photo(self) -> tuple[Part, ...]:
        """The parts up to and including the fused resize."""
        return self.parts[: self.parts.index(Fit.RESIZE) + 1] if self.fused_resize else ()

    @cached_property
    def fused_steps(self) -> list[PlannedStep]:
        return [step for step in self.steps if any(each.is_fused for each in step.family)]

    @cached_property
    def mixes(self) -> list[PlannedStep]:
        """The steps whose op mixes images, including any whose settings turn the mixing off."""
        return [step for step in self.steps if any(each.op.partners for each in step.family)]

    @cached_property
    def reads_boxes(self) -> bool:
        return any(step.op.reads_boxes for step in self.all_steps)

    @cached_property
    def last_canvas(self) -> Size:
        return self.steps[-1].target if self.steps else self.source

    @cached_property
    def ops(self) -> set[Op]:
        entries = (op for step in self.all_steps for _, op in step.entries if op)
        return {*(step.op for step in self.all_steps), *entries}

    @property
    def is_idle(self) -> bool:
        """Whether the plan returns the images unchanged."""
        return not (self.steps or self.fused_resize or self.scaling or self.source != self.target)

    @cached_property
    def refills_after(self) -> PlannedStep | None:
        """The step after which the fused steps' fill is painted, if that has to wait.

        `geometry_first` runs the fused steps ahead of colour steps that the policy lists before
        them. Those colour steps must not change the fill, so it is painted at the last fused step's
        own place. That works only until some other step has moved or mixed pixels.
        """
        steps, last = self.all_steps, None
        for step in takewhile(
            lambda s: not (s.entries or s.op.partners or s.op.needs_box_positions), steps
        ):
            last = step if step.is_fused else last
        if last is None or not self.policy.geometry_first:
            return None
        if all(step.is_fused or step.branches for step in steps[: steps.index(last)]):
            return None
        groups = (part for part in self.parts if not isinstance(part, Fit))
        return next(group[-1] for group in groups if any(last in s.family for s in group))


def steps_of(parts: Sequence[Part]) -> Iterator[PlannedStep]:
    return (step for part in parts if not isinstance(part, Fit) for step in part)


@lru_cache(maxsize=256)
def plan_for(
    policy: Policy, source: Size | None, channels: int, training: bool = True, is_lean: bool = True
) -> Plan:
    """Plan for images of the size `source`, or with None for photos that must be brought to size.

    A lean plan leaves out the steps that can never act. Only the Inspect page shows their draws.
    """
    steps, fused_resize = policy.steps if training else for_evaluation(policy.steps), None
    if source is None:
        fused_resize = fused_resize_of(policy, training)
        source = fused_resize.resized_to
    if max(source) > MAX_SIDE:
        raise DataError(
            f"The images are {source}, and steps work on sides of at most {MAX_SIDE} pixels. "
            "Give the policy a 'size'."
        )
    if training and (reason := band_objection(policy, channels)):
        raise DataError(reason)
    return Plan(
        parts=tuple(_parts(steps, fused_resize, source, is_lean)),
        source=source,
        target=policy.output_size(source),
        fused_resize=fused_resize,
        has_source_size=policy.source_size is not None,
        interpolation=policy.interpolation,
        fit=policy.fit,
        border=policy.border,
        fill=policy.fill,
        mask_fill=policy.mask_fill,
        scaling=_scaling(policy, channels),
        policy=policy,
    )


def plan_for_sizes(
    policy: Policy, sizes: set[Any], channels: int, training: bool = True, is_lean: bool = True
) -> Plan:
    """Plan for images of these (height, width). If all have the working size, none is resized."""
    if policy.start_size:
        fused_resize = fused_resize_of(policy, training)
        source = (
            None
            if fused_resize.sets_size or sizes != {fused_resize.resized_to}
            else fused_resize.resized_to
        )
    else:
        (source,) = (Size(*size) for size in sizes)
    return plan_for(policy, source, channels, training, is_lean)


def fused_resize_of(policy: Policy, training: bool) -> FusedResize:
    if policy.source_size:
        return FusedResize(0, 0, policy.source_size)
    assert policy.fused_resize
    return policy.fused_resize if training else _fused_resize_for_evaluation(policy)


@lru_cache(maxsize=16)
def _fused_resize_for_evaluation(policy: Policy) -> FusedResize:
    assert policy.size
    return FusedResize.of(for_evaluation(policy.steps), policy.size)


def _parts(
    steps: Sequence[Step], fused_resize: FusedResize | None, source: Size, is_lean: bool
) -> list[Part]:
    first, stop, _, _ = span = fused_resize or FusedResize(0, 0, source)
    parts: list[Any] = [()]
    for place, (step, size) in enumerate(zip(steps, span.canvases(steps), strict=False)):
        parts += [Fit.RESIZE, ()] * bool(fused_resize and place == first)
        is_kept = step.enabled and (step.can_act or step.resizes or not is_lean)
        own = (_planned(step, (), size, place < first, first <= place < stop),) if is_kept else ()
        # A step that is off still ends a group, so that switching it changes no other's pixels.
        parts[-1:] = [parts[-1] + own] if step.op.is_geometric else [parts[-1], own, ()]
    parts += [Fit.RESIZE] * bool(fused_resize and Fit.RESIZE not in parts)
    return [*filter(None, parts), Fit.OUTPUT]


def _planned(
    step: Step, within: tuple[str, ...], source: Size, is_before_fused: bool, is_in_fused: bool
) -> PlannedStep:
    op, path, menu = step.op, (*within, step.id), step.menu
    kinds = Dimensions | Choice | Toggle | Count
    branches = tuple(_planned(s, path, source, is_before_fused, is_in_fused) for s in step.branches)
    own_partners = op.partners if op.kind is Kind.MIX else 0
    return PlannedStep(
        op=op,
        path=path,
        source=source,
        target=source if is_before_fused or is_in_fused else step.size_after(source),
        fixed=tuple((k, value) for k, value in step.items if isinstance(op.params[k], kinds)),
        bounds=tuple(call(op.bounds, step.settings).items()) if op.bounds else (),
        entries=tuple((name, OPS.get(menu[name].op or "")) for name in step.offered),
        branches=branches,
        partners=max([own_partners, *(each.partners for each in branches)]) * step.can_act,
        pastes=step.can_act and (op.kind is Kind.PASTE or any(each.pastes for each in branches)),
        is_on_photo=is_before_fused or (is_in_fused and op.only_moves),
        is_fused=is_in_fused and op.only_moves,
        p=step.p * step.enabled,
        step=step,
    )


def _scaling(policy: Policy, channels: int) -> tuple[tuple[float, ...], ...] | None:
    if ends := policy.output_range:
        return ((ends[1] - ends[0]) / 255,), (ends[0],)
    if normalize := policy.normalize:
        for count in {len(normalize.mean), len(normalize.std)} - {1, channels}:
            raise DataError(
                f"The policy's 'normalize' is for {count} channels, and the images have {channels}."
            )
        mean, std = (np.broadcast_to(v, channels) for v in (normalize.mean, normalize.std))
        return tuple((1 / (255 * std)).tolist()), tuple((-mean / std).tolist())
    return None
