"""Split a policy into its structure, which is compiled, and its numbers, which are passed in."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from augviz.errors import DataError
from augviz.ops import Kind, Op
from augviz.ops.registry import Values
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
    """All that a compiled program knows of a policy."""

    runs: tuple[tuple[Node, ...], ...]
    """Neighbouring geometric steps share a run, and so one resampling. Any other stands alone."""
    source: Size
    target: Size
    interpolation: str
    fit: str
    fill: Slot
    scaling: Slot | None
    """The gain and offset from levels to float32 output, for each channel."""

    @property
    def nodes(self) -> list[Node]:
        return [node for run in self.runs for node in run]

    @property
    def mixes(self) -> list[Node]:
        return [node for node in self.nodes if node.has_mix]


class _Numbers(list[np.ndarray]):
    def add(self, value: Any) -> Slot:
        array = np.asarray(value, np.float64)
        slot = Slot(sum(map(len, self)), array.shape)
        self.append(array.ravel())
        return slot


@lru_cache(maxsize=64)
def split(
    policy: Policy, source: Size, channels: int, training: bool, routed: bool
) -> tuple[Plan, np.ndarray]:
    """The plan for images that are already of size `source`, and its float64 numbers."""
    steps = steps_of(policy)
    sizes = sizes_through(steps, source)
    target = Size(*setting(policy, "size") or sizes[-1])
    if not training:
        steps = for_evaluation(steps)
        sizes = sizes_through(steps, source)

    numbers = _Numbers()
    runs: list[list[Node]] = [[]]
    for step, size in zip(steps, sizes, strict=False):
        # Routing skips idle steps and table entries for free, so switching one needs no compiling.
        is_needed = step.enabled or (routed and not step.resizes)
        nodes = [_node(step, size, numbers, routed)] if is_needed else []
        if step.op.is_geometric:
            runs[-1] += nodes
        else:
            runs += [nodes, []]
    scaling = _scaling(policy, channels)
    plan = Plan(
        runs=tuple(tuple(run) for run in runs if run),
        source=source,
        target=target,
        interpolation=setting(policy, "interpolation"),
        fit=setting(policy, "fit"),
        fill=numbers.add(setting(policy, "fill")),
        scaling=None if scaling is None else numbers.add(scaling),
    )
    return plan, np.concatenate(numbers)


def _node(step: Step, source: Size, numbers: _Numbers, routed: bool) -> Node:
    fixed, slots = [], [("p", numbers.add(step.p * step.enabled))]
    for key, value in step.items:
        as_numbers = step.op.params[key].numbers(value)
        if as_numbers is None:
            fixed.append((key, value))
        else:
            slots.append((key, numbers.add(as_numbers)))
    menu = {name: entry for name, entry in step.menu.items() if routed or name in step.offered}
    if menu:
        slots.append(("offered", numbers.add([name in step.offered for name in menu])))
    branches = tuple(_node(branch, source, numbers, routed) for branch in step.branches)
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
