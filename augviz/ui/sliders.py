"""The main sliders: which number of the policy each one holds, and what it says it means."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from augviz.analysis.meanings import magnitude_meaning, mix_meaning
from augviz.errors import PolicyError, unknown
from augviz.ops.drawn import ends, middle
from augviz.ops.tables import TABLES
from augviz.policy import Policy, Step
from augviz.policy.editing import Place, with_values
from augviz.policy.policy import steps_of
from augviz.policy.steps import places
from augviz.sizes import Size


class _Binding(NamedTuple):
    keys: Mapping[str, str]
    """For each op that the slider can drive, its parameter. The first is the one to add."""
    thumbs: int = 1


_BINDINGS = {
    "magnitude": _Binding({"rand_augment": "magnitude"}),
    "layers": _Binding({"rand_augment": "num_layers"}),
    "crop": _Binding({"crop": "side", "resized_crop": "area"}, thumbs=2),
    "chance": _Binding({"crop": "p", "resized_crop": "p"}),
    "alpha": _Binding({"mixup": "alpha", "cutmix": "alpha"}),
}
ADDABLE = {next(iter(binding.keys)) for binding in _BINDINGS.values()}


def with_sliders(policy: Policy, positions: Mapping[str, Sequence[float]]) -> Policy:
    for name, thumbs in positions.items():
        if name not in _BINDINGS:
            raise PolicyError(f"There is an {unknown('slider', name, _BINDINGS)}")
        if found := _find(policy, name):
            place, step = found
            value = list(thumbs) if _BINDINGS[name].thumbs == 2 else thumbs[0]
            policy = with_values(policy, place, **{_BINDINGS[name].keys[step.op.name]: value})
    return policy


def describe(policy: Policy, size: Size) -> dict[str, dict[str, Any]]:
    """Each slider's state for the browser. One with nothing to drive names the op to add."""
    states: dict[str, dict[str, Any]] = {}
    for name, binding in _BINDINGS.items():
        if found := _find(policy, name):
            step = found[1]
            key = binding.keys[step.op.name]
            value = step.p if key == "p" else step.settings[key]
            thumbs = list(ends(value)) if binding.thumbs == 2 else [middle(value)]
            state = {"values": thumbs, **_scale_and_meaning(name, step, size)}
            states[name] = state | (
                {} if step.enabled else {"meaning": "this step is switched off"}
            )
        else:
            states[name] = {"add": next(iter(binding.keys))}
    return states


def _scale_and_meaning(name: str, step: Step, size: Size) -> dict[str, Any]:
    if name == "magnitude":
        table = step.settings["table"]
        note = f"{table} table" + ": posterize and solarize run backwards" * (table == "classic")
        return {"max": TABLES[table].top, "meaning": magnitude_meaning(step, size), "note": note}
    if name == "layers":
        layers, choices = step.settings["num_layers"], len(step.offered)
        most = "up to " * (TABLES[step.settings["table"]].gate[0] < 1)
        return {"meaning": f"{most}{layers} of {choices} ops an image" if layers else "off"}
    if name == "crop":
        return {"meaning": f"of the {_BINDINGS[name].keys[step.op.name]} is kept"}
    if name == "chance":
        return {"meaning": "of images are cropped"}
    return {"meaning": mix_meaning(step), "note": "CutMix" * (step.op.name == "cutmix")}


def _find(policy: Policy, name: str) -> tuple[Place, Step] | None:
    """The first step that the slider can drive, preferring one that is switched on."""
    found = [pair for pair in places(steps_of(policy)) if pair[1].op.name in _BINDINGS[name].keys]
    return min(found, key=lambda pair: not pair[1].enabled, default=None)
