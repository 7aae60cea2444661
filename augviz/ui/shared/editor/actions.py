"""The editor's actions, which add, move and remove steps, preview ops, and time the steps.

The controls' values are sent to the viewer's `frame` and `commit` actions instead.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, Field
from starlette.responses import JSONResponse, Response

from augviz.backends import TITLES
from augviz.errors import DataError, PolicyError, unknown
from augviz.interop.translating.files import translate_file
from augviz.ops import OPS
from augviz.pictures.grid import Grid, View
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.pipeline.from_policy.defaults import collection_for, preset_after
from augviz.policy import editing
from augviz.policy.policy import MAX_FILE_BYTES, parse, to_text
from augviz.policy.presets import PRESETS, PURPOSES
from augviz.reporting.gallery import gallery_entry
from augviz.timing.measure import measure, target_of, usual_rows
from augviz.ui.shared.actions import ActionRequest, action, binary_response, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY, exclusive_timing, raise_if_busy
from augviz.ui.shared.editor import translation
from augviz.ui.shared.editor.outline import addresses, step_at
from augviz.ui.state.document import Document
from augviz.ui.state.workspace import Workspace

_EAGER_ROWS = 12
Catalog = Literal["ops", "presets"]


class EditRequest(ActionRequest):
    do: Literal["undo", "redo", "add", "remove", "move", "preset", "text", "backend"]
    step: str = ""
    """The address of the step to change. For "add", the new step becomes a branch of it."""
    name: str = ""
    by: Annotated[int, Field(ge=-64, le=64)] = 0
    text: str = ""


class FileRequest(ActionRequest):
    name: str
    content: Base64Bytes


class CatalogRequest(ActionRequest):
    catalog: Catalog


class PreviewRequest(CatalogRequest):
    name: str
    photo: int


@action(most_bytes=8 * MAX_FILE_BYTES)
def edit(workspace: Workspace, request: EditRequest) -> Response:
    before = dict(addresses(workspace.document.policy.steps))
    workspace.update(partial(_edited, request))
    after = dict(addresses(workspace.document.policy.steps))
    added = next((each for each in after if each not in before), "") if request.do == "add" else ""
    return JSONResponse({"revision": workspace.document.revision, "added": added})


@action(most_bytes=2 * MAX_FILE_BYTES)
def open_policy(workspace: Workspace, request: FileRequest) -> Response:
    if translated := translate_file(request.content, request.name):
        translation.offer(workspace, translated)
    else:
        workspace.edit(lambda _: parse(request.content))
    return JSONResponse({"revision": workspace.document.revision})


@action()
def policy_file(workspace: Workspace, request: ActionRequest) -> Response:
    return binary_response(to_text(workspace.document.for_training).encode())


@action()
def catalog(workspace: Workspace, request: CatalogRequest) -> Response:
    """List the ops or the presets, as cards for the gallery."""
    if request.catalog == "presets":
        cards = [{"name": name, "title": name, "words": PURPOSES[name]} for name in PRESETS]
    else:
        cards = [
            {"name": op.name, "title": op.title, "family": op.family}
            | {"words": f"{op.lay_description.title}. {op.lay_description.imitates}"}
            for op in OPS.values()
        ]
    return JSONResponse(cards)


@action()
def preview(workspace: Workspace, request: PreviewRequest) -> Response:
    """Return the picture for one card of the gallery: the user's photo under that op or preset."""
    document = workspace.document
    collection, seed = document.collection, document.view.seed
    with ACTIVITY.drawing():
        if request.catalog == "ops":
            found = gallery_entry(OPS[_op_named(request.name)], collection, seed, request.photo)
            picture, note = found.images[len(found.images) // 2], found.note
        else:
            policy = preset_after(document.policy, request.name, collection, document.own_size)
            collection = collection_for(policy, collection)
            view = View(seed, count=1, focus=request.photo, quick=True)
            grid = Grid(PolicyPipeline.on(policy, collection), collection, view)
            picture, note = grid.augment(with_captions=False).images[0], ""
    return packed({"note": note}, sheets_of("picture", picture[None], exact=False))


@action()
def costs(workspace: Workspace, request: ActionRequest) -> Response:
    """Time each step. If a grid is being drawn, this raises `Busy`, and the browser asks again."""
    document = workspace.document
    (pipeline,), collection = document.pipelines(document.subject), document.collection
    rows, rounds = usual_rows(pipeline, collection), 7
    # Keep the runs short, since an edit may have to share the GIL with one of them.
    if pipeline.backend == "tensorflow":
        rows, rounds = min(rows, _EAGER_ROWS), 2
    with exclusive_timing():
        how: Any = {"batch_size": rows, "rounds": rounds, "inner_ops": False}
        report = measure(pipeline.eager(), collection, **how, interrupted=raise_if_busy)
    own = [row.own_ms for row in report.rows if row.kind == "step"]
    return JSONResponse(
        {
            "device": target_of(pipeline).eager_title if pipeline.backend else report.device,
            "rate": report.images_per_second,
            "views": report.views,
            "batch": rows,
            "whole": report.whole.median_ms,
            "output": sum(row.own_ms for row in report.rows if row.kind == "fit"),
            "steps": {step.key: ms for step, ms in zip(pipeline.steps, own, strict=True)},
        }
    )


def _edited(request: EditRequest, document: Document) -> Document:
    policy = document.policy
    step = step_at(policy, request.step) if request.step else None
    edits: dict[str, Callable[[], Document]] = {
        "undo": document.undone,
        "redo": document.redone,
        "add": lambda: document.edited(editing.with_step(policy, _op_named(request.name), step)[0]),
        "preset": lambda: document.starting_from(request.name),
        "text": lambda: document.edited(parse(request.text)),
    }
    if request.name in TITLES:
        edits["backend"] = lambda: document.revised(backend=request.name)
    if step:
        edits["remove"] = lambda: document.edited(editing.without_step(policy, step))
        edits["move"] = lambda: document.edited(editing.with_step_moved(policy, step, request.by))
    if request.do not in edits:
        raise DataError("The request is not valid. Reload the page.")
    return edits[request.do]()


def _op_named(name: str) -> str:
    if name not in OPS:
        raise PolicyError(f"There is an {unknown('op', name, OPS)}")
    return name
