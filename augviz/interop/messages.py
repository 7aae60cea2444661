"""The records that pass between the app and the worker process that runs a user's code."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from augviz.pipeline import Changes
from augviz.pipeline.received import Origin, Received

_DECODERS_DIFFER = 3

Value = float | tuple[float, float]


class Number(NamedTuple):
    """A numeric argument of a transform's constructor, with the bounds and step of its slider."""

    key: str
    """The key of the step that it belongs to."""
    name: str
    value: Value
    low: float
    high: float
    step: float
    is_written: bool
    """True if the value differs from the constructor's default."""

    @property
    def id(self) -> str:
        return f"{self.key}:{self.name}"

    @property
    def ends(self) -> tuple[float, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    @property
    def words(self) -> str:
        return " to ".join(f"{end:.4g}" for end in self.ends)


class Transform(NamedTuple):
    """One step of a user's pipeline, as the app shows it.

    Saved work holds a hash of this record's `repr`. Renaming it, `Number` or any of their fields
    would discard the edits that users have saved.
    """

    key: str
    name: str
    help: str
    numbers: tuple[Number, ...]
    branches: tuple["Transform", ...]

    def walk(self) -> list["Transform"]:
        return [self, *(inner for branch in self.branches for inner in branch.walk())]


class Outline(NamedTuple):
    """What the app needs to know about a loaded pipeline, before any edits."""

    library: str
    transforms: tuple[Transform, ...]
    refusals: Mapping[str, str]
    """The reason why the pipeline cannot move a kind of label, for each kind that it cannot."""
    needs: frozenset[str]
    """The kinds of label that may affect its pixels, as boxes affect an IoU crop."""
    files: tuple[str, ...]
    """The user's own source files that it imported. Saving one of them reloads the pipeline."""
    hints: tuple[str, ...]
    name: str
    names: tuple[str, ...]
    """The names of all pipelines that were found. A script may make several loaders."""
    notes: tuple[str, ...]
    """Sentences that say how far the script ran."""
    reads_files: bool
    divides_later: str
    """Names a layer of the user's model that divides by 255, if there is one."""

    @property
    def by_key(self) -> dict[str, Transform]:
        return {each.key: each for top in self.transforms for each in top.walk()}


class Scale(NamedTuple):
    """Converts a channel's values to levels from 0 to 255, as `value * gain + offset`."""

    gain: Any = 1.0
    offset: Any = 0.0


class Profile(NamedTuple):
    """What augviz has learnt about a pipeline by running it on a photo. Steps are named by key."""

    form: int = 0
    """The index, in the adapter's `forms`, of the image type that the pipeline takes."""
    scales: Mapping[str, Scale] = {}
    """The new scale after each step that changes it, as Normalize does."""
    converters: frozenset[str] = frozenset()
    """The steps that change an image's type or scale but not its look. They cannot be switched off.
    """
    unseeded: frozenset[str] = frozenset()
    """The steps that draw from a random generator which augviz cannot seed."""
    has_views: bool = False
    """True if the pipeline returns several augmented views of one image."""
    called: tuple[int, ...] = ()
    """The transforms that the user's own code calls, as indices into the session's candidates."""
    own_code: frozenset[str] = frozenset()
    """The step that stands for the rest of the user's code. It cannot be switched off."""
    idle: frozenset[str] = frozenset()
    """Holds the `own_code` step if that never changed the image."""
    box_format: str = ""
    """The format that a dataset's boxes appear to be in."""


class Source(NamedTuple):
    """Where a dataset gets the photo for one of its samples."""

    number: int
    """The sample's index."""
    place: int
    """The photo's position among the images that the dataset reads for this sample."""
    reads_alike: int
    """How many of those images look like photos, when no other sample is mixed in."""
    thumbnail: np.ndarray
    origin: Origin

    def shows(self, image: np.ndarray) -> bool:
        """Whether `image` is this photo, allowing for the few levels by which decoders differ."""
        return bool(np.abs(thumbnail_of(image) - self.thumbnail).mean() < _DECODERS_DIFFER)


def thumbnail_of(image: np.ndarray) -> np.ndarray:
    """Take a small grid of pixels, which is enough to recognise an image."""
    rows, columns = (np.linspace(0, side - 1, 23).astype(int) for side in image.shape[:2])
    return image[np.ix_(rows, columns)].astype(np.int16)


class ScannedSample(NamedTuple):
    """The photo and mask that a dataset read for one sample."""

    source: Source
    name: str
    """The path of the file that was read. Empty for an image that was in memory."""
    path: str
    """The same path if augviz decodes that file to the same pixels. Otherwise `picture` is used."""
    picture: np.ndarray
    mask: np.ndarray | None


class DatasetScan(NamedTuple):
    """What augviz has learnt about a dataset by fetching some of its samples."""

    samples: list[ScannedSample]
    total: int
    called: tuple[int, ...]
    box_format: str
    has_boxes: bool
    joints: int
    mask_classes: int
    annotations: list[str]
    """The annotation files that the user's code may have read."""
    failures: list[str]
    unread: int
    """The length of an output array that may hold labels but was not recognised as any, or 0."""


class Edits(NamedTuple):
    """The changes made to a pipeline in the app. The user's own objects are never changed."""

    numbers: tuple[tuple[str, Value], ...] = ()
    """Pairs of a `Number.id` and its new value."""
    off: frozenset[str] = frozenset()
    """The keys of the steps that are switched off."""


class Request(NamedTuple):
    """Tells the worker how to run one sample."""

    seed: int
    changes: Changes
    stuck: Mapping[str, str]
    """The error message for each step that hung on this sample before. Those steps are skipped."""
    upto: str | None = None
    """The key of the last step to run. None runs them all, and "" runs none."""
    source: Source | None = None
    keeps_values: bool = False
    """If true, the outcome holds the output's raw values as well as a picture of them."""


class StepCall(NamedTuple):
    """What one step did to one sample."""

    key: str
    fired: bool = False
    values: tuple[tuple[str, float], ...] = ()
    seconds: float = 0
    failure: str = ""
    image_type: str = ""
    """The type of the image that the step returned."""
    only_labels: bool = False
    """True if the step changed the labels but not the image."""


class Outcome(NamedTuple):
    """The result of running one sample."""

    received: Received
    calls: list[StepCall]
    """The steps in the order in which they ran. A container is left out if a step in it was called.
    """
    image_type: str
    """The name of the output image's class."""
