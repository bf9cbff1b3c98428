"""Where training left each threshold, in raw units."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from instil.knowledge.analysis.cut_points import roundest
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import Op
from instil.knowledge.knowledge import Knowledge

_MOST_CELLS = 20_000_000
_PRECISION = 0.02
"""In standard deviations. A smaller move is none."""


class Move(NamedTuple):
    """`left > right` is now `left > right + by`."""

    left: int
    right: int
    by: float
    rows: np.ndarray
    """Those that change sides."""
    parts_nothing: bool
    now: float | None = None
    """The one side that is a constant, if there is one."""

    def literal(self, builder: Builder) -> int:
        sides = [self.left, self.right]
        if self.now is None:
            sides[1] = builder.arithmetic(Op.SUM, [self.right, builder.constant(self.by)])
        else:
            sides[builder.value_of(self.right) is not None] = builder.constant(self.now)
        return builder.compare(">", sides[0], sides[1])


def shifted_thresholds(
    shifts: Mapping[int, float], knowledge: Knowledge, values: np.ndarray
) -> dict[int, Move]:
    """By node, each comparison that now parts these rows in another way than it was written to."""
    if not shifts:
        return {}
    circuit, exact, calibration = knowledge.circuit, knowledge.exact, knowledge.calibration
    stride = 1 + len(values) * len(circuit.nodes) // _MOST_CELLS
    evaluation = exact.evaluate(values[::stride])
    moves = {}
    for index, shift in shifts.items():
        if abs(shift) < _PRECISION:
            continue
        place, sides = circuit.comparisons[index], circuit.nodes[index].numbers
        spread, (left, right) = calibration.spread[place], exact.numbers_of(evaluation, sides)
        by = calibration.boundary[place] + shift * spread
        is_constant = [circuit.nodes[side].op is Op.CONSTANT for side in sides]
        # Each case is a test `cells > was`, if need be of the negated cells.
        cells, was = (left, right[0]) if is_constant[1] else (left - right, 0.0)
        cells, was = (-right, -left[0]) if is_constant[0] else (cells, was)
        if ((cells > was) == (cells > was + by)).all():
            continue
        low = cells[cells <= was + by].max(initial=was + by - spread)
        high = cells[cells > was + by].min(initial=was + by + spread)
        if not calibration.discrete[place]:
            low = min(low, was + by - _PRECISION * spread)
            high = max(high, was + by + _PRECISION * spread)
        now = float(roundest(np.array([low]), np.array([high]))[0])
        if now != was:
            sign = -1 if is_constant[0] else 1
            constant = sign * now + 0.0 if any(is_constant) else None
            rows = stride * np.flatnonzero((cells > was) != (cells > now))
            parts_nothing = not ((cells > now).any() and (cells <= now).any())
            moves[index] = Move(sides[0], sides[1], now - was, rows, parts_nothing, constant)
    return moves
