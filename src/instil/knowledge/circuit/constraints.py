"""Hard constraints: what may be predicted for each row. They fail closed, and never train."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from instil.data.schema import UNSEEN, Schema
from instil.data.target import Target
from instil.errors import InstilError, listed
from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.graph import Circuit, Constraint
from instil.knowledge.circuit.new_categories import closed_columns, failing_closed
from instil.language.syntax import Name


class Constraints(ABC):
    """Computes each row's limits from a theory's constraints, and enforces them."""

    _noun: str

    def __init__(self, circuit: Circuit, schema: Schema, target: Target) -> None:
        self._exact = ExactReading(failing_closed(circuit, schema))
        self._schema = schema
        self._target = target
        self.each = circuit.constraints
        self._own = self._exact.circuit.constraints
        self._closed = closed_columns(circuit, schema)

    @property
    @abstractmethod
    def free(self) -> np.ndarray:
        """The limits of one row to which no constraint applies."""

    def limits_for(self, values: Any, xp: Any = np) -> Any:
        """Return each row's limits, even if they allow nothing."""
        if xp is not np:
            return self._limits_of(self._own, self._exact.evaluate(values, xp), xp)
        blocks = self._exact.blocks(values)
        return np.hstack([self._limits_of(self._own, each, np) for _, each in blocks])

    @abstractmethod
    def _limits_of(self, chosen: Sequence[Constraint], evaluation: Evaluation, xp: Any) -> Any: ...

    @abstractmethod
    def possible(self, limits: Any, xp: Any = np) -> Any:
        """Return whether anything is allowed, for each row."""

    @abstractmethod
    def allow(self, limits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return whether each row's class code or number is within its limits."""

    @abstractmethod
    def restrict(self, outputs: Any, limits: Any, xp: Any = np) -> Any:
        """Restrict scores `[rows, classes]` or numbers `[rows, 1]` to the limits.

        Every method, module and export enforces the constraints by this call.
        """

    def limits(self, values: np.ndarray) -> np.ndarray | None:
        """Return the limits, or None without constraints. A row that allows nothing is an error."""
        if not self.each:
            return None
        limits = self.limits_for(values)
        if len(stuck := np.flatnonzero(~self.possible(limits))):
            raise self._dead_end(values, stuck)
        return limits

    def allow_something(self, values: np.ndarray) -> np.ndarray:
        """Return whether the constraints allow any prediction, for each row."""
        return self.possible(self.limits_for(values)) if self.each else np.ones(len(values), bool)

    def broken(self, values: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """`[constraints, rows]`: which constraints forbid these class codes or numbers."""
        broken = np.empty((len(self.each), len(values)), dtype=bool)
        for rows, evaluation in self._exact.blocks(values):
            for place, constraint in enumerate(self._own):
                limits = self._limits_of([constraint], evaluation, np)
                broken[place, rows] = ~self.allow(limits, predicted[rows])
        return broken

    def applying(self, values: np.ndarray) -> np.ndarray:
        """`[constraints, rows]`: which constraints forbid anything at all."""
        applies = np.empty((len(self.each), len(values)), dtype=bool)
        for rows, evaluation in self._exact.blocks(values) if self.each else ():
            for place, constraint in enumerate(self._own):
                limits = self._limits_of([constraint], evaluation, np)
                applies[place, rows] = (limits != self.free).any(axis=0)
        return applies

    def enforce(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        limits = self.limits(values)
        return outputs if limits is None else self.restrict(outputs, limits)

    def about_new_categories(self, values: np.ndarray) -> str:
        """Return a notice if a constraint reads a new category in these rows, or else ""."""
        is_new = (values[:, self._closed] == UNSEEN).any(axis=0)
        if not (names := [self._schema.names[p] for p in compress(self._closed, is_new)]):
            return ""
        return (
            f"A value of {listed(names)} that the model does not know may be a typo, so the "
            "constraints that read it apply. To make a value known, fit with "
            f"':- categories({Name(names[0])}, [...]).' among the rules."
        )

    def _dead_end(self, values: np.ndarray, stuck: np.ndarray) -> InstilError:
        cells = values[stuck[:1]]
        evaluation = self._exact.evaluate(cells)
        binding = [
            c for c in self._own if np.any(self._limits_of([c], evaluation, np) != self.free)
        ]
        read = self._exact.circuit.columns_under(n for each in binding for n in each.nodes)
        missing = [self._schema.names[column] for column in read if np.isnan(cells[0, column])]
        others = f" (and {len(stuck) - 1:,} more)" if len(stuck) > 1 else ""
        mend = (
            f"A constraint also applies where a missing cell leaves it unknown: fill in "
            f"{listed(missing)}, or add '\\+ missing(...)' to the constraint."
            if missing
            else self.about_new_categories(cells) or "Loosen one of them, or correct the row."
        )
        lines = "".join(f"\n  line {each.clause.line}: {each.clause}" for each in binding)
        return InstilError(
            f"The constraints allow no {self._noun} for row {stuck[0] + 1}{others}, counting "
            f"from 1:{lines}\n{mend}"
        )


class _ForbiddenClasses(Constraints):
    """Limits are `[classes, rows]`, with 1 for allowed."""

    _noun = "class"

    @property
    def free(self) -> np.ndarray:
        return np.ones((self._target.outputs, 1))

    def _limits_of(self, chosen: Sequence[Constraint], evaluation: Evaluation, xp: Any) -> Any:
        literals = [literal for constraint in chosen for literal in constraint.forbids]
        bodies = self._exact.truths_of(evaluation, literals, xp)
        worst = xp.amax(bodies.reshape(len(chosen), self._target.outputs, -1), 0)
        return xp.asarray(worst < 0, dtype=xp.float64)

    def possible(self, limits: Any, xp: Any = np) -> Any:
        return xp.amax(limits, 0) > 0

    def allow(self, limits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return limits[predicted, np.arange(len(predicted))] > 0

    def restrict(self, outputs: Any, limits: Any, xp: Any = np) -> Any:
        # An allowed class stays above a forbidden one, even where the model rules it out.
        lowest = max(-1e30, float(xp.finfo(outputs.dtype).min))
        return xp.where(limits.T > 0, outputs.clip(lowest, None), -np.inf)


class _Bounds(Constraints):
    """Limits are `[2, rows]`: the least and the most."""

    _noun = "value"

    @property
    def free(self) -> np.ndarray:
        return np.array([[-np.inf], [np.inf]])

    def _limits_of(self, chosen: Sequence[Constraint], evaluation: Evaluation, xp: Any) -> Any:
        return xp.stack([self._bound(evaluation, chosen, upper, xp) for upper in (False, True)])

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
        return (limits[0] <= limits[1]) & (limits[0] < np.inf) & (limits[1] > -np.inf)

    def allow(self, limits: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (limits[0] <= predicted) & (predicted <= limits[1])

    def restrict(self, outputs: Any, limits: Any, xp: Any = np) -> Any:
        return xp.minimum(xp.maximum(outputs, limits[:1].T), limits[1:].T)


def constraints_on(circuit: Circuit, schema: Schema, target: Target) -> Constraints:
    return (_Bounds if target.is_numeric else _ForbiddenClasses)(circuit, schema, target)
