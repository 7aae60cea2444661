"""The sample that a tab is inspecting."""

from dataclasses import dataclass, field, replace

from augviz.analysis.inspection.bundle import Bundle
from augviz.analysis.inspection.case import Case, Pick, find_pick, load_case, read_number
from augviz.analysis.inspection.what_if import Change, Changes
from augviz.analysis.preview import Page, with_flip_pairs
from augviz.data.collection import Collection
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import steps_of
from augviz.policy.steps import numbered
from augviz.ui.workspace import Workspace

_SPARE_ROWS = 4
"""More than most policies mix, so that the sample still opens after a mix is added."""


@dataclass(frozen=True)
class Subject:
    policy: Policy
    seed: int
    layers: frozenset[str]
    picks: tuple[Pick, ...]
    collection: Collection
    bundle: Bundle | None = None
    """It takes the place of the picks."""
    pinned_by: str = ""
    """Where the policy is from, unless it follows the tab's own."""
    changes: Changes = field(default_factory=dict)
    step: int = 0
    came_from: "Subject | None" = None
    """The sample whose partner this is."""

    def case(self) -> Case:
        if self.bundle:
            return replace(self.bundle.case, step=self.step)
        policy, collection = self.policy, self.collection
        policy = with_flip_pairs(policy, collection) if self.layers - {"masks"} else policy
        case = load_case(policy, collection, self.seed, self.picks, collection.kinds)
        return replace(case, step=self.step)

    @property
    def typed(self) -> list[str]:
        """What one would type to get it: seed, epoch, the sample, and the rows before it."""
        rows = self.bundle.case.samples if self.bundle else self.picks
        samples = [
            f"{row.id} {row.photo.name}"
            if isinstance(row, Pick) and row.id != row.photo.id
            else row.id
            for row in rows
        ]
        return [str(each) for each in (self.seed, rows[0].epoch, *samples)]


def current_subject(workspace: Workspace) -> Subject:
    subject = workspace.subject
    if subject is None or not (subject.pinned_by or subject.collection is workspace.collection):
        return tile_subject(workspace, 0)
    if subject.pinned_by or subject.policy == workspace.policy:
        return subject
    return replace(subject, policy=workspace.policy, changes={}, came_from=None)


def tile_subject(workspace: Workspace, tile: int) -> Subject:
    policy, collection, look = workspace.policy, workspace.collection, workspace.look
    rows = Page(policy, collection, replace(look.view(quick=True), layers=frozenset())).rows_up_to(
        tile, _SPARE_ROWS
    )
    picks = tuple(Pick(photo, epoch, photo.id) for photo, epoch in rows)
    return Subject(policy, look.seed, look.layers, picks, collection, step=look.step)


def bundle_subject(workspace: Workspace, bundle: Bundle) -> Subject:
    policy, seed = bundle.case.policy, bundle.case.seed
    return Subject(
        policy,
        seed,
        bundle.layers,
        (),
        workspace.collection,
        bundle,
        "case",
        bundle.changes,
        bundle.case.step,
    )


def partner_subject(shown: Subject) -> Subject:
    """The partner as it enters the last mix, which is switched off for it."""
    mixes = [number for number, step in numbered(steps_of(shown.policy)) if step.mixes]
    last = mixes[-1].partition(".")[0] if mixes else ""
    changes = {key: Change(on=False) for key in mixes if key.partition(".")[0] == last}
    subject = replace(shown, picks=(*shown.picks[1:], *shown.picks[:1]), changes=changes)
    if bundle := shown.bundle:
        own, *others = bundle.case.samples
        case = replace(bundle.case, samples=(*others, own))
        subject = replace(subject, bundle=bundle._replace(case=case, output=None))
    return replace(subject, came_from=shown)


def typed_subject(workspace: Workspace, shown: Subject, typed: list[str]) -> Subject:
    """Samples that were left as they stood keep their source and their policy."""
    seed, epoch = read_number(typed[0], "seed"), read_number(typed[1], "epoch")
    samples = [text.strip() for text in typed[2:]]
    while samples and not samples[-1]:
        samples.pop()
    if not samples or not all(samples):
        raise DataError("Give the sample's id, and its partners' from the nearest on.")
    if samples != shown.typed[2 : 2 + len(samples)]:
        picks = tuple(find_pick(workspace.collection, text, epoch) for text in samples)
        return Subject(
            workspace.policy, seed, shown.layers, picks, workspace.collection, step=shown.step
        )
    picks = tuple(pick._replace(epoch=epoch) for pick in shown.picks[: len(samples)])
    subject = replace(shown, seed=seed, picks=picks, changes={}, came_from=None)
    if bundle := shown.bundle:
        rows = tuple(sample._replace(epoch=epoch) for sample in bundle.case.samples)
        case = replace(bundle.case, seed=seed, samples=rows)
        subject = replace(subject, bundle=bundle._replace(case=case, output=None))
    return subject
