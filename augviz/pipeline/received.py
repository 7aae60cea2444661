"""The records that a pipeline gives to the checks: what a model receives, and why."""

import re
from typing import NamedTuple

import numpy as np

from augviz.data.samples import Sample

_MOVES = re.compile(
    r"flip|mirror|::-1|rot|resiz|crop|affine|warp|pad|border|roll|interpol|zoom|\w:\w.*,", re.I
)


class RawLabels(NamedTuple):
    """Labels exactly as a user's code returned them, with details that `Labels` cannot hold."""

    mask: np.ndarray | None = None
    """The [H, W] mask, in its original dtype and at the image's size."""
    is_stack: bool = False
    """True if the mask was assembled from one layer for each class or object."""
    boxes: np.ndarray | None = None
    """The [N, 4 or more] boxes, in a format that the code has not stated."""
    needs_corners: bool = False
    """True if the boxes are in a target dict for torchvision's detectors, which expect corners."""
    keypoints: np.ndarray | None = None
    """The [N, K, 3] keypoints, in a unit that the code has not stated."""


class Received(NamedTuple):
    """What a model gets for one sample."""

    sample: Sample
    """The sample, converted for display."""
    values: np.ndarray
    """The [H, W, C] values, in their original dtype and scale."""
    description: str = ""
    """The true shape, dtype, range, mean and standard deviation, in words."""
    raw: RawLabels = RawLabels()
    failure: str = ""
    failed_step: str = ""
    is_finite: bool = True
    is_composite: bool = False
    """True if other photos were read to make this sample, as for a mosaic."""
    alters_source: bool = False
    """True if the code changed, in place, an image that the dataset keeps for later epochs."""


class Stage(NamedTuple):
    """Statistics of the image after one step, or after one line of a user's own code."""

    name: str
    code: str
    """The line of code, or "" for a step."""
    low: float
    high: float
    means: tuple[float, ...]
    """The mean of each channel."""
    spread: float
    """The standard deviation within a channel, averaged over the channels."""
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
        """Whether the line of code looks as if it moves pixels, judging by its words."""
        return bool(_MOVES.search(self.code))


class Repeat(NamedTuple):
    """Random numbers that repeat across a loader's workers or across epochs."""

    generator: str
    """The name of the random generator, or "" if only the outputs showed the repeat."""
    across_workers: bool
    across_epochs: bool
    is_unsharded: bool = False
    """True if every worker gives the same samples."""
    is_in_workers: bool = True


class Randomness(NamedTuple):
    """Facts about a pipeline's randomness that running it sample by sample cannot show."""

    is_training: bool | None = None
    """This is None if nothing tells whether the pipeline is for training or for evaluation."""
    meant_to_vary: str = ""
    """A step or a line of code whose name says that it is random."""
    may_vary_unseen: bool = False
    """True if draws may be made before the pipeline reads its samples, or after they leave it."""
    frozen_at: str = ""
    """A line of code that drew only once, when TensorFlow traced it."""
    is_cached: bool = False
    """True if the pipeline caches random results, and so repeats them in each epoch."""
    is_own_feed: bool = False
    """True if `augment_dataset` makes draws in it."""
    repeats: tuple[Repeat, ...] = ()
    unchecked: tuple[str, ...] = ()


class Origin(NamedTuple):
    """What is known about the picture that a pipeline's output was made from."""

    is_known: bool = True
    can_be_replaced: bool = True
    """True if the pipeline uses the image of the sample that it is given."""
    is_rgb: bool = True
    """True if the picture's channels are known to be red, green and blue."""
