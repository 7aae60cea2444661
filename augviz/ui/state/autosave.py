"""Save a tab's document after each change, and open the one that was saved last."""

import secrets
import time
from collections.abc import Iterable

from augviz.data.collection import Collection
from augviz.data.sources.opening import sample_pair
from augviz.data.sources.uploads import Uploads
from augviz.errors import DataError, and_more
from augviz.ui.state import saved
from augviz.ui.state.document import Document, reopened_with
from augviz.ui.state.launch import Launch
from augviz.ui.state.saved import Content, Saved, SavedUpload
from augviz.ui.state.work_folder import LOCK, WorkFolder


class Autosave:
    """Saves one tab's document to the person's folder, and reads saved work back."""

    def __init__(self, folder: WorkFolder, launch: Launch) -> None:
        self.folder, self.tab, self._launch = folder, secrets.token_hex(8), launch
        self.error = ""
        """Why the last change could not be saved, or "" if it was saved."""
        self._last: Content | None = None
        self._name = ""
        self._pins: set[str] = set()
        """The pinned policies that this tab has had. Any others were saved by another tab."""

    def latest(self, already_open: Iterable[Document]) -> Document:
        """Return the person's latest work on the app's dataset, or else a fresh document."""
        recent, document = self.folder.recent(), self._launch.document
        work = next((own for own in recent.values() if own.dataset == self._launch.dataset), None)
        try:
            if work:
                document = self.opened(work, already_open)
            elif recent:
                framework = next(iter(recent.values())).content.choices.framework
                document = document.choosing(framework=framework)
        except DataError as error:
            document = document.but(notice=str(error))
        return document

    def opened(self, work: Saved, already_open: Iterable[Document]) -> Document:
        """Turn saved work into a document.

        `already_open` are the open tabs' documents. Their uploads are reused instead of being read
        again.
        """
        launch, content = self._launch, work.content
        uploads, collection = None, sample_pair() if content.is_on_pair else launch.collection
        if content.upload:
            uploads, collection = self._upload(content.upload, already_open)
        if uploads or work.named_reading == _reading(launch.collection):
            collection = reopened_with(collection, content.reading) or collection
        document = saved.restored(launch.document, content, collection).but(uploads=uploads)
        if launch.tuning.backbone:
            document = document.choosing(backbone=None)
        if launch.named_policy not in (None, work.named_policy):
            document = document.edited(launch.policy).but(shows_own=document.shows_own)
            return document if uploads else document.using(launch.collection)
        return document

    def name_of(self, document: Document) -> str:
        """Return the name under which the document is saved."""
        upload = self._shown_upload(document)
        return upload.batches[0] if upload else self._launch.dataset

    def begin(self, document: Document) -> None:
        """Start from a document that needs no saving until it changes."""
        self._last, self._pins, self.error = self._content(document), set(document.kept), ""
        self._name = self.name_of(document)

    def save(self, document: Document, earlier: Document, is_forced: bool = False) -> None:
        if (content := self._content(document)) == self._last and not is_forced:
            return
        launch, name, now = self._launch, self.name_of(document), time.time()
        self._pins |= set(document.kept)
        try:
            with LOCK:
                old = self.folder.read(name)
                history = old.history if old else []
                history = history or saved.with_history_entry([], now, earlier.policy.to_dict())
                is_edited = not (old and self._is_unedited(name, content))
                merged = self._merged(old.content, content, is_edited) if old else content
                work = Saved(
                    version=1,
                    title=_title(document) if content.upload else launch.collection.title,
                    dataset=launch.dataset,
                    named_policy=launch.named_policy,
                    named_reading=_reading(launch.collection),
                    time=now,
                    tab=old.tab if old and not is_edited else self.tab,
                    content=merged,
                    history=saved.with_history_entry(history, now, merged.policy),
                )
                self.folder.write(name, work)
            self._last, self._name, self.error = content, name, ""
        except DataError as error:
            self.error = f"Your work is not being saved. {error}"

    def _is_unedited(self, name: str, content: Content) -> bool:
        last = self._last
        return bool(last and name == self._name and _edits(last) == _edits(content))

    def _merged(self, old: Content, own: Content, is_edited: bool) -> Content:
        """Merge this tab's content with what is saved.

        A tab in which the user only browses must not undo what another tab has edited or pinned.
        """
        pins = {name: policy for name, policy in old.kept.items() if name not in self._pins}
        return own.model_copy(update={"kept": pins | own.kept} | _edits(own if is_edited else old))

    def _content(self, document: Document) -> Content:
        upload, shown = self._shown_upload(document), document.collection
        content = saved.content_of(document, upload, shown.has_files_of(sample_pair()))
        if upload or shown.has_files_of(self._launch.collection):
            return content
        return content.model_copy(update={"reading": self._launch.collection.options.given})

    def _shown_upload(self, document: Document) -> SavedUpload | None:
        uploads = document.uploads
        if not (uploads and document.collection.title == Uploads.TITLE):
            return None
        names = [batch.name for batch in uploads.batches]
        return SavedUpload(batches=names, key=uploads.key) if self.folder.holds(uploads) else None

    def _upload(
        self, own: SavedUpload, already_open: Iterable[Document]
    ) -> tuple[Uploads, Collection]:
        for document in already_open:
            if document.uploads and self._shown_upload(document) == own:
                return document.uploads, document.collection
        uploads = self.folder.uploads(own)
        return uploads, uploads.opened()


def _edits(content: Content) -> saved.Data:
    names = ("policy", "past", "future", "own_size", "pipeline")
    return {name: getattr(content, name) for name in names}


def _reading(collection: Collection) -> saved.Data:
    """Return the dataset's options as they would come back from JSON, with lists for tuples."""
    given = collection.options.given.items()
    return {key: list(own) if isinstance(own, tuple) else own for key, own in given}


def _title(document: Document) -> str:
    photos = document.collection.index.photos
    return f"Upload of {and_more(photos[0].name, len(photos))}"
