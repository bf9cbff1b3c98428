"""Ground atoms as ProbLog prints them: without spaces, and each constant as it is written."""

from collections.abc import Iterable

from instil.language.syntax import Name, Number, Term, Text, walk
from instil.relational.annotations import heads
from instil.relational.dependencies import atoms_in
from instil.relational.ground_terms import Ground, constant, written
from instil.relational.grounding import Stated


class Printer:
    def __init__(self, stated: Iterable[Stated]) -> None:
        self._spellings: dict[Ground | None, str] = {}
        for clause, source, _ in stated:
            for term in walk(*heads(clause.head), *atoms_in(clause.body)):
                if isinstance(term, Name | Number | Text) and term.span.end:
                    typed = source.text[term.span.start : term.span.end]
                    self._spellings.setdefault(constant(term), _spelt(term, typed))

    def of(self, value: Ground) -> str:
        if not isinstance(value, tuple):
            return self._spellings.get(value) or written(_rounded(value))
        name, *arguments = map(self.of, value)
        return f"{name}({','.join(arguments)})" if arguments else name


def _spelt(term: Term, typed: str) -> str:
    return repr(term.value) if isinstance(term, Number) and "." in typed else str(term)


def _rounded(value: str | float) -> str | float:
    return round(value, 15) if isinstance(value, float) else value
