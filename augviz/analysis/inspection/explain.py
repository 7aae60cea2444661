"""`explain`: one row of a batch, step by step."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import tensorflow as tf

from augviz.analysis.inspection.moments import Moment, params_of
from augviz.analysis.inspection.replay import Replay, Rows
from augviz.engine import inputs
from augviz.engine.apply import apply, check_policy
from augviz.engine.runner import first_fit
from augviz.errors import DataError, shorten
from augviz.ops import Kind
from augviz.policy import Policy
from augviz.policy.policy import partners_of, source_size, steps_of


@dataclass(frozen=True, eq=False)
class TracedStep:
    op: str
    applied: bool
    """Whether its gate fired."""
    params: dict[str, Any]
    """What it drew, in real units, whether or not it was applied."""
    image: np.ndarray = field(repr=False)
    """The output of the policy up to here."""
    layers: tuple["TracedStep", ...] = ()
    """The ops that it ran one after another: RandAugment's layers, or a chosen branch."""


@dataclass(frozen=True, eq=False)
class Trace:
    steps: tuple[TracedStep, ...]


def explain(
    policy: Policy,
    batch: Any,
    row: int,
    *,
    seed: Any = 7,
    epoch: Any = 0,
    ids: Any = None,
    step: Any = 0,
    value_range: Sequence[float] | None = None,
) -> Trace:
    """Show what `apply`, given the same arguments, does to one row of a batch.

    Returns:
        A trace whose `steps` has an entry for each step of the policy, with its `op`, `applied`,
        `params`, `image` and `layers`. The last image is the row that `apply` returns.

    Raises:
        DataError: As for `apply`, or the batch has no such row.
        PolicyError: As for `apply`.
    """
    check_policy(policy)
    if not tf.executing_eagerly():
        raise DataError("explain returns arrays, so call it outside tf.function and Dataset.map.")
    given = batch if isinstance(batch, Mapping) else {"images": batch}
    images = inputs.read_images(inputs.images_in(given))
    ids = np.asarray(inputs.read_ids(given.get("ids") if ids is None else ids, images))
    seed, epoch = int(inputs.read_integer(seed, "seed")), int(inputs.read_integer(epoch, "epoch"))
    black_and_white = inputs.read_value_range(images, value_range)

    wanted = (_read_row(row, len(ids)) + np.arange(-partners_of(policy), 1)) % len(ids)
    sources = tf.gather(images, wanted)
    if source_size(policy) not in (None, tuple(images.shape[1:3])):
        sources = apply(first_fit(policy), sources, seed=0, value_range=value_range)
    step = int(inputs.read_integer(step, "step"))
    rows = Rows(np.asarray(sources), [epoch] * len(wanted), ids[wanted].tolist(), step=step)
    return _trace(Replay(policy, rows, seed, black_and_white))


def _read_row(row: Any, count: int) -> int:
    try:
        return range(count)[operator.index(row)]
    except (TypeError, IndexError):
        raise DataError(
            f"'row' must be a whole number from 0 to {count - 1}; got {shorten(row)}."
        ) from None


def _trace(replay: Replay) -> Trace:
    table = replay.draw()
    row, steps = table[-1], steps_of(replay.policy)
    moments, parts = replay.moments(row), {part.step.path[0]: part for part in replay.runner.parts}

    def traced(moment: Moment, image: np.ndarray) -> TracedStep:
        params = moment.params(row)
        if moment.step.op.kind is Kind.MIX and moment.step.mixes:
            params["partner_id"] = replay.rows.ids[-2]
        return TracedStep(moment.name, moment.acts(row), params, image)

    images = [still.images[-1].copy() for still in replay.stills(moments, table)[1:]]
    entries = []
    for number, pairs in groupby(zip(moments, images, strict=True), lambda pair: pair[0].place[0]):
        step, own = steps[number - 1], list(pairs)
        inner = tuple(traced(*pair) for pair in own)
        if len(own[0][0].place) == 1:
            entries.append(inner[0])
        else:
            params = params_of(parts[step.id], row)
            entries.append(TracedStep(step.op.name, True, params, inner[-1].image, inner))
    return Trace(tuple(entries))
