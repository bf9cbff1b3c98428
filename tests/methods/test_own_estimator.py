"""A user's scikit-learn estimator, combined with the rules by held-out evidence."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from support import TWO_BOXES, exported, reloaded, two_boxes

import instil
from instil import InstilError, RuleClassifier, RuleRegressor
from instil.methods.anchor import from_scikit_learn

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


def shops(rows, seed):
    """With gaps in `a` and `kind`, and a positive score that the trees must help to explain."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    table["kind"] = random.choice([*"zyxwv", None], rows)
    table["a"] = table.a.mask(random.random(rows) < 0.15)
    score = table.a.fillna(2) + np.sign(table.b) * (2 * table.kind.isin(["z", "w", None]) - 1)
    return table, np.exp((score + random.normal(size=rows) / 3) / 3).rename("y")


NEW = shops(200, 1)[0]
NEW.loc[:9, "b"], NEW.loc[10:19, "kind"], NEW.loc[20:22, "a"] = np.nan, "new", [0, 1e300, -1e300]
SMALL = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5, "cat_smooth": 1}


def fitted(estimator, classes=2, rules="", **options):
    table, score = shops(240, 0)
    options = options or {"estimator": estimator}
    if not is_classifier(estimator):
        return RuleRegressor(rules + "y(1.5) :- a > 0.", random_state=0, **options).fit(
            table, score
        )
    labels = pd.qcut(score, classes, labels=[*"pqrs"[:classes]]).astype(str)
    return RuleClassifier(rules + "p :- a < -1.", random_state=0, **options).fit(table, labels)


def answers(model, table):
    return model.predict_proba(table) if is_classifier(model) else model.predict(table)[:, None]


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (LGBMClassifier(**SMALL, sigmoid=0.7), 2),
        (LGBMClassifier(**SMALL), 3),
        (LGBMClassifier(**SMALL, objective="multiclassova"), 3),
        (LGBMClassifier(**SMALL, boosting_type="rf", subsample=0.7, subsample_freq=1), 2),
        (LGBMClassifier(**SMALL, min_child_samples=999), 2),
        (LGBMRegressor(**SMALL, objective="quantile", use_missing=False), 0),
        (LGBMRegressor(**SMALL, objective="tweedie", boosting_type="dart"), 0),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), 2),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), 3),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=5), 0),
        (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), 2),
        (ensemble.GradientBoostingClassifier(n_estimators=5), 3),
        (ensemble.GradientBoostingRegressor(n_estimators=5), 0),
        (ensemble.RandomForestClassifier(5), 3),
        (ensemble.ExtraTreesRegressor(5), 0),
        (tree.DecisionTreeClassifier(), 2),
        (LogisticRegression(), 3),
        (LinearSVC(), 2),
        (linear_model.RidgeClassifier(), 3),
        (linear_model.Ridge(), 0),
        (linear_model.PoissonRegressor(), 0),
    ],
)
def test_a_common_estimator_is_saved_and_exported(estimator, classes, tmp_path):
    model = fitted(estimator, classes)
    loaded = reloaded(reloaded(model, tmp_path), tmp_path)
    expected, values = answers(model, NEW), model.knowledge_.schema.values(NEW)
    np.testing.assert_allclose(answers(loaded, NEW), expected, atol=1e-10)
    np.testing.assert_allclose(exported(loaded, tmp_path)(NEW), expected, atol=1e-6)
    pd.testing.assert_frame_equal(loaded.explain(NEW[:30]), model.explain(NEW[:30]))
    # Its weight in the model may be small.
    alone = [each.predictor_.parts[0].own.predict(values) for each in (loaded, model)]
    np.testing.assert_allclose(*alone, atol=1e-10)
    assert type(model.estimator_) is type(estimator)
    assert not hasattr(loaded, "estimator_")


@pytest.mark.parametrize(
    ("estimator", "classes", "rules"),
    [
        (LGBMClassifier(**SMALL), 2, ""),
        (LGBMClassifier(**SMALL), 3, ":- increases(b, r)."),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), 3, ""),
        (ensemble.RandomForestClassifier(5), 4, ":- increases(b, s)."),
    ],
)
def test_directions_hold_in_both_files(estimator, classes, rules, tmp_path):
    model = fitted(estimator, classes, ":- decreases(b, p)." + rules)
    table = NEW.loc[NEW.index[:40].repeat(50)].assign(b=np.tile(np.linspace(-4, 4, 50), 40))
    onnx = exported(model, tmp_path)
    for found in (reloaded(model, tmp_path).predict_proba(table), onnx(table)):
        np.testing.assert_allclose(found, model.predict_proba(table), atol=1e-6)
        assert np.diff(found[:, 0].reshape(40, 50)).max() < 1e-12
    assert onnx(table[:0]).shape == (0, classes)
    if classes > 2:
        assert [type(each) for each in model.estimator_] == [type(estimator)] * classes


@pytest.mark.parametrize("as_method", [False, True])
def test_a_loaded_model_asks_for_the_estimator_to_fit_again(as_method, tmp_path):
    options = {"method": instil.Anchor(estimator=LIGHTGBM)} if as_method else {}
    model = fitted(LIGHTGBM, **options)
    loaded, labels = reloaded(reloaded(model, tmp_path), tmp_path), model.predict(NEW)
    for each in (loaded, clone(loaded)):
        with pytest.raises(InstilError, match=r"your own LGBMClassifier.*estimator="):
            each.fit(NEW, labels)
    assert (loaded.predict(NEW) == labels).all()
    assert loaded.set_params(estimator=LIGHTGBM).fit(NEW, labels).estimator_.booster_


def test_loading_needs_no_lightgbm(tmp_path):
    model = fitted(LIGHTGBM)
    model.save(tmp_path / "model.instil")
    code = (
        "import sys; sys.modules['lightgbm'] = None; import instil, pandas; "
        "row = pandas.DataFrame({'a': [0.5], 'b': 1.0, 'kind': 'z'}); "
        "print(instil.load(sys.argv[1]).predict_proba(row)[0, 0])"
    )
    found = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model.instil"])
    row = pd.DataFrame({"a": [0.5], "b": 1.0, "kind": "z"})
    assert float(found) == pytest.approx(model.predict_proba(row)[0, 0])


def assert_refused(model, folder):
    for write in (model.save, model.export):
        with pytest.raises(InstilError, match="your own estimator cannot become"):
            write(folder / "model")
    assert not [*folder.iterdir()]


class Subclass(LogisticRegression):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        Subclass(),
        tree.DecisionTreeRegressor(categorical_features="from_dtype"),
        make_pipeline(LogisticRegression()),
        linear_model.SGDClassifier(loss="modified_huber"),
        LGBMRegressor(**SMALL, linear_tree=True),
        LGBMRegressor(**SMALL, reg_sqrt=True),
        LGBMRegressor(**SMALL, zero_as_missing=True),
        LGBMRegressor(**SMALL, objective=lambda y, p: (p - y, np.ones(len(y)))),
    ],
)
def test_what_the_arrays_cannot_follow_is_refused(estimator, tmp_path):
    assert_refused(fitted(estimator), tmp_path)


def test_the_probes_notice_a_threshold_that_is_off_by_rounding(monkeypatch, tmp_path):
    monkeypatch.setattr(from_scikit_learn, "_before_rounding", lambda thresholds: thresholds)
    assert_refused(fitted(tree.DecisionTreeRegressor(max_depth=3)), tmp_path)


@pytest.mark.parametrize("kind", [tree.DecisionTreeRegressor, ensemble.RandomForestRegressor])
@pytest.mark.parametrize("rules", ["", ":- increases(a, y)."])
def test_trees_that_read_a_table_of_numbers_keep_its_gaps(kind, rules, tmp_path):
    table, score = shops(120, 0)
    model = RuleRegressor(rules or None, estimator=kind(max_depth=4), random_state=0)
    model.fit(table[["a", "b"]], score)
    np.testing.assert_allclose(reloaded(model, tmp_path).predict(NEW), model.predict(NEW))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"linear_tree": True}, "linear_tree"),
        ({"zero_as_missing": True}, "zero_as_missing"),
        ({"objective": "l1"}, "failed to fit .* with the stated directions"),
    ],
)
def test_options_that_cannot_keep_a_direction_are_refused(options, message):
    estimator = LGBMRegressor(verbose=-1, n_jobs=1, **options)
    with pytest.raises(InstilError, match=message):
        RuleRegressor(":- increases(a, y).", estimator=estimator).fit(X[:50], X.a[:50].rename("y"))


def test_its_class_weights_are_by_the_users_labels():
    def intercept(weights):
        model = RuleClassifier(estimator=LogisticRegression(class_weight=weights), random_state=0)
        return model.fit(X[:99], Y[:99]).estimator_.intercept_[0]

    assert intercept({"p": 9, "q": 1}) < intercept(None) - 0.5
