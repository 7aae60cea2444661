"""The Compare page's actions, which pin policies and measure the speed and faults of A and B."""

from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.interop.augmentations import Augmentation
from augviz.policy import Policy
from augviz.reporting.comparison import comparison, figures_of, quick_audit
from augviz.timing.devices import find_target
from augviz.timing.measure import rates
from augviz.ui.shared.actions import ActionRequest, action
from augviz.ui.shared.activity import exclusive_timing, raise_if_busy
from augviz.ui.state.document import MAX_NAME, Document
from augviz.ui.state.workspace import Workspace


@dataclass
class _Audited:
    """A cache of audit results, so that the pinned policy is audited only once."""

    figures: dict[tuple[Augmentation, object], dict[str, Any]] = field(default_factory=dict)


@dataclass
class _Removed:
    """The pinned policy that was removed last, so that the user can bring it back."""

    name: str = ""
    policy: Policy | None = None


class PinRequest(ActionRequest):
    do: Literal["list", "keep", "choose", "copy", "remove", "bring back"]
    name: Annotated[str, Field(max_length=MAX_NAME)] = ""


@action()
def pins(workspace: Workspace, request: PinRequest) -> Response:
    """Add, choose or remove a pinned policy, and return the list of pinned policies."""
    removed = workspace.state(_Removed)

    def changed(document: Document) -> Document:
        if request.do == "keep":
            return document.keeping(request.name.strip() or _free_name(document))
        if request.do == "choose":
            return document.pinning(request.name)
        if request.do == "copy" and document.pinned:
            return document.edited(document.pinned)
        if request.do == "remove":
            removed.name, removed.policy = document.view.pinned, document.pinned
            return document.without_pinned()
        if request.do == "bring back" and (policy := removed.policy):
            removed.policy = None
            return document.also_keeping({removed.name: policy}).pinning(removed.name)
        return document

    workspace.update(changed)
    document = workspace.document
    return JSONResponse(
        {
            "revision": document.revision,
            "names": list(document.kept),
            "pinned": document.view.pinned if document.pinned else "",
            "freeName": _free_name(document),
            "removed": removed.name if removed.policy else "",
            "canPin": not document.shows_own,
        }
    )


def _free_name(document: Document) -> str:
    return next(f"Policy {n}" for n in count(1) if f"Policy {n}" not in document.kept)


@action()
def versus(workspace: Workspace, request: ActionRequest) -> Response:
    """Measure the speed and faults of A and B. If a grid is being drawn, this raises `Busy`, and
    the browser asks again later.
    """
    document, audited = workspace.document, workspace.state(_Audited)
    subjects = document.pinned or document.subject, document.subject
    collection, view = document.collection, document.view.for_grid(quick=False)
    terms = collection.serial, view.seed, view.step, repr(document.thresholds)
    known = audited.figures = {k: v for k, v in audited.figures.items() if k[0] in subjects}
    pipelines = document.pipelines(*subjects)
    with exclusive_timing():
        for subject, pipeline in zip(subjects, pipelines, strict=True):
            if (subject, terms) not in known:
                audit = quick_audit(pipeline, collection, view, document.thresholds, raise_if_busy)
                known[subject, terms] = figures_of(audit)
        speeds = rates([each.eager() for each in pipelines], collection, interrupted=raise_if_busy)
    found = comparison([known[subject, terms] for subject in subjects], speeds)
    return JSONResponse(found | {"device": find_target().eager_title})
