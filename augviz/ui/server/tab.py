"""What keeps a tab's work: taking over from before a reload, and its link."""

from starlette.responses import JSONResponse, Response

from augviz.ui.shared.actions import Ask, action
from augviz.ui.state import link, linking
from augviz.ui.state.workspace import Workspace, find_workspace


class ResumeAsk(Ask):
    earlier: str = ""
    """The token that this tab had before it was reloaded."""
    link: str = ""
    is_own: bool = False
    """The tab wrote that link itself, so the earlier workspace has all that it says."""


@action(most_bytes=8 * link.MAX_LENGTH)
def resume(workspace: Workspace, ask: ResumeAsk) -> Response:
    if earlier := find_workspace(ask.earlier):
        workspace.continue_from(earlier)
    if ask.link and not (earlier and ask.is_own):
        workspace.update(lambda own: linking.following(own, ask.link, workspace.launch.collection))
    document = workspace.document
    return JSONResponse(
        {"view": document.view.model_dump(mode="json"), "revision": document.revision}
    )


@action()
def address(workspace: Workspace, ask: Ask) -> Response:
    return JSONResponse({"link": linking.link_of(workspace.document, workspace.launch.collection)})
