"""Frame the batch that `apply` is given."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from augviz.autograph import unconverted
from augviz.engine import inputs
from augviz.engine.framing.framer import PER_PIXEL, PHOTO_SIZES
from augviz.engine.framing.in_graph import GraphFramer
from augviz.engine.framing.on_host import HostFramer
from augviz.engine.labels.flow import FLOW, FLOW_VALID, FRAME_B, read_pair
from augviz.engine.labels.spatial import BOXES, MASKS, Given
from augviz.engine.plan import Plan, plan_for
from augviz.engine.schedules import runs_on_gpu
from augviz.engine.table import steering_boxes
from augviz.environment import CORES
from augviz.errors import DataError
from augviz.kernels.arrays import Tensor
from augviz.kernels.pixels import Format
from augviz.lazy import tf
from augviz.policy import Policy


def plan_for_photos(
    policy: Policy, sizes: Iterable[Sequence[int | None]], channels: int, training: bool = True
) -> Plan | None:
    """None unless photos of these heights and widths have to be framed."""
    if not policy.lead:
        return None
    plan = plan_for(policy, None, channels, training)
    assert plan.lead
    is_idle = not plan.lead.sets_size and all(tuple(size) == plan.source for size in sizes)
    return None if is_idle else plan


def boxes_in(plan: Plan, batch: Mapping[str, Any], images: Tensor) -> Tensor | None:
    """Its `steering_boxes`, if a step reads them."""
    if not plan.reads_boxes or batch.get(BOXES) is None:
        return None
    objects = Given({BOXES: batch[BOXES]}, images).spatial(mask_fill=0, valid=False).objects
    return objects and steering_boxes(objects.boxes, objects.classes)


def framed_batch(
    plan: Plan,
    format: Format,
    batch: Mapping[str, Any],
    seed: Tensor,
    epoch: Tensor,
    ids: Tensor,
    boxes: Tensor | None,
) -> dict[str, Tensor]:
    """Its keys with a value for each pixel, and the sizes that the photos had."""
    given: dict[str, Any] = {key: batch[key] for key in PER_PIXEL if batch.get(key) is not None}
    is_listed = inputs.is_list_of_photos(given["images"])
    given = dict[str, Any](_listed(given) if is_listed else _checked(given))
    if is_listed or (tf.executing_eagerly() and not runs_on_gpu()):
        rows = zip(
            *(part if is_listed else np.asarray(part) for part in given.values()), strict=True
        )
        examples = [dict(zip(given, row, strict=True)) for row in rows]
        known = None if boxes is None else np.asarray(boxes)
        done = HostFramer(plan, format).drawn(examples, seed, epoch, ids, known)
        return {key: tf.constant(np.stack([each[key] for each in done])) for key in done[0]}
    framer, epochs = GraphFramer(plan, format), epoch + 0 * ids

    def frame(row: Tensor) -> dict[str, Tensor]:
        example = {key: part[row] for key, part in given.items()}
        return framer.drawn(
            example, seed, epochs[row], ids[row], None if boxes is None else boxes[row]
        )

    types = {key: part.dtype for key, part in given.items()} | {PHOTO_SIZES: tf.float64}
    if FLOW in types:
        types |= {FLOW: tf.float32, FLOW_VALID: types.get(FLOW_VALID, tf.bool)}
    at_once = 1 if tf.executing_eagerly() else CORES
    numbers = tf.range(given["images"].shape[0] or tf.shape(ids)[0])
    return tf.map_fn(
        unconverted(frame), numbers, fn_output_signature=types, parallel_iterations=at_once
    )


def _checked(given: Mapping[str, Any]) -> dict[str, Tensor]:
    if list(given) == ["images"] and inputs.is_plain_array(given["images"]) and not runs_on_gpu():
        return dict(given)
    tensors = {key: inputs.as_tensor(part, key) for key, part in given.items()}
    images = tensors["images"]
    Given(tensors, images)
    read_pair(tensors, images)
    for key, part in tensors.items() if None in images.shape[1:3].as_list() else ():
        is_alike = tf.reduce_all(tf.shape(part)[1:3] == tf.shape(images)[1:3])
        inputs.require(is_alike, f"{key} must have the height and width of its image.")
    inner = {"images": images.shape[3:], FRAME_B: images.shape[3:], FLOW: [2]}
    return {
        key: tf.ensure_shape(
            part, images.shape[:3].concatenate(inner.get(key, [1] * (len(part.shape) - 3)))
        )
        for key, part in tensors.items()
    }


def _listed(given: Mapping[str, Any]) -> dict[str, list[np.ndarray]]:
    arrays = {key: [np.asarray(each) for each in part] for key, part in given.items()}
    photos = arrays["images"]
    depths: dict[str, list[tuple[int, ...]]] = {
        MASKS: [(), (1,)],
        FLOW: [(2,)],
        FLOW_VALID: [(), (1,)],
    }
    for key, parts in arrays.items():
        inner = parts[0].shape[2:]
        is_sound = inner in depths.get(key, [photos[0].shape[2:]])
        if not is_sound or [p.shape for p in parts] != [(*p.shape[:2], *inner) for p in photos]:
            raise DataError(f"'{key}' must be a list with an array for each image, of its size.")
    return arrays
