"""Export a policy as a graph that runs without augviz: a SavedModel, or StableHLO."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from augviz.backends import Backend
from augviz.engine.apply import Augmenter, backend_of
from augviz.engine.labels.spatial import BOXES
from augviz.errors import PolicyError
from augviz.maths.xp import Tensor
from augviz.policy import Policy
from augviz.policy.policy import changed, to_text
from augviz.runtime.lazy import tf
from augviz.sizes import Size

POLICY_FILE = "assets.extra/policy.json"


class Signature(NamedTuple):
    """The inputs and options that must be fixed when a graph is exported."""

    size: Size
    """The size of the input images. A policy's `source_size` overrides it."""
    channels: int = 3
    batch_size: int = 64
    """Only StableHLO uses this. A SavedModel takes batches of any size."""
    for_gpu: bool = False
    training: bool = True
    masks: bool = False
    boxes: int = 0
    """The number of boxes for each image, including padding. A SavedModel takes any number."""


def spatial_inputs(
    masks: bool, boxes: int | None, size: Any
) -> dict[str, tuple[tuple[Any, ...], str]]:
    """Return the shape for one image, and the dtype, of each mask and box input."""
    found = {"masks": (tuple(size), "int32")} if masks else {}
    return found | (
        {} if boxes == 0 else {"boxes": ((boxes, 4), "float32"), "box_labels": ((boxes,), "int64")}
    )


def write_saved_model(policy: Policy, signature: Signature, folder: Path) -> None:
    sized = policy if policy.start_size else changed(policy, source_size=list(signature.size))
    specs = _inputs(policy, signature, [None, None, None], None if signature.boxes else 0)

    def serve(images: Tensor, *others: Tensor) -> dict[str, Tensor]:
        is_there = tf.debugging.Assert(
            tf.size(images) > 0, ["The batch is empty, or its images are."]
        )
        with tf.control_dependencies([is_there]):  # otherwise a later op's error may come first
            given = _by_name(specs, [*map(tf.identity, (images, *others))])
        return _augmented(sized, signature, given)

    served = tf.function(serve, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(tf.Module(), str(folder), signatures=served)
    (folder / POLICY_FILE).parent.mkdir()
    (folder / POLICY_FILE).write_text(to_text(policy), encoding="utf-8")


def stablehlo(policy: Policy, signature: Signature) -> str:
    """Return the module's text. It outputs the images and then the labels, in their input order."""
    sides = [signature.batch_size, *(policy.source_size or signature.size)]
    specs = _inputs(policy, signature, [*sides], signature.boxes)

    def run(*given: Tensor) -> tuple[Tensor, ...]:
        return tuple(_augmented(policy, signature, _by_name(specs, given)).values())

    jitted = tf.function(run, jit_compile=True, autograph=False)
    module = jitted.experimental_get_compiler_ir(*specs)(stage="stablehlo")
    module = re.sub(r'loc\("[^"]*\.py":[^)]*\)', "loc(unknown)", module)  # hide local paths
    listed = ", ".join(f"{spec.name} {spec.dtype.name}{spec.shape.as_list()}" for spec in specs)
    return f"// An augviz policy. It takes {listed}.\n{module}"


def about_saved_model(policy: Policy, signature: Signature) -> list[str]:
    """Return sentences on what a user might not expect of the SavedModel."""
    said = [f"The policy has no size, so this brings images to {signature.size}."]
    return said * (not policy.start_size) + _about_labels(policy, signature)


def about_stablehlo(policy: Policy, signature: Signature) -> list[str]:
    """Return sentences on what a user might not expect of the StableHLO module."""
    said = _about_labels(policy, signature)
    if policy.fused_resize:
        said.append(f"This takes whole photos of {signature.size}. For others, export with --size.")
    elif not policy.start_size:
        said.append(f"The policy has no size, so this takes images of {signature.size}.")
    if policy.partners and not policy.num_classes:
        said.append(
            "The policy mixes and has no num_classes, so this takes and mixes no class labels."
        )
    return said


def _about_labels(policy: Policy, signature: Signature) -> list[str]:
    is_blind = policy.needs and not (
        signature.boxes or (signature.masks and "masks" in policy.needs)
    )
    return ["The policy's pixels depend on boxes, and this takes none. Add --boxes."] * bool(
        is_blind
    )


def require_single_frames(policy: Policy) -> None:
    if policy.paired_steps:
        raise PolicyError(
            "This export is for single images and their labels, so it cannot express Flow pair. "
            "Give augment_dataset, AugmentLayer or apply a dict with both frames."
        )


def _by_name(specs: list[tf.TensorSpec], tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {spec.name: tensor for spec, tensor in zip(specs, tensors, strict=True)}


def _augmented(policy: Policy, signature: Signature, given: dict[str, Tensor]) -> dict[str, Tensor]:
    batch: dict[str, Any] = {
        key: given[key] for key in ("images", "labels", "masks") if key in given
    }
    if "boxes" in given:
        batch[BOXES] = {"boxes": given["boxes"], "labels": given["box_labels"]}
    backend = backend_of(
        policy, Backend("tensorflow", "batched" if signature.for_gpu else "routed")
    )
    augmenter = Augmenter(policy, backend, signature.training, can_raise=True)
    result = augmenter(batch, given["seed"], given["epoch"], given["ids"])
    if found := result.pop(BOXES, None):
        result |= {"boxes": tf.cast(found["boxes"], tf.float32), "box_labels": found["labels"]}
    return result


def _inputs(
    policy: Policy, signature: Signature, sides: list[int | None], boxes: int | None
) -> list[tf.TensorSpec]:
    require_single_frames(policy)
    rows, *size = sides
    specs = [
        tf.TensorSpec([*sides, signature.channels], tf.uint8, "images"),
        tf.TensorSpec([], tf.int64, "seed"),
        tf.TensorSpec([], tf.int64, "epoch"),
        tf.TensorSpec([rows], tf.int64, "ids"),
    ]
    spatial = spatial_inputs(signature.masks, boxes, size)
    if policy.partners and policy.num_classes:
        specs.append(tf.TensorSpec([rows], tf.int64, "labels"))
    elif policy.partners and rows is None and not spatial:
        specs.append(tf.TensorSpec([None, None], tf.float32, "labels"))
    return specs + [
        tf.TensorSpec([rows, *shape], kind, name) for name, (shape, kind) in spatial.items()
    ]
