"""Clauses in the words that their author used."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from instil.language.source import Source
from instil.language.syntax import Clause

_QUOTED = (
    r"'(?:[^'\\\n]|\\.)*+'|[‘’`][^‘’'`\n]*[‘’']|"
    r'"(?:[^"\\\n]|\\.)*+"|[“”„][^“”"\n]*[“”"]'
)
_COMMENT = r"%[^\n]*|/\*.*?\*/"
_STOPS = re.compile(rf"{_QUOTED}|{_COMMENT}|(\.(?!\d))", re.DOTALL)
_GAPS = re.compile(rf"({_QUOTED})|(?:[\s\ufeff]|{_COMMENT})+", re.DOTALL)
_MOST_ARGUMENTS = 6


def as_written(clauses: Sequence[Clause], source: Source) -> Iterator[str]:
    """Each on one line, without its comments or the middle of a long head."""
    text = source.text
    # A clause's span leaves out its risk and its outer brackets, so go from stop to stop.
    stops = [0, *(found.end() for found in _STOPS.finditer(text) if found[1]), len(text)]
    for clause in clauses:
        start = stops[bisect_right(stops, clause.span.start) - 1]
        end = stops[bisect_right(stops, clause.span.end - 1)]
        written = text[start:end]
        if clause.head and len(listed := clause.head.parts) > _MOST_ARGUMENTS:
            written = f"{text[start : listed[1].span.end]}, …, {text[listed[-1].span.start : end]}"
        yield _GAPS.sub(lambda found: found[1] or " ", written).strip()
