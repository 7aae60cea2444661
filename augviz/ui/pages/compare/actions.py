"""The speed and the audit's flags of the pinned policy and the current one."""

from dataclasses import dataclass, field
from typing import Any

from starlette.responses import JSONResponse, Response

from augviz.interop.subjects import Subject
from augviz.reporting.comparison import comparison, figures_of, quick_audit
from augviz.timing.devices import find_target
from augviz.timing.measure import rates
from augviz.ui.shared.actions import Ask, action
from augviz.ui.shared.activity import give_way, undisturbed
from augviz.ui.state.workspace import Workspace


@dataclass
class _Audited:
    """So that the pinned policy is audited once."""

    figures: dict[tuple[Subject, object], dict[str, Any]] = field(default_factory=dict)


@action()
def versus(workspace: Workspace, ask: Ask) -> Response:
    """It gives up at once if any grid wants the machine, and the browser asks again."""
    document, audited = workspace.document, workspace.state(_Audited)
    subjects = document.pinned or document.subject, document.subject
    collection, view = document.collection, document.view.for_grid(quick=False)
    terms = collection.serial, view.seed, view.step, repr(document.thresholds)
    known = audited.figures = {k: v for k, v in audited.figures.items() if k[0] in subjects}
    pipelines = document.pipelines(*subjects)
    with undisturbed():
        for subject, pipeline in zip(subjects, pipelines, strict=True):
            if (subject, terms) not in known:
                audit = quick_audit(pipeline, collection, view, document.thresholds, give_way)
                known[subject, terms] = figures_of(audit)
        speeds = rates([each.eager() for each in pipelines], collection, interrupted=give_way)
    found = comparison([known[subject, terms] for subject in subjects], speeds)
    return JSONResponse(found | {"device": find_target().eager_title})
