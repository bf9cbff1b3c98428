"""Rule text, the limits on its size, and errors that point into it."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from instil.errors import InstilError
from instil.language.syntax import Span

# Far above real use, so that a runaway theory is refused at once.
MAX_CHARACTERS = 5_000_000
MAX_NAME = 10_000
"""Characters in a name or a quoted text."""
MAX_NESTING = 100
"""Levels of terms inside terms, counting those of the helpers with arguments that they call."""
MAX_ALTERNATIVES = 10_000
"""Combinations of values that the variables of one clause may take."""
MAX_EXPANSION = 60_000
"""Terms, once every distinct call of a helper with arguments is written out."""
MAX_EXPANSION_PER_TERM = 10
"""What each term of the theory itself adds to `MAX_EXPANSION`."""
MAX_REPEATS = 1_000_000
"""Terms that chained comparisons repeat. Higher than the compiler's limit, for saved models."""

MAX_MISTAKES_SHOWN = 20
_CONTEXT = 60


class Mistake(Exception):
    """One fault in a rule. `Source.error` turns a file's mistakes into one error."""

    def __init__(self, message: str, span: Span) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span


@dataclass(frozen=True)
class Cell:
    """A cell of a decision table."""

    address: str
    text: str
    start: int = 0
    """Where the rule text that was made from it starts."""

    def show(self, name: str, message: str) -> str:
        excerpt = " ".join(self.text.split())[: 2 * _CONTEXT]
        return f"{name}, cell {self.address}: {message}\n    {excerpt}".rstrip()


def cell_error(name: str, faults: Sequence[tuple[Cell, str]]) -> InstilError:
    return _error([cell.show(name, why) for cell, why in faults[:MAX_MISTAKES_SHOWN]], len(faults))


def _error(shown: list[str], count: int) -> InstilError:
    rest = [f"... and {count - len(shown)} more."] * (count > len(shown))
    return InstilError("\n".join(shown + rest))


@dataclass(frozen=True)
class Source:
    text: str
    name: str = "<rules>"
    cells: tuple[Cell, ...] = field(default=(), compare=False, repr=False)
    """If the text was made from a decision table, its cells, in the text's order."""

    def __post_init__(self) -> None:
        # An accent, or the stroke of ≠, may be saved as a character of its own.
        object.__setattr__(self, "text", unicodedata.normalize("NFC", self.text))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0] + [offset + 1 for offset, char in enumerate(self.text) if char == "\n"]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def error(self, mistakes: Iterable[Mistake]) -> InstilError:
        distinct = {(mistake.span.start, mistake.message): mistake for mistake in mistakes}
        shown = [self._show(distinct[key]) for key in sorted(distinct)[:MAX_MISTAKES_SHOWN]]
        return _error(shown, len(distinct))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise self.error([mistake]) from None

    def _show(self, mistake: Mistake) -> str:
        if self.cells:
            after = bisect_right(self.cells, mistake.span.start, key=lambda cell: cell.start)
            return self.cells[max(after - 1, 0)].show(self.name, mistake.message)
        line = self.line(mistake.span.start)
        start = self._line_starts[line - 1]
        text = self.text[start:].partition("\n")[0].replace("\t", " ")
        column = mistake.span.start - start
        first = max(0, column - _CONTEXT)
        excerpt = text[first : column + _CONTEXT]
        width = min(mistake.span.end - mistake.span.start, len(excerpt) - (column - first))
        return (
            f"{self.name}:{line}:{column + 1}: {mistake.message}\n"
            f"    {excerpt}\n    {' ' * (column - first)}{'^' * max(width, 1)}"
        )
