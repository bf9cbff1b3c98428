"""Sample weights."""

from typing import Any

import numpy as np

from instil.data.copies import MOST_COPIES
from instil.errors import InstilError


def counted_rows(sample_weight: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to train on and their weights. Small integer weights repeat rows instead."""
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise InstilError(f"sample_weight has the shape {weights.shape}. Give one weight per row.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InstilError("Each sample weight must be finite and non-negative.")
    if not weights.any():
        raise InstilError("Every sample weight is zero. At least one must be above 0.")
    if (weights % 1 == 0).all() and weights.mean() <= MOST_COPIES:
        chosen = np.repeat(np.arange(rows), weights.astype(int))
        return chosen, np.ones(len(chosen))
    return np.flatnonzero(weights), weights[weights > 0]
