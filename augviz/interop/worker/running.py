"""Run one sample through a user's pipeline, and record what each step does."""

import copy
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.samples import Labels, Sample
from augviz.interop.introspection import outputs, seeding
from augviz.interop.introspection.callers import Caller, OwnCode
from augviz.interop.introspection.outputs import Returned
from augviz.interop.introspection.pictures import (
    NoPicture,
    NotFinite,
    as_levels,
    description_of,
    image_in,
    is_picture,
    new_scale,
    values_of,
    views_in,
)
from augviz.interop.introspection.seeding import Generators
from augviz.interop.introspection.steps import Step
from augviz.interop.libraries.generic.datasets import DatasetAdapter
from augviz.interop.libraries.generic.functions import Adapter, SampleContext
from augviz.interop.messages import Edits, Outcome, Profile, Request, Scale, StepCall
from augviz.interop.worker.progress import ProgressFile
from augviz.pipeline import Change
from augviz.pipeline.received import Received
from augviz.runtime.users_code import described


class Snapshot(NamedTuple):
    """The image as it is between two steps."""

    values: np.ndarray
    scale: Scale
    image_type: str
    """Such as "Tensor of float32"."""
    views: int

    @property
    def digest(self) -> tuple[object, ...]:
        return self.values.shape, zlib.crc32(self.values.tobytes())

    def equals(self, other: "Snapshot") -> bool:
        return self.image_type == other.image_type and np.array_equal(self.values, other.values)


Look = Callable[[Step, Snapshot, Snapshot], Scale | None]
"""A callback that gets a step with its input and output, and returns the new scale, if any."""


class _Ended(BaseException):
    """Raised after the last requested step, since the user's code could fail without the others."""


def sample_title(sample: Sample) -> str:
    return f"{sample.name or 'the sample'} (epoch {sample.epoch})"


class Runner:
    """Runs samples through a pipeline. A step that fails is recorded and skipped."""

    def __init__(
        self, adapter: Adapter, generators: Generators, edits: Edits, progress: ProgressFile
    ) -> None:
        self._root, self._adapter, self._off = adapter.root.edited(edits), adapter, edits.off
        self._call, self._progress = self._root.watched(self._watch), progress
        self._generators, self._has_own_code = generators, isinstance(self._root.transform, Caller)

    def run(
        self, sample: Sample, request: Request, profile: Profile, look: Look | None = None
    ) -> Outcome:
        self._sample, self._request, self._profile, self._look = sample, request, profile, look
        self._calls: list[StepCall] = []
        self._call_counts: Counter[str] = Counter()
        self._has_ended, self._watching = request.upto == "", 0.0
        self._report = Received(sample, sample.image)
        self._latest, self._on_labels = Snapshot(sample.image, Scale(), "file", 1), set[object]()
        self._has_mask = sample.labels.mask is not None
        adapter = self._adapter
        adapter.use(profile.form)
        image = adapter.forms[profile.form](sample.image.copy())
        self._scale = Scale(255.0) if adapter.is_unit_range(image) else Scale()
        context = SampleContext(self._seed_of(""), self._generators, request.source)
        started, done = time.perf_counter(), Returned(sample.image, Labels())
        try:
            if self._has_ended and self._has_own_code:
                done, self._scale = Returned(sample.image, sample.labels), Scale()
            else:
                with seeding.seeding_new_generators():
                    returned = adapter.call(self._call, image, sample, context)
                values_of(image_in(returned.image))
                done = returned
        except _Ended:
            done = Returned(self._latest.values, Labels())
        except (Exception, SystemExit) as error:
            self._fail(self._root, error)
            self._scale = Scale()
        self.seconds = time.perf_counter() - started - self._watching
        return self._outcome(done)

    def _outcome(self, done: Returned) -> Outcome:
        image, labels, request = image_in(done.image), done.labels, self._request
        values = values_of(image)
        if labels.mask is not None and labels.mask.shape != values.shape[:2]:
            labels = labels._replace(mask=None)
            self._fail(self._root, NoPicture("a mask and an image of two sizes"))
        calls = {call.key: call for call in self._calls}  # a repeated step keeps its last call
        idle = [StepCall(step.key) for step in self._root.branches]
        received = self._report._replace(
            sample=self._sample._replace(image=as_levels(values, self._scale), labels=labels),
            values=values if request.keeps_values else values[:0],
            description=description_of(image, values) if request.upto is None else "",
            raw=done.raw if request.keeps_values else self._report.raw,
        )
        if isinstance(self._adapter, DatasetAdapter) and request.source and request.keeps_values:
            received = received._replace(
                is_composite=self._adapter.is_composite(request.source),
                alters_source=self._adapter.reading.has_altered_memory,
            )
        return Outcome(received, [*calls.values()] or idle, type(image).__name__)

    def _watch(self, step: Step, arguments: Any, keywords: dict[str, Any]) -> Any:
        """Handle a call of a step: skip it, or seed it, run it and record the result."""
        entered, earlier = time.perf_counter(), len(self._calls)
        is_own_code = isinstance(step.transform, OwnCode)
        if step.key and not is_own_code:
            arguments, keywords = self._adapter.step_inputs(arguments, keywords)
        on = self._request.changes.get(step.key, Change()).on
        is_fixed = is_own_code or step.key in self._profile.converters
        is_off = (on is False or step.key in self._off) and not is_fixed
        result, call = _passed_on(arguments, keywords), StepCall(step.key)
        is_idle = is_off or bool(step.key and self._has_ended)
        if is_idle and self._has_own_code:
            self._consume_draws(step, arguments, keywords)
        elif not is_idle and step.key in self._request.stuck:
            call = StepCall(step.key, failure=self._request.stuck[step.key])
            self._note(step, call.failure)
        elif not is_idle:
            self._reseed(step)
            with _forced_on(step.transform, bool(on)):
                if step.branches or not step.key:
                    self._watching += time.perf_counter() - entered
                    result = step.transform(*arguments, **keywords)
                    entered = time.perf_counter()
                else:
                    result, call = self._called(step, arguments, keywords, result)
        if len(self._calls) == earlier and step.key:
            self._calls.append(call)
        self._has_ended |= step.key == self._request.upto
        self._watching += time.perf_counter() - entered - call.seconds
        if self._has_ended and self._has_own_code and step.key and not is_own_code:
            raise _Ended
        return result

    def _called(
        self, step: Step, arguments: tuple[Any, ...], keywords: dict[str, Any], given: Any
    ) -> tuple[Any, StepCall]:
        """Call one transform. If it fails, return `given`, its unchanged input."""
        is_own_code = isinstance(step.transform, OwnCode)
        try:
            before = self._latest if is_own_code else self._seen_before(given)
            labels = _digest_of_labels(given)
            started = time.perf_counter()
            result, drawn = self._adapter.call_step(step.transform, arguments, keywords)
            seconds = time.perf_counter() - started
            if before is None and not is_picture(image_in(result)):
                return result, StepCall(step.key, True, seconds=seconds)
            before, after = before or self._latest, self._seen(result)
        except (Exception, SystemExit) as error:
            return given, StepCall(step.key, failure=self._fail(step, error))
        is_changed = not before.equals(after)
        if is_on_labels := self._is_on_labels(before) and not is_own_code:
            self._on_labels.add(after.digest)
            is_changed = not np.array_equal(before.values, after.values)
        else:
            scale = (self._look or self._known_scale)(step, before, after)
            self._scale = scale if scale and is_changed else self._scale
            self._latest = after._replace(scale=self._scale)
            if self._has_own_code:  # the user's code may later change the image in place
                self._latest = self._latest._replace(values=after.values.copy())
        fired = is_changed or labels != _digest_of_labels(result)
        values = tuple((key, float(v)) for key, v in drawn.items() if fired and _is_amount(v))
        only_labels = fired and (is_on_labels or not is_changed)
        return result, StepCall(step.key, fired, values, seconds, "", after.image_type, only_labels)

    def _known_scale(self, step: Step, *_: Snapshot) -> Scale | None:
        return self._profile.scales.get(step.key)

    def _seen_before(self, given: Any) -> Snapshot | None:
        """Snapshot a step's input. Return None if it is no image but, say, a file's name."""
        if self._has_own_code and not is_picture(image_in(given)):
            return None
        seen = self._seen(given)
        if self._has_own_code and not (self._is_on_labels(seen) or seen.equals(self._latest)):
            self._scale = new_scale("", *self._latest[:2], seen.values) or self._scale
        # Copied, since the step may work in place.
        return seen._replace(values=seen.values.copy(), scale=self._scale)

    def _seen(self, data: Any) -> Snapshot:
        views = views_in(data)
        values, *_ = map(values_of, views)
        kind = "PIL image" if isinstance(views[0], Image.Image) else type(views[0]).__name__
        image_type = f"{kind} of {values.dtype}"
        return Snapshot(values, self._scale, image_type, len(views))

    def _is_on_labels(self, given: Snapshot) -> bool:
        """Whether the user's own code has called a step on the mask alone."""
        if not (self._has_own_code and self._has_mask and given.values.shape[2] == 1):
            return False
        is_mask = len(np.unique(given.values[::4, ::4])) <= outputs.MOST_MASK_VALUES
        return is_mask or given.digest in self._on_labels

    def _seed_of(self, key: str) -> int:
        names = int(self._request.seed), int(self._sample.epoch), int(self._sample.id)
        return seeding.seed_of(*names, key, self._call_counts[key] if key else 0)

    def _reseed(self, step: Step) -> None:
        """Give the step its own seed, so that switching one step off leaves the others' draws
        alone.

        Steps within a user's own code are not reseeded, because that code may give two calls the
        same seed on purpose.
        """
        self._progress.note(step.key)
        self._call_counts[step.key] += 1
        if step.key and self._has_own_code:
            return
        is_keras = type(step.transform).__module__.startswith("keras.")
        is_spared = step.branches or (is_keras and not hasattr(step.transform, "function"))
        if self._has_own_code or not is_spared:
            seeding.seed_tensorflow(self._seed_of(step.key))
        self._generators.reseed(self._seed_of(step.key))

    def _consume_draws(self, step: Step, arguments: Any, keywords: dict[str, Any]) -> None:
        """Run a step that is off and discard the result, so that later steps keep their draws."""
        kept = self._calls, self._latest, self._scale, self._report, self._look
        self._calls, self._look = [], None
        with suppress(Exception, _Ended):
            step.transform(*copy.deepcopy(arguments), **copy.deepcopy(keywords))
        self._calls, self._latest, self._scale, self._report, self._look = kept

    def _fail(self, step: Step, error: BaseException) -> str:
        where, title = sample_title(self._sample), step.title if step.key else "The pipeline"
        words = f"{title} failed on {where}: {described(error)}"
        if isinstance(error, NoPicture):
            words = f"{title} returned {error} on {where}."
        self._note(step, words, not isinstance(error, NotFinite))
        return words

    def _note(self, step: Step, failure: str, is_finite: bool = True) -> None:
        if not self._report.failure:
            title = step.title if step.key else ""
            self._report = self._report._replace(
                failure=failure, failed_step=title, is_finite=is_finite
            )


def _passed_on(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return what a step would return if it did nothing."""
    if not arguments:
        return {key: value for key, value in keywords.items() if key != "force_apply"}
    return arguments if arguments[1:] else arguments[0]


def _digest_of_labels(data: Any) -> int:
    image = image_in(data)
    return outputs.digest_of([each for _, each in outputs.leaves(data) if each is not image], 2**16)


@contextmanager
def _forced_on(transform: Any, is_wanted: bool) -> Iterator[None]:
    """Set a transform's probability `p` to 1 within this block, if `is_wanted`."""
    chance = getattr(transform, "__dict__", {}).get("p")
    is_wanted &= isinstance(chance, float)
    if is_wanted:
        transform.p = 1.0
    try:
        yield
    finally:
        if is_wanted:
            transform.p = chance


def _is_amount(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)
