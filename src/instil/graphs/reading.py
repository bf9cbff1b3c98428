"""A file of triples, whose names always stay text."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from instil.errors import InstilError, listed, notify
from instil.tables.grid import Row
from instil.tables.reading import WORKBOOKS, sheet_rows, text_rows
from instil.text import read_bytes, read_text

COLUMNS = ["head", "relation", "tail"]
RDF_FORMATS = {".ttl": "turtle", ".nt": "nt", ".rdf": "xml", ".owl": "xml"}

_WHAT = "file of triples"
_HEADINGS = [
    {"head", "subject", "source", "from", "h", "s"},
    {"relation", "predicate", "relationship", "rel", "edge", "type", "label", "r", "p"},
    {"tail", "object", "target", "to", "t", "o"},
]
_LINES_SNIFFED = 50


def read_triples(path: str | os.PathLike[str]) -> pd.DataFrame:
    suffix = Path(path).suffix.lower()
    is_binary = suffix in (*RDF_FORMATS, *WORKBOOKS)
    data, text = (read_bytes(path, _WHAT), "") if is_binary else (b"", read_text(path, _WHAT))
    try:
        if suffix in RDF_FORMATS:
            return pd.DataFrame(_rdf_triples(data, RDF_FORMATS[suffix]), columns=COLUMNS)
        rows = sheet_rows(data) if is_binary else text_rows(text, _separator(text))
        return _without_header(list(_triples(rows)))
    except InstilError as error:
        raise InstilError(f"Cannot read {os.fspath(path)!r}. {error}") from None


def column_order(names: Iterable[object]) -> list[int] | None:
    """Where the head, the relation and the tail are, if these names say so."""
    folded = [str(name).strip().lower() for name in names]
    places = [[n for n, name in enumerate(folded) if name in each] for each in _HEADINGS]
    return [each[0] for each in places] if all(len(each) == 1 for each in places) else None


def _separator(text: str) -> str:
    lines = list(islice(filter(str.strip, text.split("\n", 1000)[:1000]), _LINES_SNIFFED))
    most = (mark for mark in "\t;|," if 2 * sum(n.count(mark) > 1 for n in lines) >= len(lines))
    return next(chain(most, (mark for mark in "\t;|," if all(mark in n for n in lines))), " ")


def _triples(rows: Iterable[Row]) -> Iterator[list[str]]:
    for line, cells in rows:
        names = [cell.strip() for cell in cells]
        while names and not names[-1]:
            names.pop()
        if not names or names[0] == "#" or names[0].startswith("# "):
            continue
        if len(names) != 3 or not all(names):
            raise InstilError(
                f"Line {line} is not a triple: it has {listed(names)}. Give each line a head, a "
                "relation and a tail, with tabs or commas between, and nothing else."
            )
        yield names


def _without_header(triples: list[list[str]]) -> pd.DataFrame:
    if not triples:
        return pd.DataFrame(triples, columns=COLUMNS)
    uses = Counter(chain.from_iterable(triples))
    is_alone = all(uses[name] == 1 for name in triples[0])
    if is_alone and (order := column_order(triples[0])):
        return pd.DataFrame(triples[1:], columns=range(3))[order].set_axis(COLUMNS, axis=1)
    if is_alone and len(triples) > _LINES_SNIFFED:
        notify(
            f"Took {listed(triples[0])} for a triple. If it is a header, delete it, or call the "
            "columns head, relation and tail."
        )
    return pd.DataFrame(triples, columns=COLUMNS)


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
    return [tuple(names.get(node, str(node)) for node in link) for link in links]
