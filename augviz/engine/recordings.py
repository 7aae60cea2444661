"""From a plan's second batch on, replay a recording of it, which skips nearly all the Python.

Only the Numba back end can do this. See `backends.numba.recording`.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from augviz.backends import Backend
from augviz.backends.images import Format
from augviz.engine.draws import DrawKeys, draw
from augviz.engine.plan import Plan, plan_for_sizes
from augviz.engine.run import Layers, Output, Run
from augviz.policy import Policy

_RECORDABLE = {"image", "mask", "valid"}
_BARE = Format(np.dtype(np.uint8), 3, (0, 255)), False, ("image", np.dtype(np.uint8))


def replay_batch(
    plan: Plan, backend: Backend, format: Format, layers: Layers, names: DrawKeys
) -> Any:
    """Return the `Output` for a batch without objects, or None if no recording can make it."""
    first = layers["image"]
    if backend.name != "numba" or not _RECORDABLE.issuperset(layers):
        return None
    is_listed = type(first) is list
    if is_listed and any(type(photo) is not np.ndarray for photo in first):
        return None
    key = format, is_listed, *[(name, own[0].dtype) for name, own in layers.items()]
    if key not in plan.recordings:  # most plans of a search or of the app are used only once
        plan.recordings[key] = False
        return None
    if plan.recordings[key] is False:
        plan.recordings[key] = _recorded(plan, backend, format, layers)
    if not (recording := plan.recordings[key]):
        return None
    types = (format.dtype if name == "image" else None for name in layers)
    made, shares = recording(list(map(_contiguous, layers.values(), types)), *names[:3])
    return Output(made, None, dict(zip(plan.mixes, shares, strict=True)))


def replay_unchecked(
    policy: Policy, images: np.ndarray, training: bool, seed: int, epoch: int
) -> Any:
    """Return the output for a plain uint8 RGB array if there is a recording for it, or else None.

    A recording exists only if a batch like this one has passed every check, so the checks are
    skipped. On a few small images they would take longer than the augmentation.
    """
    if images.ndim != 4 or images.shape[3] != 3 or images.dtype != np.uint8 or not images.size:
        return None
    if training and policy.views > 1:
        return None
    recording = _recordings(policy, images.shape[1:3], training).get(_BARE)
    if not recording or max(abs(seed), abs(epoch)) >= 2**63:
        return None
    ids = np.arange(len(images)) if len(images) > 1 else 0
    return recording([np.ascontiguousarray(images)], seed, epoch, ids)[0]["image"]


@lru_cache(maxsize=64)
def _recordings(policy: Policy, size: tuple[int, int], training: bool) -> dict[Any, Any]:
    return plan_for_sizes(policy, {size}, 3, training).recordings


def _recorded(plan: Plan, backend: Backend, format: Format, layers: Layers) -> Any:
    def work(given: Layers, seed: Any, epoch: Any, ids: Any, sizes: Any) -> Any:
        draws = draw(plan, DrawKeys(seed, epoch, ids), sizes)
        output = Run(plan, draws, backend, format).output(given, None)
        return output.layers, list(output.shares.values())

    if any(op.is_users or op.is_paired for op in plan.ops) or any(s.pastes for s in plan.steps):
        return None
    like = {name: own[:1] for name, own in layers.items()}
    like["image"] = _contiguous(like["image"], format.dtype)
    return backend.recorded(work, like, plan.fused_resize is not None)


def _contiguous(batch: Any, dtype: Any) -> Any:
    if type(batch) is list:
        return [np.ascontiguousarray(each, dtype) for each in batch]
    return np.ascontiguousarray(batch, dtype)
