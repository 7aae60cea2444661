"""Propose edits to a policy: switch off or cap the steps that a probe found harmful."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from augviz.ops import OPS, Canvas, Kind
from augviz.ops.drawn import Distribution, ends
from augviz.ops.magnitude_tables import TABLES
from augviz.ops.registry import Values, call
from augviz.policy import Policy, Step
from augviz.policy.editing import step_at, with_values, without_mixes
from augviz.policy.examples import SIDE
from augviz.policy.scaling import rescaled
from augviz.policy.steps import acting, walk
from augviz.sizes import Size
from augviz.text import listed
from augviz.tuning.probe.probe import (
    OWN,
    Measurement,
    ProbeResult,
    briefly,
    stands_alone,
    values_of,
)
from augviz.tuning.probe.verdicts import HARMFUL, HARMLESS, LEARNABLE, SUSPECT

Limits = dict[str, tuple[float, float]]
_HARMS = HARMFUL, SUSPECT
_COSTLY_BELOW, _COSTLY_IF_LEARNABLE_BELOW = 0.75, 0.5
"""A step that keeps less of the score than this gets a remedy, even if no harm is proven."""
_BEYOND_FRAMING = 0.8
"""A step is blamed only if it keeps less than this share of what the policy's crop alone keeps."""


class Remedy(NamedTuple):
    """An edit that switches off or weakens one step. `words` is its label for a button."""

    words: str
    change: Callable[[Policy], Policy]
    step: Step
    verdict: str
    reason: str

    @property
    def is_needed(self) -> bool:
        """Whether the step harms the labels, or may. Otherwise it only lowers the judge's score."""
        return self.verdict in _HARMS


def remedies(probed: ProbeResult, policy: Policy, size: Size) -> list[Remedy]:
    """Return the remedies, the needed ones first. `size` is the image size before the steps."""
    found: list[Remedy] = []
    for step in acting(policy.steps):
        if step.table:
            found += _for_table(probed, step, size)
        elif step.op.kind is not Kind.CHOICE:
            found += _for_step(probed, policy, step, size)
    for step in policy.steps:
        if not any(remedy.step in walk([step]) for remedy in found):
            found += _for_step_as_set(probed, policy, step, size)
    if not any(remedy.is_needed for remedy in found):
        for remedy in _for_steps_together(probed, policy):
            found = [remedy, *(each for each in found if each.step != remedy.step)]
    return sorted(found, key=lambda remedy: (remedy.verdict != HARMFUL, not remedy.is_needed))


def safe_span(probed: ProbeResult, step: Step, key: str, size: Size) -> tuple[float, float] | None:
    """Return the range of a step's parameter that was measured to be safe, or None if unknown."""
    if not probed.is_of_classes or not probed.clean.has_learnt:
        return None
    if step.table and key == "magnitude":
        if not {step.menu[name].op for name in step.offered} <= {None, *probed.rows}:
            return None
        magnitudes = np.linspace(0, step.table.top, 11).tolist()
        safe = takewhile(lambda m: not _harmful_entries(probed, step, size, m, True), magnitudes)
        return 0, max(safe)
    if key not in step.neutral_values or not (row := probed.rows.get(step.op.name)):
        return None
    limits = _safe_limits(probed, step.op.name, size, is_strict=True)
    limits = limits_of(row[-1].meant, size) if limits is None else limits
    return limits.get(key, (step.neutral_values[key],) * 2)


def unmeasured(probed: ProbeResult, policy: Policy, size: Size) -> str:
    """Return a sentence that names the steps the probe has not covered, or "" if there are none."""

    def is_measured(step: Step) -> bool:
        if probed.alone(step):
            return True
        if step.menu:
            return {step.menu[name].op for name in step.offered} <= {None, *probed.rows}
        if not (row := probed.rows.get(step.op.name)):
            return not stands_alone(step.op)
        return not _capped(step.settings, limits_of(row[-1].meant, size))

    titles = [step.op.title for step in acting(policy.steps) if not is_measured(step)]
    return f"Not measured as you have it: {listed(titles)}." if titles else ""


def _safe_limits(
    probed: ProbeResult, name: str, size: Size, is_strict: bool = False
) -> Limits | None:
    """Return the safe range of each parameter of an op.

    The result is empty if no strength is safe, and None if no strength is harmful. With
    `is_strict`, it is None only if every strength is known to be safe.
    """
    row = probed.rows.get(name, [])
    safe: list[Measurement] = list(takewhile(lambda measurement: measurement.scores.is_safe, row))
    is_harmful = any(probed.verdict(measurement) in _HARMS for measurement in row)
    if len(safe) == len(row) or not (is_strict or is_harmful):
        return None
    return limits_of(safe[-1].meant, size) if safe else {}


@lru_cache(maxsize=1024)
def limits_of(alone: Policy, size: Size) -> Limits:
    """Return the range of each parameter in a one-step policy, including its neutral value."""
    (step,) = rescaled(alone, Size(SIDE, SIDE), size).steps
    spans = {key: (rest, *ends(step.settings[key])) for key, rest in step.neutral_values.items()}
    return {key: (min(span), max(span)) for key, span in spans.items() if min(span) < max(span)}


def _capped(values: Values, limits: Limits) -> Values:
    """Return the values that exceed their limits, clipped to those limits."""
    capped = {}
    for key in limits.keys() & values.keys():
        given = _span(values[key])
        if not np.allclose(within := np.clip(given, *limits[key]), given):
            capped[key] = within.tolist() if within[0] < within[1] else float(within[0])
    return capped


def _span(value: Any) -> tuple[float, float]:
    if not isinstance(value, Distribution):
        return ends(value) if isinstance(value, tuple) else (float(value),) * 2
    low, high = value.mean - value.spread, value.mean + value.spread
    return (np.exp(low), np.exp(high)) if value.exp else (low, high)


def _for_step(probed: ProbeResult, policy: Policy, step: Step, size: Size) -> Iterator[Remedy]:
    limits, own = _safe_limits(probed, step.op.name, size), step.neutral_values
    if limits is None:
        return
    worst = probed.worst(step.op.name)
    why = probed.verdict(worst), _reason(probed, step, worst, size)
    if not limits and (not own or any(set(_span(step.settings[k])) != {own[k]} for k in own)):
        yield _switching_off(step, *why)
    elif capped := _capped(step.settings, limits):
        yield _capping(policy, step, capped, size, *why)


def _reason(probed: ProbeResult, step: Step, worst: Measurement, size: Size) -> str:
    own = _to_blame(probed, step)
    if own and probed.verdict(own) in _HARMS:
        return f"{step.op.title} {probed.finding(own)}."
    values = values_of(worst, size)
    return f"{step.op.title}{f' ({values})' * bool(values)} {probed.finding(worst)}."


def _switching_off(step: Step, verdict: str, reason: str) -> Remedy:
    change = partial(with_values, step=step, enabled=False)
    return Remedy(f"Switch off {step.op.title}", change, step, verdict, reason)


def _capping(
    policy: Policy, step: Step, capped: Values, size: Size, verdict: str, reason: str
) -> Remedy:
    change: Callable[[Policy], Policy] = partial(with_values, step=step, **capped)
    words = f"Cap {step.op.title} at {briefly(step_at(change(policy), step.key), size)}"
    return Remedy(words, change, step, verdict, reason)


def _for_step_as_set(
    probed: ProbeResult, policy: Policy, step: Step, size: Size
) -> Iterator[Remedy]:
    """Yield a remedy for a step that did badly at the user's own values."""
    if not (probed.clean.has_learnt and (measurement := _to_blame(probed, step))):
        return
    verdict = probed.verdict(measurement)
    least = _COSTLY_IF_LEARNABLE_BELOW if verdict == LEARNABLE else _COSTLY_BELOW
    if verdict == HARMLESS or (
        verdict not in _HARMS and measurement.scores.kept.overall.share >= least
    ):
        return

    def is_mild(each: Measurement) -> bool:
        is_high = each.scores.kept.overall.share >= _COSTLY_BELOW
        return is_high and probed.verdict(each) not in _HARMS

    reason = f"{step.op.title} {probed.finding(measurement)}."
    row = probed.rows.get(step.op.name, [])
    if row and not step.table and _capped(step.settings, limits_of(row[-1].meant, size)):
        reason += " You have it stronger than any of the strengths that are listed for it."
    mild = list(takewhile(is_mild, row))
    if (
        mild
        and not step.table
        and (capped := _capped(step.settings, limits_of(mild[-1].meant, size)))
    ):
        yield _capping(policy, step, capped, size, verdict, reason)
    elif not step.resizes:  # later steps and the model depend on the size
        yield _switching_off(step, verdict, reason)


def _to_blame(probed: ProbeResult, step: Step) -> Measurement | None:
    """Return the step's own measurement, or None if the policy's crop explains the loss."""
    measurement, framing = probed.alone(step), probed.framing
    if not (measurement and framing) or step.resizes or probed.verdict(framing) == HARMLESS:
        return measurement
    kept, framed = (each.scores.kept.overall.share for each in (measurement, framing))
    return measurement if kept < _BEYOND_FRAMING * framed else None


def _for_steps_together(probed: ProbeResult, policy: Policy) -> Iterator[Remedy]:
    """Offer to switch off the costliest step, if the steps are harmful only in combination."""
    whole = probed.rows[OWN][0] if OWN in probed.rows else None
    if not whole or whole.meant != without_mixes(policy) or probed.verdict(whole) not in _HARMS:
        return
    if probed.framing and probed.verdict(probed.framing) in _HARMS:
        return
    measurements = [
        (s, measurement) for s in policy.steps if not s.resizes and (measurement := probed.alone(s))
    ]
    if measurements:
        step, measurement = min(measurements, key=lambda each: each[1].scores.kept.overall.share)
        reason = f"The steps do harm only together. {step.op.title} costs most: it "
        yield _switching_off(step, probed.verdict(whole), f"{reason}{probed.finding(measurement)}.")


def _harmful_entries(
    probed: ProbeResult, step: Step, size: Size, magnitude: float, is_strict: bool = False
) -> list[str]:
    m = magnitude / TABLES[step.settings["table"]].top
    context = step.settings | {"m": m, "canvas": Canvas(size)}

    def harms(name: str) -> bool:
        entry = step.menu[name]
        if (limits := _safe_limits(probed, entry.op or "", size, is_strict)) is None:
            return False
        draws = (call(entry.values, context, sign=sign) for sign in (-1, 1))
        return not limits or any(_capped(values, limits) for values in draws)

    return list(filter(harms, step.offered)) if m else []


def _for_table(probed: ProbeResult, step: Step, size: Size) -> Iterator[Remedy]:
    harmful = _harmful_entries(probed, step, size, ends(step.settings["magnitude"])[1])
    if harmful and step.settings["num_layers"]:
        rest = [name for name in step.offered if name not in harmful]
        values: Values = {"ops": rest} if rest else {"enabled": False}
        words = f"Drop {listed(harmful).replace('_', ' ')} from {step.op.title}"
        rows = {step.menu[name].op or "": None for name in harmful}
        worst = {OPS[name].title: probed.worst(name) for name in rows}
        verdict = HARMFUL if HARMFUL in map(probed.verdict, worst.values()) else SUSPECT
        title, measurement = next(iter(worst.items()))
        reason = f"{step.op.title} can draw {title}, which at worst {probed.finding(measurement)}."
        yield Remedy(words, partial(with_values, step=step, **values), step, verdict, reason)
