from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from instil.robustness.metrics import CLASS_METRICS, PROBABILITY_METRICS, mae

JUDGES = {
    "accuracy": accuracy_score,
    "balanced_accuracy": balanced_accuracy_score,
    "macro_f1": partial(f1_score, average="macro"),
}


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("name", CLASS_METRICS)
@pytest.mark.parametrize(
    ("classes", "claimed"), [([0, 1], [0, 1]), ([0, 0, 0, 2, 5], [0, 2]), ([1, 2], [0, 1, 2, 7])]
)
def test_agrees_with_scikit_learn(name, classes, claimed):
    rng = np.random.default_rng(0)
    true, predicted = rng.choice(classes, 200), rng.choice(claimed, 200)
    assert CLASS_METRICS[name].function(true, predicted) == pytest.approx(
        JUDGES[name](true, predicted)
    )


def test_no_prediction_is_a_miss_and_not_a_class():
    true, predicted = np.array([0, 0, 1, 1]), np.array([0, -1, 1, 1])
    found = [metric.function(true, predicted) for metric in CLASS_METRICS.values()]
    assert found == pytest.approx([3 / 4, 3 / 4, (2 / 3 + 1) / 2])


@pytest.mark.parametrize(("classes", "present"), [(2, 2), (4, 4), (4, 3), (3, 2)])
def test_scores_of_probabilities_agree_with_scikit_learn(classes, present):
    rng = np.random.default_rng(0)
    true = rng.integers(present, size=200)
    # Ties, and true labels that are given no chance.
    counts = rng.integers(0, 4, (200, classes)) + np.eye(classes)[rng.integers(classes, size=200)]
    chances = counts / counts.sum(axis=1, keepdims=True)
    assert not chances[np.arange(200), true].all()
    each = [1] if classes == 2 else range(present)
    expected = {
        "auc": np.mean([metrics.roc_auc_score(true == k, chances[:, k]) for k in each]),
        "average_precision": np.mean(
            [metrics.average_precision_score(true == k, chances[:, k]) for k in each]
        ),
        "log_loss": metrics.log_loss(true, chances, labels=range(classes)),
        "brier": metrics.brier_score_loss(true, chances, labels=range(classes)),
    }
    found = {name: each.function(true, chances) for name, each in PROBABILITY_METRICS.items()}
    assert found == pytest.approx(expected)
    if classes == present > 2:
        assert found["auc"] == pytest.approx(
            metrics.roc_auc_score(true, chances, multi_class="ovr")
        )


def test_mae_agrees_with_scikit_learn():
    true, predicted = np.random.default_rng(0).normal(size=(2, 50))
    assert mae(true, predicted) == pytest.approx(metrics.mean_absolute_error(true, predicted))
