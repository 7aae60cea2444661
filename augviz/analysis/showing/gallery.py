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
    found: dict[object, tuple[np.ndarray, str, str]] = {}
    for number, (label, share) in enumerate(STRENGTHS.items()):
        policy = _among_its_like(at_strength(strong, share) if is_graded else strong)
        view = View(seed, 0 if is_graded else number, 1, focus, for_audience=not is_graded)
        page = Page(policy, collection, view)
        images, (caption,), *_ = page.augment()
        label = label if is_graded else f"Draw {number + 1}"
        found[label if is_graded else images.tobytes()] = images[0], label, caption
    pictures, labels, captions = zip(*found.values(), strict=True)
    return Exhibit(
        page.before[0], np.stack(pictures), [*labels] if labels[1:] else ["Applied"], [*captions]
    )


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
