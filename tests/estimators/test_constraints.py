"""No prediction satisfies a constraint's body: before or after saving, or under ONNX."""

from functools import cache

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from hypothesis import given, settings, strategies as st
from sklearn.model_selection import cross_val_predict
from support import mlp, run_onnx

import instil
from instil import KBANN, KILL, KINS, InstilError, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RANDOM.integers(10, 80, 120).astype(float),
        "debt": RANDOM.normal(20, 10, 120),
        "job": RANDOM.choice(["clerk", "miner", "pilot"], 120),
    }
)
# The labels ignore the constraints, so the networks learn to break them.
CLASSES = pd.Series(np.where(X.debt < 30, "approve", np.where(X.age > 50, "refer", "refuse")))
LIMIT = (100 - 2 * X.debt + X.age).rename("limit")
CLASS_RULES = """
adult :- age >= 18.
approve :- adult, debt < 30.
refer :- age > 50.
lenient :- approve ; refer.
:- class(approve), \\+ adult.
:- lenient, debt > 29.9, job \\= pilot.
"""
NUMBER_RULES = """
limit(Y) :- age > 20, Y is 100 - 2 * debt.
:- limit(Y), Y > 60.1, job = miner.
:- limit(Y), Y >= 1000 + abs(debt) / 3.
:- limit(Y), \\+ between(0.1, 1e9, Y).
"""


def forbidden_classes(table):
    """Worked out with pandas. A comparison with a missing cell must not count as false."""
    risky = ~(table.debt <= 29.9) & (table.job != "pilot")
    return np.column_stack([~(table.age >= 18) | risky, risky, np.zeros(len(table), dtype=bool)])


def out_of_bounds(table, numbers):
    maybe_miner = ~table.job.isin(["clerk", "pilot"])
    too_high = (numbers > 60.1) & maybe_miner | (numbers >= 1000 + table.debt.abs() / 3)
    return (too_high | ~(numbers >= 0.1)).to_numpy()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @cache
    def make(kind, method):
        rules, y = (CLASS_RULES, CLASSES) if kind is RuleClassifier else (NUMBER_RULES, LIMIT)
        model = kind(rules, method=method, epochs=20, random_state=0).fit(X, y)
        folder = tmp_path_factory.mktemp(method)
        model.save(folder / "model.instil")
        loaded = instil.load(folder / "model.instil")
        loaded.export(folder / "model.onnx")
        return model, loaded, onnxruntime.InferenceSession(folder / "model.onnx")

    return make


def tables(*debts):
    numbers = st.floats(-1e12, 1e12) | st.floats(0, 100)
    row = st.tuples(
        numbers | st.sampled_from([np.nan, 18.0, np.nextafter(18, 0)]),
        numbers | st.sampled_from([29.9, np.nextafter(29.9, 99), *debts]),
        st.sampled_from(["clerk", "miner", "pilot", "unheard of", None]),
    )
    return st.lists(row, min_size=1, max_size=20).map(
        lambda rows: pd.DataFrame(rows, columns=X.columns)
    )


@pytest.mark.parametrize("method", ["plain", "rules", "kins", "kill", "kbann", "anchor"])
@settings(max_examples=25)
@given(table=tables(np.nan))
def test_no_class_is_ever_forbidden(trained, method, table):
    model, loaded, session = trained(RuleClassifier, method)
    forbidden, probabilities = forbidden_classes(table), model.predict_proba(table)
    assert np.array_equal(loaded.predict_proba(table), probabilities)
    for each in (probabilities, run_onnx(session, table)):
        assert (each[forbidden] == 0).all()
        np.testing.assert_allclose(each.sum(axis=1), 1)
    assert not (forbidden & (model.predict(table)[:, None] == model.classes_)).any()


@pytest.mark.parametrize("method", ["plain", "rules", "kins", "kill", "anchor"])
@settings(max_examples=25)
@given(table=tables())
def test_no_number_is_ever_out_of_bounds(trained, method, table):
    model, loaded, session = trained(RuleRegressor, method)
    assert np.array_equal(loaded.predict(table), model.predict(table))
    for numbers in (model.predict(table), run_onnx(session, table)[:, 0]):
        assert not out_of_bounds(table, numbers).any()


@pytest.mark.parametrize("method", ["plain", "rules", "kins", "kill", "kbann", "anchor"])
def test_onnx_agrees_with_predict(trained, method):
    table = X.assign(age=X.age.mask(X.index % 5 == 0), job=X.job.mask(X.index % 7 == 0, "new"))
    model, _, session = trained(RuleClassifier, method)
    np.testing.assert_allclose(run_onnx(session, table), model.predict_proba(table), atol=1e-5)
    if method != "kbann":
        model, _, session = trained(RuleRegressor, method)
        np.testing.assert_allclose(run_onnx(session, table)[:, 0], model.predict(table), rtol=1e-5)


def test_probabilities_are_renormalised_over_the_allowed_classes(trained):
    free = (
        RuleClassifier(method="plain", epochs=20, random_state=0).fit(X, CLASSES).predict_proba(X)
    )
    allowed = free * ~forbidden_classes(X)
    assert (allowed.argmax(1) != free.argmax(1)).any()
    expected = allowed / allowed.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(trained(RuleClassifier, "plain")[0].predict_proba(X), expected)


def test_the_rules_alone_fall_back_on_the_next_class_that_is_allowed():
    model = RuleClassifier(
        "approve :- true. refuse :- debt > 9. :- approve, age < 18.", method="rules"
    )
    table = pd.DataFrame({"age": [30, 12], "debt": [10, 10], "job": "clerk"})
    assert model.fit(X, CLASSES).predict(table).tolist() == ["approve", "refuse"]


@pytest.mark.parametrize(
    ("injector", "network"),
    [
        (KINS(), mlp(5, 3)),
        (KINS(), torch.nn.Sequential(mlp(5, 3), torch.nn.Softmax(1))),
        (KILL(), torch.nn.Sequential(mlp(5, 3), torch.nn.LogSoftmax(1))),
        (KBANN(), None),
        (instil.Anchor(), mlp(5, 3)),
    ],
)
def test_an_educated_module_obeys_them_too(injector, network):
    knowledge = Theory.parse(CLASS_RULES).bind(X, CLASSES)
    educated, x, facts = (
        injector.inject(network, knowledge),
        knowledge.inputs(X),
        knowledge.encode(X),
    )
    forbidden = torch.tensor(forbidden_classes(X))
    assert (educated.predict_proba(x, facts)[forbidden] == 0).all()
    assert not forbidden[range(120), educated(x, facts).argmax(1)].any()
    assert educated.loss(x, knowledge.labels(CLASSES), facts).isfinite()


def test_an_educated_regressor_stays_in_bounds_in_float32():
    knowledge = Theory.parse(NUMBER_RULES).bind(X, LIMIT)
    numbers = KINS().inject(mlp(5, 1), knowledge)(knowledge.inputs(X) * 1e5, knowledge.encode(X))
    assert not out_of_bounds(X, numbers[:, 0].double().detach().numpy()).any()


def test_a_row_with_nothing_allowed_is_named_with_its_constraints_and_missing_cell(trained):
    rules = ":- approve, age < 18.\n:- \\+ approve, debt < 5.\n:- refer, job = pilot."
    model = RuleClassifier(rules, epochs=1).fit(X, CLASSES)
    table = pd.DataFrame({"age": [30, None], "debt": [1, 1], "job": "clerk"})
    with pytest.raises(
        InstilError, match=r"(?s)row 2.*line 1: .*line 2: .*fill in 'age'"
    ) as caught:
        model.predict(table)
    assert "line 3" not in str(caught.value)
    model, _, session = trained(RuleRegressor, "kins")
    table = table.assign(debt=[1, None])
    with pytest.raises(InstilError, match=r"(?s)no value for row 2.*fill in 'debt'"):
        model.predict(table)
    assert np.isnan(run_onnx(session, table)[:, 0]).tolist() == [False, True]


def test_a_study_applies_them_to_every_method():
    theory = Theory.parse("approve :- true. :- \\+ refuse.")
    options = {"degrade": [], "repeats": 1, "epochs": 2, "jobs": 1, "progress": False}
    accuracy = instil.study(X, CLASSES, theory, **options).runs["accuracy"]
    assert accuracy.tolist() == [pytest.approx((CLASSES == "refuse").mean(), abs=0.02)] * len(
        accuracy
    )


def test_check_counts_the_labels_that_a_constraint_forbids():
    rules = Theory.parse(CLASS_RULES).check(X, CLASSES).rules.query("kind == 'constraint'")
    assert rules["fires"].iloc[0] == ((CLASSES == "approve") & (X.age < 18)).sum() > 0


@pytest.mark.parametrize("body", ["Y > 1, Y < 5", "Y = 3", "2 * Y > 3"])
def test_a_constraint_that_is_no_bound_is_refused(body):
    with pytest.raises(InstilError, match="must be a bound"):
        Theory.parse(f":- limit(Y), {body}.").bind(X, LIMIT)


def test_no_spelling_or_new_value_slips_past_a_constraint(tmp_path):
    table = X.assign(smoker=np.resize(["yes", "no"], 120), defaults=np.resize([0, 0, 1], 120))
    rules = "approve :- debt < 30. :- approve, (smoker ; defaults ; job = miner)."
    model = RuleClassifier(rules, method="kins", network=mlp(8, 4, 3), epochs=1).fit(table, CLASSES)
    model.export(tmp_path / "model.onnx")
    changes = [{"smoker": "Y"}, {"smoker": "maybe"}, {"defaults": 2}, {"job": "Miner"}, {}]
    usual = {"age": 30, "debt": 1, "job": "clerk", "smoker": "NO", "defaults": 0}
    rows = pd.DataFrame([usual | change for change in changes])
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for probabilities in (model.predict_proba(rows), run_onnx(session, rows)):
        assert (probabilities[:, 0] > 0).tolist() == [False] * 4 + [True]
    assert model.predict(rows[:0]).shape == (0,)


def test_cross_validated_probabilities_keep_a_constraint_on_its_class():
    y = CLASSES.map({"approve": 1, "refer": 2, "refuse": 3})
    model = RuleClassifier(":- class(1), age < 18.", classes=[1, 2, 3], epochs=1)
    chances = cross_val_predict(model, X, y, cv=2, method="predict_proba")
    assert (chances[X.age < 18] > 0).any(axis=0).tolist() == [False, True, True]
