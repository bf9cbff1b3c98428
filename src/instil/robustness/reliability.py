"""The points of a calibration curve. The bins are too large to reveal any single row."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

_PREFIX = "reliability:"
_BINS, _LEAST_ROWS = 10, 10
_FIELDS = ("rows", "predicted", "observed")


def binned(true: np.ndarray, probabilities: np.ndarray, positive: int | None) -> dict[str, float]:
    """Bin one run's test rows by their probability of `positive`, or of the predicted class."""
    claimed = probabilities.argmax(axis=1) if positive is None else positive
    chances, hits = probabilities[np.arange(len(true)), claimed], true == claimed
    count = min(_BINS, len(true) // _LEAST_ROWS)
    # Shuffle first. Otherwise, in a table sorted by class, rows with equal probabilities would fall
    # into bins by class.
    order = np.random.default_rng(0).permutation(len(true))
    order = order[np.argsort(chances[order], kind="stable")]
    return {
        f"{_PREFIX}{place}:{field}": float(value)
        for place, rows in enumerate(np.array_split(order, count) if count else ())
        for field, value in zip(
            _FIELDS, (len(rows), chances[rows].mean(), hits[rows].mean()), strict=True
        )
    }


def pooled(runs: Iterable[Mapping[str, float]]) -> list[list[float]]:
    """The [predicted, observed] points of one method, over all its runs that have bins."""
    by_run = [
        [
            [run[f"{_PREFIX}{place}:{field}"] for field in _FIELDS]
            for place in range(_BINS)
            if f"{_PREFIX}{place}:rows" in run
        ]
        for run in runs
    ]
    bins = pd.DataFrame([each for run in by_run for each in run], columns=_FIELDS)
    if bins.empty:
        return []
    bins = bins.sort_values("predicted", kind="stable", ignore_index=True)
    sums = bins[["predicted", "observed"]].mul(bins["rows"], axis=0).assign(rows=bins["rows"])
    sums = sums.groupby(bins.index * max(map(len, by_run)) // len(bins)).sum()
    return sums[["predicted", "observed"]].div(sums["rows"], axis=0).to_numpy().tolist()
