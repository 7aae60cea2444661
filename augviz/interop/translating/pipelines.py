"""Walk through a pipeline's containers, and pass each transform to its library's rule."""

from collections.abc import Iterator
from copy import deepcopy

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import (
    Draft,
    Fragment,
    Translation,
    Untranslatable,
    reads_levels,
)
from augviz.interop.importing.order import keep_source_order
from augviz.interop.importing.shared_rules import one_of, sometimes
from augviz.interop.importing.specs import TransformSpec
from augviz.interop.libraries.registry import LIBRARIES
from augviz.ops import OPS
from augviz.ops.registry import Values, call

_SEQUENCES = ("Compose", "ReplayCompose", "Sequential", "Pipeline", "RandomApply", "Repeat")
_NO_RULE = "It has no translation. It can be an op of your own, or run as it is with --pipeline."
_BOX_LIMITS = ("min_area", "min_width", "min_height", "max_accept_ratio")


def translate(pipeline: TransformSpec) -> Translation:
    """Translate a pipeline into a policy, with a report on each transform."""
    leaves = list(_leaves(pipeline))
    libraries = (LIBRARIES.get(each.library) for each in leaves if each.library != "augviz")
    draft = Draft(next((each.title for each in libraries if each and each.rules), "Python"))
    draft.later = [each.name for each in leaves]
    if boxes := pipeline.arguments.get("bbox_params"):
        _box_rules(draft, boxes)
    steps = _steps(draft, pipeline, "" if pipeline.inner else "1")
    sizing.keep_central_square(draft)
    return draft.finished(keep_source_order(draft, steps))


def _box_rules(draft: Draft, boxes: Values) -> None:
    draft.has_boxes = True
    with draft.fragment("bbox_params") as fragment:
        if share := boxes.get("min_visibility"):
            draft.settings["min_visibility"] = share
        for key in filter(boxes.get, _BOX_LIMITS):
            fragment.differs(f"Its {key} drops no box here.")
    fragment.is_container = True


def _leaves(spec: TransformSpec) -> Iterator[TransformSpec]:
    yield from [spec] * (not spec.inner)
    for inner in spec.inner:
        yield from _leaves(inner)


def _steps(draft: Draft, spec: TransformSpec, key: str, is_forced: bool = False) -> list[Values]:
    """Translate one transform or container.

    `is_forced` means that its `p` is a weight within a choice, so it always runs once chosen.
    """
    with draft.fragment(spec.name, key) as fragment:
        chance = 1 if is_forced or spec.name == "RandomChoice" else spec.arguments.get("p", 1)
        size, scale = (draft.size, draft.shorter), draft.scale
        if spec.inner or spec.name in _SEQUENCES:
            fragment.steps = _within(draft, fragment, spec)
        else:
            draft.later = draft.later[1:]
            if chance:
                _transform(draft, fragment, spec)
        acting = [step for step in fragment.steps if step is not draft.redundant_resize]
        if 0 < chance < 1 and spec.name != "OneOrOther":
            fragment.differs("The policy always rescales the values.", draft.scale is not scale)
            if size != (draft.size, draft.shorter):
                _require_stretching(draft, acting)
                fragment.differs("In the policy, images that skip it are resized to this size too.")
        sometimes(acting, 1 if spec.name == "OneOrOther" else chance)
        is_parted = 0 < chance < 1 and acting[1:] and spec.name != "RandomPhotometricDistort"
        fragment.differs(
            "The policy draws separately whether to apply each of its steps.", is_parted
        )
    fragment.is_container = bool(spec.inner)
    return fragment.steps


def _require_stretching(draft: Draft, steps: list[Values]) -> None:
    """Refuse a change of size that happens by chance, unless it is a crop resized to `size`."""
    if draft.shorter or not steps or any(OPS[step["op"]].resizes for step in steps):
        raise Untranslatable("It changes the size by chance, and a batch has one size.")


def _transform(draft: Draft, fragment: Fragment, spec: TransformSpec) -> None:
    arguments = dict(spec.arguments)
    library = LIBRARIES.get(spec.library)
    if not (library and (rule := library.rules.get(spec.name))):
        if spec.converts is None:
            raise Untranslatable(_NO_RULE)
        if spec.converts:
            draft.set_scale(*spec.converts)
        return
    call(rule, arguments, draft=draft, fragment=fragment, given=arguments)
    fragment.differs(
        "It acts on the picture here. Theirs gets normalised values, which may be a mistake.",
        draft.is_normalised and any(reads_levels(step["op"]) for step in fragment.steps),
    )
    library.common_arguments(draft, fragment, arguments)


def _within(draft: Draft, fragment: Fragment, spec: TransformSpec) -> list[Values]:
    """Translate the transforms inside a container, as a sequence or as a choice."""
    name, arguments = spec.name, spec.arguments
    takes_some = name in ("SomeOf", "RandomOrder") and "n" in arguments
    is_every = takes_some and arguments["n"] >= len(spec.inner) and not arguments.get("replace")
    is_choice = name in ("OneOf", "OneOrOther", "RandomChoice") or (takes_some and not is_every)
    keyed = [
        (each, f"{fragment.key}.{n}".lstrip(".")) for n, each in enumerate(spec.inner, start=1)
    ]
    fragment.is_sequence = not is_choice
    if (spec.library, name) == ("augviz", "ByLabels"):  # exported for a policy with no `fit`
        steps = _steps(draft, *keyed[0])
        draft.later = draft.later[sum(1 for each in spec.inner[1:] for _ in _leaves(each)) :]
        draft.settings.pop("fit", None)
        return steps
    if name == "Views":
        fragment.differs(
            "The policy gives every view the steps of the first.",
            any(v != keyed[0][0] for v, _ in keyed),
        )
        draft.settings["views"] = len(keyed)
        return _steps(draft, *keyed[0])
    if not is_choice:
        if name not in (*_SEQUENCES, "RandomOrder", "SomeOf"):
            raise Untranslatable("It is a container whose order augviz does not know.")
        fragment.differs(
            "The policy does not shuffle the order of its steps.", name == "RandomOrder"
        )
        return [step for inner, key in keyed for step in _steps(draft, inner, key)]
    branches = _branches(draft, keyed, is_forced=name in ("OneOf", "OneOrOther"))
    if any(branch[1:] for branch in branches):
        raise Untranslatable(
            "One of its choices needs several steps, but a branch of one_of is a single step."
        )
    weights = [1.0] * len(branches)
    if name == "OneOf":
        weights = [inner.arguments.get("p", 1) for inner in spec.inner]
    elif name == "OneOrOther":
        weights = [(first := arguments.get("p", 0.5)), 1 - first]
    elif name == "RandomChoice":
        weights = arguments.get("p") or weights
    steps = one_of([branch[0] if branch else None for branch in branches], weights)
    if takes_some:
        is_several = arguments["n"] > 1
        fragment.differs(
            "The policy may pick the same transform twice.",
            is_several and not arguments.get("replace"),
        )
        fragment.differs(
            "The policy runs the chosen transforms in a random order.",
            is_several and name == "SomeOf",
        )
        steps = [deepcopy(step) for _ in range(min(arguments["n"], 64)) for step in steps]
    return steps


def _branches(
    draft: Draft, keyed: list[tuple[TransformSpec, str]], is_forced: bool
) -> list[list[Values]]:
    """Translate each branch of a choice from the same size. All must end at the same size."""
    start, branches, sizes = (draft.size, draft.shorter, draft.redundant_resize), [], set()
    for inner, key in keyed:
        draft.size, draft.shorter, draft.redundant_resize = start
        steps = _steps(draft, inner, key, is_forced)
        branches.append([step for step in steps if step is not draft.redundant_resize])
        if (draft.size, draft.shorter) != start[:2]:
            _require_stretching(draft, branches[-1])
        sizes.add(draft.size)
    if len(sizes) > 1:
        raise Untranslatable("Its choices give different sizes, but a batch has one size.")
    return branches
