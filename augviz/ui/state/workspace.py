"""One browser tab. Its script runs and its requests share it, from any thread."""

import secrets
import threading
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from augviz.data.collection import Collection
from augviz.interop.own import OwnPipeline
from augviz.policy import Policy
from augviz.tuning.options import Tuning
from augviz.ui.state.document import Document
from augviz.ui.state.view import ViewSettings

State = TypeVar("State")

_OPEN: WeakValueDictionary[str, "Workspace"] = WeakValueDictionary()


class Launch(NamedTuple):
    """What the app was started with. These are the only paths that it ever reads for a visitor."""

    policy: Policy
    collection: Collection
    tuning: Tuning = Tuning()
    own: OwnPipeline | None = None

    @property
    def document(self) -> Document:
        document = Document(self.policy, self.collection, ViewSettings().on(self.collection))
        if not self.own:
            return document
        return document.keeping("The augviz policy").but(own=self.own, shows_own=True)


class Workspace:
    def __init__(self, launch: Launch, session: str = "") -> None:
        self.token, self.session, self.launch = secrets.token_urlsafe(24), session, launch
        self._document, self._states = launch.document, dict[type, Any]()
        self._lock = threading.Lock()
        _OPEN[self.token] = self

    @property
    def document(self) -> Document:
        return self._document

    def update(self, change: Callable[[Document], Document]) -> None:
        """The one way to change the document. If `change` raises, it stays as it was."""
        with self._lock:
            self._document = change(self._document)

    def edit(self, change: Callable[[Policy], Policy]) -> None:
        """An `update` of the policy."""
        self.update(lambda document: document.edited(change(document.policy)))

    def state(self, kind: type[State]) -> State:
        """What a page keeps for itself, in a class of its own. It is made on first use."""
        with self._lock:
            if kind not in self._states:
                self._states[kind] = kind()
            return self._states[kind]

    def continue_from(self, earlier: "Workspace") -> None:
        """Take what the same tab held before it was reloaded. A duplicated tab must not share."""
        self.update(lambda own: earlier.document.but(revision=own.revision + 1))
        self._states |= {kind: copy(state) for kind, state in list(earlier._states.items())}

    def close(self) -> None:
        """Let go of the visitor's data, since Streamlit may hold on to this object."""
        _OPEN.pop(self.token, None)
        self.update(lambda _: self.launch.document)
        self._states = {}


def open_workspaces() -> list[Workspace]:
    return [each for reference in _OPEN.valuerefs() if (each := reference())]


def find_workspace(token: str) -> Workspace | None:
    """The workspace of an open tab. It is forgotten when Streamlit drops the tab's session."""
    return _OPEN.get(token)
