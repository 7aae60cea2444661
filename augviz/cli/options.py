"""The options that several commands share, and the policy or pipeline that they choose."""

from typing import Annotated

import typer

from augviz.data.collection import Collection
from augviz.errors import DataError
from augviz.interop.augmentations import Augmentation
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import collection_for, opening_policy
from augviz.policy import Policy
from augviz.policy.lookup import find_policy

TrainingStep = Annotated[
    int,
    typer.Option(
        min=0,
        max=2**53,
        help="The training step to simulate. It matters only if the policy has a flow_pair "
        "op whose strength follows a schedule.",
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print the results as one JSON object, instead of as text.")
]
PolicyName = Annotated[
    str | None,
    typer.Option(
        "--policy",
        help="The policy: a policy file, the name of a preset, or a timm string such as "
        "rand-m9-n2. Default: the policy that the app opens with.",
    ),
]
PipelineName = Annotated[
    str | None,
    typer.Option(
        "--pipeline",
        metavar="FILE.py[:NAME]",
        help="Use your own transform, loader or training script instead of a policy, as in "
        "train.py:transform. The file is run, so use only one that you trust.",
    ),
]


def policy_for(collection: Collection, name: str | None) -> tuple[Policy, Collection]:
    """Return the named or default policy and its data. Built-in samples are chosen to suit it."""

    policy = find_policy(name) if name else opening_policy(collection)
    return policy, collection_for(policy, collection)


def subject_for(
    collection: Collection, policy: str | None, pipeline: str | None
) -> tuple[Augmentation, Collection]:
    """Return what --policy or --pipeline names, and the data to run it on."""
    if pipeline and policy:
        raise DataError("Give --policy or --pipeline, not both.")
    if pipeline:
        own = OwnPipeline.open(pipeline, collection)
        return own, own.code.collection
    return policy_for(collection, policy)
