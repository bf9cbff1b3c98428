"""Coded cells to a network's inputs. Everything here is fitted on training rows alone."""

from dataclasses import dataclass

import numpy as np

from instil.tables.schema import Kind, Schema

MAX_CATEGORIES = 256
"""Inputs per text column. Rarer categories, like unseen ones, set none of them."""

_MAX_DEVIATIONS = 1e4


@dataclass(frozen=True, eq=False)
class Encoder:
    """Standardised numbers, then a flag for each number that may be missing, then one-hot flags.

    The width depends on the schema alone, so networks for different rows share one shape.
    """

    numeric: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    flagged: np.ndarray
    """The columns that have a missing-cell flag."""
    flag_seen: np.ndarray
    categories: dict[int, np.ndarray]
    """For each text column, the code that each of its inputs stands for, or NaN for none."""

    @classmethod
    def fit(cls, schema: Schema, values: np.ndarray) -> "Encoder":
        inputs = [(i, column) for i, column in enumerate(schema.columns) if column.is_input]
        numeric = np.array([i for i, c in inputs if c.kind is not Kind.CATEGORY], dtype=int)
        flagged = np.array([i for i in numeric if schema.columns[i].has_missing], dtype=int)
        mean, scale = mean_and_spread(values[:, numeric])
        categories = {
            index: _commonest(values[:, index], len(column.categories))
            for index, column in inputs
            if column.kind is Kind.CATEGORY
        }
        # A column that was constant in training taught nothing, so it stays at zero.
        scale[scale == 0] = np.inf
        flag_seen = np.isnan(values[:, flagged]).any(axis=0)
        return cls(numeric, mean, scale, flagged, flag_seen, categories)

    @property
    def width(self) -> int:
        return len(self.numeric) + len(self.flagged) + sum(map(len, self.categories.values()))

    def parts(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs as float32 numbers and Boolean flags, which take a quarter of the memory."""
        scaled = np.nan_to_num((values[:, self.numeric] - self.mean) / self.scale)
        numbers = scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS).astype(np.float32, order="C")
        flags = [np.isnan(values[:, self.flagged]) & self.flag_seen]
        flags += [values[:, [index]] == codes for index, codes in self.categories.items()]
        return numbers, np.ascontiguousarray(np.concatenate(flags, axis=1))

    def transform(self, values: np.ndarray) -> np.ndarray:
        """float32 `[rows, width]`."""
        return np.concatenate(self.parts(values), axis=1, dtype=np.float32)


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
