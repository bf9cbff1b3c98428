"""Soft readings of a rule circuit, in operations that NumPy and torch share.

- *Blurred*: the chance that a formula holds if its cells and thresholds are a little off.
- *Graded*: how nearly it holds, where a conjunction is the mean of its literals.
- *Linear*: how far a row lies in the directions that its comparisons point in.

Each is stored minus one half, so that negation is a change of sign.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.graph import GATES, Op, literal_of
from instil.methods.anchor.numerics import Array, centre_and_scale, quantiles, sigmoid, squash

type Located = tuple[np.ndarray, np.ndarray]
"""Some literals' rows among the truths, and their signs."""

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
        plan, evaluation = _plan(exact, tuple(literals)), exact.evaluate(values)
        truths = evaluation.truths[plan.atoms[0]]
        rates = ((truths > 0) @ weights + 1e-9) / ((truths != 0) @ weights + 2e-9)
        margins = [_landmarks(each, weights) for each in plan.margins(evaluation)]
        return cls(np.array(literals, dtype=int), rates, np.reshape(margins, (-1, 5)).T.copy())

    def read(self, exact: ExactReading, evaluation: Evaluation, xp: Any = np) -> Array:
        """Return the exact, blurred, graded and linear truths, as `[4, rows, literals]`."""
        own, plan = xp.asarray, _plan(exact, tuple(self.literals.tolist()))

        def signed(truths: Array, located: Located, dtype: Any) -> Array:
            places, signs = located
            return truths[own(places)] * own(signs, dtype=dtype)

        signs = own(signed(evaluation.truths, plan.atoms, xp.int8), dtype=xp.float64)
        rates, count = own(self.rates[:, None]), plan.sides.shape[1]
        crisp = xp.where(signs == 0, rates, (signs + 1) / 2)
        margin = plan.margins(evaluation, xp)
        centre, scale, boundary, above, below = own(self.margins[..., None])
        width = xp.where(margin > boundary, above, below)
        ramps = sigmoid(STEEPNESS * (margin - boundary) / width, xp)
        ramps = xp.where(xp.isnan(margin), crisp[:count], ramps)
        soft = xp.concatenate([ramps, (crisp + REDRAWN * (rates - crisp))[count:]]) - 0.5
        linear = [squash((margin - centre) / scale, LIMIT, xp), 2 * (crisp - rates)[count:]]

        # As in the exact reading, a whole layer of like gates is one operation.
        truths = xp.zeros((len(exact.circuit.truths), 3, signs.shape[1]), dtype=xp.float64)
        truths[own(plan.atoms[0])] = xp.stack([soft, soft, xp.concatenate(linear)], 1)
        for op, places, operands, least in plan.gates:
            stacked = signed(truths, operands, xp.float64)
            results = _gate(op, stacked, own(least), bool(exact.circuit.directions), xp)
            truths[own(places)] = xp.stack(results, 1)
        fires = own(signed(evaluation.truths, plan.literals, xp.int8) > 0, dtype=xp.float64)
        found = signed(truths, (plan.literals[0], plan.literals[1][..., None]), xp.float64)
        return xp.stack([fires.T, found[:, 0].T + 0.5, found[:, 1].T + 0.5, found[:, 2].T])


class _Plan(NamedTuple):
    """Where a reading finds its operands, worked out once for a circuit."""

    atoms: Located
    sides: np.ndarray
    """`[2, comparisons]`: the rows of each one's left and right side among the numbers."""
    gates: list[tuple[Op, np.ndarray, Located, np.ndarray]]
    """For each group of like gates: their rows, their operands and their least counts."""
    literals: Located

    def margins(self, evaluation: Evaluation, xp: Any = np) -> Array:
        left, right = (evaluation.numbers[xp.asarray(side)] for side in self.sides)
        return left - right


@lru_cache(maxsize=32)
def _plan(exact: ExactReading, literals: tuple[int, ...]) -> _Plan:
    def located(literals: Sequence[int]) -> Located:
        places, signs = exact.locate(literals)
        return places, signs[:, None]

    nodes = exact.circuit.nodes
    ops = {index: nodes[index].op for index in exact.circuit.formula_nodes(literals)}
    comparisons = [index for index, op in ops.items() if op is Op.GREATER]
    tests = [index for index, op in ops.items() if op is not Op.GREATER and op not in GATES]
    sides = [[exact.places[nodes[index].numbers[side]] for index in comparisons] for side in (0, 1)]
    gates = []
    for layer in exact.circuit.layers([index for index, op in ops.items() if op in GATES]):
        for group in layer:
            places, signs = exact.locate([each for at in group for each in nodes[at].literals])
            places, signs = (each.reshape(len(group), -1).T for each in (places, signs))
            least = np.array([[sum(nodes[index].constants)] for index in group], float)
            own = exact.locate([*map(literal_of, group)])[0]
            gates.append((nodes[group[0]].op, own, (places, signs[..., None, None]), least))
    atoms = located([*map(literal_of, comparisons + tests)])
    return _Plan(atoms, np.array(sides, dtype=int), gates, located(literals))


def _landmarks(margin: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """Return a margin's centre, scale and boundary, and the median distance on each side."""
    centre, scale = centre_and_scale(margin, weights)
    scale = scale or abs(centre) or 1.0
    # Where rows sit on the threshold, the boundary is half-way to the next value.
    boundary = np.min(margin, where=margin > 0, initial=scale) / 2 * (margin == 0).any()
    sides = (np.where(side > 0, side, np.nan) for side in (margin - boundary, boundary - margin))
    above, below = (float(quantiles(side, weights, 0.5)) or scale for side in sides)
    return centre, scale, boundary, above, below


def _gate(op: Op, operands: Array, least: Array, is_directed: bool, xp: Any) -> list[Array]:
    """Evaluate gates on `[operands, gates, 3, rows]`, giving `[gates, rows]` for each reading."""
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
        # A variance that depends on the literals could break monotonicity.
        spread = (count / 8) ** 0.5 if is_directed else xp.sqrt(xp.sum(0.25 - blurred**2, 0) + 0.01)
        share = xp.clip(xp.sum(graded + 0.5, 0) / least, 0.0, 1.0)
        return [sigmoid(1.7 * excess / spread, xp) - 0.5, share - 0.5, direction]
    return [2 * blurred[0] * blurred[1], 2 * graded[0] * graded[1], 0 * direction]
