"""One browser tab's work. Its script runs and its frame requests share it, from any thread."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, MutableSequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict, Field

from augviz.analysis import flags
from augviz.analysis.aspects import Aspect
from augviz.analysis.tuning.options import Tuning
from augviz.data.collection import Collection, Filter
from augviz.data.uploads import Uploads
from augviz.errors import DataError, shorten

if TYPE_CHECKING:
    from augviz.analysis.preview import View
    from augviz.policy import Policy
    from augviz.ui.auditing import Auditing
    from augviz.ui.subject import Subject

Layers = frozenset[Literal["boxes", "outlines", "masks", "keypoints", "flow"]]
Step = Annotated[int, Field(ge=0, lt=2**53)]

MOST_KEPT, MAX_NAME = 12, 40
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
STOPS = 41
"""Of the sweep on Present. Links count them."""

_UNDO_DEPTH = 200
_OPEN: WeakValueDictionary[str, "Workspace"] = WeakValueDictionary()


class Slide(BaseModel):
    """Where the Present page stands."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    view: Literal["wipe", "sides", "versus", "ops"] = "wipe"
    image: Annotated[int, Field(ge=0, lt=2**31)] = 0
    draw: Annotated[int, Field(ge=0, lt=1000)] = 0
    stop: Annotated[int, Field(ge=0, lt=STOPS)] | None = None
    """None is the policy as it was tuned."""


class Look(BaseModel):
    """How the grid is being looked at."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Literal["pairs", "wipe", "draws"] = "pairs"
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    page: Annotated[int, Field(ge=0, lt=2**31)] = 0
    count: Annotated[int, Field(ge=1, le=48)] = 12
    focus: Annotated[int, Field(ge=0, lt=2**53)] = 0
    class_name: str = ""
    split: str = ""
    name: str = ""
    layers: Layers = frozenset()
    aspect: Aspect = "flicker"
    step: Step = 0
    pinned: str = ""
    """The name of the kept policy that is A."""
    slide: Slide = Slide()

    def on(self, collection: Collection) -> "Look":
        """Without what belonged to other images."""
        fresh = {"page": 0, "class_name": "", "split": "", "name": "", "slide": Slide()}
        return self.model_copy(update=fresh | {"layers": collection.first_layers})

    def view(self, quick: bool) -> "View":
        from augviz.analysis.preview import View  # which loads TensorFlow

        only = Filter(self.class_name, self.split, self.name)
        view = View(
            self.seed, self.page, self.count, None, only, self.layers, quick, self.aspect, self.step
        )
        if self.mode == "draws":  # the original takes one tile
            return replace(view, count=max(1, self.count - 1), focus=self.focus)
        return view


class Version(NamedTuple):
    """What Undo goes back to."""

    policy: "Policy"
    inferred_pairs: object


class Workspace:
    def __init__(self, policy: "Policy", launched: Collection, session: str = "") -> None:
        self.token, self.session = secrets.token_urlsafe(24), session
        self.policy = policy
        self.launched = self.collection = launched
        self.uploads: Uploads | None = None
        self.look = Look().model_copy(update={"layers": launched.first_layers})
        self.dataset_key = 0
        """Counts changes of dataset, at each of which the browser takes over `look`."""
        self.inferred_pairs: object = None
        """The policy's flip pairs, if they came from a dataset and so should go with it."""
        self.revision = 0
        """Counts changes to the policy and the images, so that the grid knows when to repaint."""
        self.subject: Subject | None = None
        self.auditing: Auditing | None = None
        self.thresholds = flags.thresholds()
        self.tuning = Tuning()
        self.trainings: tuple[int | None, int | None] = None, None
        """The small network's image side and epochs, unless they are the usual ones."""
        self.kept: dict[str, Policy] = {}
        self.removed: tuple[str, Policy] | None = None
        self.audited: dict[tuple[Policy, object], dict[str, Any]] = {}
        """For Compare, so that the pinned policy is audited once."""
        self.notice = ""
        """About the link that the tab was opened with."""
        self.awaited: tuple[str, Look] | None = None
        """The fingerprint of images that a link lacked, and how it looked at them."""
        self.undone: list[Version] = []
        self.history: deque[Version] = deque(maxlen=_UNDO_DEPTH)
        self._lock = threading.Lock()
        _OPEN[self.token] = self

    def edit(self, change: "Callable[[Policy], Policy]") -> None:
        """If `change` raises, the policy stays as it was."""
        with self._lock:
            policy = change(self.policy)
            if policy != self.policy:
                self.history.append(Version(self.policy, self.inferred_pairs))
                self.undone.clear()
                self.policy, self.revision = policy, self.revision + 1

    def undo(self) -> None:
        self._step(self.history, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.history)

    def amend(self, change: "Callable[[Policy], Policy]") -> None:
        """A change that the user did not make, and so cannot undo."""
        with self._lock:
            self.policy = change(self.policy)

    def use(self, collection: Collection) -> None:
        with self._lock:
            old, self.collection = self.collection, collection
            self.revision += 1
            if (old.tree, old.layout) != (collection.tree, collection.layout):
                self.look = self.look.on(collection)
                if self.awaited and self.awaited[0] == collection.fingerprint:
                    self.look, self.awaited, self.notice = self.awaited[1], None, ""
                self.dataset_key += 1

    @property
    def pinned(self) -> "Policy | None":
        return self.kept.get(self.look.pinned)

    @property
    def name(self) -> str:
        """Of the current policy, if it is among those kept."""
        return next((name for name, kept in list(self.kept.items()) if kept == self.policy), "")

    def pin(self, name: str) -> None:
        self.look = self.look.model_copy(update={"pinned": name})
        self.revision += 1

    def keep(self, name: str) -> None:
        """Pin the current policy under a name."""
        if self.kept.get(name, self.policy) != self.policy:
            raise DataError(
                f"Another policy is kept as {shorten(name)}. Remove it, or rename this."
            )
        if name not in self.kept and len(self.kept) >= MOST_KEPT:
            raise DataError(f"A tab keeps up to {MOST_KEPT} policies. Remove one first.")
        self.kept[name] = self.policy
        self.pin(name)

    def take_in(self, others: "dict[str, Policy]") -> None:
        """Those of a link. One of the tab's own that has the same name is renamed."""
        own = {
            f"{name[: MAX_NAME - 7]} (mine)" if name in others else name: policy
            for name, policy in self.kept.items()
            if others.get(name) != policy
        }
        self.kept = dict([*others.items(), *own.items()])

    def forget_pinned(self) -> None:
        if self.pinned:
            self.removed = self.look.pinned, self.kept.pop(self.look.pinned)
        self.pin(next(reversed(self.kept), ""))

    def forget_uploads(self) -> None:
        self.uploads = None
        self.use(self.launched)

    def bring_back(self) -> None:
        if self.removed:
            (name, policy), self.removed = self.removed, None
            self.take_in({name: policy})
            self.pin(name)

    def close(self) -> None:
        """Let go of the visitor's data, since Streamlit may hold on to this object."""
        _OPEN.pop(self.token, None)
        self.forget_uploads()
        self.subject = self.auditing = None

    def continue_from(self, earlier: "Workspace") -> None:
        """Take a copy of the work that the same tab held before it was reloaded."""
        with self._lock:
            self.policy, self.uploads, self.look = earlier.policy, earlier.uploads, earlier.look
            self.collection, self.inferred_pairs = earlier.collection, earlier.inferred_pairs
            self.subject, self.auditing = earlier.subject, earlier.auditing
            self.thresholds, self.kept = earlier.thresholds, earlier.kept.copy()
            self.trainings = earlier.trainings
            self.history, self.undone = earlier.history.copy(), earlier.undone.copy()
            self.revision += 1

    def _step(self, source: MutableSequence[Version], sink: MutableSequence[Version]) -> None:
        with self._lock:
            if source:
                sink.append(Version(self.policy, self.inferred_pairs))
                self.policy, self.inferred_pairs = source.pop()
                self.revision += 1


def open_workspaces() -> list[Workspace]:
    return [each for reference in _OPEN.valuerefs() if (each := reference())]


def find_workspace(token: str) -> Workspace | None:
    """The workspace of an open tab. It is forgotten when Streamlit drops the tab's session."""
    return _OPEN.get(token)
