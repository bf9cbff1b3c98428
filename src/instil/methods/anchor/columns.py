"""A table's columns as features: slopes and flags, ramps, and interactions."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from instil.data.schema import Kind, Schema
from instil.methods.anchor.numerics import (
    Array,
    centre_and_scale,
    mean_and_spread,
    quantiles,
    squash,
)

LIMIT = 4.0
"""Standardised values are squashed to within this many standard deviations."""
MARGIN = 0.25
"""Values are clipped about this many standard deviations beyond the training range.

The range is rounded outward by up to as much, so that the model stores no row's extreme value.
"""
RAMPS_PER_COLUMN, MOST_RAMPS = 8, 192
MOST_FLAGS = 512
"""The commonest categories get a flag each: this many, or four a column if that is more."""
WAVES = 128
BANDWIDTHS = (1.0, 2.0)
"""The Fourier features' frequencies, in radians per standard deviation. Each is used equally."""
MOST_FACTORS = 14
"""This many of the most relevant inputs are multiplied in pairs."""


@dataclass(frozen=True, eq=False)
class Columns:
    numeric: np.ndarray
    """The columns that hold numbers, and are not constant."""
    centre: np.ndarray
    scale: np.ndarray
    bounds: np.ndarray
    """`[2, numbers]`: the limits to which values are clipped."""
    flagged: np.ndarray
    """The column of each flag."""
    codes: np.ndarray
    """The category that each flag stands for, or NaN for a missing cell."""
    ramped: np.ndarray
    """The input that each ramp reads."""
    knots: np.ndarray
    """`[2, ramps]`: where each ramp leaves 0 and reaches 1."""

    @classmethod
    def fit(
        cls, schema: Schema, values: np.ndarray, weights: np.ndarray, directed: Collection[int]
    ) -> "Columns":
        """Choose the features. An ordinal column gives its ranks, and flags unless `directed`."""
        numbers, flags, ramps = [], [], []
        for index in (i for i, column in enumerate(schema.columns) if column.is_input):
            cells = values[:, index]
            if 0 < (missing := np.isnan(cells)).sum() < len(cells):
                flags.append((index, np.nan, weights[missing].sum()))
            is_text = schema.columns[index].kind is Kind.CATEGORY and index not in directed
            if is_text:
                counts = np.bincount(cells[cells >= 0].astype(int), weights[cells >= 0])
                seen = np.flatnonzero(counts)
                flags += [(index, float(code), counts[code]) for code in seen if len(seen) > 1]
            is_ranked = not is_text or schema.columns[index].is_ordered
            if is_ranked and (found := centre_and_scale(cells, weights))[1]:
                numbers.append((index, *found))
        levels = np.linspace(0, 1, 1 + min(RAMPS_PER_COLUMN, MOST_RAMPS // max(len(numbers), 1)))
        for place, (index, middle, unit) in enumerate(numbers):
            knots = (quantiles(values[:, index], weights, levels) - middle) / unit
            knots = np.where(knots == knots[0], _outward(knots[0]), knots)
            knots = np.where(knots == knots[-1], _outward(knots[-1]), knots)
            if len(knots := np.unique(squash(knots, LIMIT))) > 2:
                ramps += [(place, *ends) for ends in pairwise(knots)]
        flags = sorted(flags, key=lambda flag: -flag[2])[: max(MOST_FLAGS, 4 * values.shape[1])]
        (numeric, centre, scale), (flagged, codes, _), (ramped, *ends) = (
            np.reshape(each, (-1, 3)).T.copy() for each in (numbers, flags, ramps)
        )
        numeric, flagged, ramped = (each.astype(int) for each in (numeric, flagged, ramped))
        known = [values[:, index][~np.isnan(values[:, index])] for index in numeric]
        bounds = np.array([[*map(np.min, known)], [*map(np.max, known)]])
        margins = np.array([[-MARGIN / 2], [MARGIN / 2]])
        bounds = centre + scale * (_outward((bounds - centre) / scale) + margins)
        return cls(numeric, centre, scale, bounds, flagged, codes, ramped, np.array(ends))

    @property
    def sources(self) -> np.ndarray:
        """The column of each of `inputs`."""
        return np.concatenate([self.numeric, self.flagged])

    def inputs(self, values: Array, xp: Any = np) -> Array:
        """Return `[rows, inputs]`: the standardised and squashed numbers, and then the flags."""
        own = xp.asarray
        numbers = xp.clip(values[:, own(self.numeric)], *map(own, self.bounds))
        numbers = (numbers - own(self.centre)) / own(self.scale)
        cells = values[:, own(self.flagged)]
        flags = (cells == own(self.codes)) | (xp.isnan(cells) & own(np.isnan(self.codes)))
        return xp.concatenate([squash(numbers, LIMIT, xp), own(flags, dtype=xp.float64)], axis=1)

    def ramps(self, inputs: Array, xp: Any = np) -> Array:
        start, end = map(xp.asarray, self.knots)
        return xp.clip((inputs[:, xp.asarray(self.ramped)] - start) / (end - start), 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Interactions:
    """Products of pairs of inputs, and a Gaussian kernel's random Fourier features."""

    means: np.ndarray
    pairs: np.ndarray
    """`[2, products]`."""
    frequencies: np.ndarray
    """`[inputs, waves]`."""
    phases: np.ndarray

    @classmethod
    def draw(
        cls,
        inputs: np.ndarray,
        weights: np.ndarray,
        relevance: np.ndarray,
        random: np.random.Generator,
    ) -> "Interactions":
        means, spreads = mean_and_spread(inputs, weights)
        factors = np.argsort(-relevance, kind="stable")[
            : min(MOST_FACTORS, np.count_nonzero(relevance))
        ]
        pairs = np.array([*combinations(factors, 2)], dtype=int).reshape(-1, 2).T.copy()
        metric = np.sqrt(relevance / max(relevance @ spreads**2, 1e-9))
        frequencies = random.normal(size=(len(metric), WAVES)) * np.resize(BANDWIDTHS, WAVES)
        return cls(
            means,
            pairs,
            frequencies * metric[:, None],
            random.uniform(0, 2 * np.pi, WAVES),
        )

    def products(self, inputs: Array, xp: Any = np) -> Array:
        centred, (left, right) = inputs - xp.asarray(self.means), map(xp.asarray, self.pairs)
        return centred[:, left] * centred[:, right]

    def waves(self, inputs: Array, xp: Any = np) -> Array:
        return xp.sin(inputs @ xp.asarray(self.frequencies) + xp.asarray(self.phases))


def _outward(z: Any) -> Any:
    return np.sign(z) * np.ceil(np.round(np.abs(z) / MARGIN, 6)) * MARGIN
