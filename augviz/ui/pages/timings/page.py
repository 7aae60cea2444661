"""Timings: what each op costs, and whether a model would wait for it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from augviz.errors import DataError, PolicyError
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.policy.scaling import at_side
from augviz.reporting.feed_speed import with_feed
from augviz.timing.devices import Target, targets
from augviz.timing.measure import measure
from augviz.timing.report import Report, as_csv
from augviz.ui.pages.timings.chart import chart, dearest
from augviz.ui.shared import memory
from augviz.ui.shared.activity import ACTIVITY, TIMING_LOCK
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
        every = {target.title: target for target in targets()}
        chosen = st.multiselect(
            "Back ends, side by side",
            every,
            default=next(iter(every)),
            key=f"targets-{next(iter(every))}",
            disabled=workspace.document.shows_own,
            persist_state="session",
            width=440,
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
        wanted = [every[title] for title in chosen or [next(iter(every))]]
        wanted = wanted[:1] if workspace.document.shows_own else wanted
        report = _measure_and_show(workspace, banner, batch_size, side, wanted, again)
    except (DataError, PolicyError) as error:
        banner.error(as_text(str(error)), icon=":material/error:")
        return
    if model_rate and report.starves(model_rate):
        banner.warning(report.verdict(model_rate), icon=":material/hourglass_top:")
    elif model_rate:
        banner.success(report.verdict(model_rate), icon=":material/check_circle:")


def _measure_and_show(
    workspace: Workspace,
    banner: Any,
    batch_size: int,
    side: object,
    wanted: Sequence[Target],
    again: bool,
) -> Report:
    """Measure each back end that has no cached report, show all reports, and return the first."""
    subject, collection = workspace.document.subject, workspace.document.collection
    terms = workspace.document.revision, batch_size, side
    if again or st.session_state.get("timings_of") != terms:
        st.session_state.timings_of, st.session_state.timings = terms, {}
    known: dict[Target, tuple[Report, bool]] = st.session_state.timings
    if isinstance(subject, Policy) and isinstance(side, int):
        subject = at_side(subject, working_size(subject, collection), side)
    for target in (each for each in wanted if each not in known):
        # Reading files takes the same time on every back end, so it is measured once.
        files = next((each.files for each, _ in known.values()), ())
        with target.in_use():
            (pipeline,) = workspace.document.pipelines(subject)
        with _timing(banner, f"Measuring {target.title}" if wanted[1:] else "Measuring") as wait:
            how: Any = {"batch_size": batch_size, "target": target, "with_files": not files}
            report = measure(pipeline, collection, **how, interrupted=wait)
        known[target] = replace(report, files=files or report.files), False
    reports, (first, is_final) = [known[target][0] for target in wanted], known[wanted[0]]
    _show_reports(workspace, reports, is_final)
    if not is_final:  # the chart is shown before the slower loader test
        with _timing(banner, "Measuring the training feed") as wait:
            known[wanted[0]] = with_feed(first, subject, collection, wait), True
        st.rerun()
    return first


def _show_reports(workspace: Workspace, reports: Sequence[Report], is_final: bool) -> None:
    (bars, figures), first = st.columns([3, 1], gap="large"), reports[0]
    with bars:
        st.html(chart(reports))
    with figures:
        views = f", in {first.views} views each" if first.views > 1 else ""
        st.metric(f"Images a second{views}", f"{first.images_per_second:,.0f}")
        st.caption(f"At {first.size}, by {first.device}.")
        st.markdown(f"**{as_text(dearest(first))}**" if dearest(first) else "There are no steps.")
        if is_final:
            feed = f"From the files, the training feed makes {first.delivered:,.0f} a second."
            st.markdown(as_text(f"{feed} {first.limit}"))
        if first.is_on_gpu:
            st.markdown(f"A batch takes {first.transfer_ms:.1f} ms to the GPU and back.")
        st.caption(f"Medians of {first.rounds} rounds after a warm-up. {first.method}")
        if is_final:
            offer(workspace, "Download CSV", "timings.csv", as_csv(reports))
    with st.expander("The numbers, in milliseconds a batch"):
        labels = {"device": "Back end"} if reports[1:] else {}
        labels |= {
            "name": "Op",
            "median_ms": "Median",
            "low_ms": "First quartile",
            "high_ms": "Third quartile",
            "own_ms": "Over the baseline",
        }
        rows = (asdict(row) | vars(each) for each in reports for row in (*each.files, *each.rows))
        st.table([{label: row[key] for key, label in labels.items()} for row in rows])


@contextmanager
def _timing(banner: Any, doing: str) -> Iterator[Callable[[float], bool]]:
    """Hold the timing lock, and yield the `interrupted` callback that `measure` takes.

    The callback shows progress, and waits while any grid is being drawn.
    """
    shown = 0.0
    banner.progress(shown, doing)

    def wait_if_busy(done: float) -> bool:
        nonlocal shown
        was_busy = ACTIVITY.is_busy
        while ACTIVITY.is_busy:
            banner.progress(done, "Waiting while a grid is being drawn")
            time.sleep(0.2)
        # Calling Streamlit also gives it a chance to stop this script run.
        if was_busy or done > shown + 0.04:
            shown = done
            banner.progress(done, doing)
        return was_busy

    try:
        with TIMING_LOCK:
            yield wait_if_busy
    finally:
        memory.release_freed()


PAGE = Page(show, "See what each op costs, and whether your model would wait for its images.")
