"""What the grid's routes answer: frames, commits of the sliders, and each step's cost."""

from hashlib import sha256
from typing import Annotated, Any

from pydantic import Field
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, Response

from augviz.analysis.preview import Page
from augviz.analysis.sources import largest_canvas, working_size
from augviz.analysis.timings import measure
from augviz.errors import DataError, PolicyError
from augviz.policy.policy import source_size
from augviz.ui import memory, pair_controls, sliders
from augviz.ui.actions.answers import Ask, action, packed, sheets_of
from augviz.ui.activity import ACTIVITY, STOPWATCH
from augviz.ui.workspace import Look, Workspace, find_workspace

_COST_PIXELS = 64 * 224 * 224


class GridAsk(Ask):
    look: Look = Look()
    sliders: dict[str, Annotated[list[float], Field(min_length=1, max_length=2)]] = Field({})
    """Thumb positions that the policy does not hold yet."""
    exact: bool = True
    wait: bool = True
    """If false, answer at once: without what needs compiling, and with large JPEGs reduced."""
    before: str = ""
    """Names the source images that the browser already has."""
    earlier: str = ""
    """The token that this tab had before it was reloaded."""


@action()
def frame(workspace: Workspace, ask: GridAsk) -> Response:
    with ACTIVITY.drawing():
        revision, collection, look = workspace.revision, workspace.collection, ask.look
        policy = sliders.with_sliders(workspace.policy, ask.sliders)
        size = working_size(policy, collection)
        header: dict[str, Any] = {"revision": revision, "sliders": sliders.describe(policy, size)}
        try:
            page = Page(policy, collection, look.view(quick=not ask.wait))
        except (DataError, PolicyError) as error:
            return packed(header | {"error": str(error)}, {})

        header |= _about(page, workspace, look) | {
            "assumedSize": "" if source_size(policy) else str(size),
            "pair": pair_controls.describe(policy, page.reach),
        }
        sheets: dict[str, bytes] = {}
        if header["before"] != ask.before:
            given = page.overlay_before
            header |= {"shapesBefore": given.shapes, "legend": list(given.legend.items())}
            sheets |= sheets_of("before", page.before, given, exact=True)
        was_compiled = page.is_compiled
        if ask.wait or was_compiled:
            after, header["captions"], moved, header["windows"] = page.augment()
            header["shapesAfter"] = moved.shapes
            sheets |= sheets_of("after", after, moved, ask.exact)
        response = packed(header, sheets)
        if ask.wait and not was_compiled:
            response.background = BackgroundTask(memory.give_back)
        return response


@action()
def commit(workspace: Workspace, ask: GridAsk) -> Response:
    workspace.edit(lambda policy: sliders.with_sliders(policy, ask.sliders))
    workspace.look = ask.look
    return JSONResponse({"revision": workspace.revision})


@action()
def resume(workspace: Workspace, ask: GridAsk) -> Response:
    if earlier := find_workspace(ask.earlier):
        workspace.continue_from(earlier)
    return JSONResponse(
        {"look": workspace.look.model_dump(mode="json"), "revision": workspace.revision}
    )


class _GridIsBusy(Exception):
    pass


@action()
def costs(workspace: Workspace, ask: Ask) -> Response:
    """Time the steps, giving up at once if any grid wants the machine. The browser asks again."""

    def give_way(_: float) -> bool:
        if ACTIVITY.is_busy:
            raise _GridIsBusy
        return False

    policy, collection = workspace.policy, workspace.collection
    area = largest_canvas(policy, working_size(policy, collection)).area
    if not STOPWATCH.acquire(timeout=0.5):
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


def _about(page: Page, workspace: Workspace, look: Look) -> dict[str, Any]:
    collection = workspace.collection
    names = [tile.photo.name for tile in page.tiles]
    sources = id(collection), collection.options, workspace.dataset_key, names
    shown = sources, page.fitting, page.is_exact, sorted(page.layers), page.reach and look.aspect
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
