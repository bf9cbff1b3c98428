"""Where training left each threshold, in raw units."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.knowledge.analysis.cut_points import roundest
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.fuzzy import FuzzyReading
from instil.knowledge.circuit.graph import Op
from instil.knowledge.circuit.logics import LOGICS
from instil.knowledge.knowledge import Knowledge

_MOST_CELLS = 20_000_000
_LEAST_SHARE_GAINED = 0.02
_PRECISION = 0.02
"""The least shift that counts, in standard deviations."""


class Move(NamedTuple):
    """`left > right` is now `left > right + by`."""

    left: int
    right: int
    by: float
    rows: np.ndarray
    """The rows that change sides."""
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
    """Return, by node, each comparison whose shifted threshold splits these rows differently."""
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


def fitted_shifts(knowledge: Knowledge, sample: Sample) -> dict[int, float]:
    """Find for each threshold, on its own, the shift that best fits the rules to the labels."""
    circuit, layout = knowledge.circuit, knowledge.fact_encoder.layout
    movable = [i for i in circuit.comparisons if circuit.nodes[i].trainable]
    if not (circuit.classes and movable and knowledge.classes):
        return {}
    sample = sample.take(np.arange(len(sample))[: _MOST_CELLS // (layout.width * len(movable))])
    reading = FuzzyReading(circuit, list(circuit.classes.values()), LOGICS["exact"])
    wanted, facts = sample.labels[:, None] == list(circuit.classes), knowledge.facts(sample.values)
    shifts = {}
    for index in movable:
        is_known = facts[:, layout.exact[index]] != 0
        known, right = facts[is_known], wanted[is_known]
        margins, misses = known[:, layout.margin[index]], []
        for truth in (-1, 1):
            known[:, layout.exact[index]] = truth
            misses.append((reading(known) != right).any(axis=1))
        # The rows that are gained if the test fails up to each margin, and holds beyond it.
        distinct, place = np.unique(margins, return_inverse=True)
        gains = np.cumsum(np.bincount(place, misses[1] * 1.0 - misses[0]))[:-1]
        if len(gains):
            written, best = (misses[1] * 1.0 - misses[0])[margins < 0].sum(), gains.argmax()
            if gains[best] - written > _LEAST_SHARE_GAINED * len(sample):
                shifts[index] = float(distinct[best : best + 2].mean())
    return shifts
