"""Describe everything that the editor's panel shows, as data for panel.js."""

from typing import Any

from augviz.backends import TITLES, default_name
from augviz.errors import PolicyError
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import for_dataset, working_size
from augviz.policy import Policy
from augviz.policy.policy import to_text
from augviz.sizes import Size
from augviz.ui.shared.editor import ultralytics
from augviz.ui.shared.editor.hints import hints_for
from augviz.ui.shared.editor.outline import setting_controls, steps_of
from augviz.ui.state.document import Document


def describe(document: Document) -> dict[str, Any]:
    subject = document.subject
    panel = {
        "steps": steps_of(subject),
        "hints": hints_for(document),
        "canUndo": bool(document.past),
        "canRedo": bool(document.future),
    }
    if isinstance(subject, OwnPipeline):
        return panel | {"title": f"{subject.loaded.outline.library} pipeline", "isOwn": True}
    start = working_size(subject, document.collection)
    settings = setting_controls(for_dataset(subject, document.collection), start)
    return panel | {
        "title": "Policy",
        "steps": ultralytics.card_of(subject) + steps_of(subject),
        "settings": [each.described() for each in settings],
        "size": _output_size(subject, start),
        "views": subject.views,
        "offer": _offer(subject, document),
        "text": to_text(subject),
        "backend": document.backend or default_name(),
        "backends": TITLES,
    }


def _output_size(policy: Policy, start: Size) -> str:
    try:
        return str(policy.output_size(start))
    except PolicyError:  # a step does not fit the images, which the grid reports
        return "no size"


def _offer(policy: Policy, document: Document) -> dict[str, Any] | None:
    """Suggest a change if the policy uses an older way of resizing photos."""
    if (size := policy.source_size) and size != document.collection.shared_size:
        return {
            "words": f"Photos are fitted to {size} before the first step, so no step sees their "
            "other edges or finer detail.",
            "label": "Use the whole photo",
            "values": {":source_size.whole": True},
        }
    if policy.geometry_first and policy.fused_resize:
        return {
            "words": "Flips, turns and crops run before the other steps.",
            "label": "Run the steps in the order written",
            "values": {":geometry_first": False},
        }
    return None
