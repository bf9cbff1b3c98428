import numpy as np
import pandas as pd
import pytest

from instil import Theory
from instil.robustness.degradations import Confuse, Missing, Outliers
from instil.robustness.wrong_rules import WrongRules

X = pd.DataFrame({"x": np.linspace(-1, 1, 200), "n": np.arange(200) % 5, "kind": [*"uv"] * 100})
Y = np.repeat([*"abc"], [100, 60, 40])
THEORY = Theory.parse("a :- x < 0. b :- x > 0, n > 1. c :- kind = u. c :- x > 0.5. :- a, n = 4.")
KNOWLEDGE, SAMPLE = THEORY.bind_rows(X, Y)


def degraded(degradation, level):
    return degradation.degrade(SAMPLE, level, np.random.default_rng(0))


def test_confuse_moves_an_exact_share_of_one_class():
    assert np.bincount(degraded(Confuse(), 0.25).labels).tolist() == [110, 60, 30]
    assert np.bincount(degraded(Confuse("a", "b"), 0.1).labels).tolist() == [90, 70, 40]


def test_missing_blanks_an_exact_share_and_changes_nothing_else():
    values = degraded(Missing(), 0.3).values
    assert np.isnan(values).sum() == 180
    assert (values == SAMPLE.values).sum() == 420


def test_outliers_are_even_over_each_range_and_class():
    added = degraded(Outliers(), 10).take(np.arange(200, 2200))
    assert (added.values.min(axis=0) >= [-1, 0, 0]).all()
    assert (added.values.max(axis=0) <= [1, 4, 1]).all()
    assert np.bincount(added.values[:, 1].astype(int)) / 2000 == pytest.approx([0.2] * 5, abs=0.03)
    assert np.bincount(added.labels) / 2000 == pytest.approx([1 / 3] * 3, abs=0.03)


def test_spoiling_changes_an_exact_share_of_the_rules_in_all_three_ways():
    written = set()
    for seed in range(20):
        random = np.random.default_rng(seed)
        clauses = (
            WrongRules().corrupt(THEORY.program, KNOWLEDGE.circuit, SAMPLE, 0.5, random).clauses
        )
        assert sum(new != old for new, old in zip(clauses, THEORY.clauses, strict=True)) == 2
        assert clauses[-1] == THEORY.clauses[-1]
        written.add(str(clauses[0])[:16])
    assert {"a :- false, x < ", "a :- \\+ (x < 0).", "a :- x < 0 + 0.5"} <= written
