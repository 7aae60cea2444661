"""Keep a policy's flip pairs in step with the dataset that implied them."""

from functools import partial

from augviz.analysis.preview import with_flip_pairs
from augviz.policy import Policy
from augviz.policy.policy import changed, setting
from augviz.ui.workspace import Workspace


def pair_joints(workspace: Workspace) -> None:
    """Pairs that the grid infers are written into the policy, so that training has them too."""
    workspace.amend(partial(_paired, workspace))


def has_inferred_pairs(workspace: Workspace) -> bool:
    return workspace.inferred_pairs == setting(workspace.policy, "flip_pairs")


def _paired(workspace: Workspace, policy: Policy) -> Policy:
    collection, are_shown = workspace.collection, "keypoints" in workspace.look.layers
    are_foreign = workspace.inferred_pairs != collection.index.joints.flip_pairs
    are_idle = collection.is_built_in and not are_shown  # nobody trains on the samples
    if has_inferred_pairs(workspace) and (are_foreign or are_idle):
        policy, workspace.inferred_pairs = changed(policy, flip_pairs=None), None
    if are_shown and (paired := with_flip_pairs(policy, collection)) is not policy:
        policy, workspace.inferred_pairs = paired, setting(paired, "flip_pairs")
    return policy
