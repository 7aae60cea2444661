"""The `Selection`, which identifies the sample that the Inspect page shows."""

from dataclasses import dataclass, field, replace

from augviz.data.collection import Collection
from augviz.debugging.case import Case, Pick, find_pick, load_case, read_number
from augviz.debugging.case_file import CaseFile
from augviz.debugging.filmstrip import Filmstrip
from augviz.errors import DataError
from augviz.interop.augmentations import Augmentation, pipeline_of
from augviz.pictures.grid import Grid
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.steps import Changes, switched_off
from augviz.policy import Policy
from augviz.policy.steps import walk
from augviz.ui.state.view import ViewSettings

_SPARE_ROWS = 4
"""Extra rows to remember, so that the sample still opens after a mix is added to the policy."""


@dataclass(frozen=True)
class Selection:
    """A sample and everything needed to replay it. `picks` are the sample and its mix partners."""

    subject: Augmentation
    seed: int
    layers: frozenset[str]
    picks: tuple[Pick, ...]
    collection: Collection
    case_file: CaseFile | None = None
    """A case that was opened from a file. If set, it is used instead of `picks`."""
    pinned_by: str = ""
    """Where the policy came from, such as "audit". If empty, it follows the tab's policy."""
    changes: Changes = field(default_factory=dict)
    step: int = 0
    came_from: "Selection | None" = None
    """If this is a mix partner, the sample that it was mixed into."""

    @classmethod
    def of_tile(
        cls, subject: Augmentation, collection: Collection, view: ViewSettings, tile: int
    ) -> "Selection":
        plain = replace(view.for_grid(True, subject.views), layers=frozenset())
        grid = Grid(pipeline_of(subject, collection), collection, plain)
        rows = grid.rows_up_to(tile, subject.partners + _SPARE_ROWS)
        picks = tuple(Pick(photo, epoch, photo.id) for photo, epoch in rows)
        return cls(subject, view.seed, view.layers, picks, collection, step=view.step)

    @classmethod
    def of_case_file(cls, case_file: CaseFile, collection: Collection) -> "Selection":
        policy, case, changes, layers, _ = case_file
        return cls(policy, case.seed, layers, (), collection, case_file, "case", changes, case.step)

    @property
    def policy(self) -> Policy | None:
        return self.subject if isinstance(self.subject, Policy) else None

    def opened(self) -> tuple[Pipeline, Case]:
        """Load the images, and return them with the pipeline that runs on them."""
        if self.case_file and self.policy:
            case = replace(self.case_file.case, step=self.step)
            size = self.policy.start_size or case.samples[0].size
            return PolicyPipeline(self.policy, size, case.naming.joints.flip_pairs), case
        pipeline, kinds = pipeline_of(self.subject, self.collection), self.collection.kinds
        return pipeline, load_case(
            pipeline, self.collection, self.seed, self.picks, kinds, self.step
        )

    @property
    def typed(self) -> list[str]:
        """The replay form's text for this sample: seed, epoch, its id, and its partners' ids."""
        rows = self.case_file.case.samples if self.case_file else self.picks
        samples = [
            f"{row.id} {row.photo.name}"
            if isinstance(row, Pick) and row.id != row.photo.id
            else row.id
            for row in rows
        ]
        return [str(each) for each in (self.seed, rows[0].epoch, *samples)]

    @property
    def named(self) -> list[str]:
        """Like `typed`, but with file names instead of ids where possible."""
        if self.case_file:
            return self.typed[:2] + [
                each.name or str(each.id) for each in self.case_file.case.samples
            ]
        pairs = zip(self.picks, self.typed[2:], strict=True)
        return self.typed[:2] + [p.photo.name if p.id == p.photo.id else text for p, text in pairs]

    def moved_to(self, collection: Collection) -> "Selection | None":
        """Return the same samples in another collection, or None if any is missing there."""
        if not all(pick.photo.id in collection.by_id for pick in self.picks):
            return None
        picks = tuple(pick._replace(photo=collection.by_id[pick.photo.id]) for pick in self.picks)
        came_from = self.came_from and self.came_from.moved_to(collection)
        return replace(self, picks=picks, collection=collection, came_from=came_from)

    def partner(self, back: int) -> "Selection":
        """Select the mix partner that is `back` rows earlier, as it is before being mixed."""
        filmstrip = Filmstrip(*self.opened(), (), self.changes)
        if not (entry := filmstrip.entries.get(len(filmstrip.rows) - 1 - back)):
            raise DataError("That image is not mixed into this sample.")
        later = self.policy.steps[entry - 1 :] if self.policy else ()
        changes = switched_off(step.key for step in walk(later) if step.partners)
        picks, case_file = (*self.picks[back:], *self.picks[:back]), self.case_file
        if case_file:
            rows = (*case_file.case.samples[back:], *case_file.case.samples[:back])
            case_file = case_file._replace(case=replace(case_file.case, samples=rows), output=None)
        return replace(self, picks=picks, case_file=case_file, changes=changes, came_from=self)

    def current(self) -> "Selection":
        """Return the selection with the latest saved version of the user's own pipeline."""
        if isinstance(self.subject, Policy) or (own := self.subject.current()) is self.subject:
            return self
        return replace(self, subject=own, changes={})

    def retyped(
        self, typed: list[str], subject: Augmentation, collection: Collection
    ) -> "Selection":
        """Apply the replay form's text. If the samples are unchanged, so are source and policy."""
        seed, epoch = read_number(typed[0], "seed"), read_number(typed[1], "epoch")
        samples = [text.strip() for text in typed[2:]]
        while samples and not samples[-1]:
            samples.pop()
        if not samples or not all(samples):
            raise DataError("Give the sample's id, then its partners' ids with no gaps between.")
        if samples not in (self.typed[2:][: len(samples)], self.named[2:][: len(samples)]):
            picks = tuple(find_pick(collection, text, epoch) for text in samples)
            return Selection(subject, seed, self.layers, picks, collection, step=self.step)
        picks = tuple(pick._replace(epoch=epoch) for pick in self.picks[: len(samples)])
        if case_file := self.case_file:
            rows = tuple(sample._replace(epoch=epoch) for sample in case_file.case.samples)
            case_file = case_file._replace(
                case=replace(case_file.case, seed=seed, samples=rows), output=None
            )
        return replace(
            self, seed=seed, picks=picks, case_file=case_file, changes={}, came_from=None
        )
