"""Intervals and tests over repeats whose splits may overlap."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    """A value, its standard error, and the number of repeats behind it. NaN where unknown."""

    value: float
    error: float
    repeats: int

    @property
    def interval(self) -> tuple[float, float]:
        """Student's 95% interval."""
        margin = stdtrit(self.repeats - 1, 1 - SIGNIFICANCE / 2) * self.error
        return self.value - margin, self.value + margin

    @property
    def p_value(self) -> float:
        """The two-sided p-value of the hypothesis that the true value is 0."""
        if self.error <= 1e-12 * abs(self.value):
            # On a small test set, all repeats can give the same value by chance. The t-test would
            # then give p = 0, so the sign test is used.
            return 2.0 ** (1 - self.repeats) if self.value else 1.0
        return 2 * stdtr(self.repeats - 1, -abs(self.value) / self.error)


def estimate_mean(values: np.ndarray, test_to_train: float) -> Estimate:
    """The mean of J repeats, with Nadeau and Bengio's variance (1/J + n_test/n_train)·s²."""
    repeats = len(values)
    mean = values.mean() if repeats else math.nan
    variance = values.var(ddof=1) * (1 / repeats + test_to_train) if repeats > 1 else math.nan
    return Estimate(mean, math.sqrt(variance), repeats)


def estimate_from_means(
    statistic: Callable[[np.ndarray], np.ndarray], values: np.ndarray, test_to_train: float
) -> Estimate:
    """Estimate a function of the means of `values` over their first axis, the repeats.

    Its s² is that of the jackknife's pseudo-values. `statistic` must broadcast over a first axis.
    """
    repeats = len(values)
    value = float(statistic(values.mean(axis=0))) if repeats else math.nan
    if repeats < 2:
        return Estimate(value, math.nan, repeats)
    without_each = statistic((values.sum(axis=0) - values) / (repeats - 1))
    pseudo_values = repeats * value - (repeats - 1) * without_each
    return Estimate(value, estimate_mean(pseudo_values, test_to_train).error, repeats)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for making all these tests at once. NaN is no test, and stays NaN.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03]))
    array([0.06,  nan, 0.03, 0.06])
    """
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
    return adjusted.clip(max=1)
