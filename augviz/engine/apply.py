"""`apply`: run a policy on a batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from augviz.autograph import unconverted
from augviz.engine import inputs
from augviz.engine.buffers import to_tensor
from augviz.engine.float_range import frames_times, implied_white, poison
from augviz.engine.framing.batches import framed_batch, plan_for_photos
from augviz.engine.framing.framer import PHOTO_SIZES
from augviz.engine.labels.classes import mix_labels, read_labels
from augviz.engine.labels.flow import read_pair, written_pair, written_transforms
from augviz.engine.labels.keys import mask_key, refuse_mistaken_keys, renamed
from augviz.engine.labels.soundness import (
    require_affine,
    require_flip_pairs,
    warn_of_single_frames,
)
from augviz.engine.labels.spatial import MASKS, FlowPair, Given
from augviz.engine.runner import Runner
from augviz.engine.schedules import runs_on_gpu
from augviz.errors import DataError, PolicyError, shorten, unknown
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy

_EXTRAS = ("valid", "replay")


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

    uint8 comes back as uint8. Floats keep their type and range, and only `equalize` and `posterize`
    round them to 256 levels. In a graph a bad value fails an assertion, and the image size must be
    known unless the policy brings whole photos to a `size`.

    Args:
        policy: What to do.
        batch: Images [B, H, W, C], uint8 or float, with 1 or 3 channels. Or a dict with `images`
            and any of `labels`, `ids`, `segmentation_masks`, `bounding_boxes`, `outlines`,
            `keypoints`, `images_b`, `flow` and `flow_valid`, whose other keys pass through. A
            `mask` or `masks` follows too, and a key such as `bboxes` is refused. Photos of mixed
            sizes come as a list, as do their masks.
        seed: With `epoch` and a row's id, it fixes that row's draws. None draws afresh.
            Inside `Dataset.map`, a constant one needs `ids`.
        epoch: Change it to get new draws for the same samples.
        ids: A whole number naming each row. By default the dict's `ids`, or else 0 to B - 1.
        training: If false, only the fixed steps run.
        step: The training step, which the schedules of `flow_pair` follow.
        value_range: Black and white of float images. By default (0, 1).
        extras: `"valid"` adds a map of the pixels that came from the source and not from fill.
            `"replay"` adds the `seed`, `epoch`, `ids` and `partner_ids` that were used.

    Returns:
        A tensor of images for a tensor, or a dict for a dict or when `extras` are asked for.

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
    images = inputs.read_images(photos := inputs.images_in(result), policy.lead is not None)
    if is_listed := policy.lead is not None and inputs.is_list_of_photos(photos):
        photos = list(map(np.asarray, photos))
    ids = result.get("ids") if ids is None else ids
    if training and ids is None and policy.is_random:
        inputs.refuse_repeated_draws(seed, epoch)
    seed = inputs.fresh_seed() if seed is None else inputs.read_integer(seed, "seed")
    epoch = inputs.read_integer(epoch, "epoch")
    is_paired = bool(policy.paired_steps)
    step = inputs.read_integer(step, "step") if is_paired else 0
    ids = inputs.read_ids(ids, images)
    is_stated, value_range = value_range is not None, inputs.read_value_range(images, value_range)
    white = None
    # augviz's own routes are never compiled as a whole, and so can raise an error.
    if images.dtype.is_floating and not (tf.executing_eagerly() or isinstance(batch, Prepared)):
        white = 1.0 if is_stated else implied_white(images)
        result = frames_times(result, 1 / white)
        images = result["images"]
    sizes = [each.shape[:2] for each in photos] if is_listed else [images.shape[1:3]]
    plan = plan_for_photos(policy, sizes, images.shape[3], bool(training))
    if plan and PHOTO_SIZES not in result:
        format = Format(images.shape[3], images.dtype, value_range)
        result["images"] = photos if is_listed else images
        result |= framed_batch(plan, format, result, seed, epoch, ids)
        images = result["images"]
    elif is_listed:
        images = inputs.as_tensor(photos, "images")
    if is_listed:
        inputs.read_value_range(images, value_range)
    photo_sizes = result.pop(PHOTO_SIZES, None)
    mixes = bool(training) and policy.partners > 0
    labels = result.get("labels")
    if labels is not None:
        labels = read_labels(labels, images, policy.num_classes, mixes)

    given = Given(result, images)
    spatial = given.spatial(policy.mask_fill, valid="valid" in extras)
    tells_transforms = is_paired and (isinstance(batch, Mapping) or bool(extras))
    if tells_transforms:
        require_affine(policy)
        warn_of_single_frames(result)
    spatial = spatial._replace(
        pair=read_pair(result, images) or (FlowPair() if tells_transforms else None)
    )
    if training and spatial.objects and spatial.objects.keypoints.shape[2] not in (0, 1):
        require_flip_pairs(policy)

    # Between one step's program and the next, a GPU's pixels would go through the host.
    is_on_host = tf.executing_eagerly() and not runs_on_gpu()
    how: dict[str, Any] = {"fuse": "later" if is_on_host else "now"}
    how |= {"is_framed": photo_sizes is not None}
    how |= batch.how if isinstance(batch, Prepared) else {}
    runner = Runner(
        policy, images, spatial, training=bool(training), value_range=value_range, **how
    )
    output = runner.run(images, seed, epoch, ids, spatial, step, photo_sizes=photo_sizes)

    if images.dtype.is_floating and runner.is_idle:
        result["images"] = images  # with their gradient, for saliency maps in evaluation
    else:
        result["images"] = to_tensor(output.images)
    result |= given.written(output.spatial, mixes)
    if output.spatial.pair:
        result |= written_pair(output.spatial.pair, result)
    if white is not None:
        factor = poison(images, value_range) * (1.0 if policy.is_scaled else white)
        result = frames_times(result, factor)
    if tells_transforms:
        result |= written_transforms(*output.forwards)
    if labels is not None:
        result["labels"] = mix_labels(labels, output.shares) if mixes else labels
    if "replay" in extras:
        partners = tf.roll(ids, 1, axis=0) if mixes else ids
        result["replay"] = {"seed": seed, "epoch": epoch, "ids": ids, "partner_ids": partners}
        result["replay"] |= {"step": step} if is_paired else {}
    return (
        renamed(result, MASKS, masks) if isinstance(batch, Mapping) or extras else result["images"]
    )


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
