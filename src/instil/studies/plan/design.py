"""Which rows each repeat trains and tests on, and how far that makes the repeats overlap."""

from dataclasses import dataclass, replace

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import (
    TEST_SHARE,
    Split,
    StratifiedFolds,
    folds,
    periods,
    stratified_holdout,
)

_TRAINING_PARTS = 5
_TEST_PERIODS = 16
_FEW_SUBJECTS = 10
"""Chosen on simulated studies of 9 to 100 subjects."""


@dataclass(frozen=True, eq=False)
class Design:
    """How a study splits its rows.

    By default it tests on a random third of the rows or subjects.
    """

    pools: Split | None = None
    """The only rows that may train, and the only ones that may test."""
    listed: tuple[Split, ...] = ()
    """The splits of a user's splitter."""
    words: str = "a third of the rows are for testing"
    notes: tuple[str, ...] = ()

    def split(self, sample: Sample, repeat: int, seed: int, pair_seed: int | None) -> Split:
        """The split of one repeat. Two repeats share each `pair_seed`; None means a fixed split."""
        if self.listed:
            return self.listed[repeat]
        if self.pools is None:
            thirds = StratifiedFolds(round(1 / TEST_SHARE), enough_rows=1, most_rows=len(sample))
            return folds(sample, thirds if sample.has_subjects else stratified_holdout, seed)[0]
        if pair_seed is None:
            return self.pools
        # Testing every repeat on the same rows would hide the sampling error of those rows. A
        # random half varies around the whole as much as the whole does around the true score, so
        # the two repeats of a pair test on complementary halves.
        training, test = self.pools
        kept = _parts(sample.take(training), _TRAINING_PARTS, seed)[0].training
        tested = sample.take(test)
        if tested.times is not None and not tested.has_subjects:
            # Rows that are close in time are correlated, so they stay in the same half.
            blocks = periods(tested.times, _TEST_PERIODS)
            tested = replace(tested, groups=blocks) if blocks.max() >= 5 else tested
        return Split(training[kept], test[_parts(tested, 2, pair_seed)[repeat % 2].held_out])

    def test_to_train(self, sample: Sample, first: Split) -> float:
        """The term that the overlap of fresh splits adds to 1/J in the variance of their mean."""
        if self.pools is not None:
            return 1.0
        ratio = np.mean([len(test) / len(train) for train, test in self.listed or [first]])
        if self.listed or sample.groups is None or not sample.has_subjects:
            return float(ratio)
        # With few subjects, each one affects training as well as testing, which adds variance.
        # Subjects of unequal size count as fewer.
        sizes = np.unique(sample.groups, return_counts=True)[1]
        few = _FEW_SUBJECTS * (sizes @ sizes) / sizes.sum() ** 2
        return float(TEST_SHARE / (1 - TEST_SHARE) + few)


def _parts(sample: Sample, count: int, seed: int) -> list[Split]:
    return folds(sample, StratifiedFolds(count, most_rows=len(sample)), seed)
