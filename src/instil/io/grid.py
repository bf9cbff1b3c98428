"""Where the table lies among a file's rows: its title, its header and its body."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from instil.errors import InstilError, listed, notify
from instil.io.options import ReadOptions
from instil.io.sniffing import cells_like_data
from instil.io.spelling import MISSING, unguard

Row = tuple[int, list[str]]
"""A line number, and the cells that start on that line."""
Batch = tuple[np.ndarray, pa.Array]
"""The lines of some rows, and a list of cells for each."""

_MOST_SNIFFED, _LEAST_SNIFFED, _WIDE = 200, 20, 200
_RENAME = "Name every column with --columns, and the line that they replace with --header-row."


@dataclass(frozen=True, eq=False)
class Grid:
    columns: dict[str, pa.Array]
    """Each column's cells, as text."""
    lines: np.ndarray
    """Each row's line in the file."""
    header_line: int
    """The line above the first row, blank or not."""

    @classmethod
    def of(
        cls,
        rows: Iterable[Row],
        options: ReadOptions,
        split_evenly: Callable[[int, int], list[pa.Array] | None] | None = None,
    ) -> "Grid":
        """Find the table.

        `split_evenly` is a fast path from a first line and a width to columns.
        """
        header, skipped = options.header_row, set(options.skip_rows)
        names = None if options.columns is None else [name.strip() for name in options.columns]
        filled = (
            (line, cells)
            for line, cells in takewhile(lambda row: row[0] <= (options.last_row or row[0]), rows)
            if line >= (header or 0) and line not in skipped and any(map(str.strip, cells))
        )
        top = _top(filled)
        if header and (not top or top[0][0] != header):
            raise InstilError(f"Line {header} is empty. Give --header-row the line of the names.")
        if not top:
            raise InstilError("It is empty. Check that it is the right file, and was saved.")
        first = top[0][0]
        top = top if header else _below_title(top, names)
        header_line = top[0][0]
        if names is None:
            names, top = [*map(unguard, top[0][1])] if header else _header(top), top[1:]
        elif header or top[0][1] == names:
            top = top[1:]
        elif (width := _usual(len(cells) for _, cells in top)) < len(names) or all(
            extent(cells) > len(names) for _, cells in top
        ):
            raise InstilError(
                f"It has {width} columns, but --columns names {len(names)}. Give one name each."
            )
        else:
            header_line = 0 if header_line == first else header_line - 1
        if not top:
            raise InstilError("It has a header but no rows. Add rows below the header.")
        width, columns = _width(extent(names), top), None
        if split_evenly and not (skipped or options.last_row):
            columns = split_evenly(top[0][0], width)
        if columns and not _has_blank_row(columns):
            lines = top[0][0] + np.arange(len(columns[0]))
        else:
            lines, columns = _transpose(_batches(chain(top, filled)), width)
        return cls(_named(names, columns, lines), lines, header_line)

    def row(self, index: int) -> list[str]:
        return [cells[index].as_py().strip() for cells in self.columns.values()]


def _top(rows: Iterator[Row]) -> list[Row]:
    """Enough of the first rows to show the table's layout, with their cells trimmed."""
    top: list[Row] = []
    for line, cells in islice(rows, _MOST_SNIFFED):
        top.append((line, [*map(str.strip, cells)]))
        if len(top) >= _LEAST_SNIFFED and sum(len(row) for _, row in top[-2:]) > 2 * _WIDE:
            break
    return top


def check_names(names: list[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InstilError(f"More than one column is named {listed(twice)}. {_RENAME}")


def _usual(counts: Iterable[int]) -> int:
    return max((times, count) for count, times in Counter(counts).items())[1]


def extent(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def _below_title(top: list[Row], names: list[str] | None) -> list[Row]:
    counts = [sum(map(bool, cells)) for _, cells in top]
    width = _usual(count for count in [*counts, 1] if count > 1 or max(counts) == 1)

    def is_title(index: int) -> bool:
        (line, cells), count = top[index], counts[index]
        if names is not None:
            return len(cells) == 1 < len(names)
        if count >= width or (count == width - 1 and not cells[0]):
            return False
        return count <= width / 2 or cells[0].startswith("#") or top[index + 1][0] > line + 1

    start = next((index for index in range(len(top) - 1) if not is_title(index)), None)
    if start is None:
        start = len(top) - 1 if len(top[-1][1]) > 1 else 0
    if start:
        title = next(filter(None, top[0][1]))
        notify(
            f"Skipped the text above line {top[start][0]} as a title: {title!r}. To start "
            "elsewhere, pass --header-row."
        )
    return top[start:]


def _header(top: list[Row]) -> list[str]:
    (line, names), *body = top
    columns = ({row[n] for _, row in body if n < len(row)} - MISSING for n in range(len(names)))
    if suspects := cells_like_data(names, columns, typed=True):
        raise InstilError(
            f"It seems to have no header: line {line} holds {listed(suspects)}, like the rows "
            f"below it. Name the columns with --columns, or pass --header-row {line} if it is one."
        )
    return [unguard(name) for name in names]


def _batches(rows: Iterator[Row]) -> Iterator[Batch]:
    """Convert rows to Arrow in batches, since Python's strings take far more memory."""
    while batch := list(islice(rows, 2000)):
        lines, cells = zip(*batch, strict=True)
        yield np.array(lines), pa.array(cells, pa.list_(pa.large_string()))


def _width(named: int, top: list[Row]) -> int:
    # Rows may all end in empty cells that the header lacks, as with a trailing separator.
    return _usual(len(cells) if extent(cells) <= named < len(cells) else named for _, cells in top)


def _has_blank_row(columns: list[pa.Array]) -> bool:
    rows = np.flatnonzero(_is_blank(columns[0]))
    return all(len(rows := rows[_is_blank(cells.take(rows))]) for cells in columns)


def _transpose(body: Iterable[Batch], width: int) -> tuple[np.ndarray, list[pa.Array]]:
    kept, parts = [], []
    for lines, rows in body:
        starts, cells = rows.offsets.to_numpy(), rows.values
        for row in np.flatnonzero(np.diff(starts) != width)[:1]:
            found = [cell.strip() for cell in rows[row].as_py()]
            raise InstilError(
                f"Line {lines[row]} has {len(found)} cell(s), {listed(found)}, but the table has "
                f"{width} columns. Put quotes around a cell that holds the separator, name the "
                f"separator with --separator, or leave the line out with --skip-rows {lines[row]}."
            )
        kept.append(lines)
        parts.append([cells.take(starts[:-1] + place) for place in range(width)])
    return np.concatenate(kept), [pa.concat_arrays(each) for each in zip(*parts, strict=True)]


def _is_blank(cells: pa.Array) -> np.ndarray:
    return np.asarray(pc.utf8_is_space(pc.utf8_lpad(cells, 1)))


def _named(names: list[str], columns: list[pa.Array], lines: np.ndarray) -> dict[str, pa.Array]:
    named = []
    for place, cells in enumerate(columns):
        if place < len(names) and names[place]:
            named.append((names[place], cells))
        elif not (blank := _is_blank(cells)).all():
            row = int(blank.argmin())
            if place:
                raise InstilError(
                    f"Column {place + 1} has no name, but holds {cells[row].as_py()!r} on line "
                    f"{lines[row]}. {_RENAME}"
                )
            # pandas and R save row labels so. Schemas know this name as an id.
            named.append(("Unnamed: 0", cells))
    check_names([name for name, _ in named])
    return dict(named)
