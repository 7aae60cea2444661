"""What the grid's routes answer: frames, commits of the sliders, and each step's cost."""

from hashlib import sha256
from typing import Annotated, Any

from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.analysis.preview import Page, pages_alike
from augviz.analysis.showing.words import differences
from augviz.analysis.sources import working_size
from augviz.analysis.timings import measure, usual_rows
from augviz.errors import DataError, PolicyError
from augviz.policy import Policy
from augviz.policy.policy import source_size
from augviz.ui import pair_controls, sliders
from augviz.ui.actions.answers import Ask, action, packed, sheets_of
from augviz.ui.activity import ACTIVITY, give_way, undisturbed
from augviz.ui.preparing import PREPARER
from augviz.ui.workspace import Look, Workspace

_PATIENCE = 0.2
"""Seconds that a frame waits for compiling. The browser then asks again, for the latest policy."""


class GridAsk(Ask):
    look: Look = Look()
    sliders: dict[str, Annotated[list[float], Field(min_length=1, max_length=2)]] = Field({})
    """Thumb positions that the policy does not hold yet."""
    exact: bool = True
    wait: bool = True
    """If false, answer at once: without what needs compiling, and with large JPEGs reduced."""
    before: str = ""
    """Names the source images that the browser already has."""
    compares: bool = False
    """The pinned policy's outputs take the place of the sources."""


@action()
def frame(workspace: Workspace, ask: GridAsk) -> Response:
    with ACTIVITY.drawing():
        revision, collection, look = workspace.revision, workspace.collection, ask.look
        policy = sliders.with_sliders(workspace.policy, ask.sliders)
        size = working_size(policy, collection)
        header: dict[str, Any] = {"revision": revision, "sliders": sliders.describe(policy, size)}
        pinned = workspace.pinned if ask.compares else None
        try:
            page, *others = pages_alike((policy, pinned), collection, look.view(quick=not ask.wait))
        except (DataError, PolicyError) as error:
            return packed(header | {"error": str(error)}, {})

        header |= _about(page, workspace, look, pinned) | {
            "differences": pinned and differences(pinned, policy),
            "assumedSize": "" if source_size(policy) else str(size),
            "pair": pair_controls.describe(policy, page.reach),
        }
        sheets: dict[str, bytes] = {}
        patience = _PATIENCE if ask.wait else 0
        names = [name for each in (page, *others) for name in each.runner.prepare(patience)]
        header["compiling"] = compiling = list(dict.fromkeys(names))
        if compiling and ask.wait:
            return packed(header, {})
        left = others[0] if others and not compiling else None
        header["before"] += "-sources" * (bool(others) and not left)
        if header["before"] != ask.before:
            before, header["captionsBefore"], given, _ = page.left_side(left)
            header |= {"shapesBefore": given.shapes, "legend": list(given.legend.items())}
            sheets |= sheets_of("before", before, given, exact=True)
        if not compiling:
            after, header["captions"], moved, header["windows"] = page.augment()
            header["shapesAfter"] = moved.shapes
            header["windows"] = () if pinned else header["windows"]
            sheets |= sheets_of("after", after, moved, ask.exact)
            PREPARER.follow(policy, collection, (page.runner.plan, collection.kinds))
        return packed(header, sheets)


@action()
def commit(workspace: Workspace, ask: GridAsk) -> Response:
    workspace.edit(lambda policy: sliders.with_sliders(policy, ask.sliders))
    elsewhere = {"pinned": workspace.look.pinned, "slide": workspace.look.slide}
    workspace.look = ask.look.model_copy(update=elsewhere)
    return JSONResponse({"revision": workspace.revision})


@action()
def costs(workspace: Workspace, ask: Ask) -> Response:
    """Time the steps, giving up at once if any grid wants the machine. The browser asks again."""
    policy, collection = workspace.policy, workspace.collection
    rows = usual_rows(policy, collection)
    with undisturbed():
        report = measure(
            policy, collection, batch_size=rows, rounds=7, inner_ops=False, interrupted=give_way
        )
    return JSONResponse(report.to_dict())


def _about(page: Page, workspace: Workspace, look: Look, pinned: Policy | None) -> dict[str, Any]:
    collection = workspace.collection
    names = [tile.photo.name for tile in page.tiles]
    sources = id(collection), collection.options, workspace.dataset_key, names
    shown = sources, page.fitting, page.is_exact, sorted(page.layers), page.reach and look.aspect
    drawn = pinned and (pinned, look.seed, look.step, [tile.epoch for tile in page.tiles])
    return {
        "before": sha256(repr((shown, drawn)).encode()).hexdigest()[:16],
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
