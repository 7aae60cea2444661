"""A policy as a `Pipeline`. Of all that the jobs see, only this reads the engine's draws."""

from augviz.pipeline.from_policy.pipeline import PolicyPipeline

__all__ = ["PolicyPipeline"]
