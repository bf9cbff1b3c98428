"""Synthetic rows that test whether an estimator's arrays predict as the estimator does."""

import numpy as np

from instil.methods.anchor.own_trees import OwnTrees
from instil.methods.anchor.stored_model import LARGEST, Reading

_ROWS = 2000
_MISSING_SHARE = 0.1


def probes(trees: OwnTrees, reading: Reading) -> np.ndarray:
    """Return inputs `[rows, inputs]` that lie on or just above the thresholds along tree paths."""
    random, counts = np.random.default_rng(0), reading.counts
    shape, rows = (_ROWS, len(counts)), np.arange(_ROWS)
    # Rows of many sizes, so that a linear model's probabilities are not all 0 or 1.
    cells = random.normal(size=shape) * 10 ** random.uniform(-3, 1, (_ROWS, 1))
    cells = np.where(counts > 0, random.integers(counts.clip(1), size=shape), cells)
    for at in np.unique(trees.inputs[is_split := np.isfinite(trees.thresholds)]):
        cells[:, at] = random.choice(trees.thresholds[is_split & (trees.inputs == at)], _ROWS)
    cells[random.random(shape) < _MISSING_SHARE / 2] = 0
    if len(reading.sources):
        cells[random.random(shape) < _MISSING_SHARE] = np.nan
    nodes = np.resize(random.permutation(trees.roots.ravel()), _ROWS)
    for _ in range(int(trees.depth)):
        at, edges = trees.inputs[nodes], trees.thresholds[nodes]
        edges = np.where(random.random(_ROWS) < 0.5, edges, np.nextafter(edges, np.inf))
        is_moved = np.isfinite(edges) & ~np.isnan(cells[rows, at])
        cells[rows[is_moved], at[is_moved]] = edges[is_moved]
        nodes = trees.stepper(cells, counts)(nodes)
    return cells.clip(-LARGEST, LARGEST)
