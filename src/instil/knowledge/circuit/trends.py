"""Which way each node of a circuit can move as a column with a stated direction rises."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from instil.data.schema import Kind, Schema
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.circuit.graph import Circuit, Direction, Node, Op, is_negated, node_of

_RISING = {Op.SUM, Op.MIN, Op.MAX, Op.EXP, Op.FLOOR, Op.ROUND, Op.INDICATOR}
_RISING |= {Op.AND, Op.OR, Op.AT_LEAST}


class Trend(NamedTuple):
    """Bit masks of the columns with which a value may rise, and with which it may fall."""

    rises: int = 0
    falls: int = 0

    def __neg__(self) -> "Trend":
        return Trend(self.falls, self.rises)

    def __or__(self, other: "Trend") -> "Trend":
        return Trend(self.rises | other.rises, self.falls | other.falls)

    @property
    def columns(self) -> int:
        return self.rises | self.falls

    def times(self, sign: float | None) -> "Trend":
        """Multiply by a factor of this sign. None stands for either sign."""
        return self | -self if sign is None else self if sign >= 0 else -self

    def within(self, allowed: "Trend") -> bool:
        return self | allowed == allowed


def allowed_trends(directions: Sequence[Direction], outputs: int) -> list[Trend]:
    """How each class's score, or the number, may move if the directions are to hold.

    A class's probability cannot fall while its score does not, and no other class's score rises.
    """
    stated = reduce(or_, (1 << each.column for each in directions), 0)
    allowed = [Trend(stated, stated)] * outputs
    for each in directions:
        for label, (rises, falls) in enumerate(allowed):
            others = ~(1 << each.column)
            is_rising = (each.sign > 0) == (label == each.label)
            allowed[label] = (
                Trend(rises, falls & others) if is_rising else Trend(rises & others, falls)
            )
    return allowed


def levels_of(schema: Schema, position: int) -> np.ndarray | None:
    """All the values of a column that has few, from the lowest up."""
    column = schema.columns[position]
    if column.kind is Kind.CATEGORY:
        return np.arange(len(column.categories), dtype=float)
    return np.arange(2.0) if column.binary else None


class Trends:
    """Infers each node's trend. A node that is not provably monotone may move both ways."""

    def __init__(self, circuit: Circuit, schema: Schema, *, is_soft: bool = False) -> None:
        """Set `is_soft` for a reading that also uses a number's distance from its threshold."""
        self._is_soft = is_soft
        self.builder = Builder(circuit.nodes)
        self._stated = {each.column for each in circuit.directions}
        self._trends: list[Trend] = []
        self._signs: list[int | None] = []
        """1 for a number that is never negative, and -1 for one that is never positive."""
        self._tabulated = {
            index: trend
            for column in self._stated
            if (levels := levels_of(schema, column)) is not None
            for index, trend in _tabulated(circuit, schema, column, levels)
        }
        # A test on a level's text follows no order.
        self._tests = {
            index: sum(1 << place for place in places if place in self._stated)
            for test, index in schema.tests.items()
            for places in [[schema.sources[name][0] for name in test.columns]]
        }

    def of(self, literal: int) -> Trend:
        return self.of_node(node_of(literal)).times(-1 if is_negated(literal) else 1)

    def of_node(self, index: int) -> Trend:
        for at in range(len(self._trends), index + 1):
            node = self.builder.nodes[at]
            self._trends.append(self._tabulated.get(at) or self._trend(node))
            self._signs.append(self._sign(node))
        return self._trends[index]

    def sign(self, number: int) -> int | None:
        self.of_node(number)
        return self._signs[number]

    def is_positive(self, number: int) -> bool:
        node = self.builder.nodes[number]
        least = node.numbers if node.op is Op.MAX else (number,)
        return any((self.builder.value_of(each) or 0) > 0 for each in least)

    def _trend(self, node: Node) -> Trend:
        parts = [*map(self.of_node, node.numbers), *map(self.of, node.literals)]
        whole = reduce(or_, parts, Trend())
        if node.op is Op.COLUMN:
            column = int(node.constants[0])
            tested = self._tests.get(column, 0)
            return Trend((column in self._stated) << column | tested, tested)
        if node.op in _RISING or not whole.columns:
            return whole
        signs = [self.sign(number) for number in node.numbers]
        match node.op, parts:
            case Op.NEGATE, [operand]:
                return -operand
            case (Op.GREATER, [left, right]) | (Op.IMPLIES, [right, left]):
                return left | -right
            case Op.MULTIPLY, [left, right]:
                return left.times(signs[1]) | right.times(signs[0])
            case Op.DIVIDE, [left, right] if not right.columns or self.is_positive(node.numbers[1]):
                return left.times(signs[1]) | -right.times(signs[0])
            case Op.ABS, [operand]:
                return operand.times(signs[0])
            case Op.SQRT, [operand] if signs[0] == 1:
                return operand
            case Op.LOG, [operand] if self.is_positive(node.numbers[0]):
                return operand
            case Op.POWER, [base, exponent] if self.is_positive(node.numbers[0]):
                value = self.builder.value_of(node.numbers[0])
                return base.times(signs[1]) | exponent.times(None if value is None else value - 1)
            case Op.SELECT, _ if not any(self.of(guard).columns for guard in node.literals):
                return whole
            case Op.OTHERWISE, [number, stand_in] if not (self._is_soft and stand_in.columns):
                # The fallback is the sum's own limit, where that decides a comparison.
                return number
            case Op.MISSING, [operand]:
                return Trend(*[operand.rises & operand.falls] * 2)
        return whole.times(None)

    def _sign(self, node: Node) -> int | None:
        signs = [self._signs[number] for number in node.numbers]
        match node.op, signs:
            case Op.CONSTANT, _:
                return 1 if node.constants[0] >= 0 else -1
            case ((Op.INDICATOR | Op.ABS | Op.EXP | Op.SQRT), _) | (Op.POWER, [1, _]):
                return 1
            case Op.NEGATE, [int(sign)]:
                return -sign
            case Op.MULTIPLY | Op.DIVIDE, [int(left), int(right)]:
                return left * right
            case Op.MAX, _ if 1 in signs:
                return 1
            case Op.SUM | Op.MIN | Op.MAX | Op.SELECT | Op.OTHERWISE | Op.FLOOR | Op.ROUND, _:
                return signs[0] if len(set(signs)) == 1 else None
        return None


def _tabulated(
    circuit: Circuit, schema: Schema, column: int, levels: np.ndarray
) -> Iterable[tuple[int, Trend]]:
    """The trend of each test or recoding of this column alone, read off its values."""
    exact, values = ExactReading(circuit), np.full((len(levels), len(schema.columns)), np.nan)
    values[:, column] = levels
    numbers, truths = exact.evaluate(values)
    for index, node in enumerate(circuit.nodes):
        is_table = node.op in (Op.MEMBER, Op.EQUAL, Op.SELECT)
        if is_table and circuit.columns_under([index]) == [column]:
            steps = np.diff((numbers if node.op is Op.SELECT else truths)[exact.places[index]])
            rises, falls = not (steps <= 0).all(), not (steps >= 0).all()
            yield index, Trend(rises << column, falls << column)
