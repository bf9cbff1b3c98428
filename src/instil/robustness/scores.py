"""Turns runs into scores.

With π the metric, and Ψ and π averaged over repeats at each of n levels,

    robustness  ρ = (1/n) Σ Ψ · π(degraded) / π(clean)
    gain        R = ρ(method) / ρ(its baseline)

as in Rafanelli et al. 2024. These measure only how much of its clean score a method keeps, so
`difference` compares the metric itself.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from instil.errors import InstilError
from instil.robustness.grids import Grid, grids
from instil.robustness.inference import estimate_from_means, estimate_mean, holm
from instil.robustness.metrics import Metric
from instil.robustness.runs import BASELINE, baseline_of

SCORE_COLUMNS = [
    "dataset", "degradation", "method", "robustness", "gain", "gain_low", "gain_high",
    "clean", "mean", "difference", "difference_low", "difference_high", "p_value", "baseline",
]  # fmt: skip


def score(runs: pd.DataFrame, metric: Metric, test_to_train: float) -> pd.DataFrame:
    """A row per dataset, degradation and method, from runs that would pass `check_runs`.

    `test_to_train` is n_test/n_train where each repeat splits the table anew, and 0 on one fixed
    split. `p_value` is Holm-corrected over all the comparisons of a dataset. A failed run takes its
    whole repeat out of that method's row, so that no mean is biased toward the easier levels.
    """
    if not 0 <= test_to_train < math.inf:
        raise InstilError(
            f"The ratio of test rows to training rows is {test_to_train}. Use a positive number, "
            "such as 0.5 where a third is held out, or 0 for one fixed split."
        )
    rows = [row for grid in grids(runs, metric) for row in _rows(grid, metric, test_to_train)]
    scores = pd.DataFrame(rows, columns=SCORE_COLUMNS)
    scores["p_value"] = scores.groupby("dataset")["p_value"].transform(lambda p: holm(p.to_numpy()))
    return scores


def _rows(grid: Grid, metric: Metric, test_to_train: float) -> Iterator[tuple[object, ...]]:
    # [repeats, methods, (Ψ, clean, degraded), levels]: robustness is a function of their means.
    terms = np.stack(
        np.broadcast_arrays(grid.magnitudes, grid.clean[:, None], grid.degraded), axis=1
    ).transpose(3, 0, 1, 2)
    means = grid.degraded.mean(axis=1)
    baselines = [grid.methods.index(baseline_of(each, grid.methods)) for each in grid.methods]
    # Equal scores, summed in another order, must not count as a difference.
    are_equal = np.isclose(means, means[baselines], rtol=1e-12, atol=0)
    differences = np.where(are_equal, 0, means - means[baselines])
    for index, (method, own) in enumerate(zip(grid.methods, grid.finished, strict=True)):
        paired = own & grid.finished[baseline := baselines[index]]
        robustness = estimate_from_means(
            partial(_robustness, metric), terms[own, index], test_to_train
        )
        gain = estimate_from_means(
            partial(_gain, metric), terms[paired][:, [index, baseline]], test_to_train
        )
        difference = estimate_mean(differences[index, paired], test_to_train)
        yield (
            grid.dataset,
            grid.degradation,
            method,
            robustness.value,
            gain.value,
            *gain.interval,
            estimate_mean(grid.clean[index, own], test_to_train).value,
            estimate_mean(means[index, own], test_to_train).value,
            difference.value,
            *difference.interval,
            math.nan if method == BASELINE else difference.p_value,
            grid.methods[baseline],
        )


def _robustness(metric: Metric, terms: np.ndarray) -> np.ndarray:
    magnitudes, clean, degraded = np.moveaxis(terms, -2, 0)
    retained = _ratio(degraded, clean) if metric.higher_is_better else _ratio(clean, degraded)
    return (magnitudes * retained).mean(axis=-1)


def _gain(metric: Metric, terms: np.ndarray) -> np.ndarray:
    method, baseline = np.moveaxis(_robustness(metric, terms), -1, 0)
    return _ratio(method, baseline)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, or NaN unless `whole` is positive.

    With a negative R², it would reward getting worse.
    """
    return part / np.where(whole > 0, whole, np.nan)
