import pandas as pd
import pytest
from support import bind, complaint

X = pd.DataFrame({"x": [1.0, 70.0, 3000.0]})


def doubling(first, levels):
    calls = (f"h{n + 1}(X) :- h{n}(X + 1), h{n}(X * 2)." for n in range(levels))
    return f"{first} {' '.join(calls)} hit :- h{levels}(x)."


def chained(levels):
    return f"hit :- {'0 < (' * levels}x{') < 2' * levels}."


WIDE = f"h0(X) :- X in {list(range(2000))}."
STEPS = " ".join(f"f(X, Y) :- {n} =< X < {n + 1}, Y is X * {n}." for n in range(30))


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (doubling("h0(X) :- X > 60.", 40), "Expanded, the helpers"),
        (doubling(WIDE, 10), "Expanded, the helpers"),
        (doubling(f"{STEPS} h0(X) :- f(X, Y), Y > 3.", 10), "Expanded, the helpers"),
        (doubling("h0(X) :- X > typo.", 40), "Unknown column or helper 'typo'"),
        (chained(16), "chained comparisons"),
        (chained(45), "chained comparisons"),
        (f"hit :- '{'x' * 20_000}' > 1.", "characters long"),
    ],
    ids=["deep", "wide", "proofs", "faulty", "chains", "longer chains", "long name"],
)
def test_a_theory_that_blows_up_is_refused(rules, words):
    assert words in complaint(rules, X)


def test_the_limit_grows_with_the_theory():
    near = "near(X, C) :- X > C - 1, X < C + 1, abs(X - C) < 0.5."
    rules = " ".join(f"hit :- near(x, {n}), x > 2." for n in range(4000))
    assert bind(f"{near} {rules}", X).truth(X)["hit"].tolist() == [0, 1, 1]
