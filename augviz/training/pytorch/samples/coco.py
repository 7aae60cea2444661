"""Convert a COCO `segmentation`, which is polygons or run lengths, to a mask and back."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools import mask as coco

from augviz.data.annotations.outlines import trace
from augviz.errors import DataError, shorten


def masks_of(segmentations: Sequence[Any], size: Any) -> np.ndarray:
    """Decode segmentations to [N, H, W] masks of 0 and 1. A missing one gives an empty mask."""
    masks = np.zeros((len(segmentations), *size), np.uint8)
    for mask, segmentation in zip(masks, segmentations, strict=True):
        try:
            if code := _run_lengths(segmentation, size):
                mask[:] = coco.decode(code)
        except (KeyError, TypeError, ValueError):
            raise DataError(
                "A 'segmentation' must be a list of polygons, or run lengths of the image's "
                f"height and width, as in COCO; got {shorten(segmentation)}."
            ) from None
    return masks


def segmentation_of(mask: np.ndarray, like: Any) -> Any:
    """Encode a mask as polygons or as run lengths, whichever `like` is."""
    if not isinstance(like, Mapping):
        return [ring.ravel().tolist() for ring in trace(mask)]
    code = coco.encode(np.asfortranarray(mask))
    return {"size": code["size"], "counts": code["counts"].decode()}


def _run_lengths(segmentation: Any, size: Any) -> Any:
    if isinstance(segmentation, Mapping):
        if tuple(segmentation["size"]) != tuple(size):
            raise ValueError
        is_compressed = isinstance(segmentation["counts"], str | bytes)
        return dict(segmentation) if is_compressed else coco.frPyObjects(dict(segmentation), *size)
    # Clip the points, since pycocotools takes longer the longer an edge is.
    flat = (np.asarray(each, float).ravel() for each in segmentation or ())
    polygons = [each.clip(-max(size), 2 * max(size)).tolist() for each in flat if len(each) >= 6]
    return polygons and coco.merge(coco.frPyObjects(polygons, *size))
