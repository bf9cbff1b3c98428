"""How good predictions are. The built-in metrics read class codes, probabilities or numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from instil.data.sample import Sample


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, by which a study scores its methods.

    Pass it to `study` as ``metric=``. A plain function works too, unless lower values are better or
    it needs another name.

    Parameters
    ----------
    name : str
        The metric's name in the report, and its column in the table of runs.
    function : callable
        A function ``(y_true, y_pred) -> float``. A study calls it with two arrays of shape
        (n_samples,), which hold your own class labels or, in regression, numbers.
    higher_is_better : bool, default=True
        Whether a larger value is an improvement. Pass False for an error or a loss.
    probabilities : bool, default=False
        Whether ``y_pred`` is the probabilities, of shape (n_samples, n_classes), and not the
        predicted labels. The classes are in the order of ``classes=``, or of a categorical
        target's categories, and otherwise sorted.

    Examples
    --------
    >>> import numpy as np
    >>> from instil import Metric
    >>> def missed(y_true, y_pred):
    ...     return float(np.mean(y_pred[y_true == "ill"] != "ill"))
    >>> metric = Metric("miss_rate", missed, higher_is_better=False)
    >>> metric.function(np.array(["ill", "ill", "well"]), np.array(["ill", "well", "well"]))
    0.5
    """

    name: str
    function: Callable[[np.ndarray, np.ndarray], float]
    higher_is_better: bool = True
    probabilities: bool = False

    @property
    def sign(self) -> int:
        """The sign of an improvement."""
        return 1 if self.higher_is_better else -1


def accuracy(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(true == predicted))


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean recall of the classes among the true labels."""
    hits, actual, _ = _class_counts(true, predicted)
    return _mean_ratio(hits, actual)


def macro_f1(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes among the true or the predicted labels."""
    hits, actual, claimed = _class_counts(true, predicted)
    return _mean_ratio(2 * hits, actual + claimed)


def auc(true: np.ndarray, probabilities: np.ndarray) -> float:
    """The area under the ROC curve. NaN if the true labels are of one class."""

    def area(hits: np.ndarray, misses: np.ndarray) -> float:
        return np.trapezoid(np.append(0, hits / hits[-1]), np.append(0, misses / misses[-1]))

    return _mean_over_classes(area, true, probabilities, positive=1)


def average_precision(true: np.ndarray, probabilities: np.ndarray, positive: int = 1) -> float:
    """The area under the precision-recall curve. NaN if the true labels are of one class."""

    def area(hits: np.ndarray, misses: np.ndarray) -> float:
        return np.diff(hits, prepend=0) @ (hits / (hits + misses)) / hits[-1]

    return _mean_over_classes(area, true, probabilities, positive)


def log_loss(true: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean cross-entropy.

    A true label with probability 0 costs about 36, as in scikit-learn.
    """
    least = np.finfo(float).eps
    return float(-np.log(probabilities[np.arange(len(true)), true].clip(least, 1 - least)).mean())


def brier(true: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean squared error of the probabilities, summed over classes, and halved for two."""
    classes = probabilities.shape[1]
    errors = probabilities - (true[:, None] == np.arange(classes))
    return float((errors**2).sum(axis=1).mean() / (2 if classes == 2 else 1))


def mae(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(np.abs(true - predicted)))


def rmse(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((true - predicted) ** 2)))


def r2(true: np.ndarray, predicted: np.ndarray) -> float:
    """The share of variance explained. NaN if the true numbers are all equal."""
    return float(1 - rmse(true, predicted) ** 2 / (true.var() or np.nan))


CLASS_METRICS = {
    function.__name__: Metric(function.__name__, function)
    for function in (accuracy, balanced_accuracy, macro_f1)
}
PROBABILITY_METRICS = {
    "auc": Metric("auc", auc, probabilities=True),
    "average_precision": Metric("average_precision", average_precision, probabilities=True),
    "log_loss": Metric("log_loss", log_loss, higher_is_better=False, probabilities=True),
    "brier": Metric("brier", brier, higher_is_better=False, probabilities=True),
}
NUMBER_METRICS = {
    "r2": Metric("r2", r2),
    "rmse": Metric("rmse", rmse, higher_is_better=False),
    "mae": Metric("mae", mae, higher_is_better=False),
}
METRICS = CLASS_METRICS | PROBABILITY_METRICS | NUMBER_METRICS
FIRST_METRICS = {*CLASS_METRICS, "r2", "rmse"}
"""The metrics that every release has recorded. The paper preset records only these."""


def class_of_interest(sample: Sample) -> int | None:
    return sample.target.of_interest(float(sample.labels.mean()))


def _mean_over_classes(
    area: Callable[[np.ndarray, np.ndarray], float],
    true: np.ndarray,
    probabilities: np.ndarray,
    positive: int,
) -> float:
    """Average a one-against-rest area over the true classes. With two, use `positive` alone.

    `area` gets the counts of true and of false positives at each distinct threshold.
    """
    if len(present := np.unique(true)) < 2:
        return np.nan
    areas = []
    for code in [positive] if probabilities.shape[1] == 2 else present:
        rank = np.unique(-probabilities[:, code], return_inverse=True)[1]
        areas.append(area(*(np.bincount(rank, s).cumsum() for s in (true == code, true != code))))
    return float(np.mean(areas))


def _class_counts(true: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """Hits, true rows and predicted rows per class. A negative prediction names no class."""
    classes = int(max(true.max(), predicted.max())) + 1
    groups = true[true == predicted], true, predicted[predicted >= 0]
    return [np.bincount(codes, minlength=classes) for codes in groups]


def _mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> float:
    is_counted = wholes > 0
    ratios = parts[is_counted] / wholes[is_counted]
    return float(ratios.mean())
