"""Dates are days since 1970, so this keeps them from being compared with plain numbers."""

from collections.abc import Sequence

import pandas as pd

from instil.data.cells import as_days
from instil.data.schema import Kind, Schema
from instil.errors import InstilError
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import Op
from instil.language.source import Mistake
from instil.language.syntax import Name, Term, Text


class Dates:
    def __init__(self, builder: Builder, schema: Schema) -> None:
        self._builder = builder
        self._schema = schema
        self._counts: dict[int, int | None] = {}

    def constant(self, term: Name | Text) -> int:
        try:
            days = float(as_days("", pd.Series([term.text]))[0])
        except InstilError:
            raise Mistake(f'{term} is not a date like "2024-01-31".', term.span) from None
        node = self._builder.constant(days)
        # A rule may hold the same number for another reason, so it passes as either.
        self._counts[node] = None
        return node

    def _count(self, number: int) -> int | None:
        """The dates that a number adds up, less those it subtracts; None if that is unclear."""
        node = self._builder.nodes[number]
        if node.op is Op.COLUMN:
            return int(self._schema.columns[int(node.constants[0])].kind is Kind.DATE)
        return self._counts.get(number, None if node.op is Op.SELECT else 0)

    def note(self, result: int, op: Op, operands: Sequence[int]) -> None:
        counts = [count for count in map(self._count, operands) if count is not None]
        if len(counts) < len(operands) or any(counts):
            by_op = {Op.SUM: sum, Op.MIN: max, Op.MAX: max, Op.NEGATE: lambda each: -each[0]}
            is_clear = op in by_op and len(counts) == len(operands)
            self._counts[result] = by_op[op](counts) if is_clear else None  # type: ignore[operator]

    def check(self, sides: Sequence[object], comparison: Term) -> None:
        counts = {self._count(side) if isinstance(side, int) else None for side in sides}
        if len(counts - {None}) > 1:
            raise Mistake(
                'This compares a date with a number. Write a date in quotes: "2024-01-31".',
                comparison.span,
            )
