"""The header's Share menu, which offers the link, a report, the grid as PNG and a GIF."""

from dataclasses import replace
from functools import partial
from io import BytesIO

import streamlit as st

from augviz.interop.own_pipeline import OwnPipeline
from augviz.output.own_files import sheet_exif
from augviz.pictures.grid import grids_alike
from augviz.pictures.sheet import contact_sheet
from augviz.reporting.animation import sweep_gif
from augviz.reporting.report import Named, report
from augviz.ui.shared.activity import TIMING_LOCK
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text
from augviz.ui.state.linking import link_of
from augviz.ui.state.workspace import Workspace


def show(workspace: Workspace, compares: bool) -> None:
    menu = st.popover("Share", icon=":material/ios_share:", key="share", on_change="rerun")
    if not menu.open:
        return
    with menu, st.container(key="share-menu"):
        _link(workspace)
        document = workspace.document
        against = f", against {as_text(document.view.pinned)}" if document.pinned else ""
        entry = partial(offer, workspace, width="stretch")
        entry(f"Report{against} (HTML)", "report.html", partial(_report, workspace), "description")
        entry("The grid (PNG)", "grid.png", partial(_grid, workspace, compares), "grid_view")
        if not document.shows_own:
            entry(
                "From nothing to full (GIF)", "sweep.gif", partial(_sweep, workspace), "animation"
            )
        st.caption(
            "These files include your pictures, and open without augviz. A report takes a moment."
        )


def _link(workspace: Workspace) -> None:
    if not (text := link_of(workspace.document, workspace.launch.collection)):
        st.warning("This policy is too large for a link. Download it instead.")
        return
    st.code(f"{(st.context.url or '').partition('#')[0]}#{text}", None)
    uploads = " It shows your uploads while a tab has them open." * bool(workspace.document.uploads)
    edits = (
        " It does not include your pipeline or its edits." if workspace.document.shows_own else ""
    )
    st.caption(
        "This link is also in the address bar. It restores the policy and the view."
        + uploads
        + edits
        + " Anyone else who opens it needs the server's token too."
    )


def _report(workspace: Workspace) -> str:
    document = workspace.document
    pinned = [Named(document.view.pinned, document.pinned)] if document.pinned else []
    own = Named(document.name or "the one being edited", document.for_training)
    if isinstance(subject := document.subject, OwnPipeline):
        own = Named(subject.code.title, subject)
    policies = [*pinned, own]
    view = document.view.for_grid(quick=False)
    with TIMING_LOCK:
        return report(policies, document.collection, view, document.thresholds)


def _grid(workspace: Workspace, compares: bool) -> bytes:
    document = workspace.document
    view = replace(document.view.for_grid(False, document.subject.views), for_audience=True)
    pipelines = document.pipelines(document.subject, document.pinned if compares else None)
    sheet = contact_sheet(*grids_alike(pipelines, document.collection, view))
    sheet.save(file := BytesIO(), "PNG", exif=sheet_exif())
    return file.getvalue()


def _sweep(workspace: Workspace) -> bytes:
    document = workspace.document
    return sweep_gif(document.policy, document.collection, document.view.for_grid(quick=False))
