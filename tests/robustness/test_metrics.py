from functools import partial

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from instil.robustness.metrics import CLASS_METRICS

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
