"""A policy while it is being translated, and the report on how well each transform translated."""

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
    "interpolation": "The policy uses {} interpolation.",
    "mask_fill": "A policy has one fill for masks, which is {:g} here.",
}
"""The settings that a policy has only once, each with the note for a transform that differs."""


class Untranslatable(Exception):
    """A rule raises this when a transform has no counterpart. The message gives the reason."""


class TransformReport(NamedTuple):
    """The report on one transform: which ops it became, and how closely they match it."""

    key: str
    """The transform's position in its pipeline, such as "2.1"."""
    name: str
    verdict: Literal["equal", "near", "missing"]
    """"equal" means the same distribution, with pixels that differ only by rounding or at edges."""
    ops: tuple[str, ...]
    note: str

    @property
    def title(self) -> str:
        return f"{self.name} (step {self.key})" if self.key else self.name


class Translation(NamedTuple):
    """A translated policy, with a report on each of the source's transforms."""

    source: str
    """The title of the library that it came from."""
    document: Values
    """The policy as a dict. Transforms with no counterpart are left out."""
    lines: tuple[TransformReport, ...]
    measurement: str = ""
    """A sentence that says how the whole policy compares with its source, or why that is unknown.
    """
    is_measured: bool = False

    def unmeasured(self, reason: str) -> "Translation":
        """Return a copy whose notes say that the two sides were not run and compared, and why."""
        words = f"This was not measured, since {reason}. Equal means equal by augviz's rules."
        lines = (
            each._replace(note=f"{each.note} It was not measured.".strip())
            if each.verdict != "missing"
            else each
            for each in self.lines
        )
        return self._replace(lines=tuple(lines), measurement=words)

    @property
    def missing(self) -> list[TransformReport]:
        return [line for line in self.lines if line.verdict == "missing"]

    def require_whole(self, advice: str) -> None:
        """Raise a PolicyError, ending in `advice`, if any transform has no counterpart."""
        if missing := [f"{line.title}: {line.note}" for line in self.missing]:
            raise PolicyError(f"augviz has no counterpart for {' '.join(missing)} {advice}")


@dataclass
class Fragment:
    """The part of a policy that one transform becomes, with notes on how the two differ."""

    key: str
    name: str
    steps: list[Values] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shared_settings: Values = field(default_factory=dict)
    """The values that this transform needs for policy-wide settings, such as `fill`."""
    missing: str = ""
    """Why the transform has no counterpart. Empty if it has one."""
    is_on_photo: bool = False
    """True if no earlier transform has fixed the size, so this one acts on the whole photo."""
    is_scaled: bool = False
    """True if an earlier transform has set the photo's shorter side."""
    is_container: bool = False
    is_sequence: bool = False
    """True if its steps are only those of the transforms inside it, in order."""

    def step(self, op: str, **values: Any) -> Values:
        """Add a step and return it. A value of None is left out, so the op's default applies."""
        self.steps.append(
            step := {"op": op, **{k: tidy(v) for k, v in values.items() if v is not None}}
        )
        return step

    def differs(self, note: str, when: object = True) -> None:
        """If `when` is true, note a difference from the original. That makes the verdict "near"."""
        self.notes += [note] if when and note not in self.notes else []

    def set_fill(self, level: Any, border: str = "constant") -> None:
        self.shared_settings["border"] = border
        if border == "constant":
            self.shared_settings["fill"] = self.grey(level or 0)

    def set_interpolation(self, method: str) -> None:
        self.shared_settings["interpolation"] = method

    def grey(self, colour: Any) -> float:
        """Reduce a colour to one grey level, and note the difference if it was not grey."""
        self.differs("The policy replaces its colour by a grey.", np.ptp(colour) > 0.5)
        return round(float(np.clip(np.mean(colour), 0, 255)))


class Draft:
    """The policy so far, and what the transforms have done to the image's size and values."""

    def __init__(self, source: str) -> None:
        self.source, self.fragments, self.settings = source, list[Fragment](), dict[str, Any]()
        self.size: Size | None = None
        """The size of the canvas. It is None while the size still depends on the photo."""
        self.shorter: tuple[int, Fragment] | None = None
        """The length to which a transform has scaled the photo's shorter side, and that transform.
        """
        self.margin = 0
        """Padding that an earlier transform added, which the coming random crop will apply."""
        self.redundant_resize: Values | None = None
        """A final resize step that can be dropped, because the policy's own `size` does its job."""
        self.has_boxes = False
        self.later: Sequence[str] = ()
        """The names of the transforms that are still to come."""
        self.scale: tuple[Any, Any] = 1, 0
        """The gain and offset that turn the values which transforms now receive into levels 0-255.
        """

    @contextmanager
    def fragment(self, name: str, key: str = "") -> Iterator[Fragment]:
        """Translate one transform within this block.

        If the block fails or its steps are invalid, the transform is reported as missing and the
        draft is put back as it was.
        """
        fragment = Fragment(key, name, is_on_photo=self.size is None, is_scaled=bool(self.shorter))
        self.fragments.append(fragment)
        earlier = vars(self) | {"settings": dict(self.settings)}
        try:
            yield fragment
            for step in fragment.steps:
                read_steps([step])
            read_fields(
                self.settings | {"mask_fill": fragment.shared_settings.get("mask_fill", 0)},
                SETTINGS,
            )
        except Untranslatable as error:
            fragment.missing = str(error)
        except PolicyError as error:
            fragment.missing = (
                f"Its values are not valid in a policy. {str(error).removeprefix('Step 1 ')}"
            )
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            fragment.missing = "Its arguments are not in a form that augviz knows."
        if fragment.missing:
            fragment.steps, fragment.shared_settings = [], {}
            vars(self).update(earlier)

    @property
    def is_in_levels(self) -> bool:
        return bool(np.all(np.equal(self.scale[0], 1)))

    @property
    def is_normalised(self) -> bool:
        """Whether values now run neither from 0 to 255 nor from 0 to 1."""
        gain, offset = self.scale
        return bool(np.any(offset)) or not (self.is_in_levels or np.allclose(gain, 255))

    def levels(self, values: Any) -> np.ndarray:
        """Convert values on the current scale, such as a fill after Normalize, to levels 0-255."""
        gain, offset = self.scale
        return np.multiply(values, gain) + offset

    def rescale(self, mean: Any = 0, std: Any = 1) -> None:
        """Record that each value becomes (value - mean) / std from here on."""
        self.set_scale(np.multiply(self.scale[0], std), self.levels(mean))

    def set_scale(self, gain: Any, offset: Any) -> None:
        """Set `scale`, and the `normalize` or `output_range` setting that gives the same values."""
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
        """Choose one value for each shared setting, and return the policy with its report."""
        for key, words in _SHARED.items():
            shared_settings = {
                id(fragment): fragment.shared_settings[key]
                for fragment in self.fragments
                if key in fragment.shared_settings
            }
            if not shared_settings:
                continue
            chosen = next(iter(shared_settings.values()))
            if key == "interpolation":
                is_rough = set(shared_settings.values()) == {"nearest"}
                chosen = "nearest" if is_rough and not self.size else "bilinear"
            if chosen != SETTINGS[key].default or key == "mask_fill":
                self.settings[key] = chosen
            for fragment in self.fragments:
                fragment.differs(
                    words.format(chosen), shared_settings.get(id(fragment), chosen) != chosen
                )
        sized = {"size": list(self.size)} if self.size else {}
        document = {"version": 3, **sized, **self.settings, "steps": steps}
        told = (
            each for each in self.fragments if each.notes or each.missing or not each.is_container
        )
        lines = map(self._line, told)
        return Translation(self.source, document, tuple(lines))

    def _line(self, fragment: Fragment) -> TransformReport:
        if fragment.missing:
            return TransformReport(fragment.key, fragment.name, "missing", (), fragment.missing)
        ops = tuple(
            dict.fromkeys(
                step["op"] for step in fragment.steps if step is not self.redundant_resize
            )
        )
        return TransformReport(
            fragment.key,
            fragment.name,
            "near" if fragment.notes else "equal",
            ops,
            " ".join(fragment.notes),
        )


def reads_levels(op: str) -> bool:
    """Whether an op computes new colours from the old ones, and so depends on their scale."""
    is_blind = OPS[op].only_moves or OPS[op].resizes or OPS[op].partners or OPS[op].hides
    return not (is_blind or OPS[op].kind is Kind.BEND or op in ("blur", "noise"))


def tidy(value: Any, is_range: bool = True) -> Any:
    """Make a value fit for JSON: round numbers, and write a range with equal ends as one number."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, Size):
        return list(value)
    if isinstance(value, list | tuple):
        parts = [tidy(part) for part in value]
        return parts[0] if is_range and len(parts) == 2 and parts[0] == parts[1] else parts
    return to_json(round(value, 6) + 0.0) if isinstance(value, float) else value
