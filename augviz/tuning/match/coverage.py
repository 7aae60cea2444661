"""How much of the target lies within what a policy makes of the training photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augviz.data.decoding.images import fit_values
from augviz.data.samples import Sample
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy
from augviz.policy.editing import with_values, without_mixes
from augviz.policy.policy import changed
from augviz.policy.steps import acting
from augviz.runtime.threads import map_on_all_cores
from augviz.sizes import Size, centred
from augviz.tuning.match.measurements import NAMES, measure
from augviz.tuning.match.photos import Photos, Sizes, outputs_for

COMPRESSION = "compression"
SHOWN = (
    *("brightness", "contrast", "saturation", "warmth", "tint", "sharpness", "noise"),
    COMPRESSION,
)
"""The measurements that a user sees."""
_UNSEEN = 0.04
"""A photo that is this close to the range looks no different from one within it."""
_TAIL = 0.05
"""A policy gets no credit for what it hardly ever makes."""

Weights = dict[str, np.ndarray]
"""As in `Fit`."""


class Outputs(NamedTuple):
    images: np.ndarray
    """At the measured size."""
    values: dict[str, np.ndarray]
    """For each name in `SHOWN`."""


def unchanged(sizes: Sizes, weights: Weights, photos: Photos) -> Outputs:
    """Photos as a model gets them in evaluation."""
    if not sizes.is_enlarged:
        return Outputs(photos.images, _named(photos.measurements, weights, photos.qualities[:, 1]))
    # A policy's outputs were enlarged, which changes the measurements, so these are enlarged too.
    images = list(photos.images[: 2 * outputs_for(sizes.frame)])
    plain, sizes = Policy.preset("none", size=sizes.filled), sizes._replace(frame=sizes.filled)
    return _through(plain, sizes, weights, images, photos.qualities[:, 1])


def augmented(
    policy: Policy, sizes: Sizes, weights: Weights, photos: Photos, whole: list[np.ndarray]
) -> Outputs:
    """A mix of two photos is like neither camera's, so mixes are left out."""
    if sizes.is_enlarged:
        # Shrunk back to be measured, a photo that has moved by part of a pixel seems smoother than
        # it is. So such steps keep their place in the policy, but do not run.
        for step in (each for each in policy.steps if each.op.only_moves and not each.op.resizes):
            policy = with_values(policy, step, p=min(step.p, 1e-9))
    images = [whole[number % len(whole)] for number in range(outputs_for(sizes.frame))]
    return _through(without_mixes(policy), sizes, weights, images, photos.qualities[:, 1])


def covered(outputs: Outputs, target: Outputs, names: Sequence[str]) -> float:
    """The share of the target's photos that are in range in all these measurements at once.

    The range is the middle 90% of the outputs. A target that is just like them scores 1.
    """

    def share(values: dict[str, np.ndarray]) -> float:
        inside = [_is_within(values[name], outputs.values[name], name) for name in names]
        return float(np.mean(np.all(inside, axis=0)))

    return min(1, share(target.values) / max(share(outputs.values), 1e-9)) if names else 1


def reach(outputs: Outputs, training: Outputs, target: Outputs, name: str) -> float:
    """How much more often than the training photos the outputs go as far as a typical target."""
    usual, typical = (np.median(each.values[name]) for each in (training, target))
    sign = 1 if typical > usual else -1
    before, after = (np.mean(sign * (e.values[name] - typical) >= 0) for e in (training, outputs))
    return float(after - before)


def usual_range(values: np.ndarray) -> np.ndarray:
    return np.quantile(values, (_TAIL, 1 - _TAIL))


def _is_within(values: np.ndarray, outputs: np.ndarray, name: str) -> np.ndarray:
    low, high = usual_range(outputs)
    if name == COMPRESSION:  # a better quality needs no covering
        return values >= low - 2
    return (values >= low - _UNSEEN) & (values <= high + _UNSEEN)


def _through(
    policy: Policy, sizes: Sizes, weights: Weights, given: list[np.ndarray], qualities: np.ndarray
) -> Outputs:
    samples = [Sample(image, id=number) for number, image in enumerate(given)]
    result = PolicyPipeline(changed(policy, views=None), sizes.frame).run(samples, seed=0)

    def measured(sample: Sample) -> np.ndarray:
        kept = Size(*(np.multiply(sample.size, sizes.filled) // sizes.frame).tolist())
        top, left = centred(kept, sample.size)
        image = sample.image[top : top + kept.height, left : left + kept.width]
        return image if kept == sizes.measured else fit_values(image, sizes.measured, "crop", 0)

    images = np.stack(map_on_all_cores(measured, result.samples))
    qualities = np.resize(qualities, len(images))
    if any(step.op.name == "jpeg_compression" for step in acting(policy.steps)):
        for row in range(len(images)):
            drawn = [
                s.values["quality"] for s in result.trace(row) if s.fired and "quality" in s.values
            ]
            qualities[row] = min([qualities[row], *drawn])
    return Outputs(images, _named(measure(images), weights, qualities))


def _named(
    measurements: np.ndarray, weights: Weights, qualities: np.ndarray
) -> dict[str, np.ndarray]:
    """Only some photos have their quality read, and those stand for the others."""
    values = {name: measurements[:, NAMES.index(name)] for name in SHOWN if name in NAMES}
    values |= {name: measurements @ own for name, own in weights.items()}
    return values | {COMPRESSION: np.resize(qualities, len(measurements))}
