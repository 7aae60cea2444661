"""What the grid's routes answer: frames, commits of the sliders, and each step's cost."""

from dataclasses import replace
from hashlib import sha256
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from pydantic_core import to_json
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, Response

from augviz.analysis.overlays import Overlay
from augviz.analysis.preview import Page, View, largest_canvas, working_size
from augviz.analysis.timings import measure
from augviz.data.collection import Filter
from augviz.errors import DataError, PolicyError
from augviz.policy.policy import source_size
from augviz.ui import memory, sliders
from augviz.ui.activity import ACTIVITY, STOPWATCH
from augviz.ui.routes import Ask
from augviz.ui.workspace import Look, Workspace, find_workspace

_COST_PIXELS = 64 * 224 * 224


def frame(workspace: Workspace, ask: Ask) -> Response:
    """A JSON header after its 4-byte length, then the sheets that the header gives lengths for."""
    with ACTIVITY.drawing():
        revision, collection, look = workspace.revision, workspace.collection, ask.look
        policy = sliders.with_sliders(workspace.policy, ask.sliders)
        size = working_size(policy, collection)
        header: dict[str, Any] = {"revision": revision, "sliders": sliders.describe(policy, size)}
        try:
            page = Page(policy, collection, _view(look, quick=not ask.wait))
        except (DataError, PolicyError) as error:
            return _packed(header | {"error": str(error)}, {})

        header |= _about(page, workspace) | {
            "assumedSize": "" if source_size(policy) else str(size)
        }
        sheets: dict[str, bytes] = {}
        if header["before"] != ask.before:
            given = page.overlay_before
            header |= {"shapesBefore": given.shapes, "legend": list(given.legend.items())}
            sheets |= _sheets("before", page.before, given, exact=True)
        was_compiled = page.is_compiled
        if ask.wait or was_compiled:
            after, header["captions"], moved = page.augment()
            header["shapesAfter"] = moved.shapes
            sheets |= _sheets("after", after, moved, ask.exact)
        response = _packed(header, sheets)
        if ask.wait and not was_compiled:
            response.background = BackgroundTask(memory.give_back)
        return response


def commit(workspace: Workspace, ask: Ask) -> Response:
    workspace.edit(lambda policy: sliders.with_sliders(policy, ask.sliders))
    workspace.look = ask.look
    return JSONResponse({"revision": workspace.revision})


def resume(workspace: Workspace, ask: Ask) -> Response:
    if earlier := find_workspace(ask.earlier):
        workspace.continue_from(earlier)
    return JSONResponse(
        {"look": workspace.look.model_dump(mode="json"), "revision": workspace.revision}
    )


class _GridIsBusy(Exception):
    pass


def costs(workspace: Workspace, _: Ask) -> Response:
    """Time the steps, giving up at once if any grid wants the machine. The browser asks again."""

    def give_way(_: float) -> bool:
        if ACTIVITY.is_busy:
            raise _GridIsBusy
        return False

    policy, collection = workspace.policy, workspace.collection
    area = largest_canvas(policy, working_size(policy, collection)).area
    if not STOPWATCH.acquire(blocking=False):
        return JSONResponse({"busy": True})
    try:
        rows = min(64, max(2, _COST_PIXELS // area))
        report = measure(
            policy, collection, batch_size=rows, rounds=7, inner_ops=False, interrupted=give_way
        )
    except _GridIsBusy:
        return JSONResponse({"busy": True})
    finally:
        STOPWATCH.release()
    return JSONResponse(report.to_dict())


ACTIONS = {action.__name__: action for action in (frame, commit, resume, costs)}


def _view(look: Look, quick: bool) -> View:
    only = Filter(look.class_name, look.split, look.name)
    view = View(look.seed, look.page, look.count, None, only, look.layers, quick)
    if look.mode == "draws":  # the original takes one tile
        return replace(view, count=max(1, look.count - 1), focus=look.focus)
    return view


def _about(page: Page, workspace: Workspace) -> dict[str, Any]:
    collection = workspace.collection
    names = [tile.photo.name for tile in page.tiles]
    sources = id(collection), collection.options, workspace.dataset_key, names
    shown = sources, page.fitting, page.is_exact, sorted(page.layers)
    return {
        "before": sha256(repr(shown).encode()).hexdigest()[:16],
        "reduced": not page.is_exact,
        "remarks": page.remarks,
        "refusals": page.refusals,
        "matching": page.matching,
        "page": page.number,
        "pages": page.pages,
        "images": len(collection.photos),
        "skipped": len(collection.skipped),
        "tiles": [
            {"id": photo.id, "name": photo.name, "title": photo.title, "epoch": epoch}
            for photo, epoch, _ in page.tiles
        ],
    }


def _sheets(side: str, images: np.ndarray, overlay: Overlay, exact: bool) -> dict[str, bytes]:
    sheets = {side: _sheet(images, exact)}
    if overlay.tint:
        overlay.tint.save(file := BytesIO(), "PNG", compress_level=0)
        sheets[f"{side}Tint"] = file.getvalue()
    return sheets


def _sheet(images: np.ndarray, exact: bool) -> bytes:
    """The images one below the other: lossless at rest, and quick while a thumb moves."""
    picture, file = Image.fromarray(images.reshape(-1, *images.shape[2:])), BytesIO()
    if exact:
        picture.save(file, "PNG", compress_level=0)
    else:
        picture.save(file, "JPEG", quality=88, subsampling=0 if images.shape[2] < 128 else 2)
    return file.getvalue()


def _packed(header: dict[str, Any], sheets: dict[str, bytes]) -> Response:
    text = to_json(header | {"lengths": {name: len(s) for name, s in sheets.items()}})
    body = b"".join([len(text).to_bytes(4, "big"), text, *sheets.values()])
    # Naming an encoding keeps Streamlit's middleware from gzipping pictures.
    headers = {"Content-Encoding": "identity", "Cache-Control": "no-store"}
    return Response(body, headers=headers, media_type="application/octet-stream")
