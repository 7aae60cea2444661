"""Load a pretrained backbone from its folder, as a function from images to features.

Only the config and the weights are read. No code in the folder is ever run.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from augviz.errors import DataError
from augviz.maths.xp import Tensor
from augviz.runtime.environment import has_bfloat16
from augviz.runtime.lazy import tf
from augviz.tuning.models.backbones import resnet, transformer
from augviz.tuning.options import IMAGENET

CONFIG, WEIGHTS, PREPROCESSING = "config.json", "model.safetensors", "preprocessor_config.json"
_PLAIN_RESNET = re.compile(r"(wide_)?resne(t|xt)\d+(_2|_\d+x\d+d)?")
_BATCH = 16

Network = Callable[[Tensor, dict[str, np.ndarray], dict[str, Any]], Tensor]


def architecture_of(name: str, folder: Path) -> tuple[Network, dict[str, Any]]:
    """Return the forward function and the config of the backbone in `folder`."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        kind = str(config.get("model_type") or config.get("architecture"))
    except (OSError, ValueError, AttributeError):
        raise DataError(f"The backbone {name} has no readable {CONFIG}.") from None
    if kind == "resnet" or _PLAIN_RESNET.fullmatch(kind):
        return resnet.features, config
    if kind in ("vit", "dinov2") and not config.get("use_swiglu_ffn"):
        return transformer.features, config
    raise DataError(
        f"The backbone {name} is a {kind[:40]}. augviz runs ResNet and ResNeXt as timm or "
        "Transformers save them, and Transformers' ViT and DINOv2."
    )


class Backbone:
    def __init__(self, name: str, folder: Path) -> None:
        from safetensors.numpy import load_file

        self.name, self.folder = name, folder
        network, config = architecture_of(name, folder)
        # bfloat16 is twice as fast where the CPU supports it, and the head's accuracy is the same.
        dtype = tf.bfloat16 if has_bfloat16() else tf.float32

        def run(images: Tensor) -> Tensor:
            values = (tf.cast(images, tf.float32) / 255 - mean) / std
            return network(tf.cast(values, dtype), weights, config)

        try:
            weights = {k: v.astype(np.float32) for k, v in load_file(folder / WEIGHTS).items()}
            stated = config.get("pretrained_cfg", {})
            if (folder / PREPROCESSING).is_file():
                stated = json.loads((folder / PREPROCESSING).read_bytes())
            mean, std = (
                np.array(stated.get(key) or stated.get(f"image_{key}") or usual, np.float32)
                for key, usual in zip(("mean", "std"), IMAGENET, strict=True)
            )
            self._run = tf.function(run, autograph=False)
            self._run.get_concrete_function(tf.TensorSpec([_BATCH, 224, 224, 3], tf.uint8))
        except Exception as error:  # a file can be wrong in any way
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            raise DataError(f"The backbone {name} does not load. {cause}") from None

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Return features [N, D] for uint8 images [N, H, W, 3]."""
        batches = (images[start : start + _BATCH] for start in range(0, len(images), _BATCH))
        padded = (np.resize(batch, (_BATCH, *batch.shape[1:])) for batch in batches)
        return np.concatenate([self._run(batch) for batch in padded])[: len(images)]
