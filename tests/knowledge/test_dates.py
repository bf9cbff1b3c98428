import operator

import numpy as np
import pandas as pd
import pytest
from support import bind, complaint, holds

from instil import RuleClassifier, extract, load
from instil.data.schema import Column, Kind
from instil.knowledge.analysis.decompiler import Describer
from instil.knowledge.analysis.rule_terms import cell_text

MOMENTS = ["2024-01-30 23:59", "2024-01-31 00:00", "2024-01-31 15:30", "2024-02-01 00:00", None]
VISITS = pd.DataFrame(
    {
        "seen": pd.to_datetime(MOMENTS),
        "due": pd.to_datetime(["2024-01-31"] * 5),
        "grace": [0, 1, 0, 1, 0],
        "digits": [20230115, 20240915] * 2 + [20240131],
    }
)
OPERATORS = {
    "=": operator.eq, "\\=": operator.ne, "<": operator.lt,
    "=<": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


@pytest.mark.parametrize("day", ['"2024-01-31"', "due", '"2024-01-21" + 10', "max(due, due - 1)"])
@pytest.mark.parametrize("sign", OPERATORS)
def test_a_day_equals_every_moment_on_it(sign, day):
    days, compare = [30, 31, 31, 32], OPERATORS[sign]
    assert holds(f"seen {sign} {day}", VISITS) == [*(compare(d, 31) for d in days), 0]
    assert holds(f"{day} {sign} seen", VISITS) == [*(compare(31, d) for d in days), 0]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('seen in ["2024-01-31", "2023-01-01"]', [0, 1, 1, 0, 0]),
        ('between("2024-01-30", "2024-01-31", seen)', [1, 1, 1, 0, 0]),
        ('seen > "2024-01-31 00:00"', [0, 0, 1, 1, 0]),
        ('seen = "2024-01-31T15:30"', [0, 0, 1, 0, 0]),
        ("seen =< due + grace", [1, 1, 1, 1, 0]),
        ("seen > due + 0.5", [0, 0, 1, 1, 0]),
        ("(seen - due) * 24 > 15", [0, 0, 1, 1, 0]),
        ("abs(due - seen) < 0.1", [1, 1, 0, 0, 0]),
        ('seen < "9999-12-31", seen =< "9999-12-31", seen > "0001-01-01"', [1, 1, 1, 1, 0]),
        ('due = "2024/1/31", due = "20240131"', [1, 1, 1, 1, 1]),
    ],
)
def test_bodies_with_dates(body, expected):
    assert holds(body, VISITS) == expected


def test_a_day_stays_one_through_helpers():
    ends = 'ends(D) :- grace = 0, D is due. ends(D) :- grace = 1, D is "2024-01-29" + 1.'
    assert holds("ends(D), seen =< D", VISITS, ends) == [1, 0, 1, 0, 0]
    assert "date with a number" in complaint(f"{ends} hit :- ends(D), D > 2024.", VISITS)
    assert holds('on(seen, "2024-01-31")', VISITS, "on(A, B) :- A = B.") == [0, 1, 1, 0, 0]


def test_times_that_only_later_rows_have_fall_on_their_day():
    knowledge = bind('hit :- seen = "2024-01-31".', VISITS.assign(seen=VISITS.due))
    assert knowledge.truth(VISITS)["hit"].tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('digits >= "2024-06-01"', "'digits' holds numbers"),
        ("digits >= '2024-06-01'", "'digits' holds numbers"),
        ("digits > seen", "date with a number"),
        ("seen > 20230115", "date with a number"),
        ("seen in [2023, 2024]", "date with a number"),
        ('due > "2024-01-30", due > 19752', "date with a number"),
        ('"2024-06-01" - digits > 30', "date with a number"),
        ("2024 - seen / 365 > 18", "date with a number"),
        ("max(seen, 20230115) > due", "date with a number"),
        ('seen - due > "2024-01-31"', "date with a number"),
        ('seen = "2024"', "is not a date"),
        ('seen =< "2024-01"', "is not a date"),
        ('seen > "01/02/2024"', "is not a date"),
        ('seen > "2024-02-30"', "is not a date"),
        ('seen > "2024-01-31 10:00+02:00"', "has a zone"),
        ('due = "2024-01-31 10:00"', "no time of day"),
    ],
)
def test_refusals(body, words):
    assert words in complaint(f"hit :- {body}.", VISITS)


@pytest.mark.parametrize(
    "seen",
    [
        VISITS.seen.dt.tz_localize("America/New_York"),
        VISITS.seen.dt.tz_localize("-05:00"),
        [moment and f"{moment}-05:00" for moment in MOMENTS],
    ],
)
def test_a_date_with_no_zone_is_in_that_of_its_column(seen):
    X = VISITS.assign(seen=seen)
    assert holds('seen = "2024-01-31"', X) == [0, 1, 1, 0, 0]
    assert holds('seen = "2024-01-31 15:30"', X) == [0, 0, 1, 0, 0]
    assert holds('seen = "2024-01-31 21:30+01:00"', X) == [0, 0, 1, 0, 0]
    assert holds('seen - "2024-01-31" >= 1', X) == [0, 0, 0, 1, 0]
    assert holds('seen =< "9999-12-31"', X) == [1, 1, 1, 1, 0]
    assert "Only some of these dates" in complaint("hit :- seen > due.", X)


def test_a_day_on_which_clocks_change_ends_at_midnight():
    seen = pd.to_datetime(["2024-03-31 23:30", "2024-04-01 00:30"]).tz_localize("Europe/Rome")
    assert holds('seen = "2024-03-31"', {"seen": seen}) == [1, 0]


def test_cells_in_several_zones_need_a_zone_in_the_rule():
    X = {"seen": ["2024-01-31T23:30-05:00", "2024-01-31T23:30+09:00"]}
    assert "several time zones" in complaint('hit :- seen = "2024-01-31".', X)
    assert holds('seen > "2024-02-01T00:00Z"', X) == [1, 0]


def test_the_last_day_is_written_as_a_date():
    assert cell_text(Column("ends", Kind.DATE), 2932896.0) == "9999-12-31"


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("sign", [">", "=<", "="])
def test_saved_rules_keep_their_days(sign, zone, tmp_path):
    X = pd.DataFrame({"seen": pd.date_range("2024-01-29", periods=40, freq="3h", tz=zone)})
    y = np.where(OPERATORS[sign](np.arange(40) // 8, 2), "hit", "miss")
    rules = f'hit :- seen {sign} "2024-01-31". miss :- \\+ hit.'
    RuleClassifier(rules, method="rules").fit(X, y).save(tmp_path / "model.instil")
    model = load(tmp_path / "model.instil")
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("date", ["2024-01-31", "2024-01-31 00:00"])
@pytest.mark.parametrize("sign", OPERATORS)
def test_decompiled_dates_mean_the_same(sign, date, zone):
    X, body = VISITS.assign(seen=VISITS.seen.dt.tz_localize(zone)), f'seen {sign} "{date}"'
    knowledge = bind(f"hit :- {body}.", X)
    circuit = knowledge.circuit
    written = Describer(circuit.nodes, knowledge.schema, {}).term(circuit.rules[0].body)
    assert holds(written, X) == holds(body, X)


@pytest.mark.parametrize("sign", ["<", "=<", ">", ">="])
def test_a_refined_rule_names_the_day_that_training_found(sign):
    X = pd.DataFrame({"seen": pd.date_range("2024-01-01", periods=30).repeat(10)})
    y = np.where(OPERATORS[sign](X.seen.dt.day, 17), "hit", "miss")
    rules = f'hit :- seen {sign} "2024-01-14". miss :- \\+ hit.'
    model = RuleClassifier(rules, random_state=0).fit(X, y)
    assert f'hit :- seen {sign} "2024-01-17".' in str(extract(model, X, method="refined"))
