"""Comparisons by the order of a column's levels."""

import operator
from collections.abc import Sequence

from instil.data.cells import parse_number
from instil.data.schema import Column
from instil.errors import listed
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import negate
from instil.knowledge.compiler.vocabulary import TableColumn
from instil.language.source import Mistake
from instil.language.syntax import Term

MIRRORED = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}


def has_levels(column: Column) -> bool:
    """Levels that are all numbers compare as numbers."""
    return column.is_ordered and None in map(parse_number, column.categories)


def against_level(builder: Builder, sign: str, found: TableColumn, codes: Sequence[int]) -> int:
    is_above = operator.gt if sign in (">", "=<") else operator.ge
    above = (code for code in range(len(found.column.categories)) if is_above(code, codes[0]))
    literal = builder.member(builder.column(found.position), above)
    return literal if sign in (">", ">=") else negate(literal)


def against_column(
    builder: Builder, sign: str, one: TableColumn, other: TableColumn, at: Term
) -> int:
    if not other.column.is_ordered or one.column.categories != other.column.categories:
        raise Mistake(
            f"{one.column.name!r} has the levels {listed(one.column.categories)}, and "
            f"{other.column.name!r} does not. Compare it with a level, or give both the same ones.",
            at.span,
        )
    return builder.compare(sign, builder.column(one.position), builder.column(other.position))
