"""Precomputes the facts: all that fuzzy evaluation needs of a row, which training never changes."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from instil.data.encoding import mean_and_spread, without_outliers
from instil.data.sample import Sample
from instil.knowledge.circuit.constraints import Constraints
from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.graph import Circuit, Op

RAMP_WIDTH = 0.5
"""How many standard deviations a continuous comparison takes to go from false to true."""

_CALIBRATION_ROWS = 4096
_FAR = 100.0
_LEAST_MARGIN = 1e-6
_MAX_STEPS = 1e6


class Layout:
    """Where facts stand in a row: exact truths (1, -1 or 0), ramps, margins, then the rest.

    A ramp is a comparison's fuzzy truth. A margin is how far it is on the true side of its
    boundary, in standard deviations. An unknown one is far on the false side, so it moves no
    threshold.
    """

    def __init__(self, circuit: Circuit) -> None:
        truths, comparisons = len(circuit.truths), len(circuit.comparisons)
        self.exact = circuit.truths
        self.ramp = {node: truths + place for node, place in circuit.comparisons.items()}
        self.margin = {node: place + comparisons for node, place in self.ramp.items()}
        limits = len(circuit.constraints[0].forbids) or 2 if circuit.constraints else 0
        sizes = truths + 2 * comparisons, len(circuit.values), len(circuit.concepts), limits
        ends = list(accumulate(sizes))
        self.values = slice(ends[0], ends[1])
        """The standardised number that each regression rule gives."""
        self.concepts = slice(ends[1], ends[2])
        """What the table says of each concept: 1, 0, or -1 for nothing."""
        self.limits = slice(ends[2], ends[3])
        """The constraints' limits, as `Constraints` gives them."""
        self.width = ends[3]


@dataclass(frozen=True, eq=False)
class Calibration:
    """The scale of each comparison, fitted on training rows: arrays of `[comparisons]`."""

    spread: np.ndarray
    boundary: np.ndarray
    """Where left - right changes the truth: half-way between two evenly spaced values, or 0."""
    discrete: np.ndarray
    """Whether all the columns that it reads are evenly spaced, which leaves no room for a ramp."""
    target: np.ndarray
    """In regression, the mean and the standard deviation of the labels: `[2]`."""

    @classmethod
    def fit(cls, reading: ExactReading, sample: Sample, robust: bool) -> "Calibration":
        circuit, values = reading.circuit, sample.values
        numbers = reading.evaluate(values[:: 1 + len(values) // _CALIBRATION_ROWS]).numbers

        @cache
        def describe(*operands: int) -> tuple[float, float, float]:
            cells = numbers[reading.places[operands[0]]]
            cells = cells - numbers[reading.places[operands[1]]] if operands[1:] else cells
            cells = without_outliers(cells)[0] if robust else cells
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
        (centre,), (scale,) = mean_and_spread(sample.labels[:, None])
        return cls(spreads, boundaries, flags > 0, np.array([centre, scale or 1.0]))


class FactEncoder:
    def __init__(self, reading: ExactReading, constraints: Constraints) -> None:
        self._reading = reading
        self._constraints = constraints
        circuit = reading.circuit
        self.layout = Layout(circuit)
        nodes = [circuit.nodes[index] for index in circuit.comparisons]
        operands = [[reading.places[child] for child in node.numbers] for node in nodes]
        self._left, self._right = np.array(operands, dtype=int).reshape(-1, 2).T.copy()
        self._truths = np.array([reading.places[i] for i in circuit.comparisons], dtype=int)
        self._ramp_at_boundary = np.array([[1 if n.op is Op.EQUAL else 0.5] for n in nodes])

    def encode(self, values: np.ndarray, calibration: Calibration) -> np.ndarray:
        """Return the facts as float32 `[rows, layout.width]`, with no NaN."""
        facts = np.empty((self.layout.width, len(values)), dtype=np.float32)
        concepts = list(self._reading.circuit.concepts)
        if concepts:
            told, values = values[:, concepts], values.copy()
            facts[self.layout.concepts] = np.nan_to_num(told, nan=-1).T
            values[:, concepts] = np.nan
        for rows, evaluation in self._reading.blocks(values):
            facts[: self.layout.values.stop, rows] = self.of(evaluation, calibration)
            if self._constraints.each:
                facts[self.layout.limits, rows] = _narrowed(
                    self._constraints.limits_for(values[rows]), self._reading.circuit
                )
        if concepts:
            # The network will predict the concepts, so only other missing cells leave a rule
            # unknown.
            others = [each for each in self._reading.circuit.columns if each not in concepts]
            exact = facts[: len(self.layout.exact)]
            exact[(exact == 0) & ~np.isnan(values[:, others]).any(axis=1)] = -1
        return facts.T

    def of(self, evaluation: Evaluation, calibration: Calibration, xp: Any = np) -> Any:
        """The facts up to `layout.values`, as `[facts, rows]`."""
        numbers, truths = evaluation
        own, parts = xp.asarray, [truths]
        with np.errstate(all="ignore"):
            if len(self._truths):
                holds = truths[own(self._truths)] > 0
                gap = numbers[own(self._left)] - numbers[own(self._right)]
                gap = (gap - own(calibration.boundary[:, None])) / own(calibration.spread[:, None])
                distance = xp.where(xp.isnan(gap), _FAR, xp.abs(gap)).clip(_LEAST_MARGIN, _FAR)
                # The sign is the exact truth's, so no rounding can move a row across the boundary.
                margin = xp.where(holds, distance, -distance)
                ramp = margin / own(
                    np.where(calibration.discrete, _LEAST_MARGIN / 2, RAMP_WIDTH)[:, None]
                )
                parts += [(ramp + own(self._ramp_at_boundary)).clip(0, 1), margin]
            if given := self._reading.circuit.values:
                centre, scale = calibration.target.tolist()
                scaled = (self._reading.numbers_of(evaluation, given, xp) - centre) / scale
                parts.append(xp.where(xp.isnan(scaled), 0.0, scaled).clip(-_FAR, _FAR))
        return xp.concatenate([own(part, dtype=xp.float32) for part in parts], axis=0)


def _narrowed(limits: np.ndarray, circuit: Circuit) -> np.ndarray:
    """Convert limits to float32, rounding bounds inward."""
    with np.errstate(over="ignore"):
        rounded = limits.astype(np.float32)
    if circuit.constraints[0].forbids:
        return rounded
    inward = np.array([[np.inf], [-np.inf]], dtype=np.float32)
    outside = np.stack([rounded[0] < limits[0], rounded[1] > limits[1]])
    return np.where(outside, np.nextafter(rounded, inward), rounded)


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
