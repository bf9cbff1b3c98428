"""Small functions on arrays. Those that take `xp` run on NumPy, or on torch for an export."""

from typing import Any

import numpy as np

Array = Any


def sigmoid(x: Array, xp: Any = np) -> Array:
    return 1 / (1 + xp.exp(-xp.clip(x, -50.0, 50.0)))


def softmax(scores: Array, xp: Any = np) -> Array:
    """Apply softmax over axis 1. Two classes share one score: the log-odds of the second."""
    if scores.shape[1] == 1:
        return sigmoid(xp.concatenate([-scores, scores], axis=1), xp)
    odds = xp.exp(scores - xp.amax(scores, 1)[:, None])
    return odds / xp.sum(odds, 1)[:, None]


def squash(z: Array, limit: float, xp: Any = np) -> Array:
    """Squash `z` smoothly to within `limit`, changing little near 0. NaN becomes 0."""
    z = xp.clip(xp.where(xp.isnan(z), 0.0, z), -1e9, 1e9)
    return z / xp.sqrt(1 + (z / limit) ** 2)


def quantiles(cells: np.ndarray, weights: np.ndarray, levels: Any) -> np.ndarray:
    """Weighted quantiles of the known cells, or zeros if there is none."""
    known = np.flatnonzero(~np.isnan(cells))
    if not len(known):
        return np.zeros(np.shape(levels))
    order = known[np.argsort(cells[known])]
    mass = np.cumsum(weights[order])
    places = np.searchsorted(mass, np.multiply(levels, mass[-1]))
    return cells[order[places]]


def centre_and_scale(cells: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return a centre and scale that are robust to outliers. A constant has scale 0."""
    low, median, high = quantiles(cells, weights, [0.16, 0.5, 0.84])
    if high > low:
        return median, high / 2 - low / 2
    distances = np.abs(cells - median)
    return median, float(quantiles(np.where(distances > 0, distances, np.nan), weights, 0.5))


def mean_and_spread(x: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted mean and standard deviation over the first axis."""
    shares = weights / weights.sum()
    mean = np.tensordot(shares, x, 1)
    return mean, np.sqrt(np.tensordot(shares, (x - mean) ** 2, 1))


def blocks(rows: int, width: int) -> list[slice]:
    """Split the rows into slices whose temporary arrays stay small."""
    # Blocks that fit the processor's cache are quickest, but each costs some calls.
    step = max(1, 300_000 // max(width, 1), min(1000, 2_000_000 // max(width, 1)))
    return [slice(start, start + step) for start in range(0, rows or 1, step)]
