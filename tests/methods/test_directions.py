"""No prediction steps against a stated direction: on any row, after saving, or under ONNX."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings, strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from support import exported, mlp, reloaded

from instil import InstilError, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

GRADES = ["low", "mid", "high"]


def people(rows, seed=0):
    """With a score that rises in age, debt, grade and smoker, but for a dip, and falls in pay."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 90, rows).astype(float),
            "debt": random.gamma(2, 10, rows),
            "pay": random.uniform(10, 90, rows),
            "grade": random.choice(GRADES, rows),
            "smoker": random.choice(["Yes", "no"], rows),
            "ill": random.integers(0, 2, rows).astype(float),
            "job": random.choice(["clerk", "miner"], rows),
        }
    )
    score = (X.age - 50) / 15 - 2.5 * X.age.between(55, 62) + 2 * np.tanh(X.debt / X.pay) - 1.5
    score += X.grade.map(GRADES.index) / 2 + (X.smoker == "Yes") * (1 + (X.job == "miner")) + X.ill
    X = X.mask(random.random(X.shape) < 0.03)
    return X, score - 1 + random.logistic(size=rows) / 2


def directions(name):
    return f"""
    :- levels(grade, [low, mid, high]).
    :- increases(age, {name}). :- increases(debt, {name}). :- decreases(pay, {name}).
    :- increases(grade, {name}). :- increases(smoker, {name}). :- increases(ill, {name}).
    """


CLASS_RULES = """
points = 2 * (age >= 75) + (65 <= age < 75) + ill + (debt > 30).
bad :- points >= 2.
bad :- debt / pay > 0.6, grade >= mid.
bad :- 2 of (smoker, 40 < age < 60, job = miner, sqrt(debt) > 5, grade = mid).
good :- ill = 0, \\+ smoker, age * debt < exp(pay / 10).
0.1 :: bad :- age < 30.
0.4 :: bad :- 45 <= age < 65.
"""
NUMBER_RULES = """
:- ordered.
y(Y) :- 50 < age < 60, smoker, Y is 2.5 + 2 * debt / pay.
y(Y) :- grade = mid, Y is (age - 30) ** 2 / 900 + ill.
y(Y) :- Y is log(age) - pay / 50.
:- y(Y), Y > 2 + age / 20, age < 70.
"""
BOUNDED = ":- bad, age < 20. :- good, debt > 0.9 * pay + 60, age >= 20."
THEORIES = {
    "two": CLASS_RULES + BOUNDED,
    "three": CLASS_RULES + "fair :- 40 < age < 60.",
    "both ends": CLASS_RULES + ":- decreases(age, good). :- bad, age < 20.",
    "number": NUMBER_RULES,
}
LADDERS = {
    "age": [-1e300, -1e6, 0, *np.arange(17, 92, 1.5), 20, 30, 45, 60, 65, 75, 200, 1e9, 1e300],
    "debt": [-1e9, -1, 0, *np.geomspace(0.1, 200, 40), 30, 1e5, 1e200],
    "pay": [1e200, 1e4, *np.linspace(120, 1, 40), 0, -1e-9, -5, -1e9],
    "grade": GRADES,
    "smoker": ["no", "Yes"],
    "ill": [0.0, 1.0],
}
LADDERS |= {name: sorted(LADDERS[name]) for name in ("age", "debt")}


def fitted(kind, rows=300, **options):
    X, score = people(rows)
    if kind == "number":
        rules = directions("y") + NUMBER_RULES
        return RuleRegressor(rules, random_state=0, **options).fit(X, score.rename("y"))
    middle = "good" if kind == "two" else "fair"
    y = np.select([score > 1, score < -0.5], ["bad", "good"], middle)
    return RuleClassifier(directions("bad") + THEORIES[kind], random_state=0, **options).fit(X, y)


def answers(model):
    if isinstance(model, RuleRegressor):
        return lambda X: model.predict(X)[:, None]
    return model.predict_proba


def steps(answer, X, column):
    """`[rows, steps, outputs]`, up a ladder along which the first output may only rise."""
    ladder = LADDERS[column]
    moved = X.loc[X.index.repeat(len(ladder))].assign(**{column: ladder * len(X)})
    return np.diff(answer(moved).reshape(len(X), len(ladder), -1), axis=1)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    @cache
    def make(kind):
        model, folder = fitted(kind), tmp_path_factory.mktemp("directed")
        return answers(model), answers(reloaded(model, folder)), exported(model, folder)

    return make


NUMBERS = st.floats(0, 100) | st.floats(-1e9, 1e9) | st.just(np.nan)
ROWS = st.lists(
    st.tuples(
        st.floats(0, 100) | st.floats(-1e9, 1e9),
        NUMBERS,
        NUMBERS,
        st.sampled_from([*GRADES, None]),
        st.sampled_from(["Yes", "no", None]),
        st.sampled_from([0.0, 1.0, np.nan]),
        st.sampled_from(["clerk", "miner", "new", None]),
    ),
    min_size=3,
    max_size=6,
)


@pytest.mark.parametrize("kind", THEORIES)
@settings(max_examples=12, phases=[Phase.generate])
@given(rows=ROWS)
def test_no_step_is_against_a_direction(served, kind, rows):
    X = people(4, len(rows))[0].dropna(subset="age")
    X = pd.concat([X, pd.DataFrame(rows, columns=X.columns)], ignore_index=True)
    model, *others = served(kind)
    for answer in (model, *others):
        np.testing.assert_allclose(answer(X), model(X), atol=1e-6)
        for column in LADDERS:
            assert steps(answer, X, column)[..., 0].min() > -1e-12
    if kind == "both ends":
        assert steps(model, X, "age")[..., 2].max() < 1e-12


@pytest.mark.parametrize("kind", THEORIES)
def test_the_model_still_responds_to_each_column(served, kind):
    X = people(60, 1)[0].dropna()
    for column in LADDERS:
        assert steps(served(kind)[0], X, column)[..., 0].sum(axis=1).mean() > 0.04


def test_without_the_directions_it_follows_the_dip():
    X, score = people(600)
    model = RuleRegressor(random_state=0).fit(X, score)
    assert steps(answers(model), X[:20], "age").min() < -0.2


@pytest.mark.parametrize("seed", range(3))
def test_a_direction_alone_gives_a_slope_where_the_rows_show_none(seed):
    X = people(30, seed)[0]
    model = RuleClassifier(":- increases(debt, bad).", random_state=0)
    found = steps(model.fit(X, np.resize(["bad", "good"], 30)).predict_proba, X, "debt")[..., 0]
    assert found.min() > -1e-12
    assert found.sum(axis=1).min() > 0.01


@pytest.mark.parametrize(
    ("kind", "estimator"),
    [
        ("two", LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1)),
        ("both ends", LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)),
        ("three", HistGradientBoostingClassifier(max_iter=10)),
        ("number", LGBMRegressor(n_estimators=30, verbose=-1, n_jobs=1)),
        ("number", HistGradientBoostingRegressor(max_iter=20)),
    ],
)
def test_a_users_estimator_is_given_the_directions(kind, estimator):
    model, X = fitted(kind, 600, estimator=estimator), people(30, 1)[0].dropna(subset="age")
    own = model.predictor_.parts[0].own
    for column in LADDERS:
        assert steps(answers(model), X, column)[..., 0].min() > -1e-12
    alone = steps(lambda rows: own.predict(model.knowledge_.schema.values(rows)), X, "age")[..., 0]
    assert alone.min() > -1e-12
    assert alone.max() > 0.02


@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in ("plain", "rules", "kins", "kill", "kbann", "boosting")),
        {"method": "anchor-no-rules"},
        {"network": mlp(3, 2)},
        {"estimator": LogisticRegression()},
    ],
)
def test_what_cannot_give_the_guarantee_refuses_to_fit(options):
    X, score = people(50)
    model = RuleClassifier("bad :- age > 60.\n:- increases(age, bad).", **options)
    with pytest.raises(InstilError, match=r"cannot honour line 2:\s+:- increases"):
        model.fit(X, np.where(score > 0, "bad", "good"))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("bad :- age < 40.", "'bad :- age < 40.' contradicts ':- increases.age, bad..' on line 1"),
        ("bad :- age > 65. bad :- age < 20, ill.", "'bad :- age < 20, ill.' contradicts"),
        ("good :- age >= 70.", "contradicts"),
        ("young :- age < 30. bad :- young, smoker.", "contradicts"),
        ("bad :- pay / age > 1.", "contradicts"),
        (":- bad, age > 80.", "can move the answer against"),
        (":- good, age < 18.", "can move the answer against"),
        (":- bad, 30 < age < 40.", "can move the answer against"),
        (":- decreases(age, bad).", "contradicts"),
        (":- increases(age, good).", "contradicts"),
        ("0.1 :: bad :- age > 60. 0.3 :: bad :- age < 40.", "together contradict"),
        (":- increases(job, bad).", r"no order.*levels\(job"),
        (":- increases(pay, worse).", "Unknown class 'worse'"),
        (":- increases(pai, bad).", "Did you mean 'pay'"),
        ("increases(pay, bad).", "starts with ':-'"),
        ("ignore(pay).", "starts with ':-'"),
        ("p = pay + debt. :- increases(p, bad).", "defined by a rule"),
        ("15% :: bad :- age > 65.", "write 15% as 0.15"),
        ("bad :- log10(pay) > 2.", "log.x. / log.10."),
        (":- levels(grade, [low, mid, high]). bad :- grade + ill > 1.", "Give it points"),
        (":- increases(pay).", "Name a column, and the class"),
    ],
)
def test_a_misuse_is_located(rule, message):
    X, score = people(80)
    with pytest.raises(InstilError, match=f"<rules>:2:.*{message}"):
        Theory.parse(f":- increases(age, bad).\n{rule}").check(
            X, np.where(score > 0, "bad", "good")
        )


@pytest.mark.parametrize(
    "rule",
    [
        "y(Y) :- Y is 9 - age / 10.",
        "y(Y) :- smoker, Y is 100 / age.",
        "y(3) :- age < 40. y(1) :- age >= 40.",
        ":- y(Y), Y > 3, age > 50.",
        ":- y(Y), Y < -age.",
    ],
)
def test_a_number_that_falls_contradicts_an_increase(rule):
    X, score = people(80)
    with pytest.raises(InstilError, match=r"<rules>:2:.*':- increases\(age, y\).' on line 1"):
        Theory.parse(f":- increases(age, y).\n{rule}").check(X, score.rename("y"))


def test_a_files_own_definition_overrides_the_directive():
    X = pd.DataFrame({"a": [1, 5, 2, 9], "b": [3, 3, 3, 3]})
    rules = "increases(A, B) :- B > A, class(up). :- increases(a, b)."
    model = RuleClassifier(rules, method="rules").fit(X, ["up", "up", "up", "down"])
    assert model.predict(X).tolist() == ["down", "up", "down", "up"]


def test_a_policy_that_never_falls_is_no_contradiction():
    X, score = people(80)
    rules = ":- increases(age, bad). bad :- age >= 75, debt > 10. bad :- age < 75, debt > 30."
    model = RuleClassifier(rules + " 0.02 :: bad.", random_state=0)
    model.fit(X, np.where(score > 0, "bad", "good"))
    assert steps(model.predict_proba, X[:20], "age")[..., 0].min() > -1e-12
