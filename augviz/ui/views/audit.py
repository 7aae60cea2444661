"""Audit: run the policy over the dataset, and see how often and why it goes wrong."""

import json
from functools import partial

import streamlit as st

from augviz.analysis import flags
from augviz.analysis.audit import results
from augviz.analysis.audit.run import USUAL_OUTPUTS, Audit, Scope
from augviz.policy.policy import paired_steps, partners_of
from augviz.ui.auditing import Auditing
from augviz.ui.components import hints
from augviz.ui.components.fields import held
from augviz.ui.components.mounting import mount
from augviz.ui.downloads import offer
from augviz.ui.session import reporting, show_refusal
from augviz.ui.workspace import Workspace


def show(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", key="audit-controls"):
        st.title("Find the odd outputs", anchor=False)
        _scope(workspace)
        with st.popover("Thresholds", icon=":material/tune:"):
            _thresholds(workspace)
        _downloads(workspace)
        if workspace.auditing and workspace.auditing.is_running:
            st.button("Stop", icon=":material/stop:", on_click=workspace.auditing.stop, width=120)
        else:
            start = partial(_start, workspace)
            st.button(
                "Run audit", icon=":material/play_arrow:", type="primary", on_click=start, width=120
            )
    show_refusal("audit")
    hints.show(workspace)
    auditing = workspace.auditing
    data: dict[str, object] = {
        "flags": [{"name": name, **flag._asdict()} for name, flag in flags.FLAGS.items()],
        "thresholds": workspace.thresholds,
        "run": auditing and {"id": auditing.started, "isRunning": auditing.is_running},
        "stale": _staleness(workspace),
    }
    mount("audit/audit", workspace, data)


def _scope(workspace: Workspace) -> None:
    total = len(workspace.collection.photos)
    field = partial(st.number_input, step=1, width=130, persist_state="session")
    images = field("Images", 1, value=None, placeholder=f"All {total:,}", key="audit-images")
    usual = -(-USUAL_OUTPUTS // min(total, int(images or total)))
    field("Draws of each", 1, 10**9, value=None, placeholder=f"{usual:,}", key="audit-draws")
    field("Seed", 0, value=0, key="audit-seed")
    if paired_steps(workspace.policy):
        field("Training step", 0, value=workspace.look.step, key="audit-step")
    if partners_of(workspace.policy):
        st.checkbox(
            "Unmixed",
            help="Switch the mixes off. A blend dilutes what is wrong with either image.",
            key="audit-unmixed",
            persist_state="session",
        )


def _thresholds(workspace: Workspace) -> None:
    def take(name: str, percent: int) -> None:
        workspace.thresholds = workspace.thresholds | {name: percent / 100}

    for name, flag in flags.FLAGS.items():
        percent = round(100 * workspace.thresholds[name])
        st.slider(
            f"**{flag.title}** when this much {flag.measure}",
            1,
            100,
            format="%d%%",
            width=400,
            **held(f"threshold-{name}", percent, partial(take, name)),
        )
    st.button(
        "Back to the defaults",
        on_click=partial(setattr, workspace, "thresholds", flags.thresholds()),
    )


def _downloads(workspace: Workspace) -> None:
    def content(suffix: str) -> bytes:
        found = results.results(workspace.auditing.audit) if workspace.auditing else {}
        is_csv = suffix == "csv"
        return (
            results.to_csv(found).encode("utf-8-sig")
            if is_csv
            else json.dumps(found, indent=2).encode()
        )

    for suffix in ("csv", "json"):
        offer(
            suffix.upper(),
            f"audit.{suffix}",
            partial(content, suffix),
            disabled=not workspace.auditing,
        )


def _start(workspace: Workspace) -> None:
    seed, images, draws = (st.session_state[f"audit-{key}"] for key in ("seed", "images", "draws"))
    with reporting("audit"):
        step = st.session_state.get("audit-step") or 0
        unmixed = bool(st.session_state.get("audit-unmixed"))
        scope = Scope(seed or 0, images, draws, workspace.thresholds, unmixed, step)
        audit = Audit(workspace.policy, workspace.collection, scope, workspace.look.layers)
        if workspace.auditing:
            workspace.auditing.stop()
        workspace.auditing = Auditing(audit)


def _staleness(workspace: Workspace) -> str:
    if not workspace.auditing:
        return ""
    audit = workspace.auditing.audit
    for what, then, now in (
        ("images have", audit.collection, workspace.collection),
        ("policy has", audit.asked, workspace.policy),
        ("thresholds have", audit.scope.thresholds, workspace.thresholds),
    ):
        if then != now:
            return f"The {what} changed since this audit. Run it again to bring it up to date."
    return ""
