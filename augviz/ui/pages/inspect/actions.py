"""The Inspect page's actions, which trace and time a sample's steps, and open and save cases."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.debugging import bundle
from augviz.debugging.blame import Blame
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.narration import blame_of, frames_of
from augviz.errors import DataError, PolicyError
from augviz.pictures.pair_views import Aspect
from augviz.pipeline import Change
from augviz.pipeline.from_policy.defaults import for_dataset
from augviz.policy.labels import with_flip_pairs
from augviz.ui.pages.inspect.stills import Stills
from augviz.ui.shared import pair_controls
from augviz.ui.shared.actions import Ask, action, packed, unzipped
from augviz.ui.shared.activity import ACTIVITY, undisturbed
from augviz.ui.state.document import Document
from augviz.ui.state.selection import Selection
from augviz.ui.state.view import Layers, TrainingStep
from augviz.ui.state.workspace import Workspace


class FilmAsk(Ask):
    """Changes to the inspected sample. An empty request asks for the sample as it is."""

    typed: Annotated[list[str], Field(min_length=3)] | None = None
    layers: Layers | None = None
    change: tuple[str, Change] | None = None
    aspect: Aspect | None = None
    step: TrainingStep | None = None
    reset: bool = False
    adopt: bool = False
    """Whether to make the sample's policy the tab's current policy."""
    partner: Annotated[int, Field(ge=0)] | None = None
    """Inspect the mix partner that is this many rows earlier. 0 returns to the sample."""


@action()
def film(workspace: Workspace, ask: FilmAsk) -> Response:
    """Apply the requested changes, and return the sample's picture after each step.

    If the request is refused, the selection stays as it was.
    """
    with ACTIVITY.drawing():
        selection = _asked_for(workspace, ask)
        try:
            response = _shown(workspace.document, selection)
        except (DataError, PolicyError) as error:
            if ask != FilmAsk():
                raise
            return packed({"error": str(error), "typed": _form(selection)}, {})
        if ask != FilmAsk():
            workspace.update(lambda document: document.but(selection=selection))
        return response


@action(most_bytes=bundle.MAX_BUNDLE_BYTES)
def open_case(workspace: Workspace, ask: bytes) -> Response:
    with ACTIVITY.drawing():
        selection = Selection.of_bundle(bundle.read_bundle(ask), workspace.document.collection)
        response = _shown(workspace.document, selection)
        workspace.update(lambda document: document.but(selection=selection))
        return response


@action()
def save_case(workspace: Workspace, ask: Ask) -> Response:
    selection = workspace.document.inspected
    if not (policy := selection.policy):
        raise DataError(
            "A case holds a policy and never code. Send the seed, epoch and id instead."
        )
    film = Filmstrip(*selection.opened(), (), selection.changes)
    if not selection.bundle:
        policy = for_dataset(policy, selection.collection)
    if "keypoints" in selection.layers:
        policy = with_flip_pairs(policy, film.case.naming.joints.flip_pairs)
    output = film.result.samples[-1].image
    saved = bundle.Bundle(policy, film.case, selection.changes, selection.layers, output)
    return unzipped(bundle.write_bundle(saved))


@action()
def step_times(workspace: Workspace, ask: Ask) -> Response:
    selection = workspace.document.inspected
    with undisturbed():
        return JSONResponse(
            {"ms": Filmstrip(*selection.opened(), (), selection.changes).milliseconds()}
        )


def _asked_for(workspace: Workspace, ask: FilmAsk) -> Selection:
    document = workspace.document
    selection = document.inspected
    if ask.adopt:
        subject = selection.subject
        workspace.update(lambda own: own.edited(subject))
        selection = selection if selection.bundle else replace(selection, pinned_by="")
    if ask.aspect:
        workspace.update(lambda own: own.viewing(aspect=ask.aspect))
    if ask.partner is not None:
        selection = (
            selection.partner(ask.partner) if ask.partner else selection.came_from or selection
        )
    if ask.typed:
        selection = selection.retyped(ask.typed, document.subject, document.collection)
    if ask.layers is not None:
        selection = replace(selection, layers=ask.layers)
    if ask.step is not None:
        selection = replace(selection, step=ask.step)
    if ask.change:
        selection = replace(selection, changes={**selection.changes, ask.change[0]: ask.change[1]})
    return replace(selection, changes={}) if ask.reset else selection


def _form(selection: Selection) -> list[str]:
    """Return the text of the replay form, with one field for each partner that the policy can use."""
    count = 3 + selection.subject.partners
    return (selection.named + [""] * count)[:count]


def _shown(document: Document, selection: Selection) -> Response:
    """Build the response that holds everything the page shows about a sample."""
    pipeline, case = selection.opened()
    layers, aspect = selection.layers.intersection(case.kinds), document.view.aspect
    film = Filmstrip(pipeline, case, layers, selection.changes)
    stills, frames = Stills(film, layers, aspect), frames_of(film)
    for frame, errors in zip(frames, stills.errors, strict=True):
        for error in errors:
            frame["caption"] = f"Error {error:.1f} levels. {frame['caption']}"
    notes = _notes(document, selection, film.result.samples[-1].image)
    header: dict[str, Any] = {
        "typed": _form(selection),
        "name": case.samples[0].name,
        "frames": frames,
        "sourceSize": stills.source_size,
        "blame": blame_of(Blame(film, document.thresholds)),
        "shapes": stills.shapes,
        "legend": list(stills.legend.items()),
        "kinds": [kind for kind in case.kinds if kind != "flow"],
        "pair": pair_controls.describe(selection.subject, stills.style.reach),
        "view": {"aspect": aspect, "step": case.step},
        "layers": sorted(layers),
        "notes": [
            *(f"The model gets {words}." for words in [film.result.description(-1)] if words),
            *notes,
            *pipeline.refusals(film.rows[-1].labels.only(layers)),
            *(pipeline.hints(layers) if not selection.policy else ()),
        ],
        "canSave": selection.policy is not None,
        "isPartner": selection.came_from is not None,
        "canAdopt": selection.subject != document.subject,
    }
    return packed(header, stills.sheets)


def _notes(document: Document, selection: Selection, output: np.ndarray) -> list[str]:
    notes = ["This is the partner, as it enters the mix."] if selection.came_from else []
    saved = selection.bundle
    if saved and saved.output is not None and saved.changes == selection.changes:
        if saved.output.shape != output.shape:
            notes.append("The case's saved output has another size than this one.")
        elif gap := int(np.abs(saved.output.astype(int) - output).max()):
            notes.append(f"The output differs from the case's saved one by up to {gap} levels.")
        else:
            notes.append("A saved case. The output equals the one in the file.")
    if selection.pinned_by and selection.subject != document.subject:
        notes.append(f"This is the {selection.pinned_by}'s policy, and not the one on Explore.")
    return notes
