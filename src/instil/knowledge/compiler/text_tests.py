"""Tests on a cell's text, as the columns that hold their truths."""

from instil.data.schema import Column, Schema
from instil.data.text_tests import EQUALS, EQUALS_IN_ANY_CASE, TextTest
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import negate


class TextTests:
    """The first pass over a theory finds its tests, and the second has a column for each."""

    def __init__(self, builder: Builder, schema: Schema, may_add: bool) -> None:
        self._builder, self._schema, self._may_add = builder, schema, may_add
        self.wanted: dict[TextTest, None] = {}

    def literal(self, test: TextTest) -> int | None:
        """Return the test's literal, or None if the schema lacks the test and cannot gain it."""
        if (position := self._schema.tests.get(test)) is None:
            if not self._may_add:
                return None
            self.wanted[test] = None
            position = self._schema.sources[test.column][0]
        return negate(self._builder.member(self._builder.column(position), [0]))


def equality(one: Column, other: Column) -> TextTest:
    """Case counts only where it tells two categories of a column apart."""
    has_case = any(
        len({*map(str.lower, each.categories)}) < len(each.categories) for each in (one, other)
    )
    return TextTest(EQUALS if has_case else EQUALS_IN_ANY_CASE, *sorted([one.name, other.name]))
