"""The Inspect page's actions, which trace and time a sample's steps, and open and save cases."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from starlette.responses import JSONResponse, Response

from augviz.debugging import case_file
from augviz.debugging.blame import Blame
from augviz.debugging.filmstrip import Filmstrip
from augviz.debugging.narration import blame_of, frames_of
from augviz.errors import DataError, PolicyError
from augviz.pictures.pair_views import Aspect
from augviz.pipeline import Change
from augviz.pipeline.from_policy.defaults import for_dataset
from augviz.policy.labels import with_flip_pairs
from augviz.ui.pages.inspect.step_pictures import StepPictures
from augviz.ui.shared import pair_controls
from augviz.ui.shared.actions import ActionRequest, action, binary_response, packed
from augviz.ui.shared.activity import ACTIVITY, exclusive_timing
from augviz.ui.state.document import Document
from augviz.ui.state.selection import Selection
from augviz.ui.state.view import Layers, TrainingStep
from augviz.ui.state.workspace import Workspace


class TraceRequest(ActionRequest):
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
def trace(workspace: Workspace, request: TraceRequest) -> Response:
    """Apply the requested changes, and return the sample's picture after each step.

    If the request is refused, the selection stays as it was.
    """
    with ACTIVITY.drawing():
        selection = _requested_selection(workspace, request)
        try:
            response = _shown(workspace.document, selection)
        except (DataError, PolicyError) as error:
            if request != TraceRequest():
                raise
            return packed({"error": str(error), "typed": _form(selection)}, {})
        if request != TraceRequest():
            workspace.update(lambda document: document.but(selection=selection))
        return response


@action(most_bytes=case_file.MAX_CASE_FILE_BYTES)
def open_case(workspace: Workspace, request: bytes) -> Response:
    with ACTIVITY.drawing():
        selection = Selection.of_case_file(
            case_file.read_case_file(request), workspace.document.collection
        )
        response = _shown(workspace.document, selection)
        workspace.update(lambda document: document.but(selection=selection))
        return response


@action()
def save_case(workspace: Workspace, request: ActionRequest) -> Response:
    selection = workspace.document.inspected
    if not (policy := selection.policy):
        raise DataError(
            "A case cannot hold your own pipeline's code. Share the seed, epoch and id instead."
        )
    filmstrip = Filmstrip(*selection.opened(), (), selection.changes)
    if not selection.case_file:
        policy = for_dataset(policy, selection.collection)
    if "keypoints" in selection.layers:
        policy = with_flip_pairs(policy, filmstrip.case.naming.joints.flip_pairs)
    output = filmstrip.result.samples[-1].image
    saved = case_file.CaseFile(policy, filmstrip.case, selection.changes, selection.layers, output)
    return binary_response(case_file.write_case_file(saved))


@action()
def step_times(workspace: Workspace, request: ActionRequest) -> Response:
    selection = workspace.document.inspected
    with exclusive_timing():
        return JSONResponse(
            {"ms": Filmstrip(*selection.opened(), (), selection.changes).milliseconds()}
        )


def _requested_selection(workspace: Workspace, request: TraceRequest) -> Selection:
    document = workspace.document
    selection = document.inspected
    if request.adopt:
        subject = selection.subject
        workspace.update(lambda own: own.edited(subject))
        selection = selection if selection.case_file else replace(selection, pinned_by="")
    if request.aspect:
        workspace.update(lambda own: own.viewing(aspect=request.aspect))
    if request.partner is not None:
        selection = (
            selection.partner(request.partner)
            if request.partner
            else selection.came_from or selection
        )
    if request.typed:
        selection = selection.retyped(request.typed, document.subject, document.collection)
    if request.layers is not None:
        selection = replace(selection, layers=request.layers)
    if request.step is not None:
        selection = replace(selection, step=request.step)
    if request.change:
        selection = replace(
            selection, changes={**selection.changes, request.change[0]: request.change[1]}
        )
    return replace(selection, changes={}) if request.reset else selection


def _form(selection: Selection) -> list[str]:
    """Return the replay form's text, with one field for each partner that the policy can use."""
    count = 3 + selection.subject.partners
    return (selection.named + [""] * count)[:count]


def _shown(document: Document, selection: Selection) -> Response:
    """Build the response that holds everything the page shows about a sample."""
    pipeline, case = selection.opened()
    layers, aspect = selection.layers.intersection(case.kinds), document.view.aspect
    filmstrip = Filmstrip(pipeline, case, layers, selection.changes)
    pictures, frames = StepPictures(filmstrip, layers, aspect), frames_of(filmstrip)
    for frame, errors in zip(frames, pictures.errors, strict=True):
        for error in errors:
            frame["caption"] = f"Error {error:.1f} levels. {frame['caption']}"
    notes = _notes(document, selection, filmstrip.result.samples[-1].image)
    header: dict[str, Any] = {
        "typed": _form(selection),
        "name": case.samples[0].name,
        "frames": frames,
        "sourceSize": pictures.source_size,
        "blame": blame_of(Blame(filmstrip, document.thresholds)),
        "shapes": pictures.shapes,
        "legend": list(pictures.legend.items()),
        "kinds": [kind for kind in case.kinds if kind != "flow"],
        "pair": pair_controls.describe(selection.subject, pictures.style.reach),
        "view": {"aspect": aspect, "step": case.step},
        "layers": sorted(layers),
        "notes": [
            *(f"The model gets {words}." for words in [filmstrip.result.description(-1)] if words),
            *notes,
            *pipeline.refusals(filmstrip.rows[-1].labels.only(layers)),
            *(pipeline.hints(layers) if not selection.policy else ()),
        ],
        "canSave": selection.policy is not None,
        "isPartner": selection.came_from is not None,
        "canAdopt": selection.subject != document.subject,
    }
    return packed(header, pictures.sheets)


def _notes(document: Document, selection: Selection, output: np.ndarray) -> list[str]:
    notes = ["This is the partner, before it is mixed in."] if selection.came_from else []
    saved = selection.case_file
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
