"""Go through a pipeline's containers, and give each transform to its library's rule."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from augviz.interop.importing import sizing
from augviz.interop.importing.draft import Draft, Missing, Translation, Turn, reads_levels
from augviz.interop.importing.items import Item
from augviz.interop.importing.order import in_their_order
from augviz.interop.importing.shared_rules import one_of, sometimes
from augviz.interop.libraries.albumentations import importing as albumentations
from augviz.interop.libraries.keras import importing as keras
from augviz.interop.libraries.torchvision import importing
from augviz.ops import OPS
from augviz.ops.registry import Hook, Values, call

_TITLES = {"albumentations": "Albumentations", "keras": "Keras", "timm": "timm"}
_IN_TURN = ("Compose", "ReplayCompose", "Sequential", "Pipeline", "RandomApply", "Repeat")
_NO_RULE = "It has no translation. It can be an op of your own, or run as it is with --pipeline."
_BOX_LIMITS = ("min_area", "min_width", "min_height", "max_accept_ratio")


def _window(turn: Turn, side: Any, aspect: Any) -> None:
    turn.step("crop", side=side, aspect=aspect)


def _letterbox(draft: Draft, turn: Turn, size: Any) -> None:
    draft.size = sizing.size_of(size)
    turn.step("letterbox", size=draft.size)


def _cutout(turn: Turn, side: Any, grey: float) -> None:
    turn.step("cutout", side=side)
    turn.fills(grey)


def _drawn(draft: Draft, turn: Turn, transform: str, options: Values) -> None:
    call(importing.RULES[transform], options, draft=draft, turn=turn)
    importing.shared(draft, turn, options)


_EXPORTED: dict[str, Hook] = {
    "Window": _window,
    "Letterbox": _letterbox,
    "Cutout": _cutout,
    "Drawn": _drawn,
    "Erasing": lambda turn, area, aspect, value: turn.step(
        "random_erasing", area=area, aspect=aspect, value=value
    ),
    "Holes": lambda turn, holes, height, width, value: turn.step(
        "coarse_dropout", holes=holes, height=height, width=width, value=value
    ),
    "Shift": lambda turn, x, y: turn.step("translate", x=x, y=y),
    "Gamma": lambda turn, gamma: turn.step("gamma", gamma=gamma),
    "Sharpness": lambda turn, factor: turn.step("sharpness", factor=factor),
    "SolarizeAdd": lambda turn, addition, threshold: turn.step(
        "solarize_add", addition=addition, threshold=threshold
    ),
}
"""The classes that augviz's own exports define. They say so in `written_by`."""
_RULES = {
    "albumentations": albumentations.RULES,
    "torchvision": importing.RULES,
    "timm": importing.TIMM_RULES,
    "keras": keras.RULES,
    "lightly": importing.LIGHTLY_RULES,
    "open_clip": importing.OPEN_CLIP_RULES,
    "augviz": _EXPORTED,
    "torch": {"Identity": lambda: None},
}


def translate(pipeline: Item) -> Translation:
    leaves = list(_leaves(pipeline))
    known = [each.library for each in leaves if each.library in _RULES.keys() - {"augviz"}]
    draft = Draft(_TITLES.get(known[0], known[0]) if known else "Python")
    draft.later = [each.name for each in leaves]
    if boxes := pipeline.arguments.get("bbox_params"):
        _box_rules(draft, boxes)
    steps = _steps(draft, pipeline, "" if pipeline.inner else "1")
    sizing.settle(draft)
    return draft.finished(in_their_order(draft, steps))


def _box_rules(draft: Draft, boxes: Values) -> None:
    draft.has_boxes = True
    with draft.turn("bbox_params") as turn:
        if share := boxes.get("min_visibility"):
            draft.settings["min_visibility"] = share
        for key in filter(boxes.get, _BOX_LIMITS):
            turn.near(f"Its {key} drops no box here.")
    turn.is_container = True


def _leaves(item: Item) -> Iterator[Item]:
    yield from [item] * (not item.inner)
    for inner in item.inner:
        yield from _leaves(inner)


def _steps(draft: Draft, item: Item, key: str, is_forced: bool = False) -> list[Values]:
    """The `p` of an item that `is_forced` was its weight in a choice."""
    with draft.turn(item.name, key) as turn:
        chance = 1 if is_forced or item.name == "RandomChoice" else item.arguments.get("p", 1)
        size, scale = (draft.size, draft.shorter), draft.scale
        if item.inner or item.name in _IN_TURN:
            turn.steps = _within(draft, turn, item)
        else:
            draft.later = draft.later[1:]
            if chance:
                _transform(draft, turn, item)
        acting = [step for step in turn.steps if step is not draft.spare]
        if 0 < chance < 1 and item.name != "OneOrOther":
            turn.near("It always rescales the values.", draft.scale is not scale)
            if size != (draft.size, draft.shorter):
                _require_stretching(draft, acting)
                turn.near("The images that skip it get this size too.")
        sometimes(acting, 1 if item.name == "OneOrOther" else chance)
        is_parted = 0 < chance < 1 and acting[1:] and item.name != "RandomPhotometricDistort"
        turn.near("Each of its steps has the chance for itself.", is_parted)
    turn.is_container = bool(item.inner)
    return turn.steps


def _require_stretching(draft: Draft, steps: list[Values]) -> None:
    """Only a window that is stretched to the policy's size can be left to chance."""
    if draft.shorter or not steps or any(OPS[step["op"]].resizes for step in steps):
        raise Missing("It changes the size by chance, and a batch has one size.")


def _transform(draft: Draft, turn: Turn, item: Item) -> None:
    arguments = dict(item.arguments)
    if not (rule := _RULES.get(item.library, {}).get(item.name)):
        if item.converts is None:
            raise Missing(_NO_RULE)
        if item.converts:
            draft.see_as(*item.converts)
        return
    call(rule, arguments, draft=draft, turn=turn, given=arguments)
    turn.near(
        "It acts on the picture here. Theirs gets normalised values, which may be a mistake.",
        draft.is_normalised and any(reads_levels(step["op"]) for step in turn.steps),
    )
    may_pad = arguments.get("pad_if_needed", True) or arguments.get("padding")
    if item.library == "albumentations":
        albumentations.shared(draft, turn, arguments, bool(may_pad and "border_mode" in arguments))
    elif item.library == "keras":
        keras.shared(draft, turn, arguments)
    elif may_pad and not any(
        step["op"] == "resize" and step is not draft.spare for step in turn.steps
    ):
        importing.shared(draft, turn, arguments)


def _within(draft: Draft, turn: Turn, item: Item) -> list[Values]:
    name, arguments = item.name, item.arguments
    takes_some = name in ("SomeOf", "RandomOrder") and "n" in arguments
    is_every = takes_some and arguments["n"] >= len(item.inner) and not arguments.get("replace")
    is_choice = name in ("OneOf", "OneOrOther", "RandomChoice") or (takes_some and not is_every)
    keyed = [(each, f"{turn.key}.{n}".lstrip(".")) for n, each in enumerate(item.inner, start=1)]
    turn.is_sequence = not is_choice
    if (item.library, name) == ("augviz", "ByLabels"):  # an export's, of a fit that is left open
        steps = _steps(draft, *keyed[0])
        draft.later = draft.later[sum(1 for each in item.inner[1:] for _ in _leaves(each)) :]
        draft.settings.pop("fit", None)
        return steps
    if name == "Views":
        turn.near("All views get the first one's steps.", any(v != keyed[0][0] for v, _ in keyed))
        draft.settings["views"] = len(keyed)
        return _steps(draft, *keyed[0])
    if not is_choice:
        if name not in (*_IN_TURN, "RandomOrder", "SomeOf"):
            raise Missing("It is a container whose order augviz does not know.")
        turn.near("Its steps keep their order.", name == "RandomOrder")
        return [step for inner, key in keyed for step in _steps(draft, inner, key)]
    branches = _branches(draft, keyed, is_forced=name in ("OneOf", "OneOrOther"))
    if any(branch[1:] for branch in branches):
        raise Missing("One of its choices takes several steps, and a branch is one.")
    weights = [1.0] * len(branches)
    if name == "OneOf":
        weights = [inner.arguments.get("p", 1) for inner in item.inner]
    elif name == "OneOrOther":
        weights = [(first := arguments.get("p", 0.5)), 1 - first]
    elif name == "RandomChoice":
        weights = arguments.get("p") or weights
    steps = one_of([branch[0] if branch else None for branch in branches], weights)
    if takes_some:
        is_several = arguments["n"] > 1
        turn.near("It may take one of them twice.", is_several and not arguments.get("replace"))
        turn.near("They run in any order here.", is_several and name == "SomeOf")
        steps = [deepcopy(step) for _ in range(min(arguments["n"], 64)) for step in steps]
    return steps


def _branches(draft: Draft, keyed: list[tuple[Item, str]], is_forced: bool) -> list[list[Values]]:
    """Each starts from the same canvas, and all must end on one."""
    start, branches, sizes = (draft.size, draft.shorter, draft.spare), [], set()
    for inner, key in keyed:
        draft.size, draft.shorter, draft.spare = start
        steps = _steps(draft, inner, key, is_forced)
        branches.append([step for step in steps if step is not draft.spare])
        if (draft.size, draft.shorter) != start[:2]:
            _require_stretching(draft, branches[-1])
        sizes.add(draft.size)
    if len(sizes) > 1:
        raise Missing("Its choices give different sizes, and a batch has one.")
    return branches
