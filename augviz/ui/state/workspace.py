"""One browser tab. Its script runs and its requests share it, from any thread."""

import secrets
import threading
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from augviz.data.collection import Collection
from augviz.data.watching import Watch
from augviz.errors import DataError
from augviz.interop.own import OwnPipeline
from augviz.policy import Policy
from augviz.tuning.options import Tuning
from augviz.ui.state.document import Document
from augviz.ui.state.view import ViewSettings

State = TypeVar("State")

_OPEN: WeakValueDictionary[str, "Workspace"] = WeakValueDictionary()


class Launch:
    """What the app was started with. These are the only paths that it ever reads for a visitor."""

    def __init__(
        self,
        policy: Policy,
        collection: Collection,
        tuning: Tuning | None = None,
        own: OwnPipeline | None = None,
    ) -> None:
        self.policy, self.tuning, self.own = policy, tuning or Tuning(), own
        self.watch = Watch(collection)

    @property
    def collection(self) -> Collection:
        """As its files were at the last look."""
        return self.watch.latest

    @property
    def document(self) -> Document:
        document = Document(self.policy, self.collection, ViewSettings().on(self.collection))
        if not self.own:
            return document
        return document.keeping("The augviz policy").but(own=self.own, shows_own=True)


class Workspace:
    def __init__(self, launch: Launch, session: str = "") -> None:
        launch.watch.look()  # so that a reload always shows the files as they are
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

    def follow_files(self) -> None:
        """Take over any change on disk that has been noticed."""
        shown = self.document.collection
        if (current := self.launch.watch.current(shown)) is not shown:
            self.update(lambda own: own.refreshed(current) if own.collection is shown else own)

    def require_current_files(self) -> None:
        """Before work whose results would count files that have changed. Raises `DataError`."""
        watch = self.launch.watch
        if self.document.collection.has_files_of(watch.latest):
            watch.look()
            self.follow_files()
            if watch.error:
                raise DataError(watch.error)

    def state(self, kind: type[State]) -> State:
        """What a page keeps for itself, in a class of its own. It is made on first use."""
        with self._lock:
            if kind not in self._states:
                self._states[kind] = kind()
            return self._states[kind]

    def continue_from(self, earlier: "Workspace") -> None:
        """Take what the same tab held before it was reloaded. A duplicated tab must not share."""
        self.update(lambda own: earlier.document.but(revision=own.revision + 1))
        self.follow_files()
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
