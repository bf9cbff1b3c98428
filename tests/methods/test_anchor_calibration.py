"""Anchor on outcomes that are rare, skewed and partly chance, whose true means are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from support import TWO_BOXES, two_boxes

import instil

X, _ = two_boxes(3000)
NEW, _ = two_boxes(3000, seed=1)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_outcome_keeps_its_risks_and_is_no_wrong_label(seed):
    risk = np.where(X.a > 1.3, 0.07, 0.01)
    y = np.random.default_rng(0).random(len(X)) < risk
    model = instil.RuleClassifier("fraud :- a > 1.3.", random_state=seed)
    model.fit(X, np.where(y, "fraud", "fine"))
    found = model.predict_proba(NEW)[:, 1]
    assert found.mean() == pytest.approx(y.mean(), rel=0.15)
    assert found[NEW.a > 1.3].mean() > 2.5 * found[NEW.a <= 1.3].mean()
    assert model.suspects_.empty
    assert model.trust_.loc[0, "remark"] == ""
    fires = X.a > 1.3
    odds = [share / (1 - share) for share in (y.mean(), y[fires].mean())]
    assert model.trust_.loc[0, "trust"] == pytest.approx(1 - odds[0] / odds[1])


def test_probabilities_are_those_of_the_logistic_model_that_made_the_labels():
    def risk(table):
        return 1 / (1 + np.exp(1.5 - table.a + 0.5 * table.b))

    y = np.where(np.random.default_rng(0).random(len(X)) < risk(X), "ill", "well")
    found = instil.RuleClassifier("ill :- a > 1.", random_state=0).fit(X, y).predict_proba(NEW)
    assert np.abs(found[:, 0] - risk(NEW)).mean() < 0.025


@pytest.mark.parametrize(("kind", "least"), [("counts", 0.85), ("skewed", 0.5), ("zeros", 0.5)])
def test_means_are_unbiased_for_multiplicative_targets(kind, least):
    def mean(table):
        return np.exp(0.7 * table.a - 0.5 * table.b + 0.3 * table.c)

    random, table = np.random.default_rng(0), X[:600]
    y = {
        "counts": random.poisson(mean(table)),
        "skewed": random.gamma(2, mean(table) / 2),
        "zeros": random.gamma(2, mean(table) * 2) * (random.random(600) < 0.25),
    }[kind]
    model = instil.RuleRegressor(random_state=0).fit(table, y)
    assert model.predict(table).mean() == pytest.approx(y.mean(), rel=0.1)
    assert r2_score(mean(NEW), model.predict(NEW)) > least


def test_claims_among_many_zeros_are_an_outcome():
    random = np.random.default_rng(0)
    y = random.gamma(2, 2000, len(X)) * (random.random(len(X)) < np.where(X.a > 1, 0.15, 0.04))
    model = instil.RuleRegressor(random_state=0).fit(X, y)
    found = model.predict(NEW)
    assert found.mean() == pytest.approx(y.mean(), rel=0.1)
    assert found[NEW.a > 1].mean() > 1.5 * found[NEW.a <= 1].mean()
    assert found.min() >= 0
    assert model.suspects_.empty


def test_a_table_of_few_distinct_rows_keeps_its_risks_as_rows_or_as_counts():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(2, size=(4000, 3)), columns=[*"abc"])
    risk = 0.1 + 0.5 * table.a + 0.2 * table.b
    y = np.where(random.random(4000) < risk, "p", "q")
    counts = table.assign(y=y).value_counts().reset_index()
    for data in [(table, y), (counts[[*"abc"]], counts["y"], counts["count"])]:
        model = instil.RuleClassifier(random_state=0).fit(*data)
        assert np.abs(model.predict_proba(table)[:, 0] - risk).max() < 0.06


def test_whole_weights_cost_nothing():
    table, y = two_boxes(150)
    weights = np.random.default_rng(0).integers(1, 8, 150)
    model = instil.RuleClassifier(TWO_BOXES, random_state=0).fit(table, y, weights)
    assert model.score(*two_boxes(2000, seed=1)) > 0.99


def test_a_draft_has_a_rule_for_a_rare_class():
    random = np.random.default_rng(0)
    is_fraud = random.random(len(X)) < np.where((X.a > 1) & (X.b > 0), 0.3, 0.004)
    found = instil.draft(X, np.where(is_fraud, "fraud", "fine"))
    flagged = found.predict(X) == "fraud"
    assert flagged[is_fraud].mean() > 0.7
    assert flagged.mean() < 0.12
    assert "Rare classes were given extra weight" in str(found)


@pytest.mark.parametrize("noise", [0.3, 1])
def test_the_share_of_wrong_numbers_is_an_upper_bound(noise):
    random = np.random.default_rng(0)
    y = (3 * X.a[:1000] + noise * random.normal(size=1000)).to_numpy(copy=True)
    y[:200] = random.permutation(y)[:200]
    assert 0.17 < instil.RuleRegressor(random_state=0).fit(X[:1000], y).wrong_label_share_ < 0.3


def test_a_right_rule_for_a_noisy_number_is_not_doubtful():
    y = np.random.default_rng(0).exponential(np.where(X.a > 1, 900, 200))
    rules = "y(900) :- a > 1.  y(200) :- a =< 1."
    assert (instil.RuleRegressor(rules, random_state=0).fit(X, y).trust_["remark"] == "").all()


@pytest.mark.filterwarnings("error::instil.InstilNotice")
def test_weights_make_no_label_suspect():
    random, table = np.random.default_rng(2), X[:400][::-1]
    y = np.where(random.random(400) < 1 / (1 + np.exp(-1.5 * table.a)), "p", "q")
    plain, weighted = (
        instil.RuleClassifier("p :- a > 0.", random_state=0).fit(table, y, weights)
        for weights in (None, random.lognormal(0, 1, 400))
    )
    assert weighted.wrong_label_share_ == pytest.approx(plain.wrong_label_share_)
    pd.testing.assert_frame_equal(weighted.suspects_, plain.suspects_)


def test_more_thresholds_than_rows_are_not_taken_for_memorised():
    random = np.random.default_rng(0)
    tests = [f"{random.choice([*'abcdefghij'])} > {random.normal() + 0.5:.3f}" for _ in range(600)]
    rules = ":- ordered. " + " ".join(
        f"class({n % 2}) :- {', '.join(tests[n::200])}." for n in range(200)
    )
    labeller = instil.RuleClassifier(rules, method="rules").fit(X[:400], np.arange(400) % 2)
    model = instil.RuleClassifier(rules, random_state=0).fit(X[:400], labeller.predict(X[:400]))
    assert model.score(NEW, labeller.predict(NEW)) > 0.97
