"""A stated risk is a prior: it helps where it is right, and the data overrules it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import exported, reloaded

from instil import InstilError, RuleClassifier, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")


def patients(rows, seed):
    """From 65 on, the risk of a stroke is 15% on average."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": random.integers(30, 90, rows), **{c: random.normal(size=rows) for c in "abc"}}
    )
    risk = expit(np.where(X.age >= 65, -1.82, -3.2) + 0.5 * X.a)
    return X, np.where(random.random(rows) < risk, "stroke", "none"), risk


TEST, _, RISK = patients(4000, 99)


def chances(rules, rows, seed):
    X, y, _ = patients(rows, seed)
    model = RuleClassifier(rules, classes=["none", "stroke"], random_state=0).fit(X, y)
    return model.predict_proba(TEST)[:, 1]


def skill(rules, rows, seeds):
    """Brier skill, in expectation over the test labels."""
    errors = [((chances(rules, rows, seed) - RISK) ** 2).mean() for seed in range(seeds)]
    return (RISK.var() - np.mean(errors)) / (RISK.mean() * (1 - RISK.mean()))


@pytest.mark.slow
def test_a_right_risk_helps_at_40_rows():
    assert (
        skill("0.15 :: stroke :- age >= 65.", 40, 20) > skill("stroke :- age >= 65.", 40, 20) + 0.01
    )


@pytest.mark.parametrize("risk", [0.05, 0.45])
@pytest.mark.slow
def test_a_risk_that_is_wrong_threefold_has_washed_out_by_1000_rows(risk):
    assert (
        skill(f"{risk} :: stroke :- age >= 65.", 1000, 4)
        > skill("stroke :- age >= 65.", 1000, 4) - 0.003
    )


def test_a_low_risk_counts_against_its_class():
    found = chances("0.01 :: stroke :- age < 50.", 40, 3)
    assert found[TEST.age < 50].mean() < 0.02 < found[TEST.age >= 65].mean()


def test_a_risk_holds_for_rows_that_training_never_saw(tmp_path):
    X, y, _ = patients(200, 0)
    rules = ":- categories(job, [diver]). 0.6 :: stroke :- job = diver."
    model = RuleClassifier(rules, random_state=0).fit(X.assign(job=np.resize(["a", "b"], 200)), y)
    divers = TEST[:500].assign(job="diver")
    found = reloaded(model, tmp_path).predict_proba(divers)
    assert found[:, 1].mean() == pytest.approx(0.6, abs=0.06)
    np.testing.assert_allclose(exported(model, tmp_path)(divers), found, atol=1e-6)


def test_the_rules_alone_give_the_stated_probability(tmp_path):
    X = pd.DataFrame({"x": np.arange(8.0)})
    rules = "c :- x = 0. 0.2 :: a :- x < 4. 0.3 :: b :- x = 2. 0.9 :: a :- x < 5. b :- x = 3."
    model = RuleClassifier(rules, method="rules").fit(X, [*"aabbcccc"])
    expected = [
        [0, 0, 1],
        [0.2, 0.8 / 3, 1.6 / 3],
        [0.2, 0.3, 0.5],
        [0.2, 0.8, 0],
        [0.9, 0.1 / 3, 0.2 / 3],
        [0.25, 0.25, 0.5],
    ]
    for answer in (reloaded(model, tmp_path).predict_proba, exported(model, tmp_path)):
        np.testing.assert_allclose(answer(X[:6]), expected, atol=1e-7)


@pytest.mark.parametrize("method", ["kins", "kill", "kbann"])
def test_a_network_that_would_take_it_for_a_verdict_refuses(method):
    with pytest.raises(InstilError, match="cannot honour line 1"):
        RuleClassifier("0.15 :: stroke :- age >= 65.", method=method).fit(*patients(99, 0)[:2])


@pytest.mark.parametrize(
    "rules", ["0.5 :: old :- age > 60. stroke :- old.", "0.5 :: :- stroke, a > 1."]
)
def test_it_stands_only_before_a_class_rule(rules):
    with pytest.raises(InstilError, match="<rules>:1:"):
        Theory.parse(rules).check(*patients(99, 0)[:2])


def test_a_low_risk_is_neither_doubted_nor_explained_as_a_disagreement():
    X, y, _ = patients(1000, 0)
    model = RuleClassifier("0.04 :: stroke :- age < 65.", random_state=0).fit(X, y)
    assert model.trust_["remark"].tolist() == [""]
    assert model.explain(X[X.age < 65][:20])["agrees"].all()
