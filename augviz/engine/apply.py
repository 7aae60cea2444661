"""`apply`, which runs a policy on a batch, and `Augmenter`, which does its work."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from augviz.backends import NUMBA, Backend, backend_for
from augviz.backends.images import Format
from augviz.engine import inputs
from augviz.engine.draws import DrawKeys, draw, steering_boxes
from augviz.engine.float_range import implied_white, nan_if_out_of_range, scale_images
from augviz.engine.labels import flow, label_checks
from augviz.engine.labels.classes import mix_labels, read_labels
from augviz.engine.labels.keys import mask_key, policy_for, refuse_mistaken_keys, renamed
from augviz.engine.labels.mask_fill import MASK_FILLS, fills_of, guarded, restored
from augviz.engine.labels.objects import within_photos
from augviz.engine.labels.spatial import (
    FRAME_B,
    MASKS,
    GivenObjects,
    as_layers,
    first_of,
    read_maps,
    written_maps,
)
from augviz.engine.plan import Plan, plan_for, plan_for_sizes
from augviz.engine.recordings import replay_batch, replay_unchecked
from augviz.engine.run import Layers, Output, Run
from augviz.engine.views import LATER_VIEWS, in_views, view_epochs
from augviz.errors import DataError, PolicyError, shorten, unknown
from augviz.maths import xp
from augviz.policy import Policy
from augviz.runtime.autograph import unconverted
from augviz.runtime.caching import cached_property

_EXTRAS = ("valid", "replay")
PHOTO_SIZES, VALID_MAP = "augviz_photo_sizes", "augviz_shown"
"""Keys that `resize_photos` adds: each photo's original size, and its map of valid pixels."""
Batch = dict[str, Any]


@unconverted
def apply(
    policy: Policy,
    batch: Any,
    *,
    seed: Any = None,
    epoch: Any = 0,
    ids: Any = None,
    training: bool = True,
    step: Any = 0,
    value_range: Sequence[float] | None = None,
    extras: Sequence[str] = (),
    backend: str | None = None,
) -> Any:
    """Augment a batch of images and their labels, with separate random draws for every image.

    Below, B is the number of images, H and W are their height and width, and C is the number of
    channels. Channels always come last, even in a PyTorch tensor.

    The images keep their type and range, unless the policy has `normalize` or `output_range`,
    which give float32. Float images are rounded only by the ops that are defined on 256 levels,
    such as `equalize` and `jpeg_compression`.

    Inside a TensorFlow graph, a bad value fails an assertion when the graph runs. H and W must be
    known when the graph is built, unless the policy has a `size`.

    Args:
        policy: The `Policy` to run.
        batch: The images as a [B, H, W, C] array, uint8 or float, with any number of channels.
            If the policy has a `size`, they may be a list of [H, W, C] photos of different sizes,
            and their masks are then a list too. To include labels, pass a dict with `images` and
            any of these keys: `labels` ([B] class ids or [B, classes]), `ids` ([B]),
            `segmentation_masks` ([B, H, W] or [B, H, W, 1], also accepted as `mask` or `masks`),
            `bounding_boxes` (a dict of `boxes` [B, N, 4], as left, top, right and bottom in
            pixels, and `labels` [B, N], with -1 for padding), `outlines` ([B, N, P, 2]),
            `keypoints` ([B, N, K, 3], as x, y and visibility), `images_b` (the second frames,
            shaped like `images`), `flow` ([B, H, W, 2]) and `flow_valid` ([B, H, W]). Other keys
            pass through unchanged. A key that looks like a misnamed label, such as `bboxes`, is
            refused if the policy moves pixels.
        seed: A whole number. The same seed, epoch and id always give an image the same draws. With
            None, every call gets new draws. Inside `Dataset.map`, a constant seed needs `ids`, or
            every batch would get the same draws.
        epoch: Change it to get new draws for the same samples. It is one whole number for the
            batch, or [B] with one for each image.
        ids: [B] whole numbers that identify the samples, such as their indices in the dataset. The
            default is the dict's `ids`, or else 0 to B - 1.
        training: Pass False for validation. The random steps are then skipped, and only the fixed
            ones run, such as resizing and normalising.
        step: The number of the current training step. Only the schedules of `flow_pair` use it.
        value_range: The values of black and white in float images. The default is (0, 1).
        extras: The names of further keys to return. `"valid"` adds a [B, H, W] boolean map that is
            true where a pixel came from the source image and false where it is fill.
            `"replay"` adds the `seed`, `epoch`, `ids` and `partner_ids` that were used. If the
            policy mixes in several images, `partner_ids` has a column for each, nearest first.
        backend: `"numba"` or `"tensorflow"`. The default is TensorFlow inside a graph. It is also
            TensorFlow if that has a GPU, unless the images are PyTorch tensors. Otherwise the
            default is Numba.

    Returns:
        The augmented images as [B, height, width, C], at the policy's output size. If you passed a
        dict or asked for `extras`, you get a dict, in which the labels match the new images. The
        arrays are NumPy, PyTorch or TensorFlow arrays, whichever you passed. If the policy has
        several `views`, there are B rows for each view, one view after the other.

    Raises:
        DataError: The batch or an argument is not as described above, or the policy has a step
            that would make the batch's labels wrong.
        PolicyError: A step cannot work at the size of these images.
    """
    check_policy(policy)
    is_bare = type(batch) is np.ndarray and ids is value_range is None and not extras
    if is_bare and type(epoch) is int and backend_of(policy, backend) is NUMBA:
        seed = inputs.fresh_seed() if seed is None else seed
        if (
            type(seed) is int
            and (done := replay_unchecked(policy, batch, bool(training), seed, epoch)) is not None
        ):
            return done
    is_dict, extras = isinstance(batch, Mapping), read_extras(extras)
    given = batch if is_dict else {"images": batch}
    if (
        training
        and ids is None
        and given.get("ids") is None
        and xp.is_tracing()
        and policy.is_random
    ):
        inputs.refuse_repeated_draws(seed, epoch)
    chosen = backend_of(policy, backend, given.get("images"))
    augmenter = Augmenter(
        policy, chosen, bool(training), value_range, extras, is_dict or bool(extras)
    )
    result = augmenter(given, inputs.fresh_seed() if seed is None else seed, epoch, ids, step)
    return result if augmenter.returns_dict else result["images"]


def backend_of(policy: Policy, name: Any, images: Any = None, compiles: bool = True) -> Backend:
    """Choose the back end for a policy and its images.

    By default, PyTorch tensors go to Numba, because TensorFlow would claim the model's GPU.
    """
    is_free = name is None and not xp.is_tracing()
    if is_free and inputs.is_pytorchs(images):
        return NUMBA
    backend = backend_for(name, compiles)
    for op in policy.users_ops if backend is not NUMBA else ():
        if op.numpy_only and (reason := op.numpy_only()):
            if is_free:
                return NUMBA
            raise PolicyError(f"{reason} It runs on the numba back end, outside any graph.")
    return backend


class Augmenter(NamedTuple):
    """A policy with the options that stay the same from one batch to the next."""

    policy: Policy
    backend: Backend
    training: bool = True
    value_range: Sequence[float] | None = None
    extras: Sequence[str] = ()
    returns_dict: bool = True
    can_raise: bool = False
    """Whether assertions are known to work.

    XLA drops them from any graph that it compiles.
    """

    def __call__(
        self, batch: Mapping[str, Any], seed: Any, epoch: Any = 0, ids: Any = None, step: Any = 0
    ) -> Batch:
        own, key, given = self._adapted_to(batch)
        views = own.policy.views if own.training else 1
        if views > 1:
            result = in_views(
                given, epoch, views, lambda part, at: own._augment_view(part, at, seed, ids, step)
            )
        else:
            result = own._augment_view(given, epoch, seed, ids, step)
        return result if key == MASKS else renamed(result, MASKS, key)

    def resize_photos(
        self, batch: Mapping[str, Any], seed: Any, epoch: Any, ids: Any = None
    ) -> Batch:
        """Do only the first half of the work, which brings photos to the working size.

        A loader that can batch only images of one size calls this first. The result holds the keys
        that have a value for each pixel, and what `__call__` needs to finish the work.
        """
        own, _, given = self._adapted_to(batch)
        views = view_epochs(epoch, own.policy.views if own.training else 1)
        first, *later = (own._resize_view(given, each, seed, ids) for each in views)
        return first | ({LATER_VIEWS: tuple(later)} if later else {})

    def _adapted_to(self, batch: Mapping[str, Any]) -> tuple["Augmenter", str, Batch]:
        """Return an augmenter that suits the labels, the caller's key for masks, and the batch.

        In the returned batch, the masks are under the standard key.
        """
        if len(batch) == 1 and "images" in batch:
            return self, MASKS, dict(batch)
        given = renamed(batch, key := mask_key(batch), MASKS)
        refuse_mistaken_keys(given, self.policy, self.training)
        return self._replace(policy=policy_for(given, self.policy)), key, given

    def _resize_view(self, batch: Batch, epoch: Any, seed: Any, ids: Any) -> Batch:
        checked = _CheckedBatch(self, batch, DrawKeys(seed, epoch, ids), always_resizes=True)
        layers = checked.run.resize_photos(checked.layers)
        result = checked.pixel_keys(layers, is_scaled=False) | {PHOTO_SIZES: checked.photo_sizes}
        result |= {VALID_MAP: layers["valid"]} if "valid" in layers else {}
        return result | ({} if checked.fills is None else {MASK_FILLS: checked.fills})

    def _augment_view(self, batch: Batch, epoch: Any, seed: Any, ids: Any, step: Any) -> Batch:
        policy, as_given, white = self.policy, inputs.as_kind_of(inputs.images_in(batch)), None
        if xp.is_tracing() and not self.can_raise:
            images = inputs.read_images(batch["images"], policy.start_size is not None)
            if inputs.is_floating(images):
                white = implied_white(images) if self.value_range is None else 1.0
                batch = scale_images(batch, 1 / white)
        checked = _CheckedBatch(self, batch, DrawKeys(seed, epoch, ids, step), PHOTO_SIZES in batch)
        result = {k: v for k, v in batch.items() if k not in (PHOTO_SIZES, VALID_MAP, MASK_FILLS)}
        mixes, labels = self.training and policy.partners > 0, batch.get("labels")
        is_read = labels is not None and (mixes or policy.num_classes is not None)
        labels = read_labels(labels, checked.rows, policy.num_classes) if is_read else None
        if returns_transforms := self.returns_dict and bool(policy.paired_steps):
            label_checks.require_affine(policy)
            label_checks.warn_of_single_frames(batch)

        output = checked.output(is_resized=PHOTO_SIZES in batch)
        made = checked.pixel_keys(output.layers, policy.is_scaled)
        if checked.fills is not None:
            made[MASKS] = restored(made[MASKS], checked.fills, mixes)
        if "valid" in output.layers:
            made["valid"] = output.layers["valid"][..., 0] > 0
        if labels is not None:
            made["labels"] = mix_labels(labels, [*output.shares.values()]) if mixes else labels
        if returns_transforms:
            made |= flow.as_transforms(*checked.run.forwards())
        # Return untouched tensors as they came, so that saliency maps still get a gradient.
        if checked.plan.is_idle and xp.is_tensor(batch["images"]):
            del made["images"]
        result |= {key: as_given(value) for key, value in made.items()}
        if not policy.is_scaled:
            result |= inputs.in_own_type(result, batch, ("images", FRAME_B))
        if output.objects:
            result |= checked.given_objects.written(output.objects, mixes, as_given)
        if white is not None:
            factor = nan_if_out_of_range(batch["images"], checked.value_range)
            result = scale_images(result, factor * (1.0 if policy.is_scaled else white))
        if "replay" in self.extras:
            replay = dict(zip(("seed", "epoch", "ids"), checked.names, strict=False))
            replay["partner_ids"] = _partner_ids(replay["ids"], policy.partners if mixes else 0)
            replay |= {"step": checked.names.training_step} if policy.paired_steps else {}
            result["replay"] = {key: as_given(value) for key, value in replay.items()}
        return result


def _partner_ids(ids: xp.Array, partners: int) -> xp.Array:
    if partners < 2:
        return xp.rows_before(ids) if partners else ids
    return xp.stack([xp.rows_before(ids, back) for back in range(1, partners + 1)], axis=1)


class _CheckedBatch:
    """A batch that has been checked and converted, with its plan and its draws."""

    def __init__(
        self, augmenter: Augmenter, batch: Batch, given: DrawKeys, always_resizes: bool
    ) -> None:
        policy, backend, training = augmenter[:3]
        on_device = backend is not NUMBA
        images = inputs.read_images(inputs.images_in(batch), bool(policy.start_size), on_device)
        self._is_listed, self._like = isinstance(images, list), first_of(images)
        self.rows = len(images) if self._is_listed else images.shape[0]
        self.names = DrawKeys(
            inputs.read_integer(given.seed, "seed"),
            inputs.read_epochs(given.epoch, self.rows),
            inputs.read_ids(batch.get("ids") if given.ids is None else given.ids, images),
            inputs.read_integer(given.training_step, "step") if policy.paired_steps else 0,
        )
        stored = np.dtype(np.uint8 if self._like.dtype == np.uint8 else np.float32)
        self.value_range = inputs.read_value_range(images, augmenter.value_range)
        self.format = Format(stored, self._like.shape[-1], self.value_range)
        self._maps, self.fills = read_maps(batch, images, on_device), batch.get(MASK_FILLS)
        if MASKS in self._maps and "mask_fill" in policy.left_open and self.fills is None:
            fills = fills_of(self._maps[MASKS])
            if always_resizes or xp.may_hold(~xp.asarray(fills, bool)) or fills.dtype == np.int8:
                self._maps[MASKS], self.fills = guarded(self._maps[MASKS], fills), fills
        self.layers = as_layers(images, self._maps, policy.mask_fill)
        if "valid" in augmenter.extras:
            self.layers["valid"] = (
                batch[VALID_MAP] if VALID_MAP in batch else all_ones(images, np.uint8)
            )
        self.given_objects = GivenObjects(batch, self.rows)
        self.objects = objects = self.given_objects.objects
        label_checks.check(policy, self.layers, objects, training)

        self._backend, self._original_sizes = backend, batch.get(PHOTO_SIZES)
        sizes = (
            {each.shape[:2] for each in images} if self._is_listed else {tuple(images.shape[1:3])}
        )
        self.plan = self._plan(policy, training, None if always_resizes else sizes)
        if objects:
            label_checks.require_pixel_coordinates(objects, self.photo_sizes, self.names.ids)
            self.objects = within_photos(objects, self.photo_sizes)

    @cached_property
    def photo_sizes(self) -> Any:
        """[B, 2]: the height and width of each original photo."""
        if self._original_sizes is not None:
            return self._original_sizes
        if self._is_listed:
            return np.array([each.shape[:2] for each in self.layers["image"]], float)
        return xp.columns(xp.shape(self.layers["image"])[1:3]) + xp.full(self.names.ids, [1], 0)

    @cached_property
    def run(self) -> Run:
        plan, objects = self.plan, self.given_objects.objects
        boxes = steering_boxes(*objects[:2]) if objects and plan.reads_boxes else None
        sizes = self.photo_sizes if plan.fused_resize else None
        draws = draw(plan, self.names, sizes, boxes, is_sparse=self._backend is NUMBA)
        return Run(plan, draws, self._backend, self.format)

    def output(self, is_resized: bool) -> Output:
        given = self.plan, self._backend, self.format, self.layers, self.names
        replayed = None if is_resized or self.objects else replay_batch(*given)
        return replayed or self.run.output(self.layers, self.objects, is_resized)

    def _plan(self, policy: Policy, training: bool, sizes: set[Any] | None) -> Plan:
        if sizes is None:
            return plan_for(policy, None, self.format.channels, training)
        return plan_for_sizes(policy, sizes, self.format.channels, training)

    def pixel_keys(self, layers: Layers, is_scaled: bool) -> Batch:
        dtype = np.float32 if is_scaled else xp.type_of(self._like)
        frames = {"images": layers["image"], FRAME_B: layers.get("second")}
        result = {key: xp.asarray(own, dtype) for key, own in frames.items() if own is not None}
        return result | written_maps(layers, self._maps, self._is_listed) if self._maps else result


def all_ones(images: Any, dtype: Any) -> Any:
    """Return a one-channel layer of ones for each image."""
    if not isinstance(images, list):
        return xp.asarray(xp.zeros_like(images[..., :1]), dtype) + np.ones((), dtype)
    ones = np.ones(max(each.shape[0] * each.shape[1] for each in images), dtype)
    return [
        ones[: height * width].reshape(height, width, 1)
        for height, width, _ in (i.shape for i in images)
    ]


def check_policy(policy: object) -> None:
    if not isinstance(policy, Policy):
        raise PolicyError(
            "The policy must be made by Policy.load, Policy.from_dict or Policy.preset; "
            f"got {shorten(policy)}."
        )


def read_extras(extras: Sequence[str]) -> list[str]:
    names = [extras] if isinstance(extras, str) else list(extras)
    for name in names:
        if name not in _EXTRAS:
            raise DataError(f"'extras' has an {unknown('output', name, _EXTRAS)}")
    return names
