"""What the rules say of a row: a verdict in each reading, and a feature for each rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.numerics import Array
from instil.methods.anchor.readings import SoftReading

ROWS_FOR_SCALES = 20_000
LEAST_COVERAGE = 0.3
"""Where the rules' blurred truths add up to less, their number fades to the labels' mean."""
LOG_SHIFT = 0.05
"""Added to a number before its log is taken, as a share of the labels' mean."""


@dataclass(frozen=True, eq=False)
class Rules:
    reading: SoftReading
    """Of each class rule, class and helper, or of nothing in a model without rules."""
    units: np.ndarray
    """In regression, the origin and unit of the labels, and in those their mean and range."""

    @classmethod
    def fit(
        cls, knowledge: Knowledge, values: np.ndarray, weights: np.ndarray, units: Any, use: bool
    ) -> "Rules":
        circuit, literals = knowledge.circuit, []
        if use and circuit.class_rules:
            literals = [rule.holds for rule in circuit.class_rules]
            literals += [*knowledge.class_literals, *circuit.helpers.values()]
        some = slice(None, None, 1 + len(values) // ROWS_FOR_SCALES)
        reading = SoftReading.fit(knowledge.exact, literals, values[some], weights[some])
        return cls(reading, np.array(units, dtype=float))

    def read(self, knowledge: Knowledge, values: Array, xp: Any = np) -> tuple[Array, Array]:
        """The verdicts `[rows, outputs, readings]`, and the features `[rows, features]`.

        Two classes share one output. A number has two: one for each link. The features are each
        literal's exact truth, its blurred truth and, in regression, each rule's own number.
        """
        classes, rules = len(knowledge.classes), len(knowledge.circuit.class_rules)
        if not len(self.reading.literals):
            outputs = 1 if classes == 2 else classes or 2
            return xp.stack([values[:, :0]] * outputs, 1), values[:, :0]
        evaluation = knowledge.exact.evaluate(values, xp)
        truths = self.reading.read(knowledge.exact, evaluation, xp)
        features = xp.concatenate([truths[0], truths[1]], axis=1)
        if classes:
            verdicts = xp.stack([each[:, rules : rules + classes] for each in truths], 2)
            return verdicts[:, 1:] - verdicts[:, :1] if classes == 2 else verdicts, features

        # An exporter rounds Python's numbers to float32, which is too coarse for the origin.
        origin, unit = xp.asarray(self.units[:1]), xp.asarray(self.units[1:2])
        mean, span = self.units[2:].tolist()
        given = knowledge.exact.numbers_of(evaluation, knowledge.circuit.values, xp).T
        holds = xp.where(xp.isnan(given), 0.0, truths[:2, :, :rules])
        given = xp.clip((given - origin) / unit, -span / 2, 1.5 * span) - mean
        given = xp.where(xp.isnan(given), 0.0, given)
        # The first rule that fires gives the number, so each has what the earlier ones leave.
        earlier = xp.asarray(np.triu(np.ones((rules, rules)), 1))
        shares = holds * xp.exp(xp.log(xp.clip(1 - holds, 1e-30, 1.0)) @ earlier)
        number = (xp.sum(shares * given, 2) / xp.clip(xp.sum(shares, 2), LEAST_COVERAGE, None)).T
        logs = xp.log(xp.clip(1 + number / mean, 0.0, None) + LOG_SHIFT)
        return xp.stack([number, logs], 1), xp.concatenate([features, shares[0] * given], axis=1)
