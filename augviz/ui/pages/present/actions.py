"""The Present page's actions, which draw one slide and the examples of each op."""

from dataclasses import replace

from starlette.responses import Response

from augviz.data.metadata.index import Photo
from augviz.errors import DataError, unknown
from augviz.ops import OPS
from augviz.pictures.grid import View, grids_alike
from augviz.policy.strength_series import stops
from augviz.reporting.gallery import gallery_entry
from augviz.ui.shared.actions import ActionRequest, action, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY
from augviz.ui.state.document import Document
from augviz.ui.state.view import STOPS, Slide
from augviz.ui.state.workspace import Workspace

_SHARPEST = 1440
"""On a slide, the original photo's longer side is at most this many pixels."""


class SlideRequest(ActionRequest):
    slide: Slide
    exact: bool = True


class OpExamplesRequest(ActionRequest):
    op: str


@action()
def slide(workspace: Workspace, request: SlideRequest) -> Response:
    workspace.update(lambda own: own.viewing(slide=request.slide))
    document = workspace.document.viewing(slide=request.slide)
    with ACTIVITY.drawing():
        view, photo, count = _shown(document)
        view = replace(view, is_moving=not request.exact, is_wiped=request.slide.view == "wipe")
        sweep = stops(document.policy, STOPS)
        own = next(number for number, stop in enumerate(sweep) if stop.is_own)
        stop = sweep[own if request.slide.stop is None else request.slide.stop]
        pinned = document.pinned if request.slide.view == "versus" else None
        grid, *others = grids_alike(
            document.pipelines(stop.policy, pinned), document.collection, view
        )
        after, (caption,), moved, _ = grid.augment()
        before, earlier, given, _ = grid.left_side(others[0] if others else None)
        header = {
            "name": photo.title,
            "images": count,
            "captions": [*earlier, caption],
            "titles": _titles(document) if pinned else ["Original", "What the model sees"],
            "label": stop.label,
            "own": own,
            "shapesBefore": given.shapes,
            "shapesAfter": moved.shapes,
            "boxes": "boxes" in grid.layers,
        }
        sheets = sheets_of("before", before, given, request.exact)
        if not pinned and (sharp := grid.sharp_source(_SHARPEST)) is not None:
            sheets |= sheets_of("sharp", sharp[None], exact=False)
        return packed(header, sheets | sheets_of("after", after, moved, request.exact))


@action()
def op_examples(workspace: Workspace, request: OpExamplesRequest) -> Response:
    """Return pictures of one op at several strengths, on the slide's photo."""
    if request.op not in OPS:
        raise DataError(f"There is an {unknown('op', request.op, OPS)}")
    document = workspace.document
    with ACTIVITY.drawing():
        view, photo, _ = _shown(document)
        source, images, labels, captions, note = gallery_entry(
            OPS[request.op], document.collection, view.seed, photo.id
        )
    header = {"labels": labels, "captions": captions, "name": photo.title, "note": note}
    sheets = {f"strength{n}": sheets_of("own", each[None])["own"] for n, each in enumerate(images)}
    return packed(header, sheets_of("source", source[None]) | sheets)


def _titles(document: Document) -> list[str]:
    return [f"A: {document.view.pinned}", f"B: {document.name}".removesuffix(": ")]


def _shown(document: Document) -> tuple[View, Photo, int]:
    """Return the slide's view and photo, and the number of photos that pass Explore's filter."""
    settings = document.view
    view = settings.for_grid(quick=False)
    if not (photos := document.collection.shuffled(view.seed, view.only)):
        raise DataError("No image matches the filter on Explore.")
    place = settings.slide.image % len(photos)
    photo = photos[place]
    # In the grid, a page's first tile mixes with its last, and the slide must match that.
    partner = photos[place : place + settings.count][-1].id if place % settings.count == 0 else None
    one = replace(view, page=settings.slide.draw, count=1, focus=photo.id, partner=partner)
    one = replace(one, aspect="a", for_audience=True, names_only_visible=True)
    return one, photo, len(photos)
