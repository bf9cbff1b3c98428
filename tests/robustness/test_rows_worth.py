import numpy as np
import pandas as pd
import pytest
from robustness.made_up import ACCURACY, RMSE, failing, runs_of
from scipy.special import ndtr

from instil.robustness.rows_worth import rows_worth
from instil.robustness.runs import RUN_COLUMNS
from instil.robustness.scores import score
from instil.robustness.verdict import verdict

LEVELS = (0.5, 0.75, 0.9, 0.95)
BOUNDS = ["rows_without_low", "rows_without", "rows_without_high"]


def curves(factor, metric=ACCURACY, **options):
    """With the rules, each of 1,000 rows counts `factor` times."""

    def curve(times):
        return lambda _, level: 0.8 + metric.sign * 0.03 * np.log(times * (1 - level))

    means = {"plain": 0.5, "anchor": curve(factor), "anchor-no-rules": curve(1)}
    return runs_of(means, levels={"drop": LEVELS}, metric=metric, **options)


def headline(runs, metric=ACCURACY):
    table = rows_worth(runs, metric, 1000, 0.5)
    return verdict(runs, score(runs, metric, 0.5), metric, 0.5, table).conclusions[0].headline


@pytest.mark.parametrize("metric", [ACCURACY, RMSE])
def test_the_rows_are_read_off_the_twins_curve(metric):
    assert headline(curves(2.95, metric, spread=0), metric) == (
        "The rules help Anchor when training rows are few. The rules save labelled rows: "
        "Anchor does as well on 100 rows with the rules as on 300 rows without them "
        "(95% interval 290 to 300)."
    )


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (curves(50), "than on all 1,000 training rows without them. The table is too small"),
        (curves(8, spread=0.01), "to more than 1,000). The table is too small to show where that"),
        (
            curves(0.1),
            "cost labelled rows: Anchor does as well on 100 rows with the rules as on fewer "
            "than 50 rows without them",
        ),
        (
            curves(1),
            "not show that the rules save labelled rows for Anchor. To do as well as it does "
            "on 100 rows",
        ),
        (curves(1, spread=0), "not show that the rules save labelled rows for Anchor"),
        (curves(3, repeats=1), "not show that the rules save labelled rows for Anchor."),
    ],
)
def test_what_the_rows_at_hand_cannot_show_is_said(runs, expected):
    assert expected in headline(runs)


def test_a_lead_at_one_size_alone_is_not_trusted():
    runs = curves(1, spread=0.01)
    runs.loc[runs.eval("method == 'anchor' and level == 0.9"), "accuracy"] += 0.04
    runs.loc[runs.eval("method == 'anchor' and level == 0.5"), "accuracy"] -= 0.04
    assert "may save labelled rows, though chance could explain it" in headline(runs)


def test_it_needs_a_twin_and_repeats_that_finished():
    assert rows_worth(runs_of({"plain": 0.8, "kins": 0.9}), ACCURACY, 1000, 0.5) is None
    assert rows_worth(failing(curves(3), "method == 'anchor'"), ACCURACY, 1000, 0.5) is None
    found = rows_worth(failing(curves(3), "repeat == 0 and level == 0.5"), ACCURACY, 1000, 0.5)
    assert found["rows_without"][1] == pytest.approx(300, rel=0.1)


COLUMNS, TRAIN, TEST, REPEATS = 40, 400, 200, 8
CENTRE = np.r_[np.full(10, 0.3), np.zeros(COLUMNS - 10)]


def simulated(rng, known):
    """A study of mean-difference classifiers, whose rules name the columns that may matter."""
    signed = rng.normal(size=(TRAIN + TEST, COLUMNS)) + CENTRE
    rows = []
    for repeat in range(REPEATS):
        train, test = np.split(rng.permutation(signed), [TRAIN])
        for level in (0, *LEVELS):
            weights = train[: round(TRAIN * (1 - level))].mean(0)
            # Rules that name every column add only noise.
            ruled = weights * (np.arange(COLUMNS) < known) + rng.normal(0, 0.003, COLUMNS)
            for method, used in {"plain": weights, "m-no-rules": weights, "m": ruled}.items():
                cell = "drop" if level else "none", level
                rows.append(("table", *cell, method, repeat, np.nan, np.mean(test @ used > 0)))
    runs = pd.DataFrame(rows, columns=[*RUN_COLUMNS, "accuracy"])
    return rows_worth(runs, ACCURACY, TRAIN, TEST / TRAIN).set_index("rows").loc[100, BOUNDS]


@pytest.mark.parametrize("known", [15, COLUMNS], ids=["useful", "useless"])
def test_the_interval_covers_what_brute_force_finds(known):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2000, COLUMNS))

    def accuracy(rows, columns):
        weights = (CENTRE + noise / np.sqrt(rows))[:, :columns]
        return ndtr(weights @ CENTRE[:columns] / np.linalg.norm(weights, axis=1)).mean()

    goal = accuracy(100, known)
    truth = next(rows for rows in range(20, TRAIN, 5) if accuracy(rows, COLUMNS) >= goal)
    low, match, high = np.array([simulated(rng, known) for _ in range(50)]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85
    assert np.median(match) == pytest.approx(truth, rel=0.25)
    assert known < COLUMNS or (low < 100).all()
