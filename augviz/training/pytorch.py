"""`TorchDataset`: a policy for PyTorch's DataLoader.

TensorFlow does not survive a fork, and would claim the GPU, so each loading process hands its
batches to a helper of its own.
"""

import copy
import operator
import os
import sys
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from augviz.data.files import UnreadableError
from augviz.data.options import Options
from augviz.engine.apply import check_policy
from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.training.epochs import Epochs
from augviz.training.faults import augment_named
from augviz.training.holdout import held_out
from augviz.training.rows import start_helper
from augviz.training.shared_memory import SharedIntegers
from augviz.training.sources import Sources
from augviz.training.torch_samples import SampleReader, file_name_in, like
from augviz.worker import Worker, WorkerEnded

_USUAL_VALIDATION = 0.2


class _Read(NamedTuple):
    position: int
    sample: Any


class TorchDataset:
    """A map-style dataset that augments each batch of a `DataLoader`, in its workers.

    Samples keep their structure, with tensors for arrays, and images as [C, H, W]. Each time that
    a sample is fetched, in any worker and on any rank, it gets new draws. `set_epoch(epoch)` names
    the epoch, to resume a run. `split(validation=0.2)` gives a training and a validation part.

    Args:
        dataset: The result of `open_dataset`, or any map-style dataset of images, (image, label)
            pairs or dicts with `apply`'s keys. An image is a PIL image, an [H, W, C] array or a
            [C, H, W] tensor. A sample's id is its `ids`, or else its index. Of an `open_dataset`
            result with splits, or a `Subset` of one, training takes the training split.
        policy: What to do. Images of mixed sizes need its `size`.
        seed: Fixes the draws. By default a fresh one, which follows `torch.manual_seed`.
        training: If false, only the fixed steps run. By default it is true, unless the dataset
            was opened with a validation or test `split`.
        value_range: Black and white of 16-bit and float images. By default (0, 65535) and (0, 1).
            The result of `open_dataset` knows its own.

    Raises:
        DataError: A sample is not as above, or the policy cannot carry its labels.
    """

    def __init__(
        self,
        dataset: Any,
        policy: Policy,
        *,
        seed: int | None = None,
        training: bool | None = None,
        value_range: Sequence[float] | None = None,
    ) -> None:
        import torch

        check_policy(policy)
        if not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
            raise DataError("TorchDataset takes a dataset with a length, which can be indexed.")
        self._dataset, self._sources = dataset, (sources := Sources(dataset))
        given_range = Options.of({"value_range": value_range}).value_range
        if sources.has_opened and given_range not in (None, sources.value_range):
            raise DataError(
                "The images of open_dataset already run from 0 to 255. To choose their black and "
                "white, give 'value_range' to open_dataset."
            )
        self._policy = sources.completed(policy)
        self._reader = SampleReader(dataset, given_range or sources.value_range)
        self._seed = int(torch.randint(2**53, ())) if seed is None else operator.index(seed)
        self._keys, self._is_part = sources.keys(), False
        training = not sources.is_held_out if training is None else bool(training)
        self._take(sources.selected(training), training)

    @property
    def indices(self) -> list[int]:
        """Each sample's index in the dataset that was given, to look up its class or weight."""
        return self._indices.tolist()

    def split(self, validation: float | None = None) -> tuple[Self, Self]:
        """A training part, and a validation part that is not augmented. They share no sample.

        The parts are the same on every rank and in every run, whatever the seed is.

        Args:
            validation: The share of the samples to validate on, taken evenly from each class
                where the dataset lists its classes. By default the dataset's own validation split
                is used, or 0.2 if it has none.
        """
        training = self._indices
        if validation is None and not self._is_part and (own := self._sources.validation_split()):
            return self._part(training, self._training), self._part(np.array(own), False)
        share = _USUAL_VALIDATION if validation is None else validation
        is_out = held_out(self._keys[training], self._sources.classes()[training], share)
        return self._part(training[~is_out], self._training), self._part(training[is_out], False)

    def set_epoch(self, epoch: int) -> None:
        """Each sample's next fetch draws for this epoch. Further fetches get draws of their own."""
        try:
            number = operator.index(epoch)
        except TypeError:
            number = -1
        if not 0 <= number < 2**62:
            raise DataError(f"'epoch' must be a whole number from 0; got {shorten(epoch)}.")
        self._epochs.start(number)

    def __len__(self) -> int:
        # The parts of a random_split only pass indices on, so it can be noticed nowhere else.
        caller = sys._getframe(1)
        called_by = caller.f_globals.get("__name__"), caller.f_code.co_name
        if self._training and called_by == ("torch.utils.data.dataset", "random_split"):
            raise DataError(
                "random_split would augment the validation part too, and mix its images into "
                "training. Use train, val = dataset.split(validation=0.2), or call random_split "
                "first and give each part a TorchDataset of its own."
            )
        return len(self._indices)

    def __getitem__(self, index: int) -> Any:
        """Alone, a sample is mixed with others at random. Several views come as a list."""
        read = self._readable_from(self._checked(index))
        (epoch,) = self._epochs.visit([read.position])
        partners = self._policy.partners * self._training
        names = [self._seed % 2**64, read.position, epoch]
        others = np.random.default_rng(names).integers(len(self), size=partners).tolist()
        batch = [*map(self._readable_from, others), read]
        views = self._augmented(batch, [epoch] * len(batch))[partners :: partners + 1]
        return views if views[1:] else views[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """With several views, all samples of one come before those of the next."""
        indices = list(map(self._checked, indices))
        batch = list(map(self._readable_from, indices))
        if not self._training:  # a stand-in would count twice in a score
            pairs = zip(batch, indices, strict=True)
            batch = [read for read, index in pairs if read.position == index] or batch[:1]
        return self._augmented(batch, self._epochs.visit([read.position for read in batch]))

    def _take(self, indices: np.ndarray, training: bool) -> None:
        self._indices, self._training = indices, training
        self._epochs, self._is_lost = Epochs(self._keys[indices]), SharedIntegers(len(indices))
        self._losses, self._numbers = self._sources.losses(indices)

    def _part(self, indices: np.ndarray, training: bool) -> Self:
        part = copy.copy(self)
        part._is_part = True
        part._take(indices, training)
        if (epoch := self._epochs.named) is not None:
            part.set_epoch(epoch)
        return part

    def _checked(self, index: int) -> int:
        if not -len(self) <= (index := operator.index(index)) < len(self):
            raise IndexError(
                f"There is no sample {index}: this TorchDataset has {len(self):,}. Its `indices` "
                f"say which of the dataset's {len(self._keys):,} those are."
            )
        return index % len(self)

    def _augmented(self, batch: Sequence[_Read], epochs: Sequence[int]) -> list[Any]:
        examples, names = [], []
        for index, sample in batch:
            given = int(self._indices[index])
            file = self._sources.file_name(given) or file_name_in(sample)
            names.append(f"{given} ({file})" if file else str(given))
            try:
                examples.append({"ids": given} | self._reader.example(sample))
            except DataError as error:
                raise DataError(f"Sample {names[-1]}: {error}") from None
        how = self._seed, epochs, self._training, self._reader.value_range(batch[0].sample)
        task = partial(augment_named, self._policy, examples, names, *how)
        return [like(batch[0].sample, each) for each in _HELPER.call(task)]

    def _readable_from(self, first: int) -> _Read:
        """The next file stands in for a damaged one, so that a batch keeps its size."""
        is_lost = self._is_lost.values  # shared, since each worker meets only some of the losses
        for step in range(len(self)):
            index = (first + step) % len(self)
            try:
                sample = self._dataset[int(self._indices[index])]
            except UnreadableError as error:
                is_lost[index] = True
                lost = set(self._numbers[is_lost > 0].tolist())
                self._losses.judge(lost, int(self._numbers[index]), error)
            else:
                is_lost[index] = False
                return _Read(index, sample)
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
