"""Timings: what each op costs, and whether a model would wait for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.scaling import at_side
from augviz.reporting.feed_speed import with_feed
from augviz.timing.chart import timings_chart
from augviz.timing.devices import devices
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
    banner = st.empty()
    try:
        report = _measure_and_show(workspace, banner, batch_size, side, device, again)
    except (DataError, PolicyError) as error:
        banner.error(as_text(str(error)), icon=":material/error:")
        return
    if model_rate and report.starves(model_rate):
        banner.warning(report.verdict(model_rate), icon=":material/hourglass_top:")
    elif model_rate:
        banner.success(report.verdict(model_rate), icon=":material/check_circle:")


def _measure_and_show(
    workspace: Workspace, banner: Any, batch_size: int, side: object, device: str, again: bool
) -> Report:
    """The last report if it still holds, or else a new one."""
    subject, collection = workspace.document.subject, workspace.document.collection
    terms = workspace.document.revision, batch_size, side, device
    measured, report, is_final = st.session_state.get("timings", (None, None, False))
    if isinstance(subject, Policy) and isinstance(side, int):
        subject = at_side(subject, working_size(subject, collection), side)
    if again or measured != terms:
        (pipeline,) = workspace.document.pipelines(subject)
        with _stopwatch(banner, "Measuring") as stand_aside:
            report = measure(
                pipeline,
                collection,
                batch_size=batch_size,
                device=device,
                with_files=True,
                interrupted=stand_aside,
            )
        is_final = False
        st.session_state.timings = terms, report, is_final
    _show_report(workspace, report, is_final)
    if not is_final:  # the bars need not wait for the feed to compile
        with _stopwatch(banner, "Running the training feed") as stand_aside:
            report = with_feed(report, subject, collection, stand_aside)
        st.session_state.timings = terms, report, True
        st.rerun()
    return report


def _show_report(workspace: Workspace, report: Report, is_final: bool) -> None:
    chart, figures = st.columns([3, 1], gap="large")
    with chart:
        figure = timings_chart(report, dark=st.context.theme.type == "dark")
        st.pyplot(
            figure, alt="A bar for each op's milliseconds a batch. The table has the numbers."
        )
    with figures:
        whole = report.whole
        st.metric("Images a second", f"{report.images_per_second:,.0f}")
        st.metric("From the files, with decoding", f"{report.delivered:,.0f}" if is_final else None)
        st.metric(f"A batch of {report.batch_size} at {report.size}", f"{whole.median_ms:.1f} ms")
        once = "The first batch" if workspace.document.shows_own else "Compiling, once"
        st.metric(once, f"{report.compile_ms / 1000:.1f} s")
        st.metric("Transfer of a batch, there and back", f"{report.transfer_ms:.1f} ms")
        st.caption(
            f"Medians of {report.rounds} rounds after a warm-up, each waiting for the device. "
            f"Compiling and transfer are not in the bars. {report.method}"
        )
        if is_final:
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


@contextmanager
def _stopwatch(banner: Any, doing: str) -> Iterator[Callable[[float], bool]]:
    """Gives `measure`'s `interrupted`, which shows progress and lets any grid go first."""
    shown = 0.0
    banner.progress(shown, doing)

    def stand_aside(done: float) -> bool:
        nonlocal shown
        was_busy = ACTIVITY.is_busy
        while ACTIVITY.is_busy:
            banner.progress(done, "Waiting while a grid is being drawn")
            time.sleep(0.2)
        if was_busy or done > shown + 0.04:  # a call to Streamlit also lets it stop this run
            shown = done
            banner.progress(done, doing)
        return was_busy

    try:
        with STOPWATCH:
            yield stand_aside
    finally:
        memory.give_back()


PAGE = Page("Timings", 6, show)
