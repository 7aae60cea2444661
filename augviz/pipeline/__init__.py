"""The one interface between whatever augments and the jobs that look at it."""

from augviz.pipeline.protocol import Pipeline, Result, Timer
from augviz.pipeline.steps import Change, Changes, Draws, Knob, Mix, Partner, StepInfo, StepTrace

__all__ = [
    "Change",
    "Changes",
    "Draws",
    "Knob",
    "Mix",
    "Partner",
    "Pipeline",
    "Result",
    "StepInfo",
    "StepTrace",
    "Timer",
]
