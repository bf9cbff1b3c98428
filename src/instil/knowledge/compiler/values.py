"""Converts values to circuit nodes, as numbers or as goals."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

from instil.data.cells import ISO_DATE, parse_number
from instil.data.clock import minutes_of
from instil.data.schema import Kind
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE, TRUE, Op, negate
from instil.knowledge.compiler.budget import Budget
from instil.knowledge.compiler.dates import Dates
from instil.knowledge.compiler.predicates import Predicate
from instil.knowledge.compiler.solutions import Choice, Origin, Value, Word, is_unbound
from instil.knowledge.compiler.vocabulary import Indicator, TableColumn, Vocabulary
from instil.language.source import MAX_ALTERNATIVES, Mistake
from instil.language.syntax import Name, Number, Term, Text


class Values:
    def __init__(
        self,
        builder: Builder,
        vocabulary: Vocabulary,
        truth_of: Callable[[Predicate], int],
        budget: Budget,
    ) -> None:
        self._budget = budget
        self._builder = builder
        self._vocabulary = vocabulary
        self._truth_of = truth_of
        self._dates = Dates(builder, vocabulary.schema)
        self.sums = self._dates.sums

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
            if column.is_ordered:
                top = f"2 * ({value.term} >= {Text(column.categories[-1])})"
                raise Mistake(
                    f"A level is not a number. Give it points, as in {top}.", value.term.span
                )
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


def too_many_alternatives(at: Term) -> Mistake:
    return Mistake(
        f"The variables here take more than {MAX_ALTERNATIVES:,} combinations of values. Give "
        "the clauses of each helper with an output conditions that exclude one another.",
        at.span,
    )
