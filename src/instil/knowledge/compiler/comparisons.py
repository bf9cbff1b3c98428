"""Values compared with one another, as circuit literals."""

from collections.abc import Callable, Sequence

import pandas as pd

from instil.data.cells import parse_number
from instil.data.schema import ANSWERS, Column, Kind
from instil.data.text_tests import TextTest
from instil.errors import suggest
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE, TRUE, negate
from instil.knowledge.compiler.budget import Budget
from instil.knowledge.compiler.built_ins import misused
from instil.knowledge.compiler.levels import MIRRORED, against_column, against_level, has_levels
from instil.knowledge.compiler.names import Names, loosely, spelling
from instil.knowledge.compiler.predicates import Predicate
from instil.knowledge.compiler.solutions import Choice, Origin, Value, Word, is_unbound
from instil.knowledge.compiler.text_tests import TextTests, equality
from instil.knowledge.compiler.values import Values
from instil.knowledge.compiler.vocabulary import TableColumn, Vocabulary
from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Number, Span, Term, Text


class Comparisons(Values):
    def __init__(
        self,
        builder: Builder,
        vocabulary: Vocabulary,
        truth_of: Callable[[Predicate], int],
        budget: Budget,
        tests: TextTests,
    ) -> None:
        super().__init__(builder, vocabulary, truth_of, budget)
        self._tests = tests
        self._unmatched: dict[Span, Term] = {}
        self._matched: set[str] = set()

    def compare(self, operator: str, left: Value, right: Value, at: Term, trainable: bool) -> int:
        if operator in ("=", "\\="):
            equal = self._equal_categories(left, right, at)
            if equal is not None:
                return equal if operator == "=" else negate(equal)
        elif (ranked := self._by_levels(operator, left, right, at)) is not None:
            return ranked
        operands = [self._beside(left, right), self._beside(right, left)]
        return self._builder.any_of(
            self._builder.all_of([guard, self._dates.compare(operator, a, b, at, trainable)])
            for guard, (a, b) in self._ways(operands, at)
        )

    def _by_levels(self, operator: str, left: Value, right: Value, at: Term) -> int | None:
        for sign, one, other in ((operator, left, right), (MIRRORED[operator], right, left)):
            found = self._text_column(one)
            if not (found and has_levels(found.column)):
                continue
            if found.column.is_yes_no and (not isinstance(other, Word) or self.column(other)):
                return None
            if codes := self._codes(found, other, at):
                return against_level(self._builder, sign, found, codes)
            if faced := self.column(other):
                return against_column(self._builder, sign, found, faced, at)
        return None

    def _beside(self, value: Value, other: Value) -> Choice | int:
        """Convert a value to a number, reading a constant by the type of the column opposite."""
        if not isinstance(value, Word):
            return value
        faced = self.column(other)
        if faced and self._vocabulary.meaning(value.term) is None:
            if faced.column.kind is Kind.DATE and value.term.text[:1].isdigit():
                return self._dates.constant(value.term)
            if faced.column.kind is Kind.TIME and value.term.text[:1].isdigit():
                return self._dates.time_of_day(value.term)
            if (number := parse_number(value.term.text)) is not None:
                return self._builder.constant(number)
        return self.number(value)

    def among(self, value: Value, members: Sequence[Value], at: Term, trainable: bool) -> int:
        if found := self._text_column(value):
            codes = [self._codes(found, member, at) for member in members]
            if None not in codes:
                cells = self._builder.column(found.position)
                return self._builder.member(cells, [c for each in codes for c in each or ()])
        return self._builder.any_of(self.compare("=", value, m, at, trainable) for m in members)

    def _equal_categories(self, left: Value, right: Value, at: Term) -> int | None:
        """Return the literal for equal categories, or None if the two compare as numbers."""
        for one, other in ((left, right), (right, left)):
            found = self._text_column(one)
            if found and (codes := self._codes(found, other, at)) is not None:
                return self._builder.member(self._builder.column(found.position), codes)
        first, second = self._text_column(left), self._text_column(right)
        if first and second and not (first.column.is_yes_no and second.column.is_yes_no):
            if (equal := self._equal_texts(first.column, second.column)) is not None:
                return equal
            index = pd.Index(first.column.categories)
            shared = index.get_indexer(second.column.categories).astype(float)
            recoded = self._recode(self._builder.column(second.position), shared - (shared < 0))
            return self._builder.compare("=", self._builder.column(first.position), recoded)
        if isinstance(left, Word) and isinstance(right, Word):
            return self._equal_symbols(left, right)
        return None

    def _equal_texts(self, one: Column, other: Column) -> int | None:
        """Compare two columns' text.

        Return None where a constraint needs codes to detect new ones.
        """
        needs_codes = self._vocabulary.in_constraint and not (one.is_open and other.is_open)
        if needs_codes or any(each.sequence for each in (one, other)):
            return None
        return self._tests.literal(equality(one, other))

    def search(self, call: Call, subject: Value, text: Value) -> int:
        """`contains`, `starts_with` or `ends_with`."""
        found, constant = self.column(subject), self._constant_text(text)
        if isinstance(subject, Word) and not found:
            self.check_known(subject)
        if not found or not constant or found.column.sequence:
            raise misused(call)
        if found.column.kind is not Kind.CATEGORY:
            codes = f"If they are codes, add ':- categories({Name(found.column.name)}, any).'"
            mend = "Use < or >." if found.column.kind is Kind.DATE else codes
            raise Mistake(
                f"{call.name.text} reads text, and {found.column.name!r} holds "
                f"{found.column.kind}s. {mend}",
                call.span,
            )
        literal = self._tests.literal(TextTest(call.name.text, found.column.name, constant))
        if literal is None:
            raise Mistake("The model was not fitted with this test. Fit it again.", call.span)
        return literal

    def _constant_text(self, value: Value) -> str | None:
        if isinstance(value, Word) and not is_unbound(value):
            is_constant = isinstance(value.term, Text) or not self.column(value)
            return value.term.text if is_constant else None
        return None

    def _codes(self, found: TableColumn, value: Value, at: Term) -> list[int] | None:
        """The categories of a column that a constant names; None if it is no constant."""
        term: Term
        if isinstance(value, Word):
            term = value.term
        elif type(value) is int and (number := self._builder.value_of(value)) is not None:
            term = Number(number, span=at.span)
        else:
            return None
        code = self._vocabulary.categories(found.position).find(term)
        if code is not None and self.column(value):
            raise Mistake(
                f"{term} is both a column and a category of {found.column.name!r}. For the "
                f"category, write {Text(found.column.categories[code])}.",
                term.span,
            )
        answer = ANSWERS.get(spelling(term).casefold())
        if answer is not None and (codes := found.column.codes_meaning(answer)) is not None:
            return codes
        if code is not None:
            return [code]
        if self.column(value) or (found.column.is_yes_no and self._vocabulary.meaning(term)):
            return None
        mend = suggest(spelling(term), found.column.categories)
        if found.column.is_ordered:
            raise Mistake(
                f"The column {found.column.name!r} has no level {spelling(term)!r}. {mend}",
                term.span,
            )
        raise Mistake(
            f"The column {found.column.name!r} has no category {spelling(term)!r}. {mend} If only "
            f"later rows have it, add ':- categories({Name(found.column.name)}, [{term}]).'",
            term.span,
        )

    def _equal_symbols(self, left: Word, right: Word) -> int | None:
        """Compare constants that only helpers use, as in `band(age, young)`."""
        if left.origin is right.origin is Origin.WRITTEN or self.column(left) or self.column(right):
            return None
        if all(self._vocabulary.meaning(each.term) is not None for each in (left, right)):
            return None
        if Names([left.term.text]).matches(right.term):
            self._matched.add(loosely(left.term.text))
            return TRUE
        for word, other in ((left, right), (right, left)):
            if word.origin is not Origin.RETURNED and (
                word.origin is Origin.PASSED or other.origin is Origin.RETURNED
            ):
                self._unmatched[word.term.span] = word.term
        return FALSE

    def unmatched_symbols(self) -> list[Mistake]:
        """Report constants that equal nothing they are compared with, as likely misspellings."""
        return [
            self._vocabulary.unknown(term)
            for term in self._unmatched.values()
            if loosely(spelling(term)) not in self._matched
        ]
