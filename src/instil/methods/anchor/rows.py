"""The rows that a fit learns from."""

from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import periods
from instil.errors import InstilError

LEAST_PARTS, ROWS_FOR_PARTS = 4, 5000
"""A weighted row may be split into `LEAST_PARTS`, or more up to `ROWS_FOR_PARTS` rows in all."""
PERIODS = 12


class Rows(NamedTuple):
    """Labelled rows of positive weight, in the order of their groups, with copies merged."""

    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    """Each row's group, numbered from 0."""
    places: np.ndarray
    """For each of the sample's rows, its place among these, or -1."""
    periods: np.ndarray | None = None
    """Spans of time, which the trees hold out in place of groups. Counts up from 0."""

    @classmethod
    def of(cls, sample: Sample) -> "Rows":
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights.astype(float)
        used = np.flatnonzero(sample.labelled & (weights > 0))
        if not len(used):
            raise InstilError("No labelled row has a weight above 0. Check the sample weights.")
        values, labels, weights = sample.values[used], sample.labels[used], weights[used]
        ids = merged = np.arange(len(used))
        if sample.groups is not None:
            ids = _numbered(sample.groups[used])
            cells = np.column_stack([ids, labels, values]).astype(float, order="C")
            order = np.argsort(ids, kind="stable")
            merged = np.empty_like(ids)
            merged[order] = _numbered(cells.view(f"V{cells[0].nbytes}")[order, 0])
        first, weights = np.unique(merged, return_index=True)[1], np.bincount(merged, weights)
        counts = _observations(values[first], weights)
        weights *= counts.sum() / weights.sum()

        # A row that stands for several observations is split, to be held out a part at a time.
        parts = counts.astype(int).clip(max=max(LEAST_PARTS, ROWS_FOR_PARTS // len(counts)))
        rows: np.ndarray = np.repeat(first, parts)
        weights = np.repeat(weights / parts, parts)
        is_new = np.diff(ids[rows], prepend=-1) > 0
        spans = None
        if not sample.has_subjects:
            is_new |= np.repeat(parts > 1, parts)
            if sample.times is not None and np.ptp(times := sample.times[used][rows]):
                spans = periods(times, PERIODS)
        places = np.full(len(sample), -1)
        places[used] = (parts.cumsum() - parts)[merged]
        return cls(values[rows], labels[rows], weights, is_new.cumsum() - 1, places, spans)


def _numbered(keys: np.ndarray) -> np.ndarray:
    """Numbers the distinct keys in the order in which they first appear."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _observations(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How many independent observations each row stands for.

    A repeat of a row is no new observation, unless the columns have so few values that rows
    would coincide by chance, as in a table of counts.
    """
    if weights.max() <= 1:
        return np.ones(len(weights))
    chance = np.full(len(weights), weights.sum())
    for cells in values.T:
        codes = np.unique(cells, return_inverse=True)[1]
        # Count only the other rows, and not this row's own copies.
        chance *= (np.bincount(codes, weights)[codes] - weights) / weights.sum()
    return np.minimum(weights, 1 + chance).clip(1)
