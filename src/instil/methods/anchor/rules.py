"""Evaluates the rules for Anchor: a verdict in each reading, and a feature for each rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.formulas import Chosen, Formulas
from instil.methods.anchor.numerics import Array
from instil.methods.anchor.readings import SoftReading
from instil.methods.anchor.rows import Rows
from instil.methods.anchor.slices import Slices

ROWS_FOR_SCALES = 20_000
LEAST_COVERAGE = 0.3
"""Where the rules' blurred truths add up to less, their number fades to the labels' mean."""
LOG_SHIFT = 0.05
"""Added to a number before its log is taken, as a share of the labels' mean."""


@dataclass(frozen=True, eq=False)
class Rules:
    reading: SoftReading
    """Reads each class rule, class and helper. It is empty in a model without rules."""
    units: np.ndarray
    """In regression, the labels' origin and unit, then their mean and range in that unit."""

    formulas: Formulas
    slices: Slices

    @classmethod
    def fit(cls, knowledge: Knowledge, rows: Rows, units: Any, chosen: Chosen) -> "Rules":
        some = slice(None, None, 1 + len(rows.values) // ROWS_FOR_SCALES)
        values, weights, formulas = rows.values[some], rows.weights[some], chosen.formulas
        reading = SoftReading.fit(formulas.exact(knowledge), chosen.literals, values, weights)
        slices = Slices.fit(knowledge, values, weights, bool(chosen.literals and len(units)))
        return cls(reading, np.array(units, dtype=float), formulas, slices)

    def width(self, knowledge: Knowledge) -> int:
        """Estimate the number of array elements that evaluating one row needs."""
        nodes = len(self.formulas.exact(knowledge).circuit.nodes)
        return nodes + len(self.slices.knots) * (nodes + len(knowledge.schema.columns))

    def read(self, knowledge: Knowledge, values: Array, xp: Any = np) -> tuple[Array, Array]:
        """The verdicts `[rows, outputs, readings]`, and the features `[rows, features]`.

        Two classes share one output. A number has two: one for each link. The features are each
        literal's exact truth, its blurred truth and, in regression, each rule's own number.
        """
        cells = self.formulas.cells(knowledge, values, xp)
        verdicts, truths, numbers = self._read(knowledge, cells, xp)
        if len(self.slices.knots):
            copies = 1 + len(self.slices.knots)
            verdicts, _, numbers = self._read(knowledge, self.slices.copies(cells, xp), xp)
            verdicts = self.slices.joined(verdicts.reshape(copies, -1, 2, 2), cells, xp)
            numbers = numbers.reshape(copies, -1, numbers.shape[1])[0]
        return verdicts, xp.concatenate([truths, numbers], axis=1)

    def _read(self, knowledge: Knowledge, values: Array, xp: Any) -> tuple[Array, Array, Array]:
        classes, rules = len(knowledge.classes), len(knowledge.circuit.class_rules)
        if not len(self.reading.literals):
            outputs = 1 if classes == 2 else classes or 2
            return xp.stack([values[:, :0]] * outputs, 1), values[:, :0], values[:, :0]
        exact = self.formulas.exact(knowledge)
        evaluation = exact.evaluate(values, xp)
        truths = self.reading.read(exact, evaluation, xp)
        features = xp.concatenate([truths[0], truths[1]], axis=1)
        if classes:
            verdicts = xp.stack([each[:, rules : rules + classes] for each in truths], 2)
            verdicts = verdicts[:, 1:] - verdicts[:, :1] if classes == 2 else verdicts
            return verdicts, features, values[:, :0]

        # An exporter rounds Python's numbers to float32, which is too coarse for the origin.
        origin, unit = xp.asarray(self.units[:1]), xp.asarray(self.units[1:2])
        mean, span = self.units[2:].tolist()
        given = exact.numbers_of(evaluation, knowledge.circuit.values, xp).T
        holds = xp.where(xp.isnan(given), 0.0, truths[:2, :, :rules])
        given = xp.clip((given - origin) / unit, -span / 2, 1.5 * span) - mean
        given = xp.where(xp.isnan(given), 0.0, given)
        # The first rule that fires gives the number, so each has what the earlier ones leave.
        earlier = xp.asarray(np.triu(np.ones((rules, rules)), 1))
        shares = holds * xp.exp(xp.log(xp.clip(1 - holds, 1e-30, 1.0)) @ earlier)
        number = (xp.sum(shares * given, 2) / xp.clip(xp.sum(shares, 2), LEAST_COVERAGE, None)).T
        logs = xp.log(xp.clip(1 + number / mean, 0.0, None) + LOG_SHIFT)
        return xp.stack([number, logs], 1), features, shares[0] * given
