"""New rows against the profile of training."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import fisher_exact
from sklearn.metrics import accuracy_score, brier_score_loss
from support import reloaded

import instil
from instil import InstilError, RuleClassifier, RuleRegressor
from instil.estimators.measures import Mean
from instil.estimators.shifts import _chance

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

RULES = "ill :- glucose > 140.\n:- well, glucose > 200."


def patients(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "glucose": random.lognormal(4.76, 0.25, rows),
            "insulin": np.where(random.random(rows) < 0.2, np.nan, random.lognormal(4, 1, rows)),
            "ward": random.choice(["east", "west", "north"], rows),
            "town": [f"town {each}" for each in random.zipf(1.5, rows) % 99],
            "day": pd.Timestamp(2000 + seed, 1, 1) + pd.to_timedelta(np.arange(rows) % 300, "D"),
        }
    )
    return X, np.where(random.random(rows) < expit((X.glucose - 135) / 8), "ill", "well")


SEEN, LABELS = patients(300, 0)
X, Y = patients(400, 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted = RuleClassifier(RULES, random_state=0).fit(SEEN, LABELS)
    return reloaded(fitted, tmp_path_factory.mktemp("model"))


def test_fresh_rows_of_later_dates_are_seldom_flagged(model):
    found = [model.check(*patients((5, 50, 1500)[n % 3], n)) for n in range(2, 32)]
    assert sum(each.shifted for each in found) <= 1
    assert "'day' lies far outside the dates" in str(found[-1])


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (X[:8].assign(glucose=X.glucose / 18), "times smaller, so check its unit"),
        (X.assign(glucose=X.glucose / 18), "18 times smaller"),
        (X[X.ward != "north"], "'north' has vanished from 'ward'"),
        (X[X.ward != "north"][:15], "'north' has vanished from 'ward'"),
        (X.replace({"ward": {"east": "E"}}), "does not know in .* 'E'"),
        (X.assign(insulin=np.nan), "'insulin' is missing in 100.0%"),
        (X.assign(glucose=X.glucose.mask(X.index < 40, -999)), "'glucose' (has|lies far)"),
    ],
)
def test_the_first_sentence_names_the_cause(model, changed, cause):
    assert pd.Series(model.check(changed).shifts[:1]).str.count(cause).tolist() == [1]


def test_the_figures_are_those_of_the_rows(model):
    found = model.check(X, Y)
    figures = found.figures.groupby(["measure", "subject"])[["training", "new"]].first()
    chances = model.predict_proba(X)
    for key, count in {
        ("missing", "insulin"): lambda rows: rows.insulin.isna(),
        ("rule fires", "line 1"): lambda rows: rows.glucose > 140,
        ("constraint applies", "line 2"): lambda rows: rows.glucose > 200,
        ("mean probability", ""): lambda rows: model.predict_proba(rows)[:, 0],
    }.items():
        assert figures.loc[key].tolist() == pytest.approx([count(SEEN).mean(), count(X).mean()])
    assert figures.new["accuracy", ""] == pytest.approx(accuracy_score(Y, model.predict(X)))
    assert figures.new["Brier score", ""] == pytest.approx(
        brier_score_loss(Y == "well", chances[:, 1])
    )
    bins = found.calibration
    assert found.calibrated == "'ill'"
    assert bins.rows @ bins.observed == pytest.approx(np.sum(Y == "ill"))
    assert bins.rows @ bins.predicted == pytest.approx(chances[:, 0].sum())
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["shifted"] is False


def test_labels_that_no_longer_follow_the_rows_are_a_shift(model):
    assert "The likeliest class is right on" in model.check(X, Y[::-1]).shifts[0]


def test_a_regressor_notices_labels_in_another_unit():
    def dose(rows):
        return rows.glucose / 10 + np.sin(rows.index.to_numpy())

    model = RuleRegressor(random_state=0).fit(SEEN[["glucose"]], dose(SEEN))
    assert not model.check(X, dose(X)).shifted
    assert [each[:14] for each in model.check(X, 2 * dose(X)).shifts] == [
        "The mean label",
        "The error is a",
    ]


def test_shares_get_fishers_exact_test():
    expected = 2 * fisher_exact([[30, 70], [4, 46]], alternative="greater").pvalue
    assert _chance(Mean(0.3, 100), Mean(0.08, 50)) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [4, 12, 300])
def test_the_profile_holds_no_cell(rows):
    table = SEEN[:rows].assign(ward=["diver", *SEEN.ward[1:rows]])
    model = RuleClassifier("ill :- ward = diver.", method="rules")
    profile = model.fit(table, np.resize(["ill", "well"], rows)).profile_
    assert "diver" not in json.dumps(profile.recorded())
    for name in ("glucose", "insulin"):
        assert not np.isclose(table[[name]], profile.marks[name], rtol=1e-7).any()


def test_an_older_model_says_to_fit_again():
    folder = Path(__file__).parent.parent / "released/models"
    with pytest.raises(InstilError, match="Fit it again"):
        instil.load(folder / "format1-anchor-classifier.instil").check(X)


def visits(seed):
    """Eight of each patient, who keeps a ward, a town and an insulin level."""
    X, _ = patients(40, seed)
    X = X.assign(patient=np.arange(40) + 100 * seed).loc[np.repeat(np.arange(40), 8)]
    random = np.random.default_rng(seed)
    X["glucose"] *= random.lognormal(0, 0.03, len(X))
    return X.drop(columns="day"), np.where(X.glucose > 135, "ill", "well")


@pytest.mark.parametrize("groups", [None, "patient"])
def test_a_subjects_rows_count_for_less(groups, tmp_path):
    model = reloaded(RuleClassifier(RULES).fit(*visits(0), groups=groups), tmp_path)
    assert sum(model.check(*visits(seed)).shifted for seed in range(1, 21)) <= 1
    new = visits(1)[0]
    assert model.check(new.assign(glucose=new.glucose / 18)).shifted
