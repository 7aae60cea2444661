"""Edits to a policy's steps. Each returns a new, checked policy and keeps every step's id."""

from collections.abc import Callable
from itertools import count
from typing import Any

from augviz.errors import PolicyError
from augviz.ops import OPS
from augviz.ops.drawn import ends
from augviz.ops.params import REQUIRED
from augviz.ops.registry import Values
from augviz.ops.tables import TABLES
from augviz.policy.policy import Policy, changed, steps_of
from augviz.policy.steps import Step, write_steps

Place = tuple[str, ...]
"""The ids that lead to a step: those of the steps around it, then its own."""


def step_at(policy: Policy, place: Place) -> Step | None:
    step, steps = None, steps_of(policy)
    for step_id in place:
        step = next((step for step in steps if step.id == step_id), None)
        steps = step.branches if step else ()
    return step


def with_values(policy: Policy, place: Place, **values: Any) -> Policy:
    """Set a step's keys. None returns a key to its default."""

    def update(parent: Values) -> None:
        step = parent["steps"][_position(parent, place[-1])]
        step |= values
        for key in [key for key, value in values.items() if value is None]:
            del step[key]

    return _edit(policy, place[:-1], update)


def with_table(policy: Policy, place: Place, table: str) -> Policy:
    """Change RandAugment's table, holding its magnitude and ops to what the new one has."""
    step, new = step_at(policy, place), TABLES[table]
    values: Values = {"table": table}
    if step:
        values["ops"] = [name for name in step.settings["ops"] or () if name in new.menu] or None
        if ends(step.settings["magnitude"])[1] > new.top:
            values["magnitude"] = new.top
    return with_values(policy, place, **values)


def with_step(policy: Policy, op: str, within: Place = (), **values: Any) -> tuple[Policy, Place]:
    """Add a step at its suggested values, last but for any mix. Also returns its place."""
    parent_step = step_at(policy, within)
    siblings = parent_step.branches if parent_step else steps_of(policy)
    step_id = next(f"{op}-{n}" for n in count(1) if all(s.id != f"{op}-{n}" for s in siblings))
    starts = {key: param.start for key, param in OPS[op].params.items()}
    document = {key: value for key, value in starts.items() if value not in (None, REQUIRED)}
    mixes = (n for n, step in enumerate(siblings) if step.mixes and not within)
    position = len(siblings) if "alpha" in starts else next(mixes, len(siblings))

    def insert(parent: Values) -> None:
        parent["steps"].insert(position, {"op": op, **document, **values, "id": step_id})
        if parent.get("weights"):
            parent["weights"].append(sum(parent["weights"]) / len(siblings))

    return _edit(policy, within, insert), (*within, step_id)


def without_step(policy: Policy, place: Place) -> Policy:
    def remove(parent: Values) -> None:
        gone = _position(parent, place[-1])
        _rearrange(parent, [n for n in range(len(parent["steps"])) if n != gone])

    return _edit(policy, place[:-1], remove)


def with_step_moved(policy: Policy, place: Place, by: int) -> Policy:
    def move(parent: Values) -> None:
        order, position = list(range(len(parent["steps"]))), _position(parent, place[-1])
        order.insert(max(0, position + by), order.pop(position))
        _rearrange(parent, order)

    return _edit(policy, place[:-1], move)


def _rearrange(parent: Values, order: list[int]) -> None:
    """Keep the given steps in the given order. Weights and the selected branch follow."""
    for key in ("steps", "weights"):
        if parent.get(key):
            parent[key] = [parent[key][n] for n in order]
    if (selected := parent.pop("selected", None)) in order:
        parent["selected"] = order.index(selected)


def _edit(policy: Policy, within: Place, change: Callable[[Values], None]) -> Policy:
    root = parent = {"steps": write_steps(steps_of(policy), all_ids=True)}
    for step_id in within:
        parent = parent["steps"][_position(parent, step_id)]
    change(parent)
    return changed(policy, steps=root["steps"])


def _position(parent: Values, step_id: str) -> int:
    for position, step in enumerate(parent["steps"]):
        if step["id"] == step_id:
            return position
    raise PolicyError("That step is no longer in the policy.")
