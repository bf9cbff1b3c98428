"""Coded cells to a network's inputs. Everything here is fitted on training rows alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.data.schema import Kind, Schema

MAX_CATEGORIES = 256
"""Inputs per text column. Rarer categories, like unseen ones, set none of them."""

_FENCE = 5
_LARGEST = 1e9
"""Keeps a network's sums finite, however far out a cell is."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Standardised numbers, then a flag for each number that may be missing, then one-hot flags.

    The width depends on the schema alone, so networks for different rows share one shape.
    """

    numeric: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    """The input for a missing number."""
    flagged: np.ndarray
    """The columns that have a missing-cell flag."""
    flag_seen: np.ndarray
    coded: np.ndarray
    """The column of each one-hot input."""
    codes: np.ndarray
    """The category that each stands for, or NaN for one that training did not see."""
    lowest: np.ndarray
    highest: np.ndarray
    """Numbers are clipped to the range from `lowest` to `highest`."""

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray, robust: bool = True) -> "Encoder":
        inputs = [(i, column) for i, column in enumerate(schema.columns) if column.is_input]
        numeric = np.array([i for i, c in inputs if c.kind is not Kind.CATEGORY], dtype=int)
        flagged = np.array([i for i in numeric if schema.columns[i].has_missing], dtype=int)
        numbers = values[:, numeric]
        lowest, highest = np.outer([-np.inf, np.inf], np.ones(len(numeric)))
        if robust and schema.scaled:
            for place, cells in enumerate(numbers.T):
                cells[:], lowest[place], highest[place] = without_outliers(cells)
        centre, scale = mean_and_spread(numbers)
        fill = np.zeros_like(centre)
        if schema.scaled:
            # A column that was constant in training taught nothing, so it stays at zero.
            scale[scale == 0] = np.inf
        else:
            centre, scale, fill = fill, np.ones_like(scale), centre
        texts = [(i, len(c.categories)) for i, c in inputs if c.kind is Kind.CATEGORY]
        codes = [_commonest(values[:, index], categories) for index, categories in texts]
        coded = np.repeat(np.array([i for i, _ in texts], dtype=int), [len(c) for c in codes])
        flag_seen = np.isnan(values[:, flagged]).any(axis=0)
        codes_in_order = np.concatenate([[], *codes])
        return cls(
            numeric, centre, scale, fill, flagged, flag_seen, coded, codes_in_order, lowest, highest
        )

    @property
    def sources(self) -> np.ndarray:
        """The column that each input comes from."""
        return np.concatenate([self.numeric, self.flagged, self.coded])

    @property
    def width(self) -> int:
        return len(self.sources)

    def parts(self, values: Any, xp: Any = np) -> tuple[Any, Any]:
        """Return the inputs as float32 numbers and Boolean flags, which use less memory.

        `xp` is NumPy, or torch for an export.
        """
        own, cells = xp.asarray, values.T
        numbers, lowest, highest = cells[own(self.numeric)].T, own(self.lowest), own(self.highest)
        numbers = xp.where(numbers < lowest, lowest, xp.where(numbers > highest, highest, numbers))
        scaled = (numbers - own(self.centre)) / own(self.scale)
        numbers = xp.where(xp.isnan(scaled), own(self.fill), scaled).clip(-_LARGEST, _LARGEST)
        flags = [xp.isnan(cells[own(self.flagged)]) & own(self.flag_seen[:, None])]
        for column in dict.fromkeys(self.coded.tolist()):
            flags.append(own(self.codes[self.coded == column, None]) == cells[column])
        return own(numbers, dtype=xp.float32), xp.concatenate(flags, axis=0).T

    def transform(self, values: Any, xp: Any = np) -> Any:
        """Return the inputs as float32 `[rows, width]`."""
        numbers, flags = self.parts(values, xp)
        return xp.concatenate([numbers, xp.asarray(flags, dtype=xp.float32)], axis=1)


def without_outliers(cells: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The cells with NaN for each outlier, and the range of the rest with a margin on each side.

    The width is that of the middle 80% of the distinct values, so a code such as -999 counts once
    however often it occurs. An outlier lies more than five widths beyond them.

    >>> without_outliers(np.array([-999, -999, 36, 37, 38, 39.0]))
    (array([nan, nan, 36., 37., 38., 39.]), 35.5, 41.0)
    """
    distinct = np.unique(cells[~np.isnan(cells)])
    if len(distinct) < 2:
        return cells, -np.inf, np.inf
    tail = max(len(distinct) > 2, len(distinct) // 10)
    low, high = distinct[int(tail)], distinct[-1 - tail]
    width = max(high - low, np.diff(distinct).min())
    too_low, too_high = cells < low - _FENCE * width, cells > high + _FENCE * width
    kept = np.where(too_low | too_high, np.nan, cells)
    # Outliers are clipped to the margin in training too, so a wide one would distort the fit.
    below, above = (width / 4 if side.any() else width for side in (too_low, too_high))
    return kept, float(np.nanmin(kept) - below), float(np.nanmax(kept) + above)


def mean_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation over its known cells; 0 if there is none."""
    known = ~np.isnan(values)
    count = np.maximum(known.sum(axis=0), 1)
    mean = np.sum(values, axis=0, where=known) / count
    spread = np.sqrt(np.sum((values - mean) ** 2, axis=0, where=known) / count)
    # Summing leaves a constant column a spread of rounding error.
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 0.0)


def _commonest(cells: np.ndarray, categories: int) -> np.ndarray:
    counts = np.bincount(cells[cells >= 0].astype(int), minlength=categories)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    return np.where(counts[kept] > 0, kept, np.nan)
