"""Makes the rules' number follow the stated directions, whatever its formula.

The rules are read with every directed column at its median, and again along each such column.
Each step that agrees with its direction is kept, and the steps of all columns add up.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from instil.knowledge.circuit.trends import levels_of
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.numerics import Array, centre_and_scale, quantiles

QUANTILES, MOST_THRESHOLDS = 9, 8
BEYOND = (1.0, 3.0)
"""There are also knots this many standard deviations beyond the outer quantiles."""


@dataclass(frozen=True, eq=False)
class Slices:
    columns: np.ndarray
    """The column of each knot. A column's knots stand together, from the lowest up."""
    knots: np.ndarray
    centres: np.ndarray
    signs: np.ndarray

    @classmethod
    def fit(
        cls, knowledge: Knowledge, values: np.ndarray, weights: np.ndarray, use: bool
    ) -> "Slices":
        circuit, found = knowledge.circuit, []
        signs = {each.column: each.sign for each in circuit.directions}
        for column in signs.keys() & circuit.columns if use else ():
            centre, scale = centre_and_scale(values[:, column], weights)
            if (knots := levels_of(knowledge.schema, column)) is None:
                knots = quantiles(values[:, column], weights, np.linspace(0.02, 0.98, QUANTILES))
                # Rounded, so that no knot is a row's own cell.
                knots = np.round((knots - centre) / (scale := scale or 1.0) * 8) / 8
                knots = centre + scale * np.r_[knots[0] - BEYOND, knots, knots[-1] + BEYOND]
                sharp = np.add.outer(
                    circuit.thresholds(column)[:MOST_THRESHOLDS], scale * np.array([-1e-6, 0, 1e-6])
                )
                knots = np.unique(np.append(knots, sharp))
            found += [(column, knot, centre, signs[column]) for knot in knots]
        columns, *rest = np.reshape(found, (-1, 4)).T.copy()
        return cls(columns.astype(int), *rest)

    def copies(self, values: Array, xp: Any = np) -> Array:
        """Copy the rows, with monotone columns at their medians and then one at each knot."""
        fixed = np.full((1 + len(self.knots), 1, values.shape[1]), np.nan)
        fixed[:, 0, self.columns] = self.centres
        fixed[1 + np.arange(len(self.knots)), 0, self.columns] = self.knots
        cells = xp.where(xp.asarray(np.isnan(fixed)), values[None], xp.asarray(fixed))
        return cells.reshape(-1, values.shape[1])

    def joined(self, read: Array, values: Array, xp: Any = np) -> Array:
        """Interpolate `[copies, rows, outputs, readings]` at the rows' own values."""
        own = xp.asarray
        pairs = enumerate(pairwise(self.columns))
        low = np.array([at for at, (one, other) in pairs if one == other], dtype=int)
        start, end, centre = (
            own(each[:, None]) for each in (self.knots[low], self.knots[low + 1], self.centres[low])
        )
        cells = values.T[own(self.columns[low])]
        passed, usual = (
            xp.clip((each - start) / (end - start), 0.0, 1.0)
            for each in (xp.where(xp.isnan(cells), centre, cells), centre)
        )
        signs = own(self.signs[low, None, None, None])
        steps = signs * xp.clip(signs * (read[own(low + 2)] - read[own(low + 1)]), 0.0, None)
        return read[0] + xp.sum((passed - usual)[:, :, None, None] * steps, 0)
