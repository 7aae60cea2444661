"""`Pipeline`, the interface of anything that augments samples, and `Result`, which it returns.

An implementation needs `steps`, `run`, and a result with `samples` and `trace`. If it inherits from
these classes, it gets simple defaults for everything else.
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
"""A function that runs a batch as training would, given the keys of the steps to run and an epoch.

None in place of the keys runs every step. If the pipeline `times_itself`, the function returns the
seconds that those steps took, as a float.
"""


class Result(Protocol):
    """The augmented samples of one run, and a record of what was done to each."""

    @property
    def samples(self) -> Sequence[Sample]:
        """The outputs, each at its own size. A sample's own objects come before its partners'."""

    def trace(self, row: int) -> Sequence[StepTrace]:
        """Return what each step did to a row, in order, including the steps that did not fire."""

    def caption(self, row: int, for_audience: bool = False, without: Set[str] = ()) -> str:
        """Say what happened to a row, leaving out the steps whose keys are in `without`.

        The caption is empty if no step changed anything.
        """
        named = (step for step in self.trace(row) if step.fired and step.key not in without)
        return phrases_joined(step.caption for step in named)

    def description(self, row: int) -> str:
        """Describe the shape, type and range of the model's input, if the picture hides them."""
        return ""

    def blends(self, row: int) -> list[str]:
        """Return the parts of a row's caption that name another image."""
        return []

    def draws(self) -> dict[str, Draws]:
        """Return each step's draws for the whole batch, by the step's key."""
        traces = [self.trace(row) for row in range(len(self.samples))]
        fired = [{step.key for step in trace if step.fired} for trace in traces]
        return {key: Draws(np.array([key in own for own in fired])) for key in set().union(*fired)}

    def failures(self) -> Sequence[str]:
        """Return a message, which names the sample, for each step that failed and was skipped."""
        return ()

    def mixes(self) -> Sequence[Mix]:
        """Return the mixing steps in the order in which they acted."""
        return ()

    def coverage(self) -> Sequence[np.ndarray] | None:
        """Return, for each sample, the [H, W] share of each pixel that is source and not fill.

        Return None if that is unknown.
        """
        return None

    def first_view(self, row: int) -> tuple[np.ndarray, Size] | None:
        """Return the matrix from the picture before the first step to the given sample.

        The size of that picture comes with it. Return None if the picture is the sample itself.
        """
        return None

    def frame_matrices(self, row: int) -> Sequence[np.ndarray]:
        """For a flow pair, return the matrix from each input frame to its output."""
        return ()


class Pipeline(Protocol):
    """Anything that augments samples: a policy, or a user's own code."""

    steps: Sequence[StepInfo]
    """The steps that are switched on."""
    fitting: Fitting | None = None
    """The resize that every sample gets before any step. A loader may do it while it decodes."""
    framing: Fitting | None = None
    """The resize that a sample gets if no step acts.

    The steps still see the whole photo, unless this is also the `fitting`.
    """
    least_side: int | None = None
    """A whole photo can be shrunk to this side first, and the result is only a little less sharp.
    """
    largest_canvas: Size | None = None
    """The largest size at which any step works, or None if that depends on the sample."""
    needs: frozenset[str] = frozenset()
    """The kinds of label that the pixels may depend on. They are loaded even if none is shown."""
    dropped: frozenset[str] = frozenset()
    """The kinds of label that the pipeline does not carry, and is therefore not judged on."""
    reads_files: bool = False
    """True for a user's dataset or loader, which reads its own samples."""
    has_own_values: bool = False
    """True if the model's input may be on any scale, which the pictures do not show."""
    divides_later: str = ""
    """The name of a layer in the user's model that divides by 255, if there is one."""
    moves_outlines: bool = True
    backend: str = ""
    """The name of the back end that the pipeline runs on. It is empty for a user's own code."""
    times_itself: bool = False
    """True if the `timer` runs every step in one process, and returns the chosen steps' seconds."""
    views: int = 1
    """The number of copies of each sample in training.

    To get view `n` of the first epoch, set each sample's `epoch` to `n`.
    """
    partners: int = 0
    """The number of earlier rows of the batch that may be mixed into a sample."""

    def run(
        self,
        samples: Sequence[Sample],
        seed: int,
        *,
        training_step: int = 0,
        changes: Sequence[Changes] = (),
        upto: str | None = None,
    ) -> Result:
        """Augment a batch.

        The same seed, epoch and sample id must always give the same draws.

        `changes` is empty, or has one entry for each sample. With `upto`, the run stops after the
        step with that key, and with "" it stops before the first step.
        """

    def receive(
        self, samples: Sequence[Sample], seed: int, changes: Changes | None = None
    ) -> list[Received]:
        """Return what a model gets for each sample, with all mixing steps switched off."""
        mixes = self.run(samples[:1], seed).trace(0) if self.partners else ()
        changes = switched_off((step.key for step in mixes if step.mixes), changes)
        outputs = self.run(samples, seed, changes=[changes] * len(samples)).samples
        return [Received(each, each.image) for each in outputs]

    def stage_statistics(
        self, sample: Sample, seed: int, changes: Changes | None = None
    ) -> list[Stage]:
        """Return statistics of the source image, and of the image after each step that fires."""
        run = partial(self.run, [sample], seed, changes=[changes or {}])
        steps = {step.key: f"{step.name} ({step.where})" for step in run().trace(0) if step.fired}
        names = {"": "the source"} | steps
        return [Stage.of(name, run(upto=key).samples[0].image) for key, name in names.items()]

    def randomness(self, sample: Sample) -> Randomness:
        return Randomness()

    def gaps(self) -> list[str]:
        """Return notes on the parts of the user's code and data that are not covered here."""
        return []

    def failures(self) -> list[str]:
        """Return a message for each sample that could not be loaded or put into a batch."""
        return []

    def origin(self, sample: Sample) -> Origin:
        return Origin()

    def refusals(self, labels: Labels) -> list[str]:
        """Return the reasons why `run` leaves out some kinds of these labels."""
        return []

    def timer(self, samples: Sequence[Sample]) -> Timer:
        def run(only: tuple[str, ...] | None, epoch: int) -> None:
            others = [step.key for step in self.steps if only is not None and step.key not in only]
            batch = [sample._replace(epoch=epoch) for sample in samples]
            self.run(batch, 0, changes=[switched_off(others)] * len(batch))

        return run

    def eager(self) -> "Pipeline":
        """Return a pipeline whose `timer` never waits for XLA, for figures shown after an edit."""
        return self

    def hints(self, kinds: Set[str]) -> list[str]:
        """Return hints about what the author is unlikely to mean, given these kinds of label."""
        return []

    def to_dict(self) -> dict[str, Any]:
        """Describe the pipeline as JSON data."""
        return {"steps": [step.name for step in self.steps]}


def largest_area(pipeline: Pipeline, collection: Collection) -> int:
    """Return the most pixels that one output can have, which callers use to size their batches."""
    canvas = pipeline.largest_canvas
    return canvas.area if canvas else max(collection.areas)


def most_photos(collection: Collection, fitting: Fitting | None) -> int:
    """Return the most photos that a caller should hold in memory at once."""
    if fitting:
        return _HELD_PIXELS // fitting.size.area + 1
    return max(2, int(_HELD_PIXELS // np.percentile(collection.areas, 90)))
