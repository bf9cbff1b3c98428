"""Clauses in the words that their author used."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from instil.language.source import Source
from instil.language.syntax import Call, Clause, Name, Term, walk

_QUOTED = (
    r"'(?:[^'\\\n]|\\.)*+'|[‘’`][^‘’'`\n]*[‘’']|"
    r'"(?:[^"\\\n]|\\.)*+"|[“”„][^“”"\n]*[“”"]'
)
_COMMENT = r"%[^\n]*|/\*.*?\*/"
_STOPS = re.compile(rf"{_QUOTED}|{_COMMENT}|(\.(?!\d))", re.DOTALL)
_GAPS = re.compile(rf"({_QUOTED})|(?:[\s\ufeff]|{_COMMENT})+", re.DOTALL)
_MOST_ARGUMENTS = 6


def figure(number: float) -> str:
    """Format to four significant digits, with no exponent for the usual sizes of a target.

    >>> figure(10090.4), figure(0.123456)
    ('10,090', '0.1235')
    """
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def as_written(clauses: Sequence[Clause], source: Source) -> Iterator[str]:
    """Yield each clause's text on one line, without comments or the middle of long arguments."""
    text = source.text
    # A clause's span leaves out its risk and its outer brackets, so go from stop to stop.
    stops = [0, *(found.end() for found in _STOPS.finditer(text) if found[1]), len(text)]
    for clause in clauses:
        start = stops[bisect_right(stops, clause.span.start) - 1]
        end = stops[bisect_right(stops, clause.span.end - 1)]
        kept = []
        for term in walk(clause.head, clause.body):
            if _lists_columns(term) and term.span.start >= start:
                kept.append(text[start : term.parts[1].span.end])
                start = term.parts[-1].span.start
        written = ", …, ".join([*kept, text[start:end]])
        yield _GAPS.sub(lambda found: found[1] or " ", written).strip()


def _lists_columns(term: Term) -> bool:
    is_long = isinstance(term, Call) and len(term.parts) > _MOST_ARGUMENTS
    return is_long and all(isinstance(each, Name) and each.is_variable for each in term.parts[:-1])
