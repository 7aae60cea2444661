"""The dataset's summary: what was recognised, any warnings, and the files that were not used."""

from collections.abc import Iterator
from html import escape
from itertools import islice

import streamlit as st

from augviz.data.metadata.reading_log import by_reason
from augviz.data.summary import summarise
from augviz.pictures.overlays import colour
from augviz.text import counted
from augviz.ui.shared.downloads import offer
from augviz.ui.state.workspace import Workspace

_LISTED_CLASSES, _LISTED_FILES = 300, 500


def show(workspace: Workspace) -> None:
    collection = workspace.document.collection
    summary, count, names = summarise(collection), len(collection.photos), collection.class_names
    facts = "".join(
        f"<dt>{term}</dt><dd>{escape(fact)}</dd>" for term, fact in summary.facts.items()
    )
    most = max(summary.by_class.values(), default=1)
    bars = "".join(
        f'<li style="--share: {number / most:.3f}; --tint: {colour(label)}">'
        f"<span>{escape(names[label])}</span><b>{number:,}</b></li>"
        for label, number in list(summary.by_class.items())[:_LISTED_CLASSES]
    )
    classes = f", in {counted(len(summary.by_class), 'class', 'classes')}" if bars else ""
    noun = "pair" if collection.index.has_flow else "image"
    st.html(
        f'<div class="av-summary"><p>{counted(count, noun)} from '
        f"{escape(collection.title)}{classes}.</p><dl>{facts}</dl>"
        + (bars and f'<h4>{summary.counted}</h4><ol tabindex="0">{bars}</ol>')
        + "".join(f'<p class="av-notice">{escape(notice)}</p>' for notice in collection.notices)
        + "</div>"
    )
    log = collection.log
    _files(
        workspace, "skipped", by_reason(collection.skipped), ":material/warning:", is_urgent=True
    )
    _files(workspace, "left out", by_reason(log.left_out), ":material/filter_alt:")
    _files(workspace, "taken as masks", {"": log.masks}, ":material/layers:")


def _files(
    workspace: Workspace,
    what: str,
    groups: dict[str, list[str]],
    icon: str,
    is_urgent: bool = False,
) -> None:
    if not (count := sum(map(len, groups.values()))):
        return

    def lines() -> Iterator[str]:
        return (f"{name}: {why}" if why else name for why, own in groups.items() for name in own)

    with st.expander(f"{count:,} {what}", is_urgent and count < 5, icon=icon):
        with st.container(height=240 if count > 5 else "content", border=False):
            st.text("\n".join(islice(lines(), _LISTED_FILES)))
        if count > _LISTED_FILES:
            offer(workspace, "All of them", f"{what}.txt", lambda: "\n".join(lines()))
