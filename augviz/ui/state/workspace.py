"""The `Workspace`, which holds one browser tab's state on the server."""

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
    """One tab's document. The tab's script runs and its actions share it, from any thread."""

    def __init__(self, launch: Launch, session: str = "", folder: WorkFolder | None = None) -> None:
        """Open the latest work in `folder`, if there is any, and save all changes there."""
        launch.watch.look()  # so that a reload always shows the files as they are
        self.token, self.session, self.launch = secrets.token_urlsafe(24), session, launch
        self.person = folder.person if folder else None
        self.autosave = Autosave(folder, launch) if folder else None
        self._document, self._states = launch.document, dict[type, Any]()
        self._lock = threading.Lock()
        if self.autosave:
            self._document = self.autosave.latest(self._open_documents())
            self.autosave.begin(self._document)
        _OPEN[self.token] = self

    @property
    def document(self) -> Document:
        return self._document

    def update(self, change: Callable[[Document], Document]) -> None:
        """Change the document, and save it. If `change` raises, the document stays as it was."""
        with self._lock:
            earlier, self._document = self._document, change(self._document)
            if self.autosave:
                self.autosave.save(self._document, earlier)

    def edit(self, change: Callable[[Policy], Policy]) -> None:
        """Change only the policy, and save the document."""
        self.update(lambda document: document.edited(change(document.policy)))

    def follow_files(self) -> None:
        """Bring the document up to date with any change on disk that has been noticed."""
        shown = self.document.collection
        if (current := self.launch.watch.current(shown)) is not shown:
            self.update(lambda own: own.refreshed(current) if own.collection is shown else own)

    def require_current_files(self) -> None:
        """Scan the files now, before work that depends on them.

        Raises `DataError` if they have changed and can no longer be opened.
        """
        watch = self.launch.watch
        if self.document.collection.has_files_of(watch.latest):
            watch.look()
            self.follow_files()
            if watch.error:
                raise DataError(watch.error)

    def state(self, kind: type[State]) -> State:
        """Return this tab's instance of `kind`, a class for a page's own state.

        The instance is created on first use.
        """
        with self._lock:
            if kind not in self._states:
                self._states[kind] = kind()
            return self._states[kind]

    def continue_from(self, earlier: "Workspace") -> None:
        """Continue from the workspace that this tab had before a reload.

        The pages' states are copied, because a duplicated tab must not share them.
        """
        self.show(earlier.document)
        self.follow_files()
        self._states |= {kind: copy(state) for kind, state in list(earlier._states.items())}

    def open_saved(self, name: str, is_chosen: bool = True) -> None:
        """Open saved work. If `is_chosen`, the app also opens on it the next time."""
        if not (self.autosave and (work := self.autosave.folder.read(name))):
            raise DataError("That work is no longer saved.")
        if not (work.content.upload or name == self.launch.dataset):
            raise DataError("That work is on another dataset. Start augviz on that dataset.")
        self.show(self.autosave.opened(work, self._open_documents()))
        if is_chosen:
            self.autosave.save(self.document, self.document, is_forced=True)

    def delete_saved(self, name: str | None) -> None:
        """Delete saved work, or all of it if `name` is None. Tabs that show it start afresh."""
        if not self.autosave:
            return
        folder, tabs = self.autosave.folder, self._tabs_of_person()
        showing = [tab for tab in tabs if name in (None, self.autosave.name_of(tab.document))]
        folder.delete(name) if name else folder.delete_all()
        for tab in showing:
            tab._states = {}
            tab.show(self.launch.document)

    def show(self, document: Document) -> None:
        """Replace the document, and the browser's view settings with it.

        The new document is saved only once it changes.
        """
        with self._lock:
            own = self._document
            self._document = document.but(
                revision=own.revision + 1, dataset_key=own.dataset_key + 1
            )
            if self.autosave:
                self.autosave.begin(document)

    def _tabs_of_person(self) -> list["Workspace"]:
        return [each for each in open_workspaces() if each.person == self.person]

    def _open_documents(self) -> list[Document]:
        return [each.document for each in self._tabs_of_person()]

    def close(self) -> None:
        """Release the visitor's data, since Streamlit may keep this object alive."""
        _OPEN.pop(self.token, None)
        self.autosave = None
        self.show(self.launch.document)
        self._states = {}


def open_workspaces() -> list[Workspace]:
    return [each for reference in _OPEN.valuerefs() if (each := reference())]


def find_workspace(token: str) -> Workspace | None:
    """Return the workspace of an open tab, or None once Streamlit has dropped its session."""
    return _OPEN.get(token)
