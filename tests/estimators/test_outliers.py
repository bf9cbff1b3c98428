"""One wild cell ruins no method, in training or in prediction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import instil
from instil.data.encoding import without_outliers

RULES = "icu :- temperature > 39.  ward :- temperature < 37."
METHODS = ["anchor", "plain", "kins", "kill", "kbann", "logistic"]


def patients(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"temperature": random.normal(38, 1, rows), "pulse": random.normal(80, 10, rows)}
    )
    return X, np.where(X.temperature + (X.pulse - 80) / 20 > 38, "icu", "ward")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wild", [[3800.0], [-999.0] * 5], ids=["typo", "sentinel"])
def test_wild_cells_in_training_cost_little(method, wild):
    (X, y), test = patients(400, 0), patients(1000, 1)
    model = instil.RuleClassifier(RULES, method=method, random_state=0)
    clean = model.fit(X, y).score(*test)
    X.loc[: len(wild) - 1, "temperature"] = wild
    assert model.fit(X, y).score(*test) > clean - 0.02


def test_training_outliers_are_read_close_to_the_other_cells():
    cells = np.r_[[-999.0] * 8, np.linspace(35, 40, 101)]
    _, lowest, highest = without_outliers(cells)
    assert 34 - 0.1 < lowest < 35
    assert highest > 43


@pytest.mark.parametrize("method", METHODS[:4])
def test_a_far_cell_has_a_bounded_effect_and_is_named(method):
    model = instil.RuleClassifier(RULES, method=method, random_state=0).fit(*patients(200, 0))
    far = pd.DataFrame({"temperature": 38.0, "pulse": [-999, -1e12]})
    with pytest.warns(instil.InstilNotice, match="'pulse' lie far outside"):
        near, farther = model.predict_proba(far)
    np.testing.assert_allclose(np.log(near), np.log(farther), atol=0.01)


@given(st.integers(0, 10**6), st.sampled_from(["normal", "exponential", "poisson"]))
def test_ordinary_columns_have_no_outliers(seed, kind):
    cells = getattr(np.random.default_rng(seed), kind)(size=200).astype(float)
    kept, lowest, highest = without_outliers(cells)
    assert not np.isnan(kept).any()
    assert lowest < cells.min() <= cells.max() < highest
