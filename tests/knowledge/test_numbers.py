"""Named numbers, functions, and the words for and and or."""

import numpy as np
import pandas as pd
import pytest
from support import complaint, holds

from instil import InstilError, InstilNotice, Program, RuleRegressor, Theory

X = pd.DataFrame({"x": [-2.5, 0, 4, None], "flag": [0, 1, 1, 0], "or": ["and", "or", "and", "b"]})


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x ** 2", [6.25, 0, 16, None]),
        ("-x ^ 2", [-6.25, 0, -16, None]),
        ("(-2) ** 2 * 2 ** -1 + 2 ** 3 ** 2", [514] * 4),
        ("x ** 0", [1, 1, 1, None]),
        ("1 ** x", [1, 1, 1, None]),
        ("x ** 0.5", [None, 0, 2, None]),
        ("x ** -1", [-0.4, None, 0.25, None]),
        ("sqrt(x)", [None, 0, 2, None]),
        ("log(x)", [None, None, np.log(4), None]),
        ("exp(200 * x)", [0, 1, None, None]),
        ("floor(x)", [-3, 0, 4, None]),
        ("round(x)", [-3, 0, 4, None]),
        ("round(x / 8) + round(0.49999999999999994)", [0, 0, 1, None]),
    ],
)
def test_formulas_and_their_written_form(formula, expected):
    theory = Theory.parse(f"n = {formula}.\ny(Y) :- Y is n.")
    assert Theory.parse(str(theory)).clauses == theory.clauses
    model = RuleRegressor(str(theory), method="rules").fit(X, [98.0, 99, 101, 102])
    assert model.predict(X) == pytest.approx([100 if n is None else n for n in expected])


@pytest.mark.parametrize(
    ("helpers", "body", "expected"),
    [
        ("b = 2 * a.  a = x + flag.  limit = 3.", "b > limit", [0, 0, 1, 0]),
        ("a = x.  b = a.", "b = 0", [0, 1, 0, 0]),
        ("Big = abs(x).", "between(2, 3, Big)", [1, 0, 0, 0]),
        ("a = flag.  b = (x > 0).", "a, b", [0, 0, 1, 0]),
        ("n = x + 1.  over(A, B) :- A > B.", "over(n, 0)", [0, 1, 1, 0]),
        ("", "x < 0 or flag and x > 0", [1, 0, 1, 0]),
        ("", "2 of (flag and x > 0, x = 0 or x = 4, x < 0)", [0, 0, 1, 0]),
        ("", 'or = and and flag or or in [b, "or"]', [0, 1, 1, 1]),
        ("and :- flag.", "and and x > 0", [0, 0, 1, 0]),
        ("log(A) :- A > 1.  round = 1.", "log(x) ; x + 1 = round", [0, 1, 1, 0]),
        ("contains(A, B) :- A > B.", "contains(x, 1)", [0, 0, 1, 0]),
    ],
)
def test_bodies(helpers, body, expected):
    assert holds(body, X, helpers) == expected


def test_a_definition_of_a_truth_is_written_as_a_rule():
    theory = Theory.parse("a = (x > 1).  b = missing(x).  c = abs(x).")
    assert str(theory) == "a :- x > 1.\nb :- missing(x).\nc = abs(x)."


def test_a_long_chain_of_named_numbers_is_not_written_out():
    chain = " ".join(f"n{k + 1} = n{k} + n{k} - n{k} + flag." for k in range(300))
    assert holds("n300 > 303", X, f"n0 = x + 0. {chain}") == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("n = x + 1.  hit :- n.", "n is not true or false. Compare it"),
        ("n = x + 1.  n = 2.  hit :- n > 1.", "so it has one definition"),
        ("n = m + 1.  m = n * 2.  hit :- n > 1.", "The rules are recursive"),
        ("n = abs(n).  hit :- n > 1.", "The rules are recursive"),
        ("n = flog + 1.  hit :- n > 1.", "Did you mean 'flag'?"),
        ("x = flag + 1.  hit :- x > 1.", "could be the helper x or the column 'x'"),
        ("n :- x + 1.  hit :- n > 1.", "To name a number, write 'name = ...'."),
        ("hit :- round(x, 2) > 1.", "Use round like this: round(x) > 1."),
        ("hit :- sqrt(x).", "Use sqrt like this"),
    ],
)
def test_misuse(rules, message):
    said = complaint(rules, X)
    assert message in said
    assert "^" in said


def test_programs_run_or_refuse_the_same_spellings():
    facts = "n(-4). n(3). on(log(1)). "
    program = Program.parse(facts + "r(Y) :- n(X) and Y is X ** 0.5 or n(X) and Y is X ^ 2.")
    with pytest.warns(InstilNotice, match="its rule does not apply there"):
        assert sorted(program.query("r(Y)")["Y"]) == pytest.approx([3**0.5, 9, 16])
    for body, expected in (("Y is sqrt(X)", [3**0.5]), ("n(Y), sqrt(X) > 1", [-4, 3])):
        with pytest.warns(InstilNotice, match="its rule does not apply there"):
            found = Program.parse(facts + f"r(Y) :- n(X), {body}.").query("r(Y)")
        assert sorted(found["Y"]) == pytest.approx(expected)
    for body in ("Y is round(X)", "n(Y), Y = 1 + log(X)"):
        with pytest.raises(InstilError, match="is not a number"):
            Program.parse(facts + f"r(Y) :- n(X), {body}.").query("r(Y)")
    with pytest.raises(InstilError, match="is for rules about a table"):
        Program.parse(facts + ":- ignore(sex).")
