"""Choose the sliders for the row above the grid.

The usual ones (Magnitude, Layers, Crop and so on) come first, if the policy has them. The policy's
most important other numbers fill the rest of the row.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any, NamedTuple

from augviz.interop.augmentations import Augmentation
from augviz.interop.messages import Number
from augviz.interop.own_pipeline import OwnPipeline
from augviz.ops.drawn import ends
from augviz.policy import Policy, Step
from augviz.policy.meanings import magnitude_meaning, mix_meaning
from augviz.sizes import Size
from augviz.tuning.probe.probe import ProbeResult
from augviz.tuning.probe.remedies import safe_span
from augviz.ui.shared.editor import ultralytics
from augviz.ui.shared.editor.controls import Control
from augviz.ui.shared.editor.outline import addresses, own_control, step_controls

_MOST = 5


class UsualSlider(NamedTuple):
    """A slider that is always shown if the policy has one of its ops."""

    label: str
    keys: Mapping[str, str]
    """Maps each op that the slider can control to the name of the parameter."""
    details: Callable[[Step, Size], dict[str, Any]]


def _magnitude(step: Step, size: Size) -> dict[str, Any]:
    assert step.table
    note = f"{step.settings['table']} table"
    if step.settings["table"] == "classic":
        note += ": posterize and solarize run backwards"
    scale = {"min": 0, "max": step.table.top, "step": 0.1, "isWide": True}
    return scale | {"meaning": magnitude_meaning(step, size), "note": note}


def _layers(step: Step, _: Size) -> dict[str, Any]:
    assert step.table
    layers, most = step.settings["num_layers"], "up to " if step.table.gate[0] < 1 else ""
    meaning = f"{most}{layers} of {len(step.offered)} ops an image" if layers else "off"
    return {"max": max(5, layers), "meaning": meaning}


def _crop(step: Step, _: Size) -> dict[str, Any]:
    key = _CROPS[step.op.name]
    scale = {"min": 0.01, "max": 1, "step": 0.01, "isPercent": True}
    return scale | {"value": list(ends(step.settings[key])), "meaning": f"of the {key} is kept"}


def _mix(step: Step, _: Size) -> dict[str, Any]:
    scale = {"min": 0, "max": max(8, step.settings["alpha"]), "step": 0.1}
    return scale | {"meaning": mix_meaning(step), "note": "" if step.op.blends else step.op.title}


_CROPS = {"crop": "side", "resized_crop": "area"}
_USUAL = (
    UsualSlider("Magnitude", {"rand_augment": "magnitude"}, _magnitude),
    UsualSlider("Layers", {"rand_augment": "num_layers"}, _layers),
    UsualSlider("Crop", _CROPS, _crop),
    UsualSlider(
        "Probability",
        dict.fromkeys(_CROPS, "p"),
        lambda *_: {"meaning": "of images are cropped"},
    ),
    UsualSlider("Mixup alpha", {"mixup": "alpha", "cutmix": "alpha"}, _mix),
)


def main_sliders(
    subject: Augmentation,
    size: Size,
    probed: ProbeResult | None,
    first: Set[str | None] = frozenset(),
) -> list[dict[str, Any]]:
    """Describe the main sliders, leaving out any that would not change the pictures.

    The strengths of the ops named in `first` come before all others. The browser keeps a slider's
    element for as long as its id stays the same.
    """
    if isinstance(subject, OwnPipeline):
        return [
            own_control(each).described()
            | {"label": subject.transforms[each.key].name, "meaning": each.name}
            | {"name": f"{subject.transforms[each.key].name}, {each.name}"}
            for each in _main_numbers(subject)
        ]
    if not first and (theirs := ultralytics.controls_of(subject)):
        return [
            each.described() | {"name": each.label, "meaning": each.help.removesuffix(".").lower()}
            for each in theirs[:_MOST]
        ]
    steps, sliders = _live_steps(subject), list[tuple[Step, Control]]()
    controls = {
        control.id: (step, control)
        for address, step in steps.items()
        for control in step_controls(address, step)
        if control.kind == "slider" and control.value
    }
    for id, (step, control) in list(controls.items()):
        if (
            step.op.name in first
            and _key(control) in step.neutral_values
            and len(control.value) > 1
        ):
            titled = _named(step, controls.pop(id)[1])
            words = {
                "meaning": ", in ".join(filter(None, (_key(control), control.details["unit"])))
            }
            sliders.append(
                (step, replace(titled, label=step.op.title, details=titled.details | words))
            )
    most = _MOST - bool(sliders)  # ranges take more room
    for usual in _USUAL:
        ids = (f"{at}:{usual.keys.get(step.op.name)}" for at, step in steps.items())
        if len(sliders) < most and (id := next((id for id in ids if id in controls), "")):
            step, control = controls.pop(id)
            details = control.details | usual.details(step, size) | {"isUsual": True, "unit": ""}
            sliders.append((step, replace(control, label=usual.label, details=details)))
    others = sorted(controls.values(), key=lambda pair: _rank(*pair))[: max(0, most - len(sliders))]
    sliders += [
        (step, _named(step, own)) for step, own in controls.values() if (step, own) in others
    ]
    return [control.described() | _safe(step, control, size, probed) for step, control in sliders]


def _live_steps(policy: Policy) -> dict[str, Step]:
    """Return the steps that can run, by address."""

    def live(steps: Any) -> Iterator[Step]:
        for step in (each for each in steps if each.enabled):
            yield step
            yield from live(step.open_branches)

    keys = {step.key for step in live(policy.steps)}
    return {address: step for address, step in addresses(policy.steps) if step.key in keys}


def _key(control: Control) -> str:
    return control.id.partition(":")[2]


def _rank(step: Step, control: Control) -> tuple[bool, ...]:
    """Return a sort key that dragging cannot change, so that no slider vanishes during a drag."""
    key = _key(control).partition(".")[0]
    is_minor = step.op.name == "central_crop" or (step.op.partners > 0 and key in ("x", "y"))
    is_set = key in step.written or (step.op.partners > 0 and key == "p")
    return (
        is_minor,
        not is_set,
        not (key in step.neutral_values or _key(control).endswith(".spread")),
    )


def _named(step: Step, control: Control) -> Control:
    words = " ".join(filter(None, (control.group, control.label.lower()))).capitalize()
    unit = control.details["unit"]
    details = {"name": f"{step.op.title}, {words.lower()}", "unit": ""}
    details["meaning"] = step.op.title + f" ({unit})" * bool(unit)
    return replace(control, label=words, details=control.details | details)


def _safe(step: Step, control: Control, size: Size, probed: ProbeResult | None) -> dict[str, Any]:
    """Return the slider's range in which the probe found no harm, if a probe has run."""
    return {"safe": safe_span(probed, step, _key(control), size)} if probed else {}


def _main_numbers(own: OwnPipeline) -> list[Number]:
    """Choose a user's pipeline's main numbers.

    Strengths that the author wrote are preferred, each from a different transform if possible.
    """

    def rank(number: Number) -> tuple[int, ...]:
        siblings = own.transforms[number.key].numbers
        amounts = [each.id for each in siblings if each.is_written and not is_size(each)]
        place = [*amounts, number.id].index(number.id)
        return (
            is_size(number),
            not number.is_written,
            number.name == "p",
            place,
            number.key.count("."),
        )

    def is_size(number: Number) -> bool:
        return number.name.startswith(("size", "height", "width"))

    idle = tuple(f"{key}." for key in own.loaded.profile.converters | own.edits.off)
    numbers = [each for each in own.numbers.values() if not f"{each.key}.".startswith(idle)]
    chosen = sorted(numbers, key=rank)[:_MOST]
    return [each for each in numbers if each in chosen]
