"""Levels, ignored columns, times of day, text tests, and a target's bare name."""

from datetime import time

import numpy as np
import pandas as pd
import pytest
from support import bind, complaint, holds

from instil import InstilError, InstilNotice, Theory

LEVELS = ":- levels(grade, [low, mid, high, top]).\n"
X = pd.DataFrame(
    {
        "grade": ["high", "low", "mid", None],
        "before": ["mid", "mid", "mid", "low"],
        "sex": ["f", "m", "f", "m"],
        "age": [30, 70, 50, 80],
        "start": ["9:30", "22:00:00", "12:15 AM", None],
        "end": [time(17, 20), time(23), time(8, 15), time(1)],
        "note": ["Chest PAIN (a.b)", "no pain", "café", None],
    }
)


@pytest.mark.parametrize(
    ("helpers", "body", "expected"),
    [
        (LEVELS, "grade >= mid", [1, 0, 1, 0]),
        (LEVELS, "grade < mid", [0, 1, 0, 0]),
        (LEVELS, 'low < grade =< "mid"', [0, 0, 1, 0]),
        (LEVELS, "between(mid, top, grade)", [1, 0, 1, 0]),
        (LEVELS, "grade > top", [0, 0, 0, 0]),
        (LEVELS, "grade >= low", [1, 1, 1, 0]),
        (LEVELS + LEVELS.replace("grade", "before"), "grade > before", [1, 0, 0, 0]),
        (":- levels(age, [30, 50, 70, 80]).", "age > 60", [0, 1, 0, 1]),
        ("", 'start >= "09:30"', [1, 1, 0, 0]),
        ("", 'start in ["22:00", "00:15"]', [0, 1, 1, 0]),
        ("", 'between("00:00", "9:30 am", start)', [1, 0, 1, 0]),
        ("", "end - start = 480", [0, 0, 1, 0]),
        ('late = "22:30".', "start + 30 = late", [0, 1, 0, 0]),
        (":- categories(start, any).", 'starts_with(start, "22")', [0, 1, 0, 0]),
        ("", 'contains(note, "pain")', [1, 1, 0, 0]),
        ("", 'not contains(note, "chest pain")', [0, 1, 1, 0]),
        ("", 'starts_with(note, "NO") or ends_with(note, "É")', [0, 1, 1, 0]),
        ("", 'contains(note, "(a.") or contains(note, "n.")', [1, 0, 0, 0]),
    ],
)
def test_bodies(helpers, body, expected):
    assert holds(body, X, helpers) == expected


def test_ordered_categoricals_need_no_directive_and_numbers_stay_numbers():
    grade = pd.Categorical(X.grade, ["low", "mid", "high"], ordered=True)
    assert holds("grade >= mid", {"grade": grade}) == [1, 0, 1, 0]
    assert holds("n > 5", {"n": pd.Categorical([1, 10], [10, 1], ordered=True)}) == [0, 1]


def test_a_later_value_outside_the_levels_is_missing():
    knowledge = bind(LEVELS + "hit :- grade >= mid.  miss :- grade < mid.", X)
    assert knowledge.schema.columns[0].declared == ("low", "mid", "high", "top")
    with pytest.warns(InstilNotice, match="counts as missing: 'odd'"):
        truth = knowledge.truth(X.assign(grade=["odd", "TOP", "low", None]))
    assert truth.to_numpy().tolist() == [[0, 0], [1, 0], [0, 1], [0, 0]]


def test_a_later_cell_that_is_no_time_is_an_error():
    with pytest.raises(InstilError, match="'noon' in row 2, which is not a time of day"):
        bind('hit :- start > "09:00".', X).truth(X.assign(start=["9:00", "noon", "", None]))


IGNORES = "Line 1 ignores 'sex', so nothing may read it."


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("hit :- grade >= mid.", "give it an order: ':- levels(grade, [...]).'"),
        (LEVELS + "hit :- grade >= midd.", "has no level 'midd'. Did you mean 'mid'?"),
        (LEVELS + "hit :- grade >= 1.", "has no level '1'"),
        (LEVELS + "hit :- grade > before.", "give both the same ones"),
        (LEVELS + LEVELS, "Line 1 already lists the values"),
        (":- levels(grade, [low, high]).", "also holds 'mid'"),
        (":- levels(grade, [low, mid, high, low]).", "listed twice"),
        (":- levels(age, [80, 70, 50, 30]).", "from the least up"),
        (":- levels(grade, low).", "from the lowest up"),
        (":- ignore(sex). hit :- sex = f.", IGNORES),
        (":- ignore(sex). hit :- sex_f.", IGNORES),
        (":- ignore(sex). f(m). hit :- f(Sex), f(Sex).", IGNORES),
        (":- ignore(sex). :- hit, missing(sex).", IGNORES),
        (':- ignore(sex). hit :- contains(sex, "f").', IGNORES),
        (":- ignore(sex). :- increases(sex, hit).", IGNORES),
        (":- ignore(sex). :- categories(sex, any).", IGNORES),
        (":- ignore(sxe).", "Did you mean 'sex'?"),
        (":- ignore(grades).", "Did you mean 'grade'?"),
        (":- ignore(sex, age).", "Name one column in each directive"),
        ("hit :- start > 9.", "compares a time of day with a number"),
        ("hit :- start > 09:30.", 'Write a time in quotes: "09:30"'),
        ('hit :- start > "25:00".', "is not a time of day"),
        ('hit :- start - "2024-01-31" > 0.', "mixes a date with a time of day"),
        ('hit :- between("22:00", "06:00", start).', "cannot pass midnight"),
        ('hit :- contains(age, "3").', "':- categories(age, any).'"),
        ("hit :- contains(note, sex).", 'contains(column, "some text")'),
        ('hit :- contains(nose, "a").', "Did you mean 'note'?"),
    ],
)
def test_misuse(rules, message):
    said = complaint(rules, X)
    assert message in said
    assert "^" in said


def test_an_ignored_column_is_no_input():
    with pytest.raises(InstilError, match=r"(?s)named among the inputs.*\^"):
        Theory.parse(":- ignore(sex).").bind(X, [0, 1, 0, 1], inputs=["age", "sex"])


@pytest.mark.parametrize("labels", [(0, 1), (0.0, 1.0), (False, True), ("No", "Yes")])
def test_the_bare_name_of_a_target_is_its_true_class(labels):
    y = pd.Series(labels * 2, name="stroke")
    rules = "stroke :- age > 60.  :- stroke, age < 40.  :- increases(age, stroke)."
    knowledge = Theory.parse(rules).bind(X, y)
    assert knowledge.truth(X).iloc[:, 1].tolist() == [0, 1, 0, 1]
    assert knowledge.circuit.directions[0].label == 1
    limits = knowledge.constraints.limits(knowledge.schema.values(X))
    np.testing.assert_array_equal(limits, [[1, 1, 1, 1], [0, 1, 1, 1]])


def test_a_helper_may_keep_the_name_of_the_target():
    theory = Theory.parse("stroke :- age > 60.  risky :- stroke, sex = m.  class(1) :- risky.")
    assert theory.check(X, pd.Series([0, 1, 0, 1], name="stroke")).correct == 2
