"""Hard constraints: what may be predicted for each row. They fail closed, and never train."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from instil.data.schema import Schema
from instil.data.target import Target
from instil.errors import InstilError, listed
from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.graph import Constraint


class Constraints:
    """Limits are `[classes, rows]` with 1 for allowed, or `[2, rows]`: the least and the most."""

    def __init__(self, exact: ExactReading, schema: Schema, target: Target) -> None:
        self._exact = exact
        self._schema = schema
        self._target = target
        self.each = exact.circuit.constraints

    def limits_in(
        self, evaluation: Evaluation, only: Sequence[Constraint] | None = None, xp: Any = np
    ) -> Any:
        chosen = self.each if only is None else only
        if self._target.is_numeric:
            return xp.stack([self._bound(evaluation, chosen, upper, xp) for upper in (False, True)])
        literals = [literal for constraint in chosen for literal in constraint.forbids]
        bodies = self._exact.truths_of(evaluation, literals, xp)
        worst = xp.amax(bodies.reshape(len(chosen), self._target.outputs, -1), 0)
        return xp.asarray(worst < 0, dtype=xp.float64)

    def _bound(
        self, evaluation: Evaluation, chosen: Sequence[Constraint], upper: bool, xp: Any
    ) -> Any:
        sign = 1 if upper else -1
        bounds = [b for constraint in chosen for b in constraint.bounds if b.is_upper == upper]
        loosest = xp.full((1, evaluation.truths.shape[1]), np.inf, dtype=xp.float64)
        if not bounds:
            return sign * loosest[0]
        applies = self._exact.truths_of(evaluation, [bound.applies for bound in bounds], xp) >= 0
        most = sign * self._exact.numbers_of(evaluation, [bound.number for bound in bounds], xp)
        # Just inside an excluded end. (ONNX has no nextafter.)
        excluded = xp.asarray(np.array([[bound.excludes_number] for bound in bounds], dtype=float))
        most = most - excluded * (xp.abs(most) * 2.0**-50 + 2.0**-100)
        # With its own cell missing, no number is sure to respect a bound.
        most = xp.where(applies, xp.where(xp.isnan(most), -loosest, most), loosest)
        return sign * xp.amin(most, 0)

    def possible(self, limits: Any, xp: Any = np) -> Any:
        """`[rows]`: whether anything is allowed."""
        if self._target.is_numeric:
            return (limits[0] <= limits[1]) & (limits[0] < np.inf) & (limits[1] > -np.inf)
        return xp.amax(limits, 0) > 0

    def allow(self, limits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """`[rows]`: whether each class code or number is within the limits."""
        if self._target.is_numeric:
            return (limits[0] <= predicted) & (predicted <= limits[1])
        return limits[predicted, np.arange(len(predicted))] > 0

    def limits(self, values: np.ndarray) -> np.ndarray | None:
        """None if the theory has no constraints. A row with nothing allowed is an error."""
        if not self.each:
            return None
        limits = self._limits(values)
        if len(stuck := np.flatnonzero(~self.possible(limits))):
            raise self._dead_end(values, stuck)
        return limits

    def allow_something(self, values: np.ndarray) -> np.ndarray:
        """`[rows]`."""
        return self.possible(self._limits(values)) if self.each else np.ones(len(values), bool)

    def _limits(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([self.limits_in(each) for _, each in self._exact.blocks(values)])

    def broken(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """`[constraints, rows]`: which constraints forbid these class codes or numbers."""
        broken = np.empty((len(self.each), len(values)), dtype=bool)
        for rows, evaluation in self._exact.blocks(values):
            for place, constraint in enumerate(self.each):
                limits = self.limits_in(evaluation, [constraint])
                broken[place, rows] = ~self.allow(limits, predicted[rows])
        return broken

    def enforce(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Renormalise log-probabilities `[rows, classes]`, or bound numbers `[rows, 1]`."""
        limits = self.limits(values)
        return outputs if limits is None else self.within(outputs, limits)

    def within(self, outputs: Any, limits: Any, xp: Any = np) -> Any:
        if self._target.is_numeric:
            return xp.minimum(xp.maximum(outputs, limits[:1].T), limits[1:].T)
        # An allowed class stays above a forbidden one, even where the network rules it out.
        allowed = xp.where(limits.T > 0, outputs.clip(-1e30, None), -np.inf)
        shifted = allowed - xp.amax(allowed, 1)[:, None]
        return shifted - xp.log(xp.sum(xp.exp(shifted), 1))[:, None]

    def _dead_end(self, values: np.ndarray, stuck: np.ndarray) -> InstilError:
        cells = values[stuck[:1]]
        evaluation = self._exact.evaluate(cells)
        binding = [c for c in self.each if self._restricts(self.limits_in(evaluation, [c]))]
        read = self._exact.circuit.columns_under(n for each in binding for n in each.nodes)
        missing = [self._schema.names[column] for column in read if np.isnan(cells[0, column])]
        others = f" (and {len(stuck) - 1:,} more)" if len(stuck) > 1 else ""
        mend = (
            f"A constraint also applies where a missing cell leaves it unknown: fill in "
            f"{listed(missing)}, or add '\\+ missing(...)' to the constraint."
            if missing
            else "Loosen one of them, or correct the row."
        )
        lines = "".join(f"\n  line {each.clause.line}: {each.clause}" for each in binding)
        what = "value" if self._target.is_numeric else "class"
        return InstilError(
            f"The constraints allow no {what} for row {stuck[0] + 1}{others}, counting from 1:"
            f"{lines}\n{mend}"
        )

    def _restricts(self, limits: np.ndarray) -> bool:
        free = [[-np.inf], [np.inf]] if self._target.is_numeric else 1
        return bool((limits != free).any())
