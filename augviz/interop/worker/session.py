"""The tasks that the app can run on a user's pipeline. Each worker holds one `Session`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from augviz.data.samples import Sample
from augviz.errors import DataError
from augviz.interop.address import Address
from augviz.interop.importing.specs import TransformSpec, spec_of
from augviz.interop.introspection import reading
from augviz.interop.introspection.callers import Caller, OwnCode, called_by, candidates_among
from augviz.interop.introspection.loaders import Named, is_for_training
from augviz.interop.introspection.loaders.tf_data import TfData
from augviz.interop.introspection.reachable import is_users_object, reachable
from augviz.interop.introspection.seeding import Generators
from augviz.interop.introspection.steps import Chain, Step
from augviz.interop.libraries.generic.datasets import DatasetAdapter
from augviz.interop.libraries.registry import TRANSFORM_MODULES, adapter_for
from augviz.interop.messages import DatasetScan, Edits, Outcome, Outline, Profile, Request, Source
from augviz.interop.worker import profiling, randomness, scanning
from augviz.interop.worker.intermediates import stages_of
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
        """Select a pipeline by name. The default is the first one that is for training."""
        every = self._found.pipelines
        usual = next(filter(is_for_training, every), every[0])
        self._chosen: Named = next((each for each in every if each.name == name), usual)
        try:
            self._adapter = adapter = adapter_for(self._chosen.thing)
        except Exception as error:
            raise DataError(f"Cannot open {self._chosen.name}: {described(error)}") from None
        reached = list(reachable(adapter.roots))
        self.generators = Generators(reached)
        self._candidates = candidates_among(reached, adapter.roots.values(), TRANSFORM_MODULES)
        return self._adopt(profile)

    @property
    def portable(self) -> Any:
        """The pipeline in a form that can be pickled. For a tf.data.Dataset, that is its parts."""
        loader = getattr(self._adapter, "loader", None)
        return loader if isinstance(loader, TfData) else self._chosen.thing

    def scan(self, most: int | None) -> DatasetScan:
        adapter = self._adapter
        assert isinstance(adapter, DatasetAdapter)
        try:
            found = scanning.scan_dataset(
                adapter, self.generators, self._candidates, most, lambda: self._progress.note("")
            )
        except DataError as error:
            raise DataError(f"Cannot open {self._chosen.name}. {error}") from None
        self._adopt(Profile(called=found.called, box_format=found.box_format))
        return found

    def learn(self, sample: Sample, source: Source | None) -> tuple[Profile, Outline]:
        """Profile the pipeline by running it on one sample."""
        profile, adapter = self._profile, self._adapter
        request = Request(0, {}, {}, source=source)
        if not adapter.reads_files:
            profile = Profile(profiling.form_of(self._runner(Edits()), adapter, sample))
            if self._is_lone_function():
                trials = [request._replace(seed=seed) for seed in range(_TRIALS)]
                runner = self._runner(Edits())
                called = called_by(
                    lambda: [runner.run(sample, each, profile) for each in trials], self._candidates
                )
                profile = profile._replace(called=tuple(called))
            self._adopt(profile)
        profile = profiling.learn(self._runner(Edits()), adapter.root, profile, sample, request)
        return profile, self._adopt(profile)

    def run(
        self, edits: Edits, samples: Sequence[Sample], requests: Sequence[Request]
    ) -> list[Outcome]:
        outcomes = []
        for self._progress.row, (sample, request) in enumerate(zip(samples, requests, strict=True)):
            outcomes.append(self._runner(edits).run(sample, request, self._profile))
        return outcomes

    def time(
        self, edits: Edits, samples: Sequence[Sample], requests: Sequence[Request]
    ) -> dict[str, float]:
        """Return the seconds spent in each step by its key. Time between steps is under ""."""
        runner, spent = self._runner(edits), defaultdict[str, float](float)
        for self._progress.row, (sample, request) in enumerate(zip(samples, requests, strict=True)):
            outcome = runner.run(sample, request, self._profile)
            if outcome.received.failure:
                raise DataError(outcome.received.failure)
            own = [(call.key, call.seconds) for call in outcome.calls]
            for key, seconds in [*own, ("", max(runner.seconds - sum(s for _, s in own), 1e-7))]:
                spent[key] += seconds
        return dict(spent)

    def stages(self, edits: Edits, sample: Sample, request: Request) -> list[Stage]:
        return stages_of(self._runner(edits), sample, request, self._profile)

    def randomness(self, sample: Sample, request: Request) -> Randomness:
        def run() -> str:
            return self._runner(Edits()).run(sample, request, self._profile).image_type

        index = request.source.number if request.source else 0
        return randomness.examine(self._chosen, self._adapter, self.generators, index, run)

    def as_code(self, edits: Edits) -> str:
        """Write the edited pipeline as Python code in its own library."""
        writer, root = Writer(edits.off, self._adapter.chain), self._adapter.root.edited(edits)
        if isinstance(root.transform, Caller):
            names = [each.name for each in root.transform.called]
            return writer.program(dict(zip(names, root.branches, strict=False)))
        parts = self._chosen.name.partition("(")[0].split(".")
        variable = next(part for part in ["transform", *parts][::-1] if part.isidentifier())
        is_lone = isinstance(root.transform, Chain) and len(root.branches) == 1 and not edits.off
        return writer.program({variable: root.branches[0] if is_lone else root})

    def as_spec(self, edits: Edits) -> TransformSpec:
        """Describe the edited pipeline as plain data, for translation into a policy."""
        scales, converters = self._profile.scales, self._profile.converters

        def spec(step: Step) -> TransformSpec:
            shown = (
                each for each in step.branches if each.key not in edits.off | self._profile.idle
            )
            kept = list(map(spec, shown))
            if isinstance(step.transform, Caller):
                return TransformSpec("", "Compose", {}, tuple(kept))
            if step.branches:
                return spec_of(step.transform, kept) if kept else TransformSpec("", "Compose")
            converts = tuple(scales.get(step.key, ())) if step.key in converters else None
            own = TransformSpec("", step.name) if isinstance(step.transform, OwnCode) else None
            return (own or spec_of(step.transform, []))._replace(converts=converts)

        return spec(self._adapter.root.edited(edits))

    def _is_lone_function(self) -> bool:
        function = self._adapter.function
        inner = getattr(function, "__func__", getattr(function, "func", function))
        return len(self._adapter.root.leaves) == 1 and is_users_object(inner)

    def _adopt(self, profile: Profile) -> Outline:
        """Rebuild the tree of steps to match a profile, and return its outline."""
        adapter, self._profile = self._adapter, profile
        adapter.use(profile.form)
        called = [self._candidates[n] for n in profile.called if n < len(self._candidates)]
        if isinstance(adapter, DatasetAdapter):
            adapter.box_format = profile.box_format
            adapter.root = Step.of(
                Caller(adapter.loader.fetch, adapter.loader.function_name, called)
            )
        elif called:
            adapter.root = Step.of(Caller(adapter.function, Step.of(adapter.function).name, called))
        self._runner = lru_cache(maxsize=8)(
            lambda edits: Runner(adapter, self.generators, edits, self._progress)
        )
        hints = (
            f"{step.title} calls a Compose of its own. To see inside, give --pipeline its `{held}`."
            for step, held in adapter.root.hidden()
        )
        return Outline(
            adapter.title,
            adapter.root.outlined().branches,
            adapter.refusals,
            adapter.needs,
            tuple(module.__file__ or "" for module in users_modules()),
            tuple(hints),
            self._chosen.name,
            tuple(each.name for each in self._found.pipelines),
            self._found.notes,
            adapter.reads_files,
            self._chosen.divides_later,
        )


_session: Session


def load(address: Address, name: str | None, profile: Profile, progress: Path) -> Outline:
    """Load the user's file and start the session. This is a worker's first task."""

    def begin(found: Found) -> Outline:
        global _session
        _session = Session(found, progress)
        return _session.choose(name, profile)

    reading.note_opened_files()
    return find(address, begin)


def in_worker(task: Callable[[Session], Any]) -> Any:
    return task(_session)
