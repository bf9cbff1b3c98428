"""The nearest formula to a rule that moves only as the stated directions allow.

A test that may move against them is left out, so that `40 < age < 60` becomes `40 < age`.
"""

from functools import cache

import numpy as np

from instil.data.schema import Schema
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.circuit.graph import Op, is_negated, negate, node_of
from instil.knowledge.circuit.trends import Trend, Trends

_TINY, _LARGEST_EXPONENT = 1e-12, 300.0
_NEEDING_SIGNS = (Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.SQRT, Op.LOG, Op.ABS)


class Relaxation:
    """Relaxes formulas to monotone ones, which it adds to `trends.builder`.

    A factor that no training row makes negative is kept above 0, which gives `debt / income` a
    direction.
    """

    def __init__(self, exact: ExactReading, schema: Schema, values: np.ndarray) -> None:
        self.trends = Trends(exact.circuit, schema, is_soft=True)
        self._builder, self._exact = self.trends.builder, exact
        self._is_signed = np.any([(e.numbers < 0).any(1) for _, e in exact.blocks(values)], 0)
        self._truth, self._number = cache(self._relaxed_truth), cache(self._relaxed_number)

    def of(self, literal: int, allowed: Trend) -> int | None:
        """Return the relaxed literal, or None if nothing is left of it."""
        # From the leaves up, so that a deep theory needs no deep recursion.
        for index in self._exact.circuit.formula_nodes([literal]):
            self._truth(index, allowed), self._truth(index, -allowed)
        return self._literal(literal, allowed)

    def _literal(self, literal: int, allowed: Trend) -> int | None:
        found = self._truth(node_of(literal), -allowed if is_negated(literal) else allowed)
        return found if found is None else found ^ is_negated(literal)

    def _relaxed_truth(self, index: int, allowed: Trend) -> int | None:
        builder, node = self._builder, self._builder.nodes[index]
        if not self.trends.of_node(index).columns:
            return 2 * index
        if node.op in (Op.AND, Op.OR, Op.AT_LEAST, Op.IMPLIES):
            count, literals = node.at_least()
            kept = [
                found for each in literals if (found := self._literal(each, allowed)) is not None
            ]
            if not kept:
                return None
            if count >= len(kept):
                return builder.all_of(kept)
            return builder.any_of(kept) if count == 1 else builder.at_least(count, kept, False)
        if node.op is Op.GREATER:
            left, right = node.numbers
            return self._compared(">", left, right, allowed)
        if self.trends.of_node(index).within(allowed):
            return 2 * index
        if node.op is Op.EQUAL:
            pairs = node.numbers, node.numbers[::-1]
        elif node.op is Op.MEMBER:
            least, most = map(builder.constant, (min(node.constants), max(node.constants)))
            pairs = (node.numbers[0], least), (most, node.numbers[0])
        else:
            return None
        sides = (self._compared(">=", high, low, allowed) for high, low in pairs)
        return next((side for side in sides if side is not None), None)

    def _compared(self, operator: str, left: int, right: int, allowed: Trend) -> int | None:
        one, other = self._number(left, allowed), self._number(right, -allowed)
        if one is None or other is None:
            return None
        if operator == ">=":
            return negate(self._builder.compare(">", other, one))
        return self._builder.compare(">", one, other)

    def _relaxed_number(self, index: int, allowed: Trend) -> int | None:
        builder, trends, node = self._builder, self.trends, self._builder.nodes[index]
        if not trends.of_node(index).columns:
            return index
        if node.op is Op.INDICATOR:
            literal = self._literal(node.literals[0], allowed)
            return builder.constant(0) if literal is None else builder.indicator(literal)
        if node.op is Op.OTHERWISE and trends.of_node(node.numbers[1]).columns:
            return self._number(node.numbers[0], allowed)
        operands = []
        for place, number in enumerate(node.numbers):
            operand = self._number(number, allowed.times(self._effect(index, place)))
            if operand is None:
                return index if trends.of_node(index).within(allowed) else None
            if node.op is Op.EXP:
                operand = builder.arithmetic(Op.MIN, [operand, builder.constant(_LARGEST_EXPONENT)])
            elif node.op in _NEEDING_SIGNS and self._sign(number) == 1:
                operand = builder.arithmetic(Op.MAX, [operand, builder.constant(_TINY)])
            operands.append(operand)
        found = builder.add(node._replace(numbers=tuple(operands)))
        return found if trends.of_node(found).within(allowed) else None

    def _sign(self, number: int) -> int:
        if (sign := self.trends.sign(number)) is not None:
            return sign
        return -1 if self._is_signed[self._exact.places[number]] else 1

    def _effect(self, index: int, place: int) -> float:
        """The likely sign of one operand's effect on a number. The result is checked."""
        node = self._builder.nodes[index]
        match node.op, place:
            case Op.NEGATE, _:
                return -1
            case (Op.MULTIPLY, _) | (Op.DIVIDE | Op.POWER, 0):
                return self._sign(node.numbers[1 - place])
            case Op.DIVIDE, _:
                return -self._sign(node.numbers[0])
            case Op.POWER, _:
                return (self._builder.value_of(node.numbers[0]) or 1) - 1
        return 1
