"""Every split of rows, for testing and for tuning alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.data.target import UNLABELLED

TEST_SHARE = 1 / 3
_TUNING_SHARE = 1 / 5

Splitter = Callable[[np.ndarray, int], Iterable[tuple[np.ndarray, np.ndarray]]]
"""A function from each row's stratum and a seed to pairs of training and held-out positions."""


class Split(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray


def folds(sample: Sample, splitter: Splitter, seed: int) -> list[Split]:
    """Split a sample, keeping groups whole. The splitter sees one row of each group."""
    if sample.groups is None:
        return [Split(*each) for each in splitter(sample.strata, seed)]
    # Numbered as they come, so that the groups' own numbers make no difference.
    group = pd.factorize(sample.groups)[0]
    order = np.arange(len(sample))
    if sample.has_subjects:
        # A subject counts as its rarest class, so that every side gets some of that class.
        _, stratum, sizes = np.unique(sample.strata, return_inverse=True, return_counts=True)
        order = np.lexsort([sample.strata, sizes[stratum], ~sample.labelled])
    first = order[np.unique(group[order], return_index=True)[1]]
    return [
        Split(*(np.flatnonzero(np.isin(group, side)) for side in each))
        for each in splitter(sample.strata[first], seed)
    ]


def tuning_folds(sample: Sample, splitter: Splitter, seed: int) -> list[Split]:
    """Return the splits for tuning. If the rows have times, the latest are held out."""
    if sample.times is not None:
        labelled = np.flatnonzero(sample.labelled)
        later = labelled[latest(sample.times[labelled], _TUNING_SHARE)]
        split = Split(np.flatnonzero(sample.times < sample.times[later].min(initial=np.inf)), later)
        if len((split := of_new_subjects(sample, split)).held_out):
            return [split]
    if sample.has_subjects and sample.groups is not None:
        # A degradation may leave a single subject, whose rows must then be split.
        is_alone = not np.ptp(sample.groups[sample.labelled])
        sample = replace(sample, groups=None) if is_alone else sample
    return folds(sample, splitter, seed)


def latest(times: np.ndarray, share: float) -> np.ndarray:
    """A mask of about this share of the rows, each of which is later than every other row."""
    start = np.sort(times)[int(len(times) * (1 - share))]
    return times >= start if start > times.min() else times > start


def periods(times: np.ndarray, count: int) -> np.ndarray:
    """Number up to `count` periods with about equally many rows. Equal times share a period."""
    earlier = np.searchsorted(np.sort(times), times)
    return np.unique(earlier * count // len(times), return_inverse=True)[1]


def of_new_subjects(sample: Sample, split: Split) -> Split:
    """Drop the held-out rows whose group also has training rows."""
    if sample.groups is None:
        return split
    is_seen = np.isin(sample.groups[split.held_out], sample.groups[split.training])
    return Split(split.training, split.held_out[~is_seen])


def stratified_holdout(strata: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Hold out a test set with scikit-learn's splitter, as the papers do."""
    from sklearn.model_selection import train_test_split

    rows = np.arange(len(strata), dtype=np.int32)
    return [train_test_split(rows, test_size=TEST_SHARE, random_state=seed, stratify=strata)]


@dataclass(frozen=True)
class StratifiedFolds:
    """Folds of the labelled rows. Unlabelled ones are always for training."""

    count: int = 5
    enough_rows: float = np.inf
    """The folds end as soon as this many rows have been held out."""
    most_rows: int = 2000
    """About the most that one fold holds out."""

    def __call__(self, strata: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        labelled = np.random.default_rng(seed).permutation(np.flatnonzero(strata != UNLABELLED))
        by_class = labelled[np.argsort(strata[labelled], kind="stable")]
        stride = min(len(by_class), max(self.count, len(by_class) // self.most_rows))
        for fold in range(stride):
            if fold * len(by_class) < self.enough_rows * stride:
                held = by_class[fold::stride]
                yield np.delete(np.arange(len(strata)), held), held
