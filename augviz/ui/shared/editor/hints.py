"""The warnings about a policy that the editor and the Audit page show."""

from html import escape

import streamlit as st

from augviz.errors import PolicyError
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy.bands import band_objection
from augviz.policy.lint import lint
from augviz.ui.state.document import Document

_INFERRED = (
    "The policy has no flip_pairs, so they are taken from the joints' names. Download it to "
    "train with them. Without them, a mirrored left hand stays labelled as left."
)


def hints_for(document: Document) -> list[str]:
    if isinstance(own := document.subject, OwnPipeline):
        return own.hints(document.kinds_in_use)
    policy, collection = document.for_training, document.collection
    try:
        hints = lint(policy, working_size(policy, collection), "keypoints" in document.kinds_in_use)
    except PolicyError:  # the steps do not fit the images, which the grid reports
        return []
    if collection.first_layers:  # with such labels, the app itself starts mixup at 0
        hints = [each for each in hints if not each.endswith("alpha is 0.")]
    if reason := band_objection(policy, len(collection.pixel_format.kept)):
        hints.insert(0, f"{reason} The grid treats the bands that it shows as RGB.")
    if policy is not document.policy and not collection.is_built_in:
        hints.append(_INFERRED)
    return hints


def show(document: Document) -> None:
    slot = st.empty()  # always present, so that the widgets below keep their place and focus
    if items := "".join(f"<li>{escape(hint)}</li>" for hint in hints_for(document)):
        slot.html(f'<ul aria-label="Hints">{items}</ul>')
