"""A constraint binds to what was meant, however labels are spelt and rows arrive."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import exported, reloaded

import instil
from instil import InstilError, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RANDOM.integers(10, 60, 90).astype(float),
        "debt": RANDOM.normal(20, 10, 90).round(1),
        "job": RANDOM.choice(["clerk", "miner", "pilot"], 90),
    }
)
NUMBERS, IS_MINOR = X[["age", "debt"]], (X.age < 18).to_numpy()
# The labels ignore the constraints, so a model learns to break them.
APPROVED = (X.debt < 28).to_numpy()
# How the rule names the class; the spellings of that class; the other class.
LABELS = [
    ("approve", ("approve", "approve.", "Approve"), "refuse"),
    ('"agréé"', ("agr\u00e9\u00e9", "agre\u0301e\u0301"), "refusé"),
    ('">50K"', (">50K", ">50K", ">50K."), "<=50K"),
    ("1", (1,), 2),
    ("2", (2,), 1),
    ("0", (0,), 1),
    ("1", (1,), -1),
    ("true", (True,), False),
]


def labelled(spellings, other):
    pairs = enumerate(APPROVED)
    return pd.Series([spellings[at % len(spellings)] if yes else other for at, yes in pairs])


def wrapped(kind, model):
    return {
        "alone": model,
        "pipeline": make_pipeline(model),
        "search": GridSearchCV(model, {"random_state": [0]}, cv=2),
        "voting": VotingClassifier([("a", model), ("b", clone(model))], voting="soft"),
        "one-vs-rest": OneVsRestClassifier(model),
    }[kind]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    @cache
    def make(place):
        name, spellings, other = LABELS[place]
        rules = f":- class({name}), (age < 18 ; job = miner)."
        model = RuleClassifier(rules, method="plain", epochs=5, random_state=0)
        model.fit(X, labelled(spellings, other))
        folder = tmp_path_factory.mktemp("served")
        assert len(model.classes_) == 2
        onnx = exported(model, folder) if place in (0, 4) else model.predict_proba
        return reloaded(model, folder), onnx, list(model.classes_).index(other), folder

    return make


ROWS = st.lists(
    st.tuples(
        st.sampled_from([np.nan, 17.0, 17.9, 18.0, 40.0]),
        st.sampled_from([1.0, 12.5, 50.0]),
        st.sampled_from(["clerk", "Clerk", "pilot", "miner", "MINER", "miners", "minér", None]),
    ),
    min_size=1,
    max_size=8,
)


@settings(max_examples=60)
@given(st.integers(0, len(LABELS) - 1), ROWS, st.sampled_from(["csv", "tsv", "xlsx", "parquet"]))
def test_no_constraint_is_broken_in_any_file_or_under_onnx(served, place, rows, suffix):
    model, onnx, other, folder = served(place)
    table, path = pd.DataFrame(rows, columns=X.columns), folder / f"new.{suffix}"
    if suffix in ("csv", "tsv"):
        table.to_csv(path, index=False, sep="," if suffix == "csv" else "\t")
    else:
        (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    allowed = ((table.age >= 18) & table.job.isin(["clerk", "Clerk", "pilot"])).tolist()
    read = instil.read_table(path, formats=model.formats_)
    for chances in (model.predict_proba(table), model.predict_proba(read), onnx(table)):
        assert (chances[:, 1 - other] > 0).tolist() == allowed


@pytest.mark.parametrize("kind", ["alone", "pipeline", "search", "voting", "one-vs-rest"])
@pytest.mark.parametrize(("name", "spellings", "other"), [LABELS[0], *LABELS[3:7]])
def test_a_wrapper_keeps_a_constraint_on_its_class_or_asks(kind, name, spellings, other):
    y, rules = labelled(spellings[:1], other), f":- class({name}), age < 18."
    model = RuleClassifier(rules, method="rules")
    if kind in ("voting", "one-vs-rest"):
        with pytest.raises(InstilError, match="classes="):
            wrapped(kind, model).fit(NUMBERS, y)
        model.set_params(classes=[spellings[0], other])
    predicted = wrapped(kind, model).fit(NUMBERS, y).predict(NUMBERS)
    assert (predicted == other).tolist() == IS_MINOR.tolist()


@pytest.mark.parametrize("classes", [[1, 2], [2, 1]])
def test_stacking_and_cross_validation_keep_it_too(classes):
    y, model = labelled((1,), 2), RuleClassifier(":- class(1), age < 18.", method="rules")
    with pytest.raises(InstilError, match="classes="):
        cross_val_predict(model, NUMBERS, y, method="predict_proba")
    with pytest.raises(InstilError, match="classes="):
        StackingClassifier([("a", model)], LogisticRegression()).fit(NUMBERS, y)
    model.set_params(classes=classes)
    chances = cross_val_predict(model, NUMBERS, y, method="predict_proba")
    assert (chances[:, 0] == 0).tolist() == IS_MINOR.tolist()
    stack = StackingClassifier([("a", model)], LogisticRegression()).fit(NUMBERS, y)
    assert (stack.transform(NUMBERS)[:, 0] == 1).tolist() == IS_MINOR.tolist()


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
@pytest.mark.parametrize("output", ["pandas", "default"])
def test_a_scaler_before_the_rules_is_refused(scaler, output):
    model = RuleClassifier(":- approve, debt > 0.5.", columns=["age", "debt"], method="rules")
    pipeline = make_pipeline(scaler().set_output(transform=output), model)
    with pytest.raises(InstilError, match="'debt' in raw units"):
        pipeline.fit(NUMBERS, labelled(("approve",), "refuse"))


def test_a_rescaled_target_is_refused():
    model = RuleRegressor(":- y(Y), Y < 0.", method="rules")
    with pytest.raises(InstilError, match="TransformedTargetRegressor"):
        TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp).fit(NUMBERS, X.age)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (":- age < 18, debt > 5.", "names no class"),
        (
            "approve :- debt < 28. refuse :- age > 50. :- approve, age < 18.",
            "'approve'.*'approved'",
        ),
    ],
)
def test_a_constraint_that_binds_no_class_is_an_error(rules, message):
    with pytest.raises(InstilError, match=message):
        Theory.parse(rules).check(X, labelled(("approved",), "refuse"))


def test_y_stands_for_the_target_in_a_constraint():
    model = RuleRegressor(":- y(Y), Y < 30.").fit(X, X.debt.mul(1.5).rename("cost"))
    assert model.predict(X).min() == 30


@pytest.mark.parametrize(
    ("directive", "allowed"),
    [
        ("", [False, False, False]),
        (":- categories(job, [nurse]).", [True, False, False]),
        (":- categories(job, any).", [True, True, False]),
    ],
)
def test_a_declared_category_is_known_to_constraints(directive, allowed, tmp_path):
    model = RuleClassifier(f"{directive} :- approve, job = miner.", method="rules")
    model = reloaded(model.fit(X, labelled(("approve",), "refuse")), tmp_path)
    rows = X[:3].assign(job=["nurse", "miners", "miner"])
    for chances in (model.predict_proba(rows), exported(model, tmp_path)(rows)):
        assert (chances[:, 0] > 0).tolist() == allowed


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (CalibratedClassifierCV, "forbidden class"),
        (partial(CalibratedClassifierCV, method="temperature"), "classes="),
        (partial(BaggingClassifier, bootstrap_features=True), "other columns"),
        (
            lambda model: make_pipeline(
                StandardScaler(), VotingClassifier([("a", model), ("b", model)], n_jobs=2)
            ),
            "raw units",
        ),
    ],
)
def test_a_wrapper_that_would_undo_a_constraint_is_refused(wrap, message):
    classes = None if message == "classes=" else [1, 2]
    model = RuleClassifier(":- class(1), age < 0.5.", columns=["age", "debt"], classes=classes)
    with pytest.raises(InstilError, match=message):
        wrap(model).fit(NUMBERS, labelled((1,), 2))


def test_no_constraint_rests_on_an_imputed_cell():
    model = RuleClassifier(":- class(1), age < 18.", method="rules")
    pipeline = make_pipeline(SimpleImputer().set_output(transform="pandas"), model)
    y, blanked = labelled((1,), 2), NUMBERS.mask(NUMBERS < 18)
    with pytest.raises(InstilError, match="filled the missing cells of 'age'"):
        pipeline.fit(blanked, y)
    with pytest.raises(InstilError, match="filled the missing cells of 'age'"):
        pipeline.fit(NUMBERS, y).predict(blanked)
