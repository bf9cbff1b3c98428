"""How large a syntax tree is, once the middle of each `a < x < b` is written twice."""

from collections.abc import Iterable

from instil.language.source import Mistake
from instil.language.syntax import Term

_SMALL_TERM = 100


def check_repeats(terms: Iterable[Term | None], most: int) -> None:
    """Refuse chained comparisons that would expand to more than `most` repeated terms.

    Nested chains double at each level, so each shared term is measured only once.
    """
    sizes: dict[int, int] = {}
    repeats = 0
    pending = [(term, False) for term in terms if term]
    while pending:
        term, is_measured = pending.pop()
        if is_measured:
            sizes[id(term)] = 1 + sum(sizes.get(id(part), 1) for part in term.parts)
        elif id(term) not in sizes:
            pending += [(term, True), *((part, False) for part in term.parts if part.parts)]
        elif sizes[id(term)] > _SMALL_TERM and (repeats := repeats + sizes[id(term)]) > most:
            raise Mistake(
                f"Written out, the chained comparisons come to more than {most:,} terms. Name "
                "the middle of each chain with a helper.",
                term.span,
            )
