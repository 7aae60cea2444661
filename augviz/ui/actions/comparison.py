"""The speed and the audit's flags of the pinned policy and the current one."""

from starlette.responses import JSONResponse, Response

from augviz.analysis.audit.results import statistics
from augviz.analysis.devices import devices
from augviz.analysis.flags import FAULTS, FLAGS
from augviz.analysis.showing.figures import quick_audit
from augviz.analysis.timings import rates
from augviz.ui.actions.answers import Ask, action
from augviz.ui.activity import give_way, undisturbed
from augviz.ui.workspace import Workspace


@action()
def versus(workspace: Workspace, ask: Ask) -> Response:
    """It gives up at once if any grid wants the machine, and the browser asks again."""
    policies = workspace.pinned or workspace.policy, workspace.policy
    collection, view = workspace.collection, workspace.look.view(quick=False)
    terms = workspace.dataset_key, id(collection), view.seed, view.step, repr(workspace.thresholds)
    known = {key: found for key, found in workspace.audited.items() if key[0] in policies}
    workspace.audited = known
    with undisturbed():
        for policy in policies:
            if (policy, terms) not in known:
                audit = quick_audit(policy, collection, view, workspace.thresholds, give_way)
                known[policy, terms] = statistics(audit, most_classes=0)
        speeds = rates(policies, collection, interrupted=give_way)
    audits = [known[policy, terms] for policy in policies]
    judged = [n for n in FAULTS if n != "object_lost" or any(a["judged_labels"] for a in audits)]
    titles = {"faulty": "Any fault"} | {name: FLAGS[name].title for name in judged}
    keys = ("samples", "counts", "intervals")
    sides = [
        {"rate": rate} | {key: audit[key] for key in keys}
        for rate, audit in zip(speeds, audits, strict=True)
    ]
    return JSONResponse(
        {"sides": sides, "titles": titles, "device": next(iter(devices().values()))}
    )
