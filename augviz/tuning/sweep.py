"""The sweep: preview a policy on a grid of values of two parameters.

Every cell of the grid uses the same images and the same random draws.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from augviz.data.collection import Collection
from augviz.errors import PolicyError
from augviz.ops.drawn import Distribution, ends
from augviz.ops.magnitude_tables import TABLES
from augviz.ops.params import Concentration, Number
from augviz.pictures.grid import Grid, View
from augviz.pictures.sheet import INK, PAPER, font_of
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy, Step
from augviz.policy.editing import with_values
from augviz.policy.examples import further
from augviz.policy.steps import COMMON, walk
from augviz.policy.strength import towards
from augviz.policy.words import plain_key, value_in_words

_STOPS = 6
_MAGNITUDES = (1, 3, 5, 7, 9, 10)
_ALPHAS = (0, 0.1, 0.4, 1, 2, 4)
_SHOWN_SIDE = 224
_GAP, _MARGIN = 10, 150


class Axis(NamedTuple):
    """One parameter of one step, along which a sweep varies the policy."""

    step: Step
    key: str
    title: str

    @property
    def name(self) -> str:
        return f"{self.step.key}/{self.key}"

    @property
    def param(self) -> Any:
        return (COMMON | dict(self.step.op.params))[self.key]

    @property
    def own(self) -> Any:
        return self.step.p if self.key == "p" else self.step.settings[self.key]

    @property
    def values(self) -> list[Any]:
        """The values to try. They stay the same when the user adopts a cell."""
        param, shares = self.param, np.linspace(0, 1, _STOPS).tolist()
        if isinstance(param, Concentration):
            return [alpha for alpha in _ALPHAS if alpha >= param.low]
        if self.key == "num_layers":
            return [1, 2, 3, 4]
        if self.key == "magnitude":
            return [tenths * TABLES[self.step.settings["table"]].top / 10 for tenths in _MAGNITUDES]
        if param.neutral is not None and ends(param.start) != (param.neutral,) * 2:
            far = further(self.step, self.key, param.start, 5 / 2)
            values = [towards(param.neutral, far, share, param.whole) for share in shares]
            values = [np.round(value, 2).tolist() for value in values]
        else:
            usual = max(ends(param.start or 0))
            high = param.high if self.key == "p" or not usual else min(param.high, 2.5 * usual)
            values = np.linspace(param.low, high, _STOPS).round(0 if param.whole else 3).tolist()
        return [value for n, value in enumerate(values) if value not in values[:n]]

    @property
    def labels(self) -> list[str]:
        return [value_in_words(self.key, self.param, _hashable(each)) for each in self.values]

    @property
    def own_label(self) -> str:
        return value_in_words(self.key, self.param, self.own)

    @property
    def position(self) -> int | None:
        """The index of the step's current value among `values`, or None if it is absent."""
        if isinstance(self.own, Distribution) or self.own is None:
            return None
        spans = [ends(_hashable(value)) for value in self.values]
        return next((n for n, span in enumerate(spans) if np.allclose(span, ends(self.own))), None)


class Sweep(NamedTuple):
    down: Axis
    across: Axis

    @classmethod
    def of(cls, policy: Policy, down: str, across: str) -> "Sweep":
        known = {axis.name: axis for axis in axes(policy)}
        if down == across or not {down, across} <= known.keys():
            raise PolicyError("Choose two different parameters of this policy.")
        return cls(known[down], known[across])

    def cell(self, policy: Policy, row: int, column: int) -> Policy:
        for axis, number in ((self.down, row), (self.across, column)):
            values = axis.values
            policy = with_values(policy, axis.step, **{axis.key: values[number % len(values)]})
        return policy

    def shown(self, policy: Policy) -> Policy:
        """Switch off any mix that is not being swept, since a second photo hides the effect."""
        swept = {step.key for step in walk([self.down.step, self.across.step])}
        for step in walk(policy.steps):
            if step.op.partners and step.key not in swept:
                policy = with_values(policy, step, enabled=False)
        return policy

    def original(self, policy: Policy, collection: Collection, view: View) -> np.ndarray:
        return _strip(self.shown(policy), collection, view, before=True)

    def pictures(self, policy: Policy, collection: Collection, view: View) -> np.ndarray:
        """Return the cells as [rows, columns, H, W, 3], each `view.count` images side by side."""
        shape, policy = (len(self.down.values), len(self.across.values)), self.shown(policy)
        cells = [_strip(self.cell(policy, *at), collection, view) for at in np.ndindex(shape)]
        return np.reshape(cells, (*shape, *cells[0].shape))

    def sheet(self, pictures: np.ndarray) -> Image.Image:
        zoom, font = -(-112 // pictures.shape[2]), font_of(14)
        pictures = pictures.repeat(zoom, 2).repeat(zoom, 3)
        rows, columns, height, width = np.add(pictures.shape[:4], [0, 0, _GAP, _GAP]).tolist()
        sheet = Image.new("RGB", (_MARGIN + columns * width, 60 + rows * height), PAPER)
        pen = ImageDraw.Draw(sheet)
        pen.text((_GAP, _GAP), f"Down: {self.down.title}. Across: {self.across.title}.", INK, font)
        for column, label in enumerate(self.across.labels):
            pen.text((_MARGIN + (column + 0.5) * width, 48), label, INK, font, "mm")
        for row, label in enumerate(self.down.labels):
            wrapped = label.replace(" of ", "\nof ")
            pen.text((_MARGIN - _GAP, 60 + (row + 0.5) * height), wrapped, INK, font, "rm")
        for row, column in np.ndindex(rows, columns):
            at = _MARGIN + column * width, 60 + row * height
            sheet.paste(Image.fromarray(pictures[row, column]), at)
        return sheet


def _strip(policy: Policy, collection: Collection, view: View, before: bool = False) -> np.ndarray:
    # With a mix, neighbouring images would show the same two photos, so skip every other one.
    apart = 2 if any(step.op.partners and step.enabled for step in walk(policy.steps)) else 1
    view = replace(view, count=apart * view.count, focus=None, layers=frozenset(), aspect="a")
    grid = Grid(PolicyPipeline.on(policy, collection), collection, view)
    images = (grid.sources() if before else grid.augment()).images
    joined = Image.fromarray(np.hstack(list(images[::apart])))
    return np.asarray(joined.reduce(-(-joined.height // _SHOWN_SIDE)))


def axes(policy: Policy) -> list[Axis]:
    """Return the parameters that can be swept, RandAugment's first and probabilities last."""
    found = [axis for step in walk(policy.steps) for axis in _axes_of(step)]
    titles = [axis.title for axis in found]
    found = [
        axis._replace(title=f"{axis.title} (step {axis.step.key})")
        if titles.count(axis.title) > 1
        else axis
        for axis in found
    ]
    order = {"num_layers": -2, "magnitude": -1, "p": 1}
    return sorted(found, key=lambda axis: order.get(axis.key, 0))


def _axes_of(step: Step) -> Iterator[Axis]:
    for key, param in (dict(step.op.params) | {"p": COMMON["p"]}).items():
        is_amount = isinstance(param, Number) and param.start is not None
        # All cells must have one size, so a resizing step is swept only if it has a fixed size.
        keeps_size = key == "p" or not step.resizes or step.settings.get("size")
        if step.enabled and param.matters(step.settings) and is_amount and keeps_size:
            yield Axis(step, key, f"{step.op.title}: {plain_key(key)}")


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
