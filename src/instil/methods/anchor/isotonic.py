"""Makes a tree monotone, by moving its leaves' values as little as it can."""

from typing import Any

import numpy as np

from instil.methods.anchor.directions import Signs

SWEEPS = 8


def monotone_leaves(tree: Any, values: np.ndarray, weights: np.ndarray, signs: Signs) -> np.ndarray:
    """Return monotone leaf values for a scikit-learn `tree_`. Arrays are `[nodes, outputs]`."""
    lower, upper, inputs = _neighbours(tree, ~signs.is_free.all(axis=0))
    for output, (may_rise, may_fall) in enumerate(zip(*signs.taken(inputs), strict=True)):
        less = np.concatenate([lower[~may_fall], upper[~may_rise]])
        more = np.concatenate([upper[~may_fall], lower[~may_rise]])
        values[:, output] = _isotonic(values[:, output], weights[:, output], less, more)
    return values


def _neighbours(tree: Any, is_directed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs of leaves that are adjacent along a monotone input, and that input."""
    left, right = tree.children_left, tree.children_right
    used, feature = np.unique(tree.feature.clip(0), return_inverse=True)
    ranks = np.unique(tree.threshold, return_inverse=True)[1].astype(np.int16)
    low = np.full((len(used), tree.node_count), -1, np.int16)
    high, nodes = np.full_like(low, tree.node_count), np.array([0])
    while len(nodes := nodes[left[nodes] >= 0]):
        for bounds in (low, high):
            bounds[:, left[nodes]] = bounds[:, right[nodes]] = bounds[:, nodes]
        high[feature[nodes], left[nodes]] = low[feature[nodes], right[nodes]] = ranks[nodes]
        nodes = np.concatenate([left[nodes], right[nodes]])
    leaves = np.flatnonzero(left < 0)
    is_below = high[:, leaves, None] <= low[:, None, leaves]
    apart = is_below.sum(axis=0, dtype=np.int16)
    lower, upper = np.nonzero((apart == 1) & (apart.T == 0))
    inputs = used[is_below[:, lower, upper].argmax(axis=0)]
    kept = is_directed[inputs]
    return leaves[lower[kept]], leaves[upper[kept]], inputs[kept]


def _isotonic(
    values: np.ndarray, weights: np.ndarray, less: np.ndarray, more: np.ndarray
) -> np.ndarray:
    """Approximate isotonic regression, so that `values[less] <= values[more]`.

    Pairs in the wrong order move toward their weighted mean. Averaging the monotone envelopes above
    and below the result then removes every remaining violation.
    """
    ends, size = np.concatenate([less, more]), len(values)
    shares = np.concatenate([-weights[more], weights[less]]) / np.tile(
        weights[less] + weights[more], 2
    )
    for _ in range(SWEEPS):
        if not (gaps := np.tile((values[less] - values[more]).clip(0), 2)).any():
            return values
        values = values + np.bincount(ends, gaps * shares, size) / np.bincount(
            ends, gaps > 0, size
        ).clip(1)
    above, below = values.copy(), values.copy()
    while (above[less] > above[more]).any() or (below[less] > below[more]).any():
        np.maximum.at(above, more, above[less])
        np.minimum.at(below, less, below[more])
    return (above + below) / 2
