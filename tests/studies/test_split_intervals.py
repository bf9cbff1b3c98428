"""Simulated studies of two equally good methods, each of which reads a feature of its own.

Subjects, and spans of time, differ in how telling each feature is, so their rows share their luck.
Run this file to simulate many more studies, with a jumpy learner as well.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from instil import Theory
from instil.robustness.inference import estimate_mean
from instil.studies.plan.plan import seed_for
from instil.studies.plan.splitting import Splitting

# The rows, the rows that share their luck, and the options.
KINDS = {
    "rows": (300, 1, {}),
    "100 groups": (500, 5, {"groups": "unit"}),
    "30 groups": (300, 10, {"groups": "unit"}),
    "9 groups": (270, 30, {"groups": "unit"}),
    "time": (600, 10, {"time": "when"}),
    "100 test rows": (300, 1, {"test": 100}),
    "2,000 test rows": (2200, 1, {"test": 2000}),
    "KFold": (300, 1, {"split": KFold(8, shuffle=True)}),
    "GroupKFold": (300, 10, {"groups": "unit", "split": GroupKFold(8)}),
    "TimeSeriesSplit": (600, 10, {"split": TimeSeriesSplit(8)}),
}
THEORY, REPEATS = Theory.parse("class(1) :- a > 0."), 8


def centroid(x, y, new):
    return abs(new - x[y == 1].mean()) < abs(new - x[y == 0].mean())


def neighbour(x, y, new):
    order = np.argsort(x)
    return y[order][np.searchsorted((x[order][1:] + x[order][:-1]) / 2, new)]


def share_called_different(kind, studies, learner=centroid, draws_rows=True, seed=0):
    rows, size, options = KINDS[kind]
    rng, unit = np.random.default_rng(seed), np.arange(rows) // size
    y = rng.integers(2, size=rows)
    X = pd.DataFrame({"a": rng.normal(size=rows), "unit": unit, "when": np.arange(rows)})
    is_test = np.arange(rows) >= rows - options["test"] if "test" in options else None
    splitting = Splitting(X, y, options.get("groups"), options.get("time"), is_test)
    _, sample, design = splitting.design(*THEORY.bind_rows(X, y), options.get("split"), seed)
    splits = [
        design.split(sample, r, seed_for("split", seed, r), seed_for("test", seed, r // 2))
        for r in range(REPEATS)
    ]
    ratio, called = design.test_to_train(sample, splits[0]), 0
    if not draws_rows:
        splits = [(training, design.pools.held_out) for training, _ in splits]
    for _ in range(studies):
        telling = 0.75 + rng.normal(0, 0.5 * (size > 1), (2, unit[-1] + 1))[:, unit]
        features = rng.normal(size=(2, rows)) + (2 * y - 1) * telling
        scores = [[np.mean(learner(x[a], y[a], x[b]) == y[b]) for a, b in splits] for x in features]
        called += estimate_mean(np.subtract(*scores), ratio).p_value < 0.05
    return called / studies


@pytest.mark.parametrize("kind", KINDS)
def test_equal_methods_are_seldom_called_different(kind):
    assert share_called_different(kind, 400) < 0.1


def test_testing_every_repeat_on_the_same_rows_would_call_them_different():
    assert share_called_different("100 test rows", 100, draws_rows=False) > 0.3


if __name__ == "__main__":
    for kind in KINDS:
        shares = (
            np.mean([share_called_different(kind, 100, each, seed=seed) for seed in range(20)])
            for each in (centroid, neighbour)
        )
        print(kind, *(f"{share:.1%}" for share in shares), sep=" | ")
