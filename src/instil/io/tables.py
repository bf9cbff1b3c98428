"""A table file as a DataFrame."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from instil.data.cells import as_text
from instil.errors import InstilError, listed, notify
from instil.io.grid import Batch, Grid, Row, check_names
from instil.io.parsing import parse_columns, parse_text
from instil.io.sniffing import sniff_separator
from instil.io.text import decode, read_bytes

_WHAT = "data file"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    text_columns: Collection[str] = (),
) -> pd.DataFrame:
    r"""Read a local CSV, TSV, Parquet or xlsx file into numbers, dates and trimmed text.

    The separator, the encoding and the decimal mark are found from the file. Where a liberty is
    taken, such as skipping a title above the header, an `InstilNotice` says so.

    Parameters
    ----------
    path : str or os.PathLike
        A local file. One that ends in `.parquet` or `.pq` is read as Parquet, and one that ends
        in `.xlsx`, `.xlsm`, `.xls` or `.ods` as a workbook, from its largest visible sheet. Any
        other is read as text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
    columns : sequence of str, default=None
        A name for each column of a file that has no header. A first row that repeats these names
        is skipped. With None, the header names the columns. A Parquet file takes only None.
    text_columns : collection of str, default=()
        The columns that stay text, even if they look like numbers or dates. Names that the file
        lacks are ignored.

    Returns
    -------
    pandas.DataFrame
        The file's rows, numbered from 0. Each column holds numbers, dates, booleans or text.
        Empty cells and marks such as `NA` and `?` are missing values.

    Raises
    ------
    InstilError
        If the file cannot be opened, is not a table, or has a cell with two readings, such as
        `01/02/2024` when no other date shows the order. The message names the cause and the mend.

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
    data, suffix = read_bytes(path, _WHAT), Path(path).suffix.lower()
    names = None if columns is None else [name.strip() for name in columns]
    text = "" if suffix in _PARQUET + WORKBOOKS else decode(data, path, _WHAT)
    try:
        if suffix in _PARQUET:
            return _read_parquet(data, names, text_columns)
        if suffix in WORKBOOKS:
            return parse_columns(Grid.of(sheet_rows(data), names), text_columns)
        separator = _separator(text, names)
        rest = None if '"' in text or separator == " " else partial(_split_lines, text, separator)
        grid = Grid.of(text_rows(text, separator), names, rest)
        return parse_columns(grid, text_columns, points_may_group=separator == ";")
    except InstilError as error:
        raise InstilError(f"Cannot read {os.fspath(path)!r}. {error}") from None


def _separator(text: str, names: list[str] | None) -> str:
    if (width := len(names) if names else 2) == 1:
        return ","
    first = text.lstrip().partition("\n")[0].strip()
    separator = sniff_separator(text, width, 1, "\t;|,~^") or sniff_separator(text, 2)
    # Files aligned by eye mix tabs with spaces, so their tabs part fewer cells than are named.
    if names and separator == "\t" and not sniff_separator(text, width, 0.51, "\t"):
        return " "
    # Spaces and colons are common inside cells, so they count only where nothing else can.
    rare = "".join(mark for mark in "~^: " if mark in first)
    return separator or sniff_separator(first, 2) or sniff_separator(text, 2, 0.5, rare) or ","


def text_rows(text: str, separator: str) -> Iterator[Row]:
    lines = text.split("\n")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif '" ' in text:
        # Strict reading catches an unclosed quote, but would also refuse padding after a quote.
        padding = re.compile(rf'"(?<!"") +(?={re.escape(separator)}|$)')
        lines = [padding.sub('"', line) for line in lines]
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
            "around the whole cell, and double any quote inside it."
        ) from None


def _split_lines(text: str, separator: str, first_line: int) -> Iterator[Batch]:
    """With no quote in the file, each line is a row, and Arrow splits them five times as fast."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values[first_line - 1 :]
    yield np.arange(len(lines)) + first_line, pc.split_pattern(lines, separator)


def sheet_rows(data: bytes) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    except CalamineError as error:
        raise InstilError(
            f"It is not a workbook, or is damaged or locked ({error}). Save it again as xlsx."
        ) from None
    sheets = sorted((s for s in sheets if s.start), key=lambda s: -s.height * s.width)
    if len(sheets) > 1:
        notify(
            f"Read only the largest sheet, {sheets[0].name!r}. To read "
            f"{listed(sheet.name for sheet in sheets[1:])}, save it as a file of its own."
        )
    for sheet in sheets[:1]:
        for line, cells in enumerate(sheet.to_python(skip_empty_area=False), start=1):
            yield line, [text or "" for text in as_text(cells)]


def _read_parquet(
    data: bytes, names: list[str] | None, text_columns: Collection[str]
) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    if names is not None:
        raise InstilError("A Parquet file names its own columns. Leave out --columns.")
    try:
        table = ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise InstilError(f"It is not Parquet, or is damaged ({error}). Save it again.") from None
    if not table.num_rows:
        raise InstilError("It has no rows. Add some, or check that it is the right file.")
    check_names([name.strip() for name in table.column_names])
    frame = {}
    for name, cells in zip(map(str.strip, table.column_names), table.columns, strict=True):
        if name.startswith("__index_level_"):
            continue
        if pa.types.is_nested(cells.type):
            raise InstilError(f"Column {name!r} holds lists or records. Flatten it, or drop it.")
        if pa.types.is_decimal(cells.type):
            cells = cells.cast(pa.string()).cast(pa.float64())
        if cells.type in (pa.string(), pa.large_string()):
            frame[name] = parse_text(cells.combine_chunks())
        elif name in text_columns:
            frame[name] = parse_text(pa.array(as_text(cells.to_pandas()), pa.string()))
        else:
            frame[name] = cells.to_pandas(date_as_object=False)
    return pd.DataFrame(frame)
