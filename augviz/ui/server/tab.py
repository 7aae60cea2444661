"""The actions that restore a tab's work after a reload, and keep its address bar up to date."""

from contextlib import suppress

from starlette.responses import JSONResponse, Response

from augviz.errors import DataError
from augviz.ui.shared.actions import ActionRequest, action
from augviz.ui.state import link, linking
from augviz.ui.state.workspace import Workspace, find_workspace


class ResumeRequest(ActionRequest):
    earlier: str = ""
    """The token that this tab had before it was reloaded."""
    work: str = ""
    """The name of the saved work that the tab had open."""
    tab: str = ""
    """The id that the tab's earlier session wrote into its saves."""
    link: str = ""
    is_own: bool = False
    """Whether this tab wrote the link itself. If so, its earlier workspace is as up to date."""


@action(most_bytes=8 * link.MAX_LENGTH)
def resume(workspace: Workspace, request: ResumeRequest) -> Response:
    """Restore the tab's work from its earlier session or from disk, and then apply its link."""
    earlier, is_saved = find_workspace(request.earlier), False
    if earlier:
        workspace.continue_from(earlier)
    elif request.work and workspace.autosave:
        with suppress(DataError):
            workspace.open_saved(request.work, is_chosen=False)
            work = workspace.autosave.folder.read(request.work)
            is_saved = bool(work and work.tab == request.tab)

    if request.link and not (earlier and request.is_own):
        own = workspace.document
        new = linking.following(own, request.link, workspace.launch.collection)
        # The save may be newer than the link, if the server stopped between writing the two.
        workspace.show(own.but(selection=new.selection) if is_saved and request.is_own else new)
    document = workspace.document
    view = document.view.model_dump(mode="json")
    return JSONResponse({"view": view, "revision": document.revision, "key": document.dataset_key})


@action()
def address(workspace: Workspace, request: ActionRequest) -> Response:
    """Return the tab's link and the ids with which `resume` can find this work again."""
    document, autosave = workspace.document, workspace.autosave
    saving = {"work": autosave.name_of(document), "tab": autosave.tab} if autosave else {}
    return JSONResponse({"link": linking.link_of(document, workspace.launch.collection)} | saving)
