"""The `Pipeline` interface, through which previews, audits, checks and timings run an augmentation.

A policy implements it in `from_policy`, and a user's own code does so in `augviz.interop`.
"""

from augviz.pipeline.protocol import Pipeline, Result, Timer
from augviz.pipeline.steps import (
    Change,
    Changes,
    Draws,
    Mix,
    Partner,
    StepInfo,
    StepTrace,
    ValueRange,
)

__all__ = [
    "Change",
    "Changes",
    "Draws",
    "Mix",
    "Partner",
    "Pipeline",
    "Result",
    "StepInfo",
    "StepTrace",
    "Timer",
    "ValueRange",
]
