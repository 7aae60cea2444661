"""List what was drawn for one image: each step, or each layer of a step, with its values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from augviz.ops import Canvas, Kind, Op
from augviz.ops.params import Count, Number
from augviz.ops.registry import Hook, Values, call
from augviz.pipeline.from_policy.columns import Columns
from augviz.pipeline.from_policy.draw_table import ROOM
from augviz.pipeline.steps import ValueRange
from augviz.policy import Step
from augviz.sizes import Size
from augviz.text import phrases_joined


class Application(NamedTuple):
    """One op as it was drawn for one image: a step, a chosen branch, or a layer of RandAugment."""

    key: str
    step: Step
    columns: Columns | None
    """This is None for a step that the policy has switched off, and for a layer that drew no op."""
    is_layer: bool = False

    @property
    def op(self) -> Op | None:
        if self.columns:
            return self.columns.op
        return None if self.is_layer else self.step.op

    @property
    def name(self) -> str:
        return self.op.name if self.op else "identity"

    @property
    def can_switch(self) -> bool:
        """Whether a user may switch it on or off for one image.

        A step that the policy never runs cannot be switched on, because the partner or labels that
        it needs were not loaded.
        """
        return bool(self.columns and self.op and self.step.can_act)

    def fires(self, row: np.ndarray) -> bool:
        return bool(self.columns and self.columns.fires(row))

    def values(self, row: np.ndarray) -> Values:
        """Return the drawn values that a user is shown, in real units."""
        if not (self.columns and (op := self.op)):
            return {}
        drawn, shown = self.columns.values(row), {} if self.is_layer else self._fixed
        if op.readout:
            return call(op.readout.shown, drawn) | shown
        for key, value in drawn.items():
            if about := op.readings.get(key) or op.params.get(key):
                shown[key] = round(float(value)) if getattr(about, "whole", 0) else value.tolist()
        return shown

    def allowed_ranges(self, row: np.ndarray) -> dict[str, ValueRange]:
        """Return the allowed range of each value that a user can override."""
        if not (self.can_switch and self.columns and (op := self.op)) or op.kind is Kind.CHOICE:
            return {}
        values, room = self.values(row), self.columns.values(row).get(ROOM)
        canvas = Canvas(self.columns.planned.source if room is None else Size(*map(int, room)))
        allowed_ranges = {
            key: ValueRange(param.low, param.high, param.whole)
            for key, param in op.shown_params.items()
            # A layer's values come from a magnitude table, so the policy has no parameter with
            # which to draw its rectangle again.
            if key in values and isinstance(param, Number) and not (self.is_layer and op.draw)
            if not isinstance(param, Count)
        }
        for key, reading in op.readings.items():
            if reading.room:
                low, high = call(reading.room, values, canvas=canvas)
                allowed_ranges[key] = ValueRange(low, high, reading.whole)
        return allowed_ranges

    def caption(self, row: np.ndarray, names: Values, for_audience: bool = False) -> str:
        """Say what the op did. `names` has what a mix calls its `own` image and its `partner`."""
        if not self.columns:
            return ""
        inner = (self.columns.chosen(row, slot) for slot in range(len(self.columns.slots)))
        phrases = (
            _phrase(each.op, self._fixed | names | _plain(each.values(row)), for_audience)
            for each in (self.columns, *inner)
            if each and each.op
        )
        return phrases_joined(phrases)

    @property
    def _fixed(self) -> Values:
        return dict(self.columns.planned.fixed) if self.columns else {}


def applications(
    steps: Sequence[Step], columns: Mapping[str, Columns], row: np.ndarray
) -> list[Application]:
    """Return the applications in one row of the draw table, in the order in which they run."""
    return [each for step in steps for each in _within(step, columns, row)]


def _within(step: Step, columns: Mapping[str, Columns], row: np.ndarray) -> Iterator[Application]:
    own = columns[step.key] if step.enabled else None
    fires = own is not None and own.fires(row)
    # AugMix's chains run side by side, so there is no picture to show between two of its ops.
    layers = step.settings.get("num_layers", len(own.slots)) if own and not step.op.blends else 0
    if own and fires and step.branches:
        yield from _within(step.branches[int(row[own.by_name["choice"]])], columns, row)
    elif own and fires and layers:
        for slot in range(layers):
            yield Application(f"{step.key}.{slot + 1}", step, own.chosen(row, slot), is_layer=True)
    else:
        yield Application(step.key, step, own)


def _plain(values: Values) -> Values:
    return {key: value if value.ndim else value.item() for key, value in values.items()}


def _phrase(op: Op, values: Values, for_audience: bool) -> str:
    def filled(caption: str | Hook) -> str:
        return caption.format(**values) if isinstance(caption, str) else call(caption, values)

    words = filled(op.caption)
    return (
        filled(op.lay_description.caption)
        if words and for_audience and op.lay_description.caption
        else words
    )
