"""`Transform`: run a policy on one sample, as torchvision or Albumentations would."""

import operator
import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b
from itertools import count
from typing import Any

from augviz.data.annotations.boxes import box_format_named
from augviz.data.options import Options
from augviz.engine.apply import check_policy
from augviz.errors import DataError
from augviz.policy import Policy
from augviz.policy.policy import changed
from augviz.training.pytorch.ranks import ProcessRank
from augviz.training.pytorch.samples.faults import reason_of
from augviz.training.pytorch.samples.pil_images import own_form
from augviz.training.pytorch.samples.reader import SampleInfo, SampleReader
from augviz.training.pytorch.samples.rows import BatchSettings, augment_rows
from augviz.training.pytorch.samples.tasks import check_task


class Transform:
    """Augments one sample at a time, as the `transform` or `transforms` of a PyTorch dataset.

    Call it in torchvision's style, as in `transform(image)` or `transform(image, target)`, or in
    Albumentations' style, as in `transform(image=image, mask=mask)`. It takes the same samples as
    `TorchDataset`. Each call gets new random draws, in any worker and on any rank. `TorchDataset`
    is faster, so prefer it where you can wrap the dataset.

    Args:
        policy: The augmentation policy. It cannot mix images, since the transform sees only one at
            a time.
        seed: Makes the augmentation repeatable, together with `torch.manual_seed`, which seeds a
            loader's workers. By default a new seed is chosen, which also follows
            `torch.manual_seed`.
        training: If false, only the fixed steps run, such as resizing and normalising.
        task: Turns the sample into the (image, target) pair for that task, as in `TorchDataset`.
        box_format: What the four numbers of a `bbox` or of `bboxes` mean, as in `TorchDataset`.
        value_range: The values that mean black and white. The default is (0, 65535) for 16-bit
            images and (0, 1) for float images.
        to_tensor: True returns tensors, and false returns NumPy arrays. By default the style of the
            call decides.

    Returns:
        A call in torchvision's style returns tensors in the structure that it was given, with the
            image as [C, H, W]. A `DataLoader` stacks those images to [B, C, H, W]. A call with
            keywords returns a dict of NumPy arrays, with the image as [H, W, C].

    Raises:
        DataError: A sample is not of a form that `TorchDataset` takes, or the policy mixes images.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        seed: int | None = None,
        training: bool = True,
        task: str | None = None,
        box_format: str | None = None,
        value_range: Sequence[float] | None = None,
        to_tensor: bool | None = None,
    ) -> None:
        check_policy(policy)
        check_task(task)
        if training and policy.partners:
            raise DataError(
                "The policy mixes images, and a transform gets only one at a time. Use "
                "augviz.TorchDataset(dataset, policy), or switch the mixing steps off."
            )
        policy = changed(policy, num_classes=None) if policy.num_classes else policy
        needs_colour = bool(policy.normalize and len(policy.normalize.mean) == 3)
        form_of, format = partial(own_form, needs_colour), box_format_named(box_format)
        self._reader = SampleReader(policy, bool(training), form_of, task, format)
        self._known = SampleInfo(Options.of({"value_range": value_range}).value_range)
        self._seed = _fresh_seed() if seed is None else operator.index(seed)
        self._to_tensor, self._calls = to_tensor, _Calls()

    def __call__(self, *parts: Any, **named: Any) -> Any:
        """Augment one sample. If the policy has several `views`, the result is a list of them."""
        if bool(parts) == bool(named):
            raise DataError(
                "Give a sample either by position, as in transform(image, target), or by name, "
                "as in transform(image=image, mask=mask)."
            )
        sample = named or (parts if parts[1:] else parts[0])
        to_tensor = not named if self._to_tensor is None else self._to_tensor
        reader, (stream, number) = self._reader, self._calls.following()
        example, value_range, rebuilt = reader.read(sample, self._known, to_tensor)
        settings = BatchSettings(reader.policy, self._seed, reader.training, value_range)
        try:
            views = list(
                map(rebuilt, augment_rows(settings, [example | {"ids": number}], [stream]))
            )
        except DataError as error:
            raise DataError(reason_of(error)) from None
        return views if views[1:] else views[0]

    def __repr__(self) -> str:
        return f"Transform({self._reader.policy!r}, training={self._reader.training})"


class _Calls:
    """Numbers the calls. Each worker and rank has its own stream, whose id serves as the epoch."""

    def __init__(self) -> None:
        self._rank, self._made_in = ProcessRank(), os.getpid()
        self._streams: dict[Any, tuple[int, Iterator[int]]] = {}

    def following(self) -> tuple[int, int]:
        """Return this worker's stream id, and the number of this call in the stream."""
        worker = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", lambda: None)()
        # A loader gives each worker a new seed in each epoch.
        name = self._rank().number, worker and worker.seed
        if (key := (os.getpid(), name)) not in self._streams:
            # Processes of any other kind of pool have no identity, so they get a random one.
            salt = b"" if worker or os.getpid() == self._made_in else secrets.token_bytes()
            digest = blake2b(repr(name).encode() + salt, digest_size=7).digest()
            self._streams.setdefault(key, (int.from_bytes(digest), count()))
        stream, numbers = self._streams[key]
        return stream, next(numbers)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_streams": {}}


def _fresh_seed() -> int:
    torch = sys.modules.get("torch")
    return int(torch.randint(2**53, ())) if torch else secrets.randbits(53)
