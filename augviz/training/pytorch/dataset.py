"""`TorchDataset`: run a policy in the workers of PyTorch's `DataLoader`."""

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
from augviz.data.dataset import Dataset, example_of, refuse_both_parts
from augviz.data.holdout import for_validation
from augviz.data.options import Options
from augviz.data.storage.files import UnreadableError
from augviz.engine.apply import check_policy
from augviz.engine.labels.spatial import MASKS
from augviz.engine.precompile import load_kernels_of
from augviz.errors import DataError, shorten
from augviz.policy import Policy
from augviz.policy.policy import changed, with_defaults
from augviz.training.pytorch.epochs import EpochCounter
from augviz.training.pytorch.samples.faults import augment_named
from augviz.training.pytorch.samples.mask_kinds import MaskSurvey
from augviz.training.pytorch.samples.pil_images import ImageSurvey
from augviz.training.pytorch.samples.reader import ParsedSample, SampleReader
from augviz.training.pytorch.samples.rows import BatchSettings
from augviz.training.pytorch.samples.structure import image_in
from augviz.training.pytorch.samples.tasks import check_task
from augviz.training.pytorch.samples.tensors import padded_alike
from augviz.training.pytorch.samples.value_ranges import SharedRange
from augviz.training.pytorch.shared_memory import SharedIntegers
from augviz.training.pytorch.sources import SampleSources


class _Read(NamedTuple):
    position: int
    sample: Any


class TorchDataset:
    """Wraps a dataset for PyTorch's `DataLoader`, and augments each batch in the loader's workers.

    Give it your dataset without a transform. A sample gets new random draws each time that it is
    fetched, in any worker and on any rank. `split(validation=0.2)` returns a training part and a
    validation part, and `set_epoch(epoch)` lets you resume a run.

    Args:
        dataset: The result of `open_dataset`, or any dataset that has a length and can be indexed.
            A sample may be an image, a dict, or a pair of an image and its class, mask or target.
            An image may be a PIL image, an [H, W, C] array or a [C, H, W] tensor. A sample's id is
            its `ids` value, or else its index. If an `open_dataset` result or a `Subset` of one has
            several splits, training uses the training split.
        policy: The augmentation policy. If the images differ in size, it must have a `size`, unless
            they are for detection.
        seed: Makes the augmentation repeatable. By default a new seed is chosen, which follows
            `torch.manual_seed`.
        training: If false, only the fixed steps run, such as resizing and normalising. By default
            it is true, unless the dataset is a validation or test split.
        task: Turns every sample into the (image, target) pair that torchvision's models take. It is
            "classification", "detection", "instance_segmentation" or "segmentation". Without a
            task, samples keep the structure that they came in.
        box_format: What the four numbers of a `bbox` or of `bboxes` mean: "xyxy", "xywh", "cxcywh"
            or "yxyx" in pixels, or Albumentations' "pascal_voc", "coco", "yolo" or
            "albumentations". By default, `boxes` are read as "xyxy" and COCO's annotations as
            "xywh".
        value_range: The values that mean black and white. The default is (0, 65535) for 16-bit
            images and (0, 1) for float images. An `open_dataset` result knows its own range.
        file_names: Adds each image's file name, at the end of a tuple or under the key `file_names`
            of a dict.

    Returns:
        Samples of tensors, which a `DataLoader` batches without a `collate_fn`. A batch's images
            are [B, C, H, W], and uint8 stays uint8 unless the policy has `normalize` or
            `output_range`. For classification, the targets are class numbers [B], or class shares
            [B, num_classes] while the policy mixes images. For segmentation, they are int64 masks
            [B, H, W]. For detection, they are a list of B dicts, each with `boxes` [N, 4] as left,
            top, right and bottom in pixels, and `labels` [N] that count from 1. Instance
            segmentation adds `masks` [N, H, W] to each dict. Only detection images that keep
            different sizes need a `collate_fn`.

    Raises:
        DataError: A sample is not of a form that is described above, or the policy cannot move its
            labels with the image.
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
        refuse_both_parts(dataset)
        if not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
            raise DataError(
                "TorchDataset takes a dataset with a length, which can be indexed. In any other, "
                "call an augviz.Transform on each sample."
            )
        self._dataset, self._sources = dataset, (sources := SampleSources(dataset))
        sources.refuse_joining()
        self._known = sources.known(Options.of({"value_range": value_range}).value_range)
        self._policy, self._gives_names = sources.completed(policy), file_names
        form_of, format = ImageSurvey(dataset).form_of, box_format_named(box_format)
        self._reader = SampleReader(self._policy, True, form_of, task, format)
        self._scale = SharedRange()
        self._masks = MaskSurvey(len(dataset))
        self._seed = int(torch.randint(2**53, ())) if seed is None else operator.index(seed)
        self._keys, self._is_part = sources.keys(), False
        training = not sources.is_held_out if training is None else bool(training)
        self._take(sources.selected(training), training)
        # Load them once here, so that forked workers inherit them.
        load_kernels_of(self._reader.policy, training)

    @property
    def indices(self) -> list[int]:
        """Each sample's index in the wrapped dataset, for looking up its class or its weight."""
        return self._indices.tolist()

    @property
    def class_names(self) -> list[str]:
        """The class names, indexed by label. Empty if the dataset lists none."""
        return self._sources.class_names(self._reader.task)

    def split(self, validation: float | Sequence[int] | None = None) -> tuple[Self, Self]:
        """Split the samples into a training part and a validation part that is not augmented.

        No sample is in both parts. They are the same on every rank and in every run, whatever the
        seed is.

        Args:
            validation: The share of the samples to validate on, such as 0.2. It is taken evenly
                from each class if the dataset lists its classes. You can also give the indices of
                those samples, as for one fold of a cross-validation. By default the dataset's own
                validation split is used, or 0.2 if it has none.

        Returns:
            The pair (training part, validation part). Each is a `TorchDataset`.
        """
        training, keys = self._indices, self._keys[self._indices]
        if validation is None and not self._is_part and (own := self._sources.validation_split()):
            return self._part(training, self._training), self._part(np.array(own), False)
        is_out = for_validation(keys, self._sources.classes()[training], validation)
        return self._part(training[~is_out], self._training), self._part(training[is_out], False)

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that decides each sample's draws, for example to resume a run.

        Call this before each epoch. The first fetch of a sample then gets that epoch's draws, and
        any further fetch gets new ones.
        """
        try:
            number = operator.index(epoch)
        except TypeError:
            number = -1
        if not 0 <= number < 2**62:
            raise DataError(f"'epoch' must be a whole number from 0; got {shorten(epoch)}.")
        self._epochs.start(number)

    def __len__(self) -> int:
        # PyTorch's wrappers only pass indices on, so this is the only place to notice their misuse.
        caller = sys._getframe(1)
        if caller.f_globals.get("__name__") == "torch.utils.data.dataset":
            if self._training and caller.f_code.co_name == "random_split":
                raise DataError(
                    "random_split would augment the validation part too, and mix its images into "
                    "training. Use train, val = dataset.split(validation=0.2), or call "
                    "random_split first and give each part a TorchDataset of its own."
                )
            joined = [e for e in caller.f_locals.get("sequence", ()) if isinstance(e, TorchDataset)]
            if joined and joined[0] is self:  # A ConcatDataset is being made.
                self._sources.refuse_joining(*(each._sources for each in joined))
        return len(self._indices)

    def __add__(self, other: Any) -> Any:
        return sys.modules["torch"].utils.data.ConcatDataset([self, other])

    def __getitem__(self, index: int) -> Any:
        """Fetch one sample, with random partners if the policy mixes. Several views form a list."""
        batch = [read := self._read_alone(self._checked(index))]
        (epoch,) = self._epochs.visit([read.position])
        if partners := self._policy.partners * self._training:
            rng = np.random.default_rng([self._seed % 2**64, read.position, epoch])
            others = rng.integers(len(self._indices), size=partners).tolist()
            batch[:0] = map(self._readable_from, others)
        views = self._augmented(batch, [epoch] * len(batch))[partners :: partners + 1]
        return views if views[1:] else views[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """Fetch a batch. With several views, the samples are ordered view by view."""
        indices = list(map(self._checked, indices))
        if self._policy.start_size:
            with suppress(UnreadableError):  # A file's damage may show only when it is decoded.
                return self._fetched(indices, is_lazy=True)
        return self._fetched(indices, is_lazy=False)

    def _fetched(self, indices: Sequence[int], is_lazy: bool) -> list[Any]:
        batch = [self._readable_from(index, is_lazy) for index in indices]
        if not self._training:  # A stand-in for a damaged file would count twice in a score.
            pairs = zip(batch, indices, strict=True)
            batch = [read for read, index in pairs if read.position == index]
            batch = batch or [self._read_alone(indices[0])]
        return self._augmented(batch, self._epochs.visit([read.position for read in batch]))

    def _take(self, indices: np.ndarray, training: bool) -> None:
        self._indices, self._training, policy = indices, training, self._policy
        # Only mixing needs one-hot labels. Validation metrics take the class number itself.
        if not (policy.partners and training) and (policy.partners or self._reader.task):
            policy = changed(policy, num_classes=None)
        self._reader = self._reader._replace(policy=policy, training=training)
        self._epochs, self._is_lost = (
            EpochCounter(self._keys[indices]),
            SharedIntegers(len(indices)),
        )
        self._damaged_files, self._numbers = self._sources.damaged_files(indices)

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

        reads = list[ParsedSample]()
        for position, sample in batch:
            try:
                reads.append(self._read(int(self._indices[position]), sample))
            except DataError as error:
                raise DataError(f"Sample {name_of(len(reads))}: {error}") from None
        settings = BatchSettings(
            self._reader.policy, self._seed, self._training, reads[0].value_range, True
        )
        done = augment_named(settings, [read.example for read in reads], epochs, name_of)
        samples = padded_alike([read.rebuilt(row) for read, row in zip(cycle(reads), done)])
        return list(map(self._named, samples, cycle(batch))) if self._gives_names else samples

    def _read(self, index: int, sample: Any) -> ParsedSample:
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
        """The sample's file name, or "" if neither the dataset nor its PIL image knows it."""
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
                "no other image may stand in for it, and its batch has no other. "
                "Repair or remove it."
            )
        return read

    def _readable_from(self, first: int, is_lazy: bool = False) -> _Read:
        """Read a sample, or the next one if its file is damaged, so that a batch keeps its size."""
        # This is shared, since each worker meets only some of the damaged files.
        is_lost = self._is_lost.values
        for step in range(count := len(self._indices)):
            index = (first + step) % count
            try:
                sample = _sample_of(self._dataset, int(self._indices[index]), is_lazy)
            except UnreadableError as error:
                is_lost[index] = True
                lost = set(self._numbers[is_lost > 0].tolist())
                self._damaged_files.warn_or_stop(lost, int(self._numbers[index]), error)
            else:
                is_lost[index] = False
                return _Read(index, sample)
        raise DataError(f"None of the {self._dataset!r} can be read.")


def _sample_of(dataset: Any, index: int, is_lazy: bool) -> Any:
    while is_lazy and type(dataset) is sys.modules["torch"].utils.data.Subset:
        dataset, index = dataset.dataset, dataset.indices[index]
    return example_of(dataset, index, is_lazy) if type(dataset) is Dataset else dataset[index]
