"""A table of runs as arrays, in which paired runs line up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from instil.robustness.metrics import Metric
from instil.robustness.runs import BASELINE, CLEAN


@dataclass(frozen=True, eq=False)
class Grid:
    """The runs of one dataset under one degradation. A failed run is NaN."""

    dataset: str
    degradation: str
    methods: tuple[str, ...]
    """The baseline comes first."""
    levels: np.ndarray
    clean: np.ndarray
    """The metric, `[methods, repeats]`."""
    degraded: np.ndarray
    """The metric, `[methods, levels, repeats]`."""
    magnitudes: np.ndarray
    """`[levels, repeats]`."""

    @property
    def finished(self) -> np.ndarray:
        """Boolean `[methods, repeats]`: whether the clean run and every level gave a result."""
        return ~np.isnan(self.clean + self.degraded.sum(axis=1))


def grids(runs: pd.DataFrame, metric: Metric) -> Iterator[Grid]:
    """A grid per dataset and degradation. A dataset with no degraded runs gives a clean grid."""
    for dataset, its_runs in runs.groupby("dataset", sort=False):
        methods = tuple(sorted(its_runs["method"].unique(), key=lambda name: name != BASELINE))
        method = pd.Index(methods).get_indexer(its_runs["method"])
        repeats, repeat = np.unique(its_runs["repeat"], return_inverse=True)
        degradation, level = its_runs["degradation"].to_numpy(), its_runs["level"].to_numpy(float)
        cells = its_runs[[metric.name, "magnitude"]].to_numpy(float)

        arrays = {}
        for name in pd.unique(degradation):
            rows = degradation == name
            levels, position = np.unique(level[rows], return_inverse=True)
            filled = np.full((len(methods), len(levels), len(repeats), 2), np.nan)
            filled[method[rows], position, repeat[rows]] = cells[rows]
            arrays[name] = levels, filled[..., 0], filled[..., 1]

        clean = arrays[CLEAN][1][:, 0]
        for name, (levels, degraded, magnitudes) in arrays.items():
            if name != CLEAN or len(arrays) == 1:
                yield Grid(dataset, name, methods, levels, clean, degraded, _shared(magnitudes))


def _shared(magnitudes: np.ndarray) -> np.ndarray:
    """Average the magnitudes over the methods. A repeat that has none gets its level's mean."""
    by_repeat = _known_mean(magnitudes, axis=0)
    return np.where(np.isnan(by_repeat), _known_mean(by_repeat, axis=1)[:, None], by_repeat)


def _known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    known = (~np.isnan(values)).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(known, known, np.nan)
