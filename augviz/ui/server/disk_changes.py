"""Keep a page up to date while the dataset's files or the user's pipeline change on disk.

The browser asks `is_outdated`, and reruns the page only if it is. Streamlit's timed fragments must
not do this job. Such a run can take a widget's new value and start its callback, which the widget's
own run then cuts short, so that a click or an upload is lost.
"""

from dataclasses import dataclass

import streamlit as st
from starlette.responses import JSONResponse, Response

from augviz.ui.shared.actions import ActionRequest, action
from augviz.ui.shared.activity import TIMING_LOCK
from augviz.ui.shared.messages import as_text
from augviz.ui.state.workspace import Workspace


@dataclass
class _Shown:
    versions: tuple[object, ...] = ()


def follow(workspace: Workspace) -> None:
    """Bring the document up to date, and say so if the files or the pipeline no longer open."""
    slot = st.empty()  # always present, so that the page below does not move
    if own := workspace.document.own:
        own.code.refresh()
    # Note the versions first, so that a change during this run causes another one.
    workspace.state(_Shown).versions = _versions(workspace)
    workspace.follow_files()
    if own and own.version != own.code.loaded.version:
        workspace.update(lambda each: each.revised(own=each.own and each.own.current()))

    errors, watch = [], workspace.launch.watch
    if own and own.code.error:
        errors.append(f"{own.code.error} You see the last version that loaded.")
    if watch.error and workspace.document.collection.has_files_of(watch.latest):
        errors.append(f"The files have changed, and no longer open. {watch.error}")
    if errors:
        slot.error("\n\n".join(map(as_text, errors)), icon=":material/sync_problem:")


@action()
def is_outdated(workspace: Workspace, request: ActionRequest) -> Response:
    """Return whether anything on disk has changed since the page was drawn."""
    document, watch = workspace.document, workspace.launch.watch
    # Scanning would disturb a measurement.
    if document.collection.has_files_of(watch.latest) and not TIMING_LOCK.locked():
        watch.look_soon()
    if document.own:
        document.own.code.refresh()
    return JSONResponse(workspace.state(_Shown).versions != _versions(workspace))


def _versions(workspace: Workspace) -> tuple[object, ...]:
    watch, own = workspace.launch.watch, workspace.document.own
    return watch.latest.serial, watch.error, own and (own.code.loaded.version, own.code.error)
