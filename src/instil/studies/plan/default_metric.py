"""The metric that a verdict rests on when the user names none."""

import numpy as np

from instil.robustness.metrics import METRICS, Metric
from instil.studies.plan.plan import Plan

_DOMINANT = 0.75
_MEANINGS = {
    "auc": (
        "AUC: the chance that the model ranks a row that has a class above a row that does not. "
        "Guessing scores 0.5, and the best is 1"
    ),
    "brier": "the Brier score: the mean squared error of the probabilities, where 0 is best",
    "balanced_accuracy": (
        "balanced accuracy: the share of each class's rows that are predicted correctly, averaged "
        "over the classes"
    ),
}


def default_metric(plan: Plan) -> tuple[Metric, list[str]]:
    """Choose among the metrics that the runs record, with a note if the choice needs explaining."""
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
