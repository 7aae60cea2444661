"""Compile the Numba back end's kernels before any job needs them, by running every op once.

This covers colour images in uint8 and in floats, and their labels. For other numbers of channels,
a few small kernels compile on their first use.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from augviz.backends import NUMBA
from augviz.backends.images import Format
from augviz.backends.numba import compiling
from augviz.backends.numba.planes import channels_first
from augviz.engine.apply import Augmenter, all_ones
from augviz.engine.draws import DrawKeys, draw
from augviz.engine.labels.spatial import FLOW, FRAME_B
from augviz.engine.plan import plan_for
from augviz.engine.run import Run
from augviz.errors import DataError, PolicyError
from augviz.ops import OPS
from augviz.ops.registry import Values
from augviz.policy import Policy
from augviz.policy.examples import SIDE, usual
from augviz.policy.settings import IMAGENET

_ROWS, _SIDE = 64, 24
"""There are enough rows that every op of a table is drawn at least once."""
_VARIANTS: dict[str, list[Values]] = {
    "median_blur": [{"radius": radius} for radius in range(1, 5)],
    "flow_pair": [{"size": [8, 8]}],
    "resize": [{}, {"method": "nearest"}, {"antialias": False}],
}
"""Settings that make an op use another kernel, or that it needs on such small images."""


def are_compiled() -> bool:
    return compiling.marker().exists()


def compile_all(share: int = 0, shares: int = 1) -> None:
    """Compile the kernels. To split the work, each of `shares` processes passes its own `share`."""
    for use in [*uses(), *uses(np.float32)][share::shares]:
        use()
    if shares == 1 and compiling.is_cache_usable():
        with suppress(OSError):
            compiling.marker().mkdir(exist_ok=True)


def uses(dtype: Any = np.uint8) -> Iterator[Callable[[], None]]:
    """Yield functions that each load some kernels into this process, compiling them if needed."""
    yield partial(_run, dtype, [], normalize=IMAGENET)
    yield partial(_run, dtype, [], output_range=[0, 1])
    for op in OPS.values():
        for variant in [] if op.is_users else _VARIANTS.get(op.name, [{}]):
            yield partial(_run, dtype, [usual(op) | variant])


def load_kernels_of(policy: Policy, training: bool) -> None:
    """Load the kernels that a policy needs for 8-bit colour photos.

    Errors are ignored here. They are raised later, when the policy runs on real photos.
    """
    if policy.users_ops:  # they may start threads, which no fork survives
        return
    channels_first(np.zeros((1, 1, 1, 3), np.uint8))
    side = _SIDE if policy.start_size else SIDE
    for _ in range(2):  # the second run is recorded, which visits every branch
        with suppress(DataError, PolicyError), warnings.catch_warnings(action="ignore"):
            Augmenter(policy, NUMBA, training)({"images": [np.zeros((side, side, 3), np.uint8)]}, 0)


def _run(dtype: Any, steps: list[Values], **settings: Any) -> None:
    size = [_SIDE // 2] * 2
    policy = Policy.preset("none", steps=steps, size=size, source_size=size, **settings)
    images = np.zeros((_ROWS, _SIDE, _SIDE, 3), dtype)
    plan = plan_for(policy, None, 3)
    names = DrawKeys(np.int64(0), np.int64(0), np.arange(_ROWS))
    draws = draw(plan, names, np.full((_ROWS, 2), float(_SIDE)))
    run = Run(plan, draws, NUMBA, Format(images.dtype, 3, (0, 255)))
    maps = [("mask", np.uint8), ("mask", np.int32), ("valid", np.uint8), ("coverage", np.float32)]
    run.output({"image": images}, None)
    for name, own in () if policy.needs or dtype != np.uint8 else maps:
        run.output({"image": images, name: all_ones(images, own)}, None)
    load_kernels_of(policy, True)
    if policy.paired_steps:
        flow = np.zeros((*images.shape[:3], 2), np.float32)
        Augmenter(policy, NUMBA)({"images": images, FRAME_B: images, FLOW: flow}, seed=0)
