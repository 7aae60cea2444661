"""What happened to one image, as a list: each step, or each layer of one, with its draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from augviz.analysis.captions import phrase, plain
from augviz.engine.table import Part
from augviz.ops import Op
from augviz.ops.params import Number
from augviz.ops.registry import Values, call
from augviz.policy import Step

# How a table or a kernel is steered. What they come to is in the other values.
_INTERNAL = ("m", "sign", "grain", "pivot", "depths")


class Moment(NamedTuple):
    place: tuple[int, ...]
    """The numbers of its step, then of any branch and layer, from 1."""
    step: Step
    part: Part | None
    """None for a step that the policy has switched off, and for a layer that drew no op."""
    is_layer: bool = False

    @property
    def key(self) -> str:
        return ".".join(map(str, self.place))

    @property
    def op(self) -> Op | None:
        if self.part:
            return self.part.op
        return None if self.is_layer else self.step.op

    @property
    def name(self) -> str:
        return self.op.name if self.op else "identity"

    @property
    def where(self) -> str:
        return f"layer {self.place[-1]}" if self.is_layer else f"step {self.key}"

    def acts(self, row: np.ndarray) -> bool:
        return bool(self.part and self.part.acts(row))

    def params(self, row: np.ndarray) -> Values:
        """Its values in real units. A step that did not act drew them all the same."""
        return params_of(self.part, row) if self.part else {}

    def caption(self, row: np.ndarray, own: str, partner: str) -> str:
        if not self.part:
            return ""
        names = self.part.step.settings | {"own": own, "partner": partner}
        parts = [self.part, *(part for part in self.part.inner if part.acts(row))]
        phrases = (phrase(part.op, names | plain(part.values(row))) for part in parts if part.op)
        return ", ".join(filter(None, phrases))


def params_of(part: Part, row: np.ndarray) -> Values:
    if part.op is None:
        return {}
    params = dict(part.step.fixed) if part.slot is None else {}
    if part.op.view:
        return call(part.op.view.shown, part.values(row)) | params
    for key, value in part.values(row).items():
        param = part.op.params.get(key)
        if key not in _INTERNAL and not (key == "choice" and part.step.menu):
            is_whole = key in ("choice", "chains") or (isinstance(param, Number) and param.whole)
            params[key] = round(float(value)) if is_whole else value.tolist()
    return params


def moments_of(steps: Sequence[Step], parts: Sequence[Part], row: np.ndarray) -> list[Moment]:
    by_id = {part.step.path[0]: part for part in parts}
    return [
        moment
        for number, step in enumerate(steps, start=1)
        for moment in _within(step, by_id.get(step.id), row, (number,))
    ]


def _within(
    step: Step, part: Part | None, row: np.ndarray, place: tuple[int, ...]
) -> Iterator[Moment]:
    part = part if step.enabled else None
    values = part.values(row) if part and part.acts(row) else {}
    # AugMix's chains run side by side, so there is no picture between two of its ops.
    layers = int(values.get("num_layers", 1)) if values and step.menu and not step.op.blends else 0
    if part and values and step.branches:
        chosen = int(values["choice"])
        yield from _within(step.branches[chosen], part.inner[chosen], row, (*place, chosen + 1))
    elif part and layers:
        for slot in range(layers):
            drawn = (entry for entry in part.inner if entry.slot == slot and entry.acts(row))
            yield Moment((*place, slot + 1), step, next(drawn, None), is_layer=True)
    else:
        yield Moment(place, step, part)
