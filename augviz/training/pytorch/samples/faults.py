"""Find the sample that made a batch fail, and name it in the error."""

from collections import Counter
from collections.abc import Callable, Sequence

from augviz.data.storage.files import UnreadableError
from augviz.errors import DataError, SampleError, shorten
from augviz.training.pytorch.samples.example import Example
from augviz.training.pytorch.samples.rows import BatchSettings, augment_rows


def augment_named(
    settings: BatchSettings,
    examples: Sequence[Example],
    epochs: Sequence[int],
    name_of: Callable[[int], str],
) -> list[Example]:
    """Call `augment_rows`. If one sample causes an error, the message begins with its name."""

    def fault_of(row: int) -> str:
        try:
            augment_rows(settings, [examples[row]], [epochs[row]])
        except DataError as error:
            return reason_of(error)
        return ""

    try:
        return augment_rows(settings, examples, epochs)
    except UnreadableError:
        raise
    except DataError as error:
        for describe in (_keys_of, _form_of):
            _require_alike(list(map(describe, examples)), name_of)
        # Errors about a whole batch name no row, so try each sample alone.
        faults = [fault_of(row) for row in range(len(examples))]
        if not any(faults) or (all(faults) and faults[1:] and not isinstance(error, SampleError)):
            raise
        alike = [row for row, fault in enumerate(faults) if fault == reason_of(error)]
        row = (alike or [row for row, fault in enumerate(faults) if fault])[0]
        raise DataError(f"Sample {name_of(row)}: {faults[row]}") from None


def reason_of(error: DataError) -> str:
    """The message without its row number, which means nothing to the user of a loader."""
    return error.reason if isinstance(error, SampleError) else str(error)


def _require_alike(described: list[str], name_of: Callable[[int], str]) -> None:
    usual = Counter(described).most_common(1)[0][0]
    for row, own in enumerate(described):
        if own != usual:
            raise DataError(
                f"Sample {name_of(row)} has {own}, and sample {name_of(described.index(usual))} "
                f"has {usual}. Have the dataset return all its samples in one form."
            ) from None


def _keys_of(example: Example) -> str:
    return "the keys " + ", ".join(sorted(map(shorten, example.keys() - {"ids"})))


def _form_of(example: Example) -> str:
    channels, dtype = example["images"].shape[2], example["images"].dtype
    values = "floats" if dtype.kind == "f" else dtype.name
    return f"an image with {channels} channel{'s' * (channels != 1)} of {values}"
