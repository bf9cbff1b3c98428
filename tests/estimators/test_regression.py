import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import r2_score, root_mean_squared_error

import instil
from instil import InstilError, RuleRegressor, Theory
from instil.engine.settings import Settings
from instil.methods.catalogue import as_method
from instil.methods.interface import TrainingSet
from instil.robustness.metrics import r2, rmse

CARS = pd.DataFrame({"weight": [2000, 3000, None, 4000], "year": [70, 81, 82, 75]})
MPG = pd.Series([31, 27, 35, 15], name="mpg")


def pendulums(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(0.5, 5, (rows, 6)), columns=["mass", "speed", *"abcd"])
    energy = 0.5 * X.mass * X.speed**2 + X.a + random.normal(0, 1, rows)
    return X, energy.rename("energy")


ROUGHLY = "energy(E) :- E is 0.55 * mass * speed * speed."


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("mpg(30) :- weight < 2200.", [30, 27, 27, 27]),
        ("mpg(Y) :- Y is 46 - 0.008 * weight.", [30, 22, 27, 14]),
        ("mpg(40) :- year > 80. mpg(20) :- true.", [20, 40, 40, 20]),
        ("use(W, U) :- U is 60000 / W. mpg(Y) :- use(weight, Y).", [30, 20, 27, 15]),
        ("car(Year, Weight, MPG) :- Year in [70, 80], MPG is 0.01 * Weight.", [20, 27, 27, 40]),
        ("mpg(Weight, 5.5) :- Weight not_in [0, 3500].", [27, 27, 27, 5.5]),
    ],
)
def test_the_first_rule_that_fires_gives_the_number_else_the_mean(rules, expected):
    assert RuleRegressor(rules, method="rules").fit(CARS, MPG).predict(CARS) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("mpg(Y) :- weight > 1.", "Y gets no value"),
        ("mpg(high) :- weight > 1.", "'high'"),
        ("mpg(3) :- year > 1. mpgg(5) :- year < 1.", "Did you mean 'mpg'"),
        ("mpg(Y) :- Y is 1 ; Y is year.", "several values"),
        ("discount(Y) :- Y is 0.1 * weight.", "No rule gives a value"),
        ("heavy :- weight > 1.", "No rule gives a value"),
        ("mpg(3) :- mpg(Y), Y > 1.", "recursive"),
        (":- mpg > 3.", r"mpg\(Y\), Y > 3"),
    ],
)
def test_mistakes(rules, words):
    with pytest.raises(InstilError, match=words):
        RuleRegressor(rules).fit(CARS, MPG)


def test_kbann_refuses():
    with pytest.raises(InstilError, match="cannot do regression"):
        RuleRegressor("mpg(3).", method="kbann").fit(CARS, MPG)


def test_check_worked_out_by_hand():
    check = Theory.parse("mpg(Y) :- Y is 60000 / weight.\nmpg(31) :- year = 70.").check(CARS, MPG)
    assert (check.uncovered, check.conflicts, check.accuracy) == (1, 1, None)
    assert check.rules["rmse"].tolist() == pytest.approx([(50 / 3) ** 0.5, 0])
    assert check.r2 == pytest.approx(r2_score(MPG, [30, 20, 27, 15]))


def test_metrics_match_scikit_learn():
    true, guess = np.random.default_rng(0).normal(size=(2, 50))
    assert r2(true, guess) == pytest.approx(r2_score(true, guess))
    assert rmse(true, guess) == pytest.approx(root_mean_squared_error(true, guess))


@pytest.mark.slow
def test_a_roughly_right_formula_and_thirty_rows_beat_plain():
    X, y = pendulums(2000, seed=99)
    bound = [Theory.parse(ROUGHLY).bind_rows(*pendulums(30, seed)) for seed in range(30)]
    trials = [
        TrainingSet(sample, knowledge, seed) for seed, (knowledge, sample) in enumerate(bound)
    ]
    scores = {
        method: [
            r2_score(y, each.outputs(each.knowledge.schema.values(X)))
            for each in as_method(method, "godel").fit(trials, Settings.suited_to(30))
        ]
        for method in ("plain", "kins", "kill")
    }
    print(pd.DataFrame(scores)[:10].mean())
    for method in ("kins", "kill"):
        assert np.mean(scores[method][:10]) > np.mean(scores["plain"][:10])
        assert ttest_rel(scores[method], scores["plain"], alternative="greater").pvalue < 0.01


@pytest.mark.parametrize("method", ["anchor", "kins"])
def test_the_targets_unit_does_not_matter(method):
    X, y = pendulums(60, 0)
    small, large = (
        RuleRegressor(method=method, epochs=30, batch_size=60, random_state=0).fit(X, each)
        for each in (y, y * 1e6 + 1e12)
    )
    np.testing.assert_allclose((large.predict(X) - 1e12) / 1e6, small.predict(X), atol=1e-2)


def test_a_study(tmp_path):
    X, y = pendulums(90, 0)
    result = instil.study(X, y, Theory.parse(ROUGHLY), repeats=2, epochs=5, metric="rmse", jobs=1)
    assert result.runs.columns[-3:].tolist() == ["r2", "rmse", "mae"]
    assert set(result.runs["degradation"]) == {"none", "drop", "noise"}
    assert (result.runs.query("level > 0")["magnitude"] > 0).all()
    assert (result.scores.query("method == 'rules'")["difference"] < 0).all()
    assert "RMSE" in result.save(tmp_path).read_text()
    with pytest.raises(InstilError, match="flip changes classes"):
        instil.study(X, y, Theory.parse(ROUGHLY), degrade=["flip"])


def test_the_magnitude_counts_the_target_as_a_column():
    X, y = pd.DataFrame({"x": [0.0, 2, 0, 2]}), pd.Series([0.5, 0.5, 2.5, 2.5])
    assert instil.magnitude(X, y, X, y + 1, task="regression", shrinkage=0) == pytest.approx(0.5)
