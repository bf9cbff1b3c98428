"""Turns a user's choice of metric into a `Metric` with the right inputs and direction."""

import inspect
import re
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from instil.data.sample import Sample
from instil.data.target import Target
from instil.errors import InstilError, look_up
from instil.robustness.metrics import (
    CLASS_METRICS,
    METRICS,
    NUMBER_METRICS,
    PROBABILITY_METRICS,
    Metric,
    average_precision,
    class_of_interest,
)
from instil.robustness.runs import AGAINST, RUN_COLUMNS

_OURS = {
    "roc_auc_score": "auc",
    "average_precision_score": "average_precision",
    "log_loss": "log_loss",
    "brier_score_loss": "brier",
}
_READ_PROBABILITIES = {*_OURS, "d2_log_loss_score", "d2_brier_score", "top_k_accuracy_score"}


def built_in_metrics(sample: Sample) -> dict[str, Metric]:
    if sample.target.is_numeric:
        return NUMBER_METRICS
    metrics = CLASS_METRICS | PROBABILITY_METRICS
    if class_of_interest(sample) == 0:
        usual = metrics["average_precision"]
        metrics[usual.name] = replace(usual, function=partial(average_precision, positive=0))
    return metrics


def as_metric(given: Any, sample: Sample) -> Metric:
    """The `Metric` for a name, function or scorer. Its function takes class codes, not labels."""
    from sklearn.metrics import get_scorer, get_scorer_names

    built_in, target = built_in_metrics(sample), sample.target
    if isinstance(given, str):
        name = given.replace("-", "_").lower()
        if name in built_in or name in METRICS or name not in get_scorer_names():
            return look_up("metric", name, built_in)
        return _tried(Metric(name, _Scorer(get_scorer(name), target), True, True), sample)
    if not (isinstance(given, Metric) or callable(given)):
        raise InstilError(f"{given!r} is not a metric. Pass a name, or a function (y, predicted).")
    if type(given).__module__.startswith("sklearn.metrics"):
        _check_scorer(given)
        return _tried(Metric(_scorer_name(given), _Scorer(given, target), True, True), sample)
    metric = given if isinstance(given, Metric) else _of_function(given)
    if metric.name in (*RUN_COLUMNS, AGAINST):
        raise InstilError(f"A metric cannot be called {metric.name!r}. Rename it.")
    if (theirs := _in_scikit_learn(metric.function)) is None:
        return _on_labels(metric, target)
    if _is_score(theirs) != metric.higher_is_better:
        raise InstilError(
            f"{'Higher' if _is_score(theirs) else 'Lower'} is better for {theirs.__name__}. Give "
            f"the metric {metric.name!r} higher_is_better={_is_score(theirs)}."
        )
    if theirs.__name__ not in _READ_PROBABILITIES:
        return _tried(_on_labels(replace(metric, probabilities=False), target), sample)
    if target.is_numeric:
        raise InstilError(f"{theirs.__name__} scores classes, and a regression has none.")
    if metric.function is theirs and theirs.__name__ in _OURS:
        ours = built_in[_OURS[theirs.__name__]]
        return replace(ours, name=metric.name) if metric is given else ours
    from sklearn.metrics import make_scorer

    scorer = make_scorer(metric.function, response_method="predict_proba")
    return _tried(replace(metric, function=_Scorer(scorer, target), probabilities=True), sample)


def _of_function(function: Any) -> Metric:
    name = getattr(function, "__name__", "metric")
    if theirs := _in_scikit_learn(function):
        return Metric(name, function, _is_score(theirs))
    if inspect.isfunction(function) and [*inspect.signature(function).parameters][1:3] == [
        "X",
        "y",
    ]:
        raise InstilError(
            "A metric is called with the labels and the predictions, not with a model and a "
            "table. Pass a function (y, predicted), or a scorer from sklearn.metrics.make_scorer."
        )
    if name in METRICS and not METRICS[name].higher_is_better:
        raise InstilError(
            f"Higher would count as better for your function {name}. If lower is better, pass "
            f"instil.Metric({name!r}, {name}, higher_is_better=False)."
        )
    return Metric(name, function)


def _in_scikit_learn(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    is_theirs = (getattr(function, "__module__", None) or "").startswith("sklearn.metrics")
    return function if is_theirs and inspect.isfunction(function) else None


def _is_score(function: Any) -> bool:
    """Whether higher is better for a scikit-learn metric, which the end of its name says."""
    name, second = function.__name__, [*inspect.signature(function).parameters][1:2]
    reads_predictions = name in _READ_PROBABILITIES or second in (["y_pred"], ["y2"])
    ending = name.rpartition("_")[2]
    if not (reads_predictions and ending in ("score", "corrcoef", "error", "loss", "deviance")):
        raise InstilError(
            f"A study cannot tell what {name} needs, or whether higher is better. Pass a scorer "
            "from sklearn.metrics.make_scorer, or a metric's name."
        )
    return ending in ("score", "corrcoef")


def _check_scorer(scorer: Any) -> None:
    """Refuse a scorer for which the defaults of `make_scorer` are wrong.

    By default it passes hard labels, and assumes that higher is better.
    """
    from sklearn import metrics

    name = _scorer_name(scorer).removeprefix("neg_")
    if not hasattr(metrics, name):
        return
    is_loss = name.endswith(("_error", "_loss", "_deviance"))
    if is_loss and "greater_is_better=False" not in repr(scorer):
        fault = "take higher to be better"
    elif name in _READ_PROBABILITIES and "response_method='predict'" in repr(scorer):
        fault = "give it hard labels in place of probabilities"
    else:
        return
    raise InstilError(f"This scorer of {name} would {fault}. Pass the function {name} itself.")


def _scorer_name(scorer: Any) -> str:
    found = re.match(r"make_scorer\((?:functools.partial\(<function )?(\w+)", text := repr(scorer))
    return "neg_" * ("greater_is_better=False" in text) + (found[1] if found else "scorer")


def _on_labels(given: Metric, target: Target) -> Metric:
    if target.is_numeric:
        return given
    labels, function = target.labels(np.arange(len(target.classes))).to_numpy(), given.function
    if given.probabilities:
        return replace(given, function=lambda true, chances: float(function(labels[true], chances)))
    # Study folders fingerprint this lambda's code and names, so do not edit it.
    return replace(given, function=lambda true, guess: float(function(labels[true], labels[guess])))


def _tried(metric: Metric, sample: Sample) -> Metric:
    """Call the metric once, so that it fails now and not in a worker after the training."""
    answers = sample.labels
    if metric.probabilities and not sample.target.is_numeric:
        answers = np.eye(sample.target.outputs)[answers]
    try:
        with warnings.catch_warnings(action="ignore"):
            float(metric.function(sample.labels, answers))
    except (ValueError, TypeError, AttributeError) as error:
        raise InstilError(
            f"The metric {metric.name!r} cannot score this target: {error}"
        ) from error
    return metric


@dataclass(frozen=True)
class _Scorer:
    """Calls a scorer with a stand-in for the model, whose input is the predictions themselves."""

    scorer: Any
    target: Target

    def __call__(self, true: np.ndarray, answers: np.ndarray) -> float:
        from instil.studies.plan.stand_ins import Classifier, Regressor

        if self.target.is_numeric:
            return float(self.scorer(Regressor(), answers, true))
        labels = self.target.labels(np.arange(self.target.outputs)).to_numpy()
        return float(self.scorer(Classifier(labels), answers, labels[true]))
