"""The metric that a verdict rests on when the user names none."""

import numpy as np

from instil.robustness.metrics import METRICS, Metric
from instil.studies.plan.plan import Plan

_DOMINANT = 0.75
_MEANINGS = {
    "auc": "AUC: the chance that a row of a class is given a higher probability of it than a row "
    "of another. A guess scores 0.5, and the best is 1",
    "brier": "the Brier score: the mean squared error of the probabilities, of which the best is 0",
    "balanced_accuracy": "balanced accuracy: the share of each class that is found, averaged over "
    "the classes",
}


def default_metric(plan: Plan) -> tuple[Metric, list[str]]:
    """The best that the runs will have, and a note on the choice if it needs one."""
    sample = plan.sample
    if sample.target.is_numeric:
        return METRICS["r2"], []
    shares = np.bincount(sample.labels) / len(sample)
    if shares.max() < _DOMINANT or not plan.robust:
        return METRICS["accuracy"], []
    name = "auc" if plan.always_tests_two_classes else "brier"
    name = name if name in plan.metrics else "balanced_accuracy"
    return METRICS[name], [
        f"{shares.max():.0%} of the rows have the class {sample.target.names[shares.argmax()]!r}, "
        "so a model that always gave that answer would seem accurate. The verdict therefore rests "
        f"on {_MEANINGS[name]}. To choose another measure, pass --metric (in Python, metric=)."
    ]
