"""Which predicates a clause defines and reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from instil.language.syntax import Call, Clause, Name, Term, is_operation
from instil.relational.annotations import heads
from instil.relational.bodies import is_aggregate, is_between
from instil.relational.ground_terms import signature

type Predicate = tuple[str, int]

QUERY = "query", 1
_CONSTANTS = Name("true"), Name("false")


def atoms_in(body: Term | None) -> Iterator[Term]:
    """The atoms of a body, including those inside negations and aggregates."""
    if body and is_aggregate(body):
        yield from atoms_in(body.parts[1])
    elif body and is_operation(body, "and", "or", "not", "=>"):
        for part in body.parts:
            yield from atoms_in(part)
    elif body and _is_named(body) and not is_between(body) and body not in _CONSTANTS:
        yield body


def _is_named(term: Term) -> bool:
    return isinstance(term, Call) or (isinstance(term, Name) and not term.is_variable)


def read_by(*bodies: Term | None) -> set[Predicate]:
    return {signature(atom) for body in bodies for atom in atoms_in(body)}


def defined_by(*clauses: Clause) -> set[Predicate]:
    return {signature(head) for each in clauses for head in heads(each.head) if _is_named(head)}


def uses_of(clauses: Iterable[Clause]) -> dict[Predicate, set[Predicate]]:
    uses: dict[Predicate, set[Predicate]] = defaultdict(set)
    for clause in clauses:
        for predicate in defined_by(clause) if clause.body else ():
            uses[predicate] |= read_by(clause.body)
    return dict(uses)


def reached(
    starts: Iterable[Predicate], uses: Mapping[Predicate, set[Predicate]]
) -> set[Predicate]:
    found = set(starts)
    pending = list(found)
    while pending:
        new = uses.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
