"""A user's scikit-learn estimator, combined with the rules by held-out evidence."""

import pickle

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from support import TWO_BOXES, two_boxes

import instil
from instil import InstilError, RuleClassifier, RuleRegressor

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

X, Y = two_boxes(1200)
MIXED = X.assign(kind=np.resize(["u", "v", None], 1200), e=X.e.mask(X.index % 9 == 0))
LIGHTGBM = LGBMClassifier(n_estimators=40, verbose=-1, n_jobs=1)


@pytest.mark.parametrize(
    "estimator",
    [
        LIGHTGBM,
        HistGradientBoostingClassifier(max_iter=20),
        LogisticRegression(),
        LinearSVC(),
        KNeighborsClassifier(),
    ],
)
def test_any_estimator_gains_from_the_rules_and_obeys_constraints(estimator):
    model = RuleClassifier(TWO_BOXES + ":- p, j > 2.", estimator=estimator, random_state=0)
    model = pickle.loads(pickle.dumps(model.fit(MIXED[:60], Y[:60], np.resize([1, 2], 60))))
    assert model.score(MIXED[60:], Y[60:]) > 0.93
    assert (model.predict_proba(MIXED)[X.j > 2, 0] == 0).all()
    assert model.explain(MIXED[:9])["prediction"].tolist() == model.predict(MIXED[:9]).tolist()
    assert not hasattr(estimator, "n_features_in_")


def test_its_weight_follows_its_held_out_skill():
    y = np.sin(9 * X.a * X.b).rename("y")
    wave = FunctionTransformer(
        lambda rows: np.sin(9 * rows[["a"]].to_numpy() * rows[["b"]].to_numpy())
    )
    knowing = make_pipeline(make_column_transformer((wave, ["a", "b"])), LinearRegression())
    scores = [
        RuleRegressor("y(Y) :- Y is c.", estimator=each, random_state=0)
        .fit(X[:200], y[:200])
        .score(X[200:], y[200:])
        for each in (knowing, DummyRegressor())
    ]
    assert scores[0] > 0.99
    assert abs(scores[1]) < 0.1


def test_its_options_can_be_searched_and_it_runs_in_a_study():
    model = RuleClassifier(TWO_BOXES, estimator=LogisticRegression(), random_state=0)
    search = GridSearchCV(model, {"estimator__fit_intercept": [False]}, cv=2).fit(X[:80], Y[:80])
    assert search.best_estimator_.estimator.fit_intercept is False
    options = {"degrade": [], "repeats": 1, "jobs": 1, "progress": False}
    methods = {"mine": instil.Anchor(estimator=LIGHTGBM)}
    runs = instil.study(
        X[:120], Y[:120], instil.Theory.parse(TWO_BOXES), methods=methods, **options
    ).runs
    accuracy = runs.set_index("method")["accuracy"]
    assert accuracy["mine"] > accuracy["mine-no-rules"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LinearRegression()}, "LinearRegression cannot do classification"),
        ({"estimator": LogisticRegression}, "takes a scikit-learn estimator"),
        ({"estimator": LogisticRegression(), "method": "kins"}, "Only Anchor"),
    ],
)
def test_a_misuse_is_named(options, message):
    with pytest.raises(InstilError, match=message):
        RuleClassifier(TWO_BOXES, **options).fit(X[:50], Y[:50])
