"""Show what an op does to one photo, at three strengths."""

from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.ops import Op
from augviz.ops.drawn import ends
from augviz.ops.registry import Values
from augviz.pictures.grid import Grid, View
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.examples import alone, amplified, usual
from augviz.policy.strength import at_strength

STRENGTHS = {"Mild": 1 / 3, "Medium": 2 / 3, "Strong": 1}
_DRAWS = 8
_NO_OBJECTS = "Nothing changes here, because it needs pictures whose objects have been outlined."


class GalleryEntry(NamedTuple):
    """The gallery's pictures for one op."""

    source: np.ndarray
    images: np.ndarray
    labels: list[str]
    captions: list[str]
    note: str
    """If the pictures look the same as the source, this says why."""


def gallery_entry(op: Op, collection: Collection, seed: int, focus: int) -> GalleryEntry:
    """Make the pictures for one op.

    An op without a strength is shown in three random draws, or once if they are all the same.
    """
    strong = alone(_at_full(op))
    (step,) = strong.steps
    is_graded = bool(step.neutral_values or op.is_paired)
    view = View(seed, 0, _DRAWS, focus, for_audience=True)
    policies = (
        [at_strength(strong, share) for share in STRENGTHS.values()] if is_graded else [strong]
    )
    grids = [Grid(PolicyPipeline.on(policy, collection), collection, view) for policy in policies]
    source, runs = grids[0].sources().images[0], [grid.augment() for grid in grids]
    if is_graded:  # pick the draw in which the strength makes the most difference
        extra_change = _distances(runs[-1].images, source) - _distances(runs[0].images, source)
        picks, labels = [(run, int(extra_change.argmax())) for run in runs], [*STRENGTHS]
    else:
        (run,) = runs
        plainest_last = np.argsort(-_distances(run.images, source), kind="stable")
        distinct = {run.images[draw].tobytes(): int(draw) for draw in plainest_last}
        picks = [(run, draw) for draw in [*distinct.values()][: len(STRENGTHS)]]
        labels = [f"Example {n + 1}" for n in range(len(picks))] if picks[1:] else ["Applied"]
    images = np.stack([run.images[draw] for run, draw in picks])
    captions = [run.captions[draw] for run, draw in picks]
    if all(np.array_equal(image, source) for image in images):
        note = _NO_OBJECTS if strong.needs else "It makes no difference to this picture."
        return GalleryEntry(source, images[:1], ["Applied"], [""], note)
    captions = captions if len(set(captions)) > 1 else [""] * len(picks)
    return GalleryEntry(source, images, labels, captions, "")


def _distances(images: np.ndarray, source: np.ndarray) -> np.ndarray:
    if images.shape[1:] != source.shape:
        return np.zeros(len(images))
    return np.abs(images.astype(np.int16) - source).mean(axis=(1, 2, 3))


def _at_full(op: Op) -> Values:
    """Return a step at twice the usual strength, in one direction only, so every draw shows it."""
    document = amplified(op, 2)
    (step,) = alone(usual(op)).steps
    for key, rest in step.neutral_values.items():
        low, high = (round(abs(end - rest), 6) for end in ends(step.settings[key]))
        if isinstance(document[key], tuple):
            document[key] = document[key][high >= low]
    return document
