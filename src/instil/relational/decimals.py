"""Tracks which numbers are floats in ProbLog, which tells 2.0 from 2. Instil does not."""

from collections.abc import Iterable, Sequence

from instil.language.syntax import Call, Name, Number, Term, is_operation, walk
from instil.relational.annotations import heads
from instil.relational.dependencies import atoms_in
from instil.relational.grounding import Stated

_ROUNDING, _DECIMAL = ("floor", "ceiling", "truncate"), ("sqrt", "exp", "log")


def is_decimal(term: Term, text: str, variables: Iterable[Term] = ()) -> bool:
    """Whether ProbLog makes this number or formula a float, given the `variables` that are."""
    if isinstance(term, Number):
        return not {*".eE"}.isdisjoint(text[term.span.start : term.span.end])
    if isinstance(term, Call) and term.name.text in (*_ROUNDING, *_DECIMAL):
        return term.name.text in _DECIMAL
    parts = (is_decimal(part, text, variables) for part in term.parts)
    return is_operation(term, "/") or (isinstance(term, Name) and term in variables) or any(parts)


def decimal_arguments(stated: Sequence[Stated]) -> set[tuple[str, int]]:
    """The predicates and places to which some clause gives a decimal."""
    found, size = set[tuple[str, int]](), -1
    while size < (size := len(found)):
        for clause, source, _ in stated:
            held = {part for at, part in _arguments(atoms_in(clause.body)) if at in found}
            for goal in walk(clause.body):
                if is_operation(goal, "is") and is_decimal(goal.parts[1], source.text, held):
                    held.add(goal.parts[0])
            given = (each for each in _arguments(heads(clause.head)) if not each[1].parts)
            found |= {at for at, part in given if is_decimal(part, source.text, held)}
    return found


def whole_arguments(stated: Sequence[Stated]) -> set[tuple[str, int]]:
    """The predicates and places at which a head has a number without a point."""
    return {
        at
        for clause, source, _ in stated
        for at, part in _arguments(heads(clause.head))
        if isinstance(part, Number) and not is_decimal(part, source.text)
    }


def _arguments(atoms: Iterable[Term]) -> list[tuple[tuple[str, int], Term]]:
    calls = (atom for atom in atoms if isinstance(atom, Call))
    return [((call.name.text, n), part) for call in calls for n, part in enumerate(call.parts)]
