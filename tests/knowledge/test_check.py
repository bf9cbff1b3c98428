import json

import pandas as pd
import pytest
from scipy.stats import binomtest

from instil import InstilError, Theory

X = pd.DataFrame({"w": [1.0, 1.7, 2.0, 2.5, 0.5], "s": [3.0, 3.0, 2.0, 3.1, 2.0]})
Y = ["b", "c", "b", "c", "b"]


def check(rules, **options):
    return Theory.parse(rules, **options).check(X, Y)


def test_counts_worked_out_by_hand():
    found = check("wide :- w > 1.6.\nc :- wide.\nb :- s < 2.5.")
    assert (found.rows, found.uncovered, found.conflicts, found.correct) == (5, 1, 1, 3)
    assert found.accuracy == 0.8
    assert found.fired == {"b": {"b": 2, "c": 0}, "c": {"b": 1, "c": 2}}
    rules = found.to_dict()["rules"]
    assert [(rule["line"], rule["fires"], rule["precision"]) for rule in rules] == [
        (1, 3, None),
        (2, 3, pytest.approx(2 / 3)),
        (3, 2, 1),
    ]


@pytest.mark.parametrize(
    ("rules", "ordered", "remarks"),
    [
        ("c :- w > 9.", False, ["dead: never fires"]),
        ("c :- w > 1.6, s > 2.9.\nc :- w > 1.6.", False, ["subsumed by line 2", ""]),
        ("c :- w > 1.6.\nc :- w >= 2.", False, ["", "subsumed by line 1"]),
        ("c :- w > 1.6.\nc :- w > 1.6.", False, ["", "subsumed by line 1"]),
        # True of these rows, but not of every table.
        ("c :- w > 2.2.\nc :- w > 2.1, s > 0.", False, ["", ""]),
        ("c :- w > 1.\nb :- w > 2.", True, ["", "dead: earlier rules take its rows"]),
        ("c :- w > 2.2.\nb :- w > 1.8.\nc :- w > 1.", True, ["", "", ""]),
    ],
)
def test_remarks(rules, ordered, remarks):
    assert check(rules, ordered=ordered).rules["remark"].tolist() == remarks


def test_a_last_catch_all_rule_suggests_ordered():
    rules = "c :- w > 1.6.\nclass(b) :- true."
    (advice,) = check(rules).advice
    assert "line 2 holds on every row" in advice
    assert ":- ordered." in advice
    assert check(rules, ordered=True).conflicts == 0


@pytest.mark.parametrize("method", [Theory.bind, Theory.check])
def test_a_misspelt_option_is_named_with_the_nearest(method):
    with pytest.raises(InstilError, match=r"Unknown option 'clases'\. Did you mean 'classes'"):
        method(Theory.parse("c :- w > 1.6."), X, Y, clases=["b", "c"])


@pytest.mark.parametrize("blank", [None, [None] * 5, [float("nan")] * 5, [""] * 5])
def test_without_labels_the_counts_are_the_same_and_nothing_is_scored(blank):
    found = Theory.parse("wide :- w > 1.6.\nc :- wide.\nb :- s < 2.5.\nb :- w > 9.").check(X, blank)
    assert (found.rows, found.uncovered, found.conflicts, found.labelled) == (5, 1, 1, 0)
    assert found.rules["fires"].tolist() == [3, 3, 2, 0]
    assert found.rules["remark"][3] == "dead: never fires"
    assert (found.correct, found.accuracy, found.baseline, found.base_rates) == (None,) * 3 + ({},)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("rules", "classes"),
    [
        ("c :- w > 1.", ("c",)),
        ("class(c) :- w > 1. class(b) :- \\+ class(c).", ("c", "b")),
        ("grade(c) :- w > 1. :- grade(b), s > 3.", ("c", "b")),
        ("c :- w > 1. :- b, s > 3.", ("c", "b")),
        ("c :- w > 1. big :- s > 3. :- c, big.", ("c",)),
        ("c :- w > 1. big :- s > 3. :- c, big + big > 1.", ("c",)),
        ("class(c) :- w > 1. big :- s > 3. :- big, class(c).", ("c",)),
        ("0.2 :: c :- w > 1. b :- \\+ c.", ("c", "b")),
        (":- increases(w, c).", ("c",)),
        ("cost(Y) :- Y is 2 * w.", ()),
        ("cost(3) :- w > 1. :- cost(Y), Y > 9.", ()),
        ("cost(3) :- w > 1. :- increases(w, cost).", ()),
    ],
)
def test_without_labels_the_rules_tell_what_is_predicted(rules, classes):
    assert Theory.parse(rules).check(X).classes == classes


def test_without_labels_the_classes_can_be_given():
    theory = Theory.parse("c :- w > 1.6.\nb :- \\+ c.")
    assert theory.check(X, classes=["b", "c"]).uncovered == 0
    assert theory.check(X, pd.Series([None] * 5, dtype=pd.CategoricalDtype([*"bc"]))).uncovered == 0


def test_without_labels_a_constraint_counts_the_verdicts_that_it_overrules():
    found = Theory.parse("c :- w > 1.6.\n:- c, s >= 3.").check(X)
    assert found.rules.loc[1, ["fires", "remark"]].tolist() == [
        2,
        "overrules the rules on these rows",
    ]
    assert found.advice == ()


def test_without_labels_a_misspelt_column_is_still_an_error():
    with pytest.raises(InstilError, match="smokr"):
        Theory.parse("c :- w > 1.\n:- c, smokr.").check(X)


def test_base_rates_lift_and_the_baseline():
    found = check("c :- w > 1.6.")
    assert (found.base_rates, found.baseline) == ({"b": 0.6, "c": 0.4}, 0.6)
    assert found.rules["lift"][0] == pytest.approx((2 / 3) / 0.4)
    numbers = Theory.parse("y(Y) :- Y is w.").check(X, [1.0, 3.0, 1.0, 3.0, None])
    assert (numbers.baseline, numbers.labelled) == (1, 4)


def test_a_risk_is_no_verdict():
    found = check("0.6 :: c :- w > 1.6.\nb :- s < 2.5.\n0.7 :: c :- w > 2.2.")
    assert (found.uncovered, found.conflicts, found.correct) == (1, 0, 2)
    assert found.rules["remark"].tolist() == ["", "", ""]


@pytest.mark.parametrize(("risk", "remark"), [(0.15, ""), (0.05, "higher"), (0.45, "lower")])
def test_a_stated_risk_is_set_beside_the_share(risk, remark):
    table, labels = pd.DataFrame({"age": range(400)}), (["ill"] * 3 + ["well"] * 17) * 20
    (rule,) = Theory.parse(f"{risk} :: ill :- age >= 200.").check(table, labels).to_dict()["rules"]
    interval = binomtest(30, 200).proportion_ci(method="wilson")
    assert (rule["risk"], rule["precision"]) == (risk, 0.15)
    assert (rule["precision_low"], rule["precision_high"]) == pytest.approx(interval)
    assert rule["remark"] == (remark and f"the data shows a {remark} risk than stated")


def test_rules_are_shown_as_written():
    written = ["0.5 :: c :- (w ≥ 1.50 ∨ s < 2.5).", "(w <= .7) → class('b').", "'a.  %' = (w > 1)."]
    text = "% It's a start.\n{} /* so. */ {}\n:- ordered.\n{}\nb :- 'a.  %',  % why.\n    s > 2."
    found = check(text.format(*written)).rules
    assert found["written"].tolist() == [*written, "b :- 'a.  %', s > 2."]
    assert found["rule"][0] == "0.5 :: c :- w >= 1.5 ; s < 2.5."


def test_a_long_head_is_cut_short():
    names = [f"X{place}" for place in range(200)]
    table = pd.DataFrame(dict.fromkeys(names, X["w"]))
    listed = ", ".join(names)
    rules = f"class({listed}, c) :- X7 > 1.\nclass({listed}, b) :- \\+ class({listed}, c)."
    assert Theory.parse(rules).check(table, Y).rules["written"].tolist() == [
        "class(X0, X1, …, c) :- X7 > 1.",
        "class(X0, X1, …, b) :- \\+ class(X0, X1, …, c).",
    ]
