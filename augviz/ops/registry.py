"""How an op is declared. Validation, widgets, captions, timings and tests all read this registry.

An op's kernel and hooks name the values they need and are given just those: its parameters,
whatever its `draw` hook added, and `canvas`, `rng`, `images` or `partner`.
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
    """What a kernel returns. Each drawn value that it gets is a float64 [B] array."""

    MATRIX = auto()
    """The matrix from output to source."""
    WINDOW = auto()
    """A `Window`, which is resampled to the canvas. Its draw must give a `rectangle`."""
    PIXELS = auto()
    """New images, of another size if the op has a `resizes` hook."""
    MIX = auto()
    """New images made with a `partner`, the row before, or with several `partners`. Its draw must
    give the image's own `share`, and a `rectangle` unless it blends or has `tiles`."""
    BEND = auto()
    """The `Shifts` from the columns `x` and lines `y` to their sources, where no matrix tells."""
    PASTE = auto()
    """Which of the objects of the row before are pasted. It runs with the labels in hand."""
    CHOICE = auto()
    """New images made by running branches through `layer`. Its draw must give the `choice`."""


class Canvas(NamedTuple):
    """The frame that a step works in, with the policy's settings for it."""

    size: Size
    """On a whole photo, each side is a float64 [B] array, as are those of `kept` and `output`."""
    fill: float = 0
    interpolation: str = ""
    fit: str = ""
    kept: Size | None = None
    """The part that the policy's fit would keep, if that may not be all."""
    output: Size | None = None
    """The policy's size, if the canvas may not have it yet."""
    border: str = "constant"


class Story(NamedTuple):
    """An op for an audience that does not know its name."""

    title: str
    imitates: str
    harms: str
    caption: str | Hook = ""
    """In place of the op's own, if that is jargon. It may name the same values."""


class Reading(NamedTuple):
    """A draw that is no parameter, and that a reader is shown. Any other stays internal."""

    unit: str = ""
    whole: bool = False
    room: Hook | None = None
    """The lowest and highest values that a what-if may give it."""


class Fallback(NamedTuple):
    """What an op does when none of its tries fits. The audit counts these."""

    name: str
    draw: str
    """Is true where that happened."""
    words: str
    """With `{outputs}` for how many."""


class Readout(NamedTuple):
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
    title: str
    story: Story | None = None
    example: Mapping[str, Any] = field(default_factory=dict)
    """Values for a picture of 224 pixels, where the suggested ones would not show the op."""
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
    onto: Hook | None = None
    """For a matrix, the canvas that it makes of a whole photo, if not the same."""
    is_placement: bool = False
    """Its kernel does no more than that, to a `size` that is its parameter."""
    resampling: Hook | None = None
    """The `Filter` with which it does so, if not the usual one."""
    evaluation: Hook | None = None
    """The changes that make the step fixed for evaluation. With None, the step is left out."""
    menu: Hook | None = None
    """The table entries that the op can run."""
    offers: Hook | None = None
    """The names of those that a choice is made from, if not all."""
    bounds: Hook | None = None
    """The most that its draws can be, by name. A graph needs them for the lengths of its loops."""
    idle: Hook | None = None
    """Why a step with these settings can never act, or "" if it can."""
    advice: Hook | None = None
    """Yields hints on settings that are unlikely to be meant on a `canvas`."""
    least_share: Hook | None = None
    """For a mix, the share below which an image's own never falls."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    readout: Readout | None = None
    fallbacks: tuple[Fallback, ...] = ()
    tables: Mapping[str, Any] | None = None
    """Those that its `table` can name, and on which its `magnitude` is read."""
    is_paired: bool = False
    """It treats two frames apart, by the draw `frame`, and its draw gets the `training_step`."""
    mirrors: bool = False
    """It swaps left and right, so keypoints need their pairs."""
    rests: bool = True
    """At the neutral values of its parameters it changes nothing."""
    colour: Literal["", "needs", "removes", "adds"] = ""
    """Both "needs" and "removes" do nothing to a grey image."""
    needs_rgb: bool = False
    """Or grey. It has no meaning for other bands."""
    whole_pixels: bool = False
    """The matrix never lands between pixels."""
    upright: bool = False
    """The matrix neither turns nor slants."""
    projective: bool = False
    blends: bool = False
    """An output pixel is made of several places at once."""
    partners: int = 0
    """How many of the rows before an image it reads."""
    tiles: Hook | None = None
    """For a mix that moves its images: a `Transform` of each, from its own row backwards."""
    hides: Hook | None = None
    """The [B, N, 4] rectangles that no longer show the source."""
    interpolates: bool = False
    """Its kernel follows the canvas's `interpolation`."""
    pickled: Hook | None = None
    """For a user's own op, which another process does not know by name: its `__reduce__`."""
    reframes: bool = False
    """It chooses what the output shows, so a whole photo is brought to size along with it."""
    numpy_only: Hook | None = None
    """For a user's own op: why TensorFlow cannot compile it, or "" if it can."""

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.pickled() if self.pickled else (_registered, (self.name,))

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.kernel) or "").split())

    @property
    def is_users(self) -> bool:
        return self.pickled is not None

    @cached_property
    def reads_boxes(self) -> bool:
        return takes(self.draw, "boxes")

    @property
    def ends_leg(self) -> bool:
        """No matrix takes boxes through it, so they must be known where it stands."""
        return self.kind in (Kind.BEND, Kind.PASTE)

    @property
    def covers(self) -> bool:
        """Whether it draws a rectangle, and puts something else there."""
        return "cover" in self.readings and not self.is_geometric

    @property
    def told(self) -> Story:
        return self.story or Story(self.title, self.help, "")

    @property
    def shown_params(self) -> Mapping[str, Param]:
        return self.readout.params if self.readout else self.params

    @cached_property
    def is_geometric(self) -> bool:
        return self.kind in (Kind.MATRIX, Kind.WINDOW)

    @cached_property
    def only_moves(self) -> bool:
        """Such an op can read a photo of any size."""
        return self.is_geometric or self.is_placement


OPS: dict[str, Op] = {}


def op(kind: Kind = Kind.PIXELS, /, **declared: Any) -> Callable[[Kernel], Kernel]:
    """Register a kernel as an op. Keywords are its `Param`s and the optional fields of `Op`."""
    params = {key: value for key, value in declared.items() if isinstance(value, Param)}
    fields = {key: value for key, value in declared.items() if key not in params}

    def register(kernel: Kernel) -> Kernel:
        name, family = kernel.__name__, kernel.__module__.rpartition(".")[2].capitalize()
        if name in OPS and OPS[name].kernel.__module__ != kernel.__module__:  # else it is a reload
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
    """Call a kernel or hook with the values that it names."""
    offered = {**values, **more} if more else values
    return hook(**{name: offered[name] for name in _arguments(hook) if name in offered})


def takes(hook: Hook | None, name: str) -> bool:
    return hook is not None and name in _arguments(hook)


@cache
def _arguments(hook: Hook) -> tuple[str, ...]:
    return tuple(inspect.signature(hook).parameters)
