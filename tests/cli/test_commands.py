import io
import json
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

OWN = ["table.csv", "--rules", "rules.pl", "--target", "label"]


def test_check_prints_json_or_a_table(instil):
    code, out, _ = instil("check", *OWN, "--json")
    found = json.loads(out)
    assert (code, found["rows"], found["accuracy"], found["conflicts"]) == (0, 90, 1, 0)
    assert [rule["line"] for rule in found["rules"]] == [2, 3, 4]
    assert "100.0% accurate" in instil("check", *OWN)[1]


def test_study_writes_a_folder_that_score_reproduces(instil, tmp_path):
    options = "--methods kbann --degrade flip=0.1:0.3 --repeats 3 --metric macro_f1 --jobs 1"
    code, out, err = instil("study", *OWN, "--out", "first", *options.split())
    assert code == 0
    assert str(tmp_path / "first/report.html") in out
    assert "18 runs" in err
    assert len(list((tmp_path / "first/figures").glob("*.svg"))) == 5
    assert instil("score", "first/runs.csv", "--out", "second")[0] == 0
    first, second = (pd.read_csv(f"{folder}/scores.csv") for folder in ("first", "second"))
    pd.testing.assert_frame_equal(first, second)
    record = json.loads((tmp_path / "first/study.json").read_text())
    assert instil("score", "first/runs.csv", "--out", "first", "--overwrite")[0] == 0
    assert json.loads((tmp_path / "first/study.json").read_text()) == record
    assert "a &gt; 0.3" in (tmp_path / "first/report.html").read_text()
    pd.read_csv("first/runs.csv").assign(loss=1).to_csv("own.csv", index=False)
    assert (
        "--lower-is-better" in instil("score", "own.csv", "--out", "third", "--metric", "loss")[2]
    )
    code, _, err = instil("study", *OWN, "--out", "first", "--seed", "1")
    assert code == 2
    assert "--overwrite" in err


@pytest.mark.slow
def test_demo_prints_its_rules_the_verdict_and_the_report(instil, tmp_path):
    code, out, _ = instil("demo", "--out", "shown")
    assert code == 0
    for words in ("worst_radius > 17", "plain", "midpoints", str(tmp_path / "shown/report.html")):
        assert words in out


def test_score_gives_the_published_gains(instil, public_data):
    runs = pd.read_csv(public_data / "published/runs.csv")
    runs.query("not (degradation == 'flip' and level == 0.9)").to_csv("published.csv", index=False)
    assert instil("score", "published.csv", "--out", "scored", "--split", "fixed")[0] == 0
    gains = pd.read_csv(public_data / "published/gains.csv").merge(
        pd.read_csv("scored/scores.csv"), on=["dataset", "degradation", "method"]
    )
    assert len(gains) == 27
    assert (gains["gain_x"] - gains["gain_y"]).abs().max() < 0.0002


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({"rules.pl": "p :- colur = red."}, OWN, "Did you mean 'colour'?"),
        ({"rules.pl": "p :- colour = rde."}, OWN, "Did you mean 'red'?"),
        ({"rules.pl": "class(pp) :- a > 1."}, OWN, "Did you mean 'p'?"),
        ({"rules.pl": "p :- a > 1"}, OWN, "rules.pl:1:11: Syntax error"),
        ({}, ["tabel.csv", *OWN[1:]], "Did you mean 'table.csv'?"),
        ({}, [*OWN[:2], "rule.pl", *OWN[3:]], "Did you mean 'rules.pl'?"),
        ({}, [*OWN[:4], "lable"], "Did you mean 'label'?"),
        ({}, OWN[:1], "needs --rules FILE and --target COLUMN"),
        ({}, ["irsi"], "Did you mean 'iris'?"),
        ({"table.csv": ""}, OWN, "empty"),
        ({"table.csv": "a,label\n"}, OWN, "no rows"),
        ({"table.csv": "a,label\n1,p\n2,p\n"}, OWN, "a single class"),
        (
            {"table.csv": "a,label\n1,p\n2,p\n3,p\n4,q\n", "rules.pl": "p :- a < 4."},
            OWN,
            "'q' has 1",
        ),
        ({}, [*OWN, "--degrade", "flip=0.1,0.2"], "colons between"),
        ({}, [*OWN, "--degrade", "flip=low"], "not a list of levels"),
        ({}, [*OWN, "--logic", "goedl"], "Did you mean 'godel'?"),
        ({}, [*OWN, "--device", "gpu"], "cannot use the device"),
        ({}, [*OWN, "--jobs", "0"], "jobs must"),
        ({}, [*OWN, "--out", "rules.pl"], "it is a file"),
    ],
)
def test_mistakes_exit_2_before_any_training(instil, tmp_path, files, arguments, words):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    code, out, err = instil("study", *arguments)
    assert (code, out) == (2, "")
    assert err.startswith("Error: ")
    assert words in err
    assert not list(tmp_path.glob("*-study"))


def test_check_and_score_start_without_torch():
    modules = "instil.cli.main, instil.datasets.catalogue, instil.studies.result"
    script = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_fit_predict_explain_and_export(instil, tmp_path):
    table = pd.read_csv("table.csv")
    table.assign(label=table.label.replace("q", "=q")).to_csv("table.csv", index=False)
    (tmp_path / "rules.pl").write_text("p :- a > 0.3, b < 0.8.\n:- p, colour = blue.")
    code, out, _ = instil("fit", *OWN, "--out", "model.instil")
    assert code == 0
    assert "of the labels are wrong. That is an upper bound" in out
    assert "line 1: p :- a > 0.3" in out
    code, out, _ = instil("predict", "model.instil", "table.csv")
    predicted = pd.read_csv(io.StringIO(out))
    assert (code, list(predicted)) == (0, ["prediction", "p_=q", "p_p"])
    assert set(predicted["prediction"][table.colour == "blue"]) == {"'=q"}
    table.iloc[:, ::-1].to_csv("excel.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert instil("predict", "model.instil", "excel.csv", "--out", "answers.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("answers.csv"), predicted)
    text = instil("predict", "model.instil", "table.csv", "--explain")[1]
    assert "Fired, line 1: p :- a > 0.3, b < 0.8. [a = " in text
    assert (
        "would replace an input"
        in instil("predict", "model.instil", "table.csv", "--out", "table.csv")[2]
    )
    assert instil("export", "model.instil", "--out", "model.onnx")[0] == 0
    assert "not an Instil model" in instil("predict", "model.onnx", "table.csv")[2]


def test_regression_from_the_command(instil, public_data):
    assert json.loads(instil("check", "auto-mpg", "--json")[1])["r2"] > 0.7
    assert "RMSE" in instil("check", "auto-mpg")[1]
    assert instil("fit", "auto-mpg", "--out", "model.instil")[0] == 0
    predicted = pd.read_csv(io.StringIO(instil("predict", "model.instil", "auto-mpg")[1]))
    assert (list(predicted), len(predicted)) == (["prediction"], 398)
    code, _, err = instil("study", "auto-mpg", "--methods", "kbann")
    assert code == 2
    assert "cannot do regression" in err


def test_version(instil):
    assert instil("--version")[:2] == (0, f"instil {version('instil')}\n")
