"""Values to circuit nodes: as numbers, as goals, and compared with one another."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

import pandas as pd

from instil.data.cells import ISO_DATE, parse_number
from instil.data.clock import minutes_of
from instil.data.schema import ANSWERS, Column, Kind
from instil.data.text_tests import TextTest
from instil.errors import suggest
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE, TRUE, Op, negate
from instil.knowledge.compiler.budget import Budget
from instil.knowledge.compiler.built_ins import misused
from instil.knowledge.compiler.dates import Dates
from instil.knowledge.compiler.levels import MIRRORED, against_column, against_level, has_levels
from instil.knowledge.compiler.names import Names, loosely, spelling
from instil.knowledge.compiler.predicates import Predicate
from instil.knowledge.compiler.solutions import Choice, Origin, Value, Word, is_unbound
from instil.knowledge.compiler.text_tests import TextTests, equality
from instil.knowledge.compiler.vocabulary import Indicator, TableColumn, Vocabulary
from instil.language.source import MAX_ALTERNATIVES, Mistake
from instil.language.syntax import Call, Name, Number, Span, Term, Text


class Values:
    def __init__(
        self,
        builder: Builder,
        vocabulary: Vocabulary,
        truth_of: Callable[[Predicate], int],
        budget: Budget,
        tests: TextTests,
    ) -> None:
        self._tests = tests
        self._budget = budget
        self._builder = builder
        self._vocabulary = vocabulary
        self._truth_of = truth_of
        self._dates = Dates(builder, vocabulary.schema)
        self.sums = self._dates.sums
        self._unmatched: dict[Span, Term] = {}
        self._matched: set[str] = set()

    def column(self, value: Value) -> TableColumn | None:
        if not isinstance(value, Word) or is_unbound(value):
            return None
        meaning = self._vocabulary.meaning(value.term)
        if isinstance(meaning, TableColumn) and meaning.column.is_concept:
            raise Mistake(
                f"{value.term} is a concept, so it can only stand as a goal of its own, or "
                "negated. To count concepts, write '2 of (a, b, c)'.",
                value.term.span,
            )
        return meaning if isinstance(meaning, TableColumn) else None

    def _text_column(self, value: Value) -> TableColumn | None:
        found = self.column(value)
        return found if found and found.column.kind is Kind.CATEGORY else None

    def plain_number(self, value: Value) -> int | None:
        """The node of a value that is a number and nothing else."""
        if isinstance(value, int):
            return value
        found = self.column(value)
        if found and found.column.kind is not Kind.CATEGORY:
            return self._dates.column(found.position)
        return None

    def number(self, value: Word | int) -> int:
        if isinstance(value, int):
            return value
        if value.origin is Origin.UNBOUND:
            raise self._vocabulary.unknown(value.term)
        if not (found := self.column(value)):
            if ISO_DATE.match(value.term.text):
                return self._dates.constant(value.term)
            if minutes_of(value.term.text) is not None:
                return self._dates.time_of_day(value.term)
            if isinstance(value.term, Text):
                raise Mistake(
                    f"{value.term} is a constant text. Write a column's name in single quotes, "
                    "and a number in none.",
                    value.term.span,
                )
            return self._builder.indicator(self.goal(value, value.term))
        position, column = found
        cells = self._dates.column(position)
        if column.kind is not Kind.CATEGORY:
            return cells
        if column.is_yes_no:
            return self._builder.indicator(self.goal(value, value.term))
        numbers = [parse_number(category) for category in column.categories]
        if None in numbers or not numbers:
            example = column.categories[numbers.index(None)] if numbers else ""
            raise Mistake(
                f"The column {column.name!r} holds text, such as {example!r}, and a number is "
                "needed. Compare it with = or 'in', or correct its cells. To compare it with < or "
                f">, give it an order: ':- levels({Name(column.name)}, [...]).'",
                value.term.span,
            )
        return self._recode(cells, [number or 0.0 for number in numbers])

    def check_known(self, value: Word) -> None:
        is_constant = isinstance(value.term, Text) or value.origin is Origin.RETURNED
        if is_unbound(value) or (not is_constant and self._vocabulary.meaning(value.term) is None):
            raise self._vocabulary.unknown(value.term)

    def missing(self, value: Value) -> int:
        assert not isinstance(value, Choice)
        found = self.column(value)
        cells = self._builder.column(found.position) if found else self.number(value)
        return self._builder.missing(int(cells))

    def _recode(self, cells: int, numbers: Sequence[float]) -> int:
        codes: dict[float, list[int]] = defaultdict(list)
        for code, number in enumerate(numbers):
            codes[number].append(code)
        builder = self._builder
        return builder.select(
            [(builder.member(cells, each), builder.constant(n)) for n, each in codes.items()]
        )

    def goal(self, value: Value, written: Term) -> int:
        builder = self._builder
        if isinstance(value, Word) and isinstance(value.term, Name):
            meaning = self._vocabulary.meaning(value.term)
            if meaning is None or value.origin is Origin.UNBOUND:
                raise self._vocabulary.unknown(value.term)
            if isinstance(meaning, bool):
                return TRUE if meaning else FALSE
            if isinstance(meaning, Indicator):
                return builder.member(builder.column(meaning.position), [meaning.code])
            if not isinstance(meaning, TableColumn):
                return self._truth_of(meaning)
            if meaning.column.is_concept:
                # A comparison has a fuzzy truth among the facts, for the network to fill in.
                return builder.compare(">", builder.column(meaning.position), builder.constant(0))
            if meaning.column.binary:
                # A later 2 or -999 is neither true nor false, so a constraint on it fails closed.
                cells = builder.column(meaning.position)
                answer = builder.select([(builder.member(cells, [0, 1]), cells)])
                return negate(builder.member(answer, [0]))
            if (yes := meaning.column.codes_meaning(True)) is not None:
                return builder.member(builder.column(meaning.position), yes)
        elif isinstance(value, int) and isinstance(written, Name):
            node = builder.nodes[value]
            if node.op is Op.INDICATOR:
                return node.literals[0]
            options = node.numbers if node.op is Op.SELECT else (value,)
            if {builder.value_of(option) for option in options} <= {0, 1}:
                return builder.compare("=", value, builder.constant(1))
        if isinstance(written, Name) and (found := self._text_column(value)):
            mend = f"Test a category: {written} = {Text(found.column.categories[0])}."
        elif isinstance(written, Name):
            mend = "Compare it with something. At least is '>=', not '=>'."
        elif isinstance(written, Number):
            mend = "Numbers have no comma, as in 1000.5. To name one, write 'limit = 30.'"
        else:
            mend = "Compare it with something. To name a number, write 'name = ...'."
        raise Mistake(f"{written} is not true or false. {mend}", written.span)

    def arithmetic(self, op: Op, operands: Sequence[Value], written: Term) -> Value:
        numbers = [each if isinstance(each, Choice) else self.number(each) for each in operands]
        plain = [each for each in numbers if isinstance(each, int)]
        if len(plain) == len(numbers):
            return self._dates.arithmetic(op, plain, written)
        if len(numbers) == 1:
            return self._combine(op, numbers, written)
        return reduce(lambda left, right: self._combine(op, [left, right], written), numbers)

    def _combine(self, op: Op, operands: Sequence[Choice | int], written: Term) -> Choice:
        guards: dict[int, list[int]] = defaultdict(list)
        for guard, numbers in self._ways(operands, written):
            guards[self._dates.arithmetic(op, numbers, written)].append(guard)
        return Choice(tuple((self._builder.any_of(each), n) for n, each in guards.items()))

    def _ways(self, operands: Sequence[Choice | int], written: Term) -> list[tuple[int, list[int]]]:
        ways: list[tuple[int, list[int]]] = [(TRUE, [])]
        for operand in operands:
            options = operand.options if isinstance(operand, Choice) else ((TRUE, operand),)
            if len(ways) * len(options) > MAX_ALTERNATIVES:
                raise too_many_alternatives(written)
            self._budget.spend(len(ways) * len(options) - 1, written)
            ways = [
                (self._builder.all_of([guard, further]), [*numbers, number])
                for guard, numbers in ways
                for further, number in options
            ]
        return ways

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
        """A value as a number, reading a constant in the light of the column that it faces."""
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
        """None where the two are to be compared as numbers."""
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
        """None where codes are compared, as a constraint must to tell that a category is new."""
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
        """Constants that only helpers know, as in `band(age, young)`."""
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
        """A constant that equals nothing it meets is a misspelling, not a false test."""
        return [
            self._vocabulary.unknown(term)
            for term in self._unmatched.values()
            if loosely(spelling(term)) not in self._matched
        ]


def too_many_alternatives(at: Term) -> Mistake:
    return Mistake(
        f"The variables here take more than {MAX_ALTERNATIVES:,} combinations of values. Give "
        "the clauses of each helper with an output conditions that exclude one another.",
        at.span,
    )
