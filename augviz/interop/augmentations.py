"""Treat a policy and a user's own pipeline alike, wherever augviz accepts either."""

from augviz.data.collection import Collection
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy, words

Augmentation = Policy | OwnPipeline


def pipeline_of(augmentation: Augmentation, collection: Collection) -> Pipeline:
    return (
        PolicyPipeline.on(augmentation, collection)
        if isinstance(augmentation, Policy)
        else augmentation
    )


def differences(a: Augmentation, b: Augmentation) -> list[str]:
    """Describe how two augmentations differ, in sentences for the user."""
    if isinstance(a, Policy) and isinstance(b, Policy):
        return words.differences(a, b)
    return ["One is a policy and the other a pipeline, so they share the pictures but no draws."]
