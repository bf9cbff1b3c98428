"""Model files, exports, drafts and reports hold no individual's cells."""

import pickle

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from support import exported, reloaded

import instil
from instil import RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RANDOM.integers(18, 80, 240),
        "contact": [f"secret{row % 40}@example.org" for row in range(240)],
        "patient": [f"Secret {row % 120}" for row in range(240)],
        "job": ["secret trade", "diver", *np.resize(["clerk", "miner"], 238)],
    }
)
Y = pd.Series(np.where((X.age > 50) | (X.job == "miner"), "refer", "approve"), name="decision")
RULES = "refer :- age > 50 ; job = diver. :- approve, job = miner."


@pytest.mark.parametrize("method", ["anchor", "rules", "kins"])
def test_a_model_keeps_only_named_and_shared_text(method, tmp_path):
    model = RuleClassifier(RULES, method=method, epochs=2, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict(X), model.predict(X))
    np.testing.assert_allclose(exported(model, tmp_path)(X), model.predict_proba(X), atol=1e-5)
    for stored in (pickle.dumps(model), *(path.read_bytes() for path in tmp_path.iterdir())):
        assert b"secret" not in stored.lower()
        assert b"diver" in stored
        assert b"clerk" in stored


def test_a_draft_names_nobody():
    y = pd.Series(np.where(X.index % 40 < 6, "refer", "approve"))
    assert "secret" not in str(instil.draft(X, y, random_state=0)).lower()


def test_a_report_points_to_a_row_and_shows_none_of_its_cells(tmp_path):
    y = (X.age * 100.0).rename("pay").mask(X.index == 7, 19876.0)
    options = {"degrade": [], "repeats": 1, "jobs": 1, "progress": False, "methods": ["anchor"]}
    instil.study(X, y, Theory.parse("pay(Y) :- Y is 100 * age."), out=tmp_path, **options)
    assert "Row 8" in (tmp_path / "report.html").read_text()
    for name in ("report.html", "study.json"):
        text = (tmp_path / name).read_text().lower()
        assert not any(cell in text for cell in ("secret", "19876", "1.988e+04"))


def test_anchor_holds_no_extreme_cell_or_label(tmp_path):
    table = pd.DataFrame({"income": RANDOM.lognormal(10, 1, 60), "debt": RANDOM.normal(size=60)})
    y = table.income / 7 + RANDOM.normal(0, 900, 60)
    RuleRegressor(random_state=0).fit(table, y).save(tmp_path / "model.instil")
    arrays = {k.rpartition(".")[2]: a for k, a in load_file(tmp_path / "model.instil").items()}
    origin, unit, _, span = arrays["units"]
    assert origin < y.min() - 1e-3
    assert origin + unit * span > y.max() + 1e-3
    model = instil.load(tmp_path / "model.instil").predictor_.model
    columns = model.features.columns
    steps = (columns.bounds - columns.centre) / columns.scale * 8
    np.testing.assert_allclose(steps, steps.round(), atol=1e-6)
    own = (y.to_numpy() - origin) / unit - model.base
    leaves = model.forest.values[:, 0] * len(model.forest.roots)
    assert np.isclose(leaves[:, None], own, rtol=0, atol=2e-6).sum() <= 1


def test_two_columns_are_compared_by_their_text_though_it_is_not_kept(tmp_path):
    towns = [f"secret town {row}" for row in range(240)]
    table = X[["age"]].assign(home=towns, work=np.where(X.index % 3, "city", towns))
    model = RuleClassifier("refer :- home = work. approve :- home \\= work.", method="rules")
    model = reloaded(model.fit(table, np.where(X.index % 3, "approve", "refer")), tmp_path)
    rows = pd.DataFrame({"age": 1, "home": ["Oslo", "Oslo", None], "work": ["OSLO", "Rome", None]})
    assert model.explain(rows)["rules"].fillna("").tolist() == ["refer", "approve", ""]
    np.testing.assert_allclose(exported(model, tmp_path)(rows), model.predict_proba(rows))
    assert b"secret" not in (tmp_path / "model.instil").read_bytes()


def test_people_with_many_rows_each_are_not_named(tmp_path):
    table = X[["age"]].assign(**{"Full name": [f"Secret {row % 20}" for row in range(240)]})
    y = np.where(X.index % 20 < 5, "refer", "approve")
    with pytest.warns(instil.InstilNotice, match="'Full name' out of the model"):
        RuleClassifier().fit(table, y).save(tmp_path / "model.instil")
    assert b"Secret" not in (tmp_path / "model.instil").read_bytes()
    assert "Secret" not in str(instil.draft(table, y, random_state=0))
