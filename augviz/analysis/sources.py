"""What a policy starts from: the size that it works at, and photos and labels at that size."""

from collections.abc import Collection as Set
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from augviz.data.collection import Collection
from augviz.data.index import Photo
from augviz.data.labels import Labels
from augviz.data.loading import Fitting, load_images, load_labels
from augviz.data.opening import sample_pair
from augviz.engine.labels.objects import Objects
from augviz.engine.labels.soundness import objection
from augviz.engine.labels.spatial import Pair, Spatial
from augviz.errors import PolicyError
from augviz.policy import Policy
from augviz.policy.policy import changed, paired_steps, setting, source_size, steps_of
from augviz.policy.steps import sizes_through
from augviz.sizes import Size

DEFAULT_SIZE = Size(224, 224)
MAX_PREVIEW_SIDE = 2048


class Sources(NamedTuple):
    images: np.ndarray
    is_exact: bool
    labels: list[Labels]


def working_size(policy: Policy, collection: Collection) -> Size:
    """The size that a policy's steps start from. One that names none needs a size to batch at."""
    if size := source_size(policy):
        return size
    if collection.index.has_flow and max(collection.smallest_size) <= MAX_PREVIEW_SIDE:
        return collection.smallest_size  # flow is trained at its own size
    shared = collection.shared_size
    return shared if shared and max(shared) <= MAX_PREVIEW_SIDE // 2 else DEFAULT_SIZE


def suiting(policy: Policy, collection: Collection) -> Collection:
    """The built-in pair in place of the samples, for a policy that is made for pairs."""
    return sample_pair() if collection.is_built_in and paired_steps(policy) else collection


def largest_canvas(policy: Policy, source: Size) -> Size:
    """Raises PolicyError if the steps cannot run at this size, or are too large to preview."""
    sizes = [*sizes_through(steps_of(policy), source), Size(*setting(policy, "size") or source)]
    if max(map(max, sizes)) > MAX_PREVIEW_SIDE:
        raise PolicyError(
            f"Previews take sides of up to {MAX_PREVIEW_SIDE} pixels, and this policy works at "
            f"{max(sizes, key=max)}."
        )
    return max(sizes, key=lambda size: size.area)


def fitting_for(policy: Policy, collection: Collection) -> Fitting:
    size = working_size(policy, collection)
    return Fitting(size, setting(policy, "fit"), round(setting(policy, "fill")))


def in_levels(policy: Policy) -> Policy:
    """The float range is for a model. A screen shows the same picture as levels."""
    is_scaled = setting(policy, "output_range") or setting(policy, "normalize")
    return changed(policy, output_range=None, normalize=None) if is_scaled else policy


def load_sources(
    policy: Policy,
    collection: Collection,
    photos: Sequence[Photo],
    layers: Set[str],
    quick: bool = False,
) -> Sources | None:
    """None if a photo was unreadable, so that the caller picks again."""
    fitting = fitting_for(policy, collection)
    mask_fill = setting(policy, "mask_fill") if "masks" in layers else None
    loaded = load_images(collection, photos, fitting, quick)
    labels = load_labels(collection, photos if layers else [], fitting, mask_fill)
    return None if loaded is None or labels is None else Sources(*loaded, labels)


def as_spatial(labels: Sequence[Labels], layers: Set[str]) -> Spatial:
    """A batch's labels as the engine takes them."""
    masks = [each.mask for each in labels if each.mask is not None and "masks" in layers]
    maps = {"mask": np.stack(masks)} if masks else {}
    if "flow" in layers:
        motions = [each.motion for each in labels if each.motion]
        return Spatial({}, pair=Pair(*map(np.stack, zip(*motions, strict=True))))
    if not set(layers) - {"masks"}:
        return Spatial(maps)
    most = max(len(each.classes) for each in labels)

    def padded(rows: Iterable[np.ndarray], fill: int, dtype: type) -> np.ndarray:
        rows = list(rows)
        batch: np.ndarray = np.full((len(rows), most, *rows[0].shape[1:]), fill, dtype)
        for number, row in enumerate(rows):
            batch[number, : len(row)] = row
        return batch

    boxes, classes, outlines, keypoints = zip(*map(_objects_of, labels), strict=True)
    return Spatial(
        maps,
        Objects(
            padded(boxes, 0, np.float64),
            padded(classes, -1, np.int64),
            padded(outlines, 0, np.float64),
            padded(keypoints, 0, np.float64),
        ),
    )


def carried(policy: Policy, given: Spatial) -> tuple[Spatial, list[str]]:
    """The labels that the policy can take along, and why it cannot take the others."""
    no_masks = objection(policy, "mask") if given.maps else ""
    no_objects = "" if given.objects is None else objection(policy, "objects")
    no_pair = objection(policy, "pair") if given.pair else ""
    kept = Spatial(
        {} if no_masks else given.maps,
        None if no_objects else given.objects,
        None if no_pair else given.pair,
    )
    return kept, list(dict.fromkeys(filter(None, (no_masks, no_objects, no_pair))))


def _objects_of(labels: Labels) -> tuple[np.ndarray, ...]:
    outlines = labels.outlines * labels.is_outlined[:, None, None]
    return labels.boxes, labels.classes, outlines, labels.keypoints
