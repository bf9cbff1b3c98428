"""Decides a comparison of sums despite missing cells, if all their possible values agree.

Two copies of the sums fill each unknown term, so that left - right is least in one and greatest in
the other. They add in the order that is written, so they round as a filled row does.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from instil.data.schema import Schema
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE, TRUE, Op, negate
from instil.knowledge.compiler.fillings import Fillings

_RISING = (Op.MIN, Op.MAX, Op.FLOOR, Op.ROUND, Op.EXP)
_DEEPEST = 20
"""The deepest nesting of functions and sums. Anything deeper is unknown if a cell is missing."""
_MOST_TOTALS = 64


class _Extremes(NamedTuple):
    least: list[int]
    """Each side, filled so that left - right is least."""
    most: list[int]
    rises: list[tuple[int, np.ndarray]] | None
    """For each group of terms: one of them, and all that filling them can add to the least."""


class Sums:
    def __init__(self, builder: Builder, schema: Schema) -> None:
        self._builder = builder
        self._fillings = Fillings(builder.nodes, schema)
        self._extremes = cache(self._find_extremes)

    def _ends(self, number: int, depth: int) -> tuple[int, int]:
        """The least and the most that a number can be. Each is missing where it has no limit."""
        least, most, _ = self._extremes(number, None, depth)
        return least[0], most[0]

    def limits(self, number: int) -> tuple[int, int]:
        """The least and the most that a sum can be. Any other number is its own limit."""
        return self._ends(number, 0) if self._adds([number]) else (number, number)

    def _adds(self, numbers: Sequence[int]) -> bool:
        ops = {self._builder.nodes[each].op for each in self._fillings.under(numbers, truths=False)}
        return Op.SUM in ops and Op.PREDICTION not in ops

    def compare(self, operator: str, left: int, right: int, trainable: bool) -> int:
        """As `Builder.compare`. The result is still one atom, with one threshold to train."""
        builder, sides = self._builder, [left, right]
        if not self._adds(sides):
            return builder.compare(operator, left, right, trainable)
        # A constant is left out of the search, so that all thresholds on one sum share it.
        if builder.value_of(right) is None:
            least, most, rises = self._extremes(left, right, 0)
        else:
            least, most, rises = self._extremes(left, None, 0)
            least, most = [*least, right], [*most, right]
        if least == most == sides:
            return builder.compare(operator, left, right, trainable)

        def holds(operator: str, filled: Sequence[int]) -> int:
            return builder.compare(operator, filled[0], filled[1])

        if operator in ("=", "\\="):
            is_fixed = builder.all_of([holds(">=", least), holds("=<", most)])
            is_skipped = self._is_skipped(least, rises)
            as_least = builder.any_of([holds(">", least), is_fixed, is_skipped])
            as_most = builder.all_of([holds("<", most), negate(is_skipped)])
        else:
            above, below = (">", "=<") if operator in (">", "=<") else (">=", "<")
            as_least, as_most = holds(above, least), holds(below, most)
        left, right = (
            side
            if side == low == high
            else builder.otherwise(side, builder.select([(as_least, low), (as_most, high)]))
            for side, low, high in zip(sides, least, most, strict=True)
        )
        return builder.compare(operator, left, right, trainable)

    def _is_skipped(self, least: list[int], rises: list[tuple[int, np.ndarray]] | None) -> int:
        """Return a literal for "no filling makes the sides equal", as with 1 for a sum of twos."""
        if rises is None:
            return FALSE
        builder, reached = self._builder, {0.0: TRUE}
        for term, steps in rises:
            # Not `missing`, which is false for a category that a constraint does not know.
            zero = builder.arithmetic(Op.MULTIPLY, [term, builder.constant(0.0)])
            is_open = builder.member(builder.otherwise(zero, builder.constant(1.0)), [1])
            ways = defaultdict(list)
            for total, literal in reached.items():
                for step in steps.tolist():
                    ways[total + step].append(builder.all_of([literal, is_open if step else TRUE]))
            if len(ways) > _MOST_TOTALS:
                return FALSE
            reached = {total: builder.any_of(each) for total, each in ways.items()}
        lacking = builder.arithmetic(Op.SUM, [least[1], builder.arithmetic(Op.NEGATE, least[:1])])
        lacking = builder.otherwise(lacking, builder.constant(0.0))
        meets = (builder.all_of([can, builder.member(lacking, [n])]) for n, can in reached.items())
        return negate(builder.any_of(meets))

    def _find_extremes(self, left: int, right: int | None, depth: int) -> _Extremes:
        builder, sides = self._builder, [left] if right is None else [left, right]
        linear, weights = self._weighed(sides)
        low: dict[int, int] = {}
        high: dict[int, int] = {}
        rises, is_whole = [], all(float(weight).is_integer() for weight in weights.values())
        for terms, values in self._fillings.grouped(weights):
            if values is None:
                (term,), is_whole = terms, False
                ends = self._ends_of_term(term, depth + 1)
                low[term], high[term] = ends if weights[term] >= 0 else ends[::-1]
                continue
            totals = np.array([weights[term] for term in terms]) @ values
            for filled, place in ((low, totals.argmin()), (high, totals.argmax())):
                for term, value in zip(terms, values[:, place].tolist(), strict=True):
                    filled[term] = builder.otherwise(term, builder.constant(value))
            rises.append((terms[0], np.unique(totals - totals.min())))
            is_whole &= bool((values % 1 == 0).all())
        for index in linear:
            node = builder.nodes[index]
            is_whole &= all((builder.value_of(each) or 0) % 1 == 0 for each in node.numbers)
            is_whole &= node.op is not Op.DIVIDE
            for filled in (low, high):
                filled[index] = builder.arithmetic(
                    node.op, [filled.get(n, n) for n in node.numbers]
                )
        least, most = ([filled.get(side, side) for side in sides] for filled in (low, high))
        return _Extremes(least, most, rises if is_whole else None)

    def _weighed(self, sides: Sequence[int]) -> tuple[list[int], dict[int, float]]:
        """The nodes that add and scale, children first; and each term's weight in left - right."""
        weights: dict[int, float] = defaultdict(float)
        for side, sign in zip(sides, (1, -1), strict=False):
            weights[side] += sign
        linear = []
        for index in reversed(self._fillings.under(sides, truths=False)):
            if index in weights and (factors := self._factors(index)) is not None:
                linear.append(index)
                weight = weights.pop(index)
                for child, factor in factors:
                    weights[child] += weight * factor
        return linear[::-1], {n: w for n, w in weights.items() if self._builder.value_of(n) is None}

    def _factors(self, index: int) -> list[tuple[int, float]] | None:
        node = self._builder.nodes[index]
        match node.op, [self._builder.value_of(each) for each in node.numbers]:
            case Op.SUM | Op.NEGATE, _:
                return [(each, 1 if node.op is Op.SUM else -1) for each in node.numbers]
            case Op.MULTIPLY, [factor, None] if factor is not None:
                return [(node.numbers[1], factor)]
            case Op.MULTIPLY | Op.DIVIDE, [None, factor] if factor:
                return [(node.numbers[0], factor if node.op is Op.MULTIPLY else 1 / factor)]
        return None

    def _ends_of_term(self, term: int, depth: int) -> tuple[int, int]:
        builder, node = self._builder, self._builder.nodes[term]
        if node.op is Op.INDICATOR or self._fillings.is_flag(term):
            low, high = (builder.otherwise(term, builder.constant(end)) for end in (0.0, 1.0))
            return low, high
        if depth > _DEEPEST or node.op not in (*_RISING, Op.MULTIPLY, Op.DIVIDE):
            return term, term
        ends = [self._ends(each, depth) for each in node.numbers]
        if node.op in _RISING:
            low, high = (builder.arithmetic(node.op, each) for each in zip(*ends, strict=True))
            caps = [each for each in node.numbers if builder.value_of(each) is not None]
            if caps and node.op is Op.MIN:
                high = builder.otherwise(high, builder.arithmetic(Op.MIN, caps))
            if caps and node.op is Op.MAX:
                low = builder.otherwise(low, builder.arithmetic(Op.MAX, caps))
            return low, high
        if node.op is Op.DIVIDE:
            ends[1] = node.numbers[1], node.numbers[1]  # Between two ends, a divisor may be 0.
        corners = sorted({builder.arithmetic(node.op, [a, b]) for a in ends[0] for b in ends[1]})
        if len(corners) == 1:
            return corners[0], corners[0]
        return builder.arithmetic(Op.MIN, corners), builder.arithmetic(Op.MAX, corners)
