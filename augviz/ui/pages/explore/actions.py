"""What Explore asks for beside frames: each step's cost."""

from starlette.responses import JSONResponse, Response

from augviz.timing.measure import measure, target_of, usual_rows
from augviz.ui.shared.actions import Ask, action
from augviz.ui.shared.activity import give_way, undisturbed
from augviz.ui.state.workspace import Workspace

_EAGER_ROWS = 12


@action()
def costs(workspace: Workspace, ask: Ask) -> Response:
    """Time the steps, giving up at once if any grid wants the machine. The browser asks again."""
    document = workspace.document
    (pipeline,), collection = document.pipelines(document.subject), document.collection
    rows, rounds = usual_rows(pipeline, collection), 7
    if pipeline.backend == "tensorflow":  # an edit may have to share Python's lock with one run
        rows, rounds = min(rows, _EAGER_ROWS), 2
    with undisturbed():
        report = measure(
            pipeline.eager(),
            collection,
            batch_size=rows,
            rounds=rounds,
            inner_ops=False,
            interrupted=give_way,
        )
    device = target_of(pipeline).eager_title if pipeline.backend else report.device
    return JSONResponse(report.to_dict() | {"device": device})
