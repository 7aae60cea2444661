"""Ops that choose other ops to run on each image, such as `one_of` and RandAugment.

Each of them has one or more slots, and draws a `choice` for each slot: the index of a branch, or -1
for none. Its kernel then calls `layer(slot, images)` to run the branch that was chosen for a slot.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from augviz.backends.images import Images
from augviz.maths import xp
from augviz.maths.xp import Array
from augviz.ops import learnt, magnitude_tables
from augviz.ops.drawn import Drawn, ends, is_always
from augviz.ops.magnitude_tables import TABLES
from augviz.ops.params import (
    REQUIRED,
    Choice,
    Concentration,
    Number,
    OpNames,
    Steps,
    Toggle,
    Weights,
    quantiles,
)
from augviz.ops.registry import Kind, LayDescription, Reading, Values, op
from augviz.ops.rng import Rng

Layer = Callable[[Array | int, Images], Images]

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


def _weighted(rng: Rng, weights: Any) -> Array:
    edges = np.cumsum(weights, dtype=float)
    return xp.sum(rng.uniform("choice")[..., None] * edges[-1] >= edges, -1, dtype=np.float64)


def _draw_branch(rng: Rng, weights: Sequence[float], selected: int | None) -> Values:
    return {"choice": _weighted(rng, weights) if selected is None else selected}


@op(
    Kind.CHOICE,
    steps=Steps(
        default=REQUIRED,
        suggested=({"op": "blur"}, {"op": "noise"}),
        help="The steps to choose from, which are called branches.",
    ),
    weights=Weights(help="The relative chance of each branch. By default all are equally likely."),
    selected=Number(
        0,
        63,
        whole=True,
        help="The branch to take every time, counted from 0. By default the choice is random.",
    ),
    check=_check_one_of,
    draw=_draw_branch,
    readings={"choice": Reading(whole=True)},
    description=LayDescription(
        "One of several changes",
        "Imitates faults that seldom come together.",
        "Harms labels as its harshest choice does.",
    ),
)
def one_of(images: Images, layer: Layer) -> Images:
    """Run one of several steps on each image, chosen at random."""
    return layer(0, images)


def _picks(slots: Rng, entries: int, m: Array, acts: Array) -> Values:
    choice = xp.where(acts, slots.below("choice", entries), -1.0)
    return {"choice": choice, "m": m, "sign": 2 * slots.below("sign", 2) - 1}


def _menu(table: str) -> magnitude_tables.Menu:
    """Return the table's ops and the user's own ops.

    A user's op is chosen only if a policy names it in `ops`, so that loading one changes no draw.
    """
    return TABLES[table].menu | magnitude_tables.users_entries()


def _offered_ops(table: str, ops: Sequence[str] | None) -> tuple[str, ...]:
    menu, opt_in = TABLES[table].menu, TABLES[table].opt_in
    return magnitude_tables.named(
        _menu(table), ops or [name for name in menu if name not in opt_in]
    )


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
    entries: int,
    table: str,
    num_layers: int,
    magnitude: Array,
    magnitude_std: float,
    up_to_magnitude: bool,
) -> Values:
    scheme, layers = TABLES[table], rng.times(max(num_layers, 1))
    own = magnitude[:, None] * (layers.uniform("share") if up_to_magnitude else layers.constant(1))
    own = own + magnitude_std * layers.normal("jitter") if magnitude_std else own
    m, (low, high) = xp.clip(own / scheme.top, 0.0, 1.0), scheme.gate
    acts: Array = num_layers > 0
    if low < 1:
        chance = low + (high - low) * rng.uniform("chance")
        acts = (layers.uniform("gate") < chance[:, None]) & acts
    if scheme.rests_at_zero:
        acts = (m > 0) & (magnitude[:, None] > 0) & acts
    return _picks(layers, entries, m, acts) | {"num_layers": num_layers}


@op(
    Kind.CHOICE,
    title="RandAugment",
    num_layers=Number(
        0,
        MAX_LAYERS,
        default=2,
        neutral=0,
        whole=True,
        is_count=True,
        help="The number of ops that are chosen for each image.",
    ),
    magnitude=Drawn(
        0,
        30,
        default=9,
        suggested=5,
        neutral=0,
        help="The strength of the ops. It goes up to 10, or up to 30 with the torchvision table.",
    ),
    table=Choice(
        tuple(TABLES),
        default="increasing",
        help="The variant of RandAugment, which sets the ops and what a magnitude means for each.",
    ),
    ops=OpNames(
        help="The ops to choose from, which may include your own. By default the table decides."
    ),
    magnitude_std=Number(
        0,
        30,
        default=0,
        help="The standard deviation of Gaussian noise that is added to each layer's magnitude.",
    ),
    up_to_magnitude=Toggle(
        default=False,
        help="Whether each layer draws its own magnitude, between 0 and the given one.",
    ),
    cutout_const=Number(
        0,
        4096,
        default=40,
        unit="pixels",
        help="Half the side of cutout's square at the highest magnitude, with the classic table.",
        only_with=_CLASSIC,
    ),
    translate_const=Number(
        0,
        4096,
        default=100,
        unit="pixels",
        help="The shift at the highest magnitude, with the classic table.",
        only_with=_CLASSIC,
    ),
    check=_check_rand_augment,
    menu=_menu,
    offers=_offered_ops,
    tables=TABLES,
    idle=_why_no_layer_acts,
    is_noop_at_neutral=False,  # some magnitude tables still change an image at magnitude 0
    draw=_draw_layers,
    bounds=lambda num_layers: {"layers": num_layers},
    description=LayDescription(
        "A few random changes",
        "Imitates many small differences between photos at once.",
        "Harms labels at high magnitudes, where changes pile up.",
    ),
)
def rand_augment(images: Images, layer: Layer, layers: int) -> Images:
    """Run a few randomly chosen ops on each image, all at one magnitude."""
    return images.repeated(layers, layer)


def _draw_trivial(rng: Rng, entries: int) -> Values:
    slot = rng.times(1)
    return _picks(slot, entries, slot.below("strength", 31) / 30, acts=True)


@op(
    Kind.CHOICE,
    title="TrivialAugment",
    menu=lambda: magnitude_tables.TRIVIAL_AUGMENT,
    draw=_draw_trivial,
    description=LayDescription(
        "One random change",
        "Imitates a wide mix of conditions, with nothing to tune.",
        "Harms labels now and then, since some draws are extreme.",
    ),
)
def trivial_augment(images: Images, layer: Layer) -> Images:
    """Run one random op at a random strength, as torchvision's TrivialAugmentWide does."""
    return layer(0, images)


@cache
def _pairs(policy: str) -> np.ndarray:
    names = list(magnitude_tables.AUTO_AUGMENT)
    pairs = [[(names.index(name), p, m) for name, p, m in pair] for pair in learnt.pairs(policy)]
    return np.array(pairs, np.float64)


def _draw_pair(rng: Rng, policy: str) -> Values:
    pairs, slots = _pairs(policy), rng.times(2)
    number = xp.asarray(rng.below("pair", len(pairs)), np.int32)
    choice, chance, level = xp.unstack(xp.take(pairs, number))
    choice = xp.where(slots.uniform("gate") < chance, choice, -1.0)
    return {"choice": choice, "m": level / 9, "sign": 2 * slots.below("sign", 2) - 1}


@op(
    Kind.CHOICE,
    title="AutoAugment",
    policy=Choice(
        tuple(learnt.POLICIES),
        default="imagenet",
        help="The dataset on which the pairs of ops were learnt.",
    ),
    menu=lambda: magnitude_tables.AUTO_AUGMENT,
    draw=_draw_pair,
    description=LayDescription(
        "A learnt pair of changes",
        "Imitates nothing in particular: a search found these pairs to train well.",
        "Harms labels that depend on colour, which it often inverts or evens out.",
    ),
)
def auto_augment(images: Images, layer: Layer) -> Images:
    """Run one of AutoAugment's 25 published pairs of ops, with torchvision's strengths."""
    return images.repeated(2, layer)


def _draw_chains(
    rng: Rng,
    entries: int,
    severity: int,
    mixture_width: int,
    chain_depth: int | None,
    alpha: float,
) -> Values:
    chains, slots = rng.times(_MAX_CHAINS), rng.fork("slots").times(_MAX_CHAINS * _MAX_DEPTH)
    used, (beta, gamma) = (np.arange(_MAX_CHAINS) < mixture_width).astype(float), quantiles(alpha)
    depths = used * (chains.constant(chain_depth) if chain_depth else 1 + chains.below("depth", 3))
    acts = depths[..., None] > np.arange(_MAX_DEPTH, dtype=float)
    acts = xp.reshape(acts, [-1, *slots.counts])
    gammas, own = used * chains.quantile("weight", gamma), rng.quantile("own", beta)
    weights = (1 - own[:, None]) * gammas / xp.sum(gammas, axis=1, keepdims=True)
    mixture = {"own_weight": own, "weights": weights, "depths": depths, "chains": mixture_width}
    return _picks(slots, entries, slots.below("strength", severity) / 9, acts) | mixture


@op(
    Kind.CHOICE,
    title="AugMix",
    severity=Number(
        1, 10, default=3, whole=True, help="The upper limit of each op's random magnitude."
    ),
    mixture_width=Number(
        1,
        _MAX_CHAINS,
        default=3,
        whole=True,
        help="The number of augmented copies that are blended with each image.",
    ),
    chain_depth=Number(
        1,
        _MAX_DEPTH,
        whole=True,
        help="The number of ops that are run on each copy. By default it is drawn from 1 to 3.",
    ),
    alpha=Concentration(
        0.1,
        100,
        default=1,
        help="The concentration of the Beta and Dirichlet distributions of the blend's weights.",
    ),
    menu=lambda: magnitude_tables.AUG_MIX,
    draw=_draw_chains,
    readings={
        "own_weight": Reading("is the source"),
        "weights": Reading(),
        "chains": Reading(whole=True),
    },
    bounds=lambda mixture_width, chain_depth: {"width": mixture_width, "links": chain_depth or 3},
    caption=lambda own_weight, chains: f"{1 - own_weight:.0%} from {chains:.0f} augmented copies",
    blends=True,
    description=LayDescription(
        "Blended variations",
        "Imitates a picture spoilt in ways that were not foreseen.",
        "Harms boxes and masks, since parts appear twice.",
    ),
)
def aug_mix(
    images: Images, layer: Layer, own_weight: Array, weights: Array, width: int, links: int
) -> Images:
    """Blend each image with several differently augmented copies of itself."""

    def blend(*given: Array) -> Array:
        levels, shares = given[: len(given) // 2], given[len(given) // 2 :]
        return sum(level * share for level, share in zip(levels, shares, strict=True))

    def chain(number: int) -> Images:
        return images.repeated(links, lambda link, own: layer(number * _MAX_DEPTH + link, own))

    images = images.stored()
    shares = xp.unstack(weights)[:width]
    return images.map_levels(blend, own_weight, *shares, others=[*map(chain, range(width))])
