"""The `op` decorator, the `Op` record that it makes, and the registry of all ops.

Validation, widgets, captions, timings and tests all read this registry.

An op's kernel is the decorated function. Its hooks are the optional functions that are declared
with it, such as `draw` and `caption`. Each of them is passed only the values that its signature
names. It can name the op's parameters, whatever the `draw` hook added, and `canvas`, `rng`,
`images` or `partner`.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from augviz.ops.params import Param
from augviz.runtime.caching import cached_property
from augviz.sizes import Size

Values = dict[str, Any]
Hook = Callable[..., Any]
Kernel = TypeVar("Kernel", bound=Hook)


class Kind(Enum):
    """What an op's kernel returns. Every kernel gets its drawn values as float64 [B] arrays."""

    MATRIX = auto()
    """The kernel returns the matrix that maps an output point to its source."""
    WINDOW = auto()
    """The kernel returns a `Window` to resample to the canvas. `draw` must return a `rectangle`."""
    PIXELS = auto()
    """The kernel returns new images. Their size may differ if the op has a `resizes` hook."""
    MIX = auto()
    """The kernel returns images that are mixed with `partner`, the row before, or with `partners`.

    `draw` must return the image's own `share`. It must also return a `rectangle`, unless the op
    `blends` or has `tiles`.
    """
    BEND = auto()
    """The kernel returns the `Shifts` from the columns `x` and rows `y` to their sources."""
    PASTE = auto()
    """The kernel returns which objects of the row before are pasted, so it needs the labels."""
    CHOICE = auto()
    """The kernel returns images that it makes by calling `layer`.

    `draw` must return the `choice`.
    """


class Canvas(NamedTuple):
    """The size of the image that a step works on, with the policy's settings for resampling it.

    Some steps work on a "whole photo", which has not yet been brought to the policy's size.
    """

    size: Size
    """On whole photos, each side is a float64 [B] array.

    So are the sides of `kept` and `output`.
    """
    fill: float = 0
    interpolation: str = ""
    fit: str = ""
    kept: Size | None = None
    """The part of the canvas that the policy's `fit` would keep, if it might crop any."""
    output: Size | None = None
    """The policy's size, if the canvas might not have that size yet."""
    border: str = "constant"


class LayDescription(NamedTuple):
    """A description of an op for an audience that does not know it by name."""

    title: str
    imitates: str
    harms: str
    caption: str | Hook = ""
    """A caption to use if the op's own caption is jargon. It can name the same values."""


class Reading(NamedTuple):
    """Declares that users are shown a drawn value that is not a parameter, such as a crop's left
    edge. Drawn values without a `Reading` stay internal.
    """

    unit: str = ""
    whole: bool = False
    room: Hook | None = None
    """Returns the lowest and highest values that a user may override it with."""


class Fallback(NamedTuple):
    """What an op does when none of its tries fits. The audit counts these."""

    name: str
    draw: str
    """The name of the drawn value that is true in the rows where the fallback was used."""
    words: str
    """A sentence for the audit, in which `{outputs}` stands for the number of outputs."""


class Readout(NamedTuple):
    """Converts between an op's drawn arrays and the named numbers that a user sees."""

    params: Mapping[str, Param]
    shown: Hook
    overridden: Hook
    """Returns the op's drawn arrays after the user's `changes` to the named numbers."""


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """The declaration of one op: its kernel, its parameters, its hooks and its traits."""

    name: str
    family: str
    kind: Kind
    kernel: Hook
    params: Mapping[str, Param]
    title: str
    description: LayDescription | None = None
    example: Mapping[str, Any] = field(default_factory=dict)
    """Values that show the op on an image of 224 pixels, if the suggested values would not."""
    caption: str | Hook = ""
    """Says what happened to one image, given its draws. It is empty if the change is negligible."""
    draw: Hook | None = None
    """Draws the values that the parameters leave open, such as a window's position."""
    check: Hook | None = None
    """Raises ValueError if the parameters conflict. It may return some of them in a final form."""
    resizes: Hook | None = None
    """Returns the size that the op makes from the size `source`, or raises ValueError."""
    placement: Hook | None = None
    """Returns the output-to-source matrix of an op that resizes. Boxes and keypoints follow it."""
    onto: Hook | None = None
    """Returns the canvas size that a matrix op makes from a whole photo, if that size changes."""
    is_placement: bool = False
    """True if the kernel only applies `placement`, onto a canvas of its `size` parameter."""
    resampling: Hook | None = None
    """Returns the `Filter` that applies `placement`, if that is not the usual filter."""
    evaluation: Hook | None = None
    """Returns the changes that make the step deterministic for evaluation.

    If the hook is missing or returns None, the step is left out of evaluation.
    """
    menu: Hook | None = None
    """Returns the `Menu` of ops that this op can run."""
    offers: Hook | None = None
    """Returns the names of the menu's entries that can be chosen, if not all of them can."""
    bounds: Hook | None = None
    """Returns upper bounds on the draws, by name. A graph needs them to fix its loops' lengths."""
    idle: Hook | None = None
    """Returns why a step with these settings can never act, or "" if it can."""
    advice: Hook | None = None
    """Yields hints about settings that the user is unlikely to mean on the given `canvas`."""
    least_share: Hook | None = None
    """For a mixing op, returns the smallest share that an image can keep of itself."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    readout: Readout | None = None
    fallbacks: tuple[Fallback, ...] = ()
    tables: Mapping[str, Any] | None = None
    """The magnitude tables that the op's `table` parameter can name."""
    is_paired: bool = False
    """True if the op treats the two frames of a flow pair differently.

    The drawn value `frame` tells them apart, and the `draw` hook is given the `training_step`.
    """
    mirrors: bool = False
    """True if the op swaps left and right, so that keypoints need their `flip_pairs`."""
    is_noop_at_neutral: bool = True
    """True if the op changes nothing when all its parameters have their neutral values."""
    colour: Literal["", "needs", "removes", "adds"] = ""
    """How the op relates to colour.

    An op that "needs" or "removes" it does nothing to grey images.
    """
    needs_rgb: bool = False
    """True if the op makes sense only for RGB or greyscale images, and not for other bands."""
    whole_pixels: bool = False
    """True if the op's matrix maps pixel centres to pixel centres."""
    upright: bool = False
    """True if the op's matrix neither rotates nor shears."""
    projective: bool = False
    blends: bool = False
    """True if an output pixel is a blend of several source positions."""
    partners: int = 0
    """The number of earlier rows of the batch that the op reads for each image."""
    tiles: Hook | None = None
    """For a mix that moves its images, returns a `Transform` for the image and for each partner."""
    hides: Hook | None = None
    """Returns the [B, N, 4] rectangles in which the source is no longer visible."""
    interpolates: bool = False
    """True if the kernel follows the canvas's `interpolation` setting."""
    pickled: Hook | None = None
    """The `__reduce__` of a user's own op, which another process cannot look up by name."""
    reframes: bool = False
    """True if the op chooses what the output shows, as a crop does.

    A whole photo is brought to the policy's size in the same resampling.
    """
    numpy_only: Hook | None = None
    """For a user's own op, returns why TensorFlow cannot compile it, or "" if it can."""

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.pickled() if self.pickled else (_registered, (self.name,))

    @property
    def help(self) -> str:
        """The kernel's docstring as one line, which the reference and the app show."""
        return " ".join((inspect.getdoc(self.kernel) or "").split())

    @property
    def is_users(self) -> bool:
        """Whether a user registered this op with `augviz.op`."""
        return self.pickled is not None

    @cached_property
    def reads_boxes(self) -> bool:
        return takes(self.draw, "boxes")

    @property
    def needs_box_positions(self) -> bool:
        """Whether boxes must be computed at this op, because no matrix carries them through it."""
        return self.kind in (Kind.BEND, Kind.PASTE)

    @property
    def covers(self) -> bool:
        """Whether the op draws a rectangle and replaces its contents, as cutout does."""
        return "cover" in self.readings and not self.is_geometric

    @property
    def lay_description(self) -> LayDescription:
        """The op's description for a lay audience, or its title and help if it has none."""
        return self.description or LayDescription(self.title, self.help, "")

    @property
    def shown_params(self) -> Mapping[str, Param]:
        return self.readout.params if self.readout else self.params

    @cached_property
    def is_geometric(self) -> bool:
        return self.kind in (Kind.MATRIX, Kind.WINDOW)

    @cached_property
    def only_moves(self) -> bool:
        """Whether the op only moves pixels, and so can read a photo of any size."""
        return self.is_geometric or self.is_placement


OPS: dict[str, Op] = {}


def op(kind: Kind = Kind.PIXELS, /, **declared: Any) -> Callable[[Kernel], Kernel]:
    """Register a function as the kernel of an op with the same name.

    Each keyword is either one of the op's `Param`s or an optional field of `Op`.
    """
    params = {key: value for key, value in declared.items() if isinstance(value, Param)}
    fields = {key: value for key, value in declared.items() if key not in params}

    def register(kernel: Kernel) -> Kernel:
        name, family = kernel.__name__, kernel.__module__.rpartition(".")[2].capitalize()
        # a reloaded module may register its ops again
        if name in OPS and OPS[name].kernel.__module__ != kernel.__module__:
            raise ValueError(f"two ops are called {name}")
        implied: Values = {
            "title": name.replace("_", " ").capitalize(),
            "reframes": kind is Kind.WINDOW,
            "partners": int(kind in (Kind.MIX, Kind.PASTE)),
            "interpolates": kind is Kind.BEND,
        }
        OPS[name] = Op(name, family, kind, kernel, params, **implied | fields)
        return kernel

    return register


def _registered(name: str) -> Op:
    return OPS[name]


def call(hook: Hook, values: Mapping[str, Any], **more: Any) -> Any:
    """Call a kernel or hook, passing only the values that its signature names."""
    offered = {**values, **more} if more else values
    return hook(**{name: offered[name] for name in _arguments(hook) if name in offered})


def takes(hook: Hook | None, name: str) -> bool:
    """Whether a hook has an argument with this name."""
    return hook is not None and name in _arguments(hook)


@cache
def _arguments(hook: Hook) -> tuple[str, ...]:
    return tuple(inspect.signature(hook).parameters)
