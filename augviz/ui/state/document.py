"""The `Document`, which holds everything that the user has made in one tab."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from augviz.data.collection import Collection
from augviz.data.options import Options
from augviz.data.sources.uploads import Uploads
from augviz.debugging import flags
from augviz.errors import DataError, shorten
from augviz.interop.augmentations import Augmentation, pipeline_of
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy.defaults import collection_for, preset_after
from augviz.policy import Policy
from augviz.policy.labels import with_flip_pairs
from augviz.sizes import Size
from augviz.ui.state.selection import Selection
from augviz.ui.state.view import ViewSettings

MOST_KEPT, MAX_NAME = 12, 40
_UNDO_DEPTH = 200


class Choices(BaseModel):
    """The user's choices on the Export and Tune pages. None means the default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    framework: str | None = None
    backbone: str | None = None
    side: int | None = None
    epochs: int | None = None
    minutes: int | None = None
    tune_view: str | None = None
    sweep_down: str | None = None
    sweep_across: str | None = None
    sweep_count: int | None = None
    sweep_page: int = 0


class PendingLink(NamedTuple):
    """The part of a link that waits until the user uploads the images that it was made on."""

    fingerprint: str
    view: ViewSettings
    reading: Mapping[str, Any]
    origin: Any = None
    """The link's `Origin`, unchanged."""


def reopened_with(collection: Collection, reading: Mapping[str, Any]) -> Collection | None:
    """Reopen the collection with these options. Return None if its files do not suit them."""
    with suppress(DataError):
        options = Options.of(reading)
        return collection if options == collection.options else collection.reopened(options)
    return None


def read_as(
    collection: Collection, reading: Mapping[str, Any], fingerprint: str
) -> Collection | None:
    """Like `reopened_with`, but return None unless the images then have this fingerprint."""
    other = reopened_with(collection, reading)
    if other and fingerprint in {other.fingerprint, *other.earlier_fingerprints}:
        return other
    return collection if not reading and collection.fingerprint == fingerprint else None


@dataclass(frozen=True)
class Document:
    """A tab's policy, images, view settings and undo history.

    It is immutable, so each method that changes something returns a new document.
    """

    policy: Policy
    collection: Collection
    view: ViewSettings
    uploads: Uploads | None = None
    own: OwnPipeline | None = None
    """The user's own pipeline, if the app was started with one."""
    shows_own: bool = False
    past: tuple[Augmentation, ...] = ()
    """The undo history. Each entry is a policy or a version of the user's own pipeline."""
    future: tuple[Augmentation, ...] = ()
    own_size: Size | None = None
    """The last output size that did not come with a preset."""
    choices: Choices = field(default_factory=Choices)
    kept: Mapping[str, Policy] = field(default_factory=dict)
    thresholds: flags.Thresholds = field(default_factory=flags.thresholds)
    selection: Selection | None = None
    notice: str = ""
    """A warning about the link or saved work that was opened.

    It goes when policy or images change.
    """
    awaited: PendingLink | None = None
    backend: str | None = None
    """The back end that this tab has chosen. Links leave it out, since machines differ."""
    revision: int = 0
    """Counts changes to the policies and the images, so that the grid knows when to repaint."""
    dataset_key: int = 0
    """Counts changes of dataset. At each, the browser replaces its view settings with `view`."""

    @property
    def subject(self) -> Augmentation:
        """What the grid shows: the policy, or the user's own pipeline."""
        return self.own.current() if self.own and self.shows_own else self.policy

    @property
    def pinned(self) -> Policy | None:
        """The policy that Compare shows as A. It is one of those in `kept`."""
        return self.kept.get(self.view.pinned)

    @property
    def name(self) -> str:
        """The name under which the current policy is pinned, or "" if it is not pinned."""
        return next((name for name, kept in self.kept.items() if kept == self.policy), "")

    @property
    def kinds_in_use(self) -> frozenset[str]:
        """The kinds of label in use.

        Those of the built-in samples count only while they are shown, since nobody trains on the
        samples.
        """
        return self.collection.first_layers | self.view.layers

    @property
    def for_training(self) -> Policy:
        """The policy with the flip pairs that the grid takes from the dataset."""
        if "keypoints" not in self.kinds_in_use:
            return self.policy
        return with_flip_pairs(self.policy, self.collection.index.joints.flip_pairs)

    @property
    def inspected(self) -> Selection:
        """The sample that Inspect shows: the selected one, or else the grid's first tile."""
        chosen = self.selection and self.selection.current()
        if chosen is None or not (chosen.pinned_by or chosen.collection is self.collection):
            return Selection.of_tile(self.subject, self.collection, self.view, 0)
        if chosen.pinned_by or chosen.subject == self.subject:
            return chosen
        return replace(chosen, subject=self.subject, changes={}, came_from=None)

    def pipelines(self, *subjects: Augmentation | None) -> list[Pipeline]:
        """Return a pipeline on the document's images for each subject that is not None."""
        return [pipeline_of(each, self.collection) for each in subjects if each]

    def but(self, **fields: Any) -> "Document":
        """Return a copy with these fields replaced."""
        return replace(self, **fields)

    def revised(self, **fields: Any) -> "Document":
        """Return a copy with these fields replaced, and make the grid repaint."""
        return replace(self, revision=self.revision + 1, **fields)

    def viewing(self, **settings: Any) -> "Document":
        """Return a copy with these view settings changed."""
        return self.but(view=self.view.model_copy(update=settings))

    def choosing(self, **choices: Any) -> "Document":
        """Return a copy with these `Choices` changed."""
        return self.but(choices=self.choices.model_copy(update=choices))

    def edited(self, subject: Augmentation) -> "Document":
        """Return a copy that shows `subject`, with the previous version in the undo history."""
        if subject == self.subject:
            return self
        if subject == self.policy:
            return self.revised(shows_own=False)
        new, replaced = self._swapping(subject)
        if isinstance(subject, Policy) and subject.size != self.policy.size:
            new = new.but(own_size=subject.size)
        return new.but(past=(*self.past, replaced)[-_UNDO_DEPTH:], future=())

    def starting_from(self, preset: str) -> "Document":
        policy = preset_after(self.policy, preset, self.collection, self.own_size)
        new, suited = self.edited(policy), collection_for(policy, self.collection)
        return (new if suited is self.collection else new.using(suited)).but(own_size=self.own_size)

    def undone(self) -> "Document":
        if not self.past:
            return self
        new, replaced = self._swapping(self.past[-1])
        return new.but(past=self.past[:-1], future=(*self.future, replaced))

    def redone(self) -> "Document":
        if not self.future:
            return self
        new, replaced = self._swapping(self.future[-1])
        return new.but(past=(*self.past, replaced), future=self.future[:-1])

    def _swapping(self, subject: Augmentation) -> tuple["Document", Augmentation]:
        """Return a copy that shows `subject`, and the policy or pipeline that it replaces."""
        if isinstance(subject, OwnPipeline):
            return self.revised(own=subject, shows_own=True, notice=""), self.own or subject
        return self.revised(policy=subject, shows_own=False, notice=""), self.policy

    def using(self, collection: Collection) -> "Document":
        """Return a copy that shows other images. Filters are reset if the dataset differs."""
        old, new = self.collection, self.revised(collection=collection)
        if old.has_files_of(collection) and _outline(old) == _outline(collection):
            return new
        new = new.but(view=self.view.on(collection), dataset_key=self.dataset_key + 1, notice="")
        if (link := self.awaited) and (
            found := read_as(collection, link.reading, link.fingerprint)
        ):
            return new.but(collection=found, view=link.view, awaited=None, notice="")
        return new

    def refreshed(self, collection: Collection) -> "Document":
        """Return a copy with the same dataset after a change on disk.

        Inspect stays on its sample, if that still exists.
        """
        selection = self.selection
        if selection and not selection.case_file and selection.collection.has_files_of(collection):
            selection = selection.moved_to(collection)
        return self.using(collection).but(selection=selection)

    def pinning(self, name: str) -> "Document":
        """Return a copy in which the kept policy of this name is A."""
        return self.viewing(pinned=name).revised()

    def keeping(self, name: str) -> "Document":
        """Return a copy in which the current policy is kept under `name`, and is A."""
        if self.kept.get(name, self.policy) != self.policy:
            raise DataError(
                f"Another policy is kept as {shorten(name)}. Remove it, or use another name."
            )
        if name not in self.kept and len(self.kept) >= MOST_KEPT:
            raise DataError(f"A tab keeps up to {MOST_KEPT} policies. Remove one first.")
        return self.but(kept={**self.kept, name: self.policy}).pinning(name)

    def also_keeping(self, others: Mapping[str, Policy]) -> "Document":
        """Return a copy that also keeps `others`. If a name clashes, the tab's own is renamed."""
        kept = {**self.kept, **others}
        for name, policy in self.kept.items():
            if kept[name] != policy:
                marks = (f" (mine {n})".replace(" 1)", ")") for n in count(1))
                names = (name[: MAX_NAME - len(mark)] + mark for mark in marks)
                kept[next(free for free in names if kept.get(free, policy) == policy)] = policy
        return self.but(kept=kept)

    def without_pinned(self) -> "Document":
        kept = {name: policy for name, policy in self.kept.items() if name != self.view.pinned}
        return self.but(kept=kept).pinning(next(reversed(kept), ""))


def _outline(collection: Collection) -> tuple[object, ...]:
    """Return the properties of a dataset on which the view's filters and label layers depend."""
    return collection.layout, collection.options.split, collection.kinds, collection.class_names
