"""Read timm's RandAugment strings, such as rand-m9-mstd0.5-inc1."""

import re
from typing import Any

from augviz.errors import PolicyError, shorten

_DEFAULTS = {"m": 10.0, "n": 2.0, "mstd": 0.0, "inc": 0.0, "p": 0.5, "mmax": 10.0}
_TOP = 10
_UNIFORM_ABOVE = 100  # timm reads a larger spread as a uniform magnitude from 0 to m


def is_timm_string(name: object) -> bool:
    return isinstance(name, str) and bool(
        re.fullmatch(r"rand(-[^/\\]*)?(?<!\.json)", name.strip().lower())
    )


def timm_step(text: str) -> dict[str, Any]:
    """Return the `rand_augment` step that a timm string describes, as JSON data."""

    def refusal(reason: str) -> PolicyError:
        return PolicyError(f"Cannot import the timm string {shorten(text)}: {reason}.")

    given = dict(_DEFAULTS)
    for part in text.strip().lower().split("-")[1:]:
        found = re.fullmatch(r"([a-z]+?)(\d+\.?\d*|\.\d+|inf)", part)
        if not found or found[1] not in _DEFAULTS:
            raise refusal(f"{shorten(part)} is not one of {', '.join(_DEFAULTS)} with a number")
        given[found[1]] = float(found[2])
    if given["p"] != _DEFAULTS["p"]:
        raise refusal("the timm table gates each layer at p0.5. The increasing table has no gate")
    if given["m"] > _TOP or given["mmax"] != _TOP:
        raise refusal(f"magnitudes run from 0 to {_TOP}")
    step = {"op": "rand_augment", "table": "timm" if given["inc"] else "timm_classic"}
    magnitude, spread, layers = (_plain(given[key]) for key in ("m", "mstd", "n"))
    if spread > _UNIFORM_ABOVE:
        return step | {"num_layers": layers, "magnitude": magnitude, "up_to_magnitude": True}
    return step | {"num_layers": layers, "magnitude": magnitude, "magnitude_std": spread}


def _plain(number: float) -> Any:
    return int(number) if number.is_integer() else number
