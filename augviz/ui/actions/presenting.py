"""What the Present page asks for: one picture at a time, and the gallery of ops."""

from dataclasses import replace

from starlette.responses import Response

from augviz.analysis.preview import View, pages_alike
from augviz.analysis.showing.gallery import exhibit
from augviz.analysis.showing.sweep import stops
from augviz.data.index import Photo
from augviz.errors import DataError, unknown
from augviz.ops import OPS
from augviz.ui.actions.answers import Ask, action, packed, sheets_of
from augviz.ui.activity import ACTIVITY
from augviz.ui.workspace import STOPS, Slide, Workspace


class SlideAsk(Ask):
    slide: Slide
    exact: bool = True


class ExhibitAsk(Ask):
    op: str


@action()
def slide(workspace: Workspace, ask: SlideAsk) -> Response:
    workspace.look = workspace.look.model_copy(update={"slide": ask.slide})
    with ACTIVITY.drawing():
        view, photo, count = _shown(workspace)
        sweep = stops(workspace.policy, STOPS)
        own = next(number for number, stop in enumerate(sweep) if stop.is_own)
        stop = sweep[own if ask.slide.stop is None else ask.slide.stop]
        pinned = workspace.pinned if ask.slide.view == "versus" else None
        page, *others = pages_alike((stop.policy, pinned), workspace.collection, view)
        after, (caption,), moved, _ = page.augment()
        before, earlier, given, _ = page.left_side(others[0] if others else None)
        header = {
            "name": photo.title,
            "images": count,
            "captions": [*earlier, caption],
            "titles": _titles(workspace) if pinned else ["Original", "What the model sees"],
            "label": stop.label,
            "own": own,
            "shapesBefore": given.shapes,
            "shapesAfter": moved.shapes,
            "boxes": "boxes" in page.layers,
        }
        sheets = sheets_of("before", before, given, ask.exact)
        return packed(header, sheets | sheets_of("after", after, moved, ask.exact))


@action()
def op_exhibit(workspace: Workspace, ask: ExhibitAsk) -> Response:
    if ask.op not in OPS:
        raise DataError(f"There is an {unknown('op', ask.op, OPS)}")
    with ACTIVITY.drawing():
        view, photo, _ = _shown(workspace)
        source, images, labels, captions = exhibit(
            OPS[ask.op], workspace.collection, view.seed, photo.id
        )
    header = {"labels": labels, "captions": captions, "name": photo.title}
    sheets = {f"strength{n}": sheets_of("own", each[None])["own"] for n, each in enumerate(images)}
    return packed(header, sheets_of("source", source[None]) | sheets)


def _titles(workspace: Workspace) -> list[str]:
    return [f"A: {workspace.look.pinned}", f"B: {workspace.name}".removesuffix(": ")]


def _shown(workspace: Workspace) -> tuple[View, Photo, int]:
    """The slide's view and photo, and how many photos pass Explore's filter."""
    look = workspace.look
    view = look.view(quick=False)
    if not (photos := workspace.collection.shuffled(view.seed, view.only)):
        raise DataError("No image matches the filter on Explore.")
    place = look.slide.image % len(photos)
    photo = photos[place]
    # The first tile of a page of the grid mixes with its last.
    partner = photos[place : place + look.count][-1].id if place % look.count == 0 else None
    one = replace(view, page=look.slide.draw, count=1, focus=photo.id, partner=partner)
    one = replace(one, aspect="a", for_audience=True)
    return one, photo, len(photos)
