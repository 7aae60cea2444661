"""Present a user's own code, with the edits made to it in the app, as a `Pipeline`."""

from collections.abc import Collection as Set
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from augviz.data.collection import Collection
from augviz.data.samples import Labels, Sample
from augviz.errors import DataError, unknown
from augviz.interop.address import Address
from augviz.interop.importing.draft import Translation
from augviz.interop.messages import (
    Edits,
    Number,
    Outcome,
    Request,
    Source,
    StepCall,
    Transform,
    Value,
)
from augviz.interop.translating.pipelines import translate
from augviz.interop.user_code import Code, FileCode, Loaded, WorkerStuck
from augviz.interop.worker.session import Session
from augviz.pipeline import Changes, Pipeline, Result, StepInfo, StepTrace, Timer
from augviz.pipeline.received import Origin, Randomness, Received, Stage
from augviz.text import listed

_MOST_OUTPUTS = 96
_COVERED = 201
"""A mask value that no transform fills with. It marks the pixels that came from the photo."""


@dataclass(frozen=True)
class OwnPipeline(Pipeline):
    """One saved version of a user's code. Each edit returns a new `OwnPipeline`."""

    code: Code
    version: int
    loaded: Loaded = field(compare=False)
    edits: Edits = field(default_factory=Edits)
    moves_outlines, times_itself, has_own_values = False, True, True

    @classmethod
    def open(
        cls, address: str, collection: Collection | None, arguments: Sequence[str] = ()
    ) -> "OwnPipeline":
        """Run the user's file and load a pipeline from it.

        This executes code, so the address must come from the command line and never from a browser.
        """
        return cls.of(FileCode(Address.read(address, arguments), collection))

    @classmethod
    def of(cls, code: Code) -> "OwnPipeline":
        return cls(code, code.loaded.version, code.loaded)

    @cached_property
    def transforms(self) -> dict[str, Transform]:
        return self.loaded.outline.by_key

    @cached_property
    def numbers(self) -> dict[str, Number]:
        """Every editable number by its id, with the edits applied."""
        edited = dict(self.edits.numbers)
        every = (number for each in self.transforms.values() for number in each.numbers)
        return {n.id: n._replace(value=edited.get(n.id, n.value)) for n in every}

    @property
    def steps(self) -> Sequence[StepInfo]:  # type: ignore[override]
        return self._infos(self.loaded.outline.transforms)

    @property
    def needs(self) -> frozenset[str]:  # type: ignore[override]
        outline = self.loaded.outline
        return frozenset(self.code.collection.kinds) if outline.reads_files else outline.needs

    @property
    def dropped(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset(self.loaded.outline.refusals)

    @property
    def reads_files(self) -> bool:  # type: ignore[override]
        return self.loaded.outline.reads_files

    @property
    def divides_later(self) -> str:  # type: ignore[override]
        return self.loaded.outline.divides_later

    def current(self) -> "OwnPipeline":
        """Return the pipeline as its file was last saved. Unchanged steps keep their edits."""
        if (loaded := self.code.loaded).version == self.version:
            return self
        fresh = OwnPipeline(self.code, loaded.version, loaded)
        same = {key for key, each in fresh.transforms.items() if self.transforms.get(key) == each}
        numbers = tuple(item for item in self.edits.numbers if self.numbers[item[0]].key in same)
        return replace(fresh, edits=Edits(numbers, self.edits.off & same))

    def with_numbers(self, values: Mapping[str, Sequence[float]]) -> "OwnPipeline":
        """Edit numbers by id. Each value is one number, or the two ends of a range."""
        edited = dict(self.edits.numbers)
        for id, given in values.items():
            if not (number := self.numbers.get(id)):
                raise DataError(f"{self.code.title} has an {unknown('number', id, self.numbers)}")
            edited[id] = _within(number, given)
        return replace(self, edits=self.edits._replace(numbers=tuple(sorted(edited.items()))))

    def switched(self, key: str, on: bool) -> "OwnPipeline":
        off = self.edits.off - {key} if on else self.edits.off | {key}
        return replace(self, edits=self.edits._replace(off=off))

    def outputs(self) -> list[Sample]:
        """Return what a dataset gives for the first of its scanned samples."""
        collection = self.code.collection
        return self.run(list(map(collection.sample, collection.photos[:_MOST_OUTPUTS])), 0).samples

    def as_code(self) -> str:
        return self.code.call(self.version, partial(Session.as_code, edits=self.edits))

    def translated(self) -> Translation:
        return translate(self.code.call(self.version, partial(Session.as_spec, edits=self.edits)))

    def run(
        self,
        samples: Sequence[Sample],
        seed: int,
        *,
        training_step: int = 0,
        changes: Sequence[Changes] = (),
        upto: str | None = None,
    ) -> "OwnResult":
        changes = changes or [{}] * len(samples)
        return OwnResult(
            self, samples, seed, changes, upto, self.outcomes(samples, seed, changes, upto)
        )

    def outcomes(
        self,
        samples: Sequence[Sample],
        seed: int,
        changes: Sequence[Changes],
        upto: str | None,
        keeps_values: bool = False,
    ) -> list[Outcome]:
        """Run the samples. If a step hangs, retry once without it; a second hang is an error."""
        stuck = self.code.stuck
        names = [(self.version, self.edits, seed, each.id, each.epoch) for each in samples]

        def attempt() -> list[Outcome]:
            requests = [
                Request(seed, own, stuck.get(name, {}), upto, self._source(sample), keeps_values)
                for sample, own, name in zip(samples, changes, names, strict=True)
            ]
            try:
                task = partial(
                    Session.run, edits=self.edits, samples=list(samples), requests=requests
                )
                return self.code.call(self.version, task, samples)
            except WorkerStuck as error:
                name = names[error.row]
                stuck[name] = stuck.get(name, {}) | {error.key: str(error)}
                raise

        with suppress(WorkerStuck):
            return attempt()
        return attempt()

    def receive(
        self, samples: Sequence[Sample], seed: int, changes: Changes | None = None
    ) -> list[Received]:
        outcomes = self.outcomes(samples, seed, [changes or {}] * len(samples), None, True)
        return [each.received for each in outcomes]

    def stage_statistics(
        self, sample: Sample, seed: int, changes: Changes | None = None
    ) -> list[Stage]:
        request = self._request(sample, seed)._replace(changes=changes or {})
        task = partial(Session.stages, edits=self.edits, sample=sample, request=request)
        return self.code.call(self.version, task, [sample])

    def randomness(self, sample: Sample) -> Randomness:
        task = partial(Session.randomness, sample=sample, request=self._request(sample, 0))
        try:
            facts = self.code.call(self.version, task, is_slow=True)
        except WorkerStuck as error:
            return Randomness(unchecked=(f"Its workers and epochs are not checked. {error}",))
        return facts

    def gaps(self) -> list[str]:
        unread = (
            f"An output of {self.code.unread} numbers was not taken for labels. If it is a box or "
            "joints, return it in a dict, under 'boxes' or 'keypoints'."
        )
        return [unread] * bool(self.code.unread) + [*self.loaded.outline.notes]

    def failures(self) -> list[str]:
        return list(self.code.left_out)

    def origin(self, sample: Sample) -> Origin:
        return source.origin if (source := self._source(sample)) else Origin()

    def refusals(self, labels: Labels) -> list[str]:
        given = {kind for kind in ("boxes", "masks", "flow") if not labels.only([kind]).is_empty}
        if labels.objects and labels.objects.keypoints[..., 2].any():
            given.add("keypoints")
        reasons = self.loaded.outline.refusals
        return list(dict.fromkeys(reasons[kind] for kind in reasons if kind in given))

    def timer(self, samples: Sequence[Sample]) -> Timer:
        """Time each step within the whole pipeline, so that it gets its real input."""

        @lru_cache(maxsize=1)
        def timed(epoch: int) -> dict[str, float]:
            batch = [sample._replace(epoch=epoch) for sample in samples]
            requests = [self._request(each, 0) for each in batch]
            task = partial(Session.time, edits=self.edits, samples=batch, requests=requests)
            return self.code.call(self.version, task, batch)

        def seconds(only: tuple[str, ...] | None, epoch: int) -> float:
            spent = timed(epoch)
            within = tuple(f"{key}." for key in ("", *(only or ())))
            return sum(spent[key] for key in spent if only is None or f"{key}.".startswith(within))

        return seconds

    def hints(self, kinds: Set[str]) -> list[str]:
        unseeded = [
            f"{self.transforms[key].name} (step {key})" for key in self.loaded.profile.unseeded
        ]
        hints = list(self.loaded.outline.hints)
        if self.loaded.profile.has_views:
            hints.append(
                "The pipeline makes several views of a sample. The first is shown and audited."
            )
        if unseeded:
            hints.append(
                f"augviz cannot seed the randomness of {listed(sorted(unseeded))}, so samples do "
                "not replay, and the wrong step may be blamed. Draw from a global generator, or "
                "from one that the transform or its module keeps."
            )
        return hints

    def to_dict(self) -> dict[str, Any]:
        names = [step.name for step in self.steps]
        return {"pipeline": self.code.title, "steps": names, "edits": dict(self.edits.numbers)}

    def _source(self, sample: Sample) -> Source | None:
        return self.code.sources.get(sample.name)

    def _request(self, sample: Sample, seed: int) -> Request:
        return Request(seed, {}, {}, source=self._source(sample))

    def _infos(self, transforms: Sequence[Transform]) -> tuple[StepInfo, ...]:
        kept = (each for each in transforms if each.key not in self.edits.off)
        return tuple(StepInfo(t.key, t.name, t.name, self._infos(t.branches)) for t in kept)


@dataclass
class OwnResult(Result):
    """The result of running a batch of samples through a user's pipeline."""

    pipeline: OwnPipeline
    given: Sequence[Sample]
    seed: int
    changes: Sequence[Changes]
    upto: str | None
    outcomes: Sequence[Outcome]

    @cached_property
    def samples(self) -> list[Sample]:
        return [done.received.sample for done in self.outcomes]

    def description(self, row: int) -> str:
        return self.outcomes[row].received.description

    def trace(self, row: int) -> list[StepTrace]:
        return [self._traced(call, self.changes[row]) for call in self.outcomes[row].calls]

    def caption(self, row: int, for_audience: bool = False, without: Set[str] = ()) -> str:
        converters = {step.key for step in self.trace(row) if not step.can_switch}
        return super().caption(row, for_audience, {*without, *converters})

    def failures(self) -> list[str]:
        return [done.received.failure for done in self.outcomes if done.received.failure]

    def coverage(self) -> Sequence[np.ndarray] | None:
        """Find the pixels that came from the photo, by running again with a mask that marks it."""
        if "masks" in self.pipeline.dropped or self.pipeline.reads_files:
            return None
        marks = {each.size: np.full(each.size, _COVERED, np.uint8) for each in self.given}
        marked = [s._replace(labels=s.labels._replace(mask=marks[s.size])) for s in self.given]
        outcomes = self.pipeline.outcomes(marked, self.seed, self.changes, self.upto)
        masks = [done.received.sample.labels.mask for done in outcomes]
        if any(mask is None for mask in masks):
            return None
        return [np.float32(mask == _COVERED) for mask in masks]  # type: ignore[misc]

    def _traced(self, call: StepCall, changes: Changes) -> StepTrace:
        pipeline = self.pipeline
        transform, profile = pipeline.transforms[call.key], pipeline.loaded.profile
        is_enabled, is_converter = (
            call.key not in pipeline.edits.off,
            call.key in profile.converters,
        )
        gate = "It changed the picture." if call.fired else "It left the picture as it was."
        if call.only_labels:
            gate = "It changed the labels, and left the picture as it was."
        if is_converter:
            gate = "It only changes the image's type or scale, which later steps depend on."
        elif call.key in changes and changes[call.key].on is not None:
            gate = f"You switched it {'on' if changes[call.key].on else 'off'}."
        drawn = "".join(f" ({key} {value:.3g})" for key, value in call.values[:1])
        caption = f"to {call.image_type}" if is_converter else transform.name + drawn
        caption += " on the labels" * call.only_labels
        return StepTrace(
            key=call.key,
            name=transform.name,
            title=transform.name,
            fired=call.fired or bool(call.failure),
            caption=f"{transform.name} failed" if call.failure else caption,
            values=dict(call.values),
            help=transform.help,
            gate=call.failure or (gate if is_enabled else "Switched off in the pipeline."),
            is_enabled=is_enabled,
            can_switch=is_enabled and not is_converter and call.key not in profile.own_code,
            matrix=np.eye(3) if is_converter else None,
            failure=call.failure,
            seconds=call.seconds,
        )


def _within(number: Number, given: Sequence[float]) -> Value:
    held = np.clip(given, number.low, number.high)
    ends = [round(end, None if number.step == 1 else 6) for end in held.tolist()]
    return (ends[0], ends[-1]) if isinstance(number.value, tuple) else ends[0]
