import pandas as pd
import pytest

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
