"""Each row's contributions add up to its score, and go to what made it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from support import reloaded

from instil import RuleClassifier, RuleRegressor
from instil.estimators.explanations import as_text

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(500, 4)), columns=[*"abcd"]).assign(
    job=RANDOM.choice(["clerk", "miner"], 500)
)
SCORE = 2 * X.a - X.b + 1.5 * (X.job == "miner") + RANDOM.normal(0, 0.3, 500)
TWO = np.where(SCORE > 1, "high", "low")
THREE = np.select([SCORE > 2, SCORE < -0.5], ["high", "low"], "mid")
NEW = X[:60].mask(RANDOM.random((60, 5)) < 0.1)
RULES = "high :- a > 1, job = miner.\nlow :- b > 1.\n"


@pytest.mark.parametrize("y", [TWO, THREE])
@pytest.mark.parametrize(
    ("more", "options"),
    [
        ("", {}),
        (":- increases(a, high). 0.1 :: high :- a < -1.", {}),
        ("", {"estimator": HistGradientBoostingClassifier(max_iter=10)}),
        ("", {"method": "kins", "epochs": 3}),
    ],
)
def test_they_add_up_to_the_log_odds(y, more, options, tmp_path):
    model = reloaded(RuleClassifier(RULES + more, random_state=0, **options).fit(X, y), tmp_path)
    for label, chances in zip(model.classes_, model.predict_proba(NEW).T, strict=True):
        table = model.contributions(NEW, label)
        total = table["base"] + table["rule"].sum(axis=1) + table["column"].sum(axis=1)
        np.testing.assert_allclose(total, logit(chances), atol=1e-6)
        np.testing.assert_allclose(table["score"], total)
        assert np.ptp(table["base"]) < 1e-9


@pytest.mark.parametrize("method", ["anchor", "plain"])
def test_a_linear_truth_is_split_as_its_terms_are(method):
    model = RuleRegressor(method=method, random_state=0).fit(X, SCORE)
    table = model.contributions(X)
    np.testing.assert_allclose(table.drop(columns="score", level=0).sum(axis=1), model.predict(X))
    terms = pd.DataFrame({"a": 2 * X.a, "b": -X.b, "c": 0, "d": 0, "job": 1.5 * (X.job == "miner")})
    assert ((table["column"] - terms).std() < 0.15).all()


def test_a_rule_that_makes_the_label_gets_the_credit():
    y = np.where((X.a > 0.3) & (X.b < 0.5), "high", "low")
    model = RuleClassifier("high :- a > 0.3, b < 0.5.\nhigh :- d > 1.5, c > 1.", random_state=0)
    table = model.fit(X[:150], y[:150]).contributions(X, "high")
    true, useless = table["rule"].to_numpy().T
    assert roc_auc_score(y == "high", true) > 0.98
    assert np.abs(true).mean() > 2 * np.abs(useless).mean()
    assert np.abs(true).mean() > table["column"].abs().mean().max()


def test_the_rules_alone_credit_the_rule_that_decides():
    model = RuleRegressor("y(5) :- a > 1.\ny(-2) :- b > 0.", method="rules").fit(
        X, SCORE.rename("y")
    )
    parts = np.c_[(X.a > 1) * (5 - SCORE.mean()), ((X.a <= 1) & (X.b > 0)) * (-2 - SCORE.mean())]
    np.testing.assert_allclose(model.contributions(X)["rule"], parts, atol=1e-9)


def test_every_row_has_reasons_and_a_missing_cell_is_named():
    model = RuleClassifier(RULES, random_state=0).fit(X, TWO)
    rows = pd.DataFrame(
        {"a": [None, -2, None], "b": 0, "c": 0, "d": 0, "job": ["miner", "clerk", "clerk"]}
    )
    table = model.explain(rows)
    assert table["unknown"].tolist() == [
        "line 1: high :- a > 1, job = miner. [a = missing]",
        "",
        "",
    ]
    score, base, largest = (
        table["score"][1].removeprefix("Log-odds of low: ").replace(" = ", ", ").split(", ")[:3]
    )
    assert float(score) == pytest.approx(logit(table["probability"][1]), abs=0.01)
    assert (base.split()[0], largest[:3]) == ("base", "a +")
    first, second, _ = as_text(table)
    assert "Left open by a missing cell, line 1" in first
    assert f"Log-odds of low: {score} = base" in second
