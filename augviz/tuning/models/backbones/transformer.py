"""The forward pass of ViT (Dosovitskiy et al., 2021) and DINOv2 (Oquab et al., 2024).

The weights must be named as Transformers saves them.
"""

from typing import Any

import numpy as np

from augviz.maths.xp import Tensor
from augviz.runtime.lazy import tf

_SIDE = 224
_AS_IN_VIT = {
    "norm1": "layernorm_before",
    "norm2": "layernorm_after",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


def features(images: Tensor, given: dict[str, np.ndarray], config: dict[str, Any]) -> Tensor:
    """Return the mean of the patch tokens, concatenated with the class token."""
    weights, dtype = {_vit_name(key): value for key, value in given.items()}, images.dtype
    heads, patch = config["num_attention_heads"], config["patch_size"]

    def own(name: str) -> Tensor:
        return tf.cast(weights[name], dtype)

    def dense(x: Tensor, name: str) -> Tensor:
        kernel = tf.cast(weights[f"{name}.weight"].T, dtype)
        return x @ kernel + tf.cast(weights.get(f"{name}.bias", 0), dtype)

    def normalised(x: Tensor, name: str) -> Tensor:
        mean, variance = tf.nn.moments(x := tf.cast(x, tf.float32), -1, keepdims=True)
        x = tf.cast((x - mean) * tf.math.rsqrt(variance + config["layer_norm_eps"]), dtype)
        return x * own(f"{name}.weight") + own(f"{name}.bias")

    def attended(x: Tensor, name: str) -> Tensor:
        query, key, value = (
            tf.transpose(
                tf.reshape(dense(x, f"{name}.attention.{part}"), [*x.shape[:2], heads, -1]),
                [0, 2, 1, 3],
            )
            for part in ("query", "key", "value")
        )
        shares = tf.nn.softmax(tf.matmul(query * query.shape[3] ** -0.5, key, transpose_b=True))
        joined = tf.reshape(tf.transpose(shares @ value, [0, 2, 1, 3]), x.shape)
        return dense(joined, f"{name}.output.dense")

    side, name = min(_SIDE, config["image_size"]), "embeddings.patch_embeddings.projection"
    images = tf.cast(tf.image.resize(images, [side, side], antialias=True), dtype)
    kernel = tf.cast(weights[f"{name}.weight"].transpose(2, 3, 1, 0), dtype)
    patches = tf.nn.conv2d(images, kernel, patch, "VALID") + own(f"{name}.bias")
    first, places = np.split(weights["embeddings.position_embeddings"], [1], axis=1)
    places = places.reshape(1, *[config["image_size"] // patch] * 2, -1)
    patches += tf.cast(tf.image.resize(places, patches.shape[1:3], "bicubic"), dtype)
    token = tf.cast(np.repeat(weights["embeddings.cls_token"] + first, images.shape[0], 0), dtype)
    x = tf.concat([token, tf.reshape(patches, [images.shape[0], -1, token.shape[2]])], 1)
    for name in map("encoder.layer.{}".format, range(config["num_hidden_layers"])):
        gains = [tf.cast(weights.get(f"{name}.layer_scale{n}.lambda1", 1), dtype) for n in (1, 2)]
        x += gains[0] * attended(normalised(x, f"{name}.layernorm_before"), f"{name}.attention")
        wide = dense(normalised(x, f"{name}.layernorm_after"), f"{name}.intermediate.dense")
        x += gains[1] * dense(tf.nn.gelu(wide), f"{name}.output.dense")
    x = tf.cast(normalised(x, "layernorm"), tf.float32)
    return tf.concat([tf.reduce_mean(x[:, 1:], 1), x[:, 0]], 1)


def _vit_name(key: str) -> str:
    for dino, vit in _AS_IN_VIT.items():
        key = key.replace(f".{dino}.", f".{vit}.")
    return key.removeprefix("vit.").removeprefix("dinov2.")
