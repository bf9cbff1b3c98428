"""How scores `[rows, outputs]` give labels: classes through a noise channel, or numbers.

`derivatives` gives the log-likelihood's gradient in the scores, and the diagonal of its Fisher
information. `refit` learns the likelihood's own parameters, and gives the factor that
the held-out scores suggest for the prior's spreads: labels that are easy to predict expect large
weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from instil.methods.anchor.numerics import softmax


class Normal(NamedTuple):
    mean: float
    spread: float


class Noise(NamedTuple):
    log_odds: Normal
    """The prior on the log-odds that a label is unrelated to its row."""
    unevenness: float
    """How far each class's log-odds of receiving such labels are from the common ones."""


class Calibration(NamedTuple):
    mix: np.ndarray
    bias: np.ndarray
    channel: "Classes"
    value: float
    """The log-likelihood plus the log-prior."""


FREEDOM = 3
"""Unevenness follows Student's t with these degrees: noise is mostly even, at times one-sided."""
BIAS_SPREAD = 0.3
"""How far, in logits, calibration expects to move a class."""
TEMPERATURE = Normal(1.0, 0.3)
"""The factor on a model's scores, while a channel is fitted to them."""
TYPICAL_SKILL, HIGHEST_SKILL = 0.3, 0.95
"""The Brier skill that the prior suits, and the most at which it widens, as 1 / (1 - skill)."""
LEAST_DISPERSION = 1e-6
"""Keeps the curvature finite where a formula is exact."""


@dataclass(frozen=True, eq=False)
class Classes:
    """Class k is recorded with probability `floors[k] + (1 - sum(floors)) * p[k]`.

    If the floors add up to more than 1, the labels are worse than chance.
    """

    labels: np.ndarray
    weights: np.ndarray
    floors: np.ndarray
    noise: Noise

    def recorded(self, scores: np.ndarray) -> np.ndarray:
        return self.floors + (1 - self.floors.sum()) * softmax(scores)

    def value(self, scores: np.ndarray) -> float:
        return self.weights @ np.log(self.recorded(scores)[np.arange(len(scores)), self.labels])

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p, rows = softmax(scores), np.arange(len(scores))
        kept = (1 - self.floors.sum()) * p
        share = kept / (self.floors + kept)
        gradient = -p
        gradient[rows, self.labels] += 1
        gradient *= (self.weights * share[rows, self.labels])[:, None]
        each = kept * share
        information = each * (1 - 2 * p) + p**2 * each.sum(1, keepdims=True)
        outputs = slice(-scores.shape[1], None)
        return gradient[:, outputs], (self.weights[:, None] * information.clip(0))[:, outputs]

    def refit(self, scores: np.ndarray, held_out: np.ndarray) -> tuple["Classes", float]:
        fitted = self.calibrate([held_out], [TEMPERATURE]).channel
        q, shares = fitted.recorded(held_out), self.weights / self.weights.sum()
        brier = shares @ ((q**2).sum(1) - 2 * q[np.arange(len(q)), self.labels] + 1)
        skill = 1 - brier / max(1 - (np.bincount(self.labels, shares) ** 2).sum(), 1e-9)
        return fitted, (1 - TYPICAL_SKILL) / (1 - np.clip(skill, 0, HIGHEST_SKILL))

    def calibrate(
        self, members: Sequence[np.ndarray], priors: list[Normal], bias_spread: float = BIAS_SPREAD
    ) -> Calibration:
        """Fit non-negative weights for the members' scores, with biases and the label noise."""
        from scipy.optimize import minimize

        (count, rows, outputs), classes = np.shape(members), len(self.floors)
        labels, weights, flat = self.labels, self.weights, np.reshape(members, (count, -1))
        biases = [Normal(0, bias_spread)] * outputs
        uneven = [Normal(0, self.noise.unevenness)] * classes
        means, spreads = np.array([*priors, *biases, self.noise.log_odds, *uneven]).T
        # With 100 degrees of freedom, the other priors are Gaussian but for their far tails.
        tails = np.repeat([100, FREEDOM], [len(means) - classes, classes])
        # Labels worse than chance name a class that the row is not, through the same channel.
        sign, offset = (-1 / (classes - 1), 1 / (classes - 1)) if self.floors.sum() > 1 else (1, 0)

        def unpack(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            mix, bias, noise = np.split(means + spreads * standard, [count, count + outputs])
            odds = np.exp((noise[0] + noise[1:]).clip(-20, 20)) / classes
            return mix, bias, odds / (1 + odds.sum())

        def loss(standard: np.ndarray) -> tuple[float, np.ndarray]:
            mix, bias, noise = unpack(standard)
            floors, p = offset + sign * noise, softmax((mix @ flat).reshape(rows, -1) + bias)
            own, kept = p[np.arange(rows), labels], 1 - floors.sum()
            recorded = floors[labels] + kept * own
            p[np.arange(rows), labels] -= 1
            of_scores = -p[:, -outputs:] * (weights * kept * own / recorded)[:, None]
            of_noise = sign * np.bincount(labels, weights / recorded, classes)
            of_noise -= sign * weights @ (own / recorded)
            of_odds = noise * (of_noise - noise @ of_noise)
            slope = np.r_[flat @ of_scores.ravel(), of_scores.sum(0), of_odds.sum(), of_odds]
            penalty = (tails + 1) / 2 @ np.log1p(standard**2 / tails)
            pull = (tails + 1) * standard / (tails + standard**2)
            return penalty - weights @ np.log(recorded), pull - spreads * slope

        bounds = [(-mean / spread, np.inf) for mean, spread in priors]
        bounds += [(-np.inf, np.inf)] * (len(means) - count)
        options = {"ftol": 1e-6, "maxiter": 40}
        found = minimize(loss, 0 * means, jac=True, bounds=bounds, options=options)
        mix, bias, noise = unpack(found.x)
        return Calibration(mix, bias, replace(self, floors=offset + sign * noise), -found.fun)


@dataclass(frozen=True, eq=False)
class Gaussian:
    labels: np.ndarray
    weights: np.ndarray
    dispersion: float

    def mean_and_variance(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance is in units of the dispersion."""
        return scores[:, 0], np.ones(len(scores))

    def value(self, scores: np.ndarray) -> float:
        return -self.weights @ (self.labels - scores[:, 0]) ** 2 / (2 * self.dispersion)

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = self.mean_and_variance(scores)
        precision = self.weights / self.dispersion
        return (precision * (self.labels - mean))[:, None], (precision * variance)[:, None]

    def refit(self, scores: np.ndarray, held_out: np.ndarray) -> tuple[Self, float]:
        (mean, variance), (other, _) = map(self.mean_and_variance, (scores, held_out))
        # A fitted residual is too small by the factor that a held-out one is too large by.
        squares = self.weights @ ((self.labels - mean) * (self.labels - other)).clip(0)
        dispersion = squares / (self.weights @ variance) + LEAST_DISPERSION
        # The scores of numbers already have the labels' scale, however predictable those are.
        return replace(self, dispersion=dispersion), 1.0


class Poisson(Gaussian):
    """The quasi-Poisson likelihood with a log link, whose means are unbiased for any labels."""

    def mean_and_variance(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.exp(scores[:, 0].clip(-30, 30))
        return mean, mean

    def value(self, scores: np.ndarray) -> float:
        mean, _ = self.mean_and_variance(scores)
        return self.weights @ (self.labels * scores[:, 0] - mean) / self.dispersion


Likelihood = TypeVar("Likelihood", Classes, Gaussian)
