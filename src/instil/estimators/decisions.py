"""From probabilities to a class, by a threshold or the costs of errors."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import softmax

from instil.data.target import Target
from instil.errors import InstilError, listed

type Threshold = float | Mapping[Hashable, float]
type Costs = Mapping[Hashable, float | Mapping[Hashable, float]]

NO_ANSWER = 2.0
"""A loss above that of every allowed class, and below that of a forbidden one."""
_ROUNDING = 1e-12


def cost_matrix(target: Target, threshold: Any, costs: Any) -> np.ndarray | None:
    """Return costs as `[true class, predicted class]`, or None to predict the likeliest class."""
    if threshold is not None and costs is not None:
        raise InstilError("Give a threshold or costs, not both. Costs set a threshold themselves.")
    if threshold is not None:
        return _of_threshold(target, threshold)
    return None if costs is None else _of_costs(target, costs)


def _of_threshold(target: Target, threshold: Any) -> np.ndarray:
    if target.outputs > 2:
        raise InstilError(f"A threshold is for two classes. For {target}, give costs instead.")
    label = None if target.yes is None else target.classes[target.yes]
    if isinstance(threshold, Mapping) and len(threshold) == 1:
        ((label, threshold),) = threshold.items()
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise InstilError(
            f"A threshold is one class's probability, above 0 and below 1, not {threshold!r}."
        )
    if label is None:
        named = " or ".join(f"{{{each!r}: {threshold}}}" for each in target.classes)
        raise InstilError(f"Say which class the threshold is for: {named}.")
    # A probability that equals the threshold reaches it, however it was rounded.
    least, code = float(threshold) - 100 * _ROUNDING, _code(target, label)
    matrix = np.zeros((2, 2))
    matrix[code, 1 - code], matrix[1 - code, code] = 1 - least, least
    return matrix


def _of_costs(target: Target, costs: Any) -> np.ndarray:
    if not isinstance(costs, Mapping):
        raise InstilError(
            f"costs is a dict from each true class to the cost of missing it, such as "
            f"{{{target.classes[1]!r}: 5}}, or to a dict of costs by the predicted class."
        )
    matrix = 1 - np.eye(target.outputs)
    for label, given in costs.items():
        true = _code(target, label)
        others = (each for code, each in enumerate(target.classes) if code != true)
        by_answer = given if isinstance(given, Mapping) else dict.fromkeys(others, given)
        for answer, cost in by_answer.items():
            if not (isinstance(cost, Real) and math.isfinite(cost) and float(cost) >= 0):
                raise InstilError(f"A cost must be finite and non-negative, not {cost!r}.")
            matrix[true, _code(target, answer)] = cost
    if not np.ptp(matrix, axis=1).any():
        raise InstilError("These costs make all predictions equal. Give some error a cost.")
    return matrix


def _code(target: Target, label: Any) -> int:
    try:
        if (code := int(target.codes([label])[0])) >= 0:
            return code
    except InstilError:
        pass
    raise InstilError(
        f"The threshold or the costs name {label!r}, but the classes are {listed(target.names)}."
    )


def probabilities(scores: Any, xp: Any = np) -> Any:
    odds = xp.exp(scores - xp.amax(scores, 1)[:, None])
    # A runtime's exponential may stop short of 0, and a forbidden class has exactly that.
    odds = xp.where(scores == -np.inf, 0.0, odds)
    return odds / xp.sum(odds, 1)[:, None]


def chosen_probability(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the probability of each row's chosen class, or 1 in regression."""
    return softmax(scores, axis=1)[np.arange(len(codes)), codes if scores.shape[1] > 1 else 0]


def losses(costs: np.ndarray, free: Any, final: Any, xp: Any = np) -> Any:
    """Return each prediction's expected cost, from the scores before and after constraints.

    A constraint forbids a prediction and not an outcome, so costs are weighted by the unconstrained
    probabilities. Among predictions that cost the same, the likeliest wins.
    """
    expected = probabilities(free, xp) @ xp.asarray(costs / costs.max())
    expected = expected - _ROUNDING * probabilities(final, xp)
    return xp.where((final > -np.inf) & (expected < NO_ANSWER), expected, NO_ANSWER + 1)


def decide(
    target: Target, costs: np.ndarray | None, free: np.ndarray, final: np.ndarray
) -> np.ndarray:
    """Return the predicted class codes or numbers."""
    return target.decide(final if costs is None else -losses(costs, free, final))
