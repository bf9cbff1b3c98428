"""Thresholds with as few digits as the data allows."""

import numpy as np

_MOST_DIGITS = 17


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each pair, the shortest decimal from `low` up to but short of `high`.

    >>> roundest(np.array([3.0, 1.9, 29.97, -0.4]), np.array([4.0, 3.0, 30.02, 0.5])).tolist()
    [3.0, 2.0, 30.0, 0.0]
    """
    found, pending = low.astype(float), np.arange(len(low))
    digits = -np.ceil(np.log10(np.maximum(np.abs(low), np.abs(high)).clip(1e-250)))
    for _ in range(_MOST_DIGITS):
        # Whole powers of ten are exact, so dividing by one gives the double nearest the decimal.
        up, down = (10.0 ** (sign * digits[pending]).clip(0) for sign in (1, -1))
        middle = (low[pending] / 2 + high[pending] / 2) * up / down
        for rounded in (np.floor(middle), np.ceil(middle), np.round(middle))[::-1]:
            tried = rounded * down / up + 0.0
            fits = (low[pending] <= tried) & (tried < high[pending]) & (digits[pending] < np.inf)
            found[pending[fits]], digits[pending[fits]] = tried[fits], np.inf
        if not len(pending := pending[digits[pending] < np.inf]):
            break
        digits += 1
    return found


def cuts(cells: np.ndarray, most: int) -> np.ndarray:
    """Return up to `most` sorted thresholds t, whose tests `cell > t` split the cells evenly."""
    known = np.sort(cells[~np.isnan(cells)])
    if len(knots := np.unique(known)) > most + 1:
        knots = np.unique(known[np.linspace(0, len(known) - 1, most + 1).astype(int)])
    return roundest(knots[:-1], knots[1:])
