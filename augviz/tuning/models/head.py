"""A linear classifier on fixed features. Ridge regression needs no epochs and no seed."""

from typing import NamedTuple

import numpy as np
import scipy

_PENALTY = 0.1
"""For each feature, of unit variance."""
_SHARPNESS = 8
"""Makes logits of scores that run from about 0 to 1."""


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
        """`shares` are [N, classes], and `weights` say how much each row counts.

        Several `views` of each image count as one, so that repeating the images changes nothing.
        """
        weights = np.ones(len(features)) if weights is None else weights / weights.mean()
        centre, usual = (np.average(each, 0, weights) for each in (features, shares))
        spread = features.std(axis=0)
        spread += 0.1 * spread.mean() + 1e-6  # a unit that hardly ever fires must not be blown up
        root = np.sqrt(weights)[:, None]
        x, y = (root * (features - centre) / spread).astype(np.float32), root * (shares - usual)
        is_wide = x.shape[0] < x.shape[1]
        gram = (x @ x.T if is_wide else x.T @ x).astype(np.float64)
        gram[np.diag_indices_from(gram)] += _PENALTY * x.shape[1] * views
        solved = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), y if is_wide else x.T @ y)
        kernel = (x.T @ solved if is_wide else solved) / spread[:, None]
        return cls(_SHARPNESS * kernel, _SHARPNESS * (usual - centre @ kernel))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Logits."""
        return features @ self.kernel + self.bias
