"""The viewer's actions, which draw one frame of the grid and commit the controls' values."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

from pydantic import StrictBool
from starlette.responses import JSONResponse, Response

from augviz.data.collection import Collection, stamp_of_photo
from augviz.errors import DataError, PolicyError
from augviz.interop.augmentations import Augmentation, differences
from augviz.pictures.grid import Grid, grids_alike
from augviz.pipeline.from_policy.defaults import working_size
from augviz.policy import Policy
from augviz.ui.shared import pair_controls
from augviz.ui.shared.actions import ActionRequest, action, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY
from augviz.ui.shared.editor import panel
from augviz.ui.shared.editor.main_sliders import main_sliders
from augviz.ui.shared.editor.outline import alone, with_controls
from augviz.ui.shared.runs import probed_of
from augviz.ui.state.document import Document
from augviz.ui.state.view import Slide, ViewSettings
from augviz.ui.state.workspace import Workspace

_MOST_BYTES = 100_000


class GridRequest(ActionRequest):
    view: ViewSettings = ViewSettings()
    values: dict[str, StrictBool | str | list[float] | list[str]] = {}  # noqa: RUF012
    """The values of the controls that have not been committed to the policy yet, by control id."""
    alone: str = ""
    """The address of a step to show without the others."""
    exact: bool = True
    quick: bool = False
    """Whether large JPEGs that are not decoded yet may be decoded at reduced size."""
    captions: bool = True
    """Whether to send captions. During a drag, the browser asks for them only now and then."""
    before: str = ""
    """The key of the source images that the browser has, which are then not sent again."""
    compares: bool = False
    """Whether the left pictures show the pinned policy's outputs instead of the sources."""


@action(most_bytes=_MOST_BYTES)
def frame(workspace: Workspace, request: GridRequest) -> Response:
    """Draw the grid with the request's values, without changing the document."""
    with ACTIVITY.drawing():
        committed = workspace.document
        document = _with_values(committed, request)
        subject = alone(document.subject, request.alone)
        collection, pinned = document.collection, document.pinned if request.compares else None
        size = working_size(document.policy, collection)
        header: dict[str, Any] = {
            "revision": committed.revision,
            "sliders": main_sliders(subject, size, probed_of(workspace, collection)),
            "panel": panel.describe(document) if request.exact else None,
        }
        try:
            pipelines = document.pipelines(subject, pinned)
            view = request.view.for_grid(request.quick, pipelines[0].views)
            view = replace(view, is_moving=not request.exact)
            grids = grids_alike(pipelines, collection, view)
        except (DataError, PolicyError) as error:
            return packed(header | {"error": str(error)}, {})
        header |= _about(grids[0], document, request, pinned) | {
            "differences": pinned and differences(pinned, subject),
            "sizing": _sizing(subject, collection),
            "pair": pair_controls.describe(subject, grids[0].style.reach),
        }
        sheets: dict[str, bytes] = {}
        if header["before"] != request.before:
            left = grids[1] if pinned else None
            before, header["captionsBefore"], given, _ = grids[0].left_side(left)
            header["blendsBefore"] = left.blends() if left else []
            header |= {"shapesBefore": given.shapes, "legend": list(given.legend.items())}
            sheets |= sheets_of("before", before, given, exact=True)
        try:
            after, header["captions"], moved, windows = grids[0].augment(request.captions)
        except DataError as error:  # the user's own code has hung or rejected a value
            return packed(header | {"error": str(error)}, {})
        header["blends"] = grids[0].blends() if pinned else []
        header["failure"] = next(iter(grids[0].failures), "")
        header |= {"shapesAfter": moved.shapes, "windows": () if pinned else windows}
        sheets |= sheets_of("after", after, moved, request.exact)
        return packed(header, sheets)


@action(most_bytes=_MOST_BYTES)
def commit(workspace: Workspace, request: GridRequest) -> Response:
    """Store the request's values and view settings in the document."""

    def committed(document: Document) -> Document:
        elsewhere = {"pinned": document.view.pinned, "slide": _slide(document, request.view)}
        return _with_values(document, request).but(view=request.view).viewing(**elsewhere)

    workspace.update(committed)
    return JSONResponse({"revision": workspace.document.revision})


def _with_values(document: Document, request: GridRequest) -> Document:
    start = working_size(document.policy, document.collection)
    return document.edited(with_controls(document.subject, request.values, start))


def _slide(document: Document, view: ViewSettings) -> Slide:
    """Keep the Present page's slide, or move it to the grid's first image if that has changed."""
    choosing = {"seed", "page", "count", "class_name", "split", "name"}
    slide = document.view.slide
    if view.model_dump(include=choosing) == document.view.model_dump(include=choosing):
        return slide
    first = 0 if view.mode == "draws" else view.page * max(1, view.count // document.subject.views)
    return slide.model_copy(update={"image": first % 2**31, "draw": 0})


def _sizing(subject: Augmentation, collection: Collection) -> str:
    """Describe how the images are resized before the first step, for the status line."""
    if not isinstance(subject, Policy) or subject.fused_resize:
        return ""
    if not subject.source_size:
        lacking = "source_size" if subject.size else "size"
        return f"shown at {working_size(subject, collection)}, as the policy has no {lacking}"
    is_fitted = subject.source_size != collection.shared_size
    return f"fitted to {subject.source_size} first" if is_fitted else ""


def _about(
    grid: Grid, document: Document, request: GridRequest, pinned: Policy | None
) -> dict[str, Any]:
    """Return the facts about a frame's tiles and pages, and the key of its source images."""
    collection, (photos, epochs) = document.collection, zip(*grid.tiles, strict=True)
    sources = collection.serial, document.dataset_key, [(p.name, stamp_of_photo(p)) for p in photos]
    view = request.view
    aspect = grid.style.reach and view.aspect
    shown = sources, grid.source_fitting, sorted(grid.layers), aspect
    drawn = pinned and (pinned, view.seed, view.step, epochs)
    exact = sha256(repr((shown, drawn)).encode()).hexdigest()[:16]
    return {
        # Photos are reduced during a drag. A browser that has the exact tiles keeps them.
        "before": exact if grid.is_exact or request.before == exact else f"{exact} reduced",
        "reduced": not grid.is_exact,
        "remarks": grid.remarks,
        "refusals": grid.refusals,
        "matching": grid.matching,
        "page": grid.number,
        "pages": grid.pages,
        "images": len(collection.photos),
        "skipped": len(collection.skipped),
        "views": grid.views,
        "tiles": [
            {"id": photo.id, "name": photo.name, "title": photo.title, "epoch": epoch}
            for photo, epoch in grid.tiles
        ],
    }
