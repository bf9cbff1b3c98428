"""Tree ensembles as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.methods.anchor.numerics import Array


@dataclass(frozen=True, eq=False)
class Trees:
    """All nodes in one list. A leaf is its own child, so every row takes equally many steps."""

    roots: np.ndarray
    inputs: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """At `2 * node` for an input up to the threshold, and at `2 * node + 1` for one above."""
    values: np.ndarray
    """`[nodes, outputs]`."""
    depth: np.ndarray

    @classmethod
    def of(cls, trees: list[tuple[Any, np.ndarray]], outputs: int) -> "Trees":
        """From scikit-learn's `tree_` objects, each with the values of its nodes."""
        starts = np.cumsum([0, *(tree.node_count for tree, _ in trees)])
        parts = [(np.zeros(0, int), np.zeros(0), np.zeros(0, int), np.zeros((0, outputs)))]
        for start, (tree, values) in zip(starts, trees, strict=False):
            children = np.column_stack([tree.children_left, tree.children_right])
            children = start + np.where(children < 0, np.arange(len(children))[:, None], children)
            parts.append((tree.feature.clip(0), tree.threshold, children.ravel(), values))
        inputs, thresholds, children, values = map(np.concatenate, zip(*parts, strict=True))
        depth = np.array(max((tree.max_depth for tree, _ in trees), default=0))
        return cls(starts[:-1], inputs, thresholds, children, values, depth)

    def predict(self, inputs: Array, xp: Any = np) -> Array:
        """`[rows, outputs]`: the sum over the trees."""
        own, cells = xp.asarray, inputs.reshape(-1)
        starts = xp.arange(inputs.shape[0]) * inputs.shape[1]
        nodes = own(self.roots)[:, None] + 0 * starts
        for _ in range(int(self.depth)):
            above = cells[starts + own(self.inputs)[nodes]] > own(self.thresholds)[nodes]
            nodes = own(self.children)[2 * nodes + own(above, dtype=xp.int64)]
        return xp.sum(own(self.values)[nodes], 0)
