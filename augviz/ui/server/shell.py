"""The frame around every page: the header, the navigation and any notice."""

import threading
from functools import partial
from importlib import import_module
from pathlib import Path

import streamlit as st

from augviz.backends import preferring
from augviz.ui import pages
from augviz.ui.server import disk_changes, recent, share, visitors
from augviz.ui.shared.editor import own_pipeline
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.mounting import UI, mount
from augviz.ui.shared.navigation import Page, wanted_page
from augviz.ui.shared.streamlit_internals import session_id
from augviz.ui.state.launch import Launch
from augviz.ui.state.workspace import Workspace

_HERE = Path(__file__).parent
_LOADING = threading.Lock()


def load_page(name: str) -> Page:
    """Import a page, which also registers its actions.

    A page is imported on its first visit, so that the app starts without loading every page's
    libraries.
    """
    with _LOADING:
        if (UI / "pages" / name / "actions.py").exists():
            import_module(f"{pages.__name__}.{name}.actions")
        return import_module(f"{pages.__name__}.{name}.page").PAGE


def show_app(launch: Launch) -> None:
    """Draw the header and the current page. Streamlit calls this on every script run."""
    st.set_page_config("augviz", str(_HERE / "icon.svg"), layout="wide")
    st.logo(str(_HERE / "logo.svg"), size="large")
    for style in (UI / "shared/browser/streamlit.css", _HERE / "page.css"):
        st.html(style)
    if "workspace" not in st.session_state:
        st.session_state.workspace = Workspace(launch, session_id(), visitors.work_folder())
    show = partial(_show_page, st.session_state.workspace)
    listed = {
        name: st.Page(partial(show, name), title=name.title(), url_path=name, default=not number)
        for number, name in enumerate(pages.NAMES)
    }
    chosen = st.navigation(list(listed.values()), position="top")
    if wanted := wanted_page():
        st.switch_page(listed[wanted])
    chosen.run()


def show_failure(error: Exception) -> bool:
    st.error(
        "Something went wrong in augviz itself. Your policy and images are kept, and the "
        "terminal that runs augviz has the details."
    )
    return True


def _show_page(workspace: Workspace, name: str) -> None:
    page = load_page(name)
    with st.container(horizontal=True, gap="xsmall", key="menus"):
        recent.confirm_deleting(workspace)
        recent.show(workspace)
        share.show(workspace, page.compares)
    st.html(f'<p class="av-purpose">{page.purpose}</p>')
    _show_notice(workspace)
    disk_changes.follow(workspace)
    own, is_idle = workspace.document.own, page.needs_policy and workspace.document.shows_own
    if is_idle or not page.has_script:
        mount("shared/browser/invisible", workspace, {})
    if own and is_idle:
        st.info(f"{name.title()} works on a policy, and not on {as_text(own.code.title)}.")
        st.button("Turn to the policy", on_click=own_pipeline.switch, args=(workspace, False))
    else:
        with preferring(workspace.document.backend):
            page.draw(workspace)


def _show_notice(workspace: Workspace) -> None:
    slot = st.empty()  # always present, so that the page below does not move
    if workspace.autosave and workspace.autosave.error:
        slot.error(as_text(workspace.autosave.error), icon=":material/sync_problem:")
    elif notice := workspace.document.notice:
        with slot.container(horizontal=True, vertical_alignment="center", key="notice"):
            st.warning(as_text(notice), icon=":material/link_off:")
            st.button("Dismiss", on_click=partial(workspace.update, lambda own: own.but(notice="")))
