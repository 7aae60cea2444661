"""The requests that the Tune page's scripts send: for sweeps, probe findings and leaderboards.

Some requests also edit the policy, by adopting a sweep's cell, a remedy or a search's result.
"""

from dataclasses import replace
from functools import reduce
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.data.loading.previews import load_images
from augviz.data.metadata.index import Photo
from augviz.data.samples import Fitting, Sample, stacked
from augviz.debugging.case import Pick
from augviz.errors import DataError
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy.policy import changed
from augviz.tuning.probe import findings
from augviz.tuning.probe.affinity import SEED
from augviz.tuning.probe.probe import Measurement, ProbeResult, title_of
from augviz.tuning.sweep import Sweep
from augviz.ui.pages.tune import searches, tasks
from augviz.ui.pages.tune.view import choose
from augviz.ui.shared.actions import ActionRequest, action, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY
from augviz.ui.shared.runs import JobKind
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace

Index = Annotated[int, Field(ge=0, lt=2**31)]
_MOST_FLIPPED = 24
_GONE = "That is no longer among the results."


class SweepRequest(ActionRequest):
    down: str
    across: str
    count: Annotated[int, Field(ge=1, le=4)] = 2
    page: Index = 0
    row: Index = 0
    column: Index = 0


class CellRequest(ActionRequest):
    name: str
    strength: Index
    class_name: str | None = None
    row: Index = 0


class ChoiceRequest(ActionRequest):
    choice: str


class EntryRequest(ChoiceRequest):
    search: str


class RemediesRequest(ActionRequest):
    remedies: list[tuple[str, str]]
    """The step's key and the label of each remedy to apply."""


@action()
def sweep(workspace: Workspace, ask: SweepRequest) -> Response:
    swept = Sweep.of(workspace.document.policy, ask.down, ask.across)
    view = replace(workspace.document.view.for_grid(quick=True), count=ask.count, page=ask.page)
    with ACTIVITY.drawing():
        pictures = swept.pictures(workspace.document.policy, workspace.document.collection, view)
        original = swept.original(workspace.document.policy, workspace.document.collection, view)
    axes = [
        {"title": a.title, "labels": a.labels, "own": a.position, "value": a.own_label}
        for a in swept
    ]
    cells = pictures.reshape(-1, *pictures.shape[2:])
    sheets = sheets_of("cells", cells) | sheets_of("original", original[None])
    hides_mixes = swept.shown(policy := workspace.document.policy) != policy
    return packed({"axes": axes, "hidesMixes": hides_mixes, "tiles": [0] * len(cells)}, sheets)


@action()
def adopt_cell(workspace: Workspace, ask: SweepRequest) -> Response:
    workspace.edit(lambda own: Sweep.of(own, ask.down, ask.across).cell(own, ask.row, ask.column))
    return JSONResponse({})


@action()
def probe_state(workspace: Workspace, ask: ActionRequest) -> Response:
    state = {"id": "saved"} | _state(workspace, "probe")
    if probed := tasks.probed_in(workspace):
        concluded = tasks.conclusion_of(workspace, probed)
        # The page already shows these.
        about_the_data = tasks.partition_for(workspace, "probe").notes
        state["found"] = findings.findings(probed, tasks.start_size(workspace)) | {
            "titles": {name: title_of(name) for name in probed.rows},
            "conclusion": concluded.sentence,
            "verdict": concluded.verdict,
            "doubts": [note for note in probed.notes if note not in about_the_data],
            "reasons": concluded.reasons,
            "is_stale": concluded.is_stale,
            "next_step": tasks.next_step(probed, concluded),
            "remedies": [
                {"key": each.step.key, "words": each.words, "reason": each.reason}
                | {"is_needed": each.is_needed}
                for each in concluded.remedies
            ],
        }
    return JSONResponse(state)


@action(most_bytes=2**16)
def apply_remedies(workspace: Workspace, ask: RemediesRequest) -> Response:
    """Apply the chosen remedies as one edit, so that a single Undo brings the policy back."""
    offered = tasks.conclusion_of(workspace, _probed(workspace)).remedies
    chosen = [each for each in offered if (each.step.key, each.words) in ask.remedies]
    if not chosen or len(chosen) < len(ask.remedies):
        raise DataError(_GONE)
    workspace.edit(lambda own: reduce(lambda policy, each: each.change(policy), chosen, own))
    return JSONResponse({})


@action()
def open_view(workspace: Workspace, ask: ChoiceRequest) -> Response:
    choose(workspace, "tune_view", ask.choice)
    return JSONResponse({})


@action()
def flipped(workspace: Workspace, ask: CellRequest) -> Response:
    probed, cell = _cell(workspace, ask)
    every = findings.flipped(probed, cell, ask.class_name)
    if not (rows := every[:_MOST_FLIPPED]):
        return packed({"tiles": [], "count": 0}, {})
    groups = [_with_partners(workspace, probed, cell, row)[::-1] for row in rows]
    photos = [photo for group in groups for photo in group]
    assert cell.run.size
    fitting = Fitting(cell.run.size, "crop" if probed.is_of_classes else "pad")
    if (images := load_images(tasks.data_of(workspace), photos, fitting)) is None:
        raise DataError("Some of these images can no longer be read.")
    with ACTIVITY.drawing():
        samples = [Sample(image, id=photo.id) for image, photo in zip(images, photos, strict=True)]
        outputs, _ = stacked(PolicyPipeline(cell.run, fitting.size).run(samples, SEED).samples)
    tiles = [
        {"row": row, "name": group[-1].title, "is": group[-1].class_name}
        | {"taken_for": cell.scores.failures[row]}
        for row, group in zip(rows, groups, strict=True)
    ]
    own = slice(len(groups[0]) - 1, None, len(groups[0]))
    sheets = sheets_of("before", images[own]) | sheets_of("after", outputs[own])
    return packed({"tiles": tiles, "count": len(every)}, sheets)


@action()
def inspect_flipped(workspace: Workspace, ask: CellRequest) -> Response:
    probed, cell = _cell(workspace, ask)
    photos = _with_partners(workspace, probed, cell, ask.row % len(probed.ids))
    picks = tuple(Pick(photo, 0, photo.id) for photo in photos)
    policy = changed(cell.run, num_classes=None)
    selection = Selection(
        policy, SEED, frozenset(), picks, tasks.data_of(workspace), pinned_by="probe"
    )
    workspace.update(lambda document: document.but(selection=selection))
    return JSONResponse({})


@action()
def search_state(workspace: Workspace, ask: ActionRequest) -> Response:
    state = _state(workspace, "search")
    listed = [] if state.get("isRunning") else searches.stored(workspace)
    search, run = searches.shown(workspace, listed), tasks.run_in(workspace, "search")
    # The run's progress or error belongs to another search.
    if run and run.task.name != search.name:
        state = {}
    if found := searches.leaderboard_of(search):
        found |= {"name": search.name, "is_worth_adopting": searches.is_worth_adopting(found)}
    under_judge = tasks.search_in(workspace).name if listed else ""
    state["stored"] = [
        {"name": each.name, "judge": each.judge, "size": str(each.size), "epochs": each.epochs}
        | {"trainings": each.trainings, "when": each.when, "isShown": each.name == search.name}
        | {"hasEarlierSplit": each.has_earlier_split, "isUnderJudge": each.name == under_judge}
        | {"canContinue": each.name == search.name and bool(searches.settings_for(workspace, each))}
        for each in listed
    ]
    return JSONResponse(state | {"found": found})


@action()
def open_search(workspace: Workspace, ask: ChoiceRequest) -> Response:
    searches.pick(workspace, ask.choice)
    return JSONResponse({})


@action()
def use_settings(workspace: Workspace, ask: ChoiceRequest) -> Response:
    chosen = next((each for each in searches.stored(workspace) if each.name == ask.choice), None)
    if not (settings := chosen and searches.settings_for(workspace, chosen)):
        raise DataError(_GONE)
    workspace.update(lambda document: document.choosing(**settings))
    searches.pick(workspace, ask.choice)
    return JSONResponse({})


@action()
def adopt_entry(workspace: Workspace, ask: EntryRequest) -> Response:
    search = searches.shown(workspace)
    found = searches.leaderboard_of(search) if search.name == ask.search else None
    entries = found["entries"] if found else ()
    if not (chosen := next((entry for entry in entries if entry["key"] == ask.choice), None)):
        raise DataError(_GONE)
    workspace.edit(lambda _: search.adopting(chosen))
    return JSONResponse({})


def _state(workspace: Workspace, view_name: JobKind) -> dict[str, Any]:
    return run.state if (run := tasks.run_in(workspace, view_name)) else {}


def _probed(workspace: Workspace) -> ProbeResult:
    if not (probed := tasks.probed_in(workspace)):
        raise DataError("No probe of these images has finished.")
    return probed


def _cell(workspace: Workspace, ask: CellRequest) -> tuple[ProbeResult, Measurement]:
    probed = _probed(workspace)
    if ask.strength >= len(row := probed.rows.get(ask.name, [])):
        raise DataError(_GONE)
    return probed, row[ask.strength]


def _with_partners(
    workspace: Workspace, probed: ProbeResult, cell: Measurement, row: int
) -> list[Photo]:
    rows = (row - np.arange(1 + cell.run.partners)) % len(probed.ids)
    return [tasks.data_of(workspace).by_id[id] for id in probed.ids[rows].tolist()]
