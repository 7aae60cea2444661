"""Follow one image through a pipeline's steps and through the lines of the user's own code."""

from contextlib import suppress
from typing import Any

from augviz.data.conventions import says_mask
from augviz.data.samples import Sample
from augviz.interop.guest import lines
from augviz.interop.guest.callers import OwnCode
from augviz.interop.guest.pictures import NoPicture, image_in, is_picture, values_of
from augviz.interop.guest.running import Runner, Seen
from augviz.interop.guest.steps import Step
from augviz.interop.messages import Habits, Order
from augviz.pipeline.received import Stage


def trail_of(runner: Runner, sample: Sample, order: Order, habits: Habits) -> list[Stage]:
    """A stage for each time that the image's values change."""
    stages: list[Stage] = []

    def add(stage: Stage) -> None:
        if all(stage[2:] != each[2:] for each in stages):
            stages.append(stage)

    def after_step(step: Step, before: Seen, after: Seen) -> Any:
        if not stages:
            add(Stage.of("the source", before.values))
        if not isinstance(step.transform, OwnCode):
            add(Stage.of(step.title, after.values))
        return habits.scales.get(step.key)

    def after_line(line: lines.Line, variables: dict[str, Any]) -> None:
        for name, value in variables.items():
            image = image_in(value) if isinstance(value, dict) or name == "return" else value
            if is_picture(image) and not says_mask(name) and name in f"return {line.code}":
                with suppress(NoPicture, OSError, ValueError):  # its file may be closed
                    if (values := values_of(image)).shape[2] > 1 or not runner.has_mask:
                        add(Stage.of(line.name, values, line.code))

    with lines.following(after_line):
        runner.run(sample, order, habits, after_step)
    return stages
