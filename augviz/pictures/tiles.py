"""Turn samples into tiles of one size, with the overlay to draw on them."""

from collections.abc import Collection as Set
from collections.abc import Sequence
from typing import NamedTuple

from augviz.data.metadata.index import LabelNames
from augviz.data.samples import Fitting, Sample, stacked
from augviz.pictures.overlays import overlay
from augviz.pictures.pair_views import Aspect, Tiles, pair_tiles, wheel_radius_of
from augviz.sizes import MAX_PREVIEW_SIDE, Size

MARGIN = 128
"""The grey beside a photo that is shown whole on a tile of another shape."""
_FOR_MIXED_SIZES = Fitting(Size(320, 320), "pad", MARGIN)


class Style(NamedTuple):
    """How samples are shown: which labels, under which names, and which aspect of a flow pair."""

    naming: LabelNames
    layers: Set[str]
    aspect: Aspect
    reach: int | None
    """The flow's length at the rim of the colour wheel, or None if there are no flow pairs."""

    @classmethod
    def of(
        cls, sources: Sequence[Sample], naming: LabelNames, layers: Set[str], aspect: Aspect
    ) -> "Style":
        motions = [each.labels.motion for each in sources if each.labels.motion]
        return cls(naming, layers, aspect, wheel_radius_of(motions) if motions else None)

    def tiles(self, samples: Sequence[Sample]) -> Tiles:
        samples = [each._replace(labels=each.labels.only(self.layers)) for each in samples]
        images, labels = stacked(on_tiles(samples))
        if labels.motion and self.reach:
            return pair_tiles(images, labels.motion, self.aspect, self.reach)
        return Tiles(images, overlay(labels, self.naming, self.layers))


def on_tiles(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Pad the samples to one square size if they differ in size or are very large."""
    sizes = {sample.size for sample in samples}
    if len(sizes) > 1 or max(sizes.pop()) > MAX_PREVIEW_SIDE:
        return [sample.fitted(_FOR_MIXED_SIZES) for sample in samples]
    return samples
