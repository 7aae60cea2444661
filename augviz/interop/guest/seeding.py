"""Hold every source of randomness that a transform is likely to draw from."""

import random
import sys
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import numpy as np


def seed_of(*names: object) -> int:
    return int.from_bytes(blake2b(repr(names).encode(), digest_size=4).digest()) >> 1


def generators_among(values: Iterable[Any]) -> list[Any]:
    kinds: tuple[type, ...] = (random.Random, np.random.RandomState, np.random.Generator)
    if torch := sys.modules.get("torch"):
        kinds += (torch.Generator,)
    return [each for each in values if isinstance(each, kinds)]


def hold(seed: int, generators: Iterable[Any]) -> None:
    """Seed the global generators, and these. No two get the same numbers."""
    shared = [random, np.random]
    if torch := sys.modules.get("torch"):
        shared.append(torch.default_generator)
    for number, each in enumerate([*shared, *generators]):
        own = seed_of(seed, number)
        if isinstance(each, np.random.Generator):
            each.bit_generator.state = type(each.bit_generator)(own).state
        else:
            getattr(each, "manual_seed", each.seed)(own)
    if cv2 := sys.modules.get("cv2"):
        cv2.setRNGSeed(seed)


def hold_tensorflow(seed: int, transform: Any) -> None:
    if "tensorflow" not in sys.modules:
        return
    variables = getattr(transform, "variables", [])
    states = [each for each in variables if "seed_generator" in each.name]
    for number, state in enumerate(states):
        state.assign([seed_of(seed, number), 0])
    # This clears TensorFlow's caches, so Keras's own layers are spared it.
    if not type(transform).__module__.startswith("keras.") or hasattr(transform, "function"):
        sys.modules["tensorflow"].keras.utils.set_random_seed(seed)
