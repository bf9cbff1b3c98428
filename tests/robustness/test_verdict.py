import pandas as pd
import pytest
from robustness.made_up import ACCURACY, RMSE, failing, runs_of

from instil.robustness.scores import score
from instil.robustness.verdict import verdict


def words(runs, metric=ACCURACY, test_to_train=0.5):
    return str(verdict(runs, score(runs, metric, test_to_train), metric, test_to_train))


def test_says_which_method_helps_and_which_hurts_and_where():
    means = {"plain": 0.9, "kins": 0.95, "kill": lambda name, _: 0.8 if name == "flip" else 0.9}
    assert words(runs_of(means, spread=0)).splitlines() == [
        "The rules help KINS when training rows are few and when some labels are wrong. "
        "The rules harm KILL when some labels are wrong.",
        "When training rows are few and when some labels are wrong, "
        "KINS has the best average accuracy.",
        "- When training rows are few: "
        "The average accuracy is 0.950 for KINS and 0.900 for the network without rules. "
        "KINS (difference +0.050, 95% interval +0.050 to +0.050) does better than "
        "the network without rules. "
        "The evidence is too thin to tell KILL apart from the network without rules.",
        "- When some labels are wrong: "
        "The average accuracy is 0.950 for KINS and 0.900 for the network without rules. "
        "KINS (difference +0.050, 95% interval +0.050 to +0.050) does better than "
        "the network without rules. "
        "KILL (difference -0.100, 95% interval -0.100 to -0.100) does worse than "
        "the network without rules.",
        "",
        "KINS and KILL are ways to put the rules into a neural network.",
    ]


def test_a_high_gain_does_not_make_a_poor_method_win():
    runs = runs_of({"plain": lambda _, level: 0.95 - 0.2 * level, "rules": 0.6})
    assert (score(runs, ACCURACY, 0.5).query("method == 'rules'")["gain_low"] > 1).all()
    assert words(runs).startswith(
        "When training rows are few and when some labels are wrong, the rule set on its own does "
        "worse than the network without rules.\nWhen training rows are few and when some labels "
        "are wrong, the network without rules has the best average accuracy."
    )


def test_a_small_lead_is_named_but_not_trusted():
    assert words(runs_of({"plain": 0.9, "rules": 0.91}, spread=0.02)).startswith(
        "The evidence is too thin to call any other model better or worse than the network "
        "without rules.\nWhen training rows are few and when some labels are wrong, the rule set "
        "on its own has the best average accuracy."
    )


def test_lower_may_be_better_and_the_unit_large():
    text = words(runs_of({"plain": 5000, "mine": 4000}, spread=0, metric=RMSE), RMSE)
    assert text.startswith(
        "When training rows are few and when some labels are wrong, mine does better than the "
        "network without rules.\nWhen training rows are few and when some labels are wrong, mine "
        "has the best average RMSE."
    )
    assert (
        "4000 for mine and 5000 for the network without rules. "
        "mine (difference -1000, 95% interval -1000 to -1000) does better than"
    ) in text


def test_ties_name_every_leader():
    text = words(runs_of({"plain": 1, "kins": 1}, levels={}, spread=0))
    assert (
        "When the data is clean, the network without rules and KINS share the best average "
        "accuracy."
    ) in text


def test_it_leads_with_the_rules_and_calls_nothing_by_its_code_name():
    means = {"plain": 0.7, "logistic": 0.75, "anchor": 0.9, "anchor-no-rules": 0.8, "kbann": 0.7}
    text = words(runs_of(means, levels={"drop": (0.5,)}))
    assert text.startswith(
        "The rules help Anchor when training rows are few. The evidence is too thin to say "
        "whether the rules help KBANN.\nWhen training rows are few, the linear model and Anchor "
        "without the rules do better than the network without rules."
    )
    assert not any(name in text for name in (*means, "drop"))


def test_a_method_that_is_unclear_everywhere_is_named_once():
    text = words(runs_of({"plain": 0.8, "boosting": 0.9, "logistic": 0.8, "kins": 0.8}, spread=0))
    assert "too thin to say whether the rules help KINS." in text
    assert "too thin to tell the linear model apart from the network without rules." in text
    assert text.count("too thin") == 2


def test_plain_alone():
    assert words(runs_of({"plain": 0.9})).startswith("Only the network without rules was run")


def test_each_dataset_gets_its_own_conclusion():
    runs = [runs_of({"plain": 0.8, "kins": k}, dataset=d) for d, k in (("a", 0.9), ("b", 0.7))]
    first, second, _ = words(pd.concat(runs)).split("\n\n")
    assert first.startswith("a: The rules help KINS")
    assert second.startswith("b: The rules harm KINS")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("method == 'kins' and level == 0.9 and repeat < 2", "2 of 100 runs failed (2 of KINS)."),
        ("method == 'kins' and level == 0.9", "No repeat of KINS ran without failure."),
        ("method == 'plain'", "No repeat of the network without rules ran without failure."),
        ("repeat >= 0", "No model has an average accuracy, since runs failed."),
    ],
)
def test_failed_runs_are_reported(query, expected):
    assert expected in words(failing(runs_of({"plain": 0.8, "kins": 0.9}), query))


@pytest.mark.parametrize(("repeats", "caveat"), [(1, "One repeat gives no"), (3, "With 3 repeats")])
def test_few_repeats_are_mentioned(repeats, caveat):
    assert caveat in words(runs_of({"plain": 0.8, "kins": 0.9}, repeats=repeats))


def test_a_fixed_split_is_mentioned():
    assert "only the randomness of training" in words(runs_of({"plain": 0.8}), test_to_train=0)
