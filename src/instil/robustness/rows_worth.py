"""How many labelled rows the rules replace, from learning curves with and without the rules."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from instil.robustness.degradations import Drop
from instil.robustness.grids import grids
from instil.robustness.inference import SIGNIFICANCE, estimate_mean
from instil.robustness.metrics import Metric
from instil.robustness.runs import BASELINE, baseline_of

COLUMNS = ["method", "rows", "rows_without", "rows_without_low", "rows_without_high", "dataset"]
_FEW_ROWS = 80
"""With fewer training rows, sampling noise tends to hide the effect of the rules."""


Counted = Iterable[Sequence[float]]
"""Pairs of a level of `drop` and the rows that it left."""


def rows_left(training_rows: int, level: float, counted: Counted = ()) -> int:
    """The rows that `drop` leaves.

    Older study folders did not count them, so they are estimated.
    """
    known = (int(rows) for at, rows in counted if math.isclose(at, level))
    return next(known, max(1, round(training_rows * (1 - level))))


def reported_size(sizes: Iterable[int]) -> int:
    """The training size for the verdict: the smallest of 80 rows or more, or else the largest.

    It ignores the scores, since the size at which the rules look best would flatter them.

    >>> reported_size([67, 167, 333]), reported_size([5, 10])
    (167, 10)
    """
    return min(sizes, key=lambda rows: (rows < _FEW_ROWS, abs(rows - _FEW_ROWS)))


def rows_worth(
    runs: pd.DataFrame,
    metric: Metric,
    training_rows: int,
    test_to_train: float,
    counted: Counted = (),
) -> pd.DataFrame | None:
    """A row for each method that has a twin, and each training size. None if there is none.

    0 stands for fewer rows than any that were tried, and infinity for more than there are.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for grid in (each for each in grids(runs, metric) if each.degradation == Drop.name):
            left = [rows_left(training_rows, level, counted) for level in (0, *grid.levels)]
            sizes, kept = np.unique(left, return_index=True)
            curves = metric.sign * np.concatenate([grid.clean[:, None], grid.degraded], 1)[:, kept]
            for own, method in enumerate(grid.methods):
                if (name := baseline_of(method, grid.methods)) == BASELINE:
                    continue
                twin = grid.methods.index(name)
                if len(sizes) > 1 and (paired := grid.finished[own] & grid.finished[twin]).any():
                    for size, scores in zip(sizes, curves[own][:, paired], strict=True):
                        found = _match(size, scores, sizes, curves[twin][:, paired], test_to_train)
                        yield method, size, *found, grid.dataset

    table = pd.DataFrame(rows(), columns=COLUMNS)
    return None if table.empty else table


def _match(
    size: int, scores: np.ndarray, sizes: np.ndarray, twin: np.ndarray, test_to_train: float
) -> tuple[float, float, float]:
    """The size at which the twin's curve `[sizes, repeats]` reaches `scores`, with its bounds.

    The bounds are the nearest sizes at which a paired test tells the two apart. Unlike a standard
    error, that stays valid where the curve is nearly flat.
    """
    # The curves are too noisy for more than two significant digits.
    steps = (np.arange(10, 100) * 10.0**power for power in range(-1, len(str(sizes[-1]))))
    tried = np.union1d(np.concatenate(list(steps)).round().clip(sizes[0], sizes[-1]), sizes)
    between = np.array([np.interp(np.log(tried), np.log(sizes), each) for each in twin.T]).T
    # Equal scores, summed in another order, must not count as a difference.
    gaps = np.where(np.isclose(scores, between, rtol=1e-12, atol=0), 0, scores - between)
    leads = [estimate_mean(each, test_to_train) for each in gaps]
    lead = np.array([each.value for each in leads])
    is_clear = np.array([each.p_value < SIGNIFICANCE for each in leads])
    if lead[tried == size] > 0:
        match = tried[(tried > size) & (lead <= 0)].min(initial=math.inf)
    else:
        match = tried[(tried <= size) & (lead >= 0)].max(initial=0)
    low = tried[is_clear & (lead > 0) & (tried <= match)].max(initial=0)
    high = tried[is_clear & (lead < 0) & (tried >= match)].min(initial=math.inf)
    return match, low, high
