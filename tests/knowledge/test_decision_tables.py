import csv
import datetime
import operator
import random
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import instil
from instil import InstilError, InstilNotice, Program, RuleClassifier, RuleRegressor, Theory

pytestmark = pytest.mark.filterwarnings("ignore::instil.errors.InstilNotice")

EXAMPLES = Path(__file__).parents[2] / "examples"
JOBS = ["miner", "pilot", "Smith, Jones", 'a "b". c :- d', "<=50K", "18-65", "age", "50% it's\\"]
DAY = datetime.date(2024, 1, 20)


def rows_of(count, seed=0):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": draw.integers(0, 20, count),
            "Debt (k€)": draw.integers(-8, 12, count) / 4,
            "job": np.resize(JOBS, count),
            "smoker": draw.random(count) < 0.5,
            "joined": pd.Timestamp(DAY) + pd.to_timedelta(draw.integers(0, 20, count), "D"),
        }
    )


X = rows_of(40).assign(share=np.linspace(0, 1, 40), rate=np.linspace(0, 80, 40), flag=[0, 1] * 20)
Y = pd.Series(["refer", "approve"] * 20, name="decision")


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(rows, form=",", change=lambda sheet: None):
        if form == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
                cell.data_type = "s"
            change(book.active)
            book.save(path := Path("policy.xlsx"))
        else:
            with (path := Path("policy.csv")).open("w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file, delimiter=form).writerows(rows)
        return path

    return write


def random_test(draw, column, form):
    """A cell, and the same test as a function."""

    def value():
        return {
            "age": draw.randrange(20),
            "Debt (k€)": draw.randrange(-8, 12) / 4,
            "job": draw.choice(JOBS),
            "smoker": draw.random() < 0.5,
            "joined": DAY + datetime.timedelta(draw.randrange(20)),
        }[column]

    def spelt(each):
        if isinstance(each, str):
            quoted = '"' + each.replace("\\", "\\\\").replace('"', '\\"') + '"'
            return draw.choice([each, quoted]) if each.isalpha() else quoted
        if isinstance(each, bool):
            return draw.choice([["no", "yes"], ["false", "true"], ["FALSE", "TRUE"]])[each]
        if isinstance(each, datetime.date):
            return draw.choice([str(each), f'date("{each}")', f"{each:%d %b %Y}"])
        return str(each).replace(".", "," if form == ";" else ".")

    def simple():
        a, b = sorted([value(), value()])
        kind = 0 if column in ("job", "smoker") else draw.randrange(4)
        if kind == 0:
            return spelt(a), lambda x: x == a
        if kind == 1:
            left, right = draw.choice("[(]"), draw.choice("])[")
            return (
                f"{left}{spelt(a)}..{spelt(b)}{right}",
                lambda x: (
                    a < x < b
                    or (a <= x <= b and (x > a or left == "[") and (x < b or right == "]"))
                ),
            )
        signs = {"<": "lt", "<=": "le", "≤": "le", ">": "gt", ">=": "ge", "≥": "ge", "!=": "ne"}
        sign = draw.choice(list(signs))
        return sign + draw.choice(["", " "]) + spelt(a), lambda x: getattr(operator, signs[sign])(
            x, a
        )

    if draw.random() < 0.5:
        return draw.choice(["", "-"]), None
    if form == "xlsx" and draw.random() < 0.15:
        stored = value()
        return stored, lambda x: x == stored
    texts, tests = zip(*(simple() for _ in range(draw.choice([1, 1, 2, 3]))), strict=True)
    if draw.random() < 0.25:
        return f"not({', '.join(texts)})", lambda x: not any(test(x) for test in tests)
    return ", ".join(texts), lambda x: any(test(x) for test in tests)


def first_match(rules, row, is_numeric):
    """None if no rule matches, or if an earlier one with another outcome may."""
    undecided = []
    for tests, outcome in rules:
        truths = [None if pd.isna(row[name]) else test(row[name]) for name, test in tests if test]
        if all(truths):
            return None if any(is_numeric or other != outcome for other in undecided) else outcome
        if False not in truths:
            undecided.append(outcome)
    return None


@pytest.mark.parametrize("form", [",", ";", "xlsx"])
@pytest.mark.parametrize("seed", range(40))
def test_random_tables_agree_with_a_first_match_evaluator(write, seed, form):
    draw, table, is_numeric = random.Random(seed), rows_of(200, seed), seed % 3 == 0
    table["age"] = table["age"].mask((table.index % 7 == 0) & (seed % 2 == 0))
    outcomes = [1.5, -2, 30] if is_numeric else ["refer", 'say "no"', "approve, later"]
    names = draw.sample(list(table), draw.randint(1, 5))
    place = draw.randint(0, len(names))
    rows, rules = [[*names[:place], "decision", *names[place:]]], []
    for _ in range(draw.randint(1, 8)):
        cells, tests = zip(*(random_test(draw, name, form) for name in names), strict=True)
        outcome = draw.choice(outcomes)
        rows += [[]] * (draw.random() < 0.1) + [[*cells[:place], outcome, *cells[place:]]]
        rules.append(([*zip(names, tests, strict=True)], outcome))
    y = pd.Series(np.resize(outcomes, 200), name="decision")
    estimator = RuleRegressor if is_numeric else RuleClassifier
    model = estimator(write(rows, form), method="rules").fit(table, y)
    records = table.assign(joined=table["joined"].dt.date).to_dict("records")
    wanted = [first_match(rules, row, is_numeric) for row in records]
    covered = np.array([each is not None for each in wanted])
    assert model.predict(table)[covered].tolist() == pytest.approx([*filter(None, wanted)])
    task = "regression" if is_numeric else None
    assert Theory.read(model.theory).check(table, y, task=task).uncovered == (~covered).sum()


@pytest.mark.parametrize(
    ("column", "cell", "body"),
    [
        ("age", "18-65", "age >= 18, age =< 65"),
        ("age", "18 to 65", "age >= 18, age =< 65"),
        ("age", "between 18 and 65", "age >= 18, age =< 65"),
        ("age", "[18, 65)", "age >= 18, age < 65"),
        ("age", ">= 18 and < 65", "age >= 18, age < 65"),
        ("age", "65+", "age >= 65"),
        ("age", "1,2", "age in [1, 2]"),
        ("age", "<> 3", "age \\= 3"),
        ("age", "not(null)", "\\+ missing(age)"),
        ("age", "> rate", "age > rate"),
        ("rate", "> $50,000", "rate > 50000"),
        ("rate", "> 1 200,5", "rate > 1200.5"),
        ("rate", "< 1,200.5", "rate < 1200.5"),
        ("rate", "> −1,5", "rate > -1.5"),
        ("rate", "> 40%", "rate > 40"),
        ("share", "[7%..40 %]", "share >= 0.07, share =< 0.4"),
        ("flag", "Yes", "flag = 1"),
        ("Job", "Miner\npilot", 'job in ["miner", "pilot"]'),
        ("job", "“miner”; 'pilot'", 'job in ["miner", "pilot"]'),
        ("job", "Smith, Jones", 'job = "Smith, Jones"'),
        ("job", "<=50K", 'job = "<=50K"'),
        ("job", "not(18-65)", '\\+ job = "18-65"'),
        ("job", "age", 'job = "age"'),
        ("joined", "< 31/01/2024", 'joined < "2024-01-31"'),
        ("joined", "Jan 31, 2024", 'joined = "2024-01-31"'),
        ("joined", "< 09:30", 'joined < "09:30"'),
        ("joined", '< "09:30"', 'joined < "09:30"'),
    ],
)
@pytest.mark.parametrize("form", [",", ";", "xlsx"])
def test_cells_as_people_type_them(write, form, column, cell, body):
    theory = Theory.read(write([[column, "Decision"], [cell, "Refer"]], form)).for_table(X, Y)
    assert str(theory.clauses[0]) == f'decision("refer") :- {body}.'


@pytest.mark.parametrize(
    ("column", "cell", "outcome", "message"),
    [
        ("agee", "1", "refer", "B1: Unknown column 'agee'. Did you mean 'age'"),
        ("source", "> 1", "refer", "B1: Unknown column 'source'"),
        ("", "> 1", "refer", "B1: This column has no heading"),
        ("job", "miner, pilto", "refer", "B3: The column 'job' has no category 'pilto'"),
        ("job", "> 3", "refer", "B3: The column 'job' holds text"),
        ("age", "1", "refre", "C3: Unknown class 'refre'"),
        ("age", "1", "", "C3: This row has no outcome"),
        ("age", "[18..", "refer", "B3: This is not a whole test"),
        ("age", ">> 18", "refer", "B3: This is not a whole test"),
        ("age", "[65..18]", "refer", "B3: No value lies"),
        ("age", "[18, 65]", "refer", "B3: [18, 65] may be a range or a list"),
        ("age", "> 18 years", "refer", "B3: '18 years' is not a number"),
        ("age", "100,200", "refer", "B3: '100,200' may be one number or several"),
        ("rate", "> 1,200", "refer", "B3: The mark in '1,200'"),
        ("rate", "> 50.000", "refer", "B3: The mark in '50.000'"),
        ("Debt (k€)", "> 40%", "refer", "B3: 40% may mean 40 or 0.4"),
        ("joined", "> 01/02/2024", "refer", "B3: '01/02/2024' is not a date, or does not show"),
    ],
)
@pytest.mark.parametrize("form", [",", "xlsx"])
def test_a_mistake_names_its_cell(write, form, column, cell, outcome, message):
    path = write([["smoker", column, "decision"], [], ["yes", cell, outcome]], form)
    with pytest.raises(InstilError, match=re.escape(f"{path}, cell {message}")):
        Theory.read(path).check(X, Y)


def test_what_a_spreadsheet_stores(write):
    def change(sheet):
        sheet["D4"].number_format = "0%"
        for cells in ("A1:G1", "B4:B5", "C5:D5"):
            sheet.merge_cells(cells)

    rows = [
        ["Lending policy"],
        [],
        ["Rule", "decision", "rate", "share", "smoker", "joined", "Notes"],
        [1, "refer", 1.125, 0.07, True, datetime.datetime(2024, 1, 31), "See > 3, (a"],
        [2, None, "> 0.5"],
        ["# Signed off."],
    ]
    theory = Theory.read(write(rows, "xlsx", change)).for_table(X, Y)
    assert [(clause.line, str(clause.body)) for clause in theory.clauses] == [
        (4, 'rate = 1.125, share = 0.07, smoker = "True", joined = "2024-01-31"'),
        (5, "rate > 0.5, share > 0.5"),
    ]


def test_other_cells_show_the_decimal_mark_and_the_order_of_dates(write):
    rows = [["rate", "joined", "decision"], ["> 1.200", "01/02/2024", "refer"]]
    theory = Theory.read(write([*rows, ["> 0,5", "13/02/2024", "refer"]], ";")).for_table(X, Y)
    assert str(theory.clauses[0].body) == 'rate > 1200, joined = "2024-02-01"'


def test_a_comma_outside_quotes_does_not_shift_cells(tmp_path):
    (path := tmp_path / "policy.csv").write_text("job,decision\nminer, pilot,refer\n-,approve\n")
    with pytest.raises(InstilError, match="row 2: This row has 3 cell"):
        Theory.read(path)


def test_a_list_that_holds_for_every_number_gets_a_notice(write):
    with pytest.warns(InstilNotice, match="holds for every number"):
        Theory.read(write([["age", "decision"], ["> 3, < 9", "refer"]])).check(X, Y)


def test_a_row_may_hold_a_directive(write):
    rows = [["job", "decision"], ["nurse", "refer"], [":- categories(job, [nurse])."]]
    assert Theory.read(write(rows)).check(X, Y).uncovered == len(X)


def test_the_target_is_found_by_name_or_as_the_column_that_the_data_lacks(write):
    theory = Theory.read(write([["decision", "job"], ["refer", "miner"]]))
    assert theory.check(X, Y.to_numpy()).correct == theory.check(X, Y).correct == 5
    with pytest.raises(InstilError, match="No heading names the target, 'verdict'"):
        theory.check(X, Y.rename("verdict"))


def test_a_workbook_with_several_sheets(write):
    path = write([["age", "decision"], [3, "refer"]], "xlsx", lambda s: s.parent.copy_worksheet(s))
    with pytest.raises(InstilError, match="pass sheet="):
        Theory.read(path)
    assert len(Theory.read(path, sheet=2).clauses) == 1


def test_a_sheet_of_notes_is_passed_over(write):
    def add_notes(sheet):
        notes = sheet.parent.create_sheet("Read me", 0)
        notes["A1"], notes["A2"] = "Our policy", "Ask before changing it."

    path = write([["age", "decision"], [3, "refer"]], "xlsx", add_notes)
    assert len(Theory.read(path).clauses) == 1


@pytest.mark.parametrize("form", [",", "xlsx"])
def test_programs_and_graphs_refuse_one(write, form):
    from instil.graphs.rules import as_program

    path = write([["age", "decision"], [3, "refer"]], form)
    for read in (Program.read, as_program, lambda path: as_program(Theory.read(path))):
        with pytest.raises(InstilError, match="is a decision table"):
            read(path)


@pytest.fixture
def policy(write):
    """The example with its outcomes first, and its data."""
    with (EXAMPLES / "policy.csv").open(newline="") as file:
        path = write([[row[5], *row[:5], row[6]] for row in csv.reader(file)], "xlsx")
    people = pd.read_csv(EXAMPLES / "people.csv")
    return path, people, people.pop("decision")


@pytest.mark.parametrize("method", ["anchor", "rules", "plain", "kins", "kill", "kbann"])
def test_a_model_opens_without_its_sheet(policy, method):
    path, people, y = policy
    options = {} if method in ("anchor", "rules") else {"epochs": 2}
    model = RuleClassifier(path, method=method, **options).fit(people, y)
    model.save("policy.instil")
    path.unlink()
    loaded = instil.load("policy.instil")
    assert loaded.explain(people).equals(model.explain(people))
    assert [clause.line for clause in loaded.theory_.clauses] == [2, 3, 4, 5, 6]
    assert b"Minors" not in Path("policy.instil").read_bytes()


def test_features_extraction_and_onnx(policy):
    import onnxruntime

    path, people, y = policy
    assert len(instil.RuleFeatures(path).fit_transform(people, y)) == len(people)
    model = RuleClassifier(path, method="rules").fit(people, y)
    assert instil.extract(model, people).fidelity > 0.8
    model.export("policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    kinds = {"tensor(double)": float, "tensor(string)": object}
    feed = {i.name: people[i.name].to_numpy(kinds[i.type]) for i in session.get_inputs()}
    assert session.run(None, feed)[0] == pytest.approx(model.predict_proba(people), abs=1e-5)


def test_a_study_resumes_until_a_cell_changes(policy):
    path, people, y = policy

    def run():
        design = {"methods": ["rules"], "degrade": {"rules": [0.5]}, "repeats": 2, "jobs": 1}
        return instil.study(people, y, Theory.read(path), out="results", **design).runs

    assert run().equals(run())
    book = openpyxl.load_workbook(path)
    book.active["C2"] = "< 21"
    book.save(path)
    with pytest.raises(InstilError, match="rules"):
        run()


def test_a_range_of_times_may_pass_midnight(tmp_path):
    (path := tmp_path / "night.csv").write_text("start,risk\n22:00-06:00,high\n-,low\n")
    X, y = (
        pd.DataFrame({"start": ["23:30", "05:00", "12:00", "21:59"]}),
        [*["high"] * 2, *["low"] * 2],
    )
    assert RuleClassifier(path, method="rules").fit(X, y).predict(X).tolist() == y


def test_without_labels_a_direction_on_the_outcome_makes_it_a_number(tmp_path):
    (path := tmp_path / "cost.csv").write_text(
        'age,cost\n":- increases(age, cost)."\n<40,80\n-,150\n'
    )
    assert not Theory.read(path).check(pd.DataFrame({"age": [20, 50]})).classes
