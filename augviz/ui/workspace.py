"""One browser tab's work. Its script runs and its frame requests share it, from any thread."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, MutableSequence
from typing import TYPE_CHECKING, Annotated, Literal
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict, Field

from augviz.data.collection import Collection

if TYPE_CHECKING:
    from augviz.policy import Policy

_UNDO_DEPTH = 200
_OPEN: WeakValueDictionary[str, "Workspace"] = WeakValueDictionary()


class Look(BaseModel):
    """How the grid is being looked at."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Literal["pairs", "wipe", "draws"] = "pairs"
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    page: Annotated[int, Field(ge=0, lt=2**31)] = 0
    count: Annotated[int, Field(ge=1, le=48)] = 12
    focus: Annotated[int, Field(ge=0, lt=2**53)] = 0


class Workspace:
    def __init__(self, policy: "Policy", launched: Collection) -> None:
        self.token = secrets.token_urlsafe(24)
        self.policy = policy
        self.launched = launched
        self.uploads: Collection | None = None
        self.look = Look()
        self.revision = 0
        """Counts changes to the policy and the images, so that the grid knows when to repaint."""
        self.undone: list[Policy] = []
        self.history: deque[Policy] = deque(maxlen=_UNDO_DEPTH)
        self._lock = threading.Lock()
        _OPEN[self.token] = self

    @property
    def collection(self) -> Collection:
        return self.uploads or self.launched

    def edit(self, change: "Callable[[Policy], Policy]") -> None:
        """If `change` raises, the policy stays as it was."""
        with self._lock:
            policy = change(self.policy)
            if policy != self.policy:
                self.history.append(self.policy)
                self.undone.clear()
                self.policy, self.revision = policy, self.revision + 1

    def undo(self) -> None:
        self._step(self.history, self.undone)

    def redo(self) -> None:
        self._step(self.undone, self.history)

    def use_uploads(self, uploads: Collection | None) -> None:
        with self._lock:
            self.uploads, self.revision = uploads, self.revision + 1
            self.look = self.look.model_copy(update={"page": 0})

    def continue_from(self, earlier: "Workspace") -> None:
        """Take a copy of the work that the same tab held before it was reloaded."""
        with self._lock:
            self.policy, self.uploads, self.look = earlier.policy, earlier.uploads, earlier.look
            self.history, self.undone = earlier.history.copy(), earlier.undone.copy()
            self.revision += 1

    def _step(self, source: "MutableSequence[Policy]", sink: "MutableSequence[Policy]") -> None:
        with self._lock:
            if source:
                sink.append(self.policy)
                self.policy, self.revision = source.pop(), self.revision + 1


def find_workspace(token: str) -> Workspace | None:
    """The workspace of an open tab. It is forgotten when Streamlit drops the tab's session."""
    return _OPEN.get(token)
