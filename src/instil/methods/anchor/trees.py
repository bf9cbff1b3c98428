"""Tree ensembles as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from operator import getitem
from typing import Any

import numpy as np

from instil.methods.anchor.numerics import Array

_FIRST_STEPS, _LATER_STEPS = 8, 3
_FEW_WALKS, _WALKS_PER_BLOCK = 2000, 30_000
"""Sizes in pairs of a tree and a row, chosen so that a block stays in the processor's cache."""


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
        """Join scikit-learn's `tree_` objects, each given with the values of its nodes."""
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
        """Return the sum over the trees, as `[rows, outputs]`."""
        if xp is np and len(inputs) * len(self.roots) > _FEW_WALKS:
            rows = np.array_split(inputs, 1 + len(inputs) * len(self.roots) // _WALKS_PER_BLOCK)
            return np.concatenate([self.values.take(self._leaves(each), 0).sum(0) for each in rows])
        starts = xp.arange(inputs.shape[0]) * inputs.shape[1]
        nodes = xp.asarray(self.roots)[:, None] + 0 * starts
        nodes = self._descend(nodes, inputs.reshape(-1), starts, int(self.depth), xp)
        return xp.sum(xp.asarray(self.values)[nodes], 0)

    def _descend(self, nodes: Array, cells: Array, starts: Array, steps: int, xp: Any) -> Array:
        """Move each node `steps` levels down. `starts` is where its row begins in `cells`."""
        own = xp.asarray
        inputs, thresholds, children = map(own, (self.inputs, self.thresholds, self.children))
        # NumPy's take is quicker than its indexing.
        take: Any = np.ndarray.take if xp is np else getitem
        for _ in range(steps):
            above = take(cells, starts + take(inputs, nodes)) > take(thresholds, nodes)
            nodes = take(children, nodes + nodes + own(above, dtype=xp.int64))
        return nodes

    def _leaves(self, inputs: np.ndarray) -> np.ndarray:
        """Return the leaves as `[trees, rows]`, dropping finished paths along the way."""
        cells, leaves = inputs.ravel(), self.roots.repeat(len(inputs))
        starts = np.tile(np.arange(len(inputs)) * inputs.shape[1], len(self.roots))
        going, nodes, steps = np.arange(len(leaves)), leaves, min(_FIRST_STEPS, int(self.depth))
        while len(going):
            leaves[going] = nodes = self._descend(nodes, cells, starts, steps, np)
            kept = np.flatnonzero(self.children.take(nodes + nodes) != nodes)
            going, nodes, starts, steps = going[kept], nodes[kept], starts[kept], _LATER_STEPS
        return leaves.reshape(len(self.roots), len(inputs))
