"""Ranges of positions, end to end."""

import numpy as np


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """
    >>> spans(np.array([10, 0]), np.array([2, 3]))
    array([10, 11,  0,  1,  2])
    """
    return np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
