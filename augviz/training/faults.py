"""Say which sample of a loader's batch is at fault. It runs in the loader's helper."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from augviz.errors import DataError, SampleError, shorten
from augviz.policy import Policy
from augviz.training.feed.examples import Example
from augviz.training.rows import augment_rows


def augment_named(
    policy: Policy,
    examples: Sequence[Example],
    names: Sequence[str],
    seed: int,
    epochs: Sequence[int],
    training: bool,
    value_range: Any,
) -> list[Example]:
    """As `augment_rows`, but an error that one sample causes begins with its name."""

    def fault_of(row: int) -> str:
        try:
            augment_rows(policy, [examples[row]], seed, [epochs[row]], training, value_range)
        except DataError as error:
            return _reason(error)
        return ""

    for describe in (_keys_of, _form_of):
        _require_alike(examples, names, describe)
    try:
        return augment_rows(policy, examples, seed, epochs, training, value_range)
    except DataError as error:
        # Some checks see one sample at a time and others the whole batch, so each is tried alone.
        faults = [fault_of(row) for row in range(len(examples))]
        if not any(faults) or (all(faults) and faults[1:] and not isinstance(error, SampleError)):
            raise
        alike = [row for row, fault in enumerate(faults) if fault == _reason(error)]
        row = (alike or [row for row, fault in enumerate(faults) if fault])[0]
        raise DataError(f"Sample {names[row]}: {faults[row]}") from None


def _reason(error: DataError) -> str:
    return error.reason if isinstance(error, SampleError) else str(error)


def _require_alike(
    examples: Sequence[Example], names: Sequence[str], describe: Callable[[Example], str]
) -> None:
    described = list(map(describe, examples))
    usual = Counter(described).most_common(1)[0][0]
    for name, own in zip(names, described, strict=True):
        if own != usual:
            raise DataError(
                f"Sample {name} has {own}, and sample {names[described.index(usual)]} has "
                f"{usual}. Have the dataset return all its samples in one form."
            )


def _keys_of(example: Example) -> str:
    return "the keys " + ", ".join(sorted(map(shorten, example)))


def _form_of(example: Example) -> str:
    if (image := example.get("images")) is None:
        return "no image"
    channels = image.shape[2]
    values = "floats" if image.dtype.kind == "f" else image.dtype.name
    return f"an image with {channels} channel{'s' * (channels != 1)} of {values}"
