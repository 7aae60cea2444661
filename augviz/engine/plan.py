"""A policy laid out for a batch: which steps share a resampling, and the canvas of each.

A step's numbers take no part in comparing, so plans that differ only in them compile only once.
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
from augviz.ops.params import Choice, Count, Dimensions, Toggle
from augviz.ops.registry import Values, call
from augviz.ops.rng import Salts
from augviz.ops.tables import Entry
from augviz.policy import Policy, Step
from augviz.policy.bands import band_objection
from augviz.policy.fused_resize import FusedResize
from augviz.policy.steps import for_evaluation
from augviz.runtime.caching import cached_property
from augviz.sizes import MAX_SIDE, Size


@dataclass(frozen=True)
class PlannedStep:
    op: Op
    path: tuple[str, ...]
    """The ids of the steps around it, then its own."""
    source: Size
    target: Size
    fixed: tuple[tuple[str, Any], ...]
    """The settings that are no numbers, such as a size or a table."""
    bounds: tuple[tuple[str, int], ...]
    entries: tuple[tuple[str, Op | None], ...]
    """The names and ops of its table's entries that can be chosen."""
    branches: tuple["PlannedStep", ...]
    partners: int
    """How many of the rows before an image are mixed into it."""
    pastes: bool
    is_on_photo: bool
    """It draws on each row's own canvas, and not on its `source`."""
    leads: bool
    """It is a part of the resampling that brings a photo to size."""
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
        """Itself and all its branches."""
        return [self, *(each for branch in self.branches for each in branch.family)]


Group = tuple[PlannedStep, ...]
"""Neighbouring geometric steps share a group, and so one resampling. Others stand alone."""


class Fit(Enum):
    """The parts of a plan that are no steps."""

    FRAME = auto()
    """Resamples a photo, through the steps that lead, to the size at which the others work."""
    OUTPUT = auto()
    """Brings what the last step leaves to the policy's size and range."""


Part = Group | Fit


@dataclass(frozen=True)
class Plan:
    parts: tuple[Part, ...]
    source: Size
    """The frame, or the images' own size."""
    target: Size
    fused_resize: FusedResize | None
    """None if the images start at `source`."""
    has_source_size: bool
    interpolation: str
    fit: str
    border: str
    fill: float
    mask_fill: int
    scaling: tuple[tuple[float, ...], ...] | None
    """The gain and offset from levels to float32 output, for each channel."""
    policy: Policy = field(compare=False, repr=False)
    salts: Salts = field(compare=False, repr=False, default_factory=Salts)
    recordings: dict[Any, Any] = field(compare=False, repr=False, default_factory=dict)
    """See `repeats`."""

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
        """The parts up to the frame."""
        return self.parts[: self.parts.index(Fit.FRAME) + 1] if self.fused_resize else ()

    @cached_property
    def leading(self) -> list[PlannedStep]:
        return [step for step in self.steps if any(each.leads for each in step.family)]

    @cached_property
    def mixes(self) -> list[PlannedStep]:
        """The steps that can show one image in another, even if they are at rest."""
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
        """Whether it returns the images as they were."""
        return not (self.steps or self.fused_resize or self.scaling or self.source != self.target)

    @cached_property
    def refills_after(self) -> PlannedStep | None:
        """Under `geometry_first`: the last step that leads, if others have painted over its fill.

        Once a step has moved or mixed pixels, that fill is no longer where it was.
        """
        steps, last = self.all_steps, None
        for step in takewhile(lambda s: not (s.entries or s.op.partners or s.op.ends_leg), steps):
            last = step if step.leads else last
        if last is None or not self.policy.geometry_first:
            return None
        if all(step.leads or step.branches for step in steps[: steps.index(last)]):
            return None
        groups = (part for part in self.parts if not isinstance(part, Fit))
        return next(group[-1] for group in groups if any(last in s.family for s in group))


def steps_of(parts: Sequence[Part]) -> Iterator[PlannedStep]:
    return (step for part in parts if not isinstance(part, Fit) for step in part)


@lru_cache(maxsize=256)
def plan_for(
    policy: Policy, source: Size | None, channels: int, training: bool = True, is_lean: bool = True
) -> Plan:
    """For images of the size `source`, or with None for photos that have to be brought to size.

    A lean plan leaves out the steps that can never act, whose draws only Inspect would show.
    """
    steps, fused_resize = policy.steps if training else for_evaluation(policy.steps), None
    if source is None:
        fused_resize = lead_of(policy, training)
        source = fused_resize.frame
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
    """For images of these heights and widths. Those that have the size need no resampling."""
    if policy.start_size:
        fused_resize = lead_of(policy, training)
        source = (
            None if fused_resize.sets_size or sizes != {fused_resize.frame} else fused_resize.frame
        )
    else:
        (source,) = (Size(*size) for size in sizes)
    return plan_for(policy, source, channels, training, is_lean)


def lead_of(policy: Policy, training: bool) -> FusedResize:
    if policy.source_size:
        return FusedResize(0, 0, policy.source_size)
    assert policy.fused_resize
    return policy.fused_resize if training else _lead_in_evaluation(policy)


@lru_cache(maxsize=16)
def _lead_in_evaluation(policy: Policy) -> FusedResize:
    assert policy.size
    return FusedResize.of(for_evaluation(policy.steps), policy.size)


def _parts(
    steps: Sequence[Step], fused_resize: FusedResize | None, source: Size, is_lean: bool
) -> list[Part]:
    first, stop, _, _ = span = fused_resize or FusedResize(0, 0, source)
    parts: list[Any] = [()]
    for place, (step, size) in enumerate(zip(steps, span.canvases(steps), strict=False)):
        parts += [Fit.FRAME, ()] * bool(fused_resize and place == first)
        is_kept = step.enabled and (step.can_act or step.resizes or not is_lean)
        own = (_planned(step, (), size, place < first, first <= place < stop),) if is_kept else ()
        # A step that is off still ends a group, so that switching it changes no other's pixels.
        parts[-1:] = [parts[-1] + own] if step.op.is_geometric else [parts[-1], own, ()]
    parts += [Fit.FRAME] * bool(fused_resize and Fit.FRAME not in parts)
    return [*filter(None, parts), Fit.OUTPUT]


def _planned(
    step: Step, within: tuple[str, ...], source: Size, is_before_lead: bool, is_in_lead: bool
) -> PlannedStep:
    op, path, menu = step.op, (*within, step.id), step.menu
    kinds = Dimensions | Choice | Toggle | Count
    branches = tuple(_planned(s, path, source, is_before_lead, is_in_lead) for s in step.branches)
    own_partners = op.partners if op.kind is Kind.MIX else 0
    return PlannedStep(
        op=op,
        path=path,
        source=source,
        target=source if is_before_lead or is_in_lead else step.size_after(source),
        fixed=tuple((k, value) for k, value in step.items if isinstance(op.params[k], kinds)),
        bounds=tuple(call(op.bounds, step.settings).items()) if op.bounds else (),
        entries=tuple((name, OPS.get(menu[name].op or "")) for name in step.offered),
        branches=branches,
        partners=max([own_partners, *(each.partners for each in branches)]) * step.can_act,
        pastes=step.can_act and (op.kind is Kind.PASTE or any(each.pastes for each in branches)),
        is_on_photo=is_before_lead or (is_in_lead and op.only_moves),
        leads=is_in_lead and op.only_moves,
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
