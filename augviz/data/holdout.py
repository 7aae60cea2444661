"""Choose the samples to validate on, the same ones in every process and every run."""

from numbers import Real
from typing import Any

import numpy as np

from augviz.errors import DataError, shorten

_USUAL_SHARE = 0.2


def for_validation(keys: np.ndarray, classes: np.ndarray, validation: Any) -> np.ndarray:
    """Whether each sample is in the validation part, which is given as a share or as indices."""
    if np.ndim(validation):
        return _listed_out(keys, validation)
    return held_out(keys, classes, _USUAL_SHARE if validation is None else validation)


def held_out(keys: np.ndarray, classes: np.ndarray, share: float) -> np.ndarray:
    """Whether each sample is in the validation part, which gets `share` of every class.

    `keys` must be as good as random, as hashes are. Samples with the same key stay together.
    """
    if not isinstance(share, Real) or not 0 < share < 1:
        raise DataError(
            "'validation' must be a share between 0 and 1, such as 0.2, or a list of indices; "
            f"got {shorten(share)}."
        )
    distinct, first, slots = np.unique(keys, return_index=True, return_inverse=True)
    if (count := len(distinct)) < 2:
        raise DataError(f"A split needs at least two samples, and the dataset has {count}.")
    _, groups, sizes = np.unique(classes[first], return_inverse=True, return_counts=True)
    places = np.empty(count)
    places[np.argsort(groups, kind="stable")] = np.arange(count)
    quantiles = (places - (sizes.cumsum() - sizes)[groups] + 0.5) / sizes[groups]
    wanted = min(max(round(count * float(share)), 1), count - 1)
    return np.isin(slots, np.argsort(quantiles, kind="stable")[:wanted])


def _listed_out(keys: np.ndarray, indices: Any) -> np.ndarray:
    """Whether each sample is at one of these indices, or shares its key with a sample that is."""
    listed, count = np.asarray(indices), len(keys)
    is_sound = listed.ndim == 1 and listed.dtype.kind in "iu" and listed.size
    if not (is_sound and -count <= listed.min() and listed.max() < count):
        raise DataError(
            f"'validation' must be a share, or a list of indices below {count:,}; "
            f"got {shorten(indices)}."
        )
    if (is_out := np.isin(keys, keys[listed])).all():
        raise DataError("'validation' lists every sample, and leaves none for training.")
    return is_out
