"""What each rule and direction adds: a method's runs against the same runs without it."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from instil.robustness.degradations import Drop
from instil.robustness.inference import SIGNIFICANCE, estimate_mean
from instil.robustness.metrics import Metric

COLUMNS = ["line", "rule", "worth", "worth_low", "worth_high", "advice", "method", "rows"]


class Advice(StrEnum):
    KEEP = "keep"
    MEND = "mend or drop"
    UNCLEAR = "unclear"
    NO_EFFECT = "no effect"


def rule_worth(
    runs: pd.DataFrame, left_out: Mapping[str, Any], metric: Metric, test_to_train: float
) -> pd.DataFrame | None:
    """A row for each rule and direction that was left out, the most useful first.

    `worth` is how much worse the metric is without it, so positive always means useful.

    `left_out` comes from the study's settings. Returns None if it does not cover these runs and
    this metric.
    """
    method, level = left_out["method"], left_out["level"]
    chosen = (runs["method"] == method) & (runs["degradation"] == Drop.name)
    whole = runs[chosen & np.isclose(runs["level"], level)].set_index("repeat")[metric.name]
    statements: Sequence[Mapping[str, Any]] = left_out["statements"]
    if whole.empty or metric.name not in statements[0]["scores"]:
        return None

    def rows() -> Iterator[tuple[object, ...]]:
        for each in statements:
            without = pd.Series(each["scores"][metric.name], dtype=float).reindex(whole.index)
            # A score that went through a CSV file may differ in its last digit.
            gaps = (whole - without).mask(np.isclose(whole, without, rtol=1e-12, atol=0), 0)
            costs = metric.sign * gaps[np.isfinite(gaps)].to_numpy()
            cost = estimate_mean(costs, test_to_train)
            if cost.p_value < SIGNIFICANCE:
                advice = Advice.KEEP if cost.value > 0 else Advice.MEND
            else:
                advice = Advice.NO_EFFECT if len(costs) > 1 and not costs.any() else Advice.UNCLEAR
            found = cost.value, *cost.interval, str(advice)
            yield each["line"], each["rule"], *found, method, left_out["rows"]

    table = pd.DataFrame(rows(), columns=COLUMNS).astype({"line": "Int64"})
    return table.sort_values(["worth", "line"], ascending=[False, True], ignore_index=True)
