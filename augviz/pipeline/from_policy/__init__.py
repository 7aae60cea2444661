"""The `Pipeline` of a policy. Previews and audits reach the engine's draws only through it."""

from augviz.pipeline.from_policy.pipeline import PolicyPipeline

__all__ = ["PolicyPipeline"]
