"""Tree ensembles as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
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
    shares: np.ndarray
    """Of each node's training rows, the share that lies above its threshold."""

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
        rows = np.concatenate([[], *(tree.n_node_samples for tree, _ in trees)])
        shares = (rows[children[1::2]] / rows).astype(np.float32)
        return cls(starts[:-1], inputs, thresholds, children, values, depth, shares)

    @cached_property
    def means(self) -> np.ndarray:
        """`[nodes, outputs]`: the mean of the leaves below each node."""
        means, above = self.values, self.shares[:, None].astype(float)
        for _ in range(int(self.depth)):
            means = (1 - above) * means[self.children[::2]] + above * means[self.children[1::2]]
        return means

    def contributions(self, inputs: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        """`[rows, inputs]`: how far the splits on each input move the sum from its mean.

        `pulls` is `[rows, outputs]`, and weighs the outputs for each row.
        """
        starts, found = np.arange(len(inputs)) * inputs.shape[1], np.zeros(inputs.size)
        nodes = self.roots[:, None] + 0 * starts
        for _ in range(int(self.depth)):
            cells = starts + self.inputs[nodes]
            below = self.children[2 * nodes + (inputs.ravel()[cells] > self.thresholds[nodes])]
            moves = np.einsum("tro,ro->tr", self.means[below] - self.means[nodes], pulls)
            found += np.bincount(cells.ravel(), moves.ravel(), len(found))
            nodes = below
        return found.reshape(inputs.shape)

    def predict(self, inputs: Array, xp: Any = np) -> Array:
        """`[rows, outputs]`: the sum over the trees."""
        own, cells = xp.asarray, inputs.reshape(-1)
        starts = xp.arange(inputs.shape[0]) * inputs.shape[1]
        nodes = own(self.roots)[:, None] + 0 * starts
        for _ in range(int(self.depth)):
            above = cells[starts + own(self.inputs)[nodes]] > own(self.thresholds)[nodes]
            nodes = own(self.children)[2 * nodes + own(above, dtype=xp.int64)]
        return xp.sum(own(self.values)[nodes], 0)
