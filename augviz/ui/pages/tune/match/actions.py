"""What the Match view asks for: coverage as sliders move, and adopting the proposal."""

from typing import Any

import numpy as np
from starlette.responses import JSONResponse, Response

from augviz.data.decoding.images import fit_values
from augviz.policy import Policy
from augviz.sizes import Size
from augviz.tuning.match.causes import CAUSES
from augviz.tuning.match.distributions import distributions
from augviz.tuning.match.match import Match, benefit
from augviz.ui.pages.tune.match.target import match_in, verdicts_for
from augviz.ui.shared import runs
from augviz.ui.shared.actions import ActionRequest, action, packed, sheets_of
from augviz.ui.shared.activity import ACTIVITY
from augviz.ui.shared.editor.main_sliders import main_sliders
from augviz.ui.shared.editor.outline import with_controls
from augviz.ui.state.workspace import Workspace

_SHOWN, _LARGEST_TILE = 6, Size(256, 256)
_MOST_BYTES = 10_000


class SlidersRequest(ActionRequest):
    values: dict[str, list[float]] = {}  # noqa: RUF012
    """Of the sliders that are ahead of the policy, by their ids."""


@action(most_bytes=_MOST_BYTES)
def match_frame(workspace: Workspace, ask: SlidersRequest) -> Response:
    """While a slider moves, only the pictures, the charts and the coverage are worked out."""
    match = match_in(workspace)
    policy = _with_values(workspace.document.policy, ask, match)
    with ACTIVITY.drawing():
        outputs = match.outputs(policy)
        covered, rows = match.covered_by(outputs), {"outputs": outputs.images}
        header: dict[str, Any] = {
            "covered": covered,
            "charts": distributions(*match.unchanged, outputs),
            "tiles": [0] * _SHOWN,
        }
        if not ask.values:
            proposal = match.proposal(outputs, verdicts_for(workspace))
            steps = match.changes(policy, proposed := proposal.adopted_into(policy))
            better = match.outputs(proposed) if steps else outputs
            ops = {CAUSES[name].op for name in match.fit.amounts} | {s.op for s in match.shifts}
            probed = runs.probed_of(workspace, workspace.document.collection)
            header["findings"] = {
                "conclusion": match.conclusion,
                "shifts": [shift._asdict() for shift in match.shifts],
                "steps": steps,
                "leftOut": proposal.left_out,
                "benefit": benefit(covered["all"], match.covered_by(better)["all"]),
                "sliders": main_sliders(policy, match.sizes.frame, probed, ops),
                "names": [
                    np.resize(each.names, _SHOWN).tolist()
                    for each in (match.training, match.target)
                ],
            }
            rows |= {"training": match.training.images, "target": match.target.images}
            rows |= {"proposed": better.images} if steps else {}
    sheets = [sheets_of(name, _tiles(each), exact=not ask.values) for name, each in rows.items()]
    return packed(header, {name: sheet for each in sheets for name, sheet in each.items()})


@action(most_bytes=_MOST_BYTES)
def match_commit(workspace: Workspace, ask: SlidersRequest) -> Response:
    match = match_in(workspace)
    workspace.edit(lambda policy: _with_values(policy, ask, match))
    return JSONResponse({})


@action()
def adopt_match(workspace: Workspace, ask: ActionRequest) -> Response:
    match, verdicts = match_in(workspace), verdicts_for(workspace)
    workspace.edit(lambda own: match.proposal(match.outputs(own), verdicts).adopted_into(own))
    return JSONResponse({})


@action()
def match_state(workspace: Workspace, ask: ActionRequest) -> Response:
    run = model_check_in(workspace)
    checked = (
        run
        and run.result
        and run.result | {"isStale": run.task.policy != workspace.document.policy}
    )
    return JSONResponse({"found": True, "checked": checked} | (run.state if run else {}))


@action()
def least_alike(workspace: Workspace, ask: ActionRequest) -> Response:
    run, target = model_check_in(workspace), match_in(workspace).target
    names = run.result["remainder"]["least_alike"] if run and run.result else []
    rows = [target.names.tolist().index(name) for name in names]
    sheets = sheets_of("photos", _tiles(target.images[rows], len(rows))) if rows else {}
    return packed({"tiles": names}, sheets)


def model_check_in(workspace: Workspace) -> runs.Run | None:
    """One that is running, or else the last one of these very photos."""
    run = runs.run_of(workspace, workspace.document.collection, "match")
    return (
        run if run and (run.is_running or run.task.match.fit is match_in(workspace).fit) else None
    )


def _with_values(policy: Policy, ask: SlidersRequest, match: Match) -> Policy:
    edited = with_controls(policy, ask.values, match.sizes.frame)
    assert isinstance(edited, Policy)
    return edited


def _tiles(images: np.ndarray, count: int = _SHOWN) -> np.ndarray:
    images = images[np.arange(count) % len(images)]
    if max(images.shape[1:3]) <= max(_LARGEST_TILE):
        return images
    return np.stack([fit_values(image, _LARGEST_TILE, "crop", 0) for image in images])
