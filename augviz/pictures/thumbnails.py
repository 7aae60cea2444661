"""Make one small picture of a sample, with its labels drawn into it."""

from collections.abc import Collection as Set

import numpy as np

from augviz.data.metadata.index import LabelNames
from augviz.data.samples import Fitting, Sample
from augviz.pictures.sheet import overlaid
from augviz.pictures.tiles import Style
from augviz.sizes import Size, fit_layout

_LARGEST = Size(224, 224)


def thumbnail(sample: Sample, naming: LabelNames, layers: Set[str]) -> np.ndarray:
    """Draw a thumbnail.

    A small image with labels is enlarged, so that the lines do not cover it.
    """
    layers = frozenset(layers) - {"flow"}
    sample = sample._replace(labels=sample.labels.only(layers))
    if max(sample.size) > max(_LARGEST):
        sample = sample.fitted(Fitting(fit_layout(sample.size, _LARGEST, "pad")[1], "stretch"))
    if sample.labels.is_empty:
        return sample.image
    images, drawn, _ = Style(naming, layers, "a", None).tiles([sample])
    return overlaid(images, drawn, max(_LARGEST) // max(sample.size), "boxes" in layers)[0]
