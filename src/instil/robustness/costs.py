"""What each method costs (Agiollo et al. 2023), and how soon it matches the baseline."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from instil.robustness.metrics import Metric
from instil.robustness.rows_worth import Counted, rows_left
from instil.robustness.runs import BASELINE, CLEAN

COSTS = [
    "parameters", "flops", "latency", "latency_in_bulk", "training_seconds", "steps",
    "joules_per_step", "joules_per_prediction", "data_footprint", "rows_to_match", "steps_to_match",
]  # fmt: skip
CLOSE_ENOUGH = 0.01
"""A score matches the baseline's if it falls short by no more than this share of it."""

Measured = Mapping[str, Mapping[str, Any]]
"""For each method: its mean costs, and under "curves" the [step, score] pairs of each metric."""


def learning_curves(
    runs: pd.DataFrame,
    measured: Measured,
    training_rows: int,
    metric: Metric,
    counted: Counted = (),
) -> pd.DataFrame:
    """The mean metric for each number of training rows (from `drop`) and of training steps."""

    def points() -> Iterator[tuple[Any, ...]]:
        scarce = runs[runs["degradation"].isin([CLEAN, "drop"]) & runs["method"].isin(measured)]
        if scarce["level"].any():
            means = scarce.groupby(["method", "level"], sort=False)[metric.name].mean()
            for (method, level), mean in means.items():
                yield "rows", method, rows_left(training_rows, level, counted), mean
        for method, costs in measured.items():
            yield from (("steps", method, *each) for each in costs["curves"].get(metric.name, ()))

    curves = pd.DataFrame(points(), columns=["against", "method", "amount", "score"])
    return curves.sort_values(["against", "amount"], kind="stable", ignore_index=True)


def cost_table(
    runs: pd.DataFrame, measured: Measured, curves: pd.DataFrame, metric: Metric
) -> pd.DataFrame:
    """A row of costs per method. Each `_saved` column is the baseline's cost minus the method's."""
    table = pd.DataFrame(list(measured.values()), pd.Index(measured, name="method"))
    table = table.reindex(columns=[*COSTS, "bytes_read"]).astype(float)
    clean = runs[runs["degradation"] == CLEAN].groupby("method")[metric.name].mean()
    table["data_footprint"] = table.pop("bytes_read") / clean.where(clean > 0) ** metric.sign
    for against, group in curves.groupby("against"):
        scores = dict(list(group.set_index("amount").groupby("method")["score"]))
        if BASELINE in scores:
            goal = scores[BASELINE].iloc[-1]
            needs = {method: _to_match(each, goal, metric) for method, each in scores.items()}
            table[f"{against}_to_match"] = pd.Series(needs)
    return table.join((table.loc[BASELINE] - table).add_suffix("_saved")).reset_index()


def _to_match(scores: pd.Series, goal: float, metric: Metric) -> float:
    """The fewest rows or steps from which the score stays close to `goal`, or infinity."""
    short = ~(metric.sign * (scores - goal) >= -CLOSE_ENOUGH * abs(goal)).to_numpy()
    first = np.flatnonzero(short).max(initial=-1) + 1
    return np.nan if np.isnan(goal) else np.append(scores.index, np.inf)[first]
