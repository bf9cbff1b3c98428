"""Rows as the rules see them: all that fuzzy readings need and training never changes."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np

from instil.knowledge.circuit import Circuit, Op
from instil.knowledge.exact import Evaluation, ExactReading
from instil.tables.encoding import mean_and_spread

RAMP_WIDTH = 0.5
"""How many standard deviations a continuous comparison takes to go from false to true."""

_CALIBRATION_ROWS = 4096
_MAX_MARGIN = 100.0
_LEAST_MARGIN = 1e-6
_MAX_STEPS = 1e6


class Layout:
    """Where facts stand in a row: exact truths (1, -1 or 0), then ramps, then margins.

    A ramp is a comparison's fuzzy truth. A margin is how far it is on the true side of its
    boundary, in standard deviations. An unknown one is far on the false side, so it moves no
    threshold.
    """

    def __init__(self, circuit: Circuit) -> None:
        truths, comparisons = len(circuit.truths), len(circuit.comparisons)
        self.exact = circuit.truths
        self.ramp = {node: truths + place for node, place in circuit.comparisons.items()}
        self.margin = {node: place + comparisons for node, place in self.ramp.items()}
        self.width = truths + 2 * comparisons


@dataclass(frozen=True, eq=False)
class Calibration:
    """The scale of each comparison, fitted on training rows. Each array is `[comparisons]`."""

    spread: np.ndarray
    boundary: np.ndarray
    """Where left - right changes the truth: half-way between two evenly spaced values, or 0."""
    discrete: np.ndarray
    """Whether all the columns that it reads are evenly spaced, which leaves no room for a ramp."""

    @classmethod
    def fit(cls, reading: ExactReading, values: np.ndarray) -> "Calibration":
        circuit = reading.circuit
        numbers = reading.evaluate(values[:: 1 + len(values) // _CALIBRATION_ROWS]).numbers

        @cache
        def describe(*operands: int) -> tuple[float, float, float]:
            cells = numbers[reading.places[operands[0]]]
            cells = cells - numbers[reading.places[operands[1]]] if operands[1:] else cells
            distinct = np.unique(cells[~np.isnan(cells)])
            spread = float(mean_and_spread(cells[:, None])[1][0])
            return spread or 1.0, even_spacing(distinct), distinct[0] if len(distinct) else 0.0

        discrete: dict[int, bool] = {}
        scales = []
        for index, node in enumerate(circuit.nodes):
            discrete[index] = all(discrete[child] for child in node.numbers)
            if node.op is Op.COLUMN:
                discrete[index] = describe(index)[1] > 0
            if index in circuit.comparisons:
                left, right = (circuit.nodes[child] for child in node.numbers)
                if right.op is Op.CONSTANT:
                    spread, step, anchor = describe(node.numbers[0])
                    anchor -= right.constants[0]
                elif left.op is Op.CONSTANT:
                    spread, step, anchor = describe(node.numbers[1])
                    anchor = left.constants[0] - anchor
                else:
                    spread, step, anchor = describe(*node.numbers)
                half_way = step and anchor + (np.floor(-anchor / step + 1e-6) + 0.5) * step
                scales.append((spread, half_way if node.op is Op.GREATER else 0, discrete[index]))
        spreads, boundaries, flags = np.array(scales, dtype=float).reshape(-1, 3).T
        return cls(spreads, boundaries, flags > 0)


class FactEncoder:
    def __init__(self, reading: ExactReading) -> None:
        self._reading = reading
        circuit = reading.circuit
        self.layout = Layout(circuit)
        nodes = [circuit.nodes[index] for index in circuit.comparisons]
        operands = [[reading.places[child] for child in node.numbers] for node in nodes]
        self._left, self._right = np.array(operands, dtype=int).reshape(-1, 2).T
        self._truths = np.array([reading.places[i] for i in circuit.comparisons], dtype=int)
        self._is_equality = np.array([node.op is Op.EQUAL for node in nodes], dtype=bool)[:, None]

    def encode(self, values: np.ndarray, calibration: Calibration) -> np.ndarray:
        """float32 `[rows, layout.width]`, all finite."""
        facts = np.empty((self.layout.width, len(values)), dtype=np.float32)
        for rows, evaluation in self._reading.blocks(values):
            np.concatenate(self._facts(evaluation, calibration), out=facts[:, rows])
        return facts.T

    def _facts(self, evaluation: Evaluation, calibration: Calibration) -> list[np.ndarray]:
        numbers, truths = evaluation
        exact = truths[self._truths]
        with np.errstate(all="ignore"):
            gap = numbers[self._left] - numbers[self._right] - calibration.boundary[:, None]
            distance = np.fmin(np.abs(gap / calibration.spread[:, None]), _MAX_MARGIN)
        # The sign is the exact truth's, so no rounding can move a row across the boundary.
        margin = np.maximum(distance, _LEAST_MARGIN) * np.where(exact > 0, 1, -1)
        ramp = margin / RAMP_WIDTH + np.where(self._is_equality, 1.0, 0.5)
        ramp = np.where(calibration.discrete[:, None], exact > 0, ramp.clip(0, 1))
        return [truths, ramp, margin]


def even_spacing(distinct: np.ndarray) -> float:
    """The widest step of a grid that holds these sorted values, or 0 if they are continuous.

    >>> even_spacing(np.array([1.5, 2.5, 4.0]))
    0.5
    """
    gaps = np.diff(distinct)
    if (distinct == np.round(distinct)).all() and np.abs(distinct).max(initial=0) < 2**53:
        return float(np.gcd.reduce(gaps.astype(np.int64))) or 1.0
    # Subtraction leaves near-equal values, which are one point of the grid.
    gaps = gaps[gaps > 1e-12 * np.abs(distinct).max()]
    if not len(gaps):
        return 1.0
    step = gaps.min()
    while gaps.sum() / step < _MAX_STEPS:
        counts = gaps / step
        uneven = counts[np.abs(counts - np.round(counts)) > 1e-6]
        if not len(uneven):
            return float(gaps.sum() / np.round(counts).sum())
        step /= max(2, Fraction(uneven.min()).limit_denominator(1000).denominator)
    return 0.0
