"""Short phrases that say what a step's numbers mean, such as "rotate ±27°" for a magnitude."""

import math
from collections.abc import Iterator

from augviz.ops import Canvas
from augviz.ops.coefficients import Coefficients, Schedule
from augviz.ops.drawn import Distribution, middle
from augviz.ops.params import Choice, Dimensions, Number, Param, quantiles
from augviz.ops.registry import Values, call
from augviz.policy import Step
from augviz.sizes import Size
from augviz.text import counted

_JARGON = ("posterize", "solarize")


def magnitude_meaning(step: Step, size: Size, for_audience: bool = False) -> str:
    """Say what a RandAugment step's magnitude means in degrees, bits and so on."""
    settings, table = step.settings, step.table
    assert table
    m = middle(settings["magnitude"]) / table.top
    if m == 0 and table.rests_at_zero:
        return "nothing changes"
    context = settings | {"m": m, "sign": 1, "canvas": Canvas(size)}
    phrases: dict[str, str] = {}
    for entry in map(step.menu.__getitem__, step.offered):
        values = {key: float(value) for key, value in call(entry.values, context).items()}
        if strength := _strength(entry.op, values, signed=settings["table"] != "classic"):
            phrases.setdefault(*strength)
    order = ("rotate", "posterize", "translate", "blend", "shear", "solarize")
    if for_audience:
        phrases = {key: words for key, words in phrases.items() if key not in _JARGON}
    ranked = sorted(phrases, key=lambda key: order.index(key) if key in order else len(order))
    return ", ".join(phrases[key] for key in ranked) or "these ops have no strength"


def _strength(op: str | None, values: Values, signed: bool) -> tuple[str, str] | None:
    match op, values:
        case "rotate", {"degrees": degrees}:
            return op, f"rotate ±{degrees:.3g}°"
        case "translate", {"x": x, "y": y}:
            return op, f"shift ±{x + y:.0%}"
        case "shear", {"x": x, "y": y}:
            return op, f"slant ±{math.degrees(math.atan(x + y)):.0f}°"
        case "posterize", {"bits": bits}:
            return op, counted(round(bits), "bit")
        case "solarize", {"threshold": threshold}:
            return op, f"solarize above {threshold:.0f}"
        case "solarize_add", {"addition": addition}:
            return op, f"shadows +{addition:.0f}"
        case "cutout", {"side": side}:
            return op, f"cutout {side:.0%}"
        case _, {"factor": factor}:
            return "blend", f"colour ±{factor - 1:.0%}" if signed else f"colour {factor - 1:+.0%}"
    return None


def mix_meaning(step: Step) -> str:
    """Say what a mixing step's alpha means, as the shares of a typical blend."""
    if not step.concentration:
        return "off"
    beta = quantiles(step.concentration)[0]
    larger = round(100 * beta[len(beta) * 3 // 4])
    return f"a typical blend is {larger}% + {100 - larger}%"


def summary(step: Step) -> str:
    """Return a step's settings as one short line."""
    parts = list(_settings_in_words(step))
    if step.p == 0 and step.op.evaluation:
        parts.append("in evaluation only")
    elif step.p < 1:
        parts.append(f"p {step.p:g}")
    return ", ".join(parts)


def _settings_in_words(step: Step) -> Iterator[str]:
    """Yield a phrase for each setting that the author gave, except neutral or default values."""
    for key, value in step.items:
        param = step.op.params[key]
        neutral = param.neutral if isinstance(param, Number) else None
        unremarkable = param.default if neutral is None else neutral
        if key not in step.written or value is None:
            continue
        if isinstance(param, Choice):
            yield value
        elif isinstance(param, Coefficients):
            yield f"{len(value.model_fields_set)} draws for {key.upper()}"
        elif isinstance(param, Schedule):
            yield f"{key[-1].upper()}'s spread ×{value[1]:g} to ×{value[2]:g}"
        elif value != unremarkable:
            yield f"{key.removeprefix('num_').replace('_', ' ')} {_value_in_words(param, value)}"


def _value_in_words(param: Param, value: object) -> str:
    if isinstance(value, Distribution):
        return f"{value.rand_type.partition('_')[0]} around {middle(value):.3g}"
    if isinstance(value, tuple):
        items = [_value_in_words(param, item) for item in value]
        if isinstance(param, Number):
            return " to ".join(dict.fromkeys(items))
        return ("×" if isinstance(param, Dimensions) else " ").join(items)
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
