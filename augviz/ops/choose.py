"""Ops that run other ops, chosen for each image.

Each draws a `choice` of branch, -1 for none, for one or more slots. Its kernel then calls
`layer(slot, pixels)` to run what a slot holds.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augviz.kernels.arrays import Tensor
from augviz.kernels.control import repeat
from augviz.kernels.pixels import Floats, Pixels
from augviz.kernels.xla import slice_at
from augviz.lazy import tf
from augviz.ops import learnt, tables
from augviz.ops.drawn import Drawn, ends, is_always
from augviz.ops.params import (
    REQUIRED,
    Choice,
    Concentration,
    Number,
    OpNames,
    Steps,
    Toggle,
    Weights,
)
from augviz.ops.registry import Kind, Reading, Story, Values, op
from augviz.ops.rng import Rng
from augviz.ops.tables import TABLES

Layer = Callable[[Tensor | int, Pixels], Pixels]

MAX_LAYERS = 10
_MAX_CHAINS = _MAX_DEPTH = 5
_CLASSIC = ("table", "classic")


def _check_one_of(
    steps: Sequence[Any], weights: Sequence[float] | None, selected: int | None
) -> Values:
    weights = (1.0,) * len(steps) if weights is None else weights
    if len(weights) != len(steps) or not any(weights):
        raise ValueError(f"'weights' must be {len(steps)} numbers, one a step, and not all 0")
    if selected is not None and selected >= len(steps):
        raise ValueError(f"'selected' must be from 0 to {len(steps) - 1}; got {selected}")
    return {"weights": weights}


def _weighted(rng: Rng, weights: Tensor) -> Tensor:
    edges = tf.cumsum(weights)
    passed = rng.uniform("choice")[..., None] * edges[-1] >= edges
    return tf.reduce_sum(tf.cast(passed, tf.float64), axis=-1)


def _draw_branch(rng: Rng, weights: Tensor, selected: Tensor) -> Values:
    return {"choice": tf.where(selected < 0, _weighted(rng, weights), selected)}


@op(
    Kind.CHOICE,
    steps=Steps(
        default=REQUIRED, suggested=({"op": "blur"}, {"op": "noise"}), help="The branches."
    ),
    weights=Weights(help="Each branch's relative chance. Equal without it."),
    selected=Number(0, 63, whole=True, help="Always take this branch, counted from 0."),
    check=_check_one_of,
    draw=_draw_branch,
    readings={"choice": Reading(whole=True)},
    story=Story(
        "One of several changes",
        "Imitates faults that seldom come together.",
        "Harms labels as its harshest choice does.",
    ),
)
def one_of(pixels: Pixels, layer: Layer) -> Pixels:
    """Run one of several steps on each image."""
    return layer(0, pixels)


def _picks(slots: Rng, offered: Tensor, m: Tensor, acts: Tensor) -> Values:
    """`offered` is 1 for each entry of the menu that may be chosen, and 0 for the others."""
    choice = _weighted(slots, offered)
    choice = tf.where(acts, choice, tf.constant(-1, tf.float64))
    return {"choice": choice, "m": m, "sign": 2 * slots.below("sign", 2) - 1}


def _menu(table: str) -> tables.Menu:
    """A user's ops are offered only by name, so that loading one changes no draw."""
    return TABLES[table].menu | tables.users_entries()


def _offered_ops(table: str, ops: Sequence[str] | None) -> tuple[str, ...]:
    menu, opt_in = TABLES[table].menu, TABLES[table].opt_in
    return tables.named(_menu(table), ops or [name for name in menu if name not in opt_in])


def _check_rand_augment(table: str, magnitude: Any, ops: Sequence[str] | None) -> Values:
    top, asked = TABLES[table].top, ends(magnitude)[1]
    if asked > top:
        raise ValueError(f"'magnitude' must be from 0 to {top} on the {table} table; got {asked:g}")
    return {"ops": ops and _offered_ops(table, ops)}


def _why_no_layer_acts(
    table: str, num_layers: int, magnitude: Any, ops: Sequence[str] | None
) -> str:
    if num_layers == 0:
        return "it has 0 layers"
    if TABLES[table].rests_at_zero and is_always(magnitude, 0):
        return "its magnitude is 0"
    return "identity is its only op" if ops == ("identity",) else ""


def _draw_layers(
    rng: Rng,
    offered: Tensor,
    table: str,
    num_layers: Tensor,
    magnitude: Tensor,
    magnitude_std: Tensor,
    up_to_magnitude: bool,
) -> Values:
    scheme, layers = TABLES[table], rng.times(MAX_LAYERS)
    own = magnitude[:, None] * (layers.uniform("share") if up_to_magnitude else 1)
    jittered = own + magnitude_std * layers.normal("jitter")
    m = tf.clip_by_value(jittered / scheme.top, 0, 1)
    low, high = scheme.gate
    chance = low + (high - low) * rng.uniform("chance")
    acts = layers.uniform("gate") < chance[:, None]
    acts &= tf.range(MAX_LAYERS, dtype=tf.float64) < num_layers
    if scheme.rests_at_zero:
        acts &= (m > 0) & (magnitude[:, None] > 0)
    return _picks(layers, offered, m, acts) | {"num_layers": num_layers}


@op(
    Kind.CHOICE,
    title="RandAugment",
    num_layers=Number(
        0, MAX_LAYERS, default=2, neutral=0, whole=True, is_count=True, help="Ops an image."
    ),
    magnitude=Drawn(
        0, 30, default=9, suggested=5, neutral=0, help="Up to 10, or to 30 on torchvision's table."
    ),
    table=Choice(tuple(TABLES), default="increasing", help="Whose ops and ranges."),
    ops=OpNames(help="Choose among these ops only. They may be your own."),
    magnitude_std=Number(0, 30, default=0, help="Gaussian spread of each layer's magnitude."),
    up_to_magnitude=Toggle(default=False, help="Each layer draws its own, from 0 up to it."),
    cutout_const=Number(
        0, 4096, default=40, unit="pixels", help="Classic's top cutout radius.", only_with=_CLASSIC
    ),
    translate_const=Number(
        0, 4096, default=100, unit="pixels", help="Classic's top shift.", only_with=_CLASSIC
    ),
    check=_check_rand_augment,
    menu=_menu,
    offers=_offered_ops,
    tables=TABLES,
    idle=_why_no_layer_acts,
    rests=False,  # some tables act at magnitude 0
    draw=_draw_layers,
    turns=lambda num_layers: {"most_layers": max(num_layers, 1)},
    story=Story(
        "A few random changes",
        "Imitates many small differences between photos at once.",
        "Harms labels at high magnitudes, where changes pile up.",
    ),
)
def rand_augment(
    pixels: Pixels, layer: Layer, num_layers: Tensor, most_layers: int | None = None
) -> Pixels:
    """Run a few randomly chosen ops on each image, all at one magnitude."""
    return repeat(num_layers, layer, pixels, most_layers)


def _draw_trivial(rng: Rng, offered: Tensor) -> Values:
    slot = rng.times(1)
    return _picks(slot, offered, slot.below("strength", 31) / 30, acts=True)


@op(
    Kind.CHOICE,
    title="TrivialAugment",
    menu=lambda: tables.TRIVIAL_AUGMENT,
    draw=_draw_trivial,
    story=Story(
        "One random change",
        "Imitates a wide mix of conditions, with nothing to tune.",
        "Harms labels now and then, since some draws are extreme.",
    ),
)
def trivial_augment(pixels: Pixels, layer: Layer) -> Pixels:
    """Run one random op at a random strength, from torchvision's TrivialAugmentWide."""
    return layer(0, pixels)


def _draw_pair(rng: Rng, policy: str) -> Values:
    names, slots = list(tables.AUTO_AUGMENT), rng.times(2)
    pairs = [[(names.index(name), p, m) for name, p, m in pair] for pair in learnt.pairs(policy)]
    number = tf.cast(rng.below("pair", len(pairs)), tf.int32)
    choice, chance, level = tf.unstack(tf.gather(np.array(pairs, np.float64), number), axis=-1)
    choice = tf.where(slots.uniform("gate") < chance, choice, -1)
    return {"choice": choice, "m": level / 9, "sign": 2 * slots.below("sign", 2) - 1}


@op(
    Kind.CHOICE,
    title="AutoAugment",
    policy=Choice(tuple(learnt.POLICIES), default="imagenet", help="The data it was learnt on."),
    menu=lambda: tables.AUTO_AUGMENT,
    draw=_draw_pair,
    story=Story(
        "A learnt pair of changes",
        "Imitates nothing in particular: a search found these pairs to train well.",
        "Harms labels that depend on colour, which it often inverts or evens out.",
    ),
)
def auto_augment(pixels: Pixels, layer: Layer) -> Pixels:
    """Run one of 25 published pairs of ops, with torchvision's strengths."""
    return repeat(None, layer, pixels, 2)


def _draw_chains(
    rng: Rng,
    offered: Tensor,
    severity: Tensor,
    mixture_width: Tensor,
    chain_depth: Tensor,
    alpha: Tensor,
) -> Values:
    chains, slots = rng.times(_MAX_CHAINS), rng.fork("slots").times(_MAX_CHAINS * _MAX_DEPTH)
    used = tf.cast(tf.range(_MAX_CHAINS, dtype=tf.float64) < mixture_width, tf.float64)
    depths = used * tf.where(chain_depth < 0, 1 + chains.below("depth", 3), chain_depth)
    acts = tf.reshape(tf.range(_MAX_DEPTH, dtype=tf.float64) < depths[..., None], slots.shape)
    gammas = used * chains.quantile("weight", alpha[1])
    own = rng.quantile("own", alpha[0])
    weights = (1 - own[:, None]) * gammas / tf.reduce_sum(gammas, axis=1, keepdims=True)
    mixture = {"own_weight": own, "weights": weights, "depths": depths, "chains": mixture_width}
    return _picks(slots, offered, slots.below("strength", severity) / 9, acts) | mixture


@op(
    Kind.CHOICE,
    title="AugMix",
    severity=Number(1, 10, default=3, whole=True, help="The strongest op's magnitude."),
    mixture_width=Number(1, _MAX_CHAINS, default=3, whole=True, help="Chains an image."),
    chain_depth=Number(1, _MAX_DEPTH, whole=True, help="Ops a chain. Without it, 1 to 3."),
    alpha=Concentration(0.1, 100, default=1, help="Of the Beta and Dirichlet weights."),
    menu=lambda: tables.AUG_MIX,
    draw=_draw_chains,
    readings={
        "own_weight": Reading("is the source"),
        "weights": Reading(),
        "chains": Reading(whole=True),
    },
    turns=lambda mixture_width, chain_depth: {
        "most_chains": mixture_width,
        "most_links": chain_depth or 3,
    },
    caption=lambda own_weight, chains: f"{1 - own_weight:.0%} from {chains:.0f} augmented copies",
    blends=True,
    story=Story(
        "Blended variations",
        "Imitates a picture spoilt in ways that were not foreseen.",
        "Harms boxes and masks, since parts appear twice.",
    ),
)
def aug_mix(
    pixels: Pixels,
    layer: Layer,
    own_weight: Tensor,
    weights: Tensor,
    depths: Tensor,
    chains: Tensor,
    most_chains: int | None = None,
    most_links: int | None = None,
) -> Pixels:
    """Blend each image with several differently augmented copies of itself."""

    def add_chain(chain: Tensor, total: Pixels) -> Pixels:
        depth, weight = (slice_at(values, chain, 1, axis=1) for values in (depths, weights))
        copy = repeat(
            depth, lambda link, links: layer(chain * _MAX_DEPTH + link, links), pixels, most_links
        )
        pairs = zip(total.words, copy.planes, strict=True)
        return total.holding(so_far + plane * weight[..., None] for so_far, plane in pairs)

    start = Floats(tuple(plane * own_weight for plane in pixels.planes), 0, 255)
    return pixels.with_planes(repeat(chains, add_chain, start, most_chains).words)
