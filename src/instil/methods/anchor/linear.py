"""Fits a Bayesian generalised linear model, and the spreads of its prior with it."""

from typing import NamedTuple

import numpy as np

from instil.methods.anchor.likelihoods import Likelihood
from instil.methods.anchor.posterior import Design, Posterior
from instil.methods.anchor.truncation import Truncation

ROUNDS, STEPS = 6, 5
"""Updates of the prior, and the most steps toward the mode after each."""
MORE_ROUNDS = 3
"""Further updates, where some weights have a known sign."""
TOLERANCE = 0.01
"""A step that promises less log-probability than this is not taken."""


class Level(NamedTuple):
    """A grouping of the weights, in which each group learns a factor on its prior variance."""

    groups: np.ndarray
    """For each weight, from 0, or -1 for none."""
    confidence: float
    """The pseudo-observations that hold a factor near 1. Fewer give the prior heavier tails."""


class Prior(NamedTuple):
    """Independent Gaussians on the weights."""

    means: np.ndarray
    spreads: np.ndarray
    levels: list[Level]
    """The first has all corrections to the rules in one group."""
    signs: np.ndarray
    """The sign that each weight must have, or 0. Its size is the strength of the `Truncation`."""

    def of_some(self, weights: np.ndarray) -> "Prior":
        levels = [Level(groups[weights], confidence) for groups, confidence in self.levels]
        return Prior(self.means[weights], self.spreads[weights], levels, self.signs[weights])


def fit_linear(
    design: Design, prior: Prior, likelihood: Likelihood, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Likelihood]:
    """Return the weights, the leave-one-group-out scores, and the fitted likelihood."""
    weights, variances = prior.means, prior.spreads**2
    scores, factors = design.scores(weights), np.ones((len(prior.levels), len(weights)))
    truncation = Truncation(prior.signs, prior.means, variances)
    for remaining in reversed(range(ROUNDS + MORE_ROUNDS * prior.signs.any())):
        means, narrowed = truncation.applied(prior.means, variances)
        posterior = Posterior(design, likelihood.derivatives(scores)[1], narrowed)
        weights = _mode(weights, means, narrowed, likelihood, posterior)
        if not remaining:
            weights = np.where(weights * prior.signs < 0, 0.0, weights)
        scores = design.scores(weights)
        gradient, _ = likelihood.derivatives(scores)
        if not remaining:
            break
        # How far the data determines each weight, from 0 to 1.
        remains = posterior.variances()
        determined = (1 - remains / variances).clip(0)
        truncation.update(weights, remains)
        # Until the last round, rows are held out as if each had the mean leverage, as in GCV.
        used = design.split((1 - remains / narrowed).clip(0))[1].sum(1)
        left = posterior.curvature.sum(0) * (1 - used / (groups[-1] + 1)).clip(0.05)
        likelihood, growth = likelihood.refit(scores, scores - gradient * used / left.clip(1e-9))

        # MacKay's update of each variance, pulled toward the one that was expected.
        for factor, (owners, confidence) in zip(factors, prior.levels, strict=True):
            expected = growth**2 if owners is prior.levels[0].groups else 1.0
            squares = np.bincount(owners + 1, (weights - prior.means) ** 2 * factor / variances)
            counts = np.bincount(owners + 1, determined)
            learned = (squares + confidence * expected) / (counts + confidence)
            factor[:] = np.where(owners < 0, 1, learned[owners + 1])
            variances = prior.spreads**2 * factors.prod(0)
    return weights, scores - posterior.influence(gradient, groups), likelihood


def _mode(
    weights: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    likelihood: Likelihood,
    posterior: Posterior,
) -> np.ndarray:
    """Find the posterior mode by conjugate gradients, preconditioned by the covariance.

    The directions follow Polak and Ribière.
    """
    design = posterior.design
    scores = design.scores(weights)
    direction, change, last_slope, last_gain = 0 * weights, 0 * scores, 0 * weights, np.inf

    def value(step: float) -> float:
        distance = weights + step * direction - means
        return likelihood.value(scores + step * change) - distance @ (distance / variances) / 2

    for _ in range(STEPS):
        slope = design.slope(likelihood.derivatives(scores)[0]) - (weights - means) / variances
        newton = posterior.times(slope)
        if (gain := newton @ slope) < TOLERANCE:
            break
        direction = newton + max(0, newton @ (slope - last_slope) / last_gain) * direction
        direction = direction if direction @ slope > 0 else newton
        change, last_slope, last_gain = design.scores(direction), slope, gain
        # The top of a parabola through the full step, shortened until it is an improvement.
        start, rise = value(0), direction @ slope
        step = np.clip(rise / max(2 * (start + rise - value(1)), 1e-9 * rise), 0.1, 2)
        while step > 1e-9 and not value(step) >= start:
            step /= 3
        weights, scores = weights + step * direction, scores + step * change
    return weights
