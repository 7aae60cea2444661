"""Turn results into PyTorch's tensors, and tell its `default_collate` how to batch objects."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from augviz.engine.labels.spatial import BOXES, FRAME_B, KEYPOINTS, MASKS, OUTLINES


class Target(dict[str, Any]):
    """The objects of one image. A batch is a list of these, as torchvision's detectors take."""


class Records(list[dict[str, Any]]):
    """A dict for each object of one image. A batch holds a list of these lists."""


class Padded(dict[str, Any]):
    """A sample whose objects are padded to the length of the longest list in its batch."""


def as_tensors(value: Any, key: str = "") -> Any:
    """Convert arrays to tensors. Arrays that the dataset may own are copied."""
    if isinstance(value, Mapping):
        return {name: as_tensors(part, name) for name, part in value.items()}
    value = np.asarray(value) if isinstance(value, Image.Image) else value
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biuf":
        return value
    is_class = key in ("labels", "label") and value.dtype.kind in "iu"
    is_ours = key == "masks" and isinstance(value, np.ndarray) and value.flags.carray
    copy = None if is_ours else True
    return _torch().from_numpy(np.array(value, np.int64 if is_class else None, copy=copy))


def pixels_as_tensor(key: str, array: np.ndarray) -> Any:
    """Convert an image to a [C, H, W] tensor, or a class mask to int64, as losses need."""
    if key in ("images", FRAME_B):
        array = array.transpose(2, 0, 1)
    is_classes = key == MASKS and array.dtype.kind != "f"
    return _torch().from_numpy(array.astype(np.int64) if is_classes else array)


def padded_alike(samples: Sequence[Any]) -> list[Any]:
    """Pad the objects of `Padded` samples to one length. Padding has the class -1."""
    counts = [_count_in(each) for each in samples if isinstance(each, Padded)]
    if len(set(counts)) < 2:
        return list(samples)

    def longer(part: Any, count: int, key: str) -> Any:
        if isinstance(part, Mapping):
            return {name: longer(own, count, name) for name, own in part.items()}
        if getattr(part, "shape", ())[:1] != (count,):
            return part
        padding = part.new_full((max(counts) - count, *part.shape[1:]), -(key == "labels"))
        return _torch().cat([part, padding])

    keys = BOXES, OUTLINES, KEYPOINTS, "masks"
    return [
        Padded(each | {key: longer(each[key], count, key) for key in keys if key in each})
        for each, count in zip(samples, counts, strict=True)
    ]


def _count_in(sample: Padded) -> int:
    if BOXES in sample:
        return len(sample[BOXES]["boxes"])
    return len(sample[KEYPOINTS if KEYPOINTS in sample else OUTLINES])


@cache
def _torch() -> Any:
    """Import PyTorch and register our collate functions. Each worker does so before collating."""
    import torch
    from torch.utils.data._utils.collate import collate, default_collate_fn_map

    def as_padded(batch: Any, *, collate_fn_map: Any) -> Any:
        return collate(list(map(dict, padded_alike(batch))), collate_fn_map=collate_fn_map)

    default_collate_fn_map[Target] = lambda batch, **_: list(map(dict, batch))
    default_collate_fn_map[Records] = lambda batch, **_: list(map(list, batch))
    default_collate_fn_map[Padded] = as_padded
    return torch
