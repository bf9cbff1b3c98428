"""The goals, facts and patterns that a caller types."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from instil.errors import InstilError
from instil.language.parser import parse
from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, Term
from instil.relational.terms import Atom, as_atom, matches, signature, sort_key

if TYPE_CHECKING:
    from instil.relational.grounding import Grounding


def parse_goal(text: str) -> tuple[Term, Source]:
    bare = str(text).strip().removeprefix("?-").rstrip(".?").strip()
    source = Source(f":- {bare}.", "<goal>")
    match parse(source, "instil").clauses:
        case (Clause(None, Term() as body),):
            return body, source
    raise InstilError(f"{text!r} is not one goal. Join its parts with commas.")


def parse_goals(texts: Iterable[str]) -> list[tuple[Term, Source]]:
    return list(map(parse_goal, [texts] if isinstance(texts, str) else texts))


def as_fact(term: Term, source: Source) -> Atom:
    if (atom := as_atom(term)) is None:
        message = "List inputs and learnable facts one by one, without variables."
        raise source.error([Mistake(message, term.span)])
    return atom


def select(patterns: Sequence[tuple[Term, Source]], grounding: "Grounding") -> list[Atom]:
    """An atom with no variable is kept even if nothing derives it, so that columns line up."""
    from instil.relational.grounding import unknown_predicate

    defined = {signature(clause.head) for clause, *_ in grounding.stated if clause.head}
    selected = []
    for pattern, source in patterns:
        try:
            if signature(pattern) not in defined:
                raise unknown_predicate(pattern, defined)
        except Mistake as mistake:
            raise source.error([mistake]) from None
        if atom := as_atom(pattern):
            selected.append(atom)
        else:
            matching = (each for each in grounding.atoms.values() if matches(pattern, each))
            selected += sorted(matching, key=sort_key)
    return selected
