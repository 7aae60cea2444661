"""A policy as a graph that runs without augviz: a SavedModel, or StableHLO."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from augviz.engine import any_size
from augviz.engine.apply import Prepared, apply
from augviz.errors import PolicyError
from augviz.kernels.arrays import Tensor
from augviz.lazy import tf
from augviz.policy import Policy
from augviz.policy.policy import to_text
from augviz.sizes import Size

POLICY_FILE = "assets.extra/policy.json"


class Signature(NamedTuple):
    """What a graph must know beforehand."""

    size: Size
    """Of the images. A policy's `source_size` comes first."""
    channels: int = 3
    batch_size: int = 64
    """StableHLO's alone. A SavedModel takes any."""
    for_gpu: bool = False
    training: bool = True


def write_saved_model(policy: Policy, signature: Signature, folder: Path) -> None:
    size = policy.source_size or signature.size
    stage = _stage(policy, signature)

    def serve(images: Tensor, *others: Tensor) -> dict[str, Tensor]:
        is_there = tf.debugging.Assert(
            tf.size(images) > 0, ["The batch is empty, or its images are."]
        )
        with tf.control_dependencies([is_there]):  # or a later op's error may come first
            images, *rest = map(tf.identity, (images, *others))
        if policy.lead:
            return stage(images, *rest)
        layout = any_size.FitLayout.of(tf.shape(images)[1:3], size, policy.fit)
        return stage(any_size.fit_images(images, layout, policy.fill), *rest)

    specs = _inputs(policy, [None, None, None, signature.channels])
    served = tf.function(serve, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(tf.Module(), str(folder), signatures=served)
    (folder / POLICY_FILE).parent.mkdir()
    (folder / POLICY_FILE).write_text(to_text(policy), encoding="utf-8")


def stablehlo(policy: Policy, signature: Signature) -> str:
    """Its results are the images and then, if it takes them, the labels."""
    stage = _stage(policy, signature)
    specs = _inputs(
        policy, [signature.batch_size, *(policy.source_size or signature.size), signature.channels]
    )
    jitted = tf.function(lambda *a: tuple(stage(*a).values()), jit_compile=True, autograph=False)
    module = jitted.experimental_get_compiler_ir(*specs)(stage="stablehlo")
    module = re.sub(r'loc\("[^"]*\.py":[^)]*\)', "loc(unknown)", module)  # paths of this machine
    listed = ", ".join(f"{spec.name} {spec.dtype.name}{spec.shape.as_list()}" for spec in specs)
    return f"// An augviz policy. It takes {listed}.\n{module}"


def about_saved_model(policy: Policy, signature: Signature) -> list[str]:
    if policy.start_size:
        return []
    return [f"The policy has no size, so this brings images to {signature.size}."]


def about_stablehlo(policy: Policy, signature: Signature) -> list[str]:
    said = []
    if policy.lead:
        said.append(f"This takes whole photos of {signature.size}. For others, export with --size.")
    elif not policy.start_size:
        said.append(f"The policy has no size, so this takes images of {signature.size}.")
    if policy.partners and not policy.num_classes:
        said.append("The policy mixes and has no num_classes, so this takes and mixes no labels.")
    return said


def require_single_frames(policy: Policy) -> None:
    if policy.paired_steps:
        raise PolicyError(
            "This export is for single images and their classes, so it cannot express Flow pair. "
            "Give augment_dataset, AugmentLayer or apply a dict with both frames."
        )


def _stage(policy: Policy, signature: Signature) -> Callable[..., dict[str, Tensor]]:
    require_single_frames(policy)

    def run(
        images: Tensor,
        seed: Tensor,
        epoch: Tensor,
        ids: Tensor,
        labels: Tensor | None = None,
    ) -> dict[str, Tensor]:
        batch = {"images": images} | ({} if labels is None else {"labels": labels})
        prepared = Prepared(batch, routed=not signature.for_gpu)
        return apply(policy, prepared, seed=seed, epoch=epoch, ids=ids, training=signature.training)

    return run


def _inputs(policy: Policy, images: list[int | None]) -> list[tf.TensorSpec]:
    rows = images[0]
    specs = [
        tf.TensorSpec(images, tf.uint8, "images"),
        tf.TensorSpec([], tf.int64, "seed"),
        tf.TensorSpec([], tf.int64, "epoch"),
        tf.TensorSpec([rows], tf.int64, "ids"),
    ]
    if not policy.partners:
        return specs
    if policy.num_classes:
        return [*specs, tf.TensorSpec([rows], tf.int64, "labels")]
    if rows is None:
        return [*specs, tf.TensorSpec([None, None], tf.float32, "labels")]
    return specs
