"""A threshold unit as counting rules, after Towell and Shavlik (1993)."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

TOLERANCE = 0.25
"""How far apart the weights of one cluster may lie."""
_MOST_SUMS = 20_000
_MOST_TESTS = 24


class Counting(NamedTuple):
    """Each antecedent that holds adds its cluster's mean weight, toward a threshold."""

    clusters: list[np.ndarray]
    """The places of their antecedents, heaviest cluster first."""
    means: np.ndarray
    threshold: float

    def totals(self, holds: np.ndarray) -> np.ndarray:
        """From Boolean `[antecedents, rows]`."""
        counts = [holds[cluster].sum(axis=0) for cluster in self.clusters]
        return self.means @ np.reshape(counts, (len(counts), holds.shape[1]))

    def alternatives(self) -> Iterator[tuple[int, ...]]:
        """Each least way to pass the threshold, as a count for each cluster."""
        if self.threshold < 0:
            yield (0,) * len(self.clusters)
            return
        for rest in product(*(range(len(each) + 1) for each in self.clusters[1:])):
            lacking = self.threshold - self.means[1:] @ rest
            counts = (max(0, int(lacking // self.means[0]) + 1), *rest) if self.clusters else ()
            if counts and counts[0] <= len(self.clusters[0]):
                lightest = self.means[np.flatnonzero(counts)[-1]]
                if self.means @ counts - lightest <= self.threshold:
                    yield counts


def clustered(weights: np.ndarray, threshold: float, tolerance: float = TOLERANCE) -> Counting:
    """Positive weights in clusters, less those too light to ever change the unit's state.

    >>> unit = clustered(np.array([6.2, 6.1, 6.0, 1.2, 1.2, 1.0, 1.0]), 10.9)
    >>> [cluster.tolist() for cluster in unit.clusters], list(unit.alternatives())
    ([[0, 1, 2]], [(2,)])
    """
    groups: list[list[int]] = []
    for place in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]:
        if not groups or weights[groups[-1][0]] - weights[place] > tolerance:
            groups.append([])
        groups[-1].append(place)
    means = np.array([weights[group].mean() for group in groups])
    kept = _needed([len(group) for group in groups], means, threshold)
    return Counting([np.sort(group) for group in groups[:kept]], means[:kept], threshold)


def _needed(sizes: Sequence[int], means: np.ndarray, threshold: float) -> int:
    """How many of the heaviest clusters settle the state, whatever the rest add."""
    sums = np.zeros(1)
    for kept, (size, mean) in enumerate(zip(sizes, means, strict=True)):
        rest = means[kept:] @ sizes[kept:]
        if not len(sums := sums[(sums <= threshold) & (sums + rest > threshold)]):
            return kept
        if len(sums) > _MOST_SUMS:
            break
        sums = np.add.outer(sums, mean * np.arange(size + 1)).ravel()
    return len(sizes)


def retrained(
    unit: Counting, holds: np.ndarray, state: np.ndarray, weights: np.ndarray
) -> tuple[Counting, float]:
    """With the threshold that best gives `state`, and the weight of the rows that it gets wrong."""
    totals = unit.totals(holds)
    levels, place = np.unique(totals.round(9), return_inverse=True)
    on, off = (np.bincount(place, weights * each, len(levels)) for each in (state, ~state))
    errors = off.sum() + np.append(0, np.cumsum(on - off))
    # Rows seldom reach every level, so its own threshold stands unless they speak against it.
    own = weights[(totals > unit.threshold) != state].sum()
    if own <= errors.min() + 1e-9:
        return unit, float(own)
    between = np.concatenate([[-1], (levels[:-1] + levels[1:]) / 2, [levels[-1] + 1e-6]])
    return unit._replace(threshold=float(between[errors.argmin()])), float(errors.min())


def forward_selection(
    tests: np.ndarray, net: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Ever more of the `[tests, rows]`, with the weights that best give the net input's sign."""
    # Far from the threshold, the size of the net input matters to nobody.
    reach = np.quantile(np.abs(net), 0.8)
    roots = np.sqrt(weights / weights.sum()).astype(np.float32)
    tests = (tests - (tests @ roots**2)[:, None]) * roots
    aim = net.clip(-reach, reach)
    aim = ((aim - aim @ roots**2) * roots).astype(np.float32)
    # What the chosen tests leave unexplained of each other test, and of the aim.
    sizes, overlaps = np.einsum("ij,ij->i", tests, tests), tests @ aim
    chosen: list[int] = []
    basis = np.empty((0, len(aim)), dtype=np.float32)
    for _ in range(_MOST_TESTS):
        merits = np.where(sizes > 1e-4, overlaps**2 / sizes.clip(1e-4), 0)
        if merits.max() <= 1e-4 * (aim @ aim):
            return
        chosen.append(int(merits.argmax()))
        fresh = tests[chosen[-1]] - basis @ tests[chosen[-1]] @ basis
        basis = np.vstack([basis, fresh / np.linalg.norm(fresh)])
        along = tests @ basis[-1]
        sizes, overlaps = sizes - along**2, overlaps - along * (basis[-1] @ aim)
        yield list(chosen), np.linalg.solve(basis @ tests[chosen].T, basis @ aim).astype(float)
