"""A workbook's file, made ready for calamine.

calamine does not tell a cell's number format or a formula's lack of a value. It also lays out
every cell up to the farthest, and copies a shared text for each use, which can exhaust memory.
"""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from xml.etree import ElementTree

from instil.errors import InstilError

SHOWN = "\ue000"
"""The prefix of a text that stands for a number as the sheet displays it."""
UNSAVED = "#UNSAVED"
Merges = dict[str, list[tuple[tuple[int, int], tuple[int, int]]]]

_MOST_EMPTY_CELLS = 2_000_000
_MOST_PACKING = 100
_ALWAYS_UNPACKED = 10_000_000
_MOST_REPEATED_TEXT = 50_000_000
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PREFIX = re.compile(rb"<(\w+):worksheet\b")
_CELL = re.compile(rb"<c\b([^>]*)(?<!/)>(.*?)</c>", re.DOTALL)
_PLACE = re.compile(rb'<c\b[^>]*? r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


@dataclass(frozen=True)
class Book:
    data: bytes
    merges: Merges | None = None
    """Each sheet's merged cells in an `.ods` file, which calamine does not report."""
    places: dict[str, tuple[list[int], list[int]]] = field(default_factory=dict)
    """For a sheet whose gaps were closed, the lines and columns that it had."""

    @classmethod
    def of(cls, data: bytes, sheet: str | int | None) -> "Book":
        if not data.startswith(b"PK"):
            return cls(data)
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
            size = sum(each.file_size for each in archive.infolist())
            if size > max(_ALWAYS_UNPACKED, _MOST_PACKING * len(data)):
                raise _too_large(f"unpacks to {size / 1e6:,.0f} MB")
            parts = {name: archive.read(name) for name in archive.namelist()}
            merges, places = None, {}
            if "content.xml" in parts:
                parts["content.xml"] = _prepare_ods(parts["content.xml"])
                merges = _merges_in_ods(parts["content.xml"])
            else:
                places = _prepare_xlsx(parts, sheet)
        except InstilError:
            raise
        except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, EOFError,
                RuntimeError) as error:  # fmt: skip
            raise InstilError(f"It is damaged ({error}). Save it again as xlsx.") from None
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
            for name, part in parts.items():
                copy.writestr(name, part)
        return cls(packed.getvalue(), merges, places)

    def percentages(self, name: str) -> Iterator[tuple[int, int]]:
        """Yield the row and column of each percentage in a binary workbook."""
        if self.data.startswith(b"PK"):
            return
        import xlrd  # type: ignore[import-untyped]

        try:
            book = xlrd.open_workbook(
                file_contents=self.data, formatting_info=True, on_demand=True, logfile=io.StringIO()
            )
            styles = {
                style.xf_index
                for style in book.xf_list
                if not style.is_style and _is_percent(book.format_map[style.format_key].format_str)
            }
            rows = book.sheet_by_name(name).get_rows() if styles else ()
        except Exception as error:  # xlrd has no one kind for a damaged file.
            raise InstilError(f"It is damaged ({error}). Save it again as xlsx.") from None
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if cell.xf_index in styles and cell.ctype == xlrd.XL_CELL_NUMBER:
                    yield row, column


def percent_text(value: float | bytes) -> str:
    return f"{SHOWN}{float(value) * 100:.15g}%"


def _is_percent(code: str | None) -> bool:
    return "%" in _LITERAL.sub("", code or "")


def _too_large(cause: str) -> InstilError:
    return InstilError(f"It {cause}, out of all proportion to its size. Save the table as CSV.")


def _prepare_xlsx(
    parts: dict[str, bytes], wanted: str | int | None
) -> dict[str, tuple[list[int], list[int]]]:
    def part(ending: str) -> ElementTree.Element:
        found = (data for name, data in parts.items() if name.lower().endswith(ending))
        return ElementTree.fromstring(next(found, b"<none/>"))

    styles, workbook = part("/styles.xml"), part("/workbook.xml")
    codes = {"9": "0%", "10": "0.00%"}
    codes |= {
        each.attrib["numFmtId"]: each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    shown = {
        b"%d" % place: code
        for place, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if _is_percent(code := codes.get(style.get("numFmtId", ""), ""))
        or re.fullmatch("00+", code)
    }
    # Libraries that write formulas without computing them save 0, and ask for a calculation.
    is_stale = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    lengths = [sum(map(len, each.itertext())) for each in part("/sharedstrings.xml")]
    files = {each.get("Id"): each.attrib["Target"] for each in part("/workbook.xml.rels")}
    places = {}
    for number, sheet in enumerate(workbook.iterfind("{*}sheets/{*}sheet"), start=1):
        name = sheet.attrib["name"]
        if wanted is None or str(wanted) in (name, str(number)):
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            file = {n.lower(): n for n in parts}[
                "xl/" + files[link].lower().removeprefix("/").removeprefix("xl/")
            ]
            xml = parts[file]
            if prefix := _PREFIX.search(xml, 0, 1000):
                xml = re.sub(rb"(</?)%b:" % prefix[1], rb"\1", xml)
            _check_repeated_text(xml, lengths)
            xml, places[name] = _close_gaps(xml)
            parts[file] = _as_shown(xml, shown, is_stale)
    return places


def _check_repeated_text(xml: bytes, lengths: list[int]) -> None:
    most = max(_MOST_REPEATED_TEXT, 10 * (len(xml) + sum(lengths)))
    if max(lengths, default=0) * xml.count(b"</v>") > most:
        uses = Counter(re.findall(rb"""t=["']s["'][^>]*>\s*<v>(\d+)""", xml))
        if (size := sum(lengths[int(text)] * count for text, count in uses.items())) > most:
            raise _too_large(f"repeats long texts, to {size / 1e6:,.0f} MB")


def _close_gaps(xml: bytes) -> tuple[bytes, tuple[list[int], list[int]]]:
    """Move far cells next to the others, if the sheet is mostly empty."""
    cells = xml.count(b"</c>")
    most = _MOST_EMPTY_CELLS + 5 * cells
    letters = set(re.findall(rb' r="([A-Z]+)', xml))
    width = max(map(_column_number, letters), default=0)
    width = width or max(row.count(b"<c") for row in xml.split(b"</row>"))
    height = max(map(int, [xml.count(b"</row>"), *re.findall(rb' r="[A-Z]*(\d+)"', xml)]))
    if height * width <= most:
        return xml, ([], [])
    filled = _PLACE.findall(xml)
    lines = {line: n for n, line in enumerate(sorted({int(line) for _, line in filled}), start=1)}
    columns = {c: n for n, c in enumerate(sorted({c for c, _ in filled}, key=_column_number))}
    if len(filled) < cells or len(lines) * len(columns) > most:
        raise _too_large(f"scatters its cells over {height:,} rows and {width:,} columns")

    def moved(cell: re.Match[bytes]) -> bytes:
        place = column_letters(columns[cell[1]]) + b"%d" % lines[int(cell[2])]
        return cell[0].replace(b'"%b%b"' % (cell[1], cell[2]), b'"%b"' % place)

    xml = _PLACE.sub(moved, re.sub(rb"<(c|dimension)\b[^>]*/>", b"", xml))
    return xml, (list(lines), [*map(_column_number, columns)])


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def column_letters(place: int) -> bytes:
    return (column_letters(place // 26 - 1) if place >= 26 else b"") + bytes([65 + place % 26])


def _as_shown(xml: bytes, codes: dict[bytes, str], is_stale: bool) -> bytes:
    """Write percentages, numbers padded with zeros, and formulas with no value, as text."""
    if not codes and not re.search(rb"<f\b", xml):
        return xml

    def shown(cell: re.Match[bytes]) -> bytes:
        tag, content = cell.groups()
        code = codes.get(tag.partition(b' s="')[2].partition(b'"')[0])
        if not code and b"<f" not in content:
            return cell[0]
        value = content.partition(b"<v>")[2].partition(b"<")[0]
        if b' t="' in tag and b' t="n"' not in tag:
            return cell[0]
        if b"<f" in content and (not value or (is_stale and value == b"0")):
            text = UNSAVED
        elif code and value and ("%" in code or value.isdigit()):
            text = percent_text(value) if "%" in code else value.decode().zfill(len(code))
        else:
            return cell[0]
        return b'<c%b t="str"><v>%b</v></c>' % (tag.replace(b' t="n"', b""), text.encode())

    return _CELL.sub(shown, xml)


def _prepare_ods(xml: bytes) -> bytes:
    for table in xml.split(b"</table:table>"):
        line = height = width = 0
        for row in table.split(b"</table:table-row>"):
            line += 1 + sum(int(n) - 1 for n in re.findall(rb'rows-repeated="(\d+)', row))
            if (last := row.rfind(b"office:value-type")) >= 0:
                row = row[: row.index(b">", last)]
                repeats = sum(int(n) - 1 for n in re.findall(rb'columns-repeated="(\d+)', row))
                height, width = line, max(width, row.count(b"<table:table-cell") + repeats)
        if height * width > _MOST_EMPTY_CELLS + 5 * table.count(b"office:value-type"):
            raise _too_large(f"spreads its cells over {height:,} rows and {width:,} columns")

    def shown(tag: re.Match[bytes]) -> bytes:
        def text(value: re.Match[bytes]) -> bytes:
            return b'office:string-value="%b"' % percent_text(value[1]).encode()

        return re.sub(rb'office:value="([^"]*)"', text, tag[0].replace(b"percentage", b"string"))

    unsaved = b' office:value-type="string" office:string-value="%b"' % UNSAVED.encode()
    bare_formula = rb"(<table:table-cell)(?=[^>]* table:formula=)(?![^>]*value-type=)"
    xml = re.sub(bare_formula, rb"\1" + unsaved, xml)
    return re.sub(rb'<table:table-cell [^>]*value-type="percentage"[^>]*>', shown, xml)


def _merges_in_ods(xml: bytes) -> Merges:
    """The top and bottom of each cell that spans rows, counted from 0."""
    merges: Merges = {}
    if not re.search(rb'number-rows-spanned="(?!1")', xml):
        return merges
    for table in ElementTree.fromstring(xml).iter(f"{_TABLE}table"):
        top, found = 0, merges.setdefault(table.attrib[f"{_TABLE}name"], [])
        for row in table.iter(f"{_TABLE}table-row"):
            left = 0
            for cell in row:
                if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    found.append(((top, left), (top + height - 1, left)))
                left += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    return merges
