"""Samples and tables of runs whose right answers are known."""

import itertools

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.data.schema import Schema
from instil.data.target import ClassTarget
from instil.robustness.metrics import METRICS, Metric

ACCURACY = METRICS["accuracy"]
RMSE = Metric("rmse", lambda true, predicted: np.sqrt(np.mean((true - predicted) ** 2)), False)
LEVELS = {"drop": (0.5, 0.9), "flip": (0.1, 0.4)}


def sample_of(X, y):
    schema = Schema.infer(X)
    return Sample.of(X, y, schema, ClassTarget.of(y))


def runs_of(means, *, levels=LEVELS, repeats=10, spread=0.002, metric=ACCURACY, dataset="toy"):
    """Runs scattered around each method's mean: a number, or a function of degradation, level."""
    rng = np.random.default_rng(0)
    conditions = [("none", 0.0)] + [(name, level) for name in levels for level in levels[name]]
    rows = []
    for (name, level), method, repeat in itertools.product(conditions, means, range(repeats)):
        mean = means[method](name, level) if callable(means[method]) else means[method]
        rows.append((dataset, name, level, method, repeat, 10 * level, rng.normal(mean, spread)))
    columns = ["dataset", "degradation", "level", "method", "repeat", "magnitude", metric.name]
    return pd.DataFrame(rows, columns=columns)


def failing(runs, query):
    """The runs with the accuracy of those that match the query lost."""
    return runs.assign(accuracy=runs["accuracy"].mask(runs.eval(query)))
