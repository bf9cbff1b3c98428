import numpy as np
import pandas as pd
import pytest
import torch
from support import bind, mlp

import instil
from instil import KINS, InstilError, RuleClassifier

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": random.integers(100, size=2000),
        "dose": random.uniform(0, 1, 2000),
        "limit": random.uniform(0, 1, 2000),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(60, size=2000), "D"),
    }
)


def shifted(rules, shift):
    knowledge = bind(rules, X)
    educated = KINS().inject(mlp(4, 2), knowledge)
    with torch.no_grad():
        educated.rules.leaves.thresholds.shift.fill_(shift)
    truth = educated.signals(knowledge.encode(X))[:, 0].detach().numpy() > 0.5
    return instil.extract(educated, X, method="refined"), truth


@pytest.mark.parametrize("shift", [-0.4, 0.7])
@pytest.mark.parametrize(
    "test",
    [
        "age > 50",
        "age >= 50",
        "age < 50.2",
        "50 >= age",
        "dose =< 0.5",
        "2 * dose + age > 40",
        'day > "2024-01-30"',
    ],
)
def test_the_written_threshold_is_where_the_network_has_it(test, shift):
    found, truth = shifted(f"hit :- {test}.", shift)
    assert str(found.clauses[0].body) != test
    assert np.mean(bind(str(found), X).truth(X)["hit"] == truth) > (
        0.99 if "dose" in test else 0.9999
    )


def test_both_ends_of_a_range_move_and_fixed_rules_do_not():
    found, _ = shifted("old ::- age > 30. hit :- between(30, 70, age), old.", 0.35)
    # The circuit has 30 > age and age > 70, and 0.35 deviations are ten years.
    assert list(map(str, found.clauses)) == [
        "old ::- age > 30.",
        "hit :- between(20, 80, age), old.",
    ]
    assert "-hit :- between(30, 70, age), old.\n+hit :- between(20, 80, age), old." in found.diff


def test_a_constraint_keeps_the_thresholds_of_its_helpers():
    found, _ = shifted("adult :- age > 17. hit :- adult. :- hit, \\+ adult.", -0.35)
    assert "% training changed age > 17 to age > 7\nadult :- age > 17." in str(found)


def test_a_move_between_two_columns_is_a_remark():
    found, _ = shifted("hit :- dose > limit.", 0.5)
    assert "% training changed dose > limit to dose > limit + 0.2" in str(found)


def test_no_move_is_no_difference():
    assert shifted("hit :- age > 50.", 0.001)[0].diff == ""


def test_kins_finds_the_true_threshold_and_the_needless_test():
    y = np.where(X.age > 60, "hit", "miss")
    hidden = {"inputs": ["limit"], "random_state": 0, "epochs": 20}
    model = RuleClassifier("hit :- age > 45, dose > 0.5.", method="kins", **hidden).fit(X, y)
    found = instil.extract(model, X, method="refined")
    age, dose = (test.operands[1].value for test in found.clauses[0].body.operands)
    assert abs(age - 60) < 5
    assert dose < 0.05 or "dose > 0.5 has a learned weight of only" in str(found)


def test_anchor_gives_its_trust_also_from_a_file(tmp_path):
    y = np.where(X.age > 60, "hit", "miss")
    with pytest.warns(instil.InstilNotice, match="line 2"):
        model = RuleClassifier("hit :- age > 60.\nhit :- age < 20.", random_state=0).fit(X, y)
    model.save(tmp_path / "m")
    text = str(instil.extract(instil.load(tmp_path / "m"), X, method="refined"))
    assert "% trust 1.00\nhit :- age >" in text
    assert "% trust 0.00: the data contradicts it\nhit :- age <" in text


def test_kill_has_nothing_to_show():
    model = RuleClassifier("hit :- age > 60.", method="kill", epochs=1).fit(
        X, ["hit", "miss"] * 1000
    )
    with pytest.raises(InstilError, match="only KINS, KBANN and Anchor"):
        instil.extract(model, X, method="refined")


@pytest.mark.parametrize("seed", range(3))
def test_anchor_does_not_spoil_a_threshold_that_is_right(seed):
    y = np.where(X.age[:300] > 80, "hit", "miss")
    model = RuleClassifier("hit :- age > 80. miss :- \\+ hit.", random_state=seed).fit(X[:300], y)
    assert instil.extract(model, X, method="refined").clauses == model.theory_.clauses


def test_a_test_that_no_longer_parts_the_rows_is_pointed_out():
    assert "% all rows are on one side of age >" in str(shifted("hit :- age > 5.", -1)[0])


def test_kbann_with_no_threshold_has_nothing_to_change():
    table = pd.DataFrame({"a": [True, False] * 8})
    model = RuleClassifier("hit :- a.", method="kbann", epochs=1).fit(table, ["hit", "miss"] * 8)
    assert instil.extract(model, table, method="refined").diff == ""


def test_rules_read_from_text_refuse_to_predict():
    theory = instil.ExtractedTheory.parse("class(a) :- x > 1.")
    with pytest.raises(InstilError, match="bound to no table"):
        theory.predict(pd.DataFrame({"x": [2.0]}))


def test_rules_put_in_order_are_printed_saved_and_applied_in_order(tmp_path):
    X = pd.DataFrame({"x": [0.0, 0.0, 0.0, 2.0] * 10, "z": [0.0, 0.0, 2.0, 0.0] * 10})
    y = ["c", "c", "b", "a"] * 10
    model = RuleClassifier("a :- x > 1. b :- z > 1.", method="kbann", epochs=1).fit(X, y)
    found = instil.extract(model, X, method="refined")
    ordered = found.in_order()
    ordered.save(tmp_path / "rules.pl")
    saved = instil.Theory.read(tmp_path / "rules.pl")
    assert saved.ordered
    assert saved.clauses == found.clauses
    assert saved.source.text == str(ordered) == str(ordered.in_order())
    assert "ordered" not in str(found)
    # In a list, a rule that a missing cell leaves unknown holds back those after it.
    row = pd.DataFrame({"x": [np.nan], "z": [2.0]})
    assert (found.predict(row)[0], ordered.predict(row)[0]) == ("b", "c")
