"""Fill in the settings that a policy leaves open and that the dataset knows."""

import warnings

from augviz.data.dataset import Dataset, contents_of
from augviz.policy import Policy
from augviz.policy.labels import keeping_labels, with_flip_pairs, with_mask_fill
from augviz.policy.policy import changed


def completed_by(dataset: Dataset, policy: Policy) -> Policy:
    """Add what the policy needs from the dataset, such as its number of classes and flip pairs."""
    if policy.partners and not policy.num_classes and max(dataset.labels) >= 0:
        policy = changed(policy, num_classes=len(dataset.class_names))
    stated, implied = (set(map(frozenset, own.flip_pairs)) for own in (policy, dataset))
    if stated and implied and stated != implied:
        warnings.warn(
            f"The policy's 'flip_pairs' are not the dataset's, which are {dataset.flip_pairs}. "
            "A mirror may swap the wrong keypoints.",
            stacklevel=3,
        )
    collection = contents_of(dataset).collection
    policy = keeping_labels(policy) if collection.kinds else policy
    policy, joints = with_mask_fill(policy, collection.mask_classes), collection.index.joints
    if joints.has_no_sides and "flip_pairs" not in policy.written:
        return changed(policy, flip_pairs=[])
    return with_flip_pairs(policy, joints.flip_pairs)
