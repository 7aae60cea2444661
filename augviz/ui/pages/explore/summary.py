"""What was recognised in a dataset, what was doubtful, and what was skipped."""

from html import escape

import streamlit as st

from augviz.data.summary import summarise
from augviz.pictures.overlays import colour
from augviz.text import counted
from augviz.ui.shared.downloads import offer
from augviz.ui.state.workspace import Workspace

_LISTED_CLASSES, _LISTED_SKIPS = 300, 500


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
    if skipped := collection.skipped:
        lines = [f"{name}: {reason}" for name, reason in skipped.items()]
        with st.expander(f"{len(lines):,} skipped", len(lines) < 5, icon=":material/warning:"):
            with st.container(height=240 if len(lines) > 5 else "content", border=False):
                st.text("\n".join(lines[:_LISTED_SKIPS]))
            if len(lines) > _LISTED_SKIPS:
                offer(workspace, "All of them", "skipped.txt", "\n".join(lines))
