"""Take one sample through a pipeline's own call, watching each step."""

import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from augviz.data.samples import Labels, Sample
from augviz.interop.guest import seeding
from augviz.interop.guest.libraries.plain import Library
from augviz.interop.guest.loading import users_modules
from augviz.interop.guest.pictures import NoPicture, as_levels, image_in, values_of, views_in
from augviz.interop.guest.progress import ProgressFile
from augviz.interop.guest.steps import Step
from augviz.interop.messages import Call, Edits, Habits, Order, Outcome, Scale
from augviz.pipeline import Change
from augviz.users_code import described


class Seen(NamedTuple):
    """An image between two steps."""

    values: np.ndarray
    scale: Scale
    holder: str
    """Its type."""
    views: int

    @property
    def digest(self) -> tuple[object, ...]:
        return self.values.shape, zlib.crc32(self.values.tobytes())


Look = Callable[[Step, Seen, Seen], Scale | None]
"""Sees a step's input and output, and gives the output's scale if that is a new one."""


def naming(sample: Sample) -> str:
    return f"{sample.name or 'the sample'} (id {sample.id}, epoch {sample.epoch})"


class Runner:
    """A step that fails is noted and passed over, so that the others can still be seen."""

    def __init__(self, root: Step, library: Library, edits: Edits, progress: ProgressFile) -> None:
        self._root, self._library, self._off = root.edited(edits), library, edits.off
        self._call, self._progress = self._root.watched(self._watch), progress
        shared = (value for module in users_modules() for value in vars(module).values())
        self._generators = seeding.generators_among(shared)

    def run(
        self, sample: Sample, order: Order, habits: Habits, look: Look | None = None
    ) -> Outcome:
        self._sample, self._order, self._habits, self._look = sample, order, habits, look
        self._calls: list[Call] = []
        self._turns: Counter[str] = Counter()
        self._has_ended, self._failure, self._watching = order.upto == "", "", 0.0
        image = self._library.forms[habits.form](sample.image.copy())
        self._scale = Scale(255.0) if self._library.is_unit(image) else Scale()
        started, values, labels = time.perf_counter(), sample.image, Labels()
        try:
            image, labels = self._library.call(self._call, image, sample)
            values = values_of(image_in(image))
        except (Exception, SystemExit) as error:
            self._fail(self._root, error)
        self.seconds = time.perf_counter() - started - self._watching
        if labels.mask is not None and labels.mask.shape != values.shape[:2]:
            labels = labels._replace(mask=None)
            self._fail(self._root, NoPicture("a mask and an image of two sizes"))
        calls = {call.key: call for call in self._calls}  # of one that is repeated, the last
        idle = [Call(step.key) for step in self._root.branches]
        return Outcome(
            as_levels(values, self._scale), labels, [*calls.values()] or idle, self._failure
        )

    def _watch(self, step: Step, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        entered, earlier = time.perf_counter(), len(self._calls)
        on = self._order.changes.get(step.key, Change()).on
        is_off = (on is False or step.key in self._off) and step.key not in self._habits.converters
        result, call = _passed_on(arguments, keywords), Call(step.key)
        is_idle = is_off or bool(step.key and self._has_ended)
        if not is_idle and step.key in self._order.stuck:
            call = Call(step.key, failure=self._order.stuck[step.key])
            self._failure = self._failure or call.failure
        elif not is_idle:
            self._hold(step)
            with _certain(step.transform, bool(on)):
                if step.branches or not step.key:
                    self._watching += time.perf_counter() - entered
                    result = step.transform(*arguments, **keywords)
                    entered = time.perf_counter()
                else:
                    result, call = self._called(step, arguments, keywords, result)
        if len(self._calls) == earlier and step.key:
            self._calls.append(call)
        self._has_ended |= step.key == self._order.upto
        self._watching += time.perf_counter() - entered - call.seconds
        return result

    def _called(
        self, step: Step, arguments: tuple[Any, ...], keywords: dict[str, Any], given: Any
    ) -> tuple[Any, Call]:
        try:
            before = self._seen(given)
            before = before._replace(values=before.values.copy())  # it may work in place
            started = time.perf_counter()
            result, drawn = self._library.invoke(step.transform, arguments, keywords)
            seconds, after = time.perf_counter() - started, self._seen(result)
        except (Exception, SystemExit) as error:
            return given, Call(step.key, failure=self._fail(step, error))
        fired = before.holder != after.holder or not np.array_equal(before.values, after.values)
        scale = self._look(step, before, after) if self._look else self._habits.scales.get(step.key)
        self._scale = scale if scale and fired else self._scale
        values = tuple((key, float(v)) for key, v in drawn.items() if fired and _is_amount(v))
        return result, Call(step.key, fired, values, seconds, holder=after.holder)

    def _seen(self, data: Any) -> Seen:
        views = views_in(data)
        values, *_ = map(values_of, views)
        kind = "PIL image" if isinstance(views[0], Image.Image) else type(views[0]).__name__
        holder = f"{kind} of {values.dtype}"
        return Seen(values, self._scale, holder, len(views))

    def _hold(self, step: Step) -> None:
        """Each step has draws of its own, so switching one off holds the others'."""
        self._progress.note(step.key)
        self._turns[step.key] += 1
        sample = self._sample
        names = int(self._order.seed), int(sample.epoch), int(sample.id)
        seed = seeding.seed_of(*names, step.key, self._turns[step.key])
        if not step.branches:
            seeding.hold_tensorflow(seed, step.transform)
        own = seeding.generators_among(getattr(step.transform, "__dict__", {}).values())
        seeding.hold(seed, [*self._generators, *own])

    def _fail(self, step: Step, error: BaseException) -> str:
        where, title = naming(self._sample), step.title if step.key else "The pipeline"
        words = f"{title} failed on {where}: {described(error)}"
        if isinstance(error, NoPicture):
            words = f"{title} returned {error} on {where}."
        self._failure = self._failure or words
        return words


def _passed_on(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """What a step would return if it did nothing."""
    if not arguments:
        return {key: value for key, value in keywords.items() if key != "force_apply"}
    return arguments if arguments[1:] else arguments[0]


@contextmanager
def _certain(transform: Any, is_wanted: bool) -> Iterator[None]:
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
