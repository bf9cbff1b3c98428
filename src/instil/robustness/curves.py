"""The metric against the level, with a 95% band."""

from dataclasses import dataclass

import numpy as np

from instil.robustness.grids import Grid
from instil.robustness.inference import estimate_mean


@dataclass(frozen=True, eq=False)
class Curve:
    levels: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def curves(grid: Grid, test_to_train: float) -> dict[str, Curve]:
    """Each method's curve through the runs that finished, from the clean ones at level 0."""
    levels, values = grid.levels, grid.degraded
    # A user's degradation may have its own meaning for level 0.
    if levels[0] > 0:
        levels, values = np.append(0, levels), np.hstack([grid.clean[:, None], values])
    by_method = {}
    for method, by_level in zip(grid.methods, values, strict=True):
        points = [estimate_mean(runs[~np.isnan(runs)], test_to_train) for runs in by_level]
        mean, low, high = np.transpose([(point.value, *point.interval) for point in points])
        by_method[method] = Curve(levels, mean, low, high)
    return by_method
