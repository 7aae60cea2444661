"""A policy laid out for images of one size, with what compiles set apart from its numbers.

Numbers take no part in comparing, so two plans that differ only in them share their programs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from augviz.errors import DataError
from augviz.ops import Kind, Op
from augviz.ops.registry import Values, call
from augviz.ops.tables import Entry
from augviz.policy import Policy, Step
from augviz.policy.bands import are_colours, band_objection
from augviz.policy.lead import Lead
from augviz.policy.steps import for_evaluation
from augviz.sizes import Size


@dataclass(frozen=True)
class PlannedStep:
    op: Op
    path: tuple[str, ...]
    """The ids of the steps around it, then its own."""
    source: Size
    target: Size
    fixed: tuple[tuple[str, Any], ...]
    """The settings that compile, such as a size or a table."""
    entries: tuple[str, ...]
    """The names in its table, if it has one."""
    borrowed: tuple[Op, ...]
    branches: tuple["PlannedStep", ...]
    shapes: tuple[tuple[str, tuple[int, ...]], ...]
    """Of each parameter in `numbers`."""
    leads: bool
    """It draws on each row's own canvas, and is a part of the photo's one resampling."""
    numbers: np.ndarray = field(compare=False, repr=False)

    def __hash__(self) -> int:
        """A step keys many look-ups in each call, and all its fields would take long to hash."""
        return hash((self.op, self.path, self.source))

    @property
    def settings(self) -> Values:
        return dict(self.fixed)

    @property
    def menu(self) -> list[tuple[str, Entry]]:
        whole = call(self.op.menu, self.settings) if self.op.menu else {}
        return [(name, whole[name]) for name in self.entries]

    @cached_property
    def partners(self) -> int:
        """How many of the rows before an image are painted into it."""
        return max(step.op.partners * (step.op.kind is Kind.MIX) for step in self.walk())

    @cached_property
    def anonymous(self) -> "PlannedStep":
        """All that its programs may depend on: neither its id nor any other step."""
        return replace(self, path=(), branches=(), numbers=np.empty(0))

    def walk(self) -> Iterator["PlannedStep"]:
        yield self
        for branch in self.branches:
            yield from branch.walk()


@dataclass(frozen=True)
class Plan:
    groups: tuple[tuple[PlannedStep, ...], ...]
    """Neighbouring geometric steps share a group, and so one resampling. Others stand alone."""
    source: Size
    target: Size
    interpolation: str
    fit: str
    border: str
    is_scaled: bool
    lead: Lead | None
    """If the images are photos that have been through it, and so are at `source`."""
    scaling: np.ndarray = field(compare=False, repr=False)
    """The gain and offset from levels to float32 output, for each channel."""
    fill: float = field(compare=False, repr=False)
    mask_fill: int = field(compare=False, repr=False)

    def __hash__(self) -> int:
        return hash((self.source, *(step.op for step in self.steps)))

    @property
    def steps(self) -> list[PlannedStep]:
        return [step for group in self.groups for step in group]

    @property
    def mixes(self) -> list[PlannedStep]:
        return [step for step in self.steps if step.partners]

    @cached_property
    def partners(self) -> int:
        return sum(step.partners for step in self.steps)

    @cached_property
    def reads_boxes(self) -> bool:
        return any(step.op.reads_boxes for step in self.walk())

    @cached_property
    def legs(self) -> list["Plan"]:
        """Cut after each step that needs the labels in hand. The last one may have no step."""
        legs, first, source = [], 0, self.source
        for stop, (*_, step) in enumerate(self.groups, start=1):
            if any(each.op.ends_leg for each in step.walk()):
                own = replace(self, groups=self.groups[first:stop], source=source)
                legs.append(replace(own, target=step.target, is_scaled=False))
                first, source = stop, step.target
        return [*legs, replace(self, groups=self.groups[first:], source=source)] if legs else [self]

    @property
    def last_canvas(self) -> Size:
        """What the steps end on, which is then fitted to `target`."""
        return self.groups[-1][-1].target if self.groups else self.source

    @cached_property
    def lead_alone(self) -> "Plan":
        """With only the steps whose draws decide how a photo is read."""
        steps = (step for step in self.steps if any(each.leads for each in step.walk()))
        return replace(self, groups=tuple((step,) for step in steps), is_scaled=False)

    @cached_property
    def refills_after(self) -> PlannedStep | None:
        """The lead's last step, if earlier ones have by then painted over the fill that it made.

        Once a step has moved or mixed pixels, that fill is no longer where it was.
        """
        steps, last = list(self.walk()), None
        for step in takewhile(
            lambda step: not (step.menu or step.op.partners or step.op.ends_leg), steps
        ):
            last = step if step.leads else last
        if last is None or all(step.leads or step.branches for step in steps[: steps.index(last)]):
            return None
        return next(group[-1] for group in self.groups if any(last in s.walk() for s in group))

    @property
    def is_projective(self) -> bool:
        return any(op.projective for step in self.walk() for op in (step.op, *step.borrowed))

    def walk(self) -> Iterator[PlannedStep]:
        for step in self.steps:
            yield from step.walk()


@lru_cache(maxsize=64)
def plan_for(
    policy: Policy, source: Size | None, channels: int, training: bool = True, is_lean: bool = False
) -> Plan:
    """For images that are already of size `source`, or with None for whole photos.

    A lean plan leaves out what is switched off and fixes the lengths of its loops. That suits a
    GPU, which pays for every branch, but it makes those numbers compile.
    """
    steps, lead = policy.steps if training else for_evaluation(policy.steps), None
    if source is None:
        assert policy.size
        lead = Lead.of(steps, policy.size)
        source = lead.frame
    if training and (reason := band_objection(policy, channels)):
        raise DataError(reason)
    # Other bands cannot run all that is kept in reserve for an edit.
    is_lean = is_lean or not are_colours(channels)
    groups = _grouped(steps, lead or Lead(0, source, False), is_lean)
    scaling = _scaling(policy, channels)
    return Plan(
        groups=tuple(tuple(group) for group in groups if group),
        source=source,
        target=policy.output_size(source),
        interpolation=policy.interpolation,
        fit=policy.fit,
        border=policy.border,
        is_scaled=scaling is not None,
        lead=lead,
        scaling=np.zeros((2, channels)) if scaling is None else scaling,
        fill=policy.fill,
        mask_fill=policy.mask_fill,
    )


def _grouped(steps: Sequence[Step], lead: Lead, is_lean: bool) -> list[list[PlannedStep]]:
    groups: list[list[PlannedStep]] = [[]]
    for place, (step, size) in enumerate(zip(steps, lead.canvases(steps), strict=False)):
        is_kept = step.enabled or not (is_lean or step.resizes)
        kept = [_planned(step, (), size, is_lean, place < lead.length)] if is_kept else []
        if step.op.is_geometric:
            groups[-1] += kept
        else:
            groups += [kept, []]
    return groups


def _planned(
    step: Step, within: tuple[str, ...], source: Size, is_lean: bool, in_lead: bool
) -> PlannedStep:
    fixed: Values = {}
    numbers: Values = {"p": step.p * step.enabled}
    for key, value in step.items:
        as_numbers = step.op.params[key].numbers(value)
        if as_numbers is None:
            fixed[key] = value
        else:
            numbers[key] = as_numbers
    if step.op.turns and is_lean:
        fixed |= call(step.op.turns, step.settings)
    offered = step.offered
    spare = () if is_lean or not step.table else step.table.menu
    entries = tuple(name for name in step.menu if name in offered or name in spare)
    if entries:
        numbers["offered"] = [name in offered for name in entries]
    arrays = {key: np.asarray(value, np.float64) for key, value in numbers.items()}
    path = (*within, step.id)
    return PlannedStep(
        op=step.op,
        path=path,
        source=source,
        target=source if in_lead else step.size_after(source),
        fixed=tuple(fixed.items()),
        entries=entries,
        borrowed=step.borrowed,
        branches=tuple(_planned(each, path, source, is_lean, in_lead) for each in step.branches),
        shapes=tuple((key, array.shape) for key, array in arrays.items()),
        leads=in_lead and step.op.only_moves,
        numbers=np.concatenate([array.ravel() for array in arrays.values()]),
    )


def _scaling(policy: Policy, channels: int) -> np.ndarray | None:
    if ends := policy.output_range:
        return np.repeat([[(ends[1] - ends[0]) / 255], [ends[0]]], channels, axis=1)
    if normalize := policy.normalize:
        for count in {len(normalize.mean), len(normalize.std)} - {1, channels}:
            raise DataError(
                f"The policy's 'normalize' is for {count} channels, and the images have {channels}."
            )
        mean, std = (np.broadcast_to(v, channels) for v in (normalize.mean, normalize.std))
        return np.stack([1 / (255 * std), -mean / std])
    return None
