"""`apply`: run a policy on a batch."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from augviz.autograph import unconverted
from augviz.engine import inputs
from augviz.engine.buffers import to_tensor
from augviz.engine.float_range import frames_times, implied_white, poison
from augviz.engine.framing.batches import boxes_in, framed_batch, plan_for_photos
from augviz.engine.framing.framer import PHOTO_SIZES
from augviz.engine.labels.classes import mix_labels, read_labels
from augviz.engine.labels.flow import read_pair, written_pair, written_transforms
from augviz.engine.labels.keys import mask_key, policy_for, refuse_mistaken_keys, renamed
from augviz.engine.labels.mask_fill import MASK_FILLS, restored, with_guarded_masks
from augviz.engine.labels.soundness import (
    require_affine,
    require_flip_pairs,
    require_pixel_coordinates,
    warn_of_single_frames,
)
from augviz.engine.labels.spatial import MASKS, FlowPair, Given, read_masks
from augviz.engine.runner import Runner
from augviz.engine.schedules import runs_on_gpu
from augviz.engine.views import in_views
from augviz.errors import DataError, PolicyError, shorten, unknown
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy

_EXTRAS = ("valid", "replay")
Range = tuple[float, float]


class Prepared(dict[str, Any]):
    """A batch from one of augviz's own routes, with further options for its `Runner`."""

    def __init__(self, batch: Mapping[str, Any], **how: Any) -> None:
        super().__init__(batch)
        self.how = how


@unconverted
def apply(
    policy: Policy,
    batch: Any,
    *,
    seed: Any = None,
    epoch: Any = 0,
    ids: Any = None,
    training: bool = True,
    step: Any = 0,
    value_range: Sequence[float] | None = None,
    extras: Sequence[str] = (),
) -> Any:
    """Augment a batch, with separate draws for every image.

    uint8 comes back as uint8. Floats keep their type and range, and only the ops that are defined
    on 256 levels, such as `equalize` and `jpeg_compression`, round them. In a graph a bad value
    fails an assertion, and the image size must be known unless the policy brings whole photos to a
    `size`.

    Args:
        policy: What to do.
        batch: Images [B, H, W, C], uint8 or float, of any channels. Or a dict with `images`
            and any of `labels`, `ids`, `segmentation_masks`, `bounding_boxes`, `outlines`,
            `keypoints`, `images_b`, `flow` and `flow_valid`, whose other keys pass through. A
            `mask` or `masks` follows too, and a key such as `bboxes` is refused. Photos of mixed
            sizes come as a list, as do their masks.
        seed: With `epoch` and a row's id, it fixes that row's draws. None draws afresh.
            Inside `Dataset.map`, a constant one needs `ids`.
        epoch: Change it to get new draws for the same samples. One for all rows, or one for each.
        ids: A whole number naming each row. By default the dict's `ids`, or else 0 to B - 1.
        training: If false, only the fixed steps run.
        step: The training step, which the schedules of `flow_pair` follow.
        value_range: Black and white of float images. By default (0, 1).
        extras: `"valid"` adds a map of the pixels that came from the source and not from fill.
            `"replay"` adds the `seed`, `epoch`, `ids` and `partner_ids` that were used.

    Returns:
        A tensor of images for a tensor, or a dict for a dict or when `extras` are asked for.
        With several `views`, all rows of one view come before those of the next.

    Raises:
        DataError: The batch, or an option that describes it, is not as above, or the policy has
            no sound meaning for its labels.
        PolicyError: A step cannot work at the size of these images.
    """
    check_policy(policy)
    extras = read_extras(extras)
    result = dict(batch) if isinstance(batch, Mapping) else {"images": batch}
    result = renamed(result, masks := mask_key(result), MASKS)
    refuse_mistaken_keys(result, policy, training)
    policy, result["images"] = (
        policy_for(result, policy),
        inputs.with_arrays_for_pictures(inputs.images_in(result)),
    )
    if "mask_fill" in policy.left_open and result.get(MASKS) is not None:
        result[MASKS] = read_masks(result[MASKS])
        result = result if MASK_FILLS in result else with_guarded_masks(result, MASKS)
    ids = result.get("ids") if ids is None else ids
    if training and ids is None and policy.is_random:
        inputs.refuse_repeated_draws(seed, epoch)
    request = _Request(
        policy,
        inputs.fresh_seed() if seed is None else inputs.read_integer(seed, "seed"),
        ids,
        inputs.read_integer(step, "step") if policy.paired_steps else 0,
        bool(training),
        value_range,
        extras,
        batch.how if isinstance(batch, Prepared) else None,
        is_dict := isinstance(batch, Mapping) or bool(extras),
    )
    epoch = inputs.read_epochs(epoch)
    if training and policy.views > 1:
        result = in_views(result, epoch, policy.views, request.run)
    else:
        result = request.run(result, epoch)
    return renamed(result, MASKS, masks) if is_dict else result["images"]


class _Request(NamedTuple):
    policy: Policy
    seed: Tensor
    ids: Any
    step: Any
    training: bool
    value_range: Sequence[float] | None
    extras: Sequence[str]
    how: dict[str, Any] | None
    """Of a batch that is `Prepared`."""
    returns_dict: bool

    def run(self, batch: dict[str, Any], epoch: Tensor) -> dict[str, Any]:
        policy, photos = self.policy, inputs.images_in(batch)
        images = inputs.read_images(inputs.described(photos), policy.lead is not None)
        ids = inputs.read_ids(self.ids, images, epoch)
        value_range, white = inputs.read_value_range(images, self.value_range), None
        # augviz's own routes are never compiled as a whole, and so can raise an error.
        if images.dtype.is_floating and not tf.executing_eagerly() and self.how is None:
            white = implied_white(images) if self.value_range is None else 1.0
            batch = frames_times(batch, 1 / white)
            images = batch["images"]
        batch = self._at_one_size(batch, images, value_range, epoch, ids)
        images = batch["images"]
        result = self._augmented(batch, value_range, epoch, ids)
        if (fills := result.pop(MASK_FILLS, None)) is not None:
            result[MASKS] = restored(result[MASKS], tf.convert_to_tensor(fills), self._mixes)
        if white is not None:
            factor = poison(images, value_range) * (1.0 if policy.is_scaled else white)
            result = frames_times(result, factor)
        if "replay" in self.extras:
            partners = tf.roll(ids, 1, axis=0) if self._mixes else ids
            result["replay"] = {
                "seed": self.seed,
                "epoch": epoch,
                "ids": ids,
                "partner_ids": partners,
            }
            result["replay"] |= {"step": self.step} if policy.paired_steps else {}
        return result

    @property
    def _mixes(self) -> bool:
        return self.training and self.policy.partners > 0

    def _at_one_size(
        self, batch: dict[str, Any], images: Tensor, value_range: Range, epoch: Tensor, ids: Tensor
    ) -> dict[str, Any]:
        """With its `images` as one tensor. For a list of photos, those given here only stand in."""
        is_listed = self.policy.lead is not None and inputs.is_list_of_photos(batch["images"])
        photos = batch["images"] if inputs.is_plain_array(batch["images"]) else images
        photos = list(map(np.asarray, batch["images"])) if is_listed else photos
        sizes = [each.shape[:2] for each in photos] if is_listed else [images.shape[1:3]]
        plan = plan_for_photos(self.policy, sizes, images.shape[3], self.training)
        batch = batch | {"images": photos}
        if plan and PHOTO_SIZES not in batch:
            format, boxes = (
                Format(images.shape[3], images.dtype, value_range),
                boxes_in(plan, batch, images),
            )
            batch |= framed_batch(plan, format, batch, self.seed, epoch, ids, boxes)
        if is_listed:
            batch["images"] = inputs.as_tensor(batch["images"], "images")
            inputs.read_value_range(batch["images"], value_range)
        return batch

    def _augmented(
        self, batch: dict[str, Any], value_range: Range, epoch: Tensor, ids: Tensor
    ) -> dict[str, Any]:
        policy, photo_sizes = self.policy, batch.pop(PHOTO_SIZES, None)
        images = inputs.described(pixels := batch["images"])
        labels = batch.get("labels")
        if labels is not None:
            labels = read_labels(labels, images, policy.num_classes, self._mixes)
        given = Given(batch, images)
        spatial = given.spatial(policy.mask_fill, valid="valid" in self.extras)
        if spatial.objects and not (self.how and self.how.get("is_fitted") and not policy.lead):
            require_pixel_coordinates(spatial.objects, min(images.shape[1:3]), ids)
        if tells_transforms := bool(policy.paired_steps) and self.returns_dict:
            require_affine(policy)
            warn_of_single_frames(batch)
        spatial = spatial._replace(
            pair=read_pair(batch, images) or (FlowPair() if tells_transforms else None)
        )
        if self.training and spatial.objects and spatial.objects.keypoints.shape[2] not in (0, 1):
            require_flip_pairs(policy)

        # Between one step's program and the next, a GPU's pixels would go through the host.
        is_on_host = tf.executing_eagerly() and not runs_on_gpu()
        how: dict[str, Any] = {"fuse": "later" if is_on_host else "now"}
        how |= {"is_framed": photo_sizes is not None, **(self.how or {})}
        how |= {"training": self.training, "value_range": value_range}
        if is_on_host and not any(spatial):
            runner = _for_images_alone(policy, (*images.shape[1:],), images.dtype, **how)
        else:
            runner = Runner(policy, images, spatial, **how)
        output = runner.run(pixels, self.seed, epoch, ids, spatial, self.step, photo_sizes)

        # Floats that nothing touched keep their gradient, for saliency maps in evaluation.
        if not (images.dtype.is_floating and runner.is_idle):
            batch["images"] = to_tensor(output.images)
        batch |= given.written(output.spatial, self._mixes)
        if output.spatial.pair:
            batch |= written_pair(output.spatial.pair, batch)
        if tells_transforms:
            batch |= written_transforms(*output.forwards)
        if labels is not None:
            batch["labels"] = (
                mix_labels(labels, [*output.shares.values()]) if self._mixes else labels
            )
        return batch


@lru_cache(maxsize=4)
def _for_images_alone(policy: Policy, shape: tuple[int, ...], dtype: Any, **how: Any) -> Runner:
    """Making a runner takes longer than a small batch does."""
    return Runner(policy, tf.TensorSpec([None, *shape], dtype), **how)


def check_policy(policy: object) -> None:
    if not isinstance(policy, Policy):
        raise PolicyError(
            "The policy must be made by Policy.load, Policy.from_dict or Policy.preset; "
            f"got {shorten(policy)}."
        )


def read_extras(extras: Sequence[str]) -> list[str]:
    names = [extras] if isinstance(extras, str) else list(extras)
    for name in names:
        if name not in _EXTRAS:
            raise DataError(f"'extras' has an {unknown('output', name, _EXTRAS)}")
    return names
