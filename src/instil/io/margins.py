"""Rows at a table's edges that are not data: units below the header, and totals or notes last."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from instil.errors import InstilError, listed
from instil.io.grid import Grid
from instil.io.options import ReadOptions

_UNITS = re.compile(r":?[-–—=_]+:?|\[\D*\]|\(\D*\)")
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum)( \(.*\))?:?")
_SUMMARY = re.compile(r"(?i)(average|avg\.?|mean|median|overall)( \(.*\))?:?")
_STATISTIC = re.compile(r"(?i)(total|average|mean) .*|(count|min|max)(imum)?:?|std ?(dev)?|sd")
_MOST_FOOTER_ROWS = 10


def check_margins(grid: Grid, options: ReadOptions) -> None:
    rows = len(grid.lines)
    first = list(filter(None, grid.row(0)))
    is_settled = {*first} <= {*options.given("").missing, *options.given("").not_missing}
    if len(first) > 1 < rows and all(map(_UNITS.fullmatch, first)) and not is_settled:
        raise InstilError(
            f"Line {grid.lines[0]} holds only {listed(dict.fromkeys(first))}, so it looks like a "
            f"row of units. Pass --skip-rows {grid.lines[0]}, or --missing={first[0]} if it is "
            "data."
        )
    if options.last_row is None:
        edge = range(max(1, rows - _MOST_FOOTER_ROWS), rows)
        if edge and _is_footer(grid, rows - 1):
            footer = [row for row in edge if _is_footer(grid, row)]
            start = next(row for row in footer if set(range(row, rows)) <= set(footer))
            label = next(filter(None, grid.row(start)))
            raise _footer_error(grid.lines, start, f"starts with {label!r}")


def check_unlabelled_total(table: pd.DataFrame, lines: np.ndarray) -> None:
    if len(table) < 6:
        return
    sums = 0
    for _, cells in table.select_dtypes("number").items():
        values, last = np.split(cells.to_numpy(float), [-1])
        if not np.isnan(last):
            if not np.isclose(np.nansum(values), last, rtol=1e-6, atol=0):
                return
            sums += bool(np.count_nonzero(values > 0) > 4 and not (values < 0).any())
    if sums > 1 or (sums and table.iloc[-1].isna().any()):
        raise _footer_error(lines, len(lines) - 1, "holds the sums of the rows above it")


def _footer_error(lines: np.ndarray, row: int, sign: str) -> InstilError:
    return InstilError(
        f"Line {lines[row]} {sign}, so it looks like a total or a note below the table. Pass "
        f"--last-row {lines[row - 1]} to leave it out, or --last-row {lines[-1]} if it is data."
    )


def _is_footer(grid: Grid, row: int) -> bool:
    texts = grid.row(row)
    place, *others = [place for place, text in enumerate(texts) if text]
    label, has_gaps = texts[place], len(others) + 1 < len(texts)
    looks = (
        _TOTAL.fullmatch(label)
        or (has_gaps and _STATISTIC.fullmatch(label))
        or (_SUMMARY.fullmatch(label) and (has_gaps or row > 2))
    )
    # A note may have several lines, of which only the first follows a gap.
    above = grid.lines[max(0, row - 3) : row + 1]
    is_note = not others and len(texts) > 2 and (np.diff(above) > 1).any()
    cells = list(grid.columns.values())[place]
    return bool((others and looks) or is_note) and pc.index(cells, cells[row]).as_py() == row
