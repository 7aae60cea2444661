"""Go through a pipeline's containers, and give each transform to its library's rule."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from augviz.ops.registry import Hook, Values, call
from augviz.policy.importing import albumentations, keras, sizing, torchvision
from augviz.policy.importing.draft import Draft, Missing, Translation, Turn
from augviz.policy.importing.items import Item
from augviz.policy.importing.terms import one_of, sometimes

_TITLES = {"albumentations": "Albumentations", "keras": "Keras", "timm": "timm"}
_IN_TURN = ("Compose", "ReplayCompose", "Sequential", "Pipeline", "RandomApply", "Repeat")
_NO_RULE = "No op is like it. It can be an op of your own, or run as it is with --pipeline."


def _window(turn: Turn, side: Any, aspect: Any) -> None:
    turn.step("crop", side=side, aspect=aspect)


def _letterbox(draft: Draft, turn: Turn, size: Any) -> None:
    draft.size = sizing.size_of(size)
    turn.step("letterbox", size=draft.size)


def _cutout(turn: Turn, side: Any, grey: float) -> None:
    turn.step("cutout", side=side)
    turn.fills(grey)


def _drawn(draft: Draft, turn: Turn, transform: str, options: Values) -> None:
    call(torchvision.RULES[transform], options, draft=draft, turn=turn)
    torchvision.shared(draft, turn, options)


_EXPORTED: dict[str, Hook] = {
    "Window": _window,
    "Letterbox": _letterbox,
    "Cutout": _cutout,
    "Drawn": _drawn,
    "Shift": lambda turn, x, y: turn.step("translate", x=x, y=y),
    "Gamma": lambda turn, gamma: turn.step("gamma", gamma=gamma),
    "Sharpness": lambda turn, factor: turn.step("sharpness", factor=factor),
    "SolarizeAdd": lambda turn, addition, threshold: turn.step(
        "solarize_add", addition=addition, threshold=threshold
    ),
}
"""The classes that augviz's own exports define. They are known by name and attributes."""
_RULES = {
    "albumentations": albumentations.RULES,
    "torchvision": torchvision.RULES,
    "timm": torchvision.TIMM_RULES,
    "keras": keras.RULES,
    "torch": {"Identity": lambda: None},
}


def translate(pipeline: Item) -> Translation:
    leaves = list(_leaves(pipeline))
    known = [each.library for each in leaves if each.library in _RULES]
    draft = Draft(_TITLES.get(known[0], known[0]) if known else "Python")
    draft.later = [each.name for each in leaves]
    if share := (pipeline.arguments.get("bbox_params") or {}).get("min_visibility"):
        draft.settings["min_visibility"] = share
    steps = _steps(draft, pipeline, "" if pipeline.inner else "1")
    sizing.settle(draft)
    return draft.finished(steps)


def _leaves(item: Item) -> Iterator[Item]:
    yield from [item] * (not item.inner)
    for inner in item.inner:
        yield from _leaves(inner)


def _steps(draft: Draft, item: Item, key: str, is_forced: bool = False) -> list[Values]:
    """The `p` of an item that `is_forced` was its weight in a choice."""
    with draft.turn(item.name, key) as turn:
        chance = 1 if is_forced or item.name == "RandomChoice" else item.arguments.get("p", 1)
        if item.inner or item.name in _IN_TURN:
            turn.steps = _within(draft, turn, item, chance)
        else:
            draft.later = draft.later[1:]
            if chance:
                _transform(draft, turn, item)
        acting = [step for step in turn.steps if step is not draft.spare]
        sometimes(acting, 1 if item.name == "OneOrOther" else chance)
        is_parted = 0 < chance < 1 and acting[1:] and item.name != "RandomPhotometricDistort"
        turn.near("Each of its steps has the chance for itself.", is_parted)
    turn.is_container = bool(item.inner)
    return turn.steps


def _transform(draft: Draft, turn: Turn, item: Item) -> None:
    arguments = dict(item.arguments)
    if not (rule := _RULES.get(item.library, _EXPORTED).get(item.name)):
        raise Missing(_NO_RULE)
    try:
        call(rule, arguments, draft=draft, turn=turn, given=arguments)
    except TypeError:
        if item.library in _RULES:
            raise
        raise Missing(_NO_RULE) from None
    may_pad = arguments.get("pad_if_needed", True) or arguments.get("padding")
    if item.library == "albumentations":
        albumentations.shared(turn, arguments, pads=bool(may_pad and "border_mode" in arguments))
    elif item.library == "keras":
        keras.shared(draft, turn, arguments)
    elif may_pad and not any(
        step["op"] == "resize" and step is not draft.spare for step in turn.steps
    ):
        torchvision.shared(draft, turn, arguments)


def _within(draft: Draft, turn: Turn, item: Item, chance: float) -> list[Values]:
    name, arguments = item.name, item.arguments
    is_choice = name in ("OneOf", "OneOrOther", "RandomChoice", "SomeOf")
    if not (is_choice or name in (*_IN_TURN, "RandomOrder")):
        raise Missing("It is a container whose order augviz does not know.")
    parts = [
        _steps(
            draft,
            inner,
            f"{turn.key}.{number}".lstrip("."),
            is_forced=name in ("OneOf", "OneOrOther"),
        )
        for number, inner in enumerate(item.inner, start=1)
    ]
    if not is_choice:
        turn.near("Its steps keep their order.", name == "RandomOrder")
        return [step for part in parts for step in part]
    branches = [[step for step in part if step is not draft.spare] for part in parts]
    if any(branch[1:] for branch in branches):
        raise Missing("One of its choices takes several steps, and a branch is one.")
    weights = [1.0] * len(parts)
    if name == "OneOf":
        weights = [inner.arguments.get("p", 1) for inner in item.inner]
    elif name == "OneOrOther":
        weights = [chance, 1 - chance]
    elif name == "RandomChoice":
        weights = arguments.get("p") or weights
    steps = one_of([branch[0] if branch else None for branch in branches], weights)
    if name == "SomeOf":
        turn.near("It may take one of them twice.", arguments["n"] > 1 and not arguments["replace"])
        steps = [deepcopy(step) for _ in range(min(arguments["n"], 64)) for step in steps]
    return steps
