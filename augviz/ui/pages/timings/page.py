"""Timings: what each op costs, and whether a model would wait for it."""

import time
from dataclasses import asdict

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.scaling import at_side
from augviz.timing.chart import timings_chart
from augviz.timing.devices import devices
from augviz.timing.feed import with_feed
from augviz.timing.measure import measure
from augviz.timing.report import Report
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, STOPWATCH
from augviz.ui.shared.downloads import offer
from augviz.ui.shared.messages import as_text
from augviz.ui.shared.navigation import Page
from augviz.ui.state.workspace import Workspace

_OWN_SIZE = "The policy's"


def show(workspace: Workspace) -> None:
    st.title("What each op costs", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        batch_size = st.selectbox(
            "Batch size",
            [2**n for n in range(10)],
            index=6,
            key="batch",
            bind="query-params",
            persist_state="session",
        )
        side = st.selectbox(
            "Image size",
            [_OWN_SIZE, 32, 64, 128, 224, 384, 512, 1024],
            format_func=lambda side: side if side == _OWN_SIZE else f"{side}×{side}",
            key="side",
            bind="query-params",
            disabled=workspace.document.shows_own,
            persist_state="session",
        )
        device = st.selectbox(
            "Device",
            devices(),
            format_func=devices().__getitem__,
            key="device",
            persist_state="session",
        )
        model_rate = st.number_input(
            "Images a second that your model consumes",
            min_value=1,
            value=None,
            step=100,
            placeholder="Such as 1200",
            key="model_rate",
            bind="query-params",
            persist_state="session",
        )
        again = st.button("Measure again", icon=":material/refresh:")
    try:
        report = _report(workspace, batch_size, side, device, again)
    except (DataError, PolicyError) as error:
        st.error(as_text(str(error)), icon=":material/error:")
        return
    _show_report(workspace, report, model_rate)


def _show_report(workspace: Workspace, report: Report, model_rate: float | None) -> None:
    if model_rate and report.starves(model_rate):
        st.warning(report.verdict(model_rate), icon=":material/hourglass_top:")
    elif model_rate:
        st.success(report.verdict(model_rate), icon=":material/check_circle:")
    chart, figures = st.columns([3, 1], gap="large")
    with chart:
        figure = timings_chart(report, dark=st.context.theme.type == "dark")
        st.pyplot(
            figure, alt="A bar for each op's milliseconds a batch. The table has the numbers."
        )
    with figures:
        whole = report.whole
        st.metric("Images a second", f"{report.images_per_second:,.0f}")
        st.metric("From the files, with decoding", f"{report.delivered:,.0f}")
        st.metric(f"A batch of {report.batch_size} at {report.size}", f"{whole.median_ms:.1f} ms")
        once = "The first batch" if workspace.document.shows_own else "Compiling, once"
        st.metric(once, f"{report.compile_ms / 1000:.1f} s")
        st.metric("Transfer of a batch, there and back", f"{report.transfer_ms:.1f} ms")
        st.caption(
            f"Medians of {report.rounds} rounds after a warm-up, each waiting for the device. "
            f"Compiling and transfer are not in the bars. {report.method}"
        )
        offer(workspace, "Download CSV", "timings.csv", report.to_csv())
    with st.expander("The numbers, in milliseconds a batch"):
        labels = {
            "name": "Op",
            "median_ms": "Median",
            "low_ms": "First quartile",
            "high_ms": "Third quartile",
            "own_ms": "Over the baseline",
        }
        rows = *report.files, *report.rows
        st.table([{v: asdict(row)[k] for k, v in labels.items()} for row in rows])


def _report(
    workspace: Workspace, batch_size: int, side: object, device: str, again: bool
) -> Report:
    """The last report if it still holds, or else a new one."""
    terms = workspace.document.revision, batch_size, side, device
    measured, report = st.session_state.get("timings", (None, None))
    if measured == terms and not again:
        return report
    subject = workspace.document.subject
    if isinstance(subject, Policy) and isinstance(side, int):
        subject = at_side(subject, working_size(subject, workspace.document.collection), side)
    (pipeline,) = workspace.document.pipelines(subject)
    progress, shown, doing = st.progress(0, "Compiling"), 0.0, "Measuring"

    def stand_aside(done: float) -> bool:
        nonlocal shown
        was_busy = ACTIVITY.is_busy
        while ACTIVITY.is_busy:
            progress.progress(done, "Waiting while a grid is being drawn")
            time.sleep(0.2)
        if was_busy or done > shown + 0.04:  # a call to Streamlit also lets it stop this run
            shown = done
            progress.progress(done, doing)
        return was_busy

    try:
        with STOPWATCH:
            report = measure(
                pipeline,
                workspace.document.collection,
                batch_size=batch_size,
                device=device,
                with_files=True,
                interrupted=stand_aside,
            )
            shown, doing = -1.0, "Compiling and running the training feed"
            report = with_feed(report, subject, workspace.document.collection, stand_aside)
    finally:
        memory.give_back()
        progress.empty()
    st.session_state.timings = terms, report
    return report


PAGE = Page("Timings", 6, show)
