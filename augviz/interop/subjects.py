"""What a job looks at: a policy, or a user's own pipeline."""

from augviz.data.collection import Collection
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline import Pipeline
from augviz.pipeline.from_policy import PolicyPipeline
from augviz.policy import Policy, words

Subject = Policy | OwnPipeline


def pipeline_of(subject: Subject, collection: Collection) -> Pipeline:
    return PolicyPipeline.on(subject, collection) if isinstance(subject, Policy) else subject


def differences(a: Subject, b: Subject) -> list[str]:
    if isinstance(a, Policy) and isinstance(b, Policy):
        return words.differences(a, b)
    return ["One is a policy and the other a pipeline, so they share the pictures but no draws."]
