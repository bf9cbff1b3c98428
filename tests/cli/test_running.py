"""Decisions, weights, kept columns and the check of new rows, on the command line."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from instil import RuleClassifier, Theory, load, read_table

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

FIT = "fit table.csv --rules rules.pl --target label --out model"


@pytest.fixture
def run(instil):
    return lambda command: instil(*command.split())


def test_predict_follows_the_costs_and_replaces_only_unedited_answers(run):
    Path("rules.pl").write_text("0.3 :: p :- a > 0. q :- a =< 0. :- p, b > 1.")
    assert "'p' from a probability of 0.167 up" in run(f"{FIT} --method rules --costs p=5")[1]
    command = "predict model table.csv --keep a,b --unconstrained --out answers.csv"
    assert [run(command)[0] for _ in range(2)] == [0, 0]
    table = pd.read_csv("answers.csv")
    assert table.prediction.tolist() == np.where((table.a > 0) & (table.b <= 1), "p", "q").tolist()
    assert np.allclose(table.unconstrained_p_p, 0.3 * (table.a > 0))
    assert (table.p_p[table.b > 1] == 0).all()
    table.assign(prediction="p").to_csv("answers.csv", index=False)
    assert "delete this one first" in run(command)[2]


def test_fit_takes_weights_as_python_does(run):
    table = read_table("table.csv").assign(w=np.linspace(0.1, 3, 90))
    table.to_csv("table.csv", index=False)
    assert run(f"{FIT} --weights w --class-weights p=3,q=1 --costs p:q=2")[0] == 0
    X, model = table.drop(columns=["label", "w"]), load("model")
    own = RuleClassifier(Theory.read("rules.pl"), class_weight={"p": 3}, random_state=0)
    own.fit(X, table.label, table.w)
    np.testing.assert_allclose(model.predict_proba(X), own.predict_proba(X))
    assert model.costs == {"p": {"q": 2}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--threshold 0.2", "CLASS=NUMBER, not '0.2'. The classes are 'p', 'q'"),
        ("--costs r=5", "'r', which is no class"),
        ("--weights a", "missing or negative weight"),
        ("--weights w", "names no column"),
    ],
)
def test_fit_names_a_mistake(run, options, message):
    code, _, error = run(f"{FIT} {options}")
    assert (code, message in error) == (2, True)


def test_kept_columns_are_as_they_were_written(run):
    run(f"{FIT} --method rules")
    ids = ["007", "12345678901234567890123", "NA", "", "1.10", "a,b", "'x", "=1+1"]
    table = read_table("table.csv")[:8].assign(id=ids, a="+1.50")
    lines = table.to_csv(index=False).splitlines(keepends=True)
    Path("new.csv").write_text("".join([*lines[:2], "\n", *lines[2:]]))
    header, *rows = csv.reader(io.StringIO(run("predict model new.csv --keep id,a")[1]))
    assert header == ["id", "a", "prediction", "p_p", "p_q"]
    assert [row[0] for row in rows] == ["007", "", *ids[1:-1], "'=1+1"]
    assert (rows[0][1], rows[1]) == ("+1.50", [""] * 5)
    assert "[id = 007]\n" in run("predict model new.csv --keep id --explain")[1]
    assert "Did you mean 'id'" in run("predict model new.csv --keep ID")[2]
    stored = pa.Table.from_pandas(read_table("table.csv")[:2])
    write_table(stored.append_column("id", pa.array([2**62 + 1, None])), "new.parquet")
    assert f"\n{2**62 + 1}," in run("predict model new.parquet --keep id")[1]


def test_check_exits_1_on_a_shift_and_names_it(run):
    run(FIT)
    code, shown, _ = run("check table.csv --model model")
    assert (code, "no clear shift" in shown, "Calibration of 'p'" in shown) == (0, True, True)
    table = pd.read_csv("table.csv").drop(columns="label")
    table.replace("red", "blue").to_csv("new.csv", index=False)
    code, shown, _ = run("check new.csv --model model --json")
    assert (code, json.loads(shown)["shifts"][0][:32]) == (1, "'red' has vanished from 'colour'")
    assert run("check new.csv --model model --rules rules.pl")[0] == 2
    assert run("check new.csv --model model --target lable")[0] == 2


def test_explanations_are_csv_whatever_the_case_of_the_suffix(run):
    run(f"{FIT} --method rules")
    run("predict model table.csv --explain --out REASONS.CSV")
    assert "fired" in pd.read_csv("REASONS.CSV")
