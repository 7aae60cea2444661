"""A policy while it is being translated, with a line on how each transform fared."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from augviz.errors import PolicyError
from augviz.ops import OPS, Kind
from augviz.ops.registry import Values
from augviz.policy.fields import read_fields, to_json
from augviz.policy.settings import SETTINGS
from augviz.policy.steps import read_steps
from augviz.sizes import Size

_SHARED = {
    "fill": "A policy has one fill, which is {:g} here.",
    "border": "A policy has one border, which is {} here.",
    "interpolation": "It samples {} here.",
    "mask_fill": "A policy has one fill for masks, which is {:g} here.",
}


class Missing(Exception):
    """It says why a transform has no counterpart."""


class Line(NamedTuple):
    key: str
    name: str
    verdict: Literal["equal", "near", "missing"]
    """An equal one draws from the same distribution, and its pixels differ by rounding or edges."""
    ops: tuple[str, ...]
    note: str

    @property
    def title(self) -> str:
        return f"{self.name} (step {self.key})" if self.key else self.name


class Translation(NamedTuple):
    source: str
    document: Values
    """A policy's, without what is missing."""
    lines: tuple[Line, ...]
    measurement: str = ""
    """A sentence on how the whole policy compares with its source, or on why that is unknown."""
    is_measured: bool = False

    def unmeasured(self, reason: str) -> "Translation":
        words = f"This was not measured, since {reason}. Equal means equal by augviz's rules."
        lines = (
            each._replace(note=f"{each.note} It was not measured.".strip())
            if each.verdict != "missing"
            else each
            for each in self.lines
        )
        return self._replace(lines=tuple(lines), measurement=words)

    @property
    def missing(self) -> list[Line]:
        return [line for line in self.lines if line.verdict == "missing"]

    def require_whole(self, advice: str) -> None:
        if missing := [f"{line.title}: {line.note}" for line in self.missing]:
            raise PolicyError(f"augviz has no counterpart for {' '.join(missing)} {advice}")


@dataclass
class Turn:
    """What one transform becomes."""

    key: str
    name: str
    steps: list[Values] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wishes: Values = field(default_factory=dict)
    """For the settings that all steps share."""
    missing: str = ""
    is_on_photo: bool = False
    is_scaled: bool = False
    """An earlier transform has set the photo's shorter side."""
    is_container: bool = False
    is_sequence: bool = False
    """Its steps are merely those of the transforms that it holds."""

    def step(self, op: str, **values: Any) -> Values:
        self.steps.append(
            step := {"op": op, **{k: tidy(v) for k, v in values.items() if v is not None}}
        )
        return step

    def near(self, note: str, when: object = True) -> None:
        self.notes += [note] if when and note not in self.notes else []

    def fills(self, level: Any, border: str = "constant") -> None:
        self.wishes["border"] = border
        if border == "constant":
            self.wishes["fill"] = self.grey(level or 0)

    def samples(self, method: str) -> None:
        self.wishes["interpolation"] = method

    def grey(self, colour: Any) -> float:
        self.near("Its colour becomes a grey.", np.ptp(colour) > 0.5)
        return round(float(np.clip(np.mean(colour), 0, 255)))


class Draft:
    def __init__(self, source: str) -> None:
        self.source, self.turns, self.settings = source, list[Turn](), dict[str, Any]()
        self.size: Size | None = None
        """Of the canvas, once it no longer depends on the photo."""
        self.shorter: tuple[int, Turn] | None = None
        """The side that an earlier transform gave the photo, in its own shape."""
        self.margin = 0
        """That an earlier transform padded the photo with, for a crop to come."""
        self.spare: Values | None = None
        """A last change of size that the policy's own `size` makes needless."""
        self.has_boxes = False
        self.later: Sequence[str] = ()
        """The names of the transforms that are still to come."""
        self.scale: tuple[Any, Any] = 1, 0
        """The gain and offset from the values that transforms now see to levels."""

    @contextmanager
    def turn(self, name: str, key: str = "") -> Iterator[Turn]:
        """A transform that fails is missing, and leaves no trace."""
        turn = Turn(key, name, is_on_photo=self.size is None, is_scaled=bool(self.shorter))
        self.turns.append(turn)
        earlier = vars(self) | {"settings": dict(self.settings)}
        try:
            yield turn
            for step in turn.steps:
                read_steps([step])
            read_fields(self.settings | {"mask_fill": turn.wishes.get("mask_fill", 0)}, SETTINGS)
        except Missing as error:
            turn.missing = str(error)
        except PolicyError as error:
            turn.missing = f"It is past what a policy takes. {str(error).removeprefix('Step 1 ')}"
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            turn.missing = "Its arguments are not in a form that augviz knows."
        if turn.missing:
            turn.steps, turn.wishes = [], {}
            vars(self).update(earlier)

    @property
    def is_in_levels(self) -> bool:
        return bool(np.all(np.equal(self.scale[0], 1)))

    @property
    def is_normalised(self) -> bool:
        """Whether values are neither levels nor run from 0 to 1."""
        gain, offset = self.scale
        return bool(np.any(offset)) or not (self.is_in_levels or np.allclose(gain, 255))

    def levels(self, values: Any) -> np.ndarray:
        gain, offset = self.scale
        return np.multiply(values, gain) + offset

    def rescale(self, mean: Any = 0, std: Any = 1) -> None:
        """From now on, values are (value - mean) / std."""
        self.see_as(np.multiply(self.scale[0], std), self.levels(mean))

    def see_as(self, gain: Any, offset: Any) -> None:
        self.scale = gain, offset
        gain, offset = (np.ravel(each) / 255 for each in np.broadcast_arrays(*self.scale))
        self.settings = {
            k: v for k, v in self.settings.items() if k not in ("normalize", "output_range")
        }
        if np.ptp(gain) or np.ptp(offset):
            self.settings["normalize"] = {"mean": tidy(offset, False), "std": tidy(gain, False)}
        else:
            self.settings["output_range"] = tidy((np.array([0, 1]) - offset[0]) / gain[0])

    def finished(self, steps: list[Values]) -> Translation:
        for key, words in _SHARED.items():
            wishes = {id(turn): turn.wishes[key] for turn in self.turns if key in turn.wishes}
            if not wishes:
                continue
            chosen = next(iter(wishes.values()))
            if key == "interpolation":
                is_rough = set(wishes.values()) == {"nearest"}
                chosen = "nearest" if is_rough and not self.size else "bilinear"
            if chosen != SETTINGS[key].default or key == "mask_fill":
                self.settings[key] = chosen
            for turn in self.turns:
                turn.near(words.format(chosen), wishes.get(id(turn), chosen) != chosen)
        sized = {"size": list(self.size)} if self.size else {}
        document = {"version": 3, **sized, **self.settings, "steps": steps}
        told = (each for each in self.turns if each.notes or each.missing or not each.is_container)
        lines = map(self._line, told)
        return Translation(self.source, document, tuple(lines))

    def _line(self, turn: Turn) -> Line:
        if turn.missing:
            return Line(turn.key, turn.name, "missing", (), turn.missing)
        ops = tuple(dict.fromkeys(step["op"] for step in turn.steps if step is not self.spare))
        return Line(
            turn.key, turn.name, "near" if turn.notes else "equal", ops, " ".join(turn.notes)
        )


def reads_levels(op: str) -> bool:
    """Whether it makes new colours of the old ones."""
    is_blind = OPS[op].only_moves or OPS[op].resizes or OPS[op].partners or OPS[op].hides
    return not (is_blind or OPS[op].kind is Kind.BEND or op in ("blur", "noise"))


def tidy(value: Any, is_range: bool = True) -> Any:
    """Short numbers, and one of them for a range with no width."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Size):
        return list(value)
    if isinstance(value, list | tuple):
        parts = [tidy(part) for part in value]
        return parts[0] if is_range and len(parts) == 2 and parts[0] == parts[1] else parts
    return to_json(round(value, 6) + 0.0) if isinstance(value, float) else value
