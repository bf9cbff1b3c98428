"""Soft readings of a rule circuit, in operations that NumPy and torch share.

- *Blurred*: the chance that a formula holds if its cells and thresholds are a little off.
- *Graded*: how nearly it holds, where a conjunction is the mean of its literals.
- *Linear*: how far a row lies in the directions that its comparisons point in.

Each is held less one half, so that negation is a change of sign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.graph import GATES, Op, literal_of
from instil.methods.anchor.numerics import Array, centre_and_scale, quantiles, sigmoid, squash

STEEPNESS = 2.0
"""A blurred comparison's logit, for the median row on either side of its threshold."""
REDRAWN = 0.15
"""The chance that any other test is redrawn at its base rate."""
LIMIT = 3.0
"""The most standard deviations that one comparison adds to the linear reading."""


@dataclass(frozen=True, eq=False)
class SoftReading:
    literals: np.ndarray
    rates: np.ndarray
    """How often each atom holds, comparisons first. It stands in for a missing cell."""
    margins: np.ndarray
    """`[5, comparisons]`: the `_landmarks` of each comparison's left side less its right."""

    @classmethod
    def fit(
        cls, exact: ExactReading, literals: Sequence[int], values: np.ndarray, weights: np.ndarray
    ) -> "SoftReading":
        comparisons, tests, _ = _parts(exact, literals)
        evaluation = exact.evaluate(values)
        truths = exact.truths_of(evaluation, [*map(literal_of, comparisons + tests)])
        rates = ((truths > 0) @ weights + 1e-9) / ((truths != 0) @ weights + 2e-9)
        margins = [_landmarks(each, weights) for each in _margins(exact, evaluation, comparisons)]
        return cls(np.array(literals, dtype=int), rates, np.reshape(margins, (-1, 5)).T.copy())

    def read(self, exact: ExactReading, evaluation: Evaluation, xp: Any = np) -> Array:
        """`[4, rows, literals]`: exact, blurred, graded and linear truth."""
        own, literals, nodes = xp.asarray, self.literals.tolist(), exact.circuit.nodes
        comparisons, tests, gates = _parts(exact, literals)
        atoms = [*map(literal_of, comparisons + tests)]
        signs = own(exact.truths_of(evaluation, atoms, xp), dtype=xp.float64)
        rates, count = own(self.rates[:, None]), len(comparisons)
        crisp = xp.where(signs == 0, rates, (signs + 1) / 2)
        margin = _margins(exact, evaluation, comparisons, xp)
        centre, scale, boundary, above, below = own(self.margins[..., None])
        width = xp.where(margin > boundary, above, below)
        ramps = sigmoid(STEEPNESS * (margin - boundary) / width, xp)
        ramps = xp.where(xp.isnan(margin), crisp[:count], ramps)
        soft = xp.concatenate([ramps, (crisp + REDRAWN * (rates - crisp))[count:]]) - 0.5
        linear = [squash((margin - centre) / scale, LIMIT, xp), 2 * (crisp - rates)[count:]]

        # As in the exact reading, a whole layer of like gates is one operation.
        truths = xp.zeros((len(exact.circuit.truths), 3, signs.shape[1]), dtype=xp.float64)
        truths[own(exact.locate(atoms)[0])] = xp.stack([soft, soft, xp.concatenate(linear)], 1)

        def gather(literals: Sequence[int]) -> Array:
            places, signs = exact.locate(literals)
            return truths[own(places)] * own(signs[:, None, None].astype(float))

        for layer in exact.circuit.layers(gates):
            for group in layer:
                operands = zip(*(nodes[index].literals for index in group), strict=True)
                least = own(np.array([[sum(nodes[index].constants)] for index in group], float))
                stacked, is_directed = (
                    xp.stack([*map(gather, operands)]),
                    bool(exact.circuit.directions),
                )
                results = _gate(nodes[group[0]].op, stacked, least, is_directed, xp)
                truths[own(exact.locate([*map(literal_of, group)])[0])] = xp.stack(results, 1)
        fires = own(exact.truths_of(evaluation, literals, xp) > 0, dtype=xp.float64)
        found = gather(literals)
        return xp.stack([fires.T, found[:, 0].T + 0.5, found[:, 1].T + 0.5, found[:, 2].T])


def _parts(exact: ExactReading, literals: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
    """The comparisons, the other atoms and the gates that these literals are made of."""
    ops = {index: exact.circuit.nodes[index].op for index in exact.circuit.formula_nodes(literals)}
    return (
        [index for index, op in ops.items() if op is Op.GREATER],
        [index for index, op in ops.items() if op is not Op.GREATER and op not in GATES],
        [index for index, op in ops.items() if op in GATES],
    )


def _landmarks(margin: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The centre, the scale, the boundary, and the median distance above and below that."""
    centre, scale = centre_and_scale(margin, weights)
    scale = scale or abs(centre) or 1.0
    # Where rows sit on the threshold, the boundary is half-way to the next value.
    boundary = np.min(margin, where=margin > 0, initial=scale) / 2 * (margin == 0).any()
    sides = (np.where(side > 0, side, np.nan) for side in (margin - boundary, boundary - margin))
    above, below = (float(quantiles(side, weights, 0.5)) or scale for side in sides)
    return centre, scale, boundary, above, below


def _margins(exact: ExactReading, evaluation: Evaluation, nodes: list[int], xp: Any = np) -> Array:
    sides = [exact.circuit.nodes[index].numbers for index in nodes]
    left, right = (exact.numbers_of(evaluation, [s[side] for s in sides], xp) for side in (0, 1))
    return left - right


def _gate(op: Op, operands: Array, least: Array, is_directed: bool, xp: Any) -> list[Array]:
    """`[operands, gates, 3, rows]` to each reading's `[gates, rows]`."""
    if op is Op.IMPLIES:
        op, operands = Op.OR, xp.stack([-operands[0], operands[1]])
    blurred, graded, linear = (operands[:, :, reading] for reading in range(3))
    count = operands.shape[0]
    direction = xp.sum(linear, 0) / count**0.5
    if op is Op.AND:
        return [xp.prod(0.5 + blurred, 0) - 0.5, xp.mean(graded, 0), direction]
    if op is Op.OR:
        return [0.5 - xp.prod(0.5 - blurred, 0), xp.amax(graded, 0), direction]
    if op is Op.AT_LEAST:
        # The normal approximation to the number of literals that hold.
        excess = xp.sum(blurred + 0.5, 0) - least + 0.5
        # A spread that moves with the literals could outrun their count, against a direction.
        spread = (count / 8) ** 0.5 if is_directed else xp.sqrt(xp.sum(0.25 - blurred**2, 0) + 0.01)
        share = xp.clip(xp.sum(graded + 0.5, 0) / least, 0.0, 1.0)
        return [sigmoid(1.7 * excess / spread, xp) - 0.5, share - 0.5, direction]
    return [2 * blurred[0] * blurred[1], 2 * graded[0] * graded[1], 0 * direction]
