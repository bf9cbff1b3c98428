"""Sums with missing cells, judged by trying every filling."""

import operator
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import bind, holds

from instil import RuleClassifier, RuleRegressor

NAN = np.nan
CELLS = {
    "age": [50, 65, 70, 75, 80],
    "bmi": [20, 30, 35],
    "flag": [0, 1],
    "smoker": ["yes", "no"],
    "job": ["miner", "clerk", "pilot"],
}
FULL = pd.DataFrame(product(*CELLS.values()), columns=list(CELLS))
GAPPY = pd.DataFrame(product(*([*each, None] for each in CELLS.values())), columns=list(CELLS))
AGREES = np.all(
    [
        GAPPY[name].isna().to_numpy()[:, None]
        | (GAPPY[name].to_numpy()[:, None] == FULL[name].to_numpy())
        for name in CELLS
    ],
    axis=0,
)
"""`[gappy rows, full rows]`: whether the full row is a filling."""
OF_ONE_COLUMN = {
    "(age >= 75)": FULL.age >= 75,
    "(age > 65)": FULL.age > 65,
    "(65 =< age < 75)": (FULL.age >= 65) & (FULL.age < 75),
    "(bmi > 30)": FULL.bmi > 30,
    "(bmi = 30)": FULL.bmi == 30,
    "flag": FULL.flag,
    "smoker": FULL.smoker == "yes",
    "(not smoker)": FULL.smoker == "no",
    "job_miner": FULL.job == "miner",
    "(job = clerk)": FULL.job == "clerk",
}
TANGLED = {
    "(age > 65 and smoker)": (FULL.age > 65) & (FULL.smoker == "yes"),
    "(flag or bmi > 30)": (FULL.flag == 1) | (FULL.bmi > 30),
    "max(flag, smoker)": np.maximum(FULL.flag, FULL.smoker == "yes"),
    "min(bmi, 3)": np.minimum(FULL.bmi, 3),
    "(flag * (bmi - 30))": FULL.flag * (FULL.bmi - 30),
    "(smoker / bmi)": (FULL.smoker == "yes") / FULL.bmi,
    "floor((flag + smoker) / 2)": (FULL.flag + (FULL.smoker == "yes")) // 2,
    "(age / 25)": FULL.age / 25,
}
SIGNS = {
    "<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "\\=": operator.ne,
}  # fmt: skip


def verdicts(seed, terms, weights):
    """Instil's truths on `GAPPY`, and those that all fillings agree on: 1, -1, or 0 for unknown."""
    random = np.random.default_rng(seed)

    def some_sum(count):
        chosen = [(random.choice(weights), random.choice(list(terms))) for _ in range(count)]
        total = sum(weight * terms[term].to_numpy(float) for weight, term in chosen)
        return " + ".join(f"{weight} * {term}" for weight, term in chosen), total

    left, lefts = some_sum(random.integers(2, 7))
    number = float(random.choice(lefts) + random.integers(-1, 2))
    right, rights = some_sum(2) if seed % 3 == 0 else (number, number)
    sign = random.choice(list(SIGNS))
    knowledge = bind(f"points = {left}.\nhit :- points {sign} {right}.", GAPPY)
    evaluation = knowledge.exact.evaluate(knowledge.schema.values(GAPPY))
    found = knowledge.exact.truths_of(evaluation, knowledge.class_literals)[0]
    answers = SIGNS[sign](lefts, rights)
    return found, (AGREES & answers).any(axis=1) * 1 - (AGREES & ~answers).any(axis=1)


def test_random_scores_are_decided_just_where_all_fillings_agree():
    for seed in range(300):
        found, agreed = verdicts(seed, OF_ONE_COLUMN, [-3, -1, 1, 2, 2, 4])
        assert (found == agreed).all(), seed


def test_no_random_sum_decides_a_row_that_a_filling_would_decide_otherwise():
    for seed in range(300):
        found, agreed = verdicts(seed, OF_ONE_COLUMN | TANGLED, [-2, -0.3, 0.1, 0.2, 1, 3])
        assert (found == agreed)[(found != 0) | (AGREES.sum(axis=1) == 1)].all(), seed


POINTS = "points = 2 * (age >= 75) + flag + (bmi > 30).\n"
ROWS = pd.DataFrame({"age": [80, 40, 40, NAN], "flag": [1, 0, 1, 0], "bmi": [NAN, NAN, NAN, 22]})


@pytest.mark.parametrize("logic", ["exact", "godel", "product"])
def test_every_logic_decides(logic):
    assert holds("points >= 2", ROWS, POINTS, logic) == [1, 0, 0, 0]
    assert holds("points < 2", ROWS, POINTS, logic) == [0, 1, 0, 0]


def test_the_sum_itself_stays_unknown_and_so_does_a_lone_flag():
    assert holds("missing(points)", ROWS, POINTS) == [1, 1, 1, 1]
    assert holds("flag < 3", {"flag": [0, 1, NAN]}) == [1, 1, 0]


def test_bands_of_a_sum_still_exclude_one_another():
    rules = "f(1) :- points < 2.  f(2) :- points >= 3.  y(Y) :- f(Y)."
    X = ROWS.fillna(25)
    model = RuleRegressor(POINTS + rules, method="rules").fit(X, [0.5, 1.5, 2.5, 3.5])
    assert model.predict(ROWS).tolist() == [2, 1, 2, 2]


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_constraint_fails_closed_on_a_new_category_in_a_sum():
    rules = "ok :- true.  :- ok, 2 * (job = miner) + flag + smoker >= 3."
    y = np.where(FULL.flag, "bad", "ok")
    model = RuleClassifier(rules, method="rules").fit(FULL, y)
    rows = FULL[:4].assign(job=["minor", "minor", "clerk", None], flag=[0, 1, 1, 0], smoker="no")
    assert model.predict(rows).tolist() == ["ok", "bad", "ok", "ok"]


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_bound_takes_the_tightest_filling():
    rules = POINTS + "y(100) :- true.  :- y(Y), Y > 10 + points."
    model = RuleRegressor(rules, method="rules").fit(ROWS, [0.5, 1.5, 2.5, 3.5])
    assert model.predict(ROWS).tolist() == [13, 10, 11, 10]
