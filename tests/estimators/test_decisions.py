"""Thresholds and costs, in every form that a model answers in."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit
from support import reloaded

import instil
from instil import InstilError, RuleClassifier, RuleRegressor

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RULES = "bad :- debt > 1. :- good, age < 21."
GRADES = {"a": {"c": 4}, "b": 2, "c": {"a": 9, "b": 3}}
MATRIX = np.array([[0, 1, 4], [2, 0, 2], [9, 3, 0]])


def loans(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": random.normal(size=rows), "age": random.uniform(18, 70, rows)})
    return X, np.where(random.random(rows) < expit(2 * X.debt - 1.5), "bad", "good")


def onnx_outputs(model, X, folder, **options):
    model.export(folder / "model.onnx", **options)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    found = session.run(None, {i.name: X[i.name].to_numpy(float) for i in session.get_inputs()})
    return {each.name: array for each, array in zip(session.get_outputs(), found, strict=True)}


NEW, TRUTH = loans(2000, 1)


@pytest.fixture(scope="module")
def fitted():
    return RuleClassifier(RULES, costs={"bad": 5}, random_state=0).fit(*loans(300, 0))


@pytest.fixture
def model(fitted, tmp_path):
    return reloaded(fitted, tmp_path)


def test_costs_of_five_to_one_cost_less_than_one_half(model):
    def cost(answers):
        return np.mean((answers != TRUTH) * np.where(TRUTH == "bad", 5, 1))

    assert cost(model.predict(NEW)) < 0.8 * cost(model.set_params(costs=None).predict(NEW))


@pytest.mark.parametrize(
    "given", [{"costs": {"bad": 5}}, {"threshold": {"bad": 1 / 6}}, {"threshold": {"good": 5 / 6}}]
)
def test_every_form_of_the_model_follows_the_decision(model, given, tmp_path):
    model = reloaded(model.set_params(**{"costs": None} | given), tmp_path)
    chances, free = model.predict_proba(NEW), model.predict_proba(NEW, constrained=False)
    expected = np.where((free[:, 0] >= 1 / 6) | (NEW.age < 21), "bad", "good")
    assert (chances[NEW.age < 21, 0] == 1).all() and (free[NEW.age < 21, 0] < 1 / 6).any()
    assert (model.predict(NEW) == expected).all()
    reasons = model.explain(NEW[:200])
    assert (reasons["prediction"] == expected[:200]).all()
    assert (reasons["probability"] == np.where(expected == "bad", *chances.T)[:200]).all()
    assert ((reasons["constraint"] != "") == ((NEW.age < 21) & (free[:, 0] < 1 / 6))[:200]).all()
    found = onnx_outputs(model, NEW, tmp_path, unconstrained=True)
    assert list(found) == ["probabilities", "label", "unconstrained"]
    assert (found["label"] == expected).all()
    np.testing.assert_allclose(found["probabilities"], chances, atol=1e-5)
    np.testing.assert_allclose(found["unconstrained"], free, atol=1e-5)


def test_extracted_rules_follow_the_decision(model):
    rules = instil.extract(model, NEW[:60], max_rules=3)
    assert np.mean(rules.predict(NEW) == model.predict(NEW)) > 0.9
    assert np.mean(rules.predict(NEW) == model.set_params(costs=None).predict(NEW)) < 0.85


def test_three_classes_get_the_cheapest_answer_that_is_allowed(tmp_path):
    X = NEW[:200]
    y = pd.cut(X.debt + np.sin(X.age), [-9, -0.5, 0.5, 9], labels=[*"abc"])
    rules = ":- b, age < 30. :- c, age < 10. :- a, age < 5."
    model = reloaded(RuleClassifier(rules, costs=GRADES, random_state=0).fit(X, y), tmp_path)
    expected = []
    for age, chances in zip(NEW.age, model.predict_proba(NEW, constrained=False), strict=True):
        paid = dict(zip("abc", chances @ MATRIX, strict=True))
        expected.append(min("ac" if age < 30 else "abc", key=paid.get))
    assert model.predict(NEW).tolist() == expected
    rows = pd.concat([NEW, pd.DataFrame({"debt": [0], "age": [1]})])
    assert onnx_outputs(model, rows, tmp_path)["label"].tolist() == [*expected, ""]
    with pytest.raises(InstilError, match="for two classes"):
        RuleClassifier(threshold=0.2).fit(X, y)


@pytest.mark.parametrize("risk", [0.1, 0.15, 0.3, 0.7])
def test_a_stated_risk_reaches_an_equal_threshold(risk):
    model = RuleClassifier(f"{risk} :: bad :- debt > 0.", method="rules", threshold={"bad": risk})
    assert set(model.fit(NEW[:50], TRUTH[:50]).predict(NEW[NEW.debt > 0])) == {"bad"}


def test_a_number_is_exported_before_its_bounds_too(tmp_path):
    model = RuleRegressor("y(Y) :- Y is 2 * age. :- y(Y), Y > 100.", method="rules")
    found = onnx_outputs(model.fit(NEW, NEW.age.rename("y")), NEW, tmp_path, unconstrained=True)
    np.testing.assert_allclose(found["prediction"][:, 0], np.minimum(2 * NEW.age, 100))
    np.testing.assert_allclose(found["unconstrained"][:, 0], 2 * NEW.age)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"threshold": 0.2, "costs": {"bad": 2}}, "not both"),
        ({"threshold": 0.2}, "which class the threshold is for: {'bad': 0.2} or"),
        ({"threshold": 20}, "above 0 and below 1"),
        ({"threshold": {"bda": 0.2}}, "name 'bda'"),
        ({"class_weight": {"bad": np.inf}}, "finite weights"),
        ({"costs": [1, 5]}, "costs is a dict"),
        ({"costs": {"bad": -1}}, "finite and non-negative"),
        ({"costs": {"bad": 0, "good": 0}}, "make all predictions equal"),
    ],
)
def test_a_mistake_stops_the_fit(given, message):
    with pytest.raises(InstilError, match=message):
        RuleClassifier(**given).fit(NEW[:30], TRUTH[:30])


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (False, True), ("no", "Yes")])
def test_a_bare_threshold_is_for_the_class_that_means_yes(no, yes):
    labels = np.where(TRUTH == "bad", yes, no)
    model = RuleClassifier(method="logistic", threshold=0.2).fit(NEW[:200], labels[:200])
    chances = model.predict_proba(NEW)[:, model.classes_.tolist().index(yes)]
    assert ((model.predict(NEW) == yes) == (chances >= 0.2)).all()
