"""The changes that can explain a target, each with the op that imitates it.

A cause has one amount, which is 0 for no change. The amounts are scaled so that 0.3 is easy to see.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from augviz.ops.registry import Values


class Cause(NamedTuple):
    property: str
    measurement: str
    """The one that shows it best."""
    op: str
    values: Callable[[float], dict[str, float]]
    """The op's parameters for an amount."""
    words: Callable[[float], tuple[str, str]]
    """What the target photos are, such as "darker", and the same with the amount."""
    least: float
    """A smaller amount is not worth reporting, however sure it is."""
    bounds: tuple[float, float] = (-2.2, 2.2)
    guesses: tuple[float, ...] = (0.25,)
    """The amounts that are tried first. Several, if a large one acts unlike a small one."""
    acts_on_target: bool = False
    """It is the training photos that have the flaw, and no op takes a flaw away."""
    rarity: float = 0
    """How much better than the usual cause of its property it has to explain the target."""

    def strength(self, amount: float) -> float:
        """The amount in the op's own unit."""
        return next(iter(self.values(amount).values()))


Words = tuple[str, str]


def _scaled(amount: float, more: str, less: str) -> Words:
    word = more if amount > 0 else less
    return word, f"{abs(math.exp(amount) - 1):.0%} {word}"


def _by(amount: float, more: str, less: str, unit: str) -> Words:
    word = more if amount > 0 else less
    return word, f"{word}, by {abs(amount):.0f}{unit}"


def _cast(gain: float, more: str, less: str, first: str, second: str) -> Words:
    word, up, down = (more, first, second) if gain > 0 else (less, second, first)
    return word, f"{word}, with {abs(gain):.0%} more {up} and as much less {down}"


def _gamma(amount: float) -> Words:
    word = "brighter" if amount > 0 else "darker"
    return word, f"{word} in their midtones, as with a gamma of {math.exp(-amount):.2f}"


def _saturation(amount: float) -> Words:
    if amount < -0.93:
        return "black and white", "black and white"
    word = "more colourful" if amount > 0 else "less colourful"
    return word, f"{abs(amount):.0%} {word}"


_POSITIVE = (0, 3)
CAUSES = {
    "gain": Cause(
        "brightness",
        "brightness",
        "brightness",
        lambda amount: {"factor": math.exp(amount)},
        lambda amount: _scaled(amount, "brighter", "darker"),
        least=0.08,
        bounds=(-3.5, 2.2),
    ),
    "gamma": Cause(
        "brightness",
        "brightness",
        "gamma",
        lambda amount: {"gamma": math.exp(-amount)},
        _gamma,
        least=0.1,
        rarity=2,
    ),
    "offset": Cause(
        "brightness",
        "brightness",
        "levels",
        lambda amount: {"offset": 100 * amount, "gain": 1},
        lambda amount: _by(100 * amount, "brighter", "darker", " levels"),
        least=0.08,
        rarity=4,
    ),
    "contrast": Cause(
        "contrast",
        "contrast",
        "contrast",
        lambda amount: {"factor": math.exp(amount)},
        lambda amount: _scaled(amount, "higher in contrast", "lower in contrast"),
        least=0.1,
    ),
    "saturation": Cause(
        "saturation",
        "saturation",
        "saturation",
        lambda amount: {"factor": 1 + amount},
        _saturation,
        least=0.18,
        bounds=(-1, 4),
    ),
    "warmth": Cause(
        "colour_cast",
        "warmth",
        "white_balance",
        lambda amount: {"warmth": 0.4 * amount, "tint": 0},
        lambda amount: _cast(0.4 * amount, "warmer", "cooler", "red", "blue"),
        least=0.08,
    ),
    "tint": Cause(
        "colour_cast",
        "tint",
        "white_balance",
        lambda amount: {"tint": 0.3 * amount, "warmth": 0},
        lambda amount: _cast(0.3 * amount, "greener", "more purple", "green", "red and blue"),
        least=0.06,
    ),
    "added warmth": Cause(
        "colour_cast",
        "warmth",
        "rgb_shift",
        lambda amount: {"red": 50 * amount, "green": 0, "blue": -50 * amount},
        lambda amount: _by(50 * amount, "warmer", "cooler", " levels of red and of blue"),
        least=0.08,
        rarity=4,
    ),
    "added tint": Cause(
        "colour_cast",
        "tint",
        "rgb_shift",
        lambda amount: {"green": 40 * amount, "red": -40 * amount, "blue": -40 * amount},
        lambda amount: _by(40 * amount, "greener", "more purple", " levels"),
        least=0.06,
        rarity=4,
    ),
    "grain": Cause(  # noise that was smoothed or enlarged afterwards
        "noise",
        "noise",
        "noise",
        lambda amount: {"sigma": 30 * amount},
        lambda amount: _by(30 * amount, "noisier", "", " levels before the blur"),
        least=0.1,
        bounds=(0, 1.2),
        rarity=4,
    ),
    "blur": Cause(
        "sharpness",
        "sharpness",
        "blur",
        lambda amount: {"sigma": 3 * amount},
        lambda amount: ("softer", f"softer, as with a blur of {3 * amount:.1f} pixels"),
        least=0.15,
        bounds=_POSITIVE,
        guesses=(0.25, 0.9),
    ),
    "sharpening": Cause(
        "sharpness",
        "sharpness",
        "sharpness",
        lambda amount: {"factor": 1 + 3 * amount},
        lambda amount: ("sharper", f"sharper, as if sharpened {1 + 3 * amount:.1f} times"),
        least=0.15,
        bounds=_POSITIVE,
    ),
    "training blur": Cause(
        "sharpness",
        "sharpness",
        "blur",
        lambda amount: {"sigma": 3 * amount},
        lambda amount: (
            "sharper",
            f"sharper, as if the training photos were blurred by {3 * amount:.1f} pixels",
        ),
        least=0.17,
        bounds=_POSITIVE,
        acts_on_target=True,
        rarity=4,
    ),
    "noise": Cause(
        "noise",
        "noise",
        "noise",
        lambda amount: {"sigma": 30 * amount},
        lambda amount: _by(30 * amount, "noisier", "", " levels"),
        least=0.07,
        bounds=_POSITIVE,
    ),
    "training noise": Cause(
        "noise",
        "noise",
        "noise",
        lambda amount: {"sigma": 30 * amount},
        lambda amount: _by(30 * amount, "less noisy", "", " levels"),
        least=0.1,
        bounds=_POSITIVE,
        acts_on_target=True,
        rarity=4,
    ),
}
"""In the order in which a camera applies them. JPEG compression follows, and is read directly."""

Amounts = Mapping[str, float]
"""By the names in `CAUSES`."""


def are_rivals(one: str, other: str) -> bool:
    """Two causes of the same measurement are alternatives, and only one of them is used."""
    return CAUSES[one].measurement == CAUSES[other].measurement


def steps_for(amounts: Amounts, on_target: bool = False) -> list[Values]:
    """The steps that change every photo by exactly these amounts."""
    return [
        {"op": cause.op, "id": name.replace(" ", "-"), **cause.values(float(amounts[name]))}
        for name, cause in CAUSES.items()
        if name in amounts and cause.acts_on_target == on_target
    ]
