"""`TorchDataset`: a policy for PyTorch's DataLoader.

TensorFlow does not survive a fork, and would claim the GPU, so each loading process hands its
batches to a helper of its own.
"""

import operator
import os
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from augviz.data.dataset import Dataset
from augviz.data.depth import to_8_bits, to_levels
from augviz.data.files import UnreadableError
from augviz.data.images import as_rgb
from augviz.engine.apply import check_policy
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.training.feed.files import completed_by
from augviz.training.feed.selection import selected
from augviz.training.losses import Losses
from augviz.training.rows import augment_rows, start_helper
from augviz.worker import Worker, WorkerEnded

_FRAMES = ("images", "images_b")


class TorchDataset:
    """A map-style dataset that augments each batch of a `DataLoader`, in its workers.

    Samples keep their structure, with tensors for arrays, and images as [C, H, W]. A sample's epoch
    is the number of times that it has been fetched, unless `set_epoch` is called.

    Args:
        dataset: The result of `open_dataset`, or any map-style dataset of images, (image, label)
            pairs or dicts with `apply`'s keys. An image is a PIL image, an [H, W, C] array or a
            [C, H, W] tensor. A sample's id is its `ids`, or else its index.
        policy: What to do. Images of mixed sizes need its `size`.
        seed: Fixes the draws. By default a fresh one, which follows `torch.manual_seed`.
        training: If false, only the fixed steps run.

    Raises:
        DataError: A sample is not as above, or the policy cannot carry its labels.
    """

    def __init__(
        self, dataset: Any, policy: Policy, *, seed: int | None = None, training: bool = True
    ) -> None:
        import torch

        check_policy(policy)
        if not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
            raise DataError("TorchDataset takes a dataset with a length, which can be indexed.")
        self._numbers: Sequence[int] = range(len(dataset))
        if isinstance(dataset, Dataset):
            self._numbers, policy = selected(dataset, training), completed_by(dataset, policy)
        elif isinstance(whole := getattr(dataset, "dataset", dataset), Dataset):  # of a Subset
            policy = completed_by(whole, policy)
        elif policy.partners and not policy.num_classes and hasattr(whole, "classes"):
            policy = changed(policy, num_classes=len(whole.classes))
        self._losses = Losses(dataset, self._numbers)
        self._value_range = getattr(getattr(dataset, "dataset", dataset), "value_range", None)
        self._dataset, self._policy, self._training = dataset, policy, training
        self._seed = int(torch.randint(2**53, ())) if seed is None else operator.index(seed)
        # Shared, so that workers that persist and workers that are made anew see the same.
        self._visits = torch.zeros(len(self._numbers), dtype=torch.int32).share_memory_()
        self._epoch = torch.tensor(-1).share_memory_()
        group = torch.distributed
        is_shared = group.is_available() and group.is_initialized()
        self._rank: int = group.get_rank() if is_shared else 0
        self._ranks: int = group.get_world_size() if is_shared else 1

    def set_epoch(self, epoch: int) -> None:
        """From now on all samples draw for this epoch, as they should to resume a run."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> Any:
        """Alone, a sample is mixed with others at random. Several views come as a list."""
        index, partners = range(len(self))[index], self._policy.partners * self._training
        names = [self._seed % 2**64, index, self._epoch_of(index)]
        others = np.random.default_rng(names).integers(len(self), size=partners).tolist()
        views = self._augmented([*others, index])[partners :: partners + 1]
        self._visits[index] += 1
        return views if views[1:] else views[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """With several views, all samples of one come before those of the next."""
        samples = self._augmented(indices := list(map(operator.index, indices)))
        for index in indices:
            self._visits[index] += 1
        return samples

    def _epoch_of(self, index: int, repeats: int = 0) -> int:
        """No two ranks count alike, since each sees only its own visits."""
        counted = (int(self._visits[index]) + repeats) * self._ranks + self._rank
        return counted if self._epoch < 0 else int(self._epoch)

    def _augmented(self, indices: Sequence[int]) -> list[Any]:
        read = [self._readable_from(index) for index in indices]
        examples = [{"ids": index} | _as_example(sample) for index, sample in read]
        epochs = [
            self._epoch_of(index, indices[:n].count(index)) for n, index in enumerate(indices)
        ]
        how = self._seed, epochs, self._training, self._value_range
        task = partial(augment_rows, self._policy, examples, *how)
        return [_like(read[0][1], _as_tensors(each)) for each in _HELPER.call(task)]

    def _readable_from(self, first: int) -> tuple[int, Any]:
        """The next file stands in for a damaged one, so that a batch keeps its size."""
        for step in range(len(self)):
            try:
                return (index := (first + step) % len(self)), self._dataset[self._numbers[index]]
            except UnreadableError as error:
                self._losses.note(self._epoch_of(first), self._numbers[index], error)
        raise DataError(f"None of the {self._dataset!r} can be read.")


class _Helper:
    """This process's own. One that a fork brought along is its parent's."""

    _worker: Worker | None

    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def call(self, task: Any) -> Any:
        with self._lock:
            try:
                if self._worker is None:
                    self._worker = Worker("normal", shares_path=True)
                    self._worker.call(start_helper)
                return self._worker.call(task)
            except DataError:
                raise
            except BaseException as error:  # after Ctrl+C, its reply would go to the next call
                worker, self._worker = self._worker, None
                if worker:
                    worker.close()
                if isinstance(error, WorkerEnded):
                    raise DataError(
                        "The process that augments has ended. It may be out of memory."
                    ) from None
                raise

    def _forget(self) -> None:
        self._lock, self._worker = threading.Lock(), None


_HELPER = _Helper()


def _as_example(sample: Any) -> dict[str, Any]:
    if isinstance(sample, tuple | list):
        if len(sample) != 2 or isinstance(sample[1], Mapping) or np.ndim(sample[1]) > 1:
            raise DataError(
                "A tuple must be an image and its class. For anything else use a dict, with keys "
                "such as 'images', 'segmentation_masks' and 'bounding_boxes'."
            )
        sample = {"images": sample[0], "labels": sample[1]}
    given = sample if isinstance(sample, Mapping) else {"images": sample}
    return {key: _as_image(v) if key in _FRAMES else _as_arrays(v) for key, v in given.items()}


def _as_image(image: Any) -> np.ndarray:
    if isinstance(image, Image.Image):
        if image.mode[0] in "IF":
            image = Image.fromarray(to_8_bits(to_levels(np.asarray(image), None)))
        image = image if image.mode in ("RGB", "L") else as_rgb(image)
    if (values := np.asarray(image)).ndim == 2:
        return values[..., None]
    return np.moveaxis(values, 0, -1) if hasattr(image, "permute") else values


def _as_arrays(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_arrays(part) for key, part in value.items()}
    if type(value).__name__ == "Mask" and len(value) == 1:  # torchvision gives it a channel
        value = value[0]
    return (
        np.asarray(value) if hasattr(value, "permute") or isinstance(value, Image.Image) else value
    )


def _as_tensors(value: Any, key: str = "") -> Any:
    import torch

    if isinstance(value, Mapping):
        return {name: _as_tensors(part, name) for name, part in value.items()}
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in "biuf":
        return value
    tensor = torch.as_tensor(np.array(value))
    is_index = key in ("labels", "segmentation_masks") and value.dtype.kind in "iu"
    return tensor.permute(2, 0, 1) if key in _FRAMES else tensor.long() if is_index else tensor


def _like(sample: Any, example: dict[str, Any]) -> Any:
    if isinstance(sample, Mapping):
        return example
    return (
        (example["images"], example["labels"])
        if isinstance(sample, tuple | list)
        else example["images"]
    )
