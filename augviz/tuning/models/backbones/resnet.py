"""The forward pass of ResNet (He et al., 2016) and ResNeXt.

The depth and width of the network are inferred from its weights.
"""

import re
from typing import Any

import numpy as np

from augviz.maths.xp import Tensor
from augviz.runtime.lazy import tf

_OF_TRANSFORMERS = re.compile(
    r"(?:embedder|stages\.(\d+)\.layers\.(\d+)\.(?:layer\.(\d)|shortcut))\.(conv|norm)\w+\.(\w+)$"
)
_LEAST_SIDE = 128
"""Smaller images are enlarged to this side, or the last stages would see only a pixel or two."""


def features(images: Tensor, given: dict[str, np.ndarray], _: dict[str, Any]) -> Tensor:
    """Return the average-pooled output of all four stages, concatenated.

    The early stages keep the colour and texture that the last one has learnt to ignore.
    """
    weights = {_timm_name(key): value for key, value in given.items()}

    def convolved(x: Tensor, kernel_name: str, norm: str, stride: int = 1) -> Tensor:
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - gain * weights[f"{norm}.running_mean"]
        kernel = weights[f"{kernel_name}.weight"].transpose(2, 3, 1, 0) * gain
        margin = [len(kernel) // 2] * 2
        padding = "SAME" if stride == 1 else [[0, 0], margin, margin, [0, 0]]
        groups = x.shape[3] // kernel.shape[2]
        pairs = zip(tf.split(x, groups, 3), np.split(kernel, groups, 3), strict=True)
        parts = [tf.nn.conv2d(own, tf.cast(k, x.dtype), stride, padding) for own, k in pairs]
        return tf.nn.bias_add(
            tf.concat(parts, 3) if parts[1:] else parts[0], tf.cast(bias, x.dtype)
        )

    def block(x: Tensor, name: str, stride: int) -> Tensor:
        count, y = 2 + (f"{name}.conv3.weight" in weights), x
        for n in range(1, count + 1):
            y = convolved(y, f"{name}.conv{n}", f"{name}.bn{n}", stride if n == count - 1 else 1)
            y = tf.nn.relu(y) if n < count else y
        if f"{name}.downsample.0.weight" in weights:
            x = convolved(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return tf.nn.relu(y + x)

    if (side := min(images.shape[1:3])) < _LEAST_SIDE:
        size = [own * _LEAST_SIDE // side for own in images.shape[1:3]]
        images = tf.cast(tf.image.resize(images, size), images.dtype)
    x = tf.nn.relu(convolved(images, "conv1", "bn1", 2))
    x, means = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "VALID"), []
    for stage in range(1, 5):
        count = sum(bool(re.fullmatch(rf"layer{stage}\.\d+\.conv1\.weight", k)) for k in weights)
        for number in range(count):
            x = block(x, f"layer{stage}.{number}", 2 if stage > 1 and not number else 1)
        means.append(tf.reduce_mean(tf.cast(x, tf.float32), [1, 2]))
    return tf.concat(means, 1)


def _timm_name(key: str) -> str:
    """Convert the name of a weight from Transformers' scheme to timm's."""
    if not (found := _OF_TRANSFORMERS.search(key)):
        return key
    stage, block, layer, kind, field = found.groups()
    own = f"{'conv' if kind == 'conv' else 'bn'}{int(layer or 0) + 1}"
    own = f"downsample.{int(kind != 'conv')}" if stage and not layer else own
    return f"layer{int(stage) + 1}.{block}.{own}.{field}" if stage else f"{own}.{field}"
