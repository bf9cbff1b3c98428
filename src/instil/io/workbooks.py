"""One sheet of a workbook, as the rows of text that it would be saved as in CSV."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

from instil.errors import InstilError, listed, look_up, notify
from instil.io.grid import Row
from instil.io.options import ReadOptions
from instil.io.sheet_files import SHOWN, UNSAVED, Book, percent_text


def read_sheet(
    data: bytes, options: ReadOptions, *, of_rules: bool = False
) -> tuple[list[Row], set[str]]:
    """The rows that hold anything, and the spellings that the sheet stores as text.

    With `of_rules`, a merged cell fills its columns as well as its rows, and a sheet of single
    cells is notes, since a rule needs a test and an outcome.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = Book.of(data, options.sheet)
        opened = CalamineWorkbook.from_filelike(io.BytesIO(book.data))
        names = [s.name for s in opened.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None:
            known = {str(n): name for n, name in enumerate(opened.sheet_names, start=1)}
            known = {name: name for name in opened.sheet_names} | {
                n: name for n, name in known.items() if n not in opened.sheet_names
            }
            names = [look_up("sheet", str(options.sheet), known)]
        heights = {}
        for name in names:
            sheet = opened.get_sheet_by_name(name, load_merged_cells=book.merges is None)
            wide = (row for _, row in _filled(sheet) if len(row) - row.count("") > of_rules)
            heights[name] = len(list(islice(wide, 2)))
            if heights[name] == max(heights.values()):
                chosen = sheet
    except CalamineError as error:
        raise InstilError(
            f"It is not a workbook, or is damaged or locked ({error}). Save it again as xlsx."
        ) from None
    if not any(heights.values()):
        return [], set()
    if len(tables := [name for name in names if heights[name] == heights[chosen.name]]) > 1:
        raise InstilError(f"The sheets {listed(tables)} all hold data. Choose one with --sheet.")
    if sum(map(bool, heights.values())) > 1:
        notify(f"Read the sheet {chosen.name!r}, the only one with a table.")
    rows, written = _as_text(chosen, book, of_rules)
    if UNSAVED in written and UNSAVED not in options.given("").missing:
        _refuse_unsaved(rows, options)
    return rows, written


def _filled(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    rows = sheet.to_python(skip_empty_area=False) if sheet.start else []
    return ((place, cells) for place, cells in enumerate(rows) if cells.count("") < len(cells))


def _as_text(sheet: Any, book: Book, of_rules: bool) -> tuple[list[Row], set[str]]:
    written: set[str] = set()

    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return str(int(cell)) if cell.is_integer() else str(cell)
        if not isinstance(cell, str):
            return str(cell)
        if cell.startswith(SHOWN):
            return cell[1:]
        written.add(cell := cell.strip())
        return cell

    lines, columns = book.places.get(sheet.name, ((), ()))
    rows = {lines[n] if lines else n + 1: cells for n, cells in _filled(sheet)}
    for row, column in book.percentages(sheet.name):
        rows[row + 1][column] = percent_text(rows[row + 1][column])
    last = max(rows)
    merges = sheet.merged_cell_ranges if book.merges is None else book.merges.get(sheet.name, ())
    for (top, left), (bottom, right) in merges:
        if top + 1 in rows and (not columns or left + 1 in columns):
            left = columns.index(left + 1) if columns else left
            end = right + 1 if of_rules and not columns else left + 1
            filling = rows[top + 1][left : left + 1] * len(rows[top + 1][left:end])
            for line in rows.keys() & range(top + 1, min(bottom + 1, last) + 1):
                rows[line][left:end] = filling
    return [(line, [*map(text, cells)]) for line, cells in rows.items()], written


def _refuse_unsaved(rows: list[Row], options: ReadOptions) -> None:
    for line, cells in rows:
        is_read = (options.header_row or 0) <= line <= (options.last_row or line)
        if UNSAVED in cells and is_read and line not in options.skip_rows:
            raise InstilError(
                f"Line {line} has a formula with no saved value, in column "
                f"{cells.index(UNSAVED) + 1}. Open the workbook in a spreadsheet and save it, or "
                f"pass --missing '{UNSAVED}' to read such cells as missing."
            )
