"""The `Policy` class and its file."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from augviz.errors import PolicyError, shorten, unknown
from augviz.ops import Kind, Op
from augviz.output.atomic import write_text
from augviz.policy.fields import read_fields, to_json
from augviz.policy.fused_resize import FusedResize, paints_before_moving
from augviz.policy.presets import PRESETS
from augviz.policy.settings import NATIVE, SETTINGS, Normalization
from augviz.policy.steps import (
    Step,
    acting,
    as_sentence,
    read_steps,
    sizes_through,
    walk,
    write_steps,
)
from augviz.policy.timm import is_timm_string, timm_step
from augviz.runtime.autograph import unconverted
from augviz.runtime.caching import cached_property
from augviz.sizes import Size

VERSION = 3
MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, repr=False)
class Policy:
    """An immutable augmentation policy. Make one with `load`, `from_dict`, `preset` or the like."""

    steps: tuple[Step, ...]
    size: Size | None
    source_size: Size | None
    """None is the photo's own."""
    fit: str
    geometry_first: bool
    interpolation: str
    fill: float
    border: str
    views: int
    num_classes: int | None
    output_range: tuple[float, float] | None
    normalize: Normalization | None
    mask_fill: int
    min_visibility: float
    flip_pairs: tuple[tuple[int, int], ...]
    written: tuple[str, ...] = field(compare=False)
    """The keys that the author gave, which are the ones saved."""
    left_open: frozenset[str]
    """Which of `fit` and `mask_fill` the author left for the labels to decide."""

    @classmethod
    @unconverted
    def from_dict(cls, document: Mapping[str, Any]) -> "Policy":
        """Check a policy given as JSON data. Raises `PolicyError` naming the first fault."""
        version, given = _migrated(document)
        if "steps" not in given:
            for stray in get_close_matches("steps", list(map(str, given)), 1):
                raise PolicyError(f"Policy: {unknown('key', stray, ['steps'])}")
            raise PolicyError("Policy: 'steps' is missing. It must be a list of steps.")
        steps = read_steps(given.pop("steps"))
        try:
            settings = read_fields(given, SETTINGS)
        except ValueError as error:
            raise PolicyError(f"Policy: {as_sentence(error)}") from None
        if settings["output_range"] and settings["normalize"]:
            raise PolicyError("Policy: give 'output_range' or 'normalize', not both.")
        settings |= {key: Size(*settings[key]) for key in ("size", "source_size") if settings[key]}
        left_open = frozenset(key for key in ("fit", "mask_fill") if given.get(key) is None)
        reads_photos = settings["size"] and not settings["source_size"]
        if version < 3 and reads_photos and paints_before_moving(steps, settings["size"]):
            settings["geometry_first"] = given["geometry_first"] = True
        policy = cls(steps, **settings, written=tuple(given), left_open=left_open)
        if policy.start_size:
            policy.canvases(policy.start_size)
        return policy

    @classmethod
    @unconverted
    def load(cls, path: str | PathLike[str]) -> "Policy":
        """Read a policy file."""
        return parse(read_file(path))

    @classmethod
    @unconverted
    def preset(cls, name: str, **settings: Any) -> "Policy":
        """A ready-made policy, or that of a timm string such as "rand-m9-mstd0.5-inc1".

        Keywords add to it, such as `size` or `num_classes`.
        """
        if is_timm_string(name):
            return cls.from_dict({"version": VERSION, "steps": [timm_step(name)], **settings})
        if name not in PRESETS:
            raise PolicyError(f"Policy: {unknown('preset', name, PRESETS)}")
        return cls.from_dict({"version": VERSION, **PRESETS[name], **settings})

    @classmethod
    @unconverted
    def from_pipeline(cls, pipeline: Any, skip_missing: bool = False) -> "Policy":
        """The policy for a pipeline of Albumentations, torchvision or Keras, or for a file of one.

        Raises `PolicyError` naming each transform that has no counterpart, unless `skip_missing`
        leaves those out. `augviz import` also tells which are only near, and how.
        """
        # Translation builds on this package, so it can only be imported once that is loaded.
        from augviz.interop.importing.items import item_of
        from augviz.interop.translating.files import translate_file
        from augviz.interop.translating.pipelines import translate

        if isinstance(pipeline, str | PathLike):
            translation = translate_file(read_file(pipeline), Path(pipeline).name)
            if translation is None:
                return cls.load(pipeline)
        else:
            translation = translate(item_of(pipeline))
        if not skip_missing:
            translation.require_whole("To leave that out, pass skip_missing=True.")
        return cls.from_dict(translation.document)

    @unconverted
    def to_dict(self) -> dict[str, Any]:
        """The policy as fresh JSON data, with the keys that it was given."""
        settings = {key: to_json(getattr(self, key)) for key in self.written}
        if "source_size" in settings:
            settings["source_size"] = settings["source_size"] or NATIVE
        return {"version": VERSION, **settings, "steps": write_steps(self.steps)}

    @unconverted
    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy file."""
        write_text(path, to_text(self))

    @unconverted
    def split(self) -> tuple["Policy", "Policy"]:
        """Two policies that do its work in turn, for a layer whose photos differ in size.

        The first is for `augment_dataset`. It ends with the last step that reads the whole photo,
        and gives images of one size. The second has the other steps, and is for `AugmentLayer`.
        """
        count = self.fused_resize.needed(self.steps) if self.fused_resize else 0
        steps, size = write_steps(self.steps, all_ids=True), self.start_size
        first = changed(in_levels(self), steps=steps[:count], size=size)
        first = first if first.partners else changed(first, num_classes=None)
        return first, changed(
            self, steps=steps[count:], source_size=size, views=None, geometry_first=None
        )

    @cached_property
    def fused_resize(self) -> FusedResize | None:
        """None unless it brings whole photos to a size. A pair's steps all run at its own."""
        if self.source_size or not self.size or self.paired_steps:
            return None
        return FusedResize.of(self.steps, self.size, self.geometry_first)

    @property
    def start_size(self) -> Size | None:
        """That of the first canvas that steps paint on, unless it is the input's own."""
        return self.fused_resize.frame if self.fused_resize else self.source_size

    @property
    def sizing_advice(self) -> str:
        """For images of mixed sizes, if it has no `start_size`."""
        return f"Give the policy a '{'source_size' if self.size else 'size'}'."

    def canvases(self, start: Size) -> list[Size]:
        """Before each step and after the last. `start` counts if the policy leaves it open."""
        if self.fused_resize:
            return self.fused_resize.canvases(self.steps)
        return sizes_through(self.steps, self.source_size or start)

    def output_size(self, start: Size) -> Size:
        return self.size or self.canvases(start)[-1]

    @property
    def is_scaled(self) -> bool:
        """Whether the output is float32 on a model's scale."""
        return bool(self.output_range or self.normalize)

    @cached_property
    def partners(self) -> int:
        """How many of the rows before it an image can be mixed with."""
        return sum(step.partners for step in self.steps)

    @property
    def needs(self) -> frozenset[str]:
        """The kinds of label that its pixels depend on."""
        ops = [step.op for step in acting(self.steps)]
        if any(op.kind is Kind.PASTE for op in ops):
            return frozenset({"boxes", "masks"})
        return frozenset({"boxes"} if any(op.reads_boxes for op in ops) else ())

    @property
    def is_random(self) -> bool:
        """Whether its output in training depends on any draw."""
        return any(step.is_random for step in acting(self.steps))

    @cached_property
    def users_ops(self) -> list[Op]:
        return [op for step in walk(self.steps) for op in (step.op, *step.borrowed) if op.is_users]

    @cached_property
    def paired_steps(self) -> list[Step]:
        """Those that treat two frames apart, and vary with the training step."""
        return [step for step in walk(self.steps) if step.op.is_paired and step.enabled]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Every batch looks its plan up by the policy."""
        return hash(tuple(getattr(self, each.name) for each in fields(self) if each.compare))

    def __repr__(self) -> str:
        return f"Policy.from_dict({self.to_dict()})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.users_ops, self.to_dict())


def _unpickled(_: object, document: Mapping[str, Any]) -> Policy:
    """A user's ops came first, and so have been loaded."""
    return Policy.from_dict(document)


def changed(policy: Policy, **keys: Any) -> Policy:
    """A copy with some top-level keys replaced, or removed where given as None."""
    document = policy.to_dict() | keys
    return Policy.from_dict({key: value for key, value in document.items() if value is not None})


def with_defaults(policy: Policy, **values: Any) -> Policy:
    """A copy that has these values for the keys that its author left open."""
    taken = {key: value for key, value in values.items() if key in policy.left_open}
    if not taken:
        return policy
    return _with_keys(policy, policy.written, tuple(taken.items()))


@lru_cache(maxsize=64)  # every batch with labels asks
def _with_keys(policy: Policy, written: tuple[str, ...], items: tuple[Any, ...]) -> Policy:
    taken = dict(items)
    written = tuple(dict.fromkeys([*written, *taken]))
    return replace(policy, **taken, written=written, left_open=policy.left_open - set(taken))


def in_levels(policy: Policy) -> Policy:
    """The float range is for a model. A screen shows the same picture as levels."""
    return changed(policy, output_range=None, normalize=None) if policy.is_scaled else policy


def read_file(path: str | PathLike[str]) -> bytes:
    """Just enough of it to tell that it is too large."""
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise PolicyError(f"Cannot read the policy {path}: {error.strerror}.") from None


def parse(content: bytes | str) -> Policy:
    """Read the content of a policy file."""
    if len(content) > MAX_FILE_BYTES:
        raise PolicyError(f"A policy file is at most {MAX_FILE_BYTES // 10**6} MB.")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise PolicyError(f"The policy is not valid JSON: {error.msg} ({where}).") from None
    except UnicodeDecodeError:
        raise PolicyError("The policy is not UTF-8 text. Save it as UTF-8 JSON.") from None
    except (ValueError, RecursionError) as error:
        raise PolicyError(f"The policy cannot be read: {error}.") from None
    return Policy.from_dict(document)


def to_text(policy: Policy) -> str:
    """The policy file's content, with a line for each setting and each step."""
    document = policy.to_dict()
    steps = ",".join(f"\n    {json.dumps(step)}" for step in document.pop("steps"))
    settings = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items())
    return f'{{\n{settings}  "steps": [{steps}\n  ]\n}}\n'


def _migrated(document: object) -> tuple[int, dict[str, Any]]:
    """Its version and its other keys. Version 1 fitted each photo to its `size` first."""
    if not isinstance(document, Mapping):
        raise PolicyError(
            f"A policy must be an object with 'version' and 'steps'; got {shorten(document)}."
        )
    given = dict(document)
    if "transform" in given:
        raise PolicyError("This is a pipeline of Albumentations. Translate it with augviz import.")
    if "version" not in given:
        raise PolicyError(f"Policy: 'version' is missing. It must be {VERSION}.")
    version = given.pop("version")
    if type(version) is int and version > VERSION:
        raise PolicyError(
            f"This policy has version {version}, and this augviz reads up to version {VERSION}. "
            "Please upgrade augviz to open it."
        )
    if version not in range(1, VERSION + 1) or isinstance(version, bool):
        raise PolicyError(f"Policy: 'version' must be from 1 to {VERSION}; got {shorten(version)}.")
    if version == 1 and given.get("size") is not None and given.get("source_size") is None:
        given["source_size"] = given["size"]
    return int(version), given


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {shorten(key)} stands twice in one object")
    return dict(pairs)
