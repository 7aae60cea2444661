"""A policy's steps in terms that other libraries share: ops with uniform ranges, and choices."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from augviz.ops import OPS, Canvas, learnt
from augviz.ops.drawn import Distribution, Drawn, ends, middle
from augviz.ops.registry import Values, call
from augviz.ops.tables import TABLES, Entry
from augviz.policy import Policy, Step
from augviz.policy.labels import keeping_labels
from augviz.sizes import Size

Span = tuple[float, float]


@dataclass(frozen=True)
class Act:
    """An op, or else the name of a method of `Dialect`, such as "fit" or "choice"."""

    op: str
    values: Values = field(default_factory=dict)
    """Each drawn one is a `Span`."""
    p: float = 1
    inner: tuple["Act", ...] = ()
    notes: tuple[str, ...] = ()

    def walk(self) -> Iterator["Act"]:
        yield self
        for act in self.inner:
            yield from act.walk()


IDENTITY = Act("identity")
_SIZING = ("resized_crop", "resize", "centre", "random_crop", "letterbox", "scale_jitter")
_RESHAPING = ("window", "quarter_turns")


def choice(acts: Sequence[Act], weights: Sequence[float] | None = None) -> Act:
    merged: list[tuple[Act, float]] = []
    for act, weight in zip(acts, weights or [1] * len(acts), strict=True):
        same = next((n for n, (other, _) in enumerate(merged) if other == act), len(merged))
        merged[same : same + 1] = [(act, weight + sum(w for _, w in merged[same : same + 1]))]
    kept, shares = zip(*((act, weight) for act, weight in merged if weight), strict=True)
    return kept[0] if len(kept) == 1 else Act("choice", {"weights": list(shares)}, inner=kept)


def acts_of(policy: Policy, assumed: Size) -> list[Act]:
    """In the order in which they act. The images are `assumed` if the policy has no size.

    A fit that is left open crops bare images and pads those with labels, as in `apply`.
    """
    pairs = zip(_acts(policy, assumed), _acts(keeping_labels(policy), assumed), strict=True)
    return [bare if bare == kept else Act("by_labels", inner=(bare, kept)) for bare, kept in pairs]


def _acts(policy: Policy, assumed: Size) -> list[Act]:
    steps, sizes, fused_resize = policy.steps, policy.canvases(assumed), policy.fused_resize
    start, count = (fused_resize.first, fused_resize.needed(steps)) if fused_resize else (0, 0)
    acts = [act_of(step, size) for step, size in zip(steps, sizes, strict=False)]
    moves = [number for number in range(start, count) if steps[number].moves]
    first = [_on_photo(_at_any_size(acts[number]), policy, sizes[0]) for number in moves]
    others = [act for number, act in enumerate(acts) if number >= start and number not in moves]
    if any(acts[number] != IDENTITY for number in range(start, count) if number not in moves):
        note = "As in augviz, the geometry comes first. Here the other steps also tint its fill."
        first[0] = replace(first[0], notes=(*first[0].notes, note))
    sizing = [each for each in first if each.op in _SIZING and each.p == 1]
    is_sized = bool(sizing) and tuple(sizing[-1].values["size"]) == sizes[0]
    is_sized &= not any(inner.op in _RESHAPING for act in first for inner in act.walk())
    fit = [Act("fit", {"size": sizes[0]})] if policy.start_size and not is_sized else []
    final = policy.size or sizes[-1]
    last = [Act("fit", {"size": final})] if final != sizes[-1] else []
    every = (*map(_at_any_size, acts[:start]), *first, *fit, *others, *last)
    return [_fitting(act, policy) for act in every if act != IDENTITY]


def _fitting(act: Act, policy: Policy) -> Act:
    values = act.values | {"way": policy.fit} if act.op == "fit" else act.values
    return replace(act, values=values, inner=tuple(_fitting(each, policy) for each in act.inner))


def _at_any_size(act: Act) -> Act:
    """For a whole photo, whose sides change places in a quarter turn."""
    if act.op == "transpose":
        inner = Act("quarter_turns", {"turns": 1}), Act("vertical_flip")
        return replace(act, op="sequence", inner=inner)
    if act.op == "rotate" and "turns" in act.values:
        return replace(act, op="quarter_turns", values={"turns": act.values["degrees"][0] // 90})
    if "menu" in act.values:
        note = f"A table's lengths in pixels are shares of {act.values['canvas']} here."
        return replace(act, notes=(*act.notes, note))
    return replace(act, inner=tuple(map(_at_any_size, act.inner)))


def _on_photo(act: Act, policy: Policy, frame: Size) -> Act:
    """In terms that hold for any size. `frame` is what the policy's lead gives."""
    values, size = act.values, policy.output_size(frame)
    if act.op == "crop":
        shape = size.width / size.height if policy.fit == "crop" else None
        return replace(act, op="window", values=values | {"shape": shape})
    if act.op == "resized_crop":
        return replace(act, values=values | {"canvas": size, "size": size, "shrinks": True})
    if act.op in ("letterbox", "scale_jitter"):
        return replace(act, values=values | {"size": values.get("size") or size})
    if act.op in ("rotate", "shear", "affine"):
        note = "This cuts off what leaves the photo's frame, which augviz may keep."
        return replace(act, notes=(*act.notes, note))
    if act.op == "central_crop":
        larger = Size(*(round(side / middle(values["side"])) for side in size))
        inner = Act("fit", {"size": larger}), Act("centre", {"size": size})
        return Act("sequence", p=act.p, inner=inner)
    if act.op == "crop_or_pad":
        return replace(act, op="centre")
    if act.op == "random_crop" and not values["size"]:
        shift = replace(
            act, p=1, notes=("This pads the fitted image, where augviz shows more of the photo.",)
        )
        return Act("sequence", p=act.p, inner=(Act("fit", {"size": frame}), shift))
    if act.op == "random_crop":
        return replace(act, values=values | {"canvas": None})
    return replace(act, inner=tuple(_on_photo(each, policy, frame) for each in act.inner))


def act_of(step: Step, size: Size) -> Act:
    """`size` is the canvas before the step. An op with a table stays whole, for `layers_of`."""
    if not step.enabled or (step.op.partners and step.is_at_rest):
        return IDENTITY
    act = _branches(step, size) if step.branches else _plain(step, size)
    if step.p == 1:
        return act
    if (after := step.size_after(size)) != size:
        return choice([act, Act("fit", {"size": after})], [step.p, 1 - step.p])
    return replace(act, p=act.p * step.p) if step.p and act != IDENTITY else IDENTITY


def _branches(step: Step, size: Size) -> Act:
    acts, selected = [act_of(branch, size) for branch in step.branches], step.settings["selected"]
    if (after := step.size_after(size)) != size:
        acts = [Act("fit", {"size": after}) if act == IDENTITY else act for act in acts]
    return choice(acts, step.settings["weights"]) if selected is None else acts[selected]


def _plain(step: Step, size: Size) -> Act:
    values: Values = step.settings | {"canvas": size, "offered": step.offered}
    notes = []
    for key, param in step.op.params.items():
        if isinstance(values[key], Distribution) and isinstance(param, Drawn):
            values[key] = _as_uniform(values[key], param)
            notes.append(f"'{key}' has a distribution in augviz, and is uniform here.")
        elif isinstance(param, Drawn):
            values[key] = ends(values[key])
    if step.menu:
        return Act(step.op.name, values | {"menu": step.menu}, notes=tuple(notes))
    return replace(_simplified(step.op.name, values), notes=tuple(notes))


def _as_uniform(given: Distribution, param: Drawn) -> Span:
    """With the same mean and variance, but for a gate."""
    if given.rand_type == "bernoulli":
        low, high = 0.0, 1.0
    else:
        reach = given.spread * (math.sqrt(3) if given.rand_type.startswith("gaussian") else 1)
        low, high = given.mean - reach, given.mean + reach
    if given.exp:
        low, high = (math.exp(min(end, 700)) for end in (low, high))
    return max(low, param.low), min(high, param.high)


def _simplified(op: str, values: Values) -> Act:
    """Whole numbers become choices, and what a library would refuse as an extreme goes."""
    params = OPS[op].params.items()
    neutrals = {k: p.neutral for k, p in params if isinstance(p, Drawn) and p.neutral is not None}
    is_neutral = neutrals and all(values[key] == (at, at) for key, at in neutrals.items())
    if is_neutral and OPS[op].rests:
        return IDENTITY
    if op == "rotate90":
        return choice([_turned(turns, values) for turns in _whole(values["turns"])])
    if op == "posterize":
        return choice([_banded(bits) for bits in _whole(values["bits"])])
    if op == "shear" and (0, 0) not in (values["x"], values["y"]):
        axes = (Act(op, values | {other: (0, 0)}) for other in "yx")
        return Act("sequence", inner=tuple(axes))
    return Act(op, values)


def _whole(span: Span) -> range:
    return range(round(span[0]), round(span[1]) + 1)


def _turned(turns: int, values: Values) -> Act:
    return Act("rotate", values | {"degrees": (90 * turns,) * 2}) if turns else IDENTITY


def _banded(bits: int) -> Act:
    if bits == 0:
        return Act("brightness", {"factor": (0, 0)})
    return IDENTITY if bits == 8 else Act("posterize", {"bits": bits})


def layers_of(act: Act) -> Act:
    """RandAugment or TrivialAugment as choices among its ops, in real units."""
    values, notes = act.values, list[str]()
    strengths, gate, count = (0.0, 1.0), 1.0, 1
    if act.op == "rand_augment":
        table = TABLES[values["table"]]
        reach = math.sqrt(3) * values["magnitude_std"]
        low, high = values["magnitude"]
        low = 0 if values["up_to_magnitude"] else low
        strengths = max(low - reach, 0) / table.top, min((high + reach) / table.top, 1)
        gate, count = middle(table.gate), values["num_layers"]
        notes += [f"RandAugment on the {values['table']} table, written out."]
        notes += (
            ["A spread of magnitudes is uniform here, and each layer draws its own."]
            if strengths[0] < strengths[1]
            else []
        )
        notes += (
            ["Its gate is drawn for each image in augviz, and is at its mean here."]
            if table.gate[0] < table.gate[1]
            else []
        )
        count *= not (table.rests_at_zero and high == 0)
    entries = [values["menu"][name] for name in values["offered"]]
    layer = choice(
        [_entry(entry, sign, strengths, values) for entry in entries for sign in (-1, 1)]
    )
    layer = replace(layer, p=layer.p * gate)
    if not count:
        return IDENTITY
    return Act("sequence", {"times": count}, inner=(layer,), notes=tuple(notes))


def pairs_of(act: Act) -> Act:
    """AutoAugment as a choice among its pairs."""

    def gated(name: str, chance: float, level: float) -> Act:
        entry, strengths = act.values["menu"][name], (level / 9,) * 2
        either = choice([_entry(entry, sign, strengths, act.values) for sign in (-1, 1)])
        return replace(either, p=either.p * chance)

    pairs = learnt.pairs(act.values["policy"])
    return choice([Act("sequence", inner=tuple(gated(*op) for op in pair)) for pair in pairs])


def _entry(entry: Entry, sign: int, strengths: Span, values: Values) -> Act:
    if entry.op is None:
        return IDENTITY
    canvas = Canvas(values["canvas"])
    weakest, strongest = (
        call(entry.values, values, m=m, sign=sign, canvas=canvas) for m in strengths
    )
    spans: dict[str, Any] = {
        key: tuple(sorted((float(weakest[key]), float(strongest[key])))) for key in weakest
    }
    return _simplified(entry.op, spans | {"canvas": values["canvas"]})
