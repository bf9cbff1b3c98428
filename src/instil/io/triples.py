"""A file of triples, whose names always stay text."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

import pandas as pd

from instil.errors import InstilError, listed, notify
from instil.io.grid import Row, extent
from instil.io.sniffing import cells_like_data, sniff_separator
from instil.io.tables import WORKBOOKS, sheet_rows, text_rows
from instil.io.text import decode, read_bytes

COLUMNS = ["head", "relation", "tail"]
RDF_FORMATS = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".owl": "xml"}

_WHAT = "file of triples"
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\u200b\u2060\ufeff")
_FINAL_STOP = re.compile(r"(?m)(?<=>)[ \t]*\.[ \t]*$")
"""After a name in angle brackets, as in the files that AMIE reads."""
_HEADINGS = [
    r"head|subj(ect)?|sub|source|src|from|start|(entity|node|e) ?1|h|s",
    r"rel(ation(ship)?)?|pred(icate)?|edge|type|label|property|r|p",
    r"tail|obj(ect)?|target|dst|dest(ination)?|to|end|(entity|node|e) ?2|t|o",
]


def read_triples(path: str | os.PathLike[str]) -> pd.DataFrame:
    data, suffix = read_bytes(path, _WHAT), Path(path).suffix.lower()
    text = "" if suffix in (*RDF_FORMATS, *WORKBOOKS) else decode(data, path, _WHAT)
    text = _FINAL_STOP.sub("", text)
    try:
        if suffix in RDF_FORMATS:
            return pd.DataFrame(_rdf_triples(data, RDF_FORMATS[suffix]), columns=COLUMNS)
        # Pairs are parted too, so that they are refused and not split at a space inside a name.
        separator = sniff_separator(text, 3, share=0.5) or sniff_separator(text, 2, share=1) or " "
        rows = sheet_rows(data) if suffix in WORKBOOKS else text_rows(text, separator)
        return _table(list(_filled(rows)))
    except InstilError as error:
        raise InstilError(f"Cannot read {os.fspath(path)!r}. {error}") from None


def normal_name(name: str) -> str:
    """One spelling for names that look the same, wherever they come from."""
    if name.isascii():
        return name.strip()
    return unicodedata.normalize("NFC", name.translate(_INVISIBLE)).strip()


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


def _table(rows: list[Row]) -> pd.DataFrame:
    header = _header(rows) if rows else None
    order, width = (column_order(header), len(header)) if header else (None, 3)
    order, triples = order or [0, 1, 2], []
    for line, names in rows[bool(header) :]:
        if not (max(order) < len(names) <= width and all(triple := [names[n] for n in order])):
            raise InstilError(
                f"Line {line} is not a triple: it has {listed(names)}. Give each line a head, a "
                "relation and a tail, with tabs or commas between. More columns need a header."
            )
        triples.append(triple)
    if unread := [name for n, name in enumerate(header or ()) if name and n not in order]:
        notify(f"Read only the head, relation and tail, and not {listed(unread)}.")
    return pd.DataFrame(triples, columns=COLUMNS)


def _header(rows: list[Row]) -> list[str] | None:
    """The first row, if it names the columns. One whose names come again is a triple."""
    (line, first), *rest = rows
    if cells_like_data(first, repeat({n for _, names in rest for n in names if n}), typed=False):
        return None
    if column_order(first) or first == ["0", "1", "2"]:
        return first
    mend = "name the columns head, relation and tail."
    if sum(map(bool, _places(first))) == 2 and min(map(len, first)) > 1:
        raise InstilError(f"Line {line}, {listed(first)}, looks like a header. If so, {mend}")
    if len(first) == 3 and len({tuple(names[1:2]) for _, names in rest}) < len(rest):
        notify(f"Took {listed(first)} for a triple. If it is a header, {mend}")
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
