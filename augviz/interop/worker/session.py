"""What the app asks about a user's pipeline. Each worker holds one session."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from augviz.data.samples import Sample
from augviz.errors import DataError
from augviz.interop.address import Address
from augviz.interop.importing.items import Item, item_of
from augviz.interop.introspection import reading
from augviz.interop.introspection.callers import Caller, OwnCode, called_by, candidates_among
from augviz.interop.introspection.loaders import Named, is_for_training
from augviz.interop.introspection.loaders.tf_data import TfData
from augviz.interop.introspection.reachable import is_users_object, reachable
from augviz.interop.introspection.seeding import Generators
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.libraries.generic.datasets import Datasets
from augviz.interop.libraries.registry import library_of
from augviz.interop.messages import Edits, Order, Outcome, Outline, Profile, Source, Survey
from augviz.interop.worker import profiling as learning
from augviz.interop.worker import randomness, survey
from augviz.interop.worker.intermediates import trail_of
from augviz.interop.worker.loading import Found, find, users_modules
from augviz.interop.worker.progress import ProgressFile
from augviz.interop.worker.running import Runner
from augviz.interop.worker.source_code import Writer
from augviz.pipeline.received import Randomness, Stage
from augviz.runtime.users_code import described

_TRIALS = 6


class Session:
    def __init__(self, found: Found, progress: Path | None) -> None:
        self._found, self._progress = found, ProgressFile(progress)

    def choose(self, name: str | None, profile: Profile) -> Outline:
        """One of the pipelines that were found. By default the first that is for training."""
        every = self._found.pipelines
        usual = next(filter(is_for_training, every), every[0])
        self._chosen: Named = next((each for each in every if each.name == name), usual)
        try:
            self._library = library = library_of(self._chosen.thing)
        except Exception as error:
            raise DataError(f"Cannot open {self._chosen.name}: {described(error)}") from None
        reached = list(reachable(library.roots))
        self.generators = Generators(reached)
        self._candidates = candidates_among(reached, but=library.roots.values())
        return self._adopt(profile)

    @property
    def portable(self) -> Any:
        """A tf.data.Dataset cannot be pickled, but its parts can."""
        loader = getattr(self._library, "loader", None)
        return loader if isinstance(loader, TfData) else self._chosen.thing

    def survey(self, most: int | None) -> Survey:
        library = self._library
        assert isinstance(library, Datasets)
        try:
            found = survey.survey(
                library, self.generators, self._candidates, most, lambda: self._progress.note("")
            )
        except DataError as error:
            raise DataError(f"Cannot open {self._chosen.name}. {error}") from None
        self._adopt(Profile(called=found.called, box_format=found.box_format))
        return found

    def learn(self, sample: Sample, source: Source | None) -> tuple[Profile, Outline]:
        """By trying it on one sample."""
        profile, library = self._habits, self._library
        order = Order(0, {}, {}, source=source)
        if not library.reads_files:
            profile = Profile(learning.form_of(self._runner(Edits()), library, sample))
            if self._is_lone_function():
                trials = [order._replace(seed=seed) for seed in range(_TRIALS)]
                runner = self._runner(Edits())
                called = called_by(
                    lambda: [runner.run(sample, each, profile) for each in trials], self._candidates
                )
                profile = profile._replace(called=tuple(called))
            self._adopt(profile)
        profile = learning.learn(self._runner(Edits()), library.root, profile, sample, order)
        return profile, self._adopt(profile)

    def run(
        self, edits: Edits, samples: Sequence[Sample], orders: Sequence[Order]
    ) -> list[Outcome]:
        outcomes = []
        for self._progress.row, (sample, order) in enumerate(zip(samples, orders, strict=True)):
            outcomes.append(self._runner(edits).run(sample, order, self._habits))
        return outcomes

    def time(
        self, edits: Edits, samples: Sequence[Sample], orders: Sequence[Order]
    ) -> dict[str, float]:
        """Seconds by the key of each step, and under "" what lies between them."""
        runner, spent = self._runner(edits), defaultdict[str, float](float)
        for self._progress.row, (sample, order) in enumerate(zip(samples, orders, strict=True)):
            outcome = runner.run(sample, order, self._habits)
            if outcome.received.failure:
                raise DataError(outcome.received.failure)
            own = [(call.key, call.seconds) for call in outcome.calls]
            for key, seconds in [*own, ("", max(runner.seconds - sum(s for _, s in own), 1e-7))]:
                spent[key] += seconds
        return dict(spent)

    def trail(self, edits: Edits, sample: Sample, order: Order) -> list[Stage]:
        return trail_of(self._runner(edits), sample, order, self._habits)

    def randomness(self, sample: Sample, order: Order) -> Randomness:
        def run() -> str:
            return self._runner(Edits()).run(sample, order, self._habits).holder

        index = order.source.number if order.source else 0
        return randomness.examine(self._chosen, self._library, self.generators, index, run)

    def as_code(self, edits: Edits) -> str:
        writer, root = Writer(edits.off, self._library.chain), self._library.root.edited(edits)
        if isinstance(root.transform, Caller):
            names = [each.name for each in root.transform.called]
            return writer.program(dict(zip(names, root.branches, strict=False)))
        parts = self._chosen.name.partition("(")[0].split(".")
        variable = next(part for part in ["transform", *parts][::-1] if part.isidentifier())
        is_lone = isinstance(root.transform, Chain) and len(root.branches) == 1 and not edits.off
        return writer.program({variable: root.branches[0] if is_lone else root})

    def as_item(self, edits: Edits) -> Item:
        scales, converters = self._habits.scales, self._habits.converters

        def item(step: Step) -> Item:
            shown = (
                each for each in step.branches if each.key not in edits.off | self._habits.idle
            )
            kept = list(map(item, shown))
            if isinstance(step.transform, Caller):
                return Item("", "Compose", {}, tuple(kept))
            if step.branches:
                return item_of(step.transform, kept) if kept else Item("", "Compose")
            converts = tuple(scales.get(step.key, ())) if step.key in converters else None
            own = Item("", step.name) if isinstance(step.transform, OwnCode) else None
            return (own or item_of(step.transform, []))._replace(converts=converts)

        return item(self._library.root.edited(edits))

    def _is_lone_function(self) -> bool:
        function = self._library.function
        inner = getattr(function, "__func__", getattr(function, "func", function))
        return len(self._library.root.leaves) == 1 and is_users_object(inner)

    def _adopt(self, profile: Profile) -> Outline:
        library, self._habits = self._library, profile
        library.use(profile.form)
        called = [self._candidates[n] for n in profile.called if n < len(self._candidates)]
        if isinstance(library, Datasets):
            library.box_format = profile.box_format
            library.root = Step.of(
                Caller(library.loader.fetch, library.loader.function_name, called)
            )
        elif called:
            library.root = Step.of(Caller(library.function, Step.of(library.function).name, called))
        self._runner = lru_cache(maxsize=8)(
            lambda edits: Runner(library, self.generators, edits, self._progress)
        )
        hints = (
            f"{step.title} calls a Compose of its own. To see inside, give --pipeline its `{held}`."
            for step, held in library.root.hidden()
        )
        return Outline(
            library.title,
            library.root.outlined().branches,
            library.refusals,
            library.needs,
            tuple(module.__file__ or "" for module in users_modules()),
            tuple(hints),
            self._chosen.name,
            tuple(each.name for each in self._found.pipelines),
            self._found.notes,
            library.reads_files,
            self._chosen.divides_later,
        )


_session: Session


def load(address: Address, name: str | None, profile: Profile, progress: Path) -> Outline:
    """A worker's first task."""

    def begin(found: Found) -> Outline:
        global _session
        _session = Session(found, progress)
        return _session.choose(name, profile)

    reading.note_opened_files()
    return find(address, begin)


def in_worker(task: Callable[[Session], Any]) -> Any:
    return task(_session)
