"""The Audit page's actions, which send the statistics so far and the worst outputs."""

from dataclasses import replace

from starlette.responses import JSONResponse, Response

from augviz.debugging.audit import results
from augviz.debugging.case import Pick
from augviz.debugging.flags import FLAGS
from augviz.errors import DataError
from augviz.ui.pages.audit.background import AuditState, BackgroundAudit
from augviz.ui.shared.actions import ActionRequest, action, packed, sheets_of
from augviz.ui.state.selection import Selection
from augviz.ui.state.workspace import Workspace

_LISTED_CLASSES = 300


class GalleryRequest(ActionRequest):
    flag: str | None = None


class OutputRequest(ActionRequest):
    epoch: int
    ids: list[int]
    """The id of the sample, followed by the ids of the images that were mixed into it."""


@action()
def figures(workspace: Workspace, request: ActionRequest) -> Response:
    """Return the audit's statistics so far, or null if this tab has not started an audit."""
    if not (auditing := workspace.state(AuditState).auditing):
        return JSONResponse(None)
    state = {"isRunning": auditing.is_running, "error": auditing.error}
    state |= {"isChecked": auditing.audit.is_checked}
    return JSONResponse(state | results.statistics(auditing.audit, _LISTED_CLASSES))


@action()
def gallery(workspace: Workspace, request: GalleryRequest) -> Response:
    """Return the worst outputs for one flag, each with its source image and the step to blame."""
    audit = _auditing(workspace).audit
    worst, sheets = [], dict[str, bytes]()
    for number, finding in enumerate(audit.worst.of(request.flag)):
        blamed = request.flag if request.flag in finding.flags else finding.flags[0]
        others = [FLAGS[flag].title for flag in finding.flags if flag != blamed]
        worst.append(results.described(audit, finding, blamed) | {"also": others})
        _, source, output = audit.worst.examine(finding)
        sheets |= sheets_of(f"source{number}", source[None]) | sheets_of(
            f"output{number}", output[None]
        )
    return packed({"worst": worst}, sheets)


@action()
def findings(workspace: Workspace, request: ActionRequest) -> Response:
    """Return the problems that the checks found, with their example pictures."""
    found, sheets = [], dict[str, bytes]()
    for number, each in enumerate(_auditing(workspace).audit.checked.findings):
        words = {key: getattr(each, key) for key in ("title", "problem", "step", "fix")}
        found.append(words | {"captions": [caption for caption, _ in each.pictures]})
        for place, (_, picture) in enumerate(each.pictures):
            sheets |= sheets_of(f"picture{number}_{place}", picture[None])
    return packed({"findings": found}, sheets)


@action()
def choose_output(workspace: Workspace, request: OutputRequest) -> Response:
    """Select an output of the audit, so that the Inspect page opens on it."""
    auditing, document = _auditing(workspace), workspace.document
    audit = auditing.audit
    photos = audit.collection.by_id
    if not request.ids or not all(id in photos for id in request.ids):
        raise DataError("That sample is not in the audited dataset.")
    picks = tuple(Pick(photos[id], request.epoch, id) for id in request.ids)
    seed, step = audit.scope.seed, audit.scope.step
    selection = Selection(auditing.audited, seed, audit.layers, picks, audit.collection, step=step)
    selection = selection.current()
    if (selection.subject, audit.collection) != (document.subject, document.collection):
        selection = replace(selection, pinned_by="audit")
    workspace.update(lambda own: own.but(selection=selection))
    return JSONResponse({})


def _auditing(workspace: Workspace) -> BackgroundAudit:
    if not (auditing := workspace.state(AuditState).auditing):
        raise DataError("No audit has been run in this tab.")
    return auditing
