"""The formulas that Anchor reads: the theory's own, unless directions or risks change them."""

import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.circuit.graph import FALSE, Node, Op
from instil.knowledge.circuit.relaxation import Relaxation
from instil.knowledge.circuit.trends import Trend, Trends, allowed_trends
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.numerics import Array
from instil.methods.anchor.rows import Rows

_FAR = 1e15
"""A column with a stated direction is clipped to this size, so that no formula overflows."""


@dataclass(frozen=True, eq=False)
class Formulas:
    added: np.ndarray
    """The bytes of a JSON list of the nodes that follow the circuit's own."""

    def exact(self, knowledge: Knowledge) -> ExactReading:
        if not len(self.added):
            return knowledge.exact
        if "_exact" not in vars(self):
            nodes = (
                Node(Op[op], tuple(numbers), tuple(literals), tuple(constants))
                for op, numbers, literals, constants in json.loads(self.added.tobytes())
            )
            circuit = replace(knowledge.circuit, nodes=(*knowledge.circuit.nodes, *nodes))
            vars(self)["_exact"] = ExactReading(circuit)
        return vars(self)["_exact"]

    def cells(self, knowledge: Knowledge, values: Array, xp: Any = np) -> Array:
        """Clip each column with a stated direction to where its formulas are monotone."""
        if not (stated := [each.column for each in knowledge.circuit.directions]):
            return values
        is_stated = np.isin(np.arange(values.shape[1]), stated)
        is_binary = xp.asarray(is_stated & [c.binary for c in knowledge.schema.columns])
        most = xp.asarray(np.where(is_stated, _FAR, np.inf))
        near = xp.where(values > most, most, xp.where(values < -most, -most, values))
        return xp.where(
            is_binary & ~xp.isnan(values), xp.asarray(values > 0.5, dtype=xp.float64), near
        )


class Chosen(NamedTuple):
    formulas: Formulas
    literals: list[int]
    """The literal of each class rule, class and helper."""
    trends: list[Trend]
    risks: list[tuple[int, Trend]]
    """For each stated risk, the literal where it moves the score, and that literal's trend."""


def choose_formulas(knowledge: Knowledge, rows: Rows, use: bool) -> Chosen:
    circuit, rules = knowledge.circuit, knowledge.circuit.class_rules
    literals = [
        *(rule.holds for rule in rules),
        *knowledge.class_literals,
        *circuit.helpers.values(),
    ]
    literals = literals if use and rules else []
    has_risks = any(rule.risk is not None for rule in rules)
    if not (literals and knowledge.classes and (circuit.directions or has_risks)):
        found = (
            [*map(Trends(circuit, knowledge.schema, is_soft=True).of, literals)]
            if circuit.directions
            else []
        )
        return Chosen(
            Formulas(np.zeros(0, np.uint8)), literals, found or [Trend()] * len(literals), []
        )

    relaxation = Relaxation(knowledge.exact, knowledge.schema, rows.values)
    trends, allowed = relaxation.trends, allowed_trends(circuit.directions, len(knowledge.classes))

    def relaxed(literal: int, label: int | None, sign: int = 1) -> int:
        found = relaxation.of(literal, allowed[label or 0].times(sign))
        return FALSE if found is None else found

    def on_either_side(literal: int, label: int | None) -> int:
        is_against = (-trends.of(literal)).within(allowed[label or 0])
        return relaxed(literal, label, -1 if is_against else 1)

    own = [relaxed(rule.holds, rule.label) for rule in rules]
    shares = np.bincount(rows.labels, rows.weights, len(allowed)) / rows.weights.sum()
    fires = knowledge.firing(rows.values).any(axis=0)
    # A risk supports its class if it is above the base rate and its rule fires on some row.
    speaking = [
        (rule.label, literal)
        for rule, literal, is_seen in zip(rules, own, fires, strict=True)
        if rule.risk is None or (is_seen and rule.risk > shares[rule.label])
    ]
    classes = [
        trends.builder.any_of(literal for label, literal in speaking if label == each)
        for each in range(len(allowed))
    ]
    leading = circuit.directions[0].label if circuit.directions else 0
    helpers = [on_either_side(helper, leading) for helper in circuit.helpers.values()]
    risks = [on_either_side(rule.body, rule.label) for rule in rules if rule.risk is not None]
    literals = [*own, *classes, *helpers]
    nodes = [[node.op.name, *node[1:4]] for node in trends.builder.nodes[len(circuit.nodes) :]]
    formulas = Formulas(np.frombuffer(json.dumps(nodes).encode(), np.uint8).copy())
    return Chosen(
        formulas, literals, [*map(trends.of, literals)], [(r, trends.of(r)) for r in risks]
    )
