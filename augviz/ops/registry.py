"""How an op is declared. Validation, widgets, captions, timings and tests all read this registry.

An op's kernel and hooks name the values they need and are given just those: its parameters,
whatever its `draw` hook added, and `canvas`, `dice`, `pixels` or `partner`.
"""

import inspect
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import tensorflow as tf

from augviz.ops.params import Param
from augviz.sizes import Size

Values = dict[str, Any]
Hook = Callable[..., Any]
Kernel = TypeVar("Kernel", bound=Hook)


class Kind(Enum):
    """What a kernel returns. The first two get float64 [B] values, the others float32 [B, 1, 1]."""

    MATRIX = auto()
    """The matrix from output to source."""
    WINDOW = auto()
    """A `Window`, which is resampled to the canvas."""
    PIXELS = auto()
    """New pixels, of another size if the op has a `resizes` hook."""
    MIX = auto()
    """New pixels made with a `partner`. Its draw must give the image's own `share`."""
    CHOICE = auto()
    """New pixels made by running branches through `layer`. Its draw must give the `choice`."""


class Canvas(NamedTuple):
    """The frame that a step works in, with the policy's settings for it."""

    size: Size
    fill: tf.Tensor
    interpolation: str
    fit: str


class Story(NamedTuple):
    """An op for an audience that does not know its name."""

    title: str
    imitates: str
    harms: str
    caption: str = ""
    """In place of the op's own, if that is jargon. It may name the same values."""


class View(NamedTuple):
    """Draws as a reader is shown them, for an op whose own are arrays."""

    params: Mapping[str, Param]
    shown: Hook
    overridden: Hook
    """The draws that come of `changes` to what is shown."""


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    name: str
    family: str
    kind: Kind
    kernel: Hook
    params: Mapping[str, Param]
    story: Story | None = None
    caption: str | Hook = ""
    """What happened to one image, from its draws. Empty if nothing worth saying did."""
    draw: Hook | None = None
    """Draws what the parameters leave open, such as a window's position."""
    check: Hook | None = None
    """Raises ValueError if parameters disagree, and may return some in their final form."""
    resizes: Hook | None = None
    """The size that the op makes of `source`. Raises ValueError if it cannot."""
    placement: Hook | None = None
    """For an op that resizes, the matrix from output to source. Boxes and keypoints follow it."""
    evaluation: Hook | None = None
    """The changes that make the step fixed for evaluation. With None, the step is left out."""
    menu: Hook | None = None
    """The table entries that the op can run."""
    offers: Hook | None = None
    """The names of those that a choice is made from, if not all."""
    turns: Hook | None = None
    """The most turns of each of the kernel's loops, by name. A policy fused for a GPU has them."""
    view: View | None = None
    is_paired: bool = False
    """It treats two frames apart, by the draw `frame`, and its draw gets the `training_step`."""
    whole_pixels: bool = False
    """The matrix never lands between pixels."""
    upright: bool = False
    """The matrix neither turns nor slants."""
    projective: bool = False
    blends: bool = False
    """An output pixel is made of several places at once."""
    hides: bool = False
    """The rectangle that it draws no longer shows the source."""
    interpolates: bool = False
    """Its kernel follows the canvas's `interpolation`."""
    version: str = ""
    """Of the file that declares it. Through `repr`, its programs on disk are named by this."""

    def __repr__(self) -> str:
        return f"<op {self.name} {self.version}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _registered, (self.name,)

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.kernel) or "").split())

    @property
    def title(self) -> str:
        return _TITLES.get(self.name) or self.name.replace("_", " ").capitalize()

    @property
    def told(self) -> Story:
        return self.story or Story(self.title, self.help, "")

    @property
    def shown_params(self) -> Mapping[str, Param]:
        return self.view.params if self.view else self.params

    @property
    def is_geometric(self) -> bool:
        return self.kind in (Kind.MATRIX, Kind.WINDOW)


OPS: dict[str, Op] = {}
_TITLES = {
    "rand_augment": "RandAugment",
    "trivial_augment": "TrivialAugment",
    "aug_mix": "AugMix",
    "cutmix": "CutMix",
    "rotate90": "Rotate 90°",
}


def op(kind: Kind = Kind.PIXELS, /, **declared: Any) -> Callable[[Kernel], Kernel]:
    """Register a kernel as an op. Keywords are its `Param`s and the optional fields of `Op`."""
    params = {key: value for key, value in declared.items() if isinstance(value, Param)}
    fields = {key: value for key, value in declared.items() if key not in params}

    def register(kernel: Kernel) -> Kernel:
        name, family = kernel.__name__, kernel.__module__.rpartition(".")[2].capitalize()
        if name in OPS:
            raise ValueError(f"two ops are called {name}")
        OPS[name] = Op(name, family, kind, kernel, params, version=_version(kernel), **fields)
        return kernel

    return register


def _version(kernel: Hook) -> str:
    try:
        return sha256(Path(inspect.getfile(kernel)).read_bytes()).hexdigest()[:16]
    except OSError:  # typed in, so no later process has the same
        return secrets.token_hex(8)


def _registered(name: str) -> Op:
    return OPS[name]


def call(hook: Hook, values: Mapping[str, Any], **more: Any) -> Any:
    """Call a kernel or hook with the values that it names."""
    offered = {**values, **more}
    return hook(**{name: offered[name] for name in _arguments(hook) if name in offered})


def takes(hook: Hook | None, name: str) -> bool:
    return hook is not None and name in _arguments(hook)


@cache
def _arguments(hook: Hook) -> tuple[str, ...]:
    return tuple(inspect.signature(hook).parameters)
