"""The `Policy` class, and how it is read from and written to a file."""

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
    """An immutable augmentation policy.

    Make one with `load`, `from_dict`, `preset` or `from_pipeline`.
    """

    steps: tuple[Step, ...]
    size: Size | None
    source_size: Size | None
    """The size that photos are fitted to before the first step. None leaves them at their own."""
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
    """The keys that the author gave. Only these are saved."""
    left_open: frozenset[str]
    """Which of `fit` and `mask_fill` the author left out, so that the labels decide them."""

    @classmethod
    @unconverted
    def from_dict(cls, document: Mapping[str, Any]) -> "Policy":
        """Make a policy from JSON data. Raises `PolicyError`, which names the first fault."""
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
        """Return a ready-made policy by name, or that of a timm string such as
        "rand-m9-mstd0.5-inc1".

        Keywords add or replace settings, such as `size` or `num_classes`.
        """
        if is_timm_string(name):
            return cls.from_dict({"version": VERSION, "steps": [timm_step(name)], **settings})
        if name not in PRESETS:
            raise PolicyError(f"Policy: {unknown('preset', name, PRESETS)}")
        return cls.from_dict({"version": VERSION, **PRESETS[name], **settings})

    @classmethod
    @unconverted
    def from_pipeline(cls, pipeline: Any, skip_missing: bool = False) -> "Policy":
        """Translate a pipeline of Albumentations, torchvision or Keras, or a file of one, to a
        policy.

        Raises `PolicyError`, which names each transform that has no counterpart, unless
        `skip_missing` leaves those out. `augviz import` also says which transforms are only
        approximated, and how.
        """
        # Translation builds on this package, so importing it at the top would be circular.
        from augviz.interop.importing.specs import spec_of
        from augviz.interop.translating.files import translate_file
        from augviz.interop.translating.pipelines import translate

        if isinstance(pipeline, str | PathLike):
            translation = translate_file(read_file(pipeline), Path(pipeline).name)
            if translation is None:
                return cls.load(pipeline)
        else:
            translation = translate(spec_of(pipeline))
        if not skip_missing:
            translation.require_whole("To leave that out, pass skip_missing=True.")
        return cls.from_dict(translation.document)

    @unconverted
    def to_dict(self) -> dict[str, Any]:
        """Return the policy as new JSON data, with only the keys that it was given."""
        settings = {key: to_json(getattr(self, key)) for key in self.written}
        if "source_size" in settings:
            settings["source_size"] = settings["source_size"] or NATIVE
        return {"version": VERSION, **settings, "steps": write_steps(self.steps)}

    @unconverted
    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy to a JSON file."""
        write_text(path, to_text(self))

    @unconverted
    def split(self) -> tuple["Policy", "Policy"]:
        """Split the policy in two, for a Keras model whose photos differ in size.

        The first policy is for `augment_dataset`. It ends with the last step that reads the whole
        photo, and gives images of one size. The second has the remaining steps, and is for
        `AugmentLayer`.
        """
        count = self.fused_resize.needed(self.steps) if self.fused_resize else 0
        steps, size = write_steps(self.steps, all_ids=True), self.start_size
        first = changed(without_scaling(self), steps=steps[:count], size=size)
        first = first if first.partners else changed(first, num_classes=None)
        return first, changed(
            self, steps=steps[count:], source_size=size, views=None, geometry_first=None
        )

    @cached_property
    def fused_resize(self) -> FusedResize | None:
        """The steps that bring a whole photo to size, or None if the policy reads no whole photos.

        A flow pair has none, because its steps run at the frames' own size.
        """
        if self.source_size or not self.size or self.paired_steps:
            return None
        return FusedResize.of(self.steps, self.size, self.geometry_first)

    @property
    def start_size(self) -> Size | None:
        """The first fixed size that the steps work at, or None if that is the input's own size."""
        return self.fused_resize.resized_to if self.fused_resize else self.source_size

    @property
    def sizing_advice(self) -> str:
        """What to tell a user whose images differ in size, if the policy has no `start_size`."""
        return f"Give the policy a '{'source_size' if self.size else 'size'}'."

    def canvases(self, start: Size) -> list[Size]:
        """Return the size before each step and after the last.

        `start` is the input's size, and is used only if the policy sets no size to start from.
        """
        if self.fused_resize:
            return self.fused_resize.canvases(self.steps)
        return sizes_through(self.steps, self.source_size or start)

    def output_size(self, start: Size) -> Size:
        return self.size or self.canvases(start)[-1]

    @property
    def is_scaled(self) -> bool:
        """Whether the output is float32, scaled by `output_range` or `normalize`."""
        return bool(self.output_range or self.normalize)

    @cached_property
    def partners(self) -> int:
        """The number of earlier rows of the batch that an image can be mixed with."""
        return sum(step.partners for step in self.steps)

    @property
    def needs(self) -> frozenset[str]:
        """The kinds of label that the output's pixels depend on."""
        ops = [step.op for step in acting(self.steps)]
        if any(op.kind is Kind.PASTE for op in ops):
            return frozenset({"boxes", "masks"})
        return frozenset({"boxes"} if any(op.reads_boxes for op in ops) else ())

    @property
    def is_random(self) -> bool:
        """Whether the output in training depends on any random draw."""
        return any(step.is_random for step in acting(self.steps))

    @cached_property
    def users_ops(self) -> list[Op]:
        return [op for step in walk(self.steps) for op in (step.op, *step.users_ops) if op.is_users]

    @cached_property
    def paired_steps(self) -> list[Step]:
        """The steps that treat the two frames of a flow pair differently."""
        return [step for step in walk(self.steps) if step.op.is_paired and step.enabled]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """The hash is cached, because every batch looks up its plan by the policy."""
        return hash(tuple(getattr(self, each.name) for each in fields(self) if each.compare))

    def __repr__(self) -> str:
        return f"Policy.from_dict({self.to_dict()})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.users_ops, self.to_dict())


def _unpickled(_: object, document: Mapping[str, Any]) -> Policy:
    """The first argument holds the user's ops, so unpickling has registered them by now."""
    return Policy.from_dict(document)


def changed(policy: Policy, **keys: Any) -> Policy:
    """Return a copy with some top-level keys replaced. A key that is given as None is removed."""
    document = policy.to_dict() | keys
    return Policy.from_dict({key: value for key, value in document.items() if value is not None})


def with_defaults(policy: Policy, **values: Any) -> Policy:
    """Return a copy with these values for the keys that the policy's author left out."""
    taken = {key: value for key, value in values.items() if key in policy.left_open}
    if not taken:
        return policy
    return _with_keys(policy, policy.written, tuple(taken.items()))


@lru_cache(maxsize=64)  # this is called for every batch that has labels
def _with_keys(policy: Policy, written: tuple[str, ...], items: tuple[Any, ...]) -> Policy:
    taken = dict(items)
    written = tuple(dict.fromkeys([*written, *taken]))
    return replace(policy, **taken, written=written, left_open=policy.left_open - set(taken))


def without_scaling(policy: Policy) -> Policy:
    """Return the policy without `output_range` and `normalize`, so that its output can be shown."""
    return changed(policy, output_range=None, normalize=None) if policy.is_scaled else policy


def read_file(path: str | PathLike[str]) -> bytes:
    """Read a policy file, stopping as soon as it is known to be too large."""
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise PolicyError(f"Cannot read the policy {path}: {error.strerror}.") from None


def parse(content: bytes | str) -> Policy:
    """Make a policy from the content of a policy file."""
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
    """Return the content of a policy file, with one line for each setting and each step."""
    document = policy.to_dict()
    steps = ",".join(f"\n    {json.dumps(step)}" for step in document.pop("steps"))
    settings = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in document.items())
    return f'{{\n{settings}  "steps": [{steps}\n  ]\n}}\n'


def _migrated(document: object) -> tuple[int, dict[str, Any]]:
    """Check a document's version, and return it with the other keys.

    Version 1 fitted each photo to `size` before the first step, which later versions express with
    `source_size`.
    """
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
