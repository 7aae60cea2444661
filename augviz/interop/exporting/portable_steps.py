"""Simplify a policy's steps to what other libraries have: ops with uniform ranges, and choices."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from augviz.ops import OPS, Canvas, learnt
from augviz.ops.drawn import Distribution, Drawn, ends, middle
from augviz.ops.magnitude_tables import TABLES, Entry
from augviz.ops.registry import Values, call
from augviz.policy import Policy, Step
from augviz.policy.labels import keeping_labels
from augviz.sizes import Size

Span = tuple[float, float]


@dataclass(frozen=True)
class PortableStep:
    """A step that an `Exporter` can write.

    `op` is the name of an op, or of another method of `Exporter`, such as "fit" or "choice".
    """

    op: str
    values: Values = field(default_factory=dict)
    """The op's arguments. Each random one is a `Span`, from which it is drawn uniformly."""
    p: float = 1
    inner: tuple["PortableStep", ...] = ()
    notes: tuple[str, ...] = ()

    def walk(self) -> Iterator["PortableStep"]:
        yield self
        for portable in self.inner:
            yield from portable.walk()


IDENTITY = PortableStep("identity")
_SIZING = ("resized_crop", "resize", "centre", "random_crop", "letterbox", "scale_jitter")
_RESHAPING = ("window", "quarter_turns")


def choice(
    portables: Sequence[PortableStep], weights: Sequence[float] | None = None
) -> PortableStep:
    """Make a weighted choice among steps. Equal steps are merged."""
    merged: list[tuple[PortableStep, float]] = []
    for portable, weight in zip(portables, weights or [1] * len(portables), strict=True):
        same = next((n for n, (other, _) in enumerate(merged) if other == portable), len(merged))
        merged[same : same + 1] = [(portable, weight + sum(w for _, w in merged[same : same + 1]))]
    kept, shares = zip(*((portable, weight) for portable, weight in merged if weight), strict=True)
    return (
        kept[0] if len(kept) == 1 else PortableStep("choice", {"weights": list(shares)}, inner=kept)
    )


def portable_steps(policy: Policy, assumed: Size) -> list[PortableStep]:
    """Convert a policy's steps, in the order in which they run.

    Images are taken to have the size `assumed` if the policy sets none. A policy with no `fit`
    crops images that have no labels and pads those that have, as `apply` does.
    """
    pairs = zip(_in_order(policy, assumed), _in_order(keeping_labels(policy), assumed), strict=True)
    return [
        bare if bare == kept else PortableStep("by_labels", inner=(bare, kept))
        for bare, kept in pairs
    ]


def _in_order(policy: Policy, assumed: Size) -> list[PortableStep]:
    steps, sizes, fused_resize = policy.steps, policy.canvases(assumed), policy.fused_resize
    start, count = (fused_resize.first, fused_resize.needed(steps)) if fused_resize else (0, 0)
    portables = [_to_portable(step, size) for step, size in zip(steps, sizes, strict=False)]
    moves = [number for number in range(start, count) if steps[number].moves]
    first = [_on_photo(_at_any_size(portables[number]), policy, sizes[0]) for number in moves]
    others = [
        portable
        for number, portable in enumerate(portables)
        if number >= start and number not in moves
    ]
    if any(portables[number] != IDENTITY for number in range(start, count) if number not in moves):
        note = "As in augviz, the geometry comes first. Here the other steps also tint its fill."
        first[0] = replace(first[0], notes=(*first[0].notes, note))
    sizing = [each for each in first if each.op in _SIZING and each.p == 1]
    is_sized = bool(sizing) and tuple(sizing[-1].values["size"]) == sizes[0]
    is_sized &= not any(inner.op in _RESHAPING for portable in first for inner in portable.walk())
    fit = [PortableStep("fit", {"size": sizes[0]})] if policy.start_size and not is_sized else []
    final = policy.size or sizes[-1]
    last = [PortableStep("fit", {"size": final})] if final != sizes[-1] else []
    every = (*map(_at_any_size, portables[:start]), *first, *fit, *others, *last)
    return [_fitting(portable, policy) for portable in every if portable != IDENTITY]


def _fitting(portable: PortableStep, policy: Policy) -> PortableStep:
    values = portable.values | {"way": policy.fit} if portable.op == "fit" else portable.values
    return replace(
        portable, values=values, inner=tuple(_fitting(each, policy) for each in portable.inner)
    )


def _at_any_size(portable: PortableStep) -> PortableStep:
    """Adapt a step to a whole photo, whose height and width are swapped by a quarter turn."""
    if portable.op == "transpose":
        inner = PortableStep("quarter_turns", {"turns": 1}), PortableStep("vertical_flip")
        return replace(portable, op="sequence", inner=inner)
    if portable.op == "rotate" and "turns" in portable.values:
        return replace(
            portable, op="quarter_turns", values={"turns": portable.values["degrees"][0] // 90}
        )
    if "menu" in portable.values:
        note = f"A table's lengths in pixels are shares of {portable.values['canvas']} here."
        return replace(portable, notes=(*portable.notes, note))
    return replace(portable, inner=tuple(map(_at_any_size, portable.inner)))


def _on_photo(portable: PortableStep, policy: Policy, frame: Size) -> PortableStep:
    """Adapt a geometric step to a photo of any size. `frame` is the size after the fused resize."""
    values, size = portable.values, policy.output_size(frame)
    if portable.op == "crop":
        shape = size.width / size.height if policy.fit == "crop" else None
        return replace(portable, op="window", values=values | {"shape": shape})
    if portable.op == "resized_crop":
        return replace(portable, values=values | {"canvas": size, "size": size, "shrinks": True})
    if portable.op in ("letterbox", "scale_jitter"):
        return replace(portable, values=values | {"size": values.get("size") or size})
    if portable.op in ("rotate", "shear", "affine"):
        note = "This cuts off what leaves the photo's frame, which augviz may keep."
        return replace(portable, notes=(*portable.notes, note))
    if portable.op == "central_crop":
        larger = Size(*(round(side / middle(values["side"])) for side in size))
        inner = PortableStep("fit", {"size": larger}), PortableStep("centre", {"size": size})
        return PortableStep("sequence", p=portable.p, inner=inner)
    if portable.op == "crop_or_pad":
        return replace(portable, op="centre")
    if portable.op == "random_crop" and not values["size"]:
        shift = replace(
            portable,
            p=1,
            notes=("This pads the fitted image, where augviz shows more of the photo.",),
        )
        return PortableStep(
            "sequence", p=portable.p, inner=(PortableStep("fit", {"size": frame}), shift)
        )
    if portable.op == "random_crop":
        return replace(portable, values=values | {"canvas": None})
    return replace(portable, inner=tuple(_on_photo(each, policy, frame) for each in portable.inner))


def _to_portable(step: Step, size: Size) -> PortableStep:
    """Convert one step, whose input has this `size`. An op with a table is expanded later."""
    if not step.enabled or (step.op.partners and step.has_neutral_values):
        return IDENTITY
    portable = _branches(step, size) if step.branches else _plain(step, size)
    if step.p == 1:
        return portable
    if (after := step.size_after(size)) != size:
        return choice([portable, PortableStep("fit", {"size": after})], [step.p, 1 - step.p])
    return replace(portable, p=portable.p * step.p) if step.p and portable != IDENTITY else IDENTITY


def _branches(step: Step, size: Size) -> PortableStep:
    portables, selected = (
        [_to_portable(branch, size) for branch in step.branches],
        step.settings["selected"],
    )
    if (after := step.size_after(size)) != size:
        portables = [
            PortableStep("fit", {"size": after}) if portable == IDENTITY else portable
            for portable in portables
        ]
    return choice(portables, step.settings["weights"]) if selected is None else portables[selected]


def _plain(step: Step, size: Size) -> PortableStep:
    values: Values = step.settings | {"canvas": size, "offered": step.offered}
    notes = []
    for key, param in step.op.params.items():
        if isinstance(values[key], Distribution) and isinstance(param, Drawn):
            values[key] = _as_uniform(values[key], param)
            notes.append(f"'{key}' has a distribution in augviz, and is uniform here.")
        elif isinstance(param, Drawn):
            values[key] = ends(values[key])
    if step.menu:
        return PortableStep(step.op.name, values | {"menu": step.menu}, notes=tuple(notes))
    return replace(_simplified(step.op.name, values), notes=tuple(notes))


def _as_uniform(given: Distribution, param: Drawn) -> Span:
    """Return the range with the same mean and variance. A Bernoulli draw becomes 0 to 1."""
    if given.rand_type == "bernoulli":
        low, high = 0.0, 1.0
    else:
        reach = given.spread * (math.sqrt(3) if given.rand_type.startswith("gaussian") else 1)
        low, high = given.mean - reach, given.mean + reach
    if given.exp:
        low, high = (math.exp(min(end, 700)) for end in (low, high))
    return max(low, param.low), min(high, param.high)


def _simplified(op: str, values: Values) -> PortableStep:
    """Turn whole-number ranges into choices, and replace extremes that a library would refuse."""
    params = OPS[op].params.items()
    neutrals = {k: p.neutral for k, p in params if isinstance(p, Drawn) and p.neutral is not None}
    is_neutral = neutrals and all(values[key] == (at, at) for key, at in neutrals.items())
    if is_neutral and OPS[op].is_noop_at_neutral:
        return IDENTITY
    if op == "rotate90":
        return choice([_turned(turns, values) for turns in _whole(values["turns"])])
    if op == "posterize":
        return choice([_banded(bits) for bits in _whole(values["bits"])])
    if op == "shear" and (0, 0) not in (values["x"], values["y"]):
        axes = (PortableStep(op, values | {other: (0, 0)}) for other in "yx")
        return PortableStep("sequence", inner=tuple(axes))
    return PortableStep(op, values)


def _whole(span: Span) -> range:
    return range(round(span[0]), round(span[1]) + 1)


def _turned(turns: int, values: Values) -> PortableStep:
    return PortableStep("rotate", values | {"degrees": (90 * turns,) * 2}) if turns else IDENTITY


def _banded(bits: int) -> PortableStep:
    if bits == 0:
        return PortableStep("brightness", {"factor": (0, 0)})
    return IDENTITY if bits == 8 else PortableStep("posterize", {"bits": bits})


def layers_of(portable: PortableStep) -> PortableStep:
    """Expand RandAugment or TrivialAugment into choices among its ops, in those ops' own units."""
    values, notes = portable.values, list[str]()
    strengths, gate, count = (0.0, 1.0), 1.0, 1
    if portable.op == "rand_augment":
        table = TABLES[values["table"]]
        reach = math.sqrt(3) * values["magnitude_std"]
        low, high = values["magnitude"]
        low = 0 if values["up_to_magnitude"] else low
        strengths = max(low - reach, 0) / table.top, min((high + reach) / table.top, 1)
        gate, count = middle(table.gate), values["num_layers"]
        notes += [f"RandAugment on the {values['table']} table, written out."]
        notes += (
            ["Magnitudes vary uniformly here, and each layer draws its own."]
            if strengths[0] < strengths[1]
            else []
        )
        notes += (
            ["augviz draws each image's probability of applying an op. This code uses the mean."]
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
    return PortableStep("sequence", {"times": count}, inner=(layer,), notes=tuple(notes))


def pairs_of(portable: PortableStep) -> PortableStep:
    """Expand AutoAugment into a choice among its pairs of ops."""

    def gated(name: str, chance: float, level: float) -> PortableStep:
        entry, strengths = portable.values["menu"][name], (level / 9,) * 2
        either = choice([_entry(entry, sign, strengths, portable.values) for sign in (-1, 1)])
        return replace(either, p=either.p * chance)

    pairs = learnt.pairs(portable.values["policy"])
    return choice(
        [PortableStep("sequence", inner=tuple(gated(*op) for op in pair)) for pair in pairs]
    )


def _entry(entry: Entry, sign: int, strengths: Span, values: Values) -> PortableStep:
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
