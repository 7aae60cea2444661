"""Keep the steps that come before a pipeline's resize acting on the whole photo.

Where a policy cannot do that, the transform's report gets a note.
"""

from contextlib import suppress

from augviz.errors import PolicyError
from augviz.interop.importing.draft import Draft, Fragment
from augviz.ops import OPS, Kind, Op
from augviz.ops.registry import Values
from augviz.policy.fused_resize import FusedResize
from augviz.policy.steps import read_steps, walk

_OF_FINE_DETAIL = ("noise", "jpeg_compression", "sharpness", "downscale")
_OF_ALL_PIXELS = ("autocontrast", "equalize", "clahe", "contrast", "enhance", "color_jitter")
_LEAST_SIDE = 0.1


def keep_source_order(draft: Draft, steps: list[Values]) -> list[Values]:
    """Return the final steps, and note each transform that no longer sees the whole photo."""
    steps = [step for step in steps if step is not draft.redundant_resize]
    with suppress(PolicyError):  # an invalid step is reported later, when the policy is made
        if "source_size" in draft.settings:
            steps = _with_central_crop(draft, steps)
        if draft.size:
            is_fitted = "source_size" in draft.settings
            stop = 0 if is_fitted else FusedResize.of(read_steps(steps), draft.size).stop
            for place, step in enumerate(steps):
                for fragment in _fragments_on_photo(draft, step):
                    _note(fragment, _ops(step), place >= stop, is_fitted)
    return steps


def _with_central_crop(draft: Draft, steps: list[Values]) -> list[Values]:
    """Replace the `source_size` setting by a `central_crop` step that shows the same region.

    `source_size` is applied before every step, whereas the crop can follow the early steps.
    """
    early = [
        s for s in steps if _fragments_on_photo(draft, s) and not any(op.resizes for op in _ops(s))
    ]
    unscaled = (
        s
        for s in early
        if not any(fragment.is_scaled for fragment in _fragments_on_photo(draft, s))
    )
    if all(_is_flip(op) for step in unscaled for op in _ops(step)):
        return steps
    later, side, (height, width) = steps[len(early) :], 1.0, draft.settings["source_size"]
    if later and later[0]["op"] == "crop_or_pad" and height == width:
        down, across = later[0]["size"]
        if _LEAST_SIDE * height <= down == across < height:
            later, side = later[1:], round(down / height, 6)
    if any(op.resizes for step in later for op in _ops(step)):
        return steps
    del draft.settings["source_size"]
    crop = {"op": "central_crop", "side": side}
    for fragment in draft.fragments:
        fragment.steps = [crop if step["op"] == "crop_or_pad" else step for step in fragment.steps]
    return [*early, crop, *later]


def _note(fragment: Fragment, ops: list[Op], is_late: bool, is_fitted: bool) -> None:
    """Note how the fragment's result changes. `is_late` means that it now runs after the resize."""
    ops = [op for op in ops if not (op.resizes or _is_flip(op))]
    is_fine = any(map(_depends_on_scale, ops))
    if not is_late:
        fragment.differs(
            "The policy's step acts on the photo before that is scaled.",
            is_fine and fragment.is_scaled,
        )
        return
    fragment.differs(
        f"It acts on the {'central square' if is_fitted else 'resized picture'} in the policy, "
        "and not on the whole photo.",
        any(map(_depends_on_frame, ops)) or (is_fine and not (is_fitted and fragment.is_scaled)),
    )


def _fragments_on_photo(draft: Draft, step: Values) -> list[Fragment]:
    fragments = (
        fragment
        for fragment in draft.fragments
        if fragment.is_on_photo and not fragment.is_sequence
    )
    return [fragment for fragment in fragments if any(step is own for own in fragment.steps)]


def _ops(step: Values) -> list[Op]:
    return [each.op for each in walk(read_steps([step])) if not each.branches]


def _is_flip(op: Op) -> bool:
    return op in (OPS["horizontal_flip"], OPS["vertical_flip"])


def _depends_on_scale(op: Op) -> bool:
    units = (getattr(param, "unit", "") for param in op.params.values())
    return not op.only_moves and ("pixels" in units or op.name in _OF_FINE_DETAIL)


def _depends_on_frame(op: Op) -> bool:
    moves = op.only_moves or op.kind is Kind.BEND
    return bool(moves or op.hides or op.menu or op.name in _OF_ALL_PIXELS)
