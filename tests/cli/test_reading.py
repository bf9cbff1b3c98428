from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from instil import RuleClassifier, Theory, load, read_table

pytestmark = pytest.mark.filterwarnings("ignore::instil.errors.InstilNotice")

RULES = "refuse :- debt > 40.\napprove :- debt =< 40.\n"
FIT = ("fit", "--rules", "debt.pl", "--target", "y", "--method", "rules", "--out", "m.instil")


def save(name, rows):
    """In a workbook, a percentage is a number with a format."""
    if name.endswith(".csv"):
        Path(name).write_text("".join(",".join(row) + "\n" for row in rows))
        return name
    book = openpyxl.Workbook()
    for line, row in enumerate(rows, start=1):
        for place, text in enumerate(row, start=1):
            cell = book.active.cell(line, place, text or None)
            if text.endswith("%"):
                cell.value, cell.number_format = int(text[:-1]) / 100, "0%"
    book.save(name)
    return name


@pytest.fixture
def loans(instil):
    Path("debt.pl").write_text(RULES)
    return [["debt", "y"]] + [[f"{n}%", "refuse" if n > 40 else "approve"] for n in range(5, 80, 5)]


def answers(text):
    return [line.split(",")[0] for line in text.splitlines()[1:]]


@pytest.mark.parametrize("training", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("new", ["n.csv", "n.xlsx"])
def test_answers_line_up_in_any_format(instil, loans, training, new):
    assert instil(*FIT, save(training, loans))[0] == 0
    save(new, [["debt"], [""], ["55%"], [""], ["5%"]])
    assert answers(instil("predict", "m.instil", new)[1]) == ["", "refuse", "", "approve"]
    text = instil("predict", "m.instil", new, "--explain")[1]
    assert "Row 3: (blank)" in text and "Row 4: approve" in text
    instil("predict", "m.instil", new, "--explain", "--out", "why.csv")
    assert pd.read_csv("why.csv")["prediction"].isna().tolist() == [True, False, True, False]
    model = load("m.instil")
    assert model.predict(read_table(new, formats=model.formats_))[1::2].tolist() == [
        "refuse",
        "approve",
    ]


def test_predict_keeps_the_date_order_and_ignores_other_columns(instil):
    Path("debt.pl").write_text('new :- joined > "2020-04-01".\nold :- \\+ new.\n')
    save("t.csv", [["joined", "y"]] + [["01/02/2020", "old"], ["01/06/2020", "new"]] * 5)
    assert instil(*FIT, "t.csv", "--date-order", "joined=dmy")[0] == 0
    save("n.csv", [["joined", "seen"], ["05/03/2020", "01/02/2020"]])
    assert answers(instil("predict", "m.instil", "n.csv")[1]) == ["old"]


def test_a_model_with_no_formats_reads_by_its_schema(instil):
    X = pd.DataFrame({"debt": np.arange(5, 80, 5), "region": ["NA", "EU", "EU"] * 5})
    theory = Theory.parse('refuse :- debt > 40, region = "NA".\napprove :- \\+ refuse.')
    y = np.where((X["debt"] > 40) & (X["region"] == "NA"), "refuse", "approve")
    RuleClassifier(theory, method="rules").fit(X, y).save("m.instil")
    save("n.csv", [["debt", "region"], ["055", "NA"], ["005", "NA"]])
    assert answers(instil("predict", "m.instil", "n.csv")[1]) == ["refuse", "approve"]


def test_a_class_named_na_is_kept_on_request(instil):
    Path("debt.pl").write_text('class("EU") :- x = 2.\n')
    save("t.csv", [["x", "y"]] + [["1", "NA"], ["2", "EU"], ["3", "Asia"]] * 4)
    code, _, error = instil(*FIT, "t.csv")
    assert code == 2 and "--not-missing y=NA" in error
    assert "3 classes" in instil(*FIT, "t.csv", "--not-missing", "y=NA")[1]


@pytest.mark.parametrize("command", ["check", "fit", "predict", "study", "extract"])
def test_every_command_takes_the_options(instil, command):
    assert "--date-order" in instil(command, "--help")[1]


@pytest.mark.parametrize("method", ["rules", "anchor"])
@pytest.mark.parametrize("end", ["9999-12-31", "9999-12-31 23:59:59", "9999-12-31T23:59:59-05:00"])
def test_the_year_9999_is_checked_fitted_and_predicted(instil, end, method):
    Path("debt.pl").write_text('open :- ends > "2030-01-01".\nclosed :- \\+ open.\n')
    rows = [[end.replace("9999", str(2000 + n)), "closed"] for n in range(15)]
    save("t.csv", [["ends", "y"], *rows, *[[end, "open"]] * 15])
    assert "100.0% accurate" in instil("check", "t.csv", *FIT[1:5])[1]
    assert instil(*FIT, "t.csv", "--method", method)[0] == 0
    assert answers(instil("predict", "m.instil", "t.csv")[1]) == ["closed"] * 15 + ["open"] * 15
    assert (
        "9999-12-31" in instil("predict", "m.instil", "t.csv", "--explain")[1] or method != "rules"
    )
    assert instil("extract", "t.csv", "--target", "y")[0] == 0


def test_a_model_of_a_zoned_frame_reads_a_file_in_the_zone_named(instil):
    seen = pd.date_range("2024-01-30", periods=12, freq="6h", tz="Asia/Tokyo")
    theory = Theory.parse('hit :- seen = "2024-01-31".\nmiss :- \\+ hit.')
    y = np.where(seen.day == 31, "hit", "miss")
    RuleClassifier(theory, method="rules").fit(pd.DataFrame({"seen": seen}), y).save("m.instil")
    save("n.csv", [["seen"], ["2024-01-30 23:30"], ["2024-01-31 23:30"]])
    assert "--zone" in instil("predict", "m.instil", "n.csv")[2]
    text = instil("predict", "m.instil", "n.csv", "--zone", "Asia/Tokyo")[1]
    assert answers(text) == ["miss", "hit"]
