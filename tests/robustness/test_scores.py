import numpy as np
import pandas as pd
import pytest
from robustness.made_up import ACCURACY, RMSE, failing, runs_of
from scipy import stats

from instil.errors import InstilError
from instil.report.figures import curves
from instil.robustness.grids import grids
from instil.robustness.runs import check_runs
from instil.robustness.scores import score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RUNS = runs_of({"plain": 0.9, "kins": 0.905}, levels={"drop": (0.5, 0.9)}, spread=0.01)


def last_row(runs, metric=ACCURACY, test_to_train=0):
    return score(runs, metric, test_to_train).iloc[-1]


def repeat_means(runs, method, degradation="drop"):
    chosen = runs[(runs["method"] == method) & (runs["degradation"] == degradation)]
    return chosen.groupby("repeat")["accuracy"].mean()


def test_the_published_gains_are_reproduced(public_data):
    runs = pd.read_csv(public_data / "published" / "runs.csv")
    runs = check_runs(runs.query("not (degradation == 'flip' and level == 0.9)"), ACCURACY)
    key = ["dataset", "degradation", "method"]
    published = pd.read_csv(public_data / "published" / "gains.csv", index_col=key)["gain"]
    found = score(runs, ACCURACY, 0).set_index(key)["gain"][published.index]
    assert len(published) == 27
    np.testing.assert_allclose(found, published, rtol=0, atol=0.0002)


def test_a_worked_example():
    means = {"kins": lambda _, level: 0.5, "plain": lambda _, level: 1 - level}
    scores = score(runs_of(means, levels={"drop": (0.2, 0.4)}, spread=0), ACCURACY, 0)
    assert ",".join(scores.columns) == (
        "dataset,degradation,method,robustness,gain,gain_low,gain_high,clean,mean,"
        "difference,difference_low,difference_high,p_value,baseline"
    )
    assert scores["method"].tolist() == ["plain", "kins"]
    found = scores[["robustness", "gain", "clean", "mean", "difference"]]
    plain, kins = (2 * 0.8 + 4 * 0.6) / 2, (2 + 4) / 2
    np.testing.assert_allclose(found, [[plain, 1, 1, 0.7, 0], [kins, 1.5, 0.5, 0.5, -0.2]])


def test_the_ratio_is_inverted_where_lower_is_better():
    means = {"plain": lambda _, level: 10 + 20 * level, "kins": 10}
    row = last_row(runs_of(means, levels={"drop": (0.5,)}, spread=0, metric=RMSE), RMSE)
    assert (row["gain"], row["difference"]) == pytest.approx((2, -10))


def test_a_negative_clean_score_gives_a_difference_but_no_gain():
    row = last_row(runs_of({"plain": 0.5, "kins": -0.25}, spread=0))
    assert row[["robustness", "gain", "gain_low"]].isna().all()
    assert row["difference"] == -0.75


def test_a_fixed_split_gives_the_paired_t_test():
    row, test = last_row(RUNS), stats.ttest_rel(*(repeat_means(RUNS, m) for m in ("kins", "plain")))
    assert row["p_value"] == pytest.approx(test.pvalue)
    interval = row["difference_low"], row["difference_high"]
    assert interval == pytest.approx(tuple(test.confidence_interval()))


@pytest.mark.parametrize("name", ["difference", "gain"])
def test_fresh_splits_widen_intervals_as_nadeau_and_bengio_say(name):
    fixed, fresh = (last_row(RUNS, test_to_train=ratio) for ratio in (0, 0.5))
    widening = (fresh[f"{name}_high"] - fresh[name]) / (fixed[name] - fixed[f"{name}_low"])
    assert widening == pytest.approx(np.sqrt((1 / 10 + 0.5) / (1 / 10)))


def test_the_gain_interval_agrees_with_the_delta_method():
    runs = runs_of({"plain": 0.9, "kins": 0.6}, levels={"drop": (0.5,)}, spread=0.005)
    a, b, c, d = (repeat_means(runs, m, d) for m in ("kins", "plain") for d in ("drop", "none"))
    gain = (a.mean() / b.mean()) / (c.mean() / d.mean())
    error = gain * stats.sem(a / a.mean() - b / b.mean() - c / c.mean() + d / d.mean())
    row = last_row(runs)
    assert row["gain_high"] - gain == pytest.approx(stats.t.ppf(0.975, 9) * error, rel=0.01)


def test_holm_corrects_within_each_dataset():
    other = runs_of({"plain": 0.9, "kins": 0.903}, dataset="other")
    scores = score(pd.concat([RUNS, other]), ACCURACY, 0).query("method == 'kins'")
    low, high = sorted(
        stats.ttest_rel(repeat_means(other, "kins", d), repeat_means(other, "plain", d)).pvalue
        for d in ("drop", "flip")
    )
    assert scores["p_value"].iloc[0] == last_row(RUNS)["p_value"]
    assert sorted(scores["p_value"].iloc[1:]) == pytest.approx([2 * low, max(2 * low, high)])


def test_row_order_does_not_matter():
    shuffled = last_row(RUNS.sample(frac=1, random_state=0))
    pd.testing.assert_series_equal(shuffled, last_row(RUNS))


@pytest.mark.parametrize(("kins", "repeats", "p"), [(0.9, 10, 1), (0.95, 2, 0.5), (0.95, 9, 2**-8)])
def test_differences_without_spread_get_the_sign_test(kins, repeats, p):
    runs = runs_of({"plain": 0.9, "kins": kins}, levels={"drop": (0.5,)}, repeats=repeats, spread=0)
    assert last_row(runs)["p_value"] == p


def test_one_repeat_gives_values_without_intervals():
    row = last_row(RUNS.query("repeat == 0"))
    absent = ["gain_low", "gain_high", "difference_low", "difference_high", "p_value"]
    assert row.index[row.isna()].tolist() == absent


def test_a_failed_run_takes_its_repeat_out_of_that_method_alone():
    scores = score(failing(RUNS, "method == 'kins' and level == 0.9 and repeat == 3"), ACCURACY, 0)
    pd.testing.assert_series_equal(scores.iloc[1], last_row(RUNS.query("repeat != 3")))
    assert scores["mean"][0] == pytest.approx(repeat_means(RUNS, "plain").mean())


def test_a_method_that_always_fails_has_no_scores():
    assert last_row(failing(RUNS, "method == 'kins'"))["robustness":"p_value"].isna().all()


@pytest.mark.parametrize("magnitude", [np.nan, 0])
def test_without_a_magnitude_there_is_a_difference_but_no_gain(magnitude):
    row = last_row(RUNS.assign(magnitude=magnitude))
    assert np.isnan(row["gain"])
    assert row["difference_low"] == last_row(RUNS)["difference_low"]


def test_a_few_empty_magnitudes_are_filled_from_their_level():
    runs = RUNS.assign(magnitude=RUNS["magnitude"].mask(RUNS["repeat"] == 0))
    pd.testing.assert_series_equal(last_row(runs), last_row(RUNS))


def test_clean_runs_alone_are_compared_as_they_are():
    row = last_row(runs_of({"plain": 0.5, "kins": 0.75}, levels={}, spread=0))
    assert row[["degradation", "clean", "mean", "difference"]].tolist() == [
        "none",
        0.75,
        0.75,
        0.25,
    ]


def test_a_negative_split_ratio_is_refused():
    with pytest.raises(InstilError, match="0 for one fixed split"):
        score(RUNS, ACCURACY, -1)


def test_curves_start_clean_and_pass_over_failed_runs():
    runs = failing(RUNS, "level == 0.9 and repeat == 3")
    curve = curves(next(grids(runs, ACCURACY)), 0)["kins"]
    by_level = runs.query("method == 'kins'").dropna().groupby("level")["accuracy"]
    low, high = stats.t.interval(0.95, by_level.size() - 1, by_level.mean(), by_level.sem())
    assert curve.levels.tolist() == [0, 0.5, 0.9]
    np.testing.assert_allclose([curve.low, curve.mean, curve.high], [low, by_level.mean(), high])
