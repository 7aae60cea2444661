"""What Explore asks for beside frames: each step's cost."""

from starlette.responses import JSONResponse, Response

from augviz.timing.measure import measure, usual_rows
from augviz.ui.shared.actions import Ask, action
from augviz.ui.shared.activity import give_way, undisturbed
from augviz.ui.state.workspace import Workspace


@action()
def costs(workspace: Workspace, ask: Ask) -> Response:
    """Time the steps, giving up at once if any grid wants the machine. The browser asks again."""
    document = workspace.document
    (pipeline,), collection = document.pipelines(document.subject), document.collection
    rows = usual_rows(pipeline, collection)
    with undisturbed():
        report = measure(
            pipeline, collection, batch_size=rows, rounds=7, inner_ops=False, interrupted=give_way
        )
    return JSONResponse(report.to_dict())
