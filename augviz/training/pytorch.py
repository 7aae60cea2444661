"""`TorchDataset`: a policy for PyTorch's DataLoader. It runs in the loader's own workers."""

import copy
import operator
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple, Self

import numpy as np

from augviz.data.annotations.boxes import box_format_named
from augviz.data.annotations.masks import IGNORED
from augviz.data.dataset import Dataset, example_of
from augviz.data.options import Options
from augviz.data.storage.files import UnreadableError
from augviz.engine.apply import check_policy
from augviz.engine.labels.spatial import MASKS
from augviz.engine.precompile import load_kernels_of
from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.policy.policy import changed, with_defaults
from augviz.training.epochs import Epochs
from augviz.training.holdout import held_out, listed_out
from augviz.training.samples.faults import augment_named
from augviz.training.samples.layout import image_in
from augviz.training.samples.mask_kinds import MaskSurvey
from augviz.training.samples.pil_images import Survey
from augviz.training.samples.reader import Read, SampleReader
from augviz.training.samples.rows import Job
from augviz.training.samples.tasks import check_task
from augviz.training.samples.tensors import padded_alike
from augviz.training.samples.value_ranges import SharedRange
from augviz.training.shared_memory import SharedIntegers
from augviz.training.sources import Sources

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
        dataset: The result of `open_dataset`, or any map-style dataset. A sample may be an image,
            a pair of an image and its class, mask or target, or a dict. An image is a PIL image,
            an [H, W, C] array or a [C, H, W] tensor. A sample's id is its `ids`, or else its
            index. Of an `open_dataset` result with splits, or a `Subset` of one, training takes
            the training split.
        policy: What to do. Images of mixed sizes need its `size`, unless they are for detection.
        seed: Fixes the draws. By default a fresh one, which follows `torch.manual_seed`.
        training: If false, only the fixed steps run. By default it is true, unless the dataset
            is a validation or test split.
        task: Turns each sample into the (image, target) pair that torchvision's models take. It is
            "classification", "detection", "instance_segmentation" or "segmentation".
        box_format: What the four numbers of a `bbox` or of `bboxes` mean: "xyxy", "xywh", "cxcywh"
            or "yxyx" in pixels, or Albumentations' "pascal_voc", "coco", "yolo" or
            "albumentations". By default `boxes` are "xyxy", and COCO's annotations are "xywh".
        value_range: Black and white of 16-bit and float images. By default (0, 65535) and (0, 1).
            The result of `open_dataset` knows its own.
        file_names: Adds the name of each image's file, at the end of a tuple or under this key.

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
        task: str | None = None,
        box_format: str | None = None,
        value_range: Sequence[float] | None = None,
        file_names: bool = False,
    ) -> None:
        import torch

        check_policy(policy)
        check_task(task)
        if not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
            raise DataError(
                "TorchDataset takes a dataset with a length, which can be indexed. In any other, "
                "call an augviz.Transform on each sample."
            )
        self._dataset, self._sources = dataset, (sources := Sources(dataset))
        sources.refuse_joining()
        self._known = sources.known(Options.of({"value_range": value_range}).value_range)
        self._policy, self._gives_names = sources.completed(policy), file_names
        form_of, format = Survey(dataset).form_of, box_format_named(box_format)
        self._reader, self._scale = (
            SampleReader(self._policy, True, form_of, task, format),
            SharedRange(),
        )
        self._masks = MaskSurvey(len(dataset))
        self._seed = int(torch.randint(2**53, ())) if seed is None else operator.index(seed)
        self._keys, self._is_part = sources.keys(), False
        training = not sources.is_held_out if training is None else bool(training)
        self._take(sources.selected(training), training)
        load_kernels_of(self._reader.policy, training)  # once, for all workers that are forked

    @property
    def indices(self) -> list[int]:
        """Each sample's index in the dataset that was given, to look up its class or weight."""
        return self._indices.tolist()

    @property
    def class_names(self) -> list[str]:
        """The name of each class number in its samples. It is empty if the dataset lists none."""
        return self._sources.class_names(self._reader.task)

    def split(self, validation: float | Sequence[int] | None = None) -> tuple[Self, Self]:
        """A training part, and a validation part that is not augmented. They share no sample.

        The parts are the same on every rank and in every run, whatever the seed is.

        Args:
            validation: The share of the samples to validate on, taken evenly from each class
                where the dataset lists its classes. Or the indices of those samples, as for one
                fold of a cross-validation. By default the dataset's own validation split is used,
                or 0.2 if it has none.
        """
        training, keys = self._indices, self._keys[self._indices]
        if validation is None and not self._is_part and (own := self._sources.validation_split()):
            return self._part(training, self._training), self._part(np.array(own), False)
        if validation is not None and np.ndim(validation):
            is_out = listed_out(keys, validation)
        else:
            share: Any = _USUAL_VALIDATION if validation is None else validation
            is_out = held_out(keys, self._sources.classes()[training], share)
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
        # PyTorch's wrappers only pass indices on, so their misuse can be noticed nowhere else.
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__") == "torch.utils.data.dataset":
            if self._training and caller.f_code.co_name == "random_split":
                raise DataError(
                    "random_split would augment the validation part too, and mix its images into "
                    "training. Use train, val = dataset.split(validation=0.2), or call "
                    "random_split first and give each part a TorchDataset of its own."
                )
            joined = [e for e in caller.f_locals.get("sequence", ()) if isinstance(e, TorchDataset)]
            if joined and joined[0] is self:  # a ConcatDataset is being made
                self._sources.refuse_joining(*(each._sources for each in joined))
        return len(self._indices)

    def __add__(self, other: Any) -> Any:
        return sys.modules["torch"].utils.data.ConcatDataset([self, other])

    def __getitem__(self, index: int) -> Any:
        """Alone, a sample is mixed with others at random. Several views come as a list."""
        batch = [read := self._read_alone(self._checked(index))]
        (epoch,) = self._epochs.visit([read.position])
        if partners := self._policy.partners * self._training:
            rng = np.random.default_rng([self._seed % 2**64, read.position, epoch])
            others = rng.integers(len(self._indices), size=partners).tolist()
            batch[:0] = map(self._readable_from, others)
        views = self._augmented(batch, [epoch] * len(batch))[partners :: partners + 1]
        return views if views[1:] else views[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """With several views, all samples of one come before those of the next."""
        indices = list(map(self._checked, indices))
        if self._policy.start_size:
            with suppress(UnreadableError):  # a file whose damage showed only as it was decoded
                return self._fetched(indices, is_lazy=True)
        return self._fetched(indices, is_lazy=False)

    def _fetched(self, indices: Sequence[int], is_lazy: bool) -> list[Any]:
        batch = [self._readable_from(index, is_lazy) for index in indices]
        if not self._training:  # a stand-in would count twice in a score
            pairs = zip(batch, indices, strict=True)
            batch = [read for read, index in pairs if read.position == index]
            batch = batch or [self._read_alone(indices[0])]
        return self._augmented(batch, self._epochs.visit([read.position for read in batch]))

    def _take(self, indices: np.ndarray, training: bool) -> None:
        self._indices, self._training, policy = indices, training, self._policy
        # Only a mix needs rows of classes. Metrics, and so validation, take the class itself.
        if not (policy.partners and training) and (policy.partners or self._reader.task):
            policy = changed(policy, num_classes=None)
        self._reader = self._reader._replace(policy=policy, training=training)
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
        count = len(self._indices)
        if not -count <= (index := operator.index(index)) < count:
            raise IndexError(
                f"There is no sample {index}: this TorchDataset has {count:,}. Its `indices` "
                f"say which of the dataset's {len(self._keys):,} those are."
            )
        return index % count

    def _augmented(self, batch: Sequence[_Read], epochs: Sequence[int]) -> list[Any]:
        def name_of(row: int) -> str:
            file, given = self._file_of(batch[row]), self._indices[batch[row].position]
            return f"{given} ({file})" if file else str(given)

        reads = list[Read]()
        for position, sample in batch:
            try:
                reads.append(self._read(int(self._indices[position]), sample))
            except DataError as error:
                raise DataError(f"Sample {name_of(len(reads))}: {error}") from None
        job = Job(self._reader.policy, self._seed, self._training, reads[0].value_range, True)
        done = augment_named(job, [read.example for read in reads], epochs, name_of)
        samples = padded_alike([read.rebuilt(row) for read, row in zip(cycle(reads), done)])
        return list(map(self._named, samples, cycle(batch))) if self._gives_names else samples

    def _read(self, index: int, sample: Any) -> Read:
        known = self._known[self._sources.place_of(index)]
        if self._reader.task or known.first_class is not None:
            known = known._replace(image_id=self._sources.image_id(index))
        read = self._reader.read(sample, known)
        is_open = MASKS in read.example and "mask_fill" in self._reader.policy.left_open
        if is_open and self._masks.has_many_classes(self._mask_at):
            policy = with_defaults(self._reader.policy, mask_fill=IGNORED)
            self._reader = self._reader._replace(policy=policy)
            read = self._reader.read(sample, known)
        self._scale.require(index, read.value_range)
        read.example.setdefault("ids", index)
        return read

    def _mask_at(self, index: int) -> np.ndarray:
        known = self._known[self._sources.place_of(index)]
        return self._reader._replace(task=None).read(self._dataset[index], known).example[MASKS]

    def _file_of(self, read: _Read) -> str:
        """Empty if neither the dataset nor a PIL image tells."""
        listed = self._sources.file_name(int(self._indices[read.position]))
        return listed or str(getattr(image_in(read.sample), "filename", None) or "")

    def _named(self, sample: Any, read: _Read) -> Any:
        if not (name := self._file_of(read)):
            raise DataError(
                f"Your {type(self._dataset).__name__} does not list its files. Have it return the "
                "name with each sample, since text passes through, and leave 'file_names' out."
            )
        if isinstance(sample, dict):
            return type(sample)(sample, file_names=name)
        return (*sample, name) if isinstance(sample, tuple) else (sample, name)

    def _read_alone(self, index: int) -> _Read:
        if (read := self._readable_from(index)).position != index and not self._training:
            given = int(self._indices[index])
            raise DataError(
                f"Cannot read {self._sources.file_name(given) or f'sample {given}'}. In evaluation "
                "no other image may stand in for it, and its batch has no other. Mend or remove it."
            )
        return read

    def _readable_from(self, first: int, is_lazy: bool = False) -> _Read:
        """The next file stands in for a damaged one, so that a batch keeps its size."""
        is_lost = self._is_lost.values  # shared, since each worker meets only some of the losses
        for step in range(count := len(self._indices)):
            index = (first + step) % count
            try:
                sample = _sample_of(self._dataset, int(self._indices[index]), is_lazy)
            except UnreadableError as error:
                is_lost[index] = True
                lost = set(self._numbers[is_lost > 0].tolist())
                self._losses.judge(lost, int(self._numbers[index]), error)
            else:
                is_lost[index] = False
                return _Read(index, sample)
        raise DataError(f"None of the {self._dataset!r} can be read.")


def _sample_of(dataset: Any, index: int, is_lazy: bool) -> Any:
    while is_lazy and type(dataset) is sys.modules["torch"].utils.data.Subset:
        dataset, index = dataset.dataset, dataset.indices[index]
    return example_of(dataset, index, is_lazy) if type(dataset) is Dataset else dataset[index]
