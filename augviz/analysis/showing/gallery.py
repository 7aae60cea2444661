"""Every op of the registry on one picture, at three strengths."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from augviz.analysis.preview import Page, View
from augviz.data.collection import Collection
from augviz.ops import OPS, Kind, Op
from augviz.ops.drawn import ends
from augviz.ops.params import REQUIRED, Number
from augviz.ops.registry import Values
from augviz.policy import Policy
from augviz.policy.policy import steps_of
from augviz.policy.steps import write_steps
from augviz.policy.strength import at_strength, dials

SIDE = 224
"""For every visitor and policy, so that each op compiles once."""
STRENGTHS = {"Mild": 1 / 3, "Medium": 2 / 3, "Strong": 1}
_SIZES = {"resize": (126, SIDE), "pad": (256, 288)}
_CROP = (160, 192)
_DRAWS = 8


class Exhibit(NamedTuple):
    source: np.ndarray
    images: np.ndarray
    labels: list[str]
    captions: list[str]


def exhibit(op: Op, collection: Collection, seed: int, focus: int) -> Exhibit:
    """An op with no strength is shown in three draws, or once if they are all the same."""
    strong = _policy([_at_full(op)])
    (step,) = steps_of(strong)
    is_graded = bool(dials(step) or op.is_paired)
    view = View(seed, 0, _DRAWS, focus, for_audience=True)
    policies = (
        [at_strength(strong, share) for share in STRENGTHS.values()] if is_graded else [strong]
    )
    pages = [Page(_among_its_like(policy), collection, view) for policy in policies]
    source, runs = pages[0].before[0], [page.augment() for page in pages]
    if is_graded:  # the draw in which strength tells most
        growth = _distances(runs[-1].images, source) - _distances(runs[0].images, source)
        picks, labels = [(run, int(growth.argmax())) for run in runs], [*STRENGTHS]
    else:
        (run,) = runs
        plainest_last = np.argsort(-_distances(run.images, source), kind="stable")
        distinct = {run.images[draw].tobytes(): int(draw) for draw in plainest_last}
        picks = [(run, draw) for draw in [*distinct.values()][: len(STRENGTHS)]]
        labels = [f"Draw {n + 1}" for n in range(len(picks))] if picks[1:] else ["Applied"]
    images = np.stack([run.images[draw] for run, draw in picks])
    captions = [run.captions[draw] for run, draw in picks]
    return Exhibit(
        source, images, labels, captions if len(set(captions)) > 1 else [""] * len(picks)
    )


def _distances(images: np.ndarray, source: np.ndarray) -> np.ndarray:
    if images.shape[1:] != source.shape:
        return np.zeros(len(images))
    return np.abs(images.astype(np.int16) - source).mean(axis=(1, 2, 3))


def _policy(steps: list[Values]) -> Policy:
    return Policy.preset("none", steps=steps, source_size=[SIDE, SIDE])


def _at_full(op: Op) -> Values:
    values = {key: param.start for key, param in op.params.items() if param.start is not None}
    if values.get("size") and op.params["size"].default is REQUIRED:
        values["size"] = _SIZES.get(op.name, _CROP)
    (step,) = steps_of(_policy([{"op": op.name, **values}]))
    for key, rest in dials(step).items():
        param = op.params[key]
        assert isinstance(param, Number)
        furthest = max(ends(step.settings[key])[::-1], key=lambda end: round(abs(end - rest), 6))
        # Twice the usual, but short of a bound, where most ops leave nothing to see.
        low, high = (rest + 0.85 * (bound - rest) for bound in (param.low, param.high))
        far = min(max(2 * furthest - rest, low), high)
        values[key] = round(far) if param.whole else far
    return {"op": op.name, **values}


def _among_its_like(alone: Policy) -> Policy:
    """As the chosen branch among its family, so that the family compiles once."""
    (step,) = steps_of(alone)
    family = list(_simple_ops(step.op.family))
    if step.op not in family:
        return alone
    (own,) = write_steps([step])
    branches = [own if op is step.op else _at_full(op) for op in family]
    return _policy([{"op": "one_of", "steps": branches, "selected": family.index(step.op)}])


def _simple_ops(family: str) -> Iterator[Op]:
    for op in OPS.values():
        if op.family == family and not op.resizes and op.kind is not Kind.CHOICE:
            yield op
