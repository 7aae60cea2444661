"""What was recognised in a dataset, what was doubtful, and what was skipped."""

from html import escape

import streamlit as st

from augviz.analysis.overlays import colour
from augviz.analysis.summary import summarise
from augviz.data.collection import Collection
from augviz.ui.downloads import offer

_LISTED_CLASSES, _LISTED_SKIPS = 300, 500


def show(collection: Collection) -> None:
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
    classes = f", in {len(summary.by_class):,} class{'es' * (len(summary.by_class) != 1)}"
    noun = "pair" if collection.index.has_flow else "image"
    st.html(
        f'<div class="av-summary"><p>{count:,} {noun}{"s" * (count != 1)} from '
        f"{escape(collection.title)}{classes * bool(bars)}.</p><dl>{facts}</dl>"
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
                offer("All of them", "skipped.txt", "\n".join(lines))
