"""What the Audit page asks for: the figures so far, the worst outputs, and one to inspect."""

from starlette.responses import JSONResponse, Response

from augviz.analysis.audit import results
from augviz.analysis.audit.run import Audit
from augviz.analysis.flags import FLAGS
from augviz.analysis.inspection.case import Pick
from augviz.errors import DataError
from augviz.ui.actions.answers import Ask, action, packed, sheets_of
from augviz.ui.subject import Subject
from augviz.ui.workspace import Workspace

_LISTED_CLASSES = 300


class GalleryAsk(Ask):
    flag: str | None = None


class FindingAsk(Ask):
    epoch: int
    ids: list[int]
    """The sample's, then its partners'."""


@action()
def figures(workspace: Workspace, ask: Ask) -> Response:
    if not (auditing := workspace.auditing):
        return JSONResponse(None)
    state = {"isRunning": auditing.is_running, "error": auditing.error}
    return JSONResponse(state | results.statistics(auditing.audit, _LISTED_CLASSES))


@action()
def gallery(workspace: Workspace, ask: GalleryAsk) -> Response:
    audit = _audit(workspace)
    worst, sheets = [], dict[str, bytes]()
    for number, finding in enumerate(audit.worst.of(ask.flag)):
        blamed = ask.flag if ask.flag in finding.flags else finding.flags[0]
        others = [FLAGS[flag].title for flag in finding.flags if flag != blamed]
        worst.append(results.described(audit, finding, blamed) | {"also": others})
        _, source, output = audit.worst.examine(finding)
        sheets |= sheets_of(f"source{number}", source[None]) | sheets_of(
            f"output{number}", output[None]
        )
    return packed({"worst": worst}, sheets)


@action()
def choose_finding(workspace: Workspace, ask: FindingAsk) -> Response:
    audit = _audit(workspace)
    photos = audit.collection.by_id
    if not ask.ids or not all(id in photos for id in ask.ids):
        raise DataError("That sample is not in the audited dataset.")
    picks = tuple(Pick(photos[id], ask.epoch, id) for id in ask.ids)
    is_current = (audit.policy, audit.collection) == (workspace.policy, workspace.collection)
    workspace.subject = Subject(
        audit.policy,
        audit.scope.seed,
        audit.layers,
        picks,
        audit.collection,
        pinned_by="" if is_current else "audit",
        step=audit.scope.step,
    )
    return JSONResponse({})


def _audit(workspace: Workspace) -> Audit:
    if not workspace.auditing:
        raise DataError("No audit has been run in this tab.")
    return workspace.auditing.audit
