"""The policy, which is immutable data that says what to do to an image, and its file format."""

from augviz.policy.policy import Policy
from augviz.policy.steps import Step

__all__ = ["Policy", "Step"]
