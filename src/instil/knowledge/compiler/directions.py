"""Ties stated directions and risks to a table, and refuses rules that contradict them."""

from collections.abc import Iterator

from instil.data.schema import Kind, Schema
from instil.data.target import Target
from instil.errors import suggest
from instil.knowledge.circuit.graph import Circuit, Direction
from instil.knowledge.compiler.declarations import find_column
from instil.knowledge.compiler.names import Labels, Names, spelling
from instil.language.source import Mistake
from instil.language.syntax import SIGNS, Call, Declaration, Name, SyntaxTree


def directions_in(program: SyntaxTree, schema: Schema, target: Target) -> tuple[Direction, ...]:
    return tuple(
        Direction(each, _column(each, schema), _label(each, target), SIGNS[each.kind])
        for each in program.declarations
        if each.kind in SIGNS
    )


def _column(declaration: Declaration, schema: Schema) -> int:
    position = find_column(declaration.column, schema.names)
    column = schema.columns[position]
    has_order = column.is_ordered or column.codes_meaning(True) is not None
    if column.is_concept or (column.kind is Kind.CATEGORY and not has_order):
        raise Mistake(
            f"The values of {column.name!r} have no order, so nothing can rise with them. List "
            f"them from the lowest up: ':- levels({declaration.column}, [...]).'",
            declaration.column.span,
        )
    return position


def _label(declaration: Declaration, target: Target) -> int:
    (term,) = declaration.arguments
    own = Names([target.name or "y", "y"][: 1 + (target.name not in (None, "y"))])
    if target.is_numeric:
        if target.name is None or own.matches(term):
            return 0
        mend = f"{declaration.kind}({declaration.column}, {Name(target.name)})"
        raise Mistake(f"In a regression, name the target: ':- {mend}.'", term.span)
    if isinstance(term, Call) and (term.name.text == "class" or own.matches(term.name)):
        term = term.arguments[-1]
    if (label := Labels(target).find(term)) is None:
        mend = suggest(spelling(term), target.names)
        raise Mistake(f"Unknown class {spelling(term)!r}. {mend}", term.span)
    return label


def misplaced_risks(circuit: Circuit, target: Target) -> Iterator[Mistake]:
    for rule in circuit.rules:
        if rule.risk is not None and (rule.label is None or target.is_numeric):
            yield Mistake(
                "A risk before '::' is the share of a class, so it may only precede a rule that "
                "concludes one. Remove it here.",
                rule.clause.span,
            )
