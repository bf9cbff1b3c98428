"""Every split of rows, for testing and for tuning alike."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.data.target import UNLABELLED

TEST_SHARE = 1 / 3

Splitter = Callable[[np.ndarray, int], Iterable[tuple[np.ndarray, np.ndarray]]]
"""From each row's stratum and a seed, to the positions of training and held-out rows."""


class Split(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray


def folds(sample: Sample, splitter: Splitter, seed: int) -> list[Split]:
    """The splitter sees one row of each group, and the group's other rows follow that one."""
    if sample.groups is None:
        return [Split(*each) for each in splitter(sample.strata, seed)]
    # Numbered as they come, so that the groups' own numbers make no difference.
    group = pd.factorize(sample.groups)[0]
    _, first = np.unique(group, return_index=True)
    return [
        Split(*(np.flatnonzero(np.isin(group, side)) for side in each))
        for each in splitter(sample.strata[first], seed)
    ]


def stratified_holdout(strata: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """scikit-learn's, since the papers' splits are."""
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
