import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import TWO_BOXES, two_boxes

from instil import KILL, InstilError, RuleClassifier, RuleFeatures, RuleRegressor, Theory

X, Y = two_boxes(200)
THEORY = Theory.parse(TWO_BOXES)
CHECKS = [
    pair
    for estimator in (RuleClassifier(), RuleRegressor(), RuleFeatures("big :- x0 > 0.5."))
    for pair in estimator_checks_generator(estimator)
    # This one needs SciPy to be started in a special mode, and skips itself otherwise.
    if pair[1].func.__name__ != "check_array_api_input"
]


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
@pytest.mark.parametrize(
    ("estimator", "check"), CHECKS, ids=[f"{type(e).__name__}-{c.func.__name__}" for e, c in CHECKS]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def model(**settings):
    return RuleClassifier(THEORY, **{"epochs": 10, "random_state": 0, **settings})


def test_grid_search_clone_and_pickle():
    search = GridSearchCV(model(), {"method": ["plain", "rules"]}, cv=2, scoring="roc_auc").fit(
        X, Y
    )
    assert (search.best_params_, search.best_score_) == ({"method": "rules"}, 1)
    fitted = model().fit(X, Y)
    for twin in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, Y)):
        assert np.array_equal(twin.predict_proba(X), fitted.predict_proba(X))


def test_rule_features_let_a_linear_model_draw_boxes():
    features = RuleFeatures(THEORY, logic="exact").set_output(transform="pandas")
    assert cross_val_score(make_pipeline(features, LogisticRegression()), X, Y).mean() == 1
    named = RuleFeatures("big :- a > 1. label(p) :- big, b > 0.", helpers=True, logic="exact")
    table = named.set_output(transform="pandas").fit_transform(X)
    assert table.to_dict("list") == {"p": [*((X.a > 1) & (X.b > 0))], "big": [*(X.a > 1)]}


def test_rule_features_of_a_formula():
    features = RuleFeatures("cost(Y) :- a > 0, Y is 2 * b.", logic="exact").fit(X)
    assert features.get_feature_names_out().tolist() == ["line 1", "value"]
    np.testing.assert_allclose(features.transform(X)[:, 1], np.where(X.a > 0, 2 * X.b, 0))


def test_pandas_polars_and_arrays_give_one_model():
    table = X.assign(kind=np.resize(["u", "v", None], 200), a=X.a.mask(X.index % 7 == 0))
    expected = model().fit(table, Y).predict_proba(table)
    polars, array = pl.from_pandas(table), table.to_numpy()
    assert np.array_equal(model().fit(polars, pl.Series(Y)).predict_proba(polars), expected)
    by_place = model(columns=list(table)).fit(array, Y.to_numpy())
    assert np.array_equal(by_place.predict_proba(array), expected)
    assert np.array_equal(by_place.predict_proba(table.assign(more=1).iloc[:, ::-1]), expected)


@pytest.mark.parametrize("labels", [("yes", "no"), (7, 2), (True, False), (2.0, 10.0)])
def test_predictions_are_the_original_labels(labels):
    y = Y.map(dict(zip("pq", labels, strict=True)))
    rule = f'class("{labels[0]}") :- a > 0.3, b < 0.8 ; c > 1, d > -0.5.'
    fitted = RuleClassifier(rule, method="rules").fit(X, y)
    assert fitted.classes_.tolist() == sorted(labels)
    assert fitted.predict(X).dtype == np.array(labels).dtype
    assert fitted.predict(X).tolist() == y.tolist()


def test_an_id_column_is_not_needed_or_kept():
    table = X.assign(name=[f"person {n}" for n in X.index])
    with pytest.warns(UserWarning, match="id or a name: 'name'"):
        fitted = model().fit(table, Y)
    assert np.array_equal(fitted.predict(X), fitted.predict(table))
    assert b"person 7" not in pickle.dumps(fitted)


@pytest.mark.parametrize(
    ("settings", "weights", "share"),
    [
        ({}, None, 0.2),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {"p": 12}}, None, 0.75),
        ({}, np.where(np.arange(200) < 40, 0.6, 0.1), 0.6),
    ],
)
@pytest.mark.parametrize("method", ["anchor", "kins"])
def test_weights_move_the_probability_to_the_weighted_share(method, settings, weights, share):
    table, y = pd.DataFrame({"x": np.zeros(200)}), ["p"] * 40 + ["q"] * 160
    fitted = RuleClassifier(
        method=method, epochs=100, batch_size=100, learning_rate=0.02, random_state=0, **settings
    )
    assert fitted.fit(table, y, weights).predict_proba(table)[0, 0] == pytest.approx(
        share, abs=0.03
    )


def test_kill_learns_from_unlabelled_rows():
    table, y = two_boxes(3000)
    method = KILL(weight=1, recombine=False)
    few = model(method=method, epochs=300).fit(table[200:220], y[200:220]).score(X, Y)
    more = model(method=method, epochs=60).fit(table[200:], y[200:].where(table.index[200:] < 220))
    assert more.score(X, Y) > max(0.9, few + 0.05)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (RuleClassifier("rules.pl"), "Theory.read"),
        (RuleClassifier(THEORY, method="kinz"), "Did you mean 'kins'"),
        (RuleClassifier(THEORY, class_weight="even"), "'balanced'"),
        (RuleClassifier(THEORY, inputs=["z"]), "Unknown input column 'z'"),
        (RuleRegressor(), "not a finite number"),
    ],
)
def test_mistakes(estimator, words):
    with pytest.raises(InstilError, match=words):
        estimator.fit(X, Y)
