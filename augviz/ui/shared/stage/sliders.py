"""The main sliders: how each looks, which number of the policy it holds, and what that means."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from augviz.data.collection import Collection
from augviz.errors import PolicyError, unknown
from augviz.interop.messages import Number
from augviz.interop.own import OwnPipeline
from augviz.interop.subjects import Subject
from augviz.ops import Op
from augviz.ops.drawn import Drawn, ends, middle
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy, Step
from augviz.policy.editing import with_values
from augviz.policy.meanings import magnitude_meaning, mix_meaning
from augviz.policy.steps import walk
from augviz.policy.words import plain_key
from augviz.sizes import Size
from augviz.tuning.probe import Probed
from augviz.tuning.remedies import safe_span
from augviz.ui.shared.runs import probed_of

State = dict[str, Any]


class Scale(NamedTuple):
    """What the browser builds a slider from."""

    label: str
    max: float
    step: float
    format: Literal["tenths", "plain", "percent"]
    offer: str
    """The words of the button that adds its op."""
    min: float = 0
    thumbs: tuple[str, ...] = ("",)


class Slider(NamedTuple):
    scale: Scale
    keys: Mapping[str, str]
    """For each op that it can drive, that op's parameter. The first is the one to add."""
    describe: Callable[[Step, Size], State]


def _magnitude(step: Step, size: Size) -> State:
    assert step.table
    note = f"{step.settings['table']} table"
    if step.settings["table"] == "classic":
        note += ": posterize and solarize run backwards"
    return {"max": step.table.top, "meaning": magnitude_meaning(step, size), "note": note}


def _layers(step: Step, _: Size) -> State:
    assert step.table
    layers, most = step.settings["num_layers"], "up to " if step.table.gate[0] < 1 else ""
    return {"meaning": f"{most}{layers} of {len(step.offered)} ops an image" if layers else "off"}


def _mix(step: Step, _: Size) -> State:
    return {"meaning": mix_meaning(step), "note": "" if step.op.blends else step.op.title}


_CROPS = {"crop": "side", "resized_crop": "area"}
SLIDERS = {
    "magnitude": Slider(
        Scale("Magnitude", 10, 0.1, "tenths", "Add RandAugment"),
        {"rand_augment": "magnitude"},
        _magnitude,
    ),
    "layers": Slider(
        Scale("Layers", 5, 1, "plain", "Add RandAugment"), {"rand_augment": "num_layers"}, _layers
    ),
    "crop": Slider(
        Scale(
            "Crop", 1, 0.01, "percent", "Add a crop", 0.01, ("smallest window", "largest window")
        ),
        _CROPS,
        lambda step, _: {"meaning": f"of the {_CROPS[step.op.name]} is kept"},
    ),
    "chance": Slider(
        Scale("Probability", 1, 0.01, "percent", "Add a crop"),
        dict.fromkeys(_CROPS, "p"),
        lambda *_: {"meaning": "of images are cropped"},
    ),
    "alpha": Slider(
        Scale("Mixup alpha", 8, 0.1, "tenths", "Add mixup"),
        {"mixup": "alpha", "cutmix": "alpha"},
        _mix,
    ),
}
ADDABLE = {next(iter(slider.keys)) for slider in SLIDERS.values()}


def scales_of(subject: Subject) -> dict[str, Scale]:
    if isinstance(subject, Policy):
        return {name: slider.scale for name, slider in _sliders_of(subject).items()}
    return {
        each.id: _scale_of(each, subject.transforms[each.key].name) for each in _featured(subject)
    }


def with_sliders(subject: Subject, positions: Mapping[str, Sequence[float]]) -> Subject:
    if isinstance(subject, OwnPipeline):
        return subject.with_numbers(positions)
    policy, sliders = subject, _sliders_of(subject)
    for name, thumbs in positions.items():
        if not (slider := sliders.get(name)):
            raise PolicyError(f"There is an {unknown('slider', name, sliders)}")
        if step := _driven(policy, slider):
            value = list(thumbs) if len(slider.scale.thumbs) == 2 else thumbs[0]
            policy = with_values(policy, step, **{slider.keys[step.op.name]: value})
    return policy


def describe(subject: Subject, collection: Collection) -> dict[str, State]:
    """Each slider's state for the browser. One with nothing to drive names the op to add."""
    if isinstance(subject, OwnPipeline):
        return {
            each.id: {
                "values": each.ends,
                "max": each.high,
                "meaning": f"{each.name}, at step {each.key}",
            }
            for each in _featured(subject)
        }
    size = working_size(subject, collection)
    return {
        name: _state(slider, _driven(subject, slider), size, probed_of(collection))
        for name, slider in _sliders_of(subject).items()
    }


def _sliders_of(policy: Policy) -> dict[str, Slider]:
    """The usual ones, then one for each parameter of a user's own ops."""
    ops = (step.op for step in walk(policy.steps) if step.op.is_users)
    own = {f"{op.name}:{key}": _users_slider(op, key) for op in ops for key in op.params}
    return SLIDERS | own


def _users_slider(op: Op, key: str) -> Slider:
    param = op.params[key]
    assert isinstance(param, Drawn)
    step = 1 if param.whole else 10 ** math.floor(math.log10((param.high - param.low) / 100))
    scale = Scale(
        op.title, param.high, step, "plain", "", param.low, (f"least {key}", f"most {key}")
    )
    meaning = plain_key(key) + (f" ({param.unit})" if param.unit else "")
    return Slider(scale, {op.name: key}, lambda *_: {"meaning": meaning})


def _scale_of(number: Number, label: str) -> Scale:
    name = number.name
    thumbs = (f"least {name}", f"most {name}") if number.ends[1:] else (name,)
    return Scale(label, number.high, number.step, "plain", "", number.low, thumbs)


def _featured(own: OwnPipeline) -> list[Number]:
    """As many as a policy has: amounts that the author set, each of another step if possible."""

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

    converters = own.loaded.habits.converters
    numbers = [each for each in own.numbers.values() if each.key not in converters]
    chosen = sorted(numbers, key=rank)[: len(SLIDERS)]
    return [each for each in numbers if each in chosen]


def _state(slider: Slider, step: Step | None, size: Size, probed: Probed | None) -> State:
    if step is None:
        return {"add": next(iter(slider.keys))}
    value = (step.settings | {"p": step.p})[slider.keys[step.op.name]]
    thumbs = list(ends(value)) if len(slider.scale.thumbs) == 2 else [middle(value)]
    state = {"values": thumbs, **slider.describe(step, size)}
    if probed and (safe := safe_span(probed, step, slider.keys[step.op.name], size)):
        state["safe"] = safe
    return state if step.enabled else state | {"meaning": "this step is switched off"}


def _driven(policy: Policy, slider: Slider) -> Step | None:
    """The first step that it can drive, preferring one that is switched on."""
    steps = (step for step in walk(policy.steps) if step.op.name in slider.keys)
    return min(steps, key=lambda step: not step.enabled, default=None)
