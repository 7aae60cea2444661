"""One browser tab. Its script runs and its requests share it, from any thread."""

import secrets
import threading
from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from augviz.errors import DataError
from augviz.policy import Policy
from augviz.ui.state.autosave import Autosave
from augviz.ui.state.document import Document
from augviz.ui.state.launch import Launch
from augviz.ui.state.work_folder import WorkFolder

State = TypeVar("State")

_OPEN: WeakValueDictionary[str, "Workspace"] = WeakValueDictionary()


class Workspace:
    def __init__(self, launch: Launch, session: str = "", folder: WorkFolder | None = None) -> None:
        """It goes on from the work in `folder`, and saves there."""
        launch.watch.look()  # so that a reload always shows the files as they are
        self.token, self.session, self.launch = secrets.token_urlsafe(24), session, launch
        self.person = folder.person if folder else None
        self.autosave = Autosave(folder, launch) if folder else None
        self._document, self._states = launch.document, dict[type, Any]()
        self._lock = threading.Lock()
        if self.autosave:
            self._document = self.autosave.latest(self._documents_at_hand())
            self.autosave.begin(self._document)
        _OPEN[self.token] = self

    @property
    def document(self) -> Document:
        return self._document

    def update(self, change: Callable[[Document], Document]) -> None:
        """Change the document, and save it. If `change` raises, it stays as it was."""
        with self._lock:
            earlier, self._document = self._document, change(self._document)
            if self.autosave:
                self.autosave.save(self._document, earlier)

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
        self.show(earlier.document)
        self.follow_files()
        self._states |= {kind: copy(state) for kind, state in list(earlier._states.items())}

    def open_saved(self, name: str, is_chosen: bool = True) -> None:
        """One that `is_chosen` becomes the latest, with which the app opens next time."""
        if not (self.autosave and (work := self.autosave.folder.read(name))):
            raise DataError("That work is no longer saved.")
        if not (work.content.upload or name == self.launch.dataset):
            raise DataError("That work is on another dataset. Start augviz on it to go on.")
        self.show(self.autosave.opened(work, self._documents_at_hand()))
        if is_chosen:
            self.autosave.save(self.document, self.document, is_forced=True)

    def delete_saved(self, name: str | None) -> None:
        """None is all of it. Each of the person's tabs that shows it starts afresh."""
        if not self.autosave:
            return
        folder, tabs = self.autosave.folder, self._tabs_of_person()
        showing = [tab for tab in tabs if name in (None, self.autosave.name_of(tab.document))]
        folder.delete(name) if name else folder.delete_all()
        for tab in showing:
            tab._states = {}
            tab.show(self.launch.document)

    def show(self, document: Document) -> None:
        """Another document, which is saved only once it changes. The browser takes its view."""
        with self._lock:
            own = self._document
            self._document = document.but(
                revision=own.revision + 1, dataset_key=own.dataset_key + 1
            )
            if self.autosave:
                self.autosave.begin(document)

    def _tabs_of_person(self) -> list["Workspace"]:
        return [each for each in open_workspaces() if each.person == self.person]

    def _documents_at_hand(self) -> list[Document]:
        return [each.document for each in self._tabs_of_person()]

    def close(self) -> None:
        """Let go of the visitor's data, since Streamlit may hold on to this object."""
        _OPEN.pop(self.token, None)
        self.autosave = None
        self.show(self.launch.document)
        self._states = {}


def open_workspaces() -> list[Workspace]:
    return [each for reference in _OPEN.valuerefs() if (each := reference())]


def find_workspace(token: str) -> Workspace | None:
    """The workspace of an open tab. It is forgotten when Streamlit drops the tab's session."""
    return _OPEN.get(token)
