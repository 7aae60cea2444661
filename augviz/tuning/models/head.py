"""A linear classifier on frozen features, fitted by ridge regression without epochs or a seed."""

from typing import NamedTuple

import numpy as np
import scipy

_PENALTY = 0.1
"""The ridge penalty per feature, after the features are scaled to unit variance."""
_SHARPNESS = 8
"""The regression's outputs run from about 0 to 1. This factor turns them into logits."""


class Head(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray

    @classmethod
    def fitted(
        cls,
        features: np.ndarray,
        shares: np.ndarray,
        weights: np.ndarray | None = None,
        views: int = 1,
    ) -> "Head":
        """Fit a head to `features` [N, D] and to one-hot or soft labels, `shares` [N, classes].

        `weights` says how much each row counts. If the rows hold several `views` of each image, the
        penalty grows to match, so that merely repeating the images changes nothing.
        """
        weights = np.ones(len(features)) if weights is None else weights / weights.mean()
        centre, usual = (np.average(each, 0, weights) for each in (features, shares))
        spread = features.std(axis=0)
        spread += 0.1 * spread.mean() + 1e-6  # do not amplify a feature that is almost constant
        root = np.sqrt(weights)[:, None]
        x, y = (root * (features - centre) / spread).astype(np.float32), root * (shares - usual)
        is_wide = x.shape[0] < x.shape[1]
        gram = (x @ x.T if is_wide else x.T @ x).astype(np.float64)
        gram[np.diag_indices_from(gram)] += _PENALTY * x.shape[1] * views
        solved = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), y if is_wide else x.T @ y)
        kernel = (x.T @ solved if is_wide else solved) / spread[:, None]
        return cls(_SHARPNESS * kernel, _SHARPNESS * (usual - centre @ kernel))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return logits [N, classes]."""
        return features @ self.kernel + self.bias
