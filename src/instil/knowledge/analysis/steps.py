"""Moves a column up through its range, to see whether answers follow a stated direction."""

from collections.abc import Callable, Sequence

import numpy as np

from instil.data.schema import Kind, Schema
from instil.knowledge.circuit.graph import Direction

MOST_ROWS, MOST_STEPS = 200, 10
_ROUNDING = 1e-9


def steps_along(
    answer: Callable[[np.ndarray], np.ndarray],
    direction: Direction,
    schema: Schema,
    values: np.ndarray,
    also_at: Sequence[float] = (),
) -> np.ndarray:
    """Return `[steps, rows]`: 1 where a prediction moves as stated, -1 where against, or 0.

    `answer` gives probabilities `[rows, classes]` or numbers `[rows, 1]`, for coded cells.
    """
    cells = values[:, direction.column]
    is_coded = schema.columns[direction.column].kind is Kind.CATEGORY
    known = np.unique(cells[cells >= 0 if is_coded else ~np.isnan(cells)])
    rows = values[:: 1 + len(values) // MOST_ROWS]
    if len(known) < 2:
        return np.zeros((0, len(rows)))
    grid = np.union1d(
        np.quantile(known, np.linspace(0, 1, MOST_STEPS + 1), method="nearest"), also_at
    )
    moved = np.tile(rows, (len(grid), 1))
    moved[:, direction.column] = np.repeat(grid, len(rows))
    answers = answer(moved)[:, direction.label].reshape(len(grid), -1)
    steps = np.nan_to_num(np.diff(answers, axis=0)) * direction.sign
    return np.sign(steps) * (
        np.abs(steps) > _ROUNDING * np.nan_to_num(np.abs(answers[1:])).clip(1e-3)
    )
