"""Files that declare their columns' types: Parquet and ARFF."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from instil.data.cells import as_text
from instil.errors import InstilError
from instil.io.grid import check_names
from instil.io.options import COPY, Format, ReadOptions
from instil.io.parsing import Parsed, parse_columns

_TYPES = {"i": "number", "u": "number", "f": "number", "M": "date", "b": "boolean"}
_ARFF_DATE = re.compile(r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""")


def read_parquet(data: bytes, options: ReadOptions) -> dict[str, Parsed]:
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise InstilError(f"It is not Parquet, or is damaged ({error}). Save it again.") from None
    return _parse(table, options, "A Parquet")


def read_arff(text: str, options: ReadOptions) -> dict[str, Parsed]:
    # SciPy's reader takes neither strings, sparse rows nor letters outside ASCII.
    from sklearn.externals import _arff

    dates = [(found[2].strip("'\""), "type", "date") for found in _ARFF_DATE.finditer(text)]
    try:
        read = _arff.loads(_ARFF_DATE.sub(r"\1string", text))
    except (_arff.ArffException, ValueError, IndexError) as error:
        raise InstilError(f"It is not valid ARFF. {error}") from None
    names = [name for name, _ in read["attributes"]]
    columns = [pa.array([row[place] for row in read["data"]]) for place in range(len(names))]
    options = replace(options, settings=[*dates, *options.settings])
    return _parse(pa.table(columns, names), options, "An ARFF")


def _parse(table: pa.Table, options: ReadOptions, kind: str) -> dict[str, Parsed]:
    if options.columns is not None:
        raise InstilError(f"{kind} file names its own columns. Leave out --columns.")
    if options.header_row or options.last_row or options.skip_rows:
        raise InstilError(f"{kind} file holds only rows of data. Leave out the options for rows.")
    if not table.num_rows:
        raise InstilError("It has no rows. Add some, or check that it is the right file.")
    check_names(names := [name.strip() for name in table.column_names])
    options.check_columns(names)
    copies = {COPY + name: _copy(table.column(names.index(name))) for name in options.copied}
    return copies | {
        name: _column(name, cells.combine_chunks(), options)
        for name, cells in zip(names, table.columns, strict=True)
        if not name.startswith("__index_level_")
    }


def _copy(cells: pa.ChunkedArray) -> Parsed:
    """Copy a column as text. NumPy would round long integers if one is missing."""
    return as_text(pd.Series(cells.to_pylist(), dtype=object)), Format("text")


def _column(name: str, cells: pa.Array, options: ReadOptions) -> Parsed:
    if pa.types.is_nested(cells.type):
        raise InstilError(f"Column {name!r} holds lists or records. Flatten it, or drop it.")
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())
    given, trained = options.given(name), options.trained(name)
    wanted, written = given.type or trained.type, None
    if cells.type in (pa.string(), pa.large_string()):
        if not wanted:
            options = replace(options, text_columns=[name])
    else:
        values = cells.to_pandas(date_as_object=False)
        own = _TYPES.get(values.dtype.kind)
        changes = any(each.missing or each.percent or each.zone for each in (given, trained))
        if wanted in (None, own) and not changes:
            return values, Format(own)
        cells, written = pa.array(as_text(values), pa.string()), ()
    return parse_columns({name: cells}, np.arange(len(cells)) + 1, options, written=written)[name]
