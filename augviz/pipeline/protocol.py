"""A thing that augments, and what it returns.

An implementation needs `steps`, `run`, and a result with `samples` and `trace`. One that derives
from these classes gets plain versions of the rest.
"""

from collections.abc import Callable, Sequence
from collections.abc import Collection as Set
from functools import partial
from typing import Any, Protocol

import numpy as np

from augviz.data.collection import Collection
from augviz.data.samples import Fitting, Labels, Sample
from augviz.pipeline.received import Origin, Randomness, Received, Stage
from augviz.pipeline.steps import Changes, Draws, Mix, StepInfo, StepTrace, switched_off
from augviz.sizes import Size
from augviz.text import phrases_joined

_HELD_PIXELS = 160 * 10**6

Timer = Callable[[tuple[str, ...] | None, int], object]
"""Runs a batch as training would, with only the steps of these keys (None is all), in an epoch.

A pipeline that `times_itself` returns the seconds as a float.
"""


class Result(Protocol):
    @property
    def samples(self) -> Sequence[Sample]:
        """Each at its own size. A sample's own objects come first, and then its partners'."""

    def trace(self, row: int) -> Sequence[StepTrace]:
        """Every step in turn, whether or not it fired."""

    def caption(self, row: int, for_audience: bool = False, without: Set[str] = ()) -> str:
        """Empty if no step changed anything. The steps whose keys are in `without` go unnamed."""
        named = (step for step in self.trace(row) if step.fired and step.key not in without)
        return phrases_joined(step.caption for step in named)

    def description(self, row: int) -> str:
        """The true shape, type and range of what a model gets, where the picture hides them."""
        return ""

    def blends(self, row: int) -> list[str]:
        """The parts of its caption that name another image."""
        return []

    def draws(self) -> dict[str, Draws]:
        """By key."""
        traces = [self.trace(row) for row in range(len(self.samples))]
        fired = [{step.key for step in trace if step.fired} for trace in traces]
        return {key: Draws(np.array([key in own for own in fired])) for key in set().union(*fired)}

    def failures(self) -> Sequence[str]:
        """Of steps that were passed over, each with its sample."""
        return ()

    def mixes(self) -> Sequence[Mix]:
        """In the order in which they acted."""
        return ()

    def coverage(self) -> Sequence[np.ndarray] | None:
        """For each sample [H, W]: how much of a pixel is source, and not fill. None if unknown."""
        return None

    def first_view(self, row: int) -> tuple[np.ndarray, Size] | None:
        """The matrix to the sample from the picture before the first step, if the two differ."""
        return None

    def frame_matrices(self, row: int) -> Sequence[np.ndarray]:
        """For a pair, from each given frame to its output."""
        return ()


class Pipeline(Protocol):
    steps: Sequence[StepInfo]
    """Those that are switched on."""
    fitting: Fitting | None = None
    """What it does first to any sample. A loader may do that for it, while it decodes."""
    framing: Fitting | None = None
    """What it does to a sample if no step acts. Unless that is its `fitting`, steps see it all."""
    least_side: int | None = None
    """Given a whole photo that was shrunk to this, it does nearly the same, only less sharply."""
    largest_canvas: Size | None = None
    """None if it depends on the sample."""
    needs: frozenset[str] = frozenset()
    """The kinds of label that its pixels may depend on, which it is given even if none is shown."""
    dropped: frozenset[str] = frozenset()
    """The kinds of label that it does not carry, and is therefore not judged on."""
    reads_files: bool = False
    """It is a dataset or a loader, which has its own samples."""
    has_own_values: bool = False
    """What it gives a model may be on any scale, which its pictures do not show."""
    divides_later: str = ""
    """A layer of the user's model that divides by 255."""
    moves_outlines: bool = True
    backend: str = ""
    """The name of the back end that it runs on. A user's own code has none."""
    times_itself: bool = False
    """Its `timer` runs every step on one process, and tells the seconds of those asked for."""
    views: int = 1
    """Copies of each sample in training. View `n` of the first epoch is `run` with epoch `n`."""
    partners: int = 0
    """How many of the rows before a sample it may mix in."""

    def run(
        self,
        samples: Sequence[Sample],
        seed: int,
        *,
        training_step: int = 0,
        changes: Sequence[Changes] = (),
        upto: str | None = None,
    ) -> Result:
        """The same seed, epoch and id must give the same draws.

        `changes` has one entry for each sample, if any. With `upto`, it stops after the step of
        that key, and with "" before the first.
        """

    def receive(
        self, samples: Sequence[Sample], seed: int, changes: Changes | None = None
    ) -> list[Received]:
        """What a model gets for each, with nothing of another sample mixed in."""
        mixes = self.run(samples[:1], seed).trace(0) if self.partners else ()
        changes = switched_off((step.key for step in mixes if step.mixes), changes)
        outputs = self.run(samples, seed, changes=[changes] * len(samples)).samples
        return [Received(each, each.image) for each in outputs]

    def trail(self, sample: Sample, seed: int, changes: Changes | None = None) -> list[Stage]:
        """The image at first, and after each step that changes it."""
        run = partial(self.run, [sample], seed, changes=[changes or {}])
        steps = {step.key: f"{step.name} ({step.where})" for step in run().trace(0) if step.fired}
        names = {"": "the source"} | steps
        return [Stage.of(name, run(upto=key).samples[0].image) for key, name in names.items()]

    def randomness(self, sample: Sample) -> Randomness:
        return Randomness()

    def gaps(self) -> list[str]:
        """On the parts of the user's code and data that it does not stand for."""
        return []

    def failures(self) -> list[str]:
        """Of the samples that could not even be loaded, or not be put into a batch."""
        return []

    def origin(self, sample: Sample) -> Origin:
        return Origin()

    def refusals(self, labels: Labels) -> list[str]:
        """Why `run` leaves out some kinds of these labels."""
        return []

    def timer(self, samples: Sequence[Sample]) -> Timer:
        def run(only: tuple[str, ...] | None, epoch: int) -> None:
            others = [step.key for step in self.steps if only is not None and step.key not in only]
            batch = [sample._replace(epoch=epoch) for sample in samples]
            self.run(batch, 0, changes=[switched_off(others)] * len(batch))

        return run

    def eager(self) -> "Pipeline":
        """One whose `timer` never waits for XLA, for figures that follow each edit."""
        return self

    def hints(self, kinds: Set[str]) -> list[str]:
        """On what its author is unlikely to mean, with these kinds of label."""
        return []

    def to_dict(self) -> dict[str, Any]:
        """JSON data that says what it is."""
        return {"steps": [step.name for step in self.steps]}


def largest_area(pipeline: Pipeline, collection: Collection) -> int:
    """The pixels of one output, by which a job sizes its batches."""
    canvas = pipeline.largest_canvas
    return canvas.area if canvas else max(collection.areas)


def most_photos(collection: Collection, fitting: Fitting | None) -> int:
    """That a job should hold at once."""
    if fitting:
        return _HELD_PIXELS // fitting.size.area + 1
    return max(2, int(_HELD_PIXELS // np.percentile(collection.areas, 90)))
