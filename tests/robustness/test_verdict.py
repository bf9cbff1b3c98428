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
        "kins beats plain under drop and flip. kill does worse than plain under flip. "
        "Best mean accuracy: kins under drop and flip.",
        "- drop: Mean accuracy is 0.950 for kins and 0.900 for plain. "
        "Better than plain: kins (+0.050, 95% interval +0.050 to +0.050). "
        "The evidence is too thin to tell kill from plain.",
        "- flip: Mean accuracy is 0.950 for kins and 0.900 for plain. "
        "Better than plain: kins (+0.050, 95% interval +0.050 to +0.050). "
        "Worse than plain: kill (-0.100, 95% interval -0.100 to -0.100).",
    ]


def test_a_high_gain_does_not_make_a_poor_method_win():
    runs = runs_of({"plain": lambda _, level: 0.95 - 0.2 * level, "rules": 0.6})
    assert (score(runs, ACCURACY, 0.5).query("method == 'rules'")["gain_low"] > 1).all()
    assert words(runs).startswith(
        "No method is shown to beat plain. rules does worse than plain under drop and flip. "
        "Best mean accuracy: plain under drop and flip."
    )


def test_a_small_lead_is_named_but_not_trusted():
    assert words(runs_of({"plain": 0.9, "rules": 0.91}, spread=0.02)).startswith(
        "The evidence is too thin to call any method better or worse than plain. "
        "Best mean accuracy: rules under"
    )


def test_lower_may_be_better_and_the_unit_large():
    text = words(runs_of({"plain": 5000, "mine": 4000}, spread=0, metric=RMSE), RMSE)
    assert text.startswith("mine beats plain under drop and flip. Best mean RMSE: mine")
    assert "4000 for mine and 5000 for plain. Better than plain: mine (-1000," in text


def test_ties_name_every_leader():
    text = words(runs_of({"plain": 1, "kins": 1}, levels={}, spread=0))
    assert "Best mean accuracy: plain and kins on clean data." in text


def test_plain_alone():
    assert words(runs_of({"plain": 0.9})).startswith("Only plain was run")


def test_each_dataset_gets_its_own_conclusion():
    runs = [runs_of({"plain": 0.8, "kins": k}, dataset=d) for d, k in (("a", 0.9), ("b", 0.7))]
    first, second = words(pd.concat(runs)).split("\n\n")
    assert first.startswith("a: kins beats plain")
    assert second.startswith("b: No method is shown to beat plain")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("method == 'kins' and level == 0.9 and repeat < 2", "2 of 100 runs failed (2 of kins)."),
        ("method == 'kins' and level == 0.9", "No repeat of kins ran without failure."),
        ("method == 'plain'", "No repeat of plain ran without failure."),
        ("repeat >= 0", "Best mean accuracy: none, since runs failed."),
    ],
)
def test_failed_runs_are_reported(query, expected):
    assert expected in words(failing(runs_of({"plain": 0.8, "kins": 0.9}), query))


@pytest.mark.parametrize(("repeats", "caveat"), [(1, "One repeat gives no"), (3, "With 3 repeats")])
def test_few_repeats_are_mentioned(repeats, caveat):
    assert caveat in words(runs_of({"plain": 0.8, "kins": 0.9}, repeats=repeats))


def test_a_fixed_split_is_mentioned():
    assert "only the randomness of training" in words(runs_of({"plain": 0.8}), test_to_train=0)
