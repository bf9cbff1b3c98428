"""Whole simulated studies, each of which re-splits one table ten times.

Two nearest-centroid classifiers read a feature each. Where the features are equally telling, the
methods are equally good, though any one table favours one of them by luck.
"""

import numpy as np
import pandas as pd
import pytest
from robustness.made_up import ACCURACY

from instil.robustness.degradations import DEGRADATIONS
from instil.robustness.runs import RUN_COLUMNS
from instil.robustness.scores import score
from instil.robustness.verdict import verdict

TRAIN, TEST, REPEATS = 200, 100, 10
METHODS = ["plain", "rival"]
SIMULATED = ["drop", "noise", "flip"]
CONDITIONS = [("none", 0), *((n, level) for n in SIMULATED for level in DEGRADATIONS[n].levels)]


def simulate(rng, separations):
    """The runs of one study. All its repeats are degraded at once, for speed."""
    y = rng.choice([-1, 1], (TRAIN + TEST, 1))
    X = rng.normal(size=(len(y), 2)) + y * np.array(separations) / 2
    train, test = np.split(rng.random((REPEATS, len(y))).argsort(), [TRAIN], axis=1)
    rows = []
    for name, level in CONDITIONS:
        kept = train[:, round(level * TRAIN) :] if name == "drop" else train
        features, labels = X[kept], y[kept]
        if name == "noise":
            features = features + rng.normal(0, level, features.shape)
        if name == "flip":
            labels[:, : round(level * TRAIN)] *= -1
        low, high = (
            (features * side).sum(1, keepdims=True) / side.sum(1, keepdims=True).clip(1)
            for side in (labels < 0, labels > 0)
        )
        right = np.sign(abs(X[test] - low) - abs(X[test] - high)) == y[test]
        for (repeat, method), accuracy in np.ndenumerate(right.mean(axis=1)):
            rows.append(("table", name, level, METHODS[method], repeat, level, accuracy))
    return pd.DataFrame(rows, columns=[*RUN_COLUMNS, "accuracy"])


def share_called(studies, phrase, test_to_train=TEST / TRAIN):
    def headline(runs):
        scores = score(runs, ACCURACY, test_to_train)
        return verdict(runs, scores, ACCURACY, test_to_train).conclusions[0].headline

    return np.mean([phrase in headline(runs) for runs in studies])


@pytest.fixture(scope="module")
def equal_methods():
    rng = np.random.default_rng(0)
    return [simulate(rng, [1.5, 1.5]) for _ in range(200)]


@pytest.mark.parametrize("degradations", [["noise"], SIMULATED])
def test_equal_methods_are_seldom_called_different(degradations, equal_methods):
    studies = (runs[runs["degradation"].isin(["none", *degradations])] for runs in equal_methods)
    assert share_called(studies, "rival") < 0.1


def test_ignoring_the_overlap_would_often_call_them_different(equal_methods):
    assert share_called(equal_methods[:80], "rival", test_to_train=0) > 0.2


def test_a_better_method_is_found():
    rng = np.random.default_rng(1)
    studies = (simulate(rng, [1.5, 2.5]) for _ in range(40))
    assert share_called(studies, "rival does better than") > 0.8
