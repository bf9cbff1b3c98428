"""What the top of a file shows: its separator, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from instil.errors import InstilError
from instil.io.spelling import MISSING

_LINES_SNIFFED = 60
_TITLE = re.compile(r".*\n\n(?=.+\n.)")
_QUOTED = re.compile(r'(?<![^\s;|,:~^])("[^"]*")+')
_FIGURE = re.compile(r"[-+]?[.,]?\d[-+\d.,/:eE ]*")


def sniff_separator(text: str, width: int, share: float = 0, marks: str = "\t;|,") -> str:
    """Return the most regular mark that splits `share` of the top lines into `width` cells or more.

    The earlier mark wins a tie, as semicolons must against decimal commas. With none, it is "".
    """
    lines = _top_lines(text)
    counts = {m: Counter(n for line in lines if (n := line.count(m)) >= width - 1) for m in marks}
    offered = [mark for mark in marks if counts[mark].total() >= max(1, share * len(lines))]
    return max(offered, key=lambda mark: max(counts[mark].values()), default="")


def table_separator(text: str, names: int | None) -> str:
    """Guess a table's separator. `names` is the number of columns, if it is known."""
    if (width := names or 2) == 1:
        return ","
    lines = _top_lines(text) or [""]
    usual = sniff_separator(text, width, 1, "\t;|,~^") or sniff_separator(text, 2)
    # Files aligned by eye mix tabs with spaces, so their tabs give fewer cells than are named.
    if names and usual == "\t" and not sniff_separator(text, width, 0.51, "\t"):
        return " "
    even = [
        mark
        for mark in "\t;|,~^:"
        if len(counts := {line.count(mark) for line in lines}) == 1
        and (min(counts) == names - 1 if names else min(counts))
        and not (mark == ":" and re.search(r"\d:\d\d|://", lines[0]) and usual)
    ]
    if even[:1] == [","] and len(even) > 1 and len(lines) > 1:
        raise InstilError(
            f"Both ',' and {even[1]!r} split every line evenly. Name the right one "
            "with --separator."
        )
    # Spaces and colons are common inside cells, so they count only where nothing else can.
    rare = "".join(mark for mark in "~^: " if mark in lines[0])
    mark = "".join(even[:1]) or usual or sniff_separator(text.lstrip().partition("\n")[0], 2)
    mark = mark or sniff_separator(text, 2, 0.5, rare) or ","
    if mark == " " and not names and len(lines[0].split()) < 4 and '"' not in "".join(lines):
        raise InstilError(
            f"{lines[0].strip()!r} may name one column or several. Pass --separator space to split "
            "the cells at spaces, or --separator , to keep them whole."
        )
    return mark


def _top_lines(text: str) -> list[str]:
    lines = islice(re.finditer(r"(?m)^[^\S\n]*\S.*\n*", text), _LINES_SNIFFED)
    found = [line[0] for line in lines]
    has_title = bool(_TITLE.match("".join(found[:3])))
    top = "".join(line for line in found[has_title:] if not line.startswith("# "))
    return [*filter(None, (_QUOTED.sub('""', top) if '"' in top else top).split("\n"))]


def cells_like_data(row: list[str], columns: Iterable[set[str]], *, typed: bool) -> list[str]:
    """Return the cells of a first row that recur below it, as a header's would not.

    If cells are `typed`, a number counts as data too, and a word above numbers proves a header.
    """
    suspects = []
    for name, below in zip(row, columns, strict=False):
        if name in below or (typed and _FIGURE.fullmatch(name)):
            suspects.append(name)
        elif typed and name not in MISSING and below and all(map(_FIGURE.fullmatch, below)):
            return []
    return suspects
