"""A policy as a graph that runs without augviz: a SavedModel, or StableHLO."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

from augviz.engine import any_size
from augviz.engine.apply import Prepared, apply
from augviz.engine.inputs import require
from augviz.errors import PolicyError
from augviz.policy import Policy
from augviz.policy.policy import paired_steps, partners_of, setting, source_size, to_text
from augviz.sizes import Size

POLICY_FILE = "assets.extra/policy.json"


class Shape(NamedTuple):
    """What a graph must know beforehand."""

    size: Size
    """Of the images. A policy's own size comes first."""
    channels: int = 3
    batch_size: int = 64
    """StableHLO's alone. A SavedModel takes any."""
    for_gpu: bool = False
    training: bool = True


def write_saved_model(policy: Policy, shape: Shape, folder: Path) -> None:
    size = source_size(policy) or shape.size
    stage = _stage(policy, shape)

    def serve(images: tf.Tensor, *others: tf.Tensor) -> dict[str, tf.Tensor]:
        require(tf.size(images) > 0, "The batch is empty, or its images are.")
        layout = any_size.Layout.of(tf.shape(images)[1:3], size, setting(policy, "fit"))
        return stage(any_size.fit_images(images, layout, setting(policy, "fill")), *others)

    specs = _inputs(policy, [None, None, None, shape.channels])
    signature = tf.function(serve, autograph=False).get_concrete_function(*specs)
    tf.saved_model.save(tf.Module(), str(folder), signatures=signature)
    (folder / POLICY_FILE).parent.mkdir()
    (folder / POLICY_FILE).write_text(to_text(policy), encoding="utf-8")


def stablehlo(policy: Policy, shape: Shape) -> str:
    """Its results are the images and then, if it takes them, the labels."""
    stage = _stage(policy, shape)
    specs = _inputs(
        policy, [shape.batch_size, *(source_size(policy) or shape.size), shape.channels]
    )
    jitted = tf.function(lambda *a: tuple(stage(*a).values()), jit_compile=True, autograph=False)
    module = jitted.experimental_get_compiler_ir(*specs)(stage="stablehlo")
    module = re.sub(r'loc\("[^"]*\.py":[^)]*\)', "loc(unknown)", module)  # paths of this machine
    listed = ", ".join(f"{spec.name} {spec.dtype.name}{spec.shape.as_list()}" for spec in specs)
    return f"// An augviz policy. It takes {listed}.\n{module}"


def require_single_frames(policy: Policy) -> None:
    if paired_steps(policy):
        raise PolicyError(
            "This export is for single images and their classes, so it cannot express Flow pair. "
            "Give augment_dataset, AugmentLayer or apply a dict with both frames."
        )


def _stage(policy: Policy, shape: Shape) -> Callable[..., dict[str, tf.Tensor]]:
    require_single_frames(policy)

    def run(
        images: tf.Tensor,
        seed: tf.Tensor,
        epoch: tf.Tensor,
        ids: tf.Tensor,
        labels: tf.Tensor | None = None,
    ) -> dict[str, tf.Tensor]:
        batch = {"images": images} | ({} if labels is None else {"labels": labels})
        prepared = Prepared(batch, routed=not shape.for_gpu)
        return apply(policy, prepared, seed=seed, epoch=epoch, ids=ids, training=shape.training)

    return run


def _inputs(policy: Policy, images: list[int | None]) -> list[tf.TensorSpec]:
    rows = images[0]
    specs = [
        tf.TensorSpec(images, tf.uint8, "images"),
        tf.TensorSpec([], tf.int64, "seed"),
        tf.TensorSpec([], tf.int64, "epoch"),
        tf.TensorSpec([rows], tf.int64, "ids"),
    ]
    if not partners_of(policy):
        return specs
    if setting(policy, "num_classes"):
        return [*specs, tf.TensorSpec([rows], tf.int64, "labels")]
    if rows is None:
        return [*specs, tf.TensorSpec([None, None], tf.float32, "labels")]
    return specs
