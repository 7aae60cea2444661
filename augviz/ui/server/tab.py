"""What keeps a tab's work: taking over from before a reload, and its link."""

from contextlib import suppress

from starlette.responses import JSONResponse, Response

from augviz.errors import DataError
from augviz.ui.shared.actions import Ask, action
from augviz.ui.state import link, linking
from augviz.ui.state.workspace import Workspace, find_workspace


class ResumeAsk(Ask):
    earlier: str = ""
    """The token that this tab had before it was reloaded."""
    work: str = ""
    """The name of the saved work that it had open."""
    tab: str = ""
    """By which its saves were signed."""
    link: str = ""
    is_own: bool = False
    """The tab wrote that link itself, so the earlier workspace has all that it says."""


@action(most_bytes=8 * link.MAX_LENGTH)
def resume(workspace: Workspace, ask: ResumeAsk) -> Response:
    earlier, is_saved = find_workspace(ask.earlier), False
    if earlier:
        workspace.continue_from(earlier)
    elif ask.work and workspace.autosave:
        with suppress(DataError):
            workspace.open_saved(ask.work, is_chosen=False)
            work = workspace.autosave.folder.read(ask.work)
            is_saved = bool(work and work.tab == ask.tab)

    if ask.link and not (earlier and ask.is_own):
        own = workspace.document
        new = linking.following(own, ask.link, workspace.launch.collection)
        # The server may have stopped between a save and the link that came of it.
        workspace.show(own.but(selection=new.selection) if is_saved and ask.is_own else new)
    document = workspace.document
    view = document.view.model_dump(mode="json")
    return JSONResponse({"view": view, "revision": document.revision, "key": document.dataset_key})


@action()
def address(workspace: Workspace, ask: Ask) -> Response:
    """What the browser keeps, to find this work again."""
    document, autosave = workspace.document, workspace.autosave
    saving = {"work": autosave.name_of(document), "tab": autosave.tab} if autosave else {}
    return JSONResponse({"link": linking.link_of(document, workspace.launch.collection)} | saving)
