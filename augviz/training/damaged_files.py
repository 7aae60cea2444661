"""Skip an occasional damaged file, but stop if so many are lost that training would suffer."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

from augviz.data.dataset import Dataset
from augviz.data.storage.files import UnreadableError
from augviz.errors import DataError

STOPPED = "Stopped, as too many files cannot be read"
_FEW, _MOST_SHARE = 5, 0.01


class DamagedFiles:
    """Counts the files that cannot be read, and stops training if there are too many."""

    def __init__(self, dataset: object, numbers: Sequence[int]) -> None:
        """`numbers` are the indices of the examples that are trained on."""
        self._labels = [-1] * (max(numbers, default=0) + 1)
        self._names, self._count = [""], len(numbers)
        if isinstance(dataset, Dataset):
            self._labels, self._names = dataset.labels, dataset.class_names
        self._in_class = Counter(self._labels[number] for number in numbers)
        self._lost = defaultdict[int, set[int]](set)

    def note(self, epoch: int, number: int, error: UnreadableError) -> None:
        self._lost[epoch].add(number)
        self.warn_or_stop(self._lost[epoch], number, error)

    def warn_or_stop(self, lost: set[int], number: int, error: UnreadableError) -> None:
        """Warn of the damaged example `number`, or raise `DataError` if too many are `lost`.

        Too many means more than a few files that are also over 1% of the dataset or over half of a
        class. Losing a whole class is too many, however small the class is.
        """
        whole = self._in_class[label := self._labels[number]]
        alike = sum(self._labels[each] == label for each in list(lost))
        if len(lost) > max(_FEW, _MOST_SHARE * self._count) or len(lost) == self._count:
            share = f"{len(lost):,} of {self._count:,} so far in this epoch"
        elif label >= 0 and (alike > max(_FEW, whole / 2) or alike == whole > 1):
            share = f"{alike:,} of the {whole:,} of the class {self._names[label]}"
        else:
            return warnings.warn(str(error), stacklevel=1)
        raise DataError(f"{STOPPED}: {share}. The last was {error.name}: {error.reason}.")
