"""Finds rows that are copies of one another, as after oversampling.

A model that is tested on copies of its training rows is rewarded for memorising them. Rows that
are equal by chance are another matter: in a table of a few yes-or-no columns, new rows will be
equal to old ones too, and it is right to test on them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from instil.data.sample import Sample

MOST_COPIES = 10
"""The most rows per distinct row, on average, at which equal rows may still be copies."""
_MOST_EXPECTED = 0.1
_STANDARD_ERRORS = 4


def with_copies_grouped(sample: Sample) -> Sample:
    """Put the copies of each row into one group, so that no split separates them.

    Equal rows count as copies if independent columns would rarely give even one such row, and if
    there are clearly more of them than chance would give.

    Any existing groups must also be of equal rows, and stay whole. A sample with subjects is
    unchanged, since a row's copies share its subject.
    """
    if sample.has_subjects:
        return sample
    table = pd.DataFrame(sample.values)
    kinds, distinct = pd.factorize(pd.util.hash_pandas_object(table, index=False))
    if not len(distinct) < len(sample) <= MOST_COPIES * len(distinct):
        return sample
    log_expected = np.full(len(sample), np.log(len(sample)))
    for cells in sample.values.T:
        codes = pd.factorize(cells, use_na_sentinel=False)[0]
        log_expected += np.log(np.bincount(codes) / len(sample))[codes]
    is_unlikely = log_expected < np.log(_MOST_EXPECTED)
    repeats = is_unlikely.sum() - len(np.unique(kinds[is_unlikely]))
    by_chance = np.exp(log_expected[is_unlikely]).sum() / 2
    if repeats <= by_chance + _STANDARD_ERRORS * np.sqrt(by_chance):
        return sample
    own = np.arange(len(sample)) if sample.groups is None else sample.groups
    return replace(sample, groups=np.where(is_unlikely, -1 - kinds, own))
