"""Statements with no head that say how to read the theory or the table."""

from dataclasses import replace

from instil.language.source import Mistake, Source
from instil.language.syntax import (
    Call,
    Declaration,
    Name,
    Number,
    Operation,
    SequenceDirective,
    SyntaxTree,
    Term,
    Text,
)

_USAGE = {
    "sequence": "Name a column and its first position, which cannot be 0: ':- sequence(dna, -30).'",
    "categories": "Name a column and list its values: ':- categories(job, [clerk, miner]).' If "
    "they cannot be listed, write ':- categories(job, any).'",
    "ignore": "Name one column in each directive: ':- ignore(sex).'",
    "levels": "Name a column and list its values from the lowest up: "
    "':- levels(grade, [low, mid, high]).'",
    "increases": "Name a column, and the class or target that rises with it: "
    "':- increases(glucose, diabetes).'",
    "decreases": "Name a column, and the class or target that falls as it rises: "
    "':- decreases(weight, mpg).'",
}
DIRECTIVES = frozenset(_USAGE)


def directed(program: SyntaxTree, goal: Term | None, source: Source) -> SyntaxTree | None:
    """The program with this directive, or None if the goal is no directive."""
    if goal == Name("ordered"):
        return replace(program, ordered=True)
    if not isinstance(goal, Call) or (kind := goal.name.text) not in _USAGE:
        return None
    column, *rest = goal.arguments
    if isinstance(column, Text):
        column = Name(column.text, True, span=column.span)
    match kind, column, rest:
        case "sequence", Name() as name, [Number(start)] if start.is_integer() and start != 0:
            if program.sequence:
                raise Mistake("A theory has one sequence column. Remove one directive.", goal.span)
            return replace(program, sequence=SequenceDirective(name, int(start)))
        case "categories", Name() as name, [values] if values == Name("any") or _is_list(values):
            pass
        case "ignore", Name() as name, []:
            pass
        case "levels", Name() as name, [values] if _is_list(values):
            pass
        case "increases" | "decreases", Name() as name, [Name() | Text() | Number() | Call()]:
            pass
        case _:
            raise Mistake(_USAGE[kind], goal.span)
    declaration = Declaration(kind, name, tuple(rest), source.line(goal.span.start), goal.span)
    return replace(program, declarations=(*program.declarations, declaration))


def _is_list(term: Term) -> bool:
    """Whether the term is a list of one or more constants."""
    match term:
        case Operation("list", items) if items:
            return all(isinstance(item, Name | Text | Number) for item in items)
    return False
