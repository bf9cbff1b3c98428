from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.model_selection import train_test_split
from support import TWO_BOXES, two_boxes

from instil import Theory
from instil.data.splits import StratifiedFolds, folds, stratified_holdout

_, SAMPLE = Theory.parse(TWO_BOXES).bind_rows(*two_boxes(120))


def test_the_holdout_is_scikit_learns():
    ((training, held_out),) = folds(SAMPLE, stratified_holdout, 0)
    expected = train_test_split(range(120), test_size=1 / 3, random_state=0, stratify=SAMPLE.labels)
    assert [training.tolist(), held_out.tolist()] == expected


@pytest.mark.parametrize("splitter", [stratified_holdout, StratifiedFolds()])
@given(seed=st.integers(0, 10**6))
def test_no_group_is_parted_and_no_row_is_lost(splitter, seed):
    groups = np.random.default_rng(seed).integers(-30, 30, 120)
    for training, held_out in folds(replace(SAMPLE, groups=groups), splitter, seed):
        assert len(held_out)
        assert not set(groups[training]) & set(groups[held_out])
        assert sorted([*training, *held_out]) == list(range(120))


def test_each_labelled_row_is_held_out_once_and_no_other():
    sample = replace(SAMPLE, labels=np.where(np.arange(120) < 100, SAMPLE.labels, -1))
    held_out = [split.held_out for split in folds(sample, StratifiedFolds(), 0)]
    assert sorted(np.concatenate(held_out)) == list(range(100))
    assert np.ptp([sample.labels[rows].sum() for rows in held_out]) <= 1
