"""List the steps and controls of a policy or a user's own pipeline, and apply changes to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from augviz.errors import PolicyError
from augviz.interop import messages
from augviz.interop.augmentations import Augmentation
from augviz.interop.own_pipeline import OwnPipeline
from augviz.ops.params import Number, Steps, Toggle, Weights
from augviz.policy import Policy, Step, editing
from augviz.policy.meanings import summary
from augviz.policy.policy import changed
from augviz.policy.settings import SETTINGS
from augviz.policy.steps import COMMON
from augviz.sizes import Size
from augviz.ui.shared.editor import ultralytics
from augviz.ui.shared.editor.controls import Control, controls_for

_GONE = "That step or setting is no longer in the policy."
_IN_EVALUATION = "At 0%, it acts only in evaluation. The grid shows training."
_WEIGHT = Number(0, 1e9, default=1, help="How often it is chosen, relative to other branches.")
_WHOLE_PHOTO = Toggle(help=SETTINGS["source_size"].help)


def addresses(steps: Sequence[Step], within: str = "") -> Iterator[tuple[str, Step]]:
    """Yield each step with its address, an identifier that stays the same when the step moves.

    The address is the step's id in hexadecimal, since an id may hold any character.
    """
    for step in steps:
        yield (address := within + step.id.encode(errors="replace").hex()), step
        yield from addresses(step.branches, f"{address}_")


def step_at(policy: Policy, address: str) -> Step:
    if not (step := dict(addresses(policy.steps)).get(address)):
        raise PolicyError(_GONE)
    return step


@lru_cache(maxsize=256)  # called on every frame of a drag, where only one step changes
def step_controls(address: str, step: Step) -> list[Control]:
    values, controls = step.settings | {"p": step.p}, list[Control]()
    params = {**step.op.params, "p": COMMON["p"]}
    if step.table and isinstance(magnitude := params["magnitude"], Number):
        params["magnitude"] = replace(magnitude, high=step.table.top, suggested=step.table.top / 2)
        values["ops"] = step.offered
    if step.branches and isinstance(selected := params["selected"], Number):
        params["selected"] = replace(selected, high=max(1, len(step.branches) - 1))
    for key, param in params.items():
        if isinstance(param, Weights):
            controls += _weights(f"{address}:{key}", step)
        elif param.matters(values) and not isinstance(param, Steps):
            controls += controls_for(f"{address}:{key}", param, values[key], tuple(step.menu))
    return controls


def setting_controls(policy: Policy, start: Size) -> list[Control]:
    """Return the controls for the policy's output settings.

    `start` is the size of the grid's images before the first step.
    """
    controls = list[Control]()
    for key in dict.fromkeys(["size", "views", *SETTINGS]):
        if key == "source_size":
            label, is_whole = "Steps see the whole photo", policy.source_size is None
            (switch,) = controls_for(f":{key}.whole", _WHOLE_PHOTO, is_whole, label=label)
            controls.append(switch.within(lambda is_on: "native" if is_on else list(start)))
        if not (key in ("source_size", "geometry_first") and not getattr(policy, key)):
            controls += controls_for(f":{key}", SETTINGS[key], getattr(policy, key))
    return controls


def own_control(number: messages.Number) -> Control:
    scale = {"min": number.low, "max": number.high, "step": number.step}
    details = scale | {"low": number.low, "high": number.high}
    return Control(number.id, number.name, "slider", list(number.ends), details=details)


def with_controls(subject: Augmentation, values: Mapping[str, Any], start: Size) -> Augmentation:
    """Return the subject with the controls' new values. `values` maps control ids to values."""
    for id, given in values.items():
        if isinstance(subject, Policy):
            subject = _with_control(subject, id, given, start)
        elif isinstance(given, bool):
            subject = subject.switched(id.partition(":")[0], given)
        elif isinstance(given, list) and given and not any(isinstance(n, str) for n in given):
            subject = subject.with_numbers({id: given})
    return subject


def alone(subject: Augmentation, address: str) -> Augmentation:
    """Return the subject with only this step switched on, or unchanged if it has no such step."""
    if isinstance(subject, OwnPipeline):
        for key in subject.transforms if address in subject.transforms else ():
            is_related = f"{key}.".startswith(f"{address}.") or address.startswith(f"{key}.")
            if key not in subject.loaded.profile.converters:
                subject = subject.switched(key, is_related)
        return subject
    if not (step := dict(addresses(subject.steps)).get(address)):
        return subject
    places = step.key.split(".")
    policy = editing.with_only(subject, places[:1])
    for depth in range(1, len(places) + 1):
        chosen = {"selected": int(places[depth]) - 1} if depth < len(places) else {}
        around = editing.step_at(policy, ".".join(places[:depth]))
        policy = editing.with_values(policy, around, enabled=True, **chosen)
    return policy


def steps_of(subject: Augmentation) -> list[dict[str, Any]]:
    """Describe each step for steps.js. A step is followed by its branches."""
    if isinstance(subject, OwnPipeline):
        return [_own_step(subject, transform) for transform in subject.transforms.values()]
    return [
        {
            "address": address,
            "key": step.key,
            "title": step.op.title,
            "summary": summary(step),
            "help": step.op.help,
            "note": _IN_EVALUATION if step.p == 0 and step.op.evaluation else "",
            "isOn": step.enabled,
            "takesBranches": bool(step.branches),
            "controls": [each.described() for each in step_controls(address, step)],
        }
        for address, step in addresses(subject.steps)
    ]


def _own_step(own: OwnPipeline, transform: messages.Transform) -> dict[str, Any]:
    is_converter = transform.key in own.loaded.profile.converters
    is_own_code = transform.key in own.loaded.profile.own_code
    numbers = [] if is_converter else [own.numbers[each.id] for each in transform.numbers]
    written = (f"{each.name} {each.words}" for each in numbers if each.is_written)
    summary = (
        "the rest of your code"
        if is_own_code
        else "only converts, so it always runs" * is_converter
    )
    return {
        "address": transform.key,
        "key": transform.key,
        "title": transform.name,
        "summary": summary or ", ".join(written),
        "help": transform.help,
        "isOn": transform.key not in own.edits.off,
        "isFixed": is_converter or is_own_code,
        "controls": [own_control(each).described() for each in numbers],
    }


def _weights(id: str, step: Step) -> Iterator[Control]:
    weights = list(step.settings["weights"] or [1] * len(step.branches))

    def with_weight(place: int, new: Any) -> Any:
        return [*weights[:place], new, *weights[place + 1 :]]

    for place, branch in enumerate(step.branches):
        label = f"How often {branch.op.title}"
        (control,) = controls_for(f"{id}.{place}", _WEIGHT, weights[place], label=label)
        yield control.within(partial(with_weight, place))


def _with_control(policy: Policy, id: str, given: Any, start: Size) -> Policy:
    address, _, name = id.partition(":")
    if address == ultralytics.ADDRESS:
        return ultralytics.with_control(policy, name, given)
    step, key = step_at(policy, address) if address else None, name.partition(".")[0]
    if step and key == "enabled":
        return editing.with_values(policy, step, enabled=None if given is True else given)
    controls = step_controls(address, step) if step else setting_controls(policy, start)
    if not (control := next((each for each in controls if each.id == id), None)):
        raise PolicyError(_GONE)
    value = control.to_value(given)
    if not step:
        return changed(policy, **_dependent_settings(policy, key, value, start), **{key: value})
    if key == "table" and step.op.tables and str(value) in step.op.tables:
        return editing.with_table(policy, step, value)
    return editing.with_values(policy, step, **{key: value})


def _dependent_settings(policy: Policy, key: str, value: Any, start: Size) -> dict[str, Any]:
    """Return the other settings that must change when `key` is set to `value`."""
    if key == "source_size" and value == "native":
        return {"size": list(policy.output_size(start))}
    exclusive = {"normalize": "output_range", "output_range": "normalize"}.get(key)
    return {exclusive: None} if exclusive and value else {}
