"""What the app asks of the worker. Each worker holds one pipeline."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from augviz.data.samples import Sample
from augviz.errors import DataError
from augviz.interop.guest import habits as learning
from augviz.interop.guest.libraries import library_of
from augviz.interop.guest.libraries.plain import Library
from augviz.interop.guest.loading import find, users_modules
from augviz.interop.guest.progress import ProgressFile
from augviz.interop.guest.running import Runner, naming
from augviz.interop.guest.steps import Step
from augviz.interop.guest.writing import Writer
from augviz.interop.messages import Edits, Habits, Order, Outcome, Outline
from augviz.policy.importing import Item, item_of

__all__ = ["as_code", "as_item", "learn_habits", "load", "naming", "run", "time"]


class _Held(NamedTuple):
    name: str
    root: Step
    library: Library
    habits: Habits
    progress: ProgressFile


_held: _Held


def load(place: str, name: str, habits: Habits, progress: Path) -> Outline:
    global _held
    library = library_of(find(place, name))
    root = library.root
    variable = next(part for part in ("transform", *name.split("."))[::-1] if not part.isdigit())
    _held = _Held(variable, root, library, habits, ProgressFile(progress))
    hints = (
        f"{step.title} calls a Compose of its own. To see inside, give --pipeline its `{held}`."
        for step, held in root.hidden()
    )
    files = tuple(module.__file__ or "" for module in users_modules())
    return Outline(
        library.title,
        root.outlined().branches,
        library.refusals,
        library.needs,
        files,
        tuple(hints),
    )


def learn_habits(sample: Sample) -> Habits:
    global _held
    habits = learning.learn(_runner(Edits()), _held.root, len(_held.library.forms), sample)
    _held = _held._replace(habits=habits)
    return habits


def run(edits: Edits, samples: Sequence[Sample], orders: Sequence[Order]) -> list[Outcome]:
    outcomes = []
    for _held.progress.row, (sample, order) in enumerate(zip(samples, orders, strict=True)):
        outcomes.append(_runner(edits).run(sample, order, _held.habits))
    return outcomes


def time(edits: Edits, samples: Sequence[Sample]) -> dict[str, float]:
    """Seconds by the key of each step, and under "" what lies between them."""
    runner, spent = _runner(edits), defaultdict[str, float](float)
    for _held.progress.row, sample in enumerate(samples):
        outcome = runner.run(sample, Order(0, {}, {}), _held.habits)
        if outcome.failure:
            raise DataError(outcome.failure)
        own = [(call.key, call.seconds) for call in outcome.calls]
        for key, seconds in [*own, ("", max(runner.seconds - sum(s for _, s in own), 1e-7))]:
            spent[key] += seconds
    return dict(spent)


def as_code(edits: Edits) -> str:
    return Writer(edits.off, _held.library.chain).program(_held.root.edited(edits), _held.name)


def as_item(edits: Edits) -> Item:
    scales, converters = _held.habits.scales, _held.habits.converters

    def item(step: Step) -> Item:
        kept = [item(each) for each in step.branches if each.key not in edits.off]
        if step.branches:
            return item_of(step.transform, kept) if kept else Item("", "Compose")
        converts = tuple(scales.get(step.key, ())) if step.key in converters else None
        return item_of(step.transform, [])._replace(converts=converts)

    return item(_held.root.edited(edits))


@lru_cache(maxsize=8)
def _runner(edits: Edits) -> Runner:
    return Runner(_held.root, _held.library, edits, _held.progress)
