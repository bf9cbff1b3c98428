"""The goals, facts and patterns that a caller types."""

from collections.abc import Iterable

from instil.errors import InstilError
from instil.language.parser import parse
from instil.language.prolog import PROGRAM
from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, Term, walk
from instil.relational.bodies import conjunctions
from instil.relational.formulas import is_arithmetic
from instil.relational.ground_terms import Atom, as_atom
from instil.relational.reading import refuse_misreadings


def parse_goal(text: str) -> tuple[Term, Source]:
    bare = str(text).strip().removeprefix("?-").rstrip(".?").strip()
    # With no head, a goal such as categories(book, X) would be taken for a directive.
    source = Source(f"goal :- {bare}.", "<goal>")
    match (tree := parse(source, PROGRAM)).clauses:
        case (Clause(_, Term() as body),):
            refuse_misreadings(tree, source)
            with source.reporting():
                conjunctions(body)
            return body, source
    raise InstilError(f"{text!r} is not one goal. Join its parts with commas.")


def parse_goals(texts: Iterable[str]) -> list[tuple[Term, Source]]:
    """Parse facts or patterns. They are matched as written, so arithmetic is refused."""
    goals = list(map(parse_goal, [texts] if isinstance(texts, str) else texts))
    for goal, source in goals:
        for term in filter(is_arithmetic, walk(*goal.parts)):
            raise source.error(
                [
                    Mistake(
                        "Arithmetic is not computed in a fact or pattern. Write the value.",
                        term.span,
                    )
                ]
            )
    return goals


def as_fact(term: Term, source: Source) -> Atom:
    if (atom := as_atom(term)) is None:
        message = "List facts one by one, without variables. Quote a name that has a capital."
        raise source.error([Mistake(message, term.span)])
    return atom
