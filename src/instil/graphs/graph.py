"""Triples, in their splits."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from instil.data.cells import as_text
from instil.errors import InstilError, listed, notify
from instil.io.triples import COLUMNS, RDF_FORMATS, column_order, normal_name, read_triples

SPLITS = ("train", "valid", "test")
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SUFFIXES = (".txt", ".tsv", ".csv", *RDF_FORMATS)
_OTHER_NAMES = {"validation": "valid", "val": "valid", "dev": "valid"}

type Triples = pd.DataFrame | Iterable[Sequence[str | int]] | str | os.PathLike[str]
"""A table or a list of (head, relation, tail), or a file of them."""


class Graph:
    """A knowledge graph, as training, validation and test triples.

    A triple is a head, a relation and a tail. Names are always kept as text, and a triple that is
    repeated within a split counts once.

    Parameters
    ----------
    train : DataFrame, iterable of triples, str or path-like
        The triples to learn from, or a file of them. A DataFrame has three columns in that order,
        or columns with names such as ``head``, ``relation`` and ``tail`` in any order.
    valid : DataFrame, iterable of triples, str, path-like or None, default=()
        The triples by which `embed` may choose when to stop training.
    test : DataFrame, iterable of triples, str, path-like or None, default=()
        The triples that `GraphEmbedding.evaluate` ranks. Training never reads them, but the model
        keeps them to filter its rankings.

    Attributes
    ----------
    train, valid, test : DataFrame
        The triples of each split, in the columns ``head``, ``relation`` and ``tail``.

    See Also
    --------
    embed : Learn a vector for each entity and relation of a graph.
    mine : Find the rules that a graph's triples support.

    Examples
    --------
    >>> from instil import Graph
    >>> graph = Graph([("zambia", "locatedin", "africa")], test=[("togo", "locatedin", "africa")])
    >>> graph
    <Graph of 1 train, 0 valid and 1 test triples>
    >>> graph.train
         head   relation    tail
    0  zambia  locatedin  africa
    """

    def __init__(
        self, train: Triples, valid: Triples | None = (), test: Triples | None = ()
    ) -> None:
        if isinstance(train, str | os.PathLike):
            train = read_triples(train, is_training=True)
        self.train, self.valid, self.test = (
            as_triples(() if each is None else each).drop_duplicates(ignore_index=True)
            for each in (train, valid, test)
        )

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        *,
        skip_rows: int | None = None,
        columns: Sequence[int] | None = None,
    ) -> "Graph":
        """Read a graph from a folder of splits, or from one file of training triples.

        Parameters
        ----------
        path : str or path-like
            A folder with ``train.txt`` and perhaps ``valid.txt`` and ``test.txt``, which may also
            end in ``.tsv``, ``.csv`` or an RDF suffix. Or one file: delimited text or a workbook
            with a triple on each line, or RDF (``.ttl``, ``.nt``, ``.rdf`` or ``.owl``), which
            needs the ``relational`` extra.
        skip_rows : int or None, default=None
            The number of lines above the triples, such as a title or a header, in each file that
            is not RDF. With None, a first line that may be either a header or a triple is refused.
        columns : sequence of three ints or None, default=None
            The columns of the head, the relation and the tail, counted from 1. None means those
            that a header names, or else the only three.

        Returns
        -------
        Graph
            The triples. A split that has no file is empty.

        Raises
        ------
        InstilError
            If a file cannot be read as triples, or a folder has no splits or two files for one.
        """
        splits: dict[str, Any] = {"train": ()}
        for split, file in files_of(path).items():
            splits[split] = read_triples(file, skip_rows, columns, is_training=split == "train")
        return cls(**splits)

    def __repr__(self) -> str:
        train, valid, test = (f"{len(getattr(self, split)):,} {split}" for split in SPLITS)
        return f"<Graph of {train}, {valid} and {test} triples>"


def files_of(path: str | os.PathLike[str]) -> dict[str, Path]:
    if not (folder := Path(path).expanduser()).is_dir():
        return {"train": folder}
    files: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        split = _OTHER_NAMES.get(file.stem.lower(), file.stem.lower())
        is_split = split in SPLITS and file.suffix.lower() in _SUFFIXES
        if is_split and files.setdefault(split, file) != file:
            raise InstilError(f"{listed([files[split], file])} are both {split} triples. Keep one.")
    if not files:
        raise InstilError(f"The folder {str(folder)!r} has no train.txt. Name a file of triples.")
    return files


def as_graph(given: Any) -> Graph:
    if isinstance(given, str | os.PathLike):
        given = Graph.read(given)
    graph = given if isinstance(given, Graph) else Graph(given)
    if graph.train.empty:
        raise InstilError("The graph has no training triples. Add some; in a folder, to train.txt.")
    _tell_of_twins(graph.train)
    return graph


def _tell_of_twins(triples: pd.DataFrame) -> None:
    """Warn of names that differ only slightly, such as 'Red_Dwarf' and 'Red_dwarf'."""
    for columns in (["head", "tail"], ["relation"]):
        names = pd.Series(pd.unique(triples[columns].to_numpy().ravel()))
        keys = names.str.casefold().str.removesuffix(".").str.translate(_STRAIGHT_QUOTES)
        if len(twins := keys[keys.duplicated(keep=False)].sort_values(kind="stable")):
            notify(
                f"{listed(names[twins.index])} differ only in case, quotation marks or a final "
                "full stop, and are different names."
            )


def as_triples(given: Any) -> pd.DataFrame:
    """Convert a file, a DataFrame or a list to a table of triples."""
    if isinstance(given, str | os.PathLike):
        return read_triples(given)
    table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(list(given), dtype=object)
    if not len(table):
        return pd.DataFrame(columns=COLUMNS, dtype=object)
    if not (order := column_order(table.columns)) and table.shape[1] != 3:
        raise InstilError(
            f"Triples have a head, a relation and a tail, and these have {table.shape[1]} columns. "
            "Pass a list of triples, or give three columns those names."
        )
    columns = (table.iloc[:, place] for place in order or range(3))
    triples = pd.DataFrame(dict(zip(COLUMNS, map(as_text, columns), strict=True)))
    normal = cache(lambda name: normal_name(name) or None)
    triples = triples.map(normal, na_action="ignore").astype(object)
    for row in triples.index[triples.isna().any(axis=1)][:1]:
        raise InstilError(
            f"Triple {row} lacks a name: {table.iloc[row].tolist()}. Fill or drop it."
        )
    return triples
