"""A file of triples, whose names always stay text."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path

import pandas as pd

from instil.errors import InstilError, check_whole, listed, notify
from instil.io.grid import Row, extent
from instil.io.sniffing import cells_like_data, sniff_separator
from instil.io.tables import WORKBOOKS, sheet_rows, text_rows
from instil.io.text import decode, read_bytes

COLUMNS = ["head", "relation", "tail"]
RDF_FORMATS = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".owl": "xml"}

_WHAT = "file of triples"
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\u200b\u2060\ufeff")
_WIDE_OR_JOINED = re.compile("[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f\ufb00-\ufb06]+")
"""Letters and digits of another width, and ligatures. All of NFKC would make 10² into 102."""
_FINAL_STOP = re.compile(r"(?m)(?<=>)[ \t]*\.[ \t]*$")
"""After a name in angle brackets, as in the files that AMIE reads."""
_FALSE, _TRUE = {"0", "0.0", "-1", "false", "no"}, {"1", "1.0", "+1", "true", "yes"}
_HEADINGS = [
    r"head|subj(ect)?|sub|source|src|from|start|(entity|node|e) ?1|h|s",
    r"rel(ation(ship)?)?|pred(icate)?|edge|type|label|property|r|p",
    r"tail|obj(ect)?|target|dst|dest(ination)?|to|end|(entity|node|e) ?2|t|o",
]


def read_triples(
    path: str | os.PathLike[str],
    skip_rows: int | None = None,
    columns: Sequence[int] | None = None,
    *,
    is_training: bool = False,
) -> pd.DataFrame:
    """Read a file of triples. With `is_training`, a doubtful header is checked more strictly."""
    check_whole("skip_rows", skip_rows or 0, least=0)
    for column in columns or ():
        check_whole("A column's number", column, least=1)
    if columns is not None and not len(columns) == len(set(columns)) == 3:
        raise InstilError(
            "Number three columns, from 1: the head's, the relation's and the tail's."
        )
    data, suffix = read_bytes(path, _WHAT), Path(path).suffix.lower()
    text = "" if suffix in (*RDF_FORMATS, *WORKBOOKS) else decode(data, path, _WHAT)
    text = _FINAL_STOP.sub("", text)
    try:
        if suffix in RDF_FORMATS:
            return pd.DataFrame(_rdf_triples(data, RDF_FORMATS[suffix]), columns=COLUMNS)
        # Pairs are split too, so that they are refused and not split at a space inside a name.
        separator = sniff_separator(text, 3, share=0.5) or sniff_separator(text, 2, share=1) or " "
        rows = sheet_rows(data) if suffix in WORKBOOKS else text_rows(text, separator)
        filled = [row for row in _filled(rows) if row[0] > (skip_rows or 0)]
        return _table(filled, columns, skip_rows is None, is_training)
    except InstilError as error:
        raise InstilError(f"Cannot read {os.fspath(path)!r}. {error}") from None


def normal_name(name: str) -> str:
    """One spelling for names that look the same, wherever they come from."""
    if name.isascii():
        return name.strip()
    plain = _WIDE_OR_JOINED.sub(lambda found: unicodedata.normalize("NFKC", found[0]), name)
    return unicodedata.normalize("NFC", plain.translate(_INVISIBLE)).strip()


def column_order(names: Iterable[object]) -> list[int] | None:
    """Where the head, the relation and the tail are, if these names say so."""
    places = _places(names)
    return [each[0] for each in places] if all(len(each) == 1 for each in places) else None


def _places(names: Iterable[object]) -> list[list[int]]:
    words = [re.sub(r"[\W_]+", " ", str(name)).strip().lower() for name in names]
    patterns = (f"({heading})( (id|name|entity|node|type))?" for heading in _HEADINGS)
    return [[n for n, word in enumerate(words) if re.fullmatch(p, word)] for p in patterns]


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        names = list(map(normal_name, cells))
        if any(names) and names[0] != "#" and not names[0].startswith("# "):
            yield line, names[: extent(names)]


def _table(
    rows: list[Row], columns: Sequence[int] | None, is_unsettled: bool, is_training: bool
) -> pd.DataFrame:
    header = _header(rows, is_unsettled, is_training, columns) if rows else None
    order, width = (column_order(header), len(header)) if header else (None, 3)
    if columns:
        order, width = [n - 1 for n in columns], max((len(row[1]) for row in rows), default=0)
    order, triples = order or [0, 1, 2], []
    for line, names in rows[bool(header) :]:
        if not (max(order) < len(names) <= width and all(triple := [names[n] for n in order])):
            raise InstilError(
                f"Line {line} is not a triple: it has {listed(names)}. Give each line a head, a "
                "relation and a tail, with tabs or commas between. Choose among more columns with "
                "--columns 1,2,3, and pass over a title with --skip-rows (in Graph.read, columns= "
                "and skip_rows=)."
            )
        triples.append(triple)
    unread = {n: name for n, name in enumerate(header or ()) if name and n not in order}
    if unread and not columns:
        _refuse_false_triples(rows[1:], unread, order)
        notify(f"Read only the head, relation and tail, and not {listed(unread.values())}.")
    return pd.DataFrame(triples, columns=COLUMNS)


def _refuse_false_triples(rows: list[Row], unread: dict[int, str], order: list[int]) -> None:
    for n, name in unread.items():
        cells = {cell.lower() for _, names in rows for cell in names[n : n + 1] if cell}
        if cells & _FALSE and cells <= _FALSE | _TRUE:
            raise InstilError(
                f"The column {name!r} may mark some triples as false, and a graph holds only true "
                "ones. If it does, leave those lines out. If all are true, give --columns "
                f"{','.join(str(place + 1) for place in order)} (in Graph.read, columns=)."
            )


def _header(
    rows: list[Row], is_unsettled: bool, is_training: bool, columns: Sequence[int] | None
) -> list[str] | None:
    """Return the first row if it is a header. A row whose names recur below is a triple."""
    (line, first), *rest = rows
    if cells_like_data(first, repeat({n for _, names in rest for n in names if n}), typed=False):
        return None
    if column_order(first) or first == ["0", "1", "2"]:
        return first
    has_headings = sum(map(bool, _places(first))) == 2 and min(map(len, first)) > 1
    middle = columns[1] - 1 if columns else 1
    is_lone = len({tuple(names[middle : middle + 1]) for _, names in rest}) < len(rest)
    is_whole = len(first) == 3 or bool(columns)
    if is_unsettled and (has_headings or (is_training and is_whole and is_lone)):
        raise InstilError(
            f"Line {line}, {listed(first)}, looks like a header, since none of its names comes "
            f"again. If it is one, give --skip-rows {line}, and --columns unless they are the "
            "head, relation and tail in that order. If it is a triple, give --skip-rows 0. In "
            "Graph.read, these are skip_rows= and columns=."
        )
    return None


def _rdf_triples(data: bytes, syntax: str) -> list[tuple[str, ...]]:
    try:
        import rdflib
    except ImportError:
        raise InstilError(
            "RDF needs rdflib. Install it: pip install 'instil[relational]'."
        ) from None

    # This store keeps the file's order, by which blank nodes get names that last.
    graph = rdflib.Graph(store="SimpleMemory")
    try:
        graph.parse(data=data, format=syntax, publicID="file:///")
    except Exception as error:  # Each of rdflib's parsers has its own kinds.
        raise InstilError(f"It is not valid RDF: {error}") from None
    links = [triple for triple in graph if not isinstance(triple[2], rdflib.Literal)]
    if literals := len(graph) - len(links):
        notify(f"Left out the {literals:,} triples that end in a literal, not an entity.")
    blank = dict.fromkeys(node for link in links for node in link if isinstance(node, rdflib.BNode))
    names: dict[object, str] = {node: f"_:b{number}" for number, node in enumerate(blank)}
    return [tuple(names.get(node, normal_name(str(node))) for node in link) for link in links]
