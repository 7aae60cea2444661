"""What the Inspect page asks for: the filmstrip, each step's time, and cases as files."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.analysis.aspects import Aspect
from augviz.analysis.inspection import bundle
from augviz.analysis.inspection.film import Film
from augviz.analysis.inspection.story import blame_of, frames_of
from augviz.analysis.inspection.what_if import Change
from augviz.analysis.overlays import in_view, overlay
from augviz.analysis.pair_views import WINDOW_KEYS, as_numbers, reach_of, seen, windows
from augviz.engine.labels.spatial import Spatial
from augviz.errors import DataError, PolicyError
from augviz.policy.policy import partners_of
from augviz.sizes import Size
from augviz.ui import pair_controls
from augviz.ui.actions.answers import Ask, action, packed, sheets_of, unzipped
from augviz.ui.activity import ACTIVITY, undisturbed
from augviz.ui.subject import (
    Subject,
    bundle_subject,
    current_subject,
    partner_subject,
    typed_subject,
)
from augviz.ui.workspace import Layers, Step, Workspace


class FilmAsk(Ask):
    """With nothing set, it asks for the sample as it stands."""

    typed: Annotated[list[str], Field(min_length=3)] | None = None
    layers: Layers | None = None
    change: tuple[str, Change] | None = None
    aspect: Aspect | None = None
    step: Step | None = None
    reset: bool = False
    adopt: bool = False
    """Make the sample's policy the tab's."""
    partner: bool | None = None
    """Go to the partner, or come back from it."""


@action()
def film(workspace: Workspace, ask: FilmAsk) -> Response:
    """A request that is refused leaves the subject as it was."""
    with ACTIVITY.drawing():
        subject = current_subject(workspace)
        if ask == FilmAsk():
            try:
                return _shown(workspace, subject)
            except (DataError, PolicyError) as error:
                return packed({"error": str(error), "typed": _form(subject)}, {})
        subject = _asked_for(workspace, subject, ask)
        response, workspace.subject = _shown(workspace, subject), subject
        return response


@action(most_bytes=bundle.MAX_BUNDLE_BYTES)
def open_case(workspace: Workspace, ask: bytes) -> Response:
    with ACTIVITY.drawing():
        subject = bundle_subject(workspace, bundle.read_bundle(ask))
        response, workspace.subject = _shown(workspace, subject), subject
        return response


@action()
def save_case(workspace: Workspace, ask: Ask) -> Response:
    subject = current_subject(workspace)
    case = subject.case()
    output = Film(case, (), subject.changes).stills()[-1].images[-1]
    return unzipped(
        bundle.write_bundle(bundle.Bundle(case, subject.changes, subject.layers, output))
    )


@action()
def step_times(workspace: Workspace, ask: Ask) -> Response:
    subject = current_subject(workspace)
    with undisturbed():
        return JSONResponse({"ms": Film(subject.case(), (), subject.changes).milliseconds()})


def _asked_for(workspace: Workspace, subject: Subject, ask: FilmAsk) -> Subject:
    if ask.adopt:
        policy = subject.policy
        workspace.edit(lambda _: policy)
        subject = subject if subject.bundle else replace(subject, pinned_by="")
    if ask.partner is not None:
        subject = partner_subject(subject) if ask.partner else subject.came_from or subject
    if ask.typed:
        subject = typed_subject(workspace, subject, ask.typed)
    if ask.layers is not None:
        subject = replace(subject, layers=ask.layers)
    if ask.aspect:
        workspace.look = workspace.look.model_copy(update={"aspect": ask.aspect})
    if ask.step is not None:
        subject = replace(subject, step=ask.step)
    if ask.change:
        subject = replace(subject, changes={**subject.changes, ask.change[0]: ask.change[1]})
    return replace(subject, changes={}) if ask.reset else subject


def _form(subject: Subject) -> list[str]:
    """With a field for each partner that the policy can use."""
    count = 3 + partners_of(subject.policy)
    return (subject.typed + [""] * count)[:count]


def _shown(workspace: Workspace, subject: Subject) -> Response:
    case = subject.case()
    layers, own = subject.layers.intersection(case.kinds), case.samples[0]
    film = Film(case, layers, subject.changes)
    stills, sheets, shapes, legend = film.stills(), {}, {}, {}
    given, aspect, errors = case.given(layers), workspace.look.aspect, {}
    reach = reach_of(given.pair) if given.pair else None

    def add(name: str, image: np.ndarray, spatial: Spatial, row: int) -> None:
        rows = slice(row, row + 1)
        drawn = overlay(spatial, rows, case.naming, layers)
        if spatial.pair and reach:
            (image,), drawn, errors[name] = seen(image[None], spatial.pair, rows, aspect, reach)
            if aspect == "flow":
                field = (np.asarray(part[row]) for part in spatial.pair[1:])
                sheets.update(sheets_of(f"{name}Flow", as_numbers(*field)))
        shapes[name] = in_view(drawn, Size(*image.shape[:2])).shapes
        sheets.update(sheets_of(name, image[None], drawn))
        legend.update(drawn.legend)

    add("source", own.image, given._replace(pair=None), len(case.rows) - 1)
    if (last := stills[-1]).forwards:
        sizes = (Size(*image.shape[:2]) for image in (own.image, last.images[-1]))
        shapes["source"] = windows(last.forwards, slice(last.row, last.row + 1), *sizes)
        legend |= WINDOW_KEYS
    frames = frames_of(film, subject.changes)
    for number, (still, frame) in enumerate(zip(stills, frames, strict=True)):
        add(f"frame{number}", still.images[-1], still.spatial, still.row)
        for error in errors.get(f"frame{number}", ()):
            frame["caption"] = f"Error {error:.1f} levels. {frame['caption']}"
        if frame["partner"]:
            earlier = stills[number - 1]
            add(f"partner{number}", earlier.images[-2], earlier.spatial, earlier.row - 1)
    header: dict[str, Any] = {
        "typed": _form(subject),
        "name": own.name,
        "frames": frames,
        "blame": blame_of(film.blame(workspace.thresholds)),
        "shapes": shapes,
        "legend": list(legend.items()),
        "kinds": [kind for kind in case.kinds if kind != "flow"],
        "pair": pair_controls.describe(case.policy, reach),
        "look": {"aspect": aspect, "step": case.step},
        "layers": sorted(layers),
        "notes": _notes(workspace, subject, stills[-1].images[-1]) + film.refusals,
        "isPartner": subject.came_from is not None,
        "canAdopt": subject.policy != workspace.policy,
    }
    return packed(header, sheets)


def _notes(workspace: Workspace, subject: Subject, output: np.ndarray) -> list[str]:
    notes = ["This is the partner, as it enters the mix."] * bool(subject.came_from)
    if (saved := subject.bundle) and saved.output is not None and saved.changes == subject.changes:
        if saved.output.shape != output.shape:
            notes.append("The case's saved output has another size than this one.")
        elif gap := int(np.abs(saved.output.astype(int) - output).max()):
            notes.append(f"The output differs from the case's saved one by up to {gap} levels.")
        else:
            notes.append("A saved case. The output equals the one in the file.")
    if subject.pinned_by and subject.policy != workspace.policy:
        notes.append(f"This is the {subject.pinned_by}'s policy, and not the one on Explore.")
    return notes
