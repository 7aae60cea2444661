"""Split a policy into its structure, which is compiled, and its numbers, which are passed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from augviz.errors import DataError
from augviz.ops import Kind, Op
from augviz.ops.registry import Values, call
from augviz.ops.tables import Entry
from augviz.policy import Policy, Step
from augviz.policy.policy import setting, steps_of
from augviz.policy.steps import for_evaluation, sizes_through
from augviz.sizes import Size


class Slot(NamedTuple):
    """Where a value lies in the vector of numbers."""

    start: int
    shape: tuple[int, ...]

    def read(self, numbers: tf.Tensor) -> tf.Tensor:
        return tf.reshape(numbers[self.start : self.start + int(np.prod(self.shape))], self.shape)


@dataclass(frozen=True)
class Node:
    """A step without its numbers."""

    op: Op
    id: str
    source: Size
    target: Size
    fixed: tuple[tuple[str, Any], ...]
    slots: tuple[tuple[str, Slot], ...]
    branches: tuple["Node", ...]
    menu: tuple[tuple[str, Entry], ...]

    @property
    def settings(self) -> Values:
        return dict(self.fixed)

    @property
    def has_mix(self) -> bool:
        return self.op.kind is Kind.MIX or any(branch.has_mix for branch in self.branches)


@dataclass(frozen=True)
class Plan:
    """All that a compiled stage knows of its part of a policy."""

    runs: tuple[tuple[Node, ...], ...]
    """Neighbouring geometric steps share a run, and so one resampling. Any other stands alone."""
    source: Size
    target: Size
    is_first: bool
    is_last: bool
    interpolation: str
    fit: str
    fill: Slot
    scaling: Slot | None
    """The gain and offset from levels to float32 output, for each channel."""
    length: int
    """Of the vector of numbers."""
    clocks: tuple[int, ...]
    """Where in that vector the training step goes."""

    @property
    def nodes(self) -> list[Node]:
        return [node for run in self.runs for node in run]

    @property
    def mixes(self) -> list[Node]:
        return [node for node in self.nodes if node.has_mix]


class _Numbers(list[np.ndarray]):
    def __init__(self) -> None:
        self.clocks: list[int] = []

    def add(self, value: Any) -> Slot:
        array = np.asarray(value, np.float64)
        slot = Slot(sum(map(len, self)), array.shape)
        self.append(array.ravel())
        return slot


_Run = list[tuple[Step, Size]]


@lru_cache(maxsize=64)
def split(
    policy: Policy,
    source: Size,
    channels: int,
    training: bool,
    routed: bool,
    fixes_loops: bool = False,
) -> tuple[tuple[Plan, ...], tuple[np.ndarray, ...]]:
    """The stages for images that are already of size `source`, and each one's float64 numbers."""
    steps = steps_of(policy)
    final = Size(*setting(policy, "size") or sizes_through(steps, source)[-1])
    stages = _stages(_runs(steps if training else for_evaluation(steps), source, routed))
    plans: list[Plan] = []
    vectors = []
    for stage in stages:
        numbers, is_last = _Numbers(), stage is stages[-1]
        runs = tuple(
            tuple(_node(*placed, numbers, routed, fixes_loops) for placed in run) for run in stage
        )
        scaling = _scaling(policy, channels) if is_last else None
        plan = Plan(
            runs=runs,
            source=source,
            target=final if is_last else runs[-1][-1].target,
            is_first=not plans,
            is_last=is_last,
            interpolation=setting(policy, "interpolation"),
            fit=setting(policy, "fit"),
            fill=numbers.add(setting(policy, "fill")),
            scaling=None if scaling is None else numbers.add(scaling),
            length=sum(map(len, numbers)),
            clocks=tuple(numbers.clocks),
        )
        source = plan.target
        plans.append(plan)
        vectors.append(np.concatenate(numbers))
    return tuple(plans), tuple(vectors)


def _runs(steps: Sequence[Step], source: Size, routed: bool) -> list[_Run]:
    runs: list[_Run] = [[]]
    for step, size in zip(steps, sizes_through(steps, source), strict=False):
        # Routing skips idle steps and table entries for free, so switching one needs no compiling.
        kept = [(step, size)] if step.enabled or (routed and not step.resizes) else []
        if step.op.is_geometric:
            runs[-1] += kept
        else:
            runs += [kept, []]
    return [run for run in runs if run]


def _stages(runs: list[_Run]) -> list[list[_Run]]:
    """A step that chooses among ops takes most of the compile time, so it is a stage by itself.

    It then survives edits to the steps around it, at the price of one more pass through memory.
    """
    stages: list[list[_Run]] = [[]]
    for run in runs:
        if run[0][0].op.kind is Kind.CHOICE:
            stages += [[run], []]
        else:
            stages[-1].append(run)
    return [stage for stage in stages if stage] or [[]]


def _node(step: Step, source: Size, numbers: _Numbers, routed: bool, fixes_loops: bool) -> Node:
    fixed, slots = [], [("p", numbers.add(step.p * step.enabled))]
    for key, value in step.items:
        as_numbers = step.op.params[key].numbers(value)
        if as_numbers is None:
            fixed.append((key, value))
        else:
            slots.append((key, numbers.add(as_numbers)))
    if step.op.turns and fixes_loops:
        fixed += call(step.op.turns, step.settings).items()
    if step.op.is_paired:
        slots.append(("training_step", numbers.add(0)))
        numbers.clocks.append(slots[-1][1].start)
    menu = {name: entry for name, entry in step.menu.items() if routed or name in step.offered}
    if menu:
        slots.append(("offered", numbers.add([name in step.offered for name in menu])))
    branches = tuple(
        _node(branch, source, numbers, routed, fixes_loops) for branch in step.branches
    )
    sizes = source, step.size_after(source)
    return Node(step.op, step.id, *sizes, tuple(fixed), tuple(slots), branches, tuple(menu.items()))


def _scaling(policy: Policy, channels: int) -> np.ndarray | None:
    if ends := setting(policy, "output_range"):
        return np.repeat([[(ends[1] - ends[0]) / 255], [ends[0]]], channels, axis=1)
    if normalize := setting(policy, "normalize"):
        if max(len(normalize.mean), len(normalize.std)) > channels:
            raise DataError("The policy's 'normalize' is for 3 channels, and the images have 1.")
        mean, std = (np.broadcast_to(v, channels) for v in (normalize.mean, normalize.std))
        return np.stack([1 / (255 * std), -mean / std])
    return None
