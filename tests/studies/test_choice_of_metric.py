import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from released import released
from scipy.special import expit
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import instil
from instil import InstilError, Metric, Theory
from instil.studies.plan.scoring import as_metric

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=200)})
RISK = expit(2 * X["a"].to_numpy() - 3)
Y = np.where(RNG.random(200) < RISK, "ill", "well")
THEORY = Theory.parse("ill :- a > 1.")
ILL, GUESS = Y == "ill", RISK > 0.5


def scored(given, classes=("ill", "well")):
    _, sample = THEORY.bind_rows(X, Y, classes=classes)
    metric = as_metric(given, sample)
    chances = np.column_stack([RISK if each == "ill" else 1 - RISK for each in classes])
    answers = chances if metric.probabilities else chances.argmax(axis=1)
    return metric.name, metric.function(sample.labels, answers), metric.sign


AUC, LOSS = metrics.roc_auc_score(ILL, RISK), metrics.log_loss(ILL, RISK)
F1 = metrics.make_scorer(metrics.f1_score, pos_label="ill")


@pytest.mark.parametrize("classes", [("ill", "well"), ("well", "ill")])
@pytest.mark.parametrize(
    ("given", "name", "value", "sign"),
    [
        (metrics.roc_auc_score, "auc", AUC, 1),
        (Metric("mine", metrics.roc_auc_score), "mine", AUC, 1),
        ("roc_auc", "roc_auc", AUC, 1),
        (metrics.log_loss, "log_loss", LOSS, -1),
        (partial(metrics.log_loss, normalize=False), "metric", 200 * LOSS, -1),
        ("neg_log_loss", "neg_log_loss", -LOSS, 1),
        (metrics.get_scorer("neg_log_loss"), "neg_log_loss", -LOSS, 1),
        ("average_precision", "average_precision", metrics.average_precision_score(ILL, RISK), 1),
        (F1, "f1_score", metrics.f1_score(ILL, GUESS), 1),
        (metrics.zero_one_loss, "zero_one_loss", np.mean(ILL != GUESS), -1),
    ],
)
def test_scikit_learns_metrics_get_their_input_and_direction(given, name, value, sign, classes):
    assert scored(given, classes) == (name, pytest.approx(value), sign)


def test_a_regression_takes_scorers_and_errors():
    _, sample = Theory.parse("risk(Y) :- Y is a.").bind_rows(X, pd.Series(RISK, name="risk"))
    for given, sign in (("neg_mean_squared_error", 1), (metrics.mean_squared_error, -1)):
        metric = as_metric(given, sample)
        assert (metric.function(RISK, RISK + 2), metric.sign) == (pytest.approx(-4 * sign), sign)
    for given in ("auc", "roc_auc", metrics.log_loss):
        with pytest.raises(InstilError):
            as_metric(given, sample)


def mae(true, predicted):
    return np.mean(true != predicted)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (metrics.hinge_loss, "cannot tell what hinge_loss needs"),
        (metrics.confusion_matrix, "cannot tell"),
        (metrics.f1_score, "pos_label"),
        (Metric("loss", metrics.log_loss), "Lower is better for log_loss"),
        (lambda model, X, y: 0, "not with a model"),
        (mae, "higher_is_better=False"),
    ],
)
def test_a_metric_that_would_mislead_is_refused(given, words):
    with pytest.raises(InstilError, match=words):
        scored(given)


def test_a_rare_outcome_is_not_judged_by_accuracy_and_shows_its_calibration(tmp_path):
    methods = {"prior": DummyClassifier()}
    options = {"degrade": "none", "repeats": 2, "epochs": 1, "jobs": 1, "progress": False}
    result = instil.study(X, Y, THEORY, methods=methods, out=tmp_path, **options)
    assert "rests on AUC" in result.verdict
    assert result.scores.set_index("method").loc["prior", "mean"] == 0.5
    predicted, observed = np.transpose(result.settings["calibration"]["points"]["prior"])
    np.testing.assert_allclose([*predicted, observed.mean()], ILL.mean(), atol=0.02)
    assert "had the class &#39;ill&#39;" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_released_folder_gains_a_metric_that_is_asked_for(tmp_path):
    folder = shutil.copytree(released.HERE / "study", tmp_path / "study")
    runs = released.study(folder, methods=["rules"], degrade="none", metric="brier").runs
    assert runs.columns[-2:].tolist() == ["macro_f1", "brier"]
    assert runs["brier"].between(0, 1).all()


@pytest.mark.parametrize(
    ("scorer", "fault"),
    [
        (metrics.make_scorer(metrics.log_loss, response_method="predict_proba"), "take higher"),
        (metrics.make_scorer(metrics.zero_one_loss), "take higher"),
        (metrics.make_scorer(metrics.roc_auc_score), "give it hard labels"),
    ],
)
def test_a_scorer_that_was_made_wrongly_is_refused(scorer, fault):
    with pytest.raises(InstilError, match=fault):
        scored(scorer)
