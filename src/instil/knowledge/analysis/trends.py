"""Tests whether the labels follow the stated directions, adjusting for the other columns."""

from itertools import combinations

import numpy as np
import pandas as pd

from instil.data.encoding import mean_and_spread, without_outliers
from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.knowledge.circuit.graph import Direction
from instil.knowledge.knowledge import Knowledge

CONTRADICTED = "contradicted"
_COLUMNS = ["line", "direction", "effect", "effect_low", "effect_high", "finding"]
_TAIL = 0.025
_MOST_ROWS, _LEAST_ROWS = 10_000, 20
_MOST_INPUTS, _MOST_BENDS, _MOST_PAIRED = 200, 40, 12
_ROWS_PER_INPUT, _ROWS_PER_BEND = 2, 10
_ROUNDING = 1e-6


def trends(knowledge: Knowledge, sample: Sample) -> pd.DataFrame:
    """A row for each direction, as in `Check.directions`."""
    directions, rows = knowledge.circuit.directions, []
    if not directions:
        return pd.DataFrame(columns=_COLUMNS)
    # SciPy is slow to import, and the rest of a check does without it.
    from scipy.special import stdtrit

    known = np.random.default_rng(0).permutation(np.flatnonzero(sample.labelled))
    sample = sample.take(known[:_MOST_ROWS])
    inputs = knowledge.encoder.transform(sample.values)
    for each in directions:
        cells = _cells(sample, each)
        outcome = sample.labels if sample.target.is_numeric else sample.labels == each.label
        filled = ~np.isnan(cells)
        others = inputs[filled][:, knowledge.encoder.sources != each.column]
        effect, error, freedom = _effect(cells[filled], outcome[filled].astype(float), others)
        half = -stdtrit(freedom, _TAIL) * error
        # The directions share the chance of a false alarm.
        is_clear = abs(effect) > -stdtrit(freedom, _TAIL / len(directions)) * error
        finding = "supported" if effect * each.sign > 0 else CONTRADICTED
        stated, finding = each.declaration, finding if is_clear else "unclear"
        rows.append((stated.line, str(stated), effect, effect - half, effect + half, finding))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _cells(sample: Sample, direction: Direction) -> np.ndarray:
    column, cells = sample.schema.columns[direction.column], sample.values[:, direction.column]
    if column.kind is not Kind.CATEGORY:
        return without_outliers(cells)[0]
    ranks = cells if column.is_ordered else np.isin(cells, column.codes_meaning(True) or [])
    return np.where(cells >= 0, ranks, np.nan)


def _effect(cells: np.ndarray, outcome: np.ndarray, others: np.ndarray) -> tuple[float, float, int]:
    """The least-squares slope per standard deviation, its error and its degrees of freedom."""
    rows, unknown = len(cells), (np.nan, np.nan, 1)
    if rows < _LEAST_ROWS or not (np.ptp(cells) and np.ptp(outcome)):
        return unknown
    unit, others = outcome.std(), _standard(others.astype(float))
    pair = np.column_stack([(each - each.mean()) / each.std() for each in (cells, outcome)])
    cells, outcome = pair.T
    others = others[:, np.argsort(-np.abs(pair.T @ others).max(axis=0))[:_MOST_INPUTS]]
    basis = _basis(others)
    if basis.shape[1] * _ROWS_PER_INPUT > rows:
        return unknown
    # A curve that both the column and the labels follow would pass for an effect.
    bends = _standard(_beyond(basis, _standard(_bends(others), _ROUNDING)), _ROUNDING)
    chosen = np.argsort(-np.abs(cells @ bends))[: min(_MOST_BENDS, rows // _ROWS_PER_BEND)]
    basis = np.hstack([basis, _basis(bends[:, chosen])])
    cells, outcome = _beyond(basis, cells), _beyond(basis, outcome)
    if (spread := cells @ cells) < _ROUNDING * rows:
        return unknown
    slope, freedom = cells @ outcome / spread, rows - basis.shape[1] - 2
    misses = outcome - slope * cells
    leverage = 1 / rows + (basis**2).sum(axis=1) + cells**2 / spread
    # Take the larger of the robust (HC3) and the classical variance estimate.
    uneven = np.sum((cells * misses / (1 - leverage).clip(_ROUNDING)) ** 2) / spread**2
    even = misses @ misses / freedom / spread
    return unit * slope, unit * max(np.sqrt(max(uneven, even)), _ROUNDING), freedom


def _bends(inputs: np.ndarray) -> np.ndarray:
    """Squares, hinges at the quartiles, and the products of the first inputs."""
    numbers = inputs[:, ((inputs > inputs.min(axis=0)) & (inputs < inputs.max(axis=0))).any(axis=0)]
    hinges = [np.maximum(numbers, knot) for knot in np.quantile(numbers, [0.25, 0.5, 0.75], axis=0)]
    products = [one * other for one, other in combinations(inputs.T[:_MOST_PAIRED], 2)]
    return np.column_stack([numbers**2, *hinges, *products])


def _standard(columns: np.ndarray, least: float = 0) -> np.ndarray:
    """Standardise the columns, dropping those whose standard deviation is `least` or less."""
    mean, spread = mean_and_spread(columns)
    return (columns - mean)[:, spread > least] / spread[spread > least]


def _basis(columns: np.ndarray) -> np.ndarray:
    sizes, axes = np.linalg.eigh(columns.T @ columns)
    kept = sizes > _ROUNDING * len(columns)
    return columns @ (axes[:, kept] / np.sqrt(sizes[kept]))


def _beyond(basis: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return columns - basis @ (basis.T @ columns)
