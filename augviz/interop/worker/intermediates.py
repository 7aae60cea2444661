"""Follow one image through a pipeline's steps and through the lines of the user's own code."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from augviz.data.samples import Sample
from augviz.interop.introspection import lines
from augviz.interop.introspection.callers import OwnCode
from augviz.interop.introspection.pictures import NoPicture, image_in, is_picture, values_of
from augviz.interop.introspection.steps import Step
from augviz.interop.messages import Profile, Request
from augviz.interop.worker.running import Runner, Snapshot
from augviz.pipeline.received import Stage

_Place = tuple[str, str, int]
"""A step or line, a variable's name, and the number of times that this pair has been seen."""


def stages_of(runner: Runner, sample: Sample, request: Request, profile: Profile) -> list[Stage]:
    """Return a stage for each point at which the image's values change or a line moves its pixels.

    A second run on a different picture tells the variables that hold the image from those that hold
    a mask.
    """
    first = _stages(runner, sample, request, profile)
    if request.source and not request.source.origin.can_be_replaced:
        own = [each for each in first.values() if not each.code or len(each.means) == 3]
    else:
        second = _stages(runner, sample._replace(image=200 - sample.image // 2), request, profile)
        own = [each for place, each in first.items() if not each.code or second.get(place) != each]
    stages: dict[object, Stage] = {}
    for each in own:
        values = (f"{n:.4g}" for n in (each.low, each.high, *each.means))
        stages.setdefault((*values, each.moves and each.name), each)
    return list(stages.values())


def _stages(
    runner: Runner, sample: Sample, request: Request, profile: Profile
) -> dict[_Place, Stage]:
    found: dict[_Place, Stage] = {}
    visits: Counter[tuple[str, str]] = Counter()

    calls: list[object] = []

    def add(stage: Stage, variable: str = "") -> None:
        visits[stage.name, variable] += 1
        if not (calls and calls[0] in calls[1:]):  # stop once a second view begins
            found[stage.name, variable, visits[stage.name, variable]] = stage

    def after_step(step: Step, before: Snapshot, after: Snapshot) -> Any:
        if not found:
            add(Stage.of("the source", before.values))
        if not isinstance(step.transform, OwnCode):
            calls.append((step.key, before.digest))
            add(Stage.of(f"the code before step {step.key}", before.values))
            add(Stage.of(step.title, after.values))
        return profile.scales.get(step.key)

    def after_line(line: lines.SourceLine, variables: dict[str, Any]) -> None:
        if "return" not in variables and "=" not in line.code:
            return
        for name in dict.fromkeys([*re.findall(r"\w+", line.code.partition("=")[0]), "return"]):
            value = variables.get(name)
            if is_picture(image := image_in(value) if name == "return" else value):
                # A PIL image's file may be closed by now.
                with suppress(NoPicture, OSError, ValueError):
                    add(Stage.of(line.name, values_of(image), line.code or "..."), name)

    with lines.following(after_line):
        runner.run(sample, request, profile, after_step)
    return found
