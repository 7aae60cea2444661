"""Edit a policy's steps.

Each function returns a new, checked policy in which steps keep their ids.
"""

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from augviz.errors import PolicyError
from augviz.ops import OPS
from augviz.ops.drawn import ends
from augviz.ops.params import REQUIRED
from augviz.ops.registry import Values
from augviz.policy.policy import Policy, changed
from augviz.policy.steps import Step, walk, write_steps


def step_at(policy: Policy, key: str) -> Step:
    return next(step for step in walk(policy.steps) if step.key == key)


def with_values(policy: Policy, step: Step, **values: Any) -> Policy:
    """Set some of a step's keys. A value of None resets a key to its default."""

    def update(parent: Values, position: int) -> None:
        document = parent["steps"][position]
        document |= values
        for key in [key for key, value in values.items() if value is None]:
            del document[key]

    return _edit(policy, step, update)


def with_table(policy: Policy, step: Step, table: str) -> Policy:
    """Change a step's magnitude table, limiting its magnitude and ops to what the new table has."""
    assert step.op.tables
    new, values = step.op.tables[table], dict[str, Any](table=table)
    values["ops"] = [name for name in step.settings["ops"] or () if name in new.menu] or None
    if ends(step.settings["magnitude"])[1] > new.top:
        values["magnitude"] = new.top
    return with_values(policy, step, **values)


def with_step(
    policy: Policy, op: str, within: Step | None = None, **values: Any
) -> tuple[Policy, Step]:
    """Add a step with its suggested values, and return the new policy and the new step.

    The step goes last, or before mixup and CutMix. With `within`, it becomes a branch of that step.
    """
    siblings = within.branches if within else policy.steps
    step_id = next(f"{op}-{n}" for n in count(1) if all(s.id != f"{op}-{n}" for s in siblings))
    starts = {key: param.start for key, param in OPS[op].params.items()}
    starts = {key: value for key, value in starts.items() if value not in (None, REQUIRED)}
    document = {"op": op, **starts, **values, "id": step_id}

    def add_branch(parent: Values, position: int) -> None:
        own = parent["steps"][position]
        own["steps"].append(document)
        if own.get("weights"):
            own["weights"].append(sum(own["weights"]) / len(siblings))

    if within:
        policy = _edit(policy, within, add_branch)
        return policy, step_at(policy, within.key).branches[-1]
    place = len(siblings)
    if not OPS[op].partners:
        place = next((n for n, step in enumerate(siblings) if _has_a_mix(step)), place)
    steps = write_steps(siblings, all_ids=True)
    policy = changed(policy, steps=[*steps[:place], document, *steps[place:]])
    return policy, policy.steps[place]


def without_step(policy: Policy, step: Step) -> Policy:
    def remove(parent: Values, position: int) -> None:
        _rearrange(parent, [n for n in range(len(parent["steps"])) if n != position])

    return _edit(policy, step, remove)


def with_step_moved(policy: Policy, step: Step, by: int) -> Policy:
    def move(parent: Values, position: int) -> None:
        order = list(range(len(parent["steps"])))
        order.insert(max(0, position + by), order.pop(position))
        _rearrange(parent, order)

    return _edit(policy, step, move)


def without_mixes(policy: Policy) -> Policy:
    """Switch off the mixing steps. They stay in the policy, so that other steps keep their keys."""
    for step in walk(policy.steps):
        if step.op.partners:
            policy = with_values(policy, step, enabled=False)
    return policy


def with_only(policy: Policy, keys: Collection[str]) -> Policy:
    """Switch off every step whose key is not in `keys`.

    A key such as "2/rotate" makes step 2 run that one op of its menu on every image.

    A step that changes the size stays on, because later steps depend on that size.
    """
    entries = dict(key.partition("/")[::2] for key in keys)
    for step in policy.steps:
        if entry := entries.get(step.key):
            policy = with_values(policy, step, ops=[entry], num_layers=1, p=1)
        elif step.key not in entries and not step.resizes:
            policy = with_values(policy, step, enabled=False)
    return policy


def _has_a_mix(step: Step) -> bool:
    """Whether the step is or holds mixup or CutMix, even one that is off or has an alpha of 0."""
    return any(each.op.partners and each.concentration is not None for each in walk([step]))


def _rearrange(parent: Values, order: list[int]) -> None:
    """Keep only the steps at these positions, in this order. `weights` and `selected` follow."""
    for key in ("steps", "weights"):
        if parent.get(key):
            parent[key] = [parent[key][n] for n in order]
    if (selected := parent.pop("selected", None)) in order:
        parent["selected"] = order.index(selected)


def _edit(policy: Policy, step: Step, change: Callable[[Values, int], None]) -> Policy:
    """Edit the policy as JSON data. `change` gets the step's parent and its position there."""
    if not any((each.key, each.id) == (step.key, step.id) for each in walk(policy.steps)):
        raise PolicyError("That step is no longer in the policy.")
    root = parent = {"steps": write_steps(policy.steps, all_ids=True)}
    *around, position = (int(number) - 1 for number in step.key.split("."))
    for place in around:
        parent = parent["steps"][place]
    change(parent, position)
    return changed(policy, steps=root["steps"])
