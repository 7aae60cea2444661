"""The options and messages that the commands have in common."""

from typing import Annotated

import typer

from augviz.data.collection import Collection
from augviz.errors import DataError
from augviz.interop.own_pipeline import OwnPipeline
from augviz.interop.subjects import Subject
from augviz.pipeline.from_policy.defaults import opening_policy, suiting
from augviz.policy import Policy
from augviz.policy.lookup import find_policy

TrainingStep = Annotated[int, typer.Option(min=0, max=2**53, help="For flow_pair's schedules.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PolicyName = Annotated[
    str | None,
    typer.Option(
        "--policy", help="A policy file, a preset or a timm string. Default: the app's own."
    ),
]
PipelineName = Annotated[
    str | None,
    typer.Option(
        "--pipeline",
        metavar="FILE.py[:NAME]",
        help="Your own transforms, loader or script, in place of a policy. This runs that file.",
    ),
]


def policy_for(collection: Collection, name: str | None) -> tuple[Policy, Collection]:
    """The policy that is named, or else the app's; and the data, or samples that suit it."""

    policy = find_policy(name) if name else opening_policy(collection)
    return policy, suiting(policy, collection)


def subject_for(
    collection: Collection, policy: str | None, pipeline: str | None
) -> tuple[Subject, Collection]:
    if pipeline and policy:
        raise DataError("Give --policy or --pipeline, not both.")
    if pipeline:
        own = OwnPipeline.open(pipeline, collection)
        return own, own.code.collection
    return policy_for(collection, policy)
