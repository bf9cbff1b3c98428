"""What the runs cost: measured beside their metrics, and summed up for each method."""

import timeit
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.methods.predictor import Predictor
from instil.studies.plan.plan import Measurements, Plan

COST, CURVE = "cost:", "curve:"
"""Prefixes for the names of measurements that are not metrics."""

MEASURED_REPEATS = 10
ROWS_MEASURED = 2000
_BYTES_PER_CELL = 8


def measure(plan: Plan, predictor: Predictor, test: Sample) -> dict[str, float]:
    """Measure the costs and the learning curve of a predictor that was trained on clean rows."""
    test = test.take(np.arange(min(len(test), ROWS_MEASURED)))
    costs = {
        "parameters": np.nan,
        "flops": np.nan,
        **predictor.costs(),
        "latency": _fastest(lambda: predictor.outputs(test.values[:1])),
        "latency_in_bulk": _fastest(lambda: predictor.outputs(test.values)) / len(test),
    }
    if "rows_read" in costs:
        cells = 1 + sum(column.is_read for column in test.schema.columns)
        costs["bytes_read"] = costs.pop("rows_read") * cells * _BYTES_PER_CELL
    curve: dict[str, float] = {}
    constraints = predictor.knowledge.constraints
    limits = constraints.limits(test.values)
    for step, outputs in predictor.learning_curve(test.values):
        outputs = outputs if limits is None else constraints.restrict(outputs, limits)
        # A user's metric may be undefined for a network that has learned nothing yet.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, ArithmeticError):
            scores = plan.scores(test, outputs).items()
            curve |= {f"{CURVE}{step}:{name}": score for name, score in scores}
    return named_as_costs(costs) | curve


def named_as_costs(costs: Mapping[str, float]) -> dict[str, float]:
    return {COST + name: value for name, value in costs.items()}


def _fastest(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=2))


def summary(runs: Measurements) -> dict[str, Any]:
    """One method's mean costs, and under "curves" each metric's mean after each step."""
    table = pd.DataFrame(list(runs.values()))
    means = table[[name for name in table if name.startswith(COST)]].mean().dropna()
    points: dict[str, dict[int, pd.Series]] = {}
    for name in (name for name in table if name.startswith(CURVE)):
        _, step, metric = name.split(":", 2)
        points.setdefault(metric, {})[int(step)] = table[name]
    # A run that has stopped keeps its last score.
    curves = {
        metric: pd.DataFrame(by_step).sort_index(axis=1).ffill(axis=1).mean().dropna()
        for metric, by_step in points.items()
    }
    return {name.removeprefix(COST): mean for name, mean in means.items()} | {
        "curves": {metric: list(map(list, curve.items())) for metric, curve in curves.items()}
    }
