"""A circuit's nodes as rules again, which compile to the same truths."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import count

from instil.data.schema import Column, Kind, Schema
from instil.data.sequences import letter_for, position_of, positions
from instil.knowledge.analysis.rule_terms import column_term, date_term, name_term, time_term
from instil.knowledge.circuit.graph import FALSE, GATES, TRUE, Node, Op, is_negated, negate, node_of
from instil.knowledge.compiler.built_ins import FUNCTIONS, OPERATORS
from instil.knowledge.compiler.names import loosely
from instil.language.syntax import Call, Clause, Name, Number, Operation, Term, Text, is_operation

_DEEPEST, _DEEPEST_NUMBER = 3, 6
"""What lies deeper becomes a helper, so that shared parts are not written out without end."""
_CONNECTIVES = {Op.AND: "and", Op.OR: "or", Op.IMPLIES: "=>", Op.EQUIVALENT: "<=>"}
_SPELLINGS = {op: spelling for spelling, op in (FUNCTIONS | OPERATORS).items()}
_MIRRORED = {">": "<", "=<": ">="}


class Decompiler:
    """Turns a circuit's nodes back into clauses.

    `helpers` names literals that are defined elsewhere. No new helper gets a name in `taken`.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        schema: Schema,
        helpers: Mapping[int, str],
        taken: Collection[str] = (),
    ) -> None:
        self._nodes = nodes
        self._schema = schema
        self._has_times = any(column.kind is Kind.TIME for column in schema.columns)
        self._times = cache(self._count_times)
        self._helpers = dict(helpers)
        self._taken = {loosely(name) for name in (*taken, *helpers.values(), *schema.names)}
        self._suggested: dict[int, str] = {}
        self._values: dict[int, str] = {}
        self._undefined: list[tuple[str, int, bool]] = []

    def suggest(self, literal: int, name: str) -> None:
        """If the literal is used, make it a helper of about this name."""
        self._suggested.setdefault(literal, name)

    def clauses(self, head: Term, literal: int) -> list[Clause]:
        """A clause for each alternative."""
        body = self._written(literal, 0)
        return [Clause(head, each) for each in (body.parts if is_operation(body, "or") else [body])]

    def definitions(self) -> list[Clause]:
        """Return the definitions of the new helpers that the terms written so far use."""
        found: list[Clause] = []
        while self._undefined:
            name, index, is_value = self._undefined.pop(0)
            found += self._giving(name, index) if is_value else self.clauses(name_term(name), index)
        return found

    def term(self, literal: int, depth: int = 0) -> Term:
        for known in (self._helpers, self._suggested):
            for each in (literal, negate(literal)):
                if each in known:
                    return _signed(self._helper(each, known[each]), each != literal)
        node = self._nodes[node_of(literal)]
        is_nested = any(self._nodes[child].op in GATES for child in node.children)
        if node.op in GATES and depth + is_nested >= _DEEPEST:
            return self._helper(literal, "part")
        return self._written(literal, depth)

    def _helper(self, literal: int, stem: str) -> Name:
        if literal not in self._helpers:
            self._helpers[literal] = self._new(stem, literal, is_value=False)
        return name_term(self._helpers[literal])

    def _new(self, stem: str, index: int, *, is_value: bool) -> str:
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(each for each in names if loosely(each) not in self._taken)
        self._taken.add(loosely(name))
        self._undefined.append((name, index, is_value))
        return name

    def _written(self, literal: int, depth: int) -> Term:
        node, negated = self._nodes[node_of(literal)], is_negated(literal)
        if literal in (TRUE, FALSE):
            return Name("false" if negated else "true")
        if node.op not in GATES:
            calls: list[Term] = []
            test = self._atom(node, negated, calls, depth)
            return _joined("and", [*calls, test])
        literals = (
            node.literals if node.op is Op.IMPLIES else sorted(node.literals, key=self._place)
        )
        operands = [self.term(each, depth + 1) for each in literals]
        if node.op is Op.AT_LEAST:
            counted = _patterns_joined(operands)
            # A lone pattern is counted by its positions, and any other as one item.
            items = counted if len(counted) == 1 and all(map(_is_letter, operands)) else operands
            return _signed(Operation("of", (Number(float(node.constants[0])), *items)), negated)
        if node.op is Op.AND:
            return _signed(_joined("and", _patterns_joined(operands)), negated)
        return _signed(Operation(_CONNECTIVES[node.op], tuple(operands)), negated)

    def _place(self, literal: int) -> tuple[float, bool, bool]:
        """Tests go in the table's order, with lower bounds first and `missing` last."""
        node = top = self._nodes[node_of(literal)]
        while children := [i for i in node.children if self._nodes[i].op is not Op.CONSTANT]:
            node = self._nodes[children[0]]
        return sum(node.constants), top.op is Op.MISSING, is_negated(literal)

    def _column(self, number: int) -> Column | None:
        node = self._nodes[number]
        return self._schema.columns[int(node.constants[0])] if node.op is Op.COLUMN else None

    def _atom(self, node: Node, negated: bool, calls: list[Term], depth: int) -> Term:
        if node.op is Op.MEMBER:
            # A 0/1 column that stands as a goal is tested only where it is 0 or 1.
            node = node._replace(numbers=(self._recoded(node.numbers[0]),))
        columns = [self._column(each) for each in node.numbers]
        if node.op is Op.EQUAL and any(c and c.kind is Kind.CATEGORY for c in columns):
            # One text column was recoded to be compared with another.
            sides = [self._number(self._recoded(each), calls, depth) for each in node.numbers]
            return Operation("\\=" if negated else "=", tuple(sides))
        sides = [self._number(each, calls, depth) for each in node.numbers]
        if node.op is Op.MISSING:
            return _signed(Call(Name("missing"), (sides[0],)), negated)
        if node.op is Op.MEMBER:
            assert columns[0]
            return _membership(sides[0], columns[0], node.constants, negated)
        operator = (("=", "\\=") if node.op is Op.EQUAL else (">", "=<"))[negated]
        if isinstance(sides[0], Number):
            sides, columns = sides[::-1], columns[::-1]
            operator = _MIRRORED.get(operator, operator)
        if columns[0] and columns[0].is_concept:
            return _signed(sides[0], negated)
        if columns[0] and columns[0].kind is Kind.DATE and isinstance(sides[1], Number):
            as_moment = columns[0].has_times and operator not in ("<", ">=")
            sides[1] = date_term(columns[0], sides[1].value, as_moment=as_moment)
        if any(self._times(each) == 1 for each in node.numbers):
            sides = [*map(time_term, sides)]
        return Operation(operator, tuple(sides))

    def _count_times(self, number: int) -> int:
        """The columns of times of day that a number adds up, less those that it subtracts."""
        node, column = self._nodes[number], self._column(number)
        if column or not self._has_times:
            return int(bool(column and column.kind is Kind.TIME))
        counts = [*map(self._times, node.numbers)]
        if node.op in (Op.SUM, Op.NEGATE):
            return sum(counts) if node.op is Op.SUM else -counts[0]
        return max(counts) if node.op in (Op.MIN, Op.MAX, Op.SELECT) else 0

    def _recoded(self, number: int) -> int:
        literals = self._nodes[number].literals
        return self._nodes[node_of(literals[0])].numbers[0] if literals else number

    def _number(self, index: int, calls: list[Term], depth: int) -> Term:
        """Write a numeric node as a term. `calls` collects the goals that bind its variables."""
        node = self._nodes[index]
        if node.op is Op.COLUMN:
            return column_term(self._schema, int(node.constants[0]))
        if node.op is Op.CONSTANT:
            return Number(float(node.constants[0]))
        if node.op is Op.OTHERWISE:
            # The compiler works out again what stands in for a sum with missing cells.
            return self._number(node.numbers[0], calls, depth)
        if node.op is Op.SELECT or depth >= _DEEPEST_NUMBER:
            return self._output(index, calls)
        if node.op is Op.INDICATOR:
            return self.term(node.literals[0], depth + 1)
        parts = tuple(self._number(each, calls, depth + 1) for each in node.numbers)
        if (node.op, self._times(index)) in ((Op.MIN, 1), (Op.MAX, 1), (Op.SUM, -1)):
            parts = tuple(map(time_term, parts))
        spelling = _SPELLINGS[node.op]
        return Call(Name(spelling), parts) if spelling in FUNCTIONS else Operation(spelling, parts)

    def _output(self, index: int, calls: list[Term]) -> Term:
        if index not in self._values:
            self._values[index] = self._new("value", index, is_value=True)
        variable = Name(self._values[index].capitalize())
        if (call := Call(Name(self._values[index]), (variable,))) not in calls:
            calls.append(call)
        return variable

    def _giving(self, name: str, index: int) -> Iterable[Clause]:
        node, variable = self._nodes[index], Name(name.capitalize())
        options = zip(node.literals, node.numbers, strict=False)
        for guard, number in options if node.op is Op.SELECT else [(TRUE, index)]:
            goals = [self.term(guard, 1)] if guard != TRUE else []
            value = self._number(number, goals, 0)
            body = _joined("and", [*goals, Operation("is", (variable, value))])
            yield Clause(Call(Name(name), (variable,)), body)


class Describer(Decompiler):
    """Writes a test for a reader, with no helper of its own making."""

    def _output(self, index: int, calls: list[Term]) -> Term:
        return Name("a computed value")


def _signed(term: Term, negated: bool) -> Term:
    if negated and is_operation(term, "not"):
        return term.parts[0]
    return Operation("not", (term,)) if negated else term


def _joined(operator: str, terms: Sequence[Term]) -> Term:
    parts = [p for term in terms for p in (term.parts if is_operation(term, operator) else [term])]
    return Operation(operator, tuple(parts)) if len(parts) > 1 else parts[0]


def _membership(subject: Term, column: Column, codes: Sequence[float], negated: bool) -> Term:
    members = [int(code) for code in codes if code >= 0]
    if column.kind is not Kind.CATEGORY:
        return _signed(subject, not negated)
    if members == column.codes_meaning(True):
        return _signed(subject, negated)
    if not members:
        # False for every cell, and still unknown for a missing one.
        other = _membership(subject, column, [0], False)
        return _signed(Operation("and", (other, _signed(other, True))), negated)
    texts = [column.categories[code] for code in members]
    if column.sequence and (letter := letter_for(texts, column.categories)):
        place = Number(float(position_of(column.name)))
        return _signed(Operation("@", (place, Name(letter, quoted=True))), negated)
    if len(texts) == 1:
        return Operation("\\=" if negated else "=", (subject, Text(texts[0])))
    return _signed(Operation("in", (subject, Operation("list", tuple(map(Text, texts))))), negated)


def _is_letter(term: Term) -> bool:
    return is_operation(term, "@") and len(_pattern(term)[1]) == 1


def _pattern(term: Term) -> tuple[int, str]:
    start, letters = term.parts
    assert isinstance(start, Number) and isinstance(letters, Name)
    return int(start.value), letters.text


def _patterns_joined(terms: Sequence[Term]) -> list[Term]:
    """Letters at neighbouring positions as one pattern, ahead of the other terms."""
    runs: list[tuple[int, str]] = []
    for start, letter in sorted(map(_pattern, filter(_is_letter, terms))):
        if runs and positions(runs[-1][0], len(runs[-1][1]) + 1)[-1] == start:
            runs[-1] = runs[-1][0], runs[-1][1] + letter
        else:
            runs.append((start, letter))
    patterns = [Operation("@", (Number(float(at)), Name(text, True))) for at, text in runs]
    return [*patterns, *(term for term in terms if not _is_letter(term))]
