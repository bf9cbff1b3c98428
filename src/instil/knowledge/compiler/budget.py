"""A limit on the work of expanding helpers, which grows with the theory's length."""

from collections.abc import Sequence
from functools import cached_property

from instil.language.source import MAX_EXPANSION, MAX_EXPANSION_PER_TERM, Mistake
from instil.language.syntax import Clause, Term, walk


class LimitReached(Exception):
    """Ends compilation at once, where other mistakes let it go on to find more."""

    def __init__(self, *mistakes: Mistake) -> None:
        self.mistakes = mistakes


class Budget:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        self._clauses = clauses
        self._spent = 0

    @cached_property
    def _limit(self) -> int:
        terms = sum(1 for clause in self._clauses for _ in walk(clause.head, clause.body))
        return MAX_EXPANSION + MAX_EXPANSION_PER_TERM * terms

    def spend(self, steps: int, at: Term) -> None:
        self._spent += steps
        if self._spent > MAX_EXPANSION and self._spent > self._limit:
            message = f"Expanded, the helpers have more than {self._limit:,} terms."
            mend = "Call them with fewer different arguments, or compute a column beforehand."
            raise LimitReached(Mistake(f"{message} {mend}", at.span))
