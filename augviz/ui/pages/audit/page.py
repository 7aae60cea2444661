"""Audit: run the policy over the dataset, and see how often and why it goes wrong."""

import json
from functools import partial

import streamlit as st

from augviz.debugging import flags
from augviz.debugging.audit import results
from augviz.debugging.audit.run import USUAL_OUTPUTS, Audit, Scope
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.ui.pages.audit.background import AuditState, BackgroundAudit
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.editor import hints
from augviz.ui.shared.messages import reporting, show_refusal
from augviz.ui.shared.mounting import mount
from augviz.ui.shared.navigation import Page
from augviz.ui.shared.runs import class_confidence_for
from augviz.ui.shared.widgets import bound_to
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_FIRST_IMAGES = 500
"""The audit that starts by itself when the page opens uses at most this many images."""


def show(workspace: Workspace) -> None:
    if not workspace.state(AuditState).auditing and "refusal/audit" not in st.session_state:
        many = len(workspace.document.collection.photos) > _FIRST_IMAGES
        _start(workspace, _FIRST_IMAGES if many else None)
    auditing = workspace.state(AuditState).auditing
    with st.container(horizontal=True, vertical_alignment="bottom", key="audit-controls"):
        st.title("Find the odd outputs", anchor=False)
        _scope(workspace)
        with st.popover("Thresholds", icon=":material/tune:"):
            _thresholds(workspace)
        _downloads(workspace, auditing)
        if auditing and auditing.is_running:
            st.button("Stop", icon=":material/stop:", on_click=auditing.stop, width=120)
        else:
            start = partial(_start, workspace)
            st.button(
                "Run audit", icon=":material/play_arrow:", type="primary", on_click=start, width=120
            )
    show_refusal("audit")
    hints.show(workspace.document)
    data: dict[str, object] = {
        "flags": [{"name": name, **flag._asdict()} for name, flag in flags.FLAGS.items()],
        "thresholds": workspace.document.thresholds,
        "run": auditing and {"id": auditing.started, "isRunning": auditing.is_running},
        "stale": _stale_warning(workspace.document, auditing) if auditing else "",
    }
    mount("pages/audit/audit", workspace, data)


def _scope(workspace: Workspace) -> None:
    """Show the controls that choose the images to audit, and how often each is augmented."""
    total = len(workspace.document.collection.photos)
    field = partial(st.number_input, step=1, width=130, persist_state="session")
    images = field("Images", 1, value=None, placeholder=f"All {total:,}", key="audit-images")
    usual = -(-USUAL_OUTPUTS // min(total, int(images or total)))
    field("Draws of each", 1, 10**9, value=None, placeholder=f"{usual:,}", key="audit-draws")
    field("Seed", 0, value=0, key="audit-seed")
    if workspace.document.shows_own:
        return
    if workspace.document.policy.paired_steps:
        field("Training step", 0, value=workspace.document.view.step, key="audit-step")
    if workspace.document.policy.partners:
        st.checkbox(
            "Unmixed",
            help="Switch off mixup and other mixes, which can hide a fault in either image.",
            key="audit-unmixed",
            persist_state="session",
        )


def _thresholds(workspace: Workspace) -> None:
    def take(name: str, percent: int) -> None:
        workspace.update(lambda own: own.but(thresholds={**own.thresholds, name: percent / 100}))

    for name, flag in flags.FLAGS.items():
        percent = round(100 * workspace.document.thresholds[name])
        st.slider(
            f"**{flag.title}** when this much {flag.measure}",
            1,
            100,
            format="%d%%",
            width=400,
            **bound_to(f"threshold-{name}", percent, partial(take, name)),
        )
    st.button(
        "Back to the defaults",
        on_click=partial(workspace.update, lambda own: own.but(thresholds=flags.thresholds())),
    )


def _downloads(workspace: Workspace, auditing: BackgroundAudit | None) -> None:
    def content(suffix: str) -> bytes:
        found = results.results(auditing.audit) if auditing else {}
        is_csv = suffix == "csv"
        return (
            results.to_csv(found).encode("utf-8-sig")
            if is_csv
            else json.dumps(found, indent=2).encode()
        )

    for suffix in ("csv", "json"):
        offer(
            workspace,
            suffix.upper(),
            f"audit.{suffix}",
            partial(content, suffix),
            disabled=not auditing,
        )


def _start(workspace: Workspace, most_images: int | None = None) -> None:
    seed, images, draws = (st.session_state.get(f"audit-{k}") for k in ("seed", "images", "draws"))
    with reporting("audit"):
        workspace.require_current_files()
        step = st.session_state.get("audit-step", workspace.document.view.step) or 0
        document, state = workspace.document, workspace.state(AuditState)
        is_unmixed = st.session_state.get("audit-unmixed")
        audited = asked = document.subject
        if is_unmixed and isinstance(asked, Policy):
            audited = without_mixes(asked)
        (pipeline,) = document.pipelines(audited)
        scope = Scope(seed or 0, images or most_images, draws, document.thresholds, step)
        audit = Audit(
            pipeline,
            document.collection,
            scope,
            document.view.layers,
            class_confidence_for(workspace, document.collection),
        )
        if state.auditing:
            state.auditing.stop()
        state.auditing = BackgroundAudit(audit, asked, audited)


def _stale_warning(document: Document, auditing: BackgroundAudit) -> str:
    """Return a warning if the images, policy or thresholds have changed since the audit."""
    for what, then, now in (
        ("images have", auditing.audit.collection, document.collection),
        ("pipeline has" if document.shows_own else "policy has", auditing.asked, document.subject),
        ("thresholds have", auditing.audit.scope.thresholds, document.thresholds),
    ):
        if then != now:
            return f"The {what} changed since this audit. Run it again to bring it up to date."
    return ""


PAGE = Page(
    show,
    "Run the policy over your dataset, to find the rare outputs that a grid would miss.",
    has_script=True,
)
