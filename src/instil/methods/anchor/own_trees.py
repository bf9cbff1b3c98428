"""Other libraries' trees as plain arrays. Unlike Anchor's, they take categories and NaN."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from instil.methods.anchor.numerics import Array


class Tree(NamedTuple):
    """One tree, by node. The root is first, and a leaf has negative children."""

    inputs: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    """`[nodes, 2]`: for a cell up to the threshold, and for one above it."""
    missing_right: np.ndarray
    values: np.ndarray
    """`[nodes, outputs]`."""
    left_codes: Mapping[int, Collection[int]]
    """For each node that splits by category, the codes that go to its first child."""


@dataclass(frozen=True, eq=False)
class OwnTrees:
    """All nodes in one list. A leaf is its own child, so every row takes equally many steps."""

    roots: np.ndarray
    """`[rounds, trees in a round]`. Boosting grows a tree for each class in each round."""
    inputs: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    offsets: np.ndarray
    """Where each node's `sides` start."""
    sides: np.ndarray
    """Whether a cell goes right at any threshold: a missing one, then a number or each category."""
    values: np.ndarray
    depth: np.ndarray

    @classmethod
    def of(cls, rounds: list[list[Tree]], counts: np.ndarray) -> "OwnTrees":
        """Join the trees. `counts` has each input's number of categories, or 0 for numbers."""
        trees = [tree for each in rounds for tree in each]
        starts = np.cumsum([0, *(len(tree.inputs) for tree in trees)])
        # All splits of numbers share the first four sides.
        sides, parts = [False, False, True, False], []
        for start, tree in zip(starts, trees, strict=False):
            is_leaf = tree.children[:, 0] < 0
            inputs = np.where(is_leaf, 0, tree.inputs).astype(int)
            thresholds = np.where(is_leaf, np.inf, tree.thresholds)
            offsets = 2 * (tree.missing_right.astype(bool) & ~is_leaf)
            if not counts[inputs[[*tree.left_codes]]].all():
                raise ValueError("Numbers are read as categories.")
            is_of_categories = ~is_leaf & (counts[inputs] > 0)
            for node in np.flatnonzero(is_of_categories).tolist():
                codes = np.arange(counts[inputs[node]])
                left = tree.left_codes.get(node, codes[codes <= thresholds[node]])
                offsets[node], thresholds[node] = len(sides), np.inf
                sides += [bool(tree.missing_right[node]), *~np.isin(codes, [*left])]
            children = np.where(is_leaf[:, None], np.arange(len(inputs))[:, None], tree.children)
            values = np.where(is_leaf[:, None], tree.values, 0.0)
            parts.append((inputs, thresholds, start + children.ravel(), offsets, values))
        inputs, thresholds, children, offsets, values = map(
            np.concatenate, zip(*parts, strict=True)
        )
        depth, level, pairs = 0, starts[:-1], children.reshape(-1, 2)
        while (is_split := pairs[level, 0] != level).any():
            splits = level[is_split]
            depth, level = depth + 1, pairs[splits].ravel()
        # Padding, since a leaf may index the table with any category.
        table = np.array(sides + [False] * counts.max(initial=0))
        roots = starts[:-1].reshape(len(rounds), -1)
        return cls(roots, inputs, thresholds, children, offsets, table, values, np.array(depth))

    def stepper(self, inputs: Array, counts: np.ndarray, xp: Any = np) -> Callable[[Array], Array]:
        """Return a function that moves each row, along the last axis, to its next node."""
        own, cells = xp.asarray, inputs.reshape(-1)
        kinds = xp.where(xp.isnan(inputs), 0.0, xp.where(own(counts > 0), inputs + 1, 1.0))
        kinds = own(kinds, dtype=xp.int64).reshape(-1)
        starts = xp.arange(inputs.shape[0]) * inputs.shape[1]

        def step(nodes: Array) -> Array:
            at = starts + own(self.inputs)[nodes]
            is_right = own(self.sides)[own(self.offsets)[nodes] + kinds[at]]
            is_right = is_right | (cells[at] > own(self.thresholds)[nodes])
            return own(self.children)[2 * nodes + own(is_right, dtype=xp.int64)]

        return step

    def predict(self, inputs: Array, counts: np.ndarray, xp: Any = np) -> Array:
        """Return the sum over the rounds, as `[rows, outputs]`."""
        step = self.stepper(inputs, counts, xp)
        nodes = xp.asarray(self.roots[:, :, None]) + 0 * xp.arange(inputs.shape[0])
        for _ in range(int(self.depth)):
            nodes = step(nodes)
        return xp.concatenate([*xp.sum(xp.asarray(self.values)[nodes], 0)], axis=1)


def single_leaf(outputs: int) -> Tree:
    """A tree that adds nothing."""
    zero = np.zeros(1)
    return Tree(zero, zero, np.full((1, 2), -1), zero, np.zeros((1, outputs)), {})
