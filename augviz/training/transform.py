"""`Transform`: a policy for one sample, in place of torchvision's or Albumentations'."""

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
from augviz.training.ranks import OwnRank
from augviz.training.samples.faults import reason_of
from augviz.training.samples.pil_images import own_form
from augviz.training.samples.reader import Known, SampleReader
from augviz.training.samples.rows import Job, augment_rows
from augviz.training.samples.tasks import check_task


class Transform:
    """Augments one sample with each call, as the `transform` or `transforms` of a dataset.

    Call it as torchvision's transforms are called, as in `transform(image)` or
    `transform(image, target)`, and it returns tensors with the image as [C, H, W]. Call it with
    keywords as Albumentations' are, as in `transform(image=image, mask=mask)`, and it returns a
    dict of NumPy arrays. It takes the samples that `TorchDataset` takes. Each call gets new draws,
    in any worker and on any rank.

    Args:
        policy: What to do. It cannot mix images, since each comes alone.
        seed: With `torch.manual_seed`, which seeds a loader's workers, it fixes the draws. By
            default a fresh one, which follows `torch.manual_seed` too.
        training: If false, only the fixed steps run.
        task: As in `TorchDataset`.
        box_format: As in `TorchDataset`.
        value_range: Black and white of 16-bit and float images. By default (0, 65535) and (0, 1).
        to_tensor: Whether results are tensors or NumPy arrays. By default the call decides.

    Raises:
        DataError: A sample is not as above, or the policy mixes images.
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
        self._known = Known(Options.of({"value_range": value_range}).value_range)
        self._seed = _fresh_seed() if seed is None else operator.index(seed)
        self._to_tensor, self._calls = to_tensor, _Calls()

    def __call__(self, *parts: Any, **named: Any) -> Any:
        """With several `views` in the policy, it returns a list of results."""
        if bool(parts) == bool(named):
            raise DataError(
                "Give a sample either by position, as in transform(image, target), or by name, "
                "as in transform(image=image, mask=mask)."
            )
        sample = named or (parts if parts[1:] else parts[0])
        to_tensor = not named if self._to_tensor is None else self._to_tensor
        reader, (stream, number) = self._reader, self._calls.following()
        example, value_range, rebuilt = reader.read(sample, self._known, to_tensor)
        job = Job(reader.policy, self._seed, reader.training, value_range)
        try:
            views = list(map(rebuilt, augment_rows(job, [example | {"ids": number}], [stream])))
        except DataError as error:
            raise DataError(reason_of(error)) from None
        return views if views[1:] else views[0]

    def __repr__(self) -> str:
        return f"Transform({self._reader.policy!r}, training={self._reader.training})"


class _Calls:
    """Each worker and rank counts its calls in a stream of its own, which serves as the epoch."""

    def __init__(self) -> None:
        self._rank, self._made_in = OwnRank(), os.getpid()
        self._streams: dict[Any, tuple[int, Iterator[int]]] = {}

    def following(self) -> tuple[int, int]:
        """The stream, and the number of this call in it."""
        worker = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", lambda: None)()
        # A loader gives each worker of each pass another seed.
        name = self._rank().number, worker and worker.seed
        if (key := (os.getpid(), name)) not in self._streams:
            # Nothing but chance tells the processes of another kind of pool apart.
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
