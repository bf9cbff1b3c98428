"""Sums over a graph's edges, for all the nodes of a level and all rows of a batch at once."""

from itertools import pairwise
from typing import Any

import numpy as np

_PADDING = 64
"""In a level of at most this many edges, all nodes are padded to one width and share a step."""


class Sweep:
    """Adds to each target its sources' values, each times its edge's factor, level by level.

    The steps are many and small, and NumPy takes a fifth of torch's time for one.
    """

    def __init__(self, targets: np.ndarray, sources: np.ndarray, levels: np.ndarray) -> None:
        """Plan the steps. Each argument has one entry per edge."""
        counts = np.bincount(targets)[targets]
        widths = np.ceil(np.log2(counts.clip(1))).astype(int)
        sizes = np.bincount(levels)[levels]
        order = np.lexsort((targets, widths * (sizes > _PADDING), levels))
        keys = np.stack([levels, widths * (sizes > _PADDING)])[:, order]
        ends = [0, *(1 + np.flatnonzero(np.diff(keys).any(axis=0))), len(order)]
        self._steps: list[tuple[np.ndarray | slice, np.ndarray, slice]] = []
        places, start = [np.zeros(0, int)], 0
        for edges in (order[low:high] for low, high in pairwise(ends) if high > low):
            nodes, firsts, own = np.unique(targets[edges], return_index=True, return_counts=True)
            ranks = np.arange(own.max())[:, None]
            # A padded place has -1, and so takes the last factor, which adds nothing.
            padded = np.where(ranks < own, edges[(firsts + ranks).clip(max=len(edges) - 1)], -1)
            is_run = nodes[-1] - nodes[0] < len(nodes)
            where = slice(int(nodes[0]), int(nodes[-1]) + 1) if is_run else nodes
            self._steps.append((where, sources[padded], slice(start, start := start + padded.size)))
            places.append(padded.ravel())
        self.edges = np.concatenate(places)
        """The edge of each of the factors that `run` takes, or -1."""

    def run(self, values: np.ndarray, factors: np.ndarray) -> None:
        for nodes, sources, own in self._steps:
            terms = values.take(sources, 0)
            terms *= factors[own].reshape(terms.shape)
            values[nodes] += terms[0] + terms[1] if len(terms) == 2 else terms.sum(0)

    def run_in_logs(self, values: np.ndarray, factors: np.ndarray, add: np.ufunc) -> None:
        """Like `run`, but in logarithms, and it replaces the targets' values."""
        for nodes, sources, own in self._steps:
            terms = values.take(sources, 0)
            values[nodes] = add.reduce(terms + factors[own].reshape(terms.shape))


def summing(groups: np.ndarray, count: int = 0) -> Any:
    """A sparse matrix that adds up the rows of each group."""
    from scipy.sparse import csr_array

    shape = max(count, groups.max(initial=-1) + 1), len(groups)
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape)
