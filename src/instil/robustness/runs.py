"""The table of runs: its columns, and the checks that make anyone's table safe to score."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from instil.data.cells import as_numbers, as_text
from instil.errors import InstilError, listed, suggest
from instil.robustness.metrics import Metric

BASELINE = "plain"
"""The method that the others are compared with, unless they have a twin."""

TWIN = "-no-rules"
"""Ends the name of a method's twin: the same model without the rules."""

CLEAN = "none"
"""The degradation of runs on clean data."""

RUN_KEY = ["dataset", "degradation", "level", "method", "repeat"]
RUN_COLUMNS = [*RUN_KEY, "magnitude"]
"""A column per metric follows these."""

AGAINST = "against_directions"
"""The share of test rows that break a stated direction. It is the last column, if there is one."""


def baseline_of(method: str, methods: Collection[str]) -> str:
    """The method's twin if it has one, so that only the rules differ, and otherwise `plain`."""
    return method + TWIN if method + TWIN in methods else BASELINE


def check_runs(frame: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """Check a table of runs, and return a copy with its columns typed and in the usual order.

    A run whose metric is empty or infinite has failed. It stays, with NaN.
    """
    runs = frame.rename(columns=lambda name: str(name).strip()).reset_index(drop=True)
    _check_columns(runs, metric)
    for name in ("dataset", "degradation", "method"):
        runs[name] = as_text(runs[name])
    diverged = np.isinf(pd.to_numeric(runs[metric.name], errors="coerce").astype(float))
    runs[metric.name] = runs[metric.name].mask(diverged)
    for name in ("level", "repeat", "magnitude", metric.name):
        runs[name] = as_numbers(name, runs[name])
    _check_cells(runs)
    runs["repeat"] = runs["repeat"].astype(int)
    _check_unique(runs)
    for dataset, its_runs in runs.groupby("dataset", sort=False):
        _check_design(dataset, its_runs)
    return runs[RUN_COLUMNS + _metric_columns(runs)]


def _metric_columns(runs: pd.DataFrame) -> list[str]:
    return [name for name in runs.columns if name not in RUN_COLUMNS]


def _check_columns(runs: pd.DataFrame, metric: Metric) -> None:
    if runs.columns.has_duplicates:
        twice = listed(runs.columns[runs.columns.duplicated()].unique())
        raise InstilError(f"The runs have more than one column named {twice}. Keep one.")
    if absent := [name for name in RUN_COLUMNS if name not in runs.columns]:
        raise InstilError(
            f"The runs lack the column {listed(absent)}; they have {listed(runs.columns)}. "
            f"A table of runs needs {', '.join(RUN_COLUMNS)} (which may be empty), and a column "
            "per metric."
        )
    if metric.name not in (metrics := _metric_columns(runs)):
        raise InstilError(
            f"The runs have no column for the metric {metric.name!r}. "
            f"{suggest(metric.name, metrics) or 'Add it.'}"
        )
    if runs.empty:
        raise InstilError("The table of runs has no rows. Add one row per trained model.")


def _check_cells(runs: pd.DataFrame) -> None:
    faults = [(runs[name].isna(), f"has no {name}. Fill it in.") for name in RUN_KEY]
    faults += [
        (runs["repeat"] % 1 != 0, "has a fractional repeat. Number the repeats 0, 1, 2 and so on."),
        (runs["magnitude"] < 0, "has a negative magnitude. Correct it, or leave it empty."),
        (
            (runs["degradation"] == CLEAN) & (runs["level"] != 0),
            f"has the degradation {CLEAN!r} at a level other than 0. Name its degradation, or "
            "set its level to 0.",
        ),
    ]
    for faulty, complaint in faults:
        if faulty.any():
            raise InstilError(f"The run in row {faulty.idxmax() + 1} {complaint}")


def _check_unique(runs: pd.DataFrame) -> None:
    if (again := runs.duplicated(RUN_KEY)).any():
        row = again.idxmax()
        raise InstilError(
            f"Row {row + 1} duplicates an earlier run: {_describe(*runs.loc[row, RUN_KEY])}. "
            "Remove it, or give it a repeat of its own."
        )


def _check_design(dataset: str, runs: pd.DataFrame) -> None:
    methods, repeats = runs["method"].unique(), runs["repeat"].unique()
    if BASELINE not in methods:
        raise InstilError(
            f"The dataset {dataset!r} has no runs of the method {BASELINE!r}, which the others "
            f"are compared with; it has {listed(methods)}. Name your baseline {BASELINE!r}."
        )
    if CLEAN not in runs["degradation"].unique():
        raise InstilError(
            f"The dataset {dataset!r} has no clean runs. Add a run per method and repeat on "
            f"undegraded data, with the degradation {CLEAN!r} and the level 0."
        )
    for (degradation, level), group in runs.groupby(["degradation", "level"], sort=False):
        if len(group) < len(methods) * len(repeats):
            present = set(zip(group["method"], group["repeat"], strict=True))
            absent = next((m, r) for m in methods for r in repeats if (m, r) not in present)
            raise InstilError(
                f"The repeats are not paired: there is no run of "
                f"{_describe(dataset, degradation, level, *absent)}. Every method needs the same "
                "repeats at every level. Add the run, with an empty metric if it failed, or "
                "remove that repeat everywhere."
            )


def _describe(dataset: str, degradation: str, level: float, method: str, repeat: int) -> str:
    return f"{method!r} on {dataset!r} under {degradation!r} at level {level:g}, repeat {repeat}"
