"""What the top of a file shows: its separator, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from instil.io.spelling import MISSING

_LINES_SNIFFED = 60
_TITLE_OR_COMMENT = re.compile(r"\A.*\n\n(?=.+\n.)|^# .*\n", re.MULTILINE)
_QUOTED = re.compile(r'(?<![^\s;|,:~^])("[^"]*")+')
_FIGURE = re.compile(r"[-+]?[.,]?\d[-+\d.,/:eE ]*")


def sniff_separator(text: str, width: int, share: float = 0, marks: str = "\t;|,") -> str:
    """Of the marks that part `share` of the top lines into `width` cells or more, the most regular.

    The earlier mark wins a tie, as semicolons must against decimal commas. With none, it is "".
    """
    top = "".join(line[0] for line in islice(re.finditer(r"(?m)^.*\S.*\n*", text), _LINES_SNIFFED))
    lines = re.findall(".+", _QUOTED.sub('""', _TITLE_OR_COMMENT.sub("", top)))
    counts = {m: Counter(n for line in lines if (n := line.count(m)) >= width - 1) for m in marks}
    offered = [mark for mark in marks if counts[mark].total() >= max(1, share * len(lines))]
    return max(offered, key=lambda mark: max(counts[mark].values()), default="")


def cells_like_data(row: list[str], columns: Iterable[set[str]], *, typed: bool) -> list[str]:
    """The cells of a first row that come again below it, which a header's would not.

    Where cells are `typed`, a figure is data too, and one word above figures proves a header.
    """
    suspects = []
    for name, below in zip(row, columns, strict=False):
        if name in below or (typed and _FIGURE.fullmatch(name)):
            suspects.append(name)
        elif typed and name not in MISSING and below and all(map(_FIGURE.fullmatch, below)):
            return []
    return suspects
