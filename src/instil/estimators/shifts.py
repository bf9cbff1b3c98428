"""Tests which differences from a model's profile are both large and significant."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.stats import hypergeom, norm

from instil.estimators.measures import Key, Mean

FALSE_ALARMS = 0.02
"""The chance of any alarm on a fresh sample, which all the tests share."""
FALSE_VANISHINGS = 0.01
"""A further chance, for the categories that a fresh sample happens to lack."""
LEAST_EFFECT = 0.2
"""In standard deviations, or for shares Cohen's h: from 50% to 60%, or from none to 1%."""

_ONLY_WORSE = {"new categories": 1, "far cells": 1, "Brier score": 1, "large errors": 1}
_ONLY_WORSE |= {"accuracy": -1, "RMSE": 0}
"""The sign of a change that matters. One outlier can move the RMSE, so it is not tested."""


def clear_shifts(before: Mapping[Key, Mean], after: Mapping[Key, Mean]) -> dict[Key, float]:
    """Return the size of each shift. All columns, rules and scores share `FALSE_ALARMS` equally."""
    keys = [key for key in before if key in after]
    tests = Counter(key.subject or key.measure for key in keys)
    found, vanished = {}, _vanished(before, after)
    for key in keys:
        old, new = before[key], after[key]
        effect = _effect(old, new)
        if key.measure in _ONLY_WORSE and effect * _ONLY_WORSE[key.measure] <= 0:
            continue
        level = FALSE_ALARMS / len(tests) / tests[key.subject or key.measure]
        if key in vanished or (abs(effect) >= LEAST_EFFECT and _chance(old, new) < level):
            found[key] = abs(effect)
    return found


def _vanished(before: Mapping[Key, Mean], after: Mapping[Key, Mean]) -> set[Key]:
    """Return the absent categories that are too common to be absent by chance."""
    keys = [key for key in before if key.measure == "category" and key in after]
    old, new = (np.array([means[key].rows for key in keys]) for means in (before, after))
    held = np.round(old * [before[key].value for key in keys])
    chances = np.exp(hypergeom.logpmf(0, old + new, held, new))
    order = np.argsort(chances, kind="stable")
    sure = order[np.cumsum(chances[order]) < FALSE_VANISHINGS]
    return {keys[at] for at in sure if not after[keys[at]].value}


def _effect(old: Mean, new: Mean) -> float:
    if old.spread is None or new.spread is None:
        first, second = (math.asin(math.sqrt(min(each.value, 1))) for each in (old, new))
        return 2 * (second - first)
    # Use the wider spread, so that a few outliers cannot cause a shift.
    return (new.value - old.value) / (max(old.spread, new.spread) or math.inf)


def _chance(old: Mean, new: Mean) -> float:
    """Return a two-sided p-value.

    Proportions get Fisher's exact test, which is conservative for a mean probability.
    """
    if old.spread is not None:
        return float(2 * norm.sf(abs(_effect(old, new)) / math.sqrt(1 / old.rows + 1 / new.rows)))
    was, now = (round(each.value * each.rows) for each in (old, new))
    shape = old.rows + new.rows, was + now, new.rows
    tail = hypergeom.cdf(now, *shape) if new.value < old.value else hypergeom.sf(now - 1, *shape)
    return float(2 * tail)
