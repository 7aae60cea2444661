"""The format of saved work. One file holds the work on one dataset or one upload.

Policies stay plain JSON data here. A policy that cannot be read today, for example because it needs
a user's own op, is therefore not lost.
"""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from augviz.data.collection import Collection
from augviz.errors import PolicyError
from augviz.interop.augmentations import Augmentation
from augviz.interop.messages import Edits
from augviz.interop.own_pipeline import OwnPipeline
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.ui.state.document import Choices, Document
from augviz.ui.state.view import ViewSettings

VERSION = 1
_UNDO_DEPTH, _RECENT_ENTRIES, _MOST_ENTRIES = 50, 100, 400
Data = dict[str, Any]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class HistoryEntry(_Part):
    """One entry of a policy's history."""

    time: float
    policy: Data


class SavedUpload(_Part):
    batches: list[str]
    key: str


class SavedEdits(_Part):
    """Edits to a user's own pipeline. They apply only while its steps stay the same."""

    steps: str
    edits: Edits
    is_shown: bool


class Content(_Part):
    """The part of a `Document` that is saved."""

    policy: Data
    past: list[Data] = []
    future: list[Data] = []
    kept: dict[str, Data] = {}
    view: ViewSettings = ViewSettings()
    reading: Data = {}
    is_on_pair: bool = False
    own_size: Size | None = None
    thresholds: dict[str, float] = {}
    choices: Choices = Choices()
    upload: SavedUpload | None = None
    pipeline: SavedEdits | None = None


class Saved(_Part):
    """One file of saved work."""

    version: Literal[1]
    title: str
    dataset: str
    """The id of the dataset that the app was started on."""
    named_policy: Data | None
    named_reading: Data
    """The policy and options from the command line. If they differ next time, the new ones win."""
    time: float
    tab: str
    """The id of the tab that saved it last."""
    content: Content
    history: list[HistoryEntry]


def content_of(document: Document, upload: SavedUpload | None, is_on_pair: bool) -> Content:
    def data(subjects: tuple[Augmentation, ...]) -> list[Data]:
        return [each.to_dict() for each in subjects[-_UNDO_DEPTH:] if isinstance(each, Policy)]

    own = document.own
    return Content(
        policy=document.policy.to_dict(),
        past=data(document.past),
        future=data(document.future),
        kept={name: policy.to_dict() for name, policy in document.kept.items()},
        view=document.view,
        reading=document.collection.options.given,
        is_on_pair=is_on_pair,
        own_size=document.own_size,
        thresholds=dict(document.thresholds),
        choices=document.choices,
        upload=upload,
        pipeline=SavedEdits(steps=_digest(own), edits=own.edits, is_shown=document.shows_own)
        if own
        else None,
    )


def restored(fresh: Document, content: Content, collection: Collection) -> Document:
    """Build a document from saved content. `fresh` is the document to use with no saved work."""
    view, names = content.view, {"", *collection.class_names}
    if view.class_name not in names or view.split not in ("", *collection.splits):
        view = view.on(collection)
    kept = {name: _read([data]) for name, data in content.kept.items()}
    document = fresh.but(
        collection=collection,
        view=view,
        past=_read(content.past),
        future=_read(content.future),
        kept={**fresh.kept, **{name: own[0] for name, own in kept.items() if own}},
        own_size=content.own_size,
        thresholds={k: content.thresholds.get(k, usual) for k, usual in fresh.thresholds.items()},
        choices=content.choices,
    )
    if fresh.own and (saved := content.pipeline) and saved.steps == _digest(fresh.own):
        document = document.but(own=replace(fresh.own, edits=saved.edits), shows_own=saved.is_shown)
    try:
        return document.but(policy=Policy.from_dict(content.policy))
    except PolicyError as error:
        return document.but(
            notice=f"Your last policy cannot be opened, and is kept on disk. {error}"
        )


def with_history_entry(
    history: list[HistoryEntry], time: float, policy: Data
) -> list[HistoryEntry]:
    """Append a policy to the history. Of the older entries, only the last of each hour is kept."""
    if history and history[-1].policy == policy:
        return history
    history = [*history, HistoryEntry(time=time, policy=policy)]
    hourly = {entry.time // 3600: entry for entry in history[:-_RECENT_ENTRIES]}
    return [*hourly.values(), *history[-_RECENT_ENTRIES:]][-_MOST_ENTRIES:]


def _read(documents: list[Data]) -> tuple[Policy, ...]:
    policies = []
    for data in documents:
        with suppress(PolicyError):
            policies.append(Policy.from_dict(data))
    return tuple(policies)


def _digest(own: OwnPipeline) -> str:
    return sha256(repr((own.code.title, own.loaded.outline.transforms)).encode()).hexdigest()[:16]
