"""The Share menu in the header: the link, the grid, the sweep and the report."""

from dataclasses import replace
from functools import partial
from io import BytesIO

import streamlit as st

from augviz.analysis.preview import Page, pages_alike
from augviz.analysis.sheet import contact_sheet
from augviz.analysis.showing.animation import sweep_gif
from augviz.errors import DataError, PolicyError
from augviz.export.report import Named, report
from augviz.ui.activity import STOPWATCH
from augviz.ui.downloads import offer
from augviz.ui.linking import link_of
from augviz.ui.session import as_text
from augviz.ui.workspace import Workspace


def show(workspace: Workspace, compares: bool) -> None:
    menu = st.popover("Share", icon=":material/ios_share:", key="share", on_change="rerun")
    if not menu.open:
        return
    with menu:
        _link(workspace)
        try:
            # A download that fails cannot say why, so what would stop it is found now.
            for policy in filter(None, (workspace.policy, workspace.pinned)):
                Page(policy, workspace.collection, workspace.look.view(quick=True))
        except (DataError, PolicyError) as error:
            st.error(as_text(str(error)))
            return
        against = f", against {as_text(workspace.look.pinned)}" * bool(workspace.pinned)
        entry = partial(offer, width="stretch")
        entry(f"Report{against} (HTML)", "report.html", partial(_report, workspace), "description")
        entry("The grid (PNG)", "grid.png", partial(_grid, workspace, compares), "grid_view")
        entry("From nothing to full (GIF)", "sweep.gif", partial(_sweep, workspace), "animation")
        st.caption("These hold your pictures, and need no augviz. A report takes some seconds.")


def _link(workspace: Workspace) -> None:
    if not (text := link_of(workspace)):
        st.warning("This policy is too large for a link. Download it instead.")
        return
    st.code(f"{(st.context.url or '').partition('#')[0]}#{text}", None)
    uploads = " It does not hold your uploads." * bool(workspace.uploads)
    st.caption(
        f"This link is also in the address bar. It restores the policy and the view.{uploads}"
    )


def _report(workspace: Workspace) -> str:
    pinned = [Named(workspace.look.pinned, workspace.pinned)] if workspace.pinned else []
    policies = [*pinned, Named(workspace.name or "the one being edited", workspace.policy)]
    view = workspace.look.view(quick=False)
    with STOPWATCH:
        return report(policies, workspace.collection, view, workspace.thresholds)


def _grid(workspace: Workspace, compares: bool) -> bytes:
    view = replace(workspace.look.view(quick=False), for_audience=True)
    policies = workspace.policy, workspace.pinned if compares else None
    contact_sheet(*pages_alike(policies, workspace.collection, view)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def _sweep(workspace: Workspace) -> bytes:
    return sweep_gif(workspace.policy, workspace.collection, workspace.look.view(quick=False))
