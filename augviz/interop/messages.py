"""What passes between the app and the worker that holds a user's code."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from augviz.pipeline import Changes
from augviz.pipeline.received import Origin, Received

_DECODERS_DIFFER = 3

Value = float | tuple[float, float]


class Number(NamedTuple):
    """An argument of a transform's constructor, with room for a slider."""

    key: str
    """Of its step."""
    name: str
    value: Value
    low: float
    high: float
    step: float
    is_written: bool
    """It is not at its default."""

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
    key: str
    name: str
    help: str
    numbers: tuple[Number, ...]
    branches: tuple["Transform", ...]

    def walk(self) -> list["Transform"]:
        return [self, *(inner for branch in self.branches for inner in branch.walk())]


class Outline(NamedTuple):
    """A pipeline as it was loaded."""

    library: str
    transforms: tuple[Transform, ...]
    refusals: Mapping[str, str]
    """For each kind of label that it cannot carry, the reason."""
    needs: frozenset[str]
    """The kinds that its pixels may depend on."""
    files: tuple[str, ...]
    """The user's own, among those that it imported."""
    hints: tuple[str, ...]
    name: str
    names: tuple[str, ...]
    """Of all the pipelines that were found, as in a script with several loaders."""
    notes: tuple[str, ...]
    """On how far the script got."""
    reads_files: bool
    divides_later: str

    @property
    def by_key(self) -> dict[str, Transform]:
        return {each.key: each for top in self.transforms for each in top.walk()}


class Scale(NamedTuple):
    """From a channel's values to levels."""

    gain: Any = 1.0
    offset: Any = 0.0


class Profile(NamedTuple):
    """What trying a pipeline on a photo has shown."""

    form: int = 0
    """In which of its library's forms it takes an image."""
    scales: Mapping[str, Scale] = {}
    """Of the steps that put values on another scale."""
    converters: frozenset[str] = frozenset()
    """The steps that change how a picture is held, and not how it looks. They always run."""
    unheld: frozenset[str] = frozenset()
    """The steps that draw from something that no seed reaches."""
    has_views: bool = False
    called: tuple[int, ...] = ()
    """The transforms that the user's own code calls, by their places among all that it could."""
    own_code: frozenset[str] = frozenset()
    """The step that stands for the rest of that code. It always runs."""
    idle: frozenset[str] = frozenset()
    """That step, if it never changed the picture."""
    box_format: str = ""
    """What a dataset's boxes seem to be in."""


class Source(NamedTuple):
    """Where a dataset gets the photo for one of its samples."""

    number: int
    """The sample's index."""
    place: int
    """Among the images that it reads for the sample."""
    reads_alike: int
    """How many of those look like photos, when none is mixed in."""
    thumbnail: np.ndarray
    origin: Origin

    def shows(self, image: np.ndarray) -> bool:
        """Decoders differ by a few levels."""
        return bool(np.abs(thumbnail_of(image) - self.thumbnail).mean() < _DECODERS_DIFFER)


def thumbnail_of(image: np.ndarray) -> np.ndarray:
    rows, columns = (np.linspace(0, side - 1, 23).astype(int) for side in image.shape[:2])
    return image[np.ix_(rows, columns)].astype(np.int16)


class Surveyed(NamedTuple):
    source: Source
    name: str
    """The path of the file that was read, if it was one."""
    path: str
    """The same, if augviz can show that file in place of `picture`."""
    picture: np.ndarray
    mask: np.ndarray | None


class Survey(NamedTuple):
    samples: list[Surveyed]
    total: int
    called: tuple[int, ...]
    box_format: str
    has_boxes: bool
    joints: int
    mask_classes: int
    annotations: list[str]
    """The files of labels that their code may have read."""
    failures: list[str]
    unread: int
    """The length of an output that may hold labels, and was not taken for any."""


class Edits(NamedTuple):
    numbers: tuple[tuple[str, Value], ...] = ()
    """By their ids."""
    off: frozenset[str] = frozenset()


class Order(NamedTuple):
    """How to run one sample."""

    seed: int
    changes: Changes
    stuck: Mapping[str, str]
    """The steps that have hung on it before, with what was said. They are passed over."""
    upto: str | None = None
    source: Source | None = None
    keeps_values: bool = False
    """The outcome has the output's own values, beside its picture."""


class Call(NamedTuple):
    """One transform's turn at one sample."""

    key: str
    fired: bool = False
    values: tuple[tuple[str, float], ...] = ()
    seconds: float = 0
    failure: str = ""
    holder: str = ""
    """The type of its result."""
    only_labels: bool = False
    """It changed labels, and not the picture."""


class Outcome(NamedTuple):
    received: Received
    calls: list[Call]
    """In their order, and without the containers in which another was called."""
    holder: str
    """The type of the image."""
