"""Names and numbers as the verdict and the report write them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from instil.robustness.metrics import Metric

ABSENT = "–"

_METRIC_WORDS = {
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "brier": "Brier score",
    "mae": "MAE",
    "r2": "R²",
    "rmse": "RMSE",
}


@dataclass(frozen=True)
class Numbers:
    """Writes numbers to a fixed count of decimals, so that they line up."""

    decimals: int

    @classmethod
    def for_metric(cls, scores: pd.DataFrame) -> "Numbers":
        """Choose decimals for about three significant digits, or four if intervals are narrow."""
        size = scores["mean"].abs().median()
        decimals = 2 - math.floor(math.log10(size / 2)) if size > 0 else 3
        widths = scores["difference_high"] - scores["difference_low"]
        tight = widths[widths > 1e-12 * size].median() < 4 * 10.0**-decimals
        return cls(max(decimals + int(tight), 0))

    def value(self, number: float, sign: str = "") -> str:
        return ABSENT if math.isnan(number) else f"{number:{sign}z.{self.decimals}f}"

    def interval(self, low: float, high: float, sign: str = "") -> str:
        return "" if math.isnan(low) else f"{self.value(low, sign)} to {self.value(high, sign)}"


def metric_words(metric: Metric) -> str:
    return _METRIC_WORDS.get(metric.name, metric.name)


def percent(share: float) -> str:
    """Write a share as a percentage, without ever rounding it to 0% or to 100%."""
    if pd.isna(share):
        return ABSENT
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def joined(words: Iterable[str], last: str = "and") -> str:
    """
    >>> joined(["a", "b", "c"])
    'a, b and c'
    """
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final
