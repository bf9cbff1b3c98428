"""A decision table's file, as rows of text that keep their places in the sheet."""

import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

from instil.errors import InstilError
from instil.io.grid import Row, extent
from instil.io.options import ReadOptions
from instil.io.sheet_files import column_letters
from instil.io.sniffing import sniff_separator
from instil.io.spelling import unguard
from instil.io.tables import WORKBOOKS, text_rows
from instil.io.text import read_bytes, read_text
from instil.io.workbooks import read_sheet

_WHAT = "decision table"
# The readers of data offer options that do not apply to rules.
_OPTION = re.compile(r", or pass --.*(?=\.$)")
_CHOOSE = "Hide the others, or pass sheet= to Theory.read"


def is_sheet(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", *WORKBOOKS)


def address(row: int, place: int) -> str:
    """
    >>> address(3, 1)
    'B3'
    """
    return f"{column_letters(place).decode()}{row}"


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str
    rows: list[Row]
    """Without blank rows, comments and directives."""
    directives: list[tuple[int, int, str]]
    """The row, place and text of each row that starts with `:-`."""
    separator: str
    """Empty for a workbook."""
    stored: frozenset[str]
    """The spellings of what a workbook holds as numbers or dates, and not as text."""

    @classmethod
    def read(cls, path: str | os.PathLike[str], sheet: str | int | None) -> "Sheet":
        name, is_workbook = os.fspath(path), Path(path).suffix.lower() in WORKBOOKS
        data = read_bytes(path, _WHAT) if is_workbook else read_text(path, _WHAT)
        try:
            if isinstance(data, bytes):
                found, written = read_sheet(data, ReadOptions(sheet=sheet), of_rules=True)
                separator, stored = "", {cell for _, cells in found for cell in cells} - written
            else:
                separator, stored = sniff_separator(data, 2) or ",", set()
                # A spreadsheet counts rows, and a quoted cell may hold several lines.
                found = [*enumerate((cells for _, cells in text_rows(data, separator)), start=1)]
        except InstilError as error:
            cause = _OPTION.sub("", str(error)).replace("Choose one with --sheet", _CHOOSE)
            raise InstilError(f"Cannot read {name!r}. {cause}") from None
        rows, directives = [], []
        for row, raw in found:
            cells = [unguard(unicodedata.normalize("NFC", cell).strip()) for cell in raw]
            filled = [cell for cell in cells if cell]
            if filled and filled[0].startswith(":-"):
                text = ", ".join(filled) if separator else filled[0]
                directives.append((row, cells.index(filled[0]), text))
            elif filled and not (filled[0].startswith("# ") and len(set(filled)) == 1):
                rows.append((row, cells))
        return cls(name, rows, directives, separator, frozenset(stored))

    def likely_header(self) -> int:
        """Return the position of the first row that is too wide to be a title."""
        counts = [sum(map(bool, cells)) * (len({*cells} - {""}) > 1) for _, cells in self.rows]
        widest = max(counts[:-1], default=0)
        for at, ((row, _), count) in enumerate(zip(self.rows[:-1], counts, strict=False)):
            if count == widest > 0 or (count > widest / 2 and self.rows[at + 1][0] == row + 1):
                return at
        raise InstilError(
            f"{self.name} holds no rules. A decision table has a header, which names the target "
            "and at least one column, and a row below it for each rule."
        )

    def below(self, header: int) -> list[Row]:
        """The rows under the header, all of one width."""
        (_, names), *rows = self.rows[header:]
        usual = mode([len(names), *(len(cells) for _, cells in rows)])
        for row, cells in rows if self.separator else ():
            if len(cells) < extent(names) or len(cells) not in (usual, len(names)):
                raise InstilError(
                    f"{self.name}, row {row}: This row has {len(cells)} cell(s), but the header "
                    f"has {len(names)}. Put quotes around a cell that holds {self.separator!r}, "
                    "and start a row of notes with '# '."
                )
        width = max(len(cells) for _, cells in self.rows[header:])
        # A header comes again where it is merged downwards, or tops each printed page.
        return [(row, cells + [""] * (width - len(cells))) for row, cells in rows if cells != names]
