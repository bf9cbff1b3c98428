"""The predicates that every theory has, unless it defines its own of the same name."""

from instil.data.clock import minutes_of
from instil.data.schema import Schema
from instil.data.sequences import letters_meant, position_name, positions
from instil.data.text_tests import SEARCHES
from instil.errors import listed
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import Op
from instil.knowledge.compiler.names import spelling
from instil.language.source import Mistake
from instil.language.syntax import (
    FUNCTION_NAMES,
    Call,
    Name,
    Number,
    Operation,
    Span,
    Term,
    Text,
    is_operation,
)

FUNCTIONS = {name: Op[name.upper()] for name in FUNCTION_NAMES}
OF_ONE_NUMBER = [name for name in FUNCTIONS if name not in ("min", "max")]
OPERATORS = {"+": Op.SUM, "-": Op.NEGATE, "*": Op.MULTIPLY, "/": Op.DIVIDE, "**": Op.POWER}
USAGE = {
    "between": "between(Low, High, x)",
    "missing": "missing(x)",
    "in": "in(x, [Low, High])",
    "not_in": "not_in(x, [Low, High])",
    "min": "min(x, y) > 0",
    "max": "max(x, y) > 0",
    **{name: f"{name}(x) > 1" for name in OF_ONE_NUMBER},
    **{name: f'{name}(column, "some text")' for name in SEARCHES},
}


def misused(call: Call) -> Mistake:
    return Mistake(f"Use {call.name.text} like this: {USAGE[call.name.text]}.", call.span)


def membership(goal: Term, lists_columns: bool) -> Term:
    """`x in [...]` tests a set, except that PSyKE prints its ranges that way too."""
    operator, members = "not_in" if is_operation(goal, "not_in") else "in", goal.parts[1].parts
    if lists_columns and len(members) == 2 and all(isinstance(end, Number) for end in members):
        return Call(Name(operator), goal.parts, span=goal.span)
    inside = Operation("in", goal.parts, span=goal.span)
    return inside if operator == "in" else Operation("not", (inside,), span=goal.span)


def range_test(call: Call, lists_columns: bool) -> Term:
    """`between`, and PSyKE's `in` and `not_in`, written as comparisons."""
    name = call.name.text
    if name != "between" and not lists_columns:
        raise Mistake(
            f"{name}(...) tests a range only in PSyKE's clauses, whose heads list the columns. "
            "Write 'x in [a, b]' for a set, or 'between(Low, High, x)' for a range.",
            call.span,
        )
    match name, call.arguments:
        case "between", (Number(start), Number(end), _) if start > end:
            raise misused(call)
        case "between", (_, Number(), Number()):
            raise misused(call)
        case "between", (Text(first), Text(last), value) if _passes_midnight(first, last):
            raise Mistake(
                "A range of times cannot pass midnight. Write "
                f'({value} >= "{first}" or {value} =< "{last}").',
                call.span,
            )
        case "between", (low, high, value):
            return _within(low, value, high, call.span)
        case "in" | "not_in", (value, Operation("list", (low, high))):
            inside = _within(low, value, high, call.span)
            return inside if name == "in" else Operation("not", (inside,), span=call.span)
    raise misused(call)


def _passes_midnight(first: str, last: str) -> bool:
    start, end = minutes_of(first), minutes_of(last)
    return start is not None and end is not None and start > end


def _within(low: Term, value: Term, high: Term, span: Span) -> Term:
    bounds = tuple(Operation("=<", pair, span=span) for pair in ((low, value), (value, high)))
    return Operation("and", bounds, span=span)


def pattern_literals(builder: Builder, schema: Schema, pattern: Term) -> list[int]:
    """One literal for each position of `@start 'LETTERS'`."""
    start, letters = int(spelling(pattern.parts[0])), spelling(pattern.parts[1]).upper()
    columns = {c.name: (index, c) for index, c in enumerate(schema.columns) if c.sequence}
    if not columns:
        raise Mistake(
            "A pattern needs a sequence column. Declare one: ':- sequence(dna, -30).'", pattern.span
        )
    names = list(columns)
    sequence = columns[names[0]][1].sequence or ""
    wanted = [position_name(sequence, each) for each in positions(start, len(letters))]
    if not wanted or not columns.keys() >= set(wanted):
        raise Mistake(
            f"The pattern must lie within {names[0]} to {names[-1]}, with no position 0, and "
            "hold at least one letter.",
            pattern.span,
        )
    literals = []
    for name, letter in zip(wanted, letters, strict=True):
        index, column = columns[name]
        if not (meant := letters_meant(letter, column.categories)):
            raise Mistake(
                f"{letter!r} is not a letter of {sequence!r}, which has "
                f"{listed(column.categories)}.",
                pattern.parts[1].span,
            )
        literals.append(builder.member(builder.column(index), map(column.categories.index, meant)))
    return literals
