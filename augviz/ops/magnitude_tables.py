"""The magnitude tables, which say what a strength means for each op of RandAugment and its kin.

A table's `Menu` has an `Entry` for each op that can be chosen. The entry turns a strength `m` from
0 to 1, and a `sign` of ±1, into the op's values in real units. Entries work on arrays and on plain
numbers.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from augviz.errors import NOT_LOADED, unknown
from augviz.maths.xp import Array
from augviz.ops.drawn import Drawn, ends
from augviz.ops.registry import OPS, Hook, Op, Values
from augviz.ops.windows import shorter_side


class Entry(NamedTuple):
    """An op's name, or None for the identity, and the hook that gives its values at a strength."""

    op: str | None
    values: Hook = lambda: {}


Menu = dict[str, Entry]


class MagnitudeTable(NamedTuple):
    """The magnitude table of one variant of RandAugment."""

    menu: Menu
    top: int = 10
    """The highest magnitude, at which the strength `m` is 1."""
    gate: tuple[float, float] = (1, 1)
    """Each image draws, from this range, the chance that each of its layers acts."""
    rests_at_zero: bool = False
    """True if magnitude 0 also turns off the ops that have no strength, such as invert."""
    opt_in: tuple[str, ...] = ()


def _floor(value: Array) -> Array:
    # The margin makes 110 × 0.3 give 33, however the product was rounded.
    return (value + 1e-9) // 1


def _at_least_one(whole: Array) -> Array:
    return (whole + 1 + abs(whole - 1)) / 2


def _geometry(degrees: float, slope: float, shift: Hook, pivot: float = 0) -> Menu:
    """Return the entries that rotate, shear and translate.

    `shift` returns a distance in pixels, given `m`, the side's length and the classic table's
    `translate_const`.
    """

    def translation(axis: str, side: int) -> Entry:
        return Entry(
            "translate",
            lambda m, sign, canvas, translate_const=0: (
                {"x": 0, "y": 0}
                | {axis: sign * shift(m, canvas.size[side], translate_const) / canvas.size[side]}
            ),
        )

    return {
        "rotate": Entry("rotate", lambda m, sign: {"degrees": sign * degrees * m}),
        "shear_x": Entry("shear", lambda m, sign: {"x": sign * slope * m, "y": 0, "pivot": pivot}),
        "shear_y": Entry("shear", lambda m, sign: {"x": 0, "y": sign * slope * m, "pivot": pivot}),
        "translate_x": translation("x", 1),
        "translate_y": translation("y", 0),
    }


def _blends(factor: Callable[[Array, Array], Array]) -> Menu:
    names = ("brightness", "saturation", "contrast", "sharpness")
    return {name: Entry(name, lambda m, sign: {"factor": factor(m, sign)}) for name in names}


def _tones(bits: Callable[[Array], Array], threshold: Callable[[Array], Array]) -> Menu:
    return {
        "posterize": Entry("posterize", lambda m: {"bits": bits(m)}),
        "solarize": Entry("solarize", lambda m: {"threshold": threshold(m)}),
        "autocontrast": Entry("autocontrast"),
        "equalize": Entry("equalize"),
    }


def _cutout(m: Array, side: Array, cutout_const: Array) -> Values:
    return {"side": 2 * _floor(cutout_const * m) / side}


_IDENTITY = {"identity": Entry(None)}
_INVERT_AND_ADD = {
    "invert": Entry("invert"),
    "solarize_add": Entry(
        "solarize_add", lambda m: {"addition": _floor(110 * m), "threshold": 128}
    ),
}


def _timm(most_bits: int) -> Menu:
    return (
        _geometry(30, 0.3, lambda m, side, _: 0.45 * m * side)
        | _blends(lambda m, sign: 1 + sign * 0.9 * m)
        | _tones(lambda m: most_bits - _floor(4 * m), lambda m: 256 - _floor(256 * m))
        | _INVERT_AND_ADD
    )


def _torchvision(geometry: Menu, blend: float, most_bits: int, lost_bits: int) -> Menu:
    return (
        geometry
        | _blends(lambda m, sign: 1 + sign * blend * m)
        | _tones(lambda m: _floor(most_bits - lost_bits * m + 0.5), lambda m: 255 * (1 - m))
    )


_CLASSIC = (
    _geometry(30, 0.3, lambda m, _, translate_const: translate_const * m, pivot=0.5)
    | _blends(lambda m, _: 0.1 + 1.8 * m)
    | _tones(lambda m: _at_least_one(_floor(4 * m)), lambda m: _floor(256 * m))
    | _INVERT_AND_ADD
    | {
        "cutout": Entry(
            "cutout",
            lambda m, canvas, cutout_const: _cutout(m, shorter_side(canvas.size), cutout_const),
        )
    }
)
_TIMM_CLASSIC = (
    _timm(most_bits=4)
    | _blends(lambda m, _: 0.1 + 1.8 * m)
    | _tones(lambda m: _floor(4 * m), lambda m: _floor(256 * m))
)
_TORCHVISION = _IDENTITY | _torchvision(
    _geometry(30, 0.3, lambda m, side, _: _floor(m * side * (150 / 331))), 0.9, 8, 4
)

TABLES = {
    "increasing": MagnitudeTable(_timm(most_bits=8), rests_at_zero=True),
    "timm": MagnitudeTable(_timm(most_bits=4), gate=(0.5, 0.5)),
    "timm_classic": MagnitudeTable(_TIMM_CLASSIC, gate=(0.5, 0.5)),
    "classic": MagnitudeTable(_CLASSIC, gate=(0.2, 0.8), opt_in=("solarize_add",)),
    "torchvision": MagnitudeTable(_TORCHVISION, top=30),
}
TRIVIAL_AUGMENT = _IDENTITY | _torchvision(
    _geometry(135, 0.99, lambda m, *_: _floor(32 * m)), 0.99, 8, 6
)
AUG_MIX = _torchvision(_geometry(30, 0.3, lambda m, side, _: _floor(m * side / 3)), 0.9, 4, 4)
AUTO_AUGMENT = {name: _TORCHVISION[name] for name in list(_TORCHVISION)[1:]} | {
    "invert": Entry("invert")
}


def users_entries() -> Menu:
    """Return an entry for each user's op whose parameters all have a neutral value.

    Without one, there is nothing for magnitude 0 to mean.
    """
    return {
        name: Entry(name, _values_at_strength(op))
        for name, op in OPS.items()
        if op.is_users and all(getattr(p, "neutral", None) is not None for p in op.params.values())
    }


def _values_at_strength(op: Op) -> Hook:
    """Return a hook that moves each value from neutral towards an end of its default range.

    If the range lies on both sides of the neutral value, the sign chooses the end.
    """

    def values(m: Array, sign: Array) -> Values:
        found = {}
        for key, param in op.params.items():
            assert isinstance(param, Drawn) and param.neutral is not None
            (low, high), rest = ends(param.default), param.neutral
            if not low < rest < high:
                low = high = max(low, high, key=lambda end: abs(end - rest))
            value = rest + m * ((low + high) / 2 + sign * ((high - low) / 2) - rest)
            found[key] = _floor(value + 0.5) if param.whole else value
        return found

    return values


def named(menu: Menu, names: Iterable[str]) -> tuple[str, ...]:
    """Return the given op names in the menu's spelling and order.

    The papers' spellings, such as ShearX, are accepted too.
    """
    spellings = {name.replace("_", "").lower(): name for name in menu} | {"color": "saturation"}
    wanted = set()
    for name in names:
        if (plain := name.replace("_", "").lower()) not in spellings:
            raise ValueError(f"'ops' has an {unknown('op', name, menu)} {NOT_LOADED}")
        wanted.add(spellings[plain])
    return tuple(name for name in menu if name in wanted)
