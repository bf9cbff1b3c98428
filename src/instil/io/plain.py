"""Shortcuts for files that a program wrote. Each gives what the general reader would, or None."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from instil.io.numbers import PLAIN
from instil.io.options import Format
from instil.io.spelling import MISSING

_QUOTE, _NEWLINE, _ZERO, _NINE = b'"\n09'
_MARKS = pa.array(sorted(MISSING), pa.large_string())
_NUMBER = re.compile(PLAIN)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}(e.*)?")
_CELLS_SEEN, _ROWS_FOR_LABELS, _BYTES_PER_COLUMN = 20, 100, 20_000
_UNSAID = Format(), Format("number")


def split_evenly(text: str, separator: str, first_line: int, width: int) -> list[pa.Array] | None:
    """The columns, if each line from `first_line` on is one row of `width` cells."""
    start = 0
    for _ in range(first_line - 1):
        start = text.index("\n", start) + 1
    # Arrow would take a byte-order mark for the start of a file.
    if not separator.isascii() or separator == " " or text.startswith("\ufeff", start):
        return None
    codes = np.frombuffer(text.encode(), np.uint8)[len(text[:start].encode()) :]
    if text.find('"', start) >= 0 and not _quotes_are_regular(codes, ord(separator)):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(codes),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(2**20 + width * _BYTES_PER_COLUMN, 2**30)
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    end = len(text) - (len(tail := text[-100:]) - len(tail.rstrip("\n")))
    lines = text.count("\n", start, end) + 1
    return [each.combine_chunks() for each in table.columns] if len(table) == lines else None


def _quotes_are_regular(codes: np.ndarray, separator: int) -> bool:
    """Whether each quote opens or closes a cell, or is doubled. Arrow guesses at any other."""
    padded = np.pad(codes, 1, constant_values=_NEWLINE)
    quotes = np.flatnonzero(padded == _QUOTE)
    is_edge = np.isin(np.arange(256), [separator, _NEWLINE, _QUOTE])
    before, after = padded[quotes[::2] - 1], padded[quotes[1::2] + 1]
    return len(before) == len(after) and bool(is_edge[before].all() and is_edge[after].all())


class PlainNumbers(NamedTuple):
    values: np.ndarray
    has_point: bool
    """If so, some cell shows that the point is a decimal mark."""


def plain_numbers(
    cells: pa.Array, given: Format, trained: Format, most_labels: float
) -> PlainNumbers | None:
    """Parse a column of plain numbers and missing cells that no option alters, or return None."""
    if given not in _UNSAID or trained.described().keys() - {"type", "decimal"}:
        return None
    if trained.type not in (None, "number") or trained.decimal == "," or cells.null_count:
        return None
    seen = [each for each in cells[:_CELLS_SEEN].to_pylist() if each not in MISSING]
    if not (seen and cells.type == pa.large_string() and _NUMBER.fullmatch(seen[0])):
        return None
    has_point = any("." in each and not _THOUSANDS.fullmatch(each) for each in seen)
    if not _are_bare(known := cells, has_point):
        is_known = pc.invert(pc.is_in(cells, _MARKS))
        if not _are_bare(known := cells.filter(is_known), has_point):
            return None
    try:
        numbers = known.cast(pa.float64() if has_point else pa.int64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy()
    # Nineteen digits are a code, and 1.10 beside 1.1 may be two labels.
    if not -1e18 < values.min() <= values.max() < 1e18:
        return None
    if (
        has_point
        and _may_be_labels(values, most_labels)
        and len(known.unique()) > len(numbers.unique())
    ):
        return None
    if known is not cells:
        values = np.full(len(cells), np.nan)
        values[np.asarray(is_known)] = numbers.to_numpy()
    return PlainNumbers(values, has_point)


def _are_bare(cells: pa.Array, has_point: bool) -> bool:
    """Whether no cell is empty, has a foreign character, or starts as the code 007 does."""
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    text = data[starts[0] : starts[-1]].to_pybytes()
    if text.translate(None, b"0123456789-" + b".e+" * has_point):
        return False
    codes, lengths = np.frombuffer(data, np.uint8), starts[1:] - starts[:-1]
    first, second = codes.take(starts[:-1], mode="clip"), codes.take(starts[:-1] + 1, mode="clip")
    is_code = (first == _ZERO) & (second >= _ZERO) & (second <= _NINE) & (lengths > 1)
    return bool(lengths.all() and not is_code.any())


def _may_be_labels(values: np.ndarray, most: float) -> bool:
    return len(set(values[:_ROWS_FOR_LABELS].tolist())) <= most
