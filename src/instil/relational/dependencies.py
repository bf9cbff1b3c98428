"""Which predicates a clause defines and reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from instil.language.syntax import Call, Clause, Name, Term, is_operation
from instil.relational.annotations import heads
from instil.relational.bodies import is_aggregate, is_between
from instil.relational.ground_terms import signature

type Predicate = tuple[str, int]

QUERY = "query", 1


def atoms_in(body: Term | None) -> Iterator[Term]:
    """Those under negations and aggregates too."""
    if body and is_aggregate(body):
        yield from atoms_in(body.parts[1])
    elif body and is_operation(body, "and", "or", "not", "=>"):
        for part in body.parts:
            yield from atoms_in(part)
    elif (isinstance(body, Call) and not is_between(body)) or (
        isinstance(body, Name) and not body.is_variable and body.text not in ("true", "false")
    ):
        yield body


def read_by(*bodies: Term | None) -> set[Predicate]:
    return {signature(atom) for body in bodies for atom in atoms_in(body)}


def defined_by(*clauses: Clause) -> set[Predicate]:
    return read_by(*(head for clause in clauses for head in heads(clause.head)))


def uses_of(clauses: Iterable[Clause]) -> dict[Predicate, set[Predicate]]:
    uses = defaultdict(set)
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
