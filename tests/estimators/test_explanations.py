import numpy as np
import pandas as pd

from instil import RuleClassifier, RuleRegressor
from instil.estimators.explanations import as_text

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RANDOM.integers(10, 80, 300),
        "debt": RANDOM.integers(0, 50, 300),
        "job": RANDOM.choice(["clerk", "miner"], 300),
    }
)
RULES = """\
safe :- job = clerk.
approve :- debt < 20, safe.
refuse :- debt >= 40.
:- approve, age < 18.
"""
ROWS = pd.DataFrame(
    {
        "age": [30, 30, 15, 30, 30],
        "debt": [5, 5, 5, 38, 48],
        "job": ["clerk", "miner", "clerk", "miner", None],
    },
    index=[*"vwxyz"],
)


def test_each_part_of_an_explanation():
    model = RuleClassifier(RULES, random_state=0).fit(X, np.where(X.debt < 25, "approve", "refuse"))
    table = model.explain(ROWS)
    assert table.index.tolist() == [*"vwxyz"]
    assert table["prediction"].tolist() == model.predict(ROWS).tolist()
    assert table["probability"].tolist() == model.predict_proba(ROWS).max(axis=1).tolist()
    assert table["agrees"].tolist() == [True, pd.NA, True, pd.NA, True]
    assert table.loc["v", "fired"] == "line 2: approve :- debt < 20, safe. [debt = 5, job = clerk]"
    assert table["nearly"].tolist() == [
        "",
        'line 2: approve :- debt < 20, safe. [needs job = "clerk"; job = miner]',
        "",
        "line 3: refuse :- debt >= 40. [needs debt >= 40; debt = 38]",
        "",
    ]
    assert table["constraint"].tolist() == [
        "",
        "",
        "line 4: :- approve, age < 18. [age = 15]",
        "",
        "",
    ]
    *lines, score = list(as_text(table))[2].splitlines()
    assert score == f"  {table['score'].iloc[2]}"
    assert score.startswith("  Log-odds of refuse before constraints: -")
    assert lines == [
        "Row 3: refuse (probability 1.000)",
        "  Before constraints, the model agrees with the rules.",
        "  Fired, line 2: approve :- debt < 20, safe. [debt = 5, job = clerk]",
        "  Ruled out approve, line 4: :- approve, age < 18. [age = 15]",
    ]


def test_a_network_that_overrules_the_rules_is_shown_to():
    model = RuleClassifier(RULES, method="plain", random_state=0)
    table = model.fit(X, np.where(X.debt < 25, "refuse", "approve")).explain(ROWS[:1])
    assert table.loc["v", ["rules", "network", "agrees"]].tolist() == ["approve", "refuse", False]


def test_near_misses_see_through_counts_and_negations():
    rules = """refuse :- 2 of (age > 70, debt > 45, job = miner).
    approve :- \\+ (age < 50 ; missing(job))."""
    table = (
        RuleClassifier(rules, method="rules")
        .fit(X, np.resize(["approve", "refuse"], 300))
        .explain(ROWS)
    )
    assert "[needs debt > 45; debt = 38]" in table.loc["y", "nearly"]
    assert "[needs age >= 50; age = 30]" in table.loc["v", "nearly"]
    assert "line 2" not in table.loc["z", "nearly"]


def test_a_bound_that_changed_a_number():
    model = RuleRegressor("y(Y) :- Y is 2 * age.\n:- y(Y), Y > 50.", method="rules").fit(
        X, X.age.to_numpy() * 2
    )
    row = model.explain(ROWS).loc["v"]
    assert row[["prediction", "network", "constraint"]].tolist() == [
        50,
        60,
        "line 2: :- y(Y), Y > 50.",
    ]
