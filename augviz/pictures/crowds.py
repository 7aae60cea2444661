"""Draw COCO's crowd regions, before and after a pipeline.

If crowds were passed to a pipeline as objects, they would change its random draws, since a crop may
aim at an object. So they go through as masks, and their borders are traced afterwards.
"""

from collections.abc import Sequence

import numpy as np

from augviz.data.annotations.masks import IGNORED, fit_mask, resized
from augviz.data.annotations.outlines import trace
from augviz.data.collection import Collection
from augviz.data.loading.crowds import crowd_pixels
from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Sample
from augviz.pictures.overlays import Overlay, Shape
from augviz.pictures.tiles import on_tiles
from augviz.pipeline.protocol import Pipeline

CROWD = "#cbd2df"
_KEY = {"crowd (dashed, not trained on)": CROWD}


class Crowds:
    """The crowd regions of one batch."""

    def __init__(
        self,
        pipeline: Pipeline,
        collection: Collection,
        photos: Sequence[Photo],
        batch: Sequence[Sample],
    ) -> None:
        found = [crowd_pixels(collection, photo) for photo in photos]
        labels = sorted({label for own in found for label, _ in own})
        fill = pipeline.framing.mask_fill if pipeline.framing else IGNORED
        values = dict(zip(labels, (n for n in range(1, IGNORED) if n != fill), strict=False))
        self._names = {value: collection.class_names[label] for label, value in values.items()}
        self.batch = []
        """The batch's samples, with masks that hold nothing but the crowds."""
        for sample, own in zip(batch, found, strict=True):
            mask = np.zeros(sample.size, np.int32)
            for label, pixels in own:
                mask[_resized_like(sample, pixels, pipeline.fitting)] = values.get(label, 0)
            kept = sample.labels.only({"flow", *pipeline.needs})._replace(mask=mask)
            self.batch.append(sample._replace(labels=kept))

    def added_to(self, overlay: Overlay, samples: Sequence[Sample]) -> Overlay:
        """Add the crowds to an overlay.

        `samples` has one sample for each tile, taken from `batch` or from a pipeline's output for
        it.
        """
        crowds = [self._shapes(sample.labels.mask) for sample in on_tiles(samples)]
        pairs = zip(crowds, overlay.shapes or [[] for _ in crowds], strict=True)
        return overlay._replace(
            shapes=[own + others for own, others in pairs], legend=overlay.legend | _KEY
        )

    def _shapes(self, mask: np.ndarray | None) -> list[Shape]:
        shapes = []
        for value, name in self._names.items():
            if mask is not None and (rings := trace(mask == value)):
                points = np.concatenate(rings)
                box = [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]
                parts = [ring.ravel().tolist() for ring in rings]
                shapes.append(Shape(f"{name} (crowd)", CROWD, box, parts, [], [], is_crowd=True))
        return shapes


def _resized_like(sample: Sample, pixels: np.ndarray, fitting: Fitting | None) -> np.ndarray:
    """Resize a whole photo's crowd mask in the same way as the sample was resized."""
    if fitting is None:
        return resized(pixels, sample.size)
    return fit_mask(pixels, fitting.size, fitting.fit, 0) > 0
