"""What a pipeline tells the checks: the values that a model receives, and how they came about."""

import re
from typing import NamedTuple

import numpy as np

from augviz.data.samples import Sample

_MOVES = re.compile(
    r"flip|mirror|::-1|rot|resiz|crop|affine|warp|pad|border|roll|interpol|zoom|\w:\w.*,", re.I
)


class RawLabels(NamedTuple):
    """Labels as a user's code returned them, where that is more than `Labels` can hold."""

    mask: np.ndarray | None = None
    """[H, W], in its own type and at the image's size."""
    is_stack: bool = False
    """The mask was put together from one layer for each class or object."""
    boxes: np.ndarray | None = None
    """[N, 4 or more], in a format that the code has not stated."""
    needs_corners: bool = False
    """They are in a target as torchvision's detectors take it."""
    keypoints: np.ndarray | None = None
    """[N, K, 3], in a unit that the code has not stated."""


class Received(NamedTuple):
    sample: Sample
    """As a screen shows it."""
    values: np.ndarray
    """[H, W, C], in their own type and scale."""
    description: str = ""
    """The true shape, type, range, mean and deviation."""
    raw: RawLabels = RawLabels()
    failure: str = ""
    failed_step: str = ""
    is_finite: bool = True
    is_composite: bool = False
    """Other photos were read for it, as for a mosaic."""
    alters_source: bool = False
    """The code changed, in place, an image that the dataset keeps for later epochs."""


class Stage(NamedTuple):
    """The image after one step, or after one line of a user's own code."""

    name: str
    code: str
    """The line, if it is one."""
    low: float
    high: float
    means: tuple[float, ...]
    """Of each channel."""
    spread: float
    """The standard deviation within a channel."""
    at_ends: float
    """The share of values that equal `low` or `high`."""

    @classmethod
    def of(cls, name: str, values: np.ndarray, code: str = "") -> "Stage":
        step = max(1, max(values.shape[:2]) // 256)
        values = values[::step, ::step].astype(np.float64)
        low, high = float(values.min()), float(values.max())
        means, spread = tuple(values.mean(axis=(0, 1)).tolist()), values.std(axis=(0, 1)).mean()
        at_ends = np.mean((values == low) | (values == high))
        return cls(name, code, low, high, means, float(spread), float(at_ends))

    @property
    def moves(self) -> bool:
        """Whether it is a line whose words say that it moves pixels."""
        return bool(_MOVES.search(self.code))


class Repeat(NamedTuple):
    generator: str
    """Its name. Empty if only the outputs showed the repeat."""
    across_workers: bool
    across_epochs: bool
    is_unsharded: bool = False
    """Each worker gives the same samples."""
    is_in_workers: bool = True


class Randomness(NamedTuple):
    """What running a pipeline sample by sample cannot show."""

    is_training: bool | None = None
    """None if nothing tells whether it is for training or for evaluation."""
    meant_to_vary: str = ""
    """A step or line that is random by its own name."""
    may_vary_unseen: bool = False
    """Draws may be made before its samples are read, or after they leave it."""
    frozen_at: str = ""
    """A line whose draw was made once, when TensorFlow traced it."""
    is_cached: bool = False
    """It stores random results, and gives them again in each epoch."""
    repeats: tuple[Repeat, ...] = ()
    unchecked: tuple[str, ...] = ()


class Origin(NamedTuple):
    """What is known of the picture that a pipeline's output was made from."""

    is_known: bool = True
    can_be_replaced: bool = True
    """The pipeline uses the image of the sample that it is given."""
    is_rgb: bool = True
    """Its channels are known to be red, green and blue."""
