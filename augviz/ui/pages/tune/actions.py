"""What the Tune page asks for: a sweep, a probe's findings, a search's standings, and adopting."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.data.index import Photo
from augviz.data.loading import load_images
from augviz.data.samples import Fitting, Sample, stacked
from augviz.debugging.case import Pick
from augviz.errors import DataError
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy.policy import changed
from augviz.tuning import harms
from augviz.tuning.affinity import SEED
from augviz.tuning.probe import STRENGTHS, Cell, Probed, title_of
from augviz.tuning.remedies import Remedy, remedies, unmeasured
from augviz.tuning.sweep import Sweep, strip
from augviz.ui.pages.tune import tasks
from augviz.ui.shared.actions import Ask, action, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY
from augviz.ui.shared.runs import Level, last_probe
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace

Index = Annotated[int, Field(ge=0, lt=2**31)]
_MOST_FLIPPED = 24
_GONE = "That is no longer among the results."


class SweepAsk(Ask):
    down: str
    across: str
    count: Annotated[int, Field(ge=1, le=4)] = 2
    page: Index = 0
    row: Index = 0
    column: Index = 0


class CellAsk(Ask):
    name: str
    strength: Index
    class_name: str | None = None
    row: Index = 0


class ChoiceAsk(Ask):
    choice: str


@action()
def sweep(workspace: Workspace, ask: SweepAsk) -> Response:
    swept = Sweep.of(workspace.document.policy, ask.down, ask.across)
    view = replace(workspace.document.view.for_grid(quick=True), count=ask.count, page=ask.page)
    with ACTIVITY.drawing():
        pictures = swept.pictures(workspace.document.policy, workspace.document.collection, view)
        original = strip(workspace.document.policy, workspace.document.collection, view, True)
    axes = [{"title": a.title, "labels": a.labels, "own": a.position} for a in swept]
    cells = pictures.reshape(-1, *pictures.shape[2:])
    sheets = sheets_of("cells", cells) | sheets_of("original", original[None])
    return packed({"axes": axes, "tiles": [0] * len(cells)}, sheets)


@action()
def adopt_cell(workspace: Workspace, ask: SweepAsk) -> Response:
    workspace.edit(lambda own: Sweep.of(own, ask.down, ask.across).cell(own, ask.row, ask.column))
    return JSONResponse({})


@action()
def probe_state(workspace: Workspace, ask: Ask) -> Response:
    state = {"id": "saved"} | _state(workspace, "probe")
    if probe := last_probe(workspace, tasks.data_of(workspace)):
        state["found"] = harms.findings(probe.probed) | {
            "titles": {name: title_of(name) for name in probe.probed.rows},
            "strengths": list(STRENGTHS),
            "is_stale": probe.policy != workspace.document.policy,
            "remedies": [remedy.words for remedy in _remedies(workspace)],
            "unmeasured": unmeasured(probe.probed, workspace.document.policy, probe.source),
        }
    return JSONResponse(state)


@action()
def apply_remedy(workspace: Workspace, ask: ChoiceAsk) -> Response:
    for remedy in _remedies(workspace):
        if remedy.words == ask.choice:
            workspace.edit(remedy.change)
            return JSONResponse({})
    raise DataError(_GONE)


@action()
def flipped(workspace: Workspace, ask: CellAsk) -> Response:
    probed, cell = _cell(workspace, ask)
    every = harms.flipped(probed, cell, ask.class_name)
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
        | {"taken_for": cell.figures.failures[row]}
        for row, group in zip(rows, groups, strict=True)
    ]
    own = slice(len(groups[0]) - 1, None, len(groups[0]))
    sheets = sheets_of("before", images[own]) | sheets_of("after", outputs[own])
    return packed({"tiles": tiles, "count": len(every)}, sheets)


@action()
def inspect_flipped(workspace: Workspace, ask: CellAsk) -> Response:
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
def search_state(workspace: Workspace, ask: Ask) -> Response:
    state = _state(workspace, "search")
    return JSONResponse(state | {"found": tasks.standings_of(tasks.shown_search(workspace))})


@action()
def adopt_entry(workspace: Workspace, ask: ChoiceAsk) -> Response:
    search = tasks.shown_search(workspace)
    entries = (tasks.standings_of(search) or {}).get("entries", ())
    if not (chosen := next((entry for entry in entries if entry["key"] == ask.choice), None)):
        raise DataError(_GONE)
    workspace.edit(lambda _: search.adopting(chosen))
    return JSONResponse({})


def _state(workspace: Workspace, level: Level) -> dict[str, Any]:
    if not (run := tasks.run_in(workspace, level)):
        return {}
    return {
        "id": run.started,
        "isRunning": run.is_running,
        "isCancelled": run.is_cancelled,
        "doing": str(run.progress),
        "share": run.progress.share,
        "error": run.error,
    }


def _probed(workspace: Workspace) -> Probed:
    if not (probed := tasks.probed_in(workspace)):
        raise DataError("No probe of these images has finished.")
    return probed


def _remedies(workspace: Workspace) -> list[Remedy]:
    size = working_size(workspace.document.policy, tasks.data_of(workspace))
    return remedies(_probed(workspace), workspace.document.policy, size)


def _cell(workspace: Workspace, ask: CellAsk) -> tuple[Probed, Cell]:
    probed = _probed(workspace)
    if ask.strength >= len(row := probed.rows.get(ask.name, [])):
        raise DataError(_GONE)
    return probed, row[ask.strength]


def _with_partners(workspace: Workspace, probed: Probed, cell: Cell, row: int) -> list[Photo]:
    rows = (row - np.arange(1 + cell.run.partners)) % len(probed.ids)
    return [tasks.data_of(workspace).by_id[id] for id in probed.ids[rows].tolist()]
