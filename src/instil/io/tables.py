"""A table file as a DataFrame."""

import csv
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from instil.errors import InstilError
from instil.io.grid import Grid, Row
from instil.io.margins import check_margins, check_unlabelled_total
from instil.io.options import COPY, Formats, ReadOptions
from instil.io.parsing import Parsed, parse_columns
from instil.io.plain import split_evenly
from instil.io.sniffing import table_separator
from instil.io.stored import read_arff, read_parquet
from instil.io.text import decode, read_bytes
from instil.io.workbooks import read_sheet

_WHAT = "data file"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_LETTERS_PER_BLOCK = 2**16
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    text_columns: Collection[str] = (),
    target: str | None = None,
    formats: Mapping[str, Mapping[str, object]] | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    last_row: int | None = None,
    skip_rows: Collection[int] = (),
    keep_blank_rows: bool | None = None,
    types: Mapping[str, str] | None = None,
    date_order: str | Mapping[str, str] | None = None,
    century: int | Mapping[str, int] | None = None,
    zone: str | Mapping[str, str] | None = None,
    decimal: str | Mapping[str, str] | None = None,
    percent: str | Mapping[str, str] | None = None,
    missing: Collection[str] | Mapping[str, Collection[str]] | None = None,
    not_missing: Collection[str] | Mapping[str, Collection[str]] | None = None,
) -> pd.DataFrame:
    r"""Read a local CSV, TSV, ARFF, Parquet or xlsx file into numbers, dates and trimmed text.

    Whatever the options leave open is inferred from the file, and an ambiguous file is refused.
    Messages spell options as the command line does: `--date-order` is `date_order`. Each option
    from `date_order` on takes one value for all columns, or a dict with a value for some.

    Parameters
    ----------
    path : str or os.PathLike
        A local file. One that ends in `.parquet` or `.pq` is read as Parquet, and one that ends
        in `.xlsx`, `.xlsm`, `.xls` or `.ods` as a workbook. Any other is read as text: ARFF if
        it ends in `.arff`, or else cells between separators.
    columns : sequence of str, default=None
        A name for each column of a file that has no header. A first row that repeats these names
        is skipped. With None, the header names the columns. A Parquet file takes only None.
    text_columns : collection of str, default=()
        The columns that stay text, even if they look like numbers or dates. Names that the file
        lacks are ignored.
    target : str, default=None
        The column of labels. It is refused if reading might lose a class, such as `NA`.
    formats : dict, default=None
        A model's `formats_`, to read each column as in training. Other options override it.
    sheet : str or int, default=None
        A workbook's sheet, by name or by number from 1. It is needed if several hold a table.
    separator : str, default=None
        The character between cells, or "tab" or "space".
    encoding : str, default=None
        The text's encoding. With None, UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
    header_row : int, default=None
        The line that names the columns, counted from 1. With `columns`, its names are replaced.
    last_row : int, default=None
        The line of the last row of data.
    skip_rows : collection of int, default=()
        The lines to leave out, such as a row of units.
    keep_blank_rows : bool, default=None
        Whether to keep blank and skipped rows as rows of missing cells, so that predictions line up
        with the file. Those at the end are always dropped. With None, they are kept only if
        `formats` is given.
    types : dict, default=None
        "number", "date" or "text" for some columns. Dates may then also be written as 20240131,
        or as a spreadsheet's serial numbers.
    date_order : {"dmy", "mdy", "ymd"} or dict, default=None
        The order of day, month and year in dates such as `01/02/03`.
    century : int or dict, default=None
        The earliest year that two digits may mean, such as 1930.
    zone : str or dict, default=None
        The time zone of times that have none, such as "Europe/Rome". Times that have one are
        converted to it, so that the column holds local times. With None, each keeps its offset.
    decimal : {".", ","} or dict, default=None
        The decimal mark.
    percent : {"points", "fraction", "times-100"} or dict, default=None
        With "points", as by default, `55%` is 55. With "fraction" it is 0.55. With "times-100",
        both `55%` and `0.55` are 55.
    missing : collection of str or dict, default=None
        More marks of a missing cell, such as "-999".
    not_missing : collection of str or dict, default=None
        Marks that are ordinary text here, such as "NA".

    Returns
    -------
    pandas.DataFrame
        The file's rows, numbered from 0. Each column holds numbers, dates, booleans or text.
        Empty cells and marks such as `NA` and `?` are missing values. `attrs["formats"]` says how
        each column was read, and a model that is fitted on the table keeps it.

    Raises
    ------
    InstilError
        If the file cannot be opened, is not a table, or has an ambiguous cell, such as `01/02/2024`
        when no other date shows the order. The message gives the cause and the fix.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import instil
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = Path(folder.name, "patients.csv")
    >>> _ = path.write_text("ward;mass\n1.10;70,5\n2.30;?\n")
    >>> instil.read_table(path, text_columns=["ward"])
       ward  mass
    0  1.10  70.5
    1  2.30   NaN

    A file with no header needs the names of its columns.

    >>> _ = path.write_text("34,yes\n51,no\n")
    >>> instil.read_table(path, columns=["age", "smokes"])
       age smokes
    0   34    yes
    1   51     no
    >>> folder.cleanup()
    """
    said: dict[str, Any] = {
        "type": types,
        "date_order": date_order,
        "century": century,
        "zone": zone,
        "decimal": decimal,
        "percent": percent,
        "missing": missing,
        "not_missing": not_missing,
    }
    settings = [
        (column, setting, value)
        for setting, values in said.items()
        for column, value in (values if isinstance(values, Mapping) else {None: values}).items()
        if value is not None
    ]
    options = ReadOptions(
        columns=columns,
        sheet=sheet,
        separator=separator,
        encoding=encoding,
        header_row=header_row,
        last_row=last_row,
        skip_rows=skip_rows,
        target=target,
        settings=settings,
        text_columns=text_columns,
        formats=formats or {},
    )
    table = read_rows(path, options)
    if formats is not None if keep_blank_rows is None else keep_blank_rows:
        return table.reindex(range(table.index[-1] + 1))
    return table.set_axis(range(len(table)))


def read_rows(path: str | os.PathLike[str], options: ReadOptions) -> pd.DataFrame:
    """The rows that hold data, each indexed by its place among all rows below the header."""
    data, suffix = read_bytes(path, _WHAT), Path(path).suffix.lower()
    text = "" if suffix in _PARQUET + WORKBOOKS else decode(data, path, _WHAT, options.encoding)
    try:
        if options.sheet is not None and suffix not in WORKBOOKS:
            raise InstilError("It is not a workbook, and has no sheets. Leave out --sheet.")
        if suffix in _PARQUET:
            return _frame(read_parquet(data, options))
        if suffix == ".arff":
            return _frame(read_arff(text, options))
        if suffix in WORKBOOKS:
            rows, written = read_sheet(data, options)
            return _read_grid(Grid.of(rows, options), options, written=written)
        return _read_text(text, options)
    except InstilError as error:
        raise InstilError(f"Cannot read {os.fspath(path)!r}. {error}") from None


def sheet_rows(data: bytes) -> Iterator[Row]:
    return iter(read_sheet(data, ReadOptions())[0])


def _read_text(text: str, options: ReadOptions) -> pd.DataFrame:
    if options.header_row or options.last_row or options.skip_rows:
        # Emptied, these lines can neither mislead the sniffer nor open a quote.
        start, end, skipped = options.header_row or 1, options.last_row, set(options.skip_rows)
        lines = enumerate(text.split("\n")[:end], start=1)
        text = "\n".join("" if n < start or n in skipped else line for n, line in lines)
    names = len(options.columns) if options.columns else None
    separator = options.separator or table_separator(text, names)
    if len(separator := _SEPARATORS.get(separator, separator)) != 1 or separator in '"\r\n':
        raise InstilError(f"--separator takes one character, tab or space, not {separator!r}.")
    starts: list[int] = []

    def rows() -> Iterator[Row]:
        for row in text_rows(text, separator):
            starts.append(row[0])
            yield row

    grid = Grid.of(rows(), options, partial(split_evenly, text, separator))
    table = _read_grid(grid, options, points_may_group=separator == ";")
    if starts[-1] >= grid.lines[-1]:
        # A quoted cell may hold several lines.
        places = np.searchsorted(starts, [grid.header_line, *grid.lines], side="right")
        table.index = places[1:] - places[0] - 1
    return table


def _read_grid(grid: Grid, options: ReadOptions, **hints: Any) -> pd.DataFrame:
    options.check_columns(grid.columns)
    check_margins(grid, options)
    table = _frame(parse_columns(grid.columns, grid.lines, options, **hints))
    if options.last_row is None:
        check_unlabelled_total(table, grid.lines)
    for name in options.copied:
        table[COPY + name] = pc.utf8_trim_whitespace(grid.columns[name]).to_pandas()
    table.index = grid.lines - grid.header_line - 1
    return table


def _frame(columns: dict[str, Parsed]) -> pd.DataFrame:
    table = pd.DataFrame({name: cells for name, (cells, _) in columns.items()})
    table.attrs["formats"] = Formats({n: found.described() for n, (_, found) in columns.items()})
    return table


def text_rows(text: str, separator: str) -> Iterator[Row]:
    lines = _lines(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    else:
        # Strict reading catches an unclosed quote, but would also refuse padding after a quote.
        padding = re.compile(rf'"(?<!"") +(?={re.escape(separator)}|$)')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InstilError(
            f"Line {line} has a stray or unclosed quote, or a huge cell ({error}). Put quotes "
            f"around the whole cell and double any quote inside it, or pass --skip-rows {line}."
        ) from None


def _lines(text: str) -> Iterator[str]:
    """Yield the text's lines lazily, since often only the first few are needed."""
    start = 0
    while (end := text.find("\n", start + _LETTERS_PER_BLOCK)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")
