"""How good predictions are. The built-in metrics read class codes, or numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Metric:
    """A measure of predictions, by which a study scores its methods.

    Pass it to `study` as ``metric=``. A bare function does as well, unless lower values are better
    or it needs another name.

    Parameters
    ----------
    name : str
        The metric's name in the report, and its column in the table of runs.
    function : callable
        A function ``(y_true, y_pred) -> float``. A study calls it with two arrays of shape
        (n_samples,), which hold your own class labels or, in regression, numbers.
    higher_is_better : bool, default=True
        Whether a larger value is an improvement. Pass False for an error or a loss.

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


def rmse(true: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((true - predicted) ** 2)))


def r2(true: np.ndarray, predicted: np.ndarray) -> float:
    """NaN if the true numbers are all equal."""
    return float(1 - rmse(true, predicted) ** 2 / (true.var() or np.nan))


CLASS_METRICS = {
    function.__name__: Metric(function.__name__, function)
    for function in (accuracy, balanced_accuracy, macro_f1)
}
NUMBER_METRICS = {"r2": Metric("r2", r2), "rmse": Metric("rmse", rmse, higher_is_better=False)}
METRICS = CLASS_METRICS | NUMBER_METRICS


def _class_counts(true: np.ndarray, predicted: np.ndarray) -> list[np.ndarray]:
    """Hits, true rows and predicted rows per class. A negative prediction names no class."""
    classes = int(max(true.max(), predicted.max())) + 1
    groups = true[true == predicted], true, predicted[predicted >= 0]
    return [np.bincount(codes, minlength=classes) for codes in groups]


def _mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> float:
    return float(np.mean(parts[wholes > 0] / wholes[wholes > 0]))
