"""Turn a fit into steps that reach from the original photos to the target, and adopt them."""

from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from augviz.ops import OPS
from augviz.ops.drawn import Distribution, ends
from augviz.ops.params import Number
from augviz.ops.registry import Values
from augviz.policy import Policy
from augviz.policy.editing import with_step, with_values
from augviz.policy.policy import changed
from augviz.policy.steps import write_steps
from augviz.tuning.match.causes import CAUSES
from augviz.tuning.match.fit import Fit
from augviz.tuning.match.jpeg_quality import UNCOMPRESSED
from augviz.tuning.match.photos import Sizes
from augviz.tuning.probe.probe import at_each_strength
from augviz.tuning.probe.remedies import limits_of
from augviz.tuning.probe.verdicts import HARMFUL, SUSPECT

_MARGIN = 1.15
"""A range ends a little past the target, or the model would hardly ever see the target itself."""
_CHANCE_OF_A_FAR_STEP = 0.5
_JPEG = "jpeg_compression"

Ranges = dict[str, tuple[float, float]]
Verdicts = Mapping[str, list[str]]
"""A probe's, for each op at each of its strengths."""


class Proposal(NamedTuple):
    ranges: dict[str, Ranges]
    """For each op, in the order of the steps. Lengths are at the measured size."""
    chances: dict[str, float]
    """The `p` of each op that leaves some photos as they are, since its range is far from them."""
    left_out: list[str]
    """A sentence on each op that the probe ruled out or limited."""
    sizes: Sizes

    def adopted_into(self, policy: Policy) -> Policy:
        """Adopting twice changes nothing, since a step that the policy has is only widened."""
        if not self.ranges:
            return policy
        early = self._before_enlarging(policy) if self.sizes.is_enlarged else None
        return early or self._merged(policy, min(self.sizes.filled))

    def _merged(self, policy: Policy, side: int) -> Policy:
        for op, ranges in self._at(side).items():
            alike = (s for s in policy.steps if (s.op.name, s.p) == (op, self.chances.get(op, 1)))
            own = next((step for step in alike if step.enabled), None)
            if own and not any(isinstance(own.settings[key], Distribution) for key in ranges):
                wider = {
                    key: _joined(span, ends(own.settings[key])) for key, span in ranges.items()
                }
                policy = with_values(policy, own, **_as_values(wider))
            else:
                policy = with_step(policy, op, **self._settings(op, ranges))[0]
        return policy

    def _before_enlarging(self, policy: Policy) -> Policy | None:
        """Noise in a small photo is enlarged with it, so the steps have to come first.

        None if this policy cannot run steps before it enlarges.
        """
        ranges, frame, photo = self._at(min(self.sizes.photo)), self.sizes.frame, self.sizes.photo
        added = [
            {"op": op, "id": f"match-{op}", **self._settings(op, own)} for op, own in ranges.items()
        ]
        ids = {step["id"] for step in added}
        own = [step for step in write_steps(policy.steps, all_ids=True) if step["id"] not in ids]
        resize = {"op": "resize", "id": "match-resize", "size": list(frame)}
        keeps_shape = frame.height * photo.width == frame.width * photo.height
        for between in [[], [resize]][: 1 + keeps_shape] if policy.fused_resize else ():
            early = changed(policy, steps=added + between + own)
            if early.fused_resize and early.fused_resize.first >= len(added):
                return early
        return None

    def _settings(self, op: str, ranges: Ranges) -> Values:
        return _as_values(ranges) | ({"p": self.chances[op]} if op in self.chances else {})

    def _at(self, side: int) -> dict[str, Ranges]:
        """For steps that run on images with this shorter side."""
        scale = side / min(self.sizes.measured)
        return {
            op: {key: _scaled(op, key, span, scale) for key, span in ranges.items()}
            for op, ranges in self.ranges.items()
        }


def propose(
    found: Fit, sizes: Sizes, verdicts: Verdicts, far: Set[str] = frozenset(), is_rgb: bool = True
) -> Proposal:
    """The causes in `far` are so strong that a range from no change would seldom reach them."""
    ranges, left_out = {}, []
    for op, wanted in _wanted(found, far).items():
        title, limits = OPS[op].title, _harmless_limits(op, verdicts, sizes)
        if OPS[op].needs_rgb and not is_rgb:
            left_out.append(f"{title} is left out, because it needs red, green and blue bands.")
        elif limits == {}:
            left_out.append(f"{title} is left out, because the probe found that it harms labels.")
        else:
            ranges[op] = {
                key: tuple(np.clip(span, *(limits or {}).get(key, span)).tolist())
                for key, span in wanted.items()
            }
            if ranges[op] != wanted:
                left_out.append(
                    f"{title} stops short, because the probe found that more harms labels."
                )
    chances = {CAUSES[name].op: _CHANCE_OF_A_FAR_STEP for name in far}
    return Proposal(ranges, chances, left_out, sizes)


def verdicts_in(findings: Mapping[str, Any]) -> Verdicts:
    """From a probe's JSON."""
    return {op: [cell["verdict"] for cell in cells] for op, cells in findings["cells"].items()}


def _wanted(found: Fit, far: Set[str]) -> dict[str, Ranges]:
    wanted: dict[str, Ranges] = {}
    for name, cause in CAUSES.items():
        if name not in found.amounts or cause.acts_on_target:
            continue
        amount, is_far = found.amounts[name], name in far
        amounts = [amount / _MARGIN * is_far, amount * _MARGIN]
        # An end that is barely on the other side of the original photos is chance.
        amounts += [
            end * _MARGIN for end in found.extremes.get(name, ()) if abs(end) > 2 * cause.least
        ]
        if is_far and np.isclose(amount, cause.bounds, atol=0.07).any():  # such as black and white
            amounts = [amount * _MARGIN]
        values = [cause.values(each) for each in np.clip(amounts, *cause.bounds).tolist()]
        ranges = wanted.setdefault(cause.op, {})
        for key in values[0]:
            ranges[key] = _joined(ranges.get(key, ()), [each[key] for each in values])
    if found.compression:
        lowest = max(1, UNCOMPRESSED - 1.05 * (UNCOMPRESSED - found.compression.lowest))
        wanted[_JPEG] = {"quality": (max(lowest, found.compression.lowest / 1.3), UNCOMPRESSED)}
    return wanted


def _harmless_limits(op: str, verdicts: Verdicts, sizes: Sizes) -> Ranges | None:
    """None if no strength is harmful, and empty if the mildest one is."""
    strengths = zip(at_each_strength(OPS[op]), verdicts.get(op, ()), strict=False)
    milder = None
    for policy, verdict in strengths:
        if verdict in (HARMFUL, SUSPECT):
            return limits_of(milder, sizes.measured) if milder else {}
        milder = policy
    return None


def _joined(*spans: Any) -> tuple[float, float]:
    values = [float(value) for span in spans for value in span]
    return min(values), max(values)


def _scaled(op: str, key: str, span: tuple[float, float], scale: float) -> tuple[float, float]:
    param = OPS[op].params[key]
    assert isinstance(param, Number)
    values = np.clip(
        np.multiply(span, scale if param.unit == "pixels" else 1), param.low, param.high
    )
    return _joined(values.round(0 if param.whole or param.unit == "levels" else 2) + 0)


def _as_values(ranges: Ranges) -> Values:
    def written(value: float) -> float:
        return int(value) if value.is_integer() else value

    return {
        key: [written(low), written(high)] if low < high else written(low)
        for key, (low, high) in ranges.items()
    }
