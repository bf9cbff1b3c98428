"""Weights of a known sign, by expectation propagation.

At the posterior mode such weights are often exactly 0, which leaves the model flat in a column that
is known to matter. The posterior mean is not 0. A strength, or push, between 0 and 1 interpolates
from the mode to the mean.
"""

import numpy as np

DAMPING = 0.7
_FARTHEST = 30.0


class Truncation:
    """For each weight, a Gaussian factor that stands in for cutting its prior off at 0."""

    def __init__(self, signs: np.ndarray, means: np.ndarray, variances: np.ndarray) -> None:
        self._at, self._signs = np.flatnonzero(signs), np.sign(signs[signs != 0])
        self._push = np.abs(signs[self._at])
        self._precision, self._shift = np.zeros((2, len(self._at)))
        self.update(means, variances, 1.0)

    def applied(self, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of the prior times the factors."""
        at, means, narrowed = self._at, means.copy(), variances.copy()
        narrowed[at] = 1 / (1 / variances[at] + self._precision)
        means[at] = narrowed[at] * (means[at] / variances[at] + self._shift)
        return means, narrowed

    def update(self, means: np.ndarray, variances: np.ndarray, step: float = DAMPING) -> None:
        """Update the factors from each weight's posterior mean and variance."""
        from scipy.special import erfcx

        means, variances = means[self._at], variances[self._at].clip(1e-300)
        # The cavity distribution: the posterior without the weight's own factor.
        precision = np.maximum(1 / variances - self._precision, 1e-6 / variances)
        shift, spread = means / variances - self._shift, self._push * precision**-0.5
        z = (self._signs * shift / precision / spread).clip(-_FARTHEST, 8)
        hazard = np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2))
        variance = (1 - hazard * (z + hazard)) / precision
        mean = np.where(z < 8, self._signs * (z + hazard) * spread, shift / precision)
        self._precision += step * (1 / variance - precision - self._precision)
        self._shift += step * (mean / variance - shift - self._shift)
