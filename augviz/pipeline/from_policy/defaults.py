"""Defaults that depend on the dataset: the working size, the `fit`, and the first policy shown."""

from augviz.data.collection import Collection
from augviz.data.sources.opening import sample_pair
from augviz.policy import Policy
from augviz.policy.bands import rgb_entries
from augviz.policy.editing import with_values
from augviz.policy.labels import keeping_labels, with_mask_fill
from augviz.policy.policy import changed
from augviz.policy.presets import STARTER
from augviz.sizes import MAX_PREVIEW_SIDE, Size

_USUAL_SIZE = Size(224, 224)


def working_size(policy: Policy, collection: Collection) -> Size:
    """Return the size that a policy's steps start from.

    If the policy names no size, one is chosen from the dataset, because a batch needs a single
    size.
    """
    if policy.start_size:
        return policy.start_size
    if collection.index.has_flow and max(collection.smallest_size) <= MAX_PREVIEW_SIDE:
        return collection.smallest_size  # optical flow is trained at its own resolution
    shared = collection.shared_size
    return shared if shared and max(shared) <= MAX_PREVIEW_SIDE // 2 else _USUAL_SIZE


def for_dataset(policy: Policy, collection: Collection) -> Policy:
    """Return the policy with the `fit` and `mask_fill` that training chooses for the dataset."""
    # The built-in photos count as a classification dataset, although they have labels to show.
    if collection.kinds and (collection.index.has_flow or not collection.is_built_in):
        policy = keeping_labels(policy)
    return with_mask_fill(policy, collection.mask_classes)


def collection_for(policy: Policy, collection: Collection) -> Collection:
    """Swap the built-in photos for the built-in flow pair, if the policy is made for pairs."""
    return sample_pair() if collection.is_built_in and policy.paired_steps else collection


def preset_after(earlier: Policy, name: str, collection: Collection, size: Size | None) -> Policy:
    """Return the preset that a user switches to from the `earlier` policy.

    Unless the preset sets them, it gets the user's `size` and keeps the earlier number of classes.
    """
    if (preset := Policy.preset(name)).paired_steps:
        return _within_frames(preset, collection_for(preset, collection))
    kept = {"size": size, "num_classes": earlier.num_classes}
    return changed(preset, **{k: own for k, own in kept.items() if own and k not in preset.written})


def _within_frames(paired: Policy, collection: Collection) -> Policy:
    """Shrink a flow policy's crop, if need be, so that it has room to move within the frames."""
    (step,), frames = paired.to_dict()["steps"], working_size(paired, collection)
    crop = [min(own, max(1, side * 7 // 8)) for own, side in zip(step["size"], frames, strict=True)]
    return changed(paired, steps=[step | {"size": crop}])


def opening_policy(collection: Collection) -> Policy:
    """Return the policy that the app opens with.

    Mixup is unusual with masks or boxes, so its alpha starts at 0 for such datasets.
    """
    if collection.index.has_flow:
        return _within_frames(Policy.preset("flying_chairs"), collection)
    policy = Policy.from_dict(STARTER)
    if collection.kinds and not collection.is_built_in:
        policy = keeping_labels(policy)
    for step in policy.steps:
        if step.menu and not collection.pixel_format.is_rgb:
            ops = [name for name in step.offered if name not in rgb_entries(step)]
            policy = with_values(policy, step, ops=ops)
    for mix in policy.steps:
        if mix.partners and collection.kinds and not collection.is_built_in:
            policy = with_values(policy, mix, **mix.neutral_values)
    return policy
