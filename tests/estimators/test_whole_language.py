"""The language's constructs through fitting, files, explanations and extraction."""

from datetime import time

import numpy as np
import pandas as pd
import pytest
from support import exported, reloaded

import instil
from instil import InstilNotice, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RULES = """
:- ignore(sex).
:- levels(grade, [low, mid, high]).
points = 2 * (age >= 75) + flag + (bmi > 30).
stroke :- points >= 2 and grade >= mid.
stroke :- start >= "22:00" and contains(note, "chest pain").
stroke :- round(sqrt(bmi)) + floor(log(age)) * exp(flag) > 2 ** (bmi / 10) + 12.
:- stroke, points = 0, start < "03:00".
"""


def patients(rows=120):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": random.integers(40, 95, rows),
            "flag": random.integers(0, 2, rows),
            "bmi": random.normal(29, 4, rows).round(1),
            "sex": random.choice(["woman", "gentleman"], rows),
            "grade": random.choice(["low", "mid", "high"], rows),
            "start": [f"{m // 60:02}:{m % 60:02}" for m in random.integers(0, 1440, rows)],
            "note": [f"{random.choice(['Chest Pain', 'cough'])}, case {n}" for n in range(rows)],
        }
    )
    y = (2 * (X.age >= 75) + X.flag + (X.bmi > 30) >= 2) & (X.grade != "low") | (X.start > "22")
    return X.mask(random.random(X.shape) < 0.1), (y & (X.start > "03")).astype(int).rename("stroke")


X, Y = patients()


def fitted(method, table=X, rules=RULES):
    settings = {} if method in ("anchor", "rules") else {"epochs": 3}
    return RuleClassifier(rules, method=method, random_state=0, **settings).fit(table, Y)


@pytest.mark.parametrize("method", ["anchor", "rules", "plain", "kins", "kill", "kbann"])
def test_an_ignored_column_scrambled_or_absent_changes_no_prediction(method, tmp_path):
    model = fitted(method)
    expected = model.predict_proba(X)
    for other in (X.assign(sex=np.arange(len(X))), X.drop(columns="sex")):
        np.testing.assert_array_equal(model.predict_proba(other), expected)
        np.testing.assert_array_equal(fitted(method, other).predict_proba(X), expected)
    np.testing.assert_array_equal(reloaded(model, tmp_path).predict_proba(X), expected)
    assert "sex" not in model.knowledge_.schema.names
    assert "gentleman" not in repr(model.knowledge_.schema)


def test_an_ignored_column_that_training_lacks_gets_a_notice():
    with pytest.warns(InstilNotice, match="ignore 'sex', and the table has no column"):
        Theory.parse(RULES).bind(X.drop(columns="sex"), Y)


@pytest.mark.parametrize("method", ["anchor", "rules"])
def test_onnx_agrees(method, tmp_path):
    model, later = fitted(method), X.copy()
    later.loc[:5, "start"] = ["10:00 PM", "12:30am", " 21:59:59.5", "24:00", "12:01 pm", "3:00"]
    later.loc[:5, "note"] = "new CHEST PAIN"
    later.loc[6:20, "grade"] = "unheard of"
    found = exported(model, tmp_path)(later.drop(columns="sex"))
    np.testing.assert_allclose(found, model.predict_proba(later), atol=1e-5)


def test_onnx_gives_the_same_numbers(tmp_path):
    rules = "y(Y) :- Y is round(x) + floor(x) + sqrt(x + 3) + log(x + 3) + exp(x) + x ** z."
    table = pd.DataFrame(
        {"x": [-3, -2.5, -0.5, 0.5, 1, 1.5, -1], "z": [1, 2, 3, 0, None, 0.5, 0.5]}
    )
    model = RuleRegressor(rules, method="rules").fit(table, np.arange(7) / 3)
    np.testing.assert_allclose(exported(model, tmp_path)(table)[:, 0], model.predict(table))


def test_no_cell_of_a_searched_column_is_kept():
    assert "case" not in repr(fitted("anchor").knowledge_.schema)


def test_near_misses_are_in_the_words_of_the_rules():
    rows = X[:2].assign(age=50, flag=1, bmi=25, grade=["mid", "low"], start="21:59")
    nearly = fitted("rules").explain(rows.assign(note="chest pain"))["nearly"]
    assert "needs 2 * (age >= 75) + flag + (bmi > 30) >= 2; age = 50" in nearly[0]
    assert 'needs start >= "22:00"; start = 21:59' in nearly[1]


@pytest.mark.parametrize("method", ["anchor", "kbann"])
def test_extracted_rules_bind_again(method):
    extracted = instil.extract(fitted(method), X)
    assert ":- ignore(sex)." in str(extracted)
    again = fitted("rules", rules=str(extracted))
    covered = again.knowledge_.truth(X).any(axis=1)
    assert covered.mean() > 0.5
    assert (again.predict(X) == extracted.predict(X))[covered].all()


def test_a_time_is_the_same_in_csv_in_a_workbook_and_in_python(tmp_path):
    from openpyxl import Workbook

    times = [time(22), time(9, 30), time(0, 0, 30), time(0)]
    book = Workbook()
    for row in [("start", "n"), *zip(times, range(4), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_text("start,n\n22:00,0\n9:30,1\n00:00:30,2\n12:00 AM,3\n")
    tables = [instil.read_table(tmp_path / name) for name in ("t.csv", "t.xlsx")]
    for table in (*tables, pd.DataFrame({"start": times, "n": range(4)})):
        _, sample = Theory.parse('a :- start > "09:30".').bind_rows(table, [*"abab"])
        assert sample.values[:, 0].tolist() == [1320, 570, 0.5, 0]
        assert sample.frames()[0]["start"].tolist() == ["22:00", "09:30", "00:00:30", "00:00"]
