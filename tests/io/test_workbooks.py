import datetime
import zipfile

import openpyxl
import pytest
import xlwt
from pandas.testing import assert_frame_equal

from instil.errors import InstilError
from instil.io.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::instil.errors.InstilNotice")


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, parts=None, **options):
        book.save(path := tmp_path / "table.xlsx")
        if parts:
            with zipfile.ZipFile(path) as archive:
                parts = {name: archive.read(name) for name in archive.namelist()} | parts
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, part in parts.items():
                    archive.writestr(name, part)
        return read_table(path, **options)

    return read


def test_a_sheet_and_its_csv_give_one_table(read, tmp_path):
    day = datetime.date(2024, 1, 31)
    book = book_of(list("abcdefg"), [0.55, 1200.5, 123, True, day, "#DIV/0!", 7])
    codes = {"A2": "0%", "B2": '"$"#,##0.00', "C2": "00000", "G2": '0"%"'}
    for cell, code in codes.items():
        book.active[cell].number_format = code
    (tmp_path / "t.csv").write_text(
        'a,b,c,d,e,f,g\n55%,"$1,200.50",00123,TRUE,1/31/24,#DIV/0!,7%\n'
    )
    table = read(book)
    assert_frame_equal(table, read_table(tmp_path / "t.csv"))
    assert table.iloc[0, :3].tolist() == [55, 1200.5, "00123"]


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"formats": {"a": {"decimal": ","}}}])
def test_stored_numbers_ignore_the_decimal_mark_of_text(read, options):
    table = read(book_of(["a", "b"], [1.234, "0,5"], [2.345, 1.125]), **options)
    assert table.to_dict("list") == {"a": [1.234, 2.345], "b": [0.5, 1.125]}


def test_the_user_chooses_among_sheets(read):
    book = book_of(["a"], [1])
    archive = book.create_sheet("archive")
    for row in (["a"], [2], [3]):
        archive.append(row)
    with pytest.raises(InstilError, match=r"'Sheet', 'archive' all hold data.*--sheet"):
        read(book)
    with pytest.raises(InstilError, match="Did you mean 'archive'"):
        read(book, sheet="archiv")
    assert read(book, sheet="archive")["a"].tolist() == [2, 3]
    assert read(book, sheet=1)["a"].tolist() == [1]


def test_a_formula_with_no_saved_value_is_named(read):
    book = book_of(["a", "b"], [1, 5], [2, "=A3*2"])
    with pytest.raises(InstilError, match="Line 3 has a formula with no saved value, in column 2"):
        read(book)
    assert read(book, missing=["#UNSAVED"])["b"].isna().tolist() == [False, True]


def test_a_merged_cell_fills_its_rows(read):
    book = book_of(["a", "b"], ["x", 1], [None, 2], ["y", 3])
    book.active.merge_cells("A2:A3")
    assert read(book)["a"].tolist() == ["x", "x", "y"]


def test_a_far_cell_costs_nothing(read):
    book = book_of(["a", "b"], [1, 2], [], [3, 4])
    book.active["XFD1048576"] = " "
    assert read(book, keep_blank_rows=True)["a"].fillna(0).tolist() == [1, 0, 3]
    book.active["XFD1048576"] = "stray"
    with pytest.raises(InstilError, match="1048576"):
        read(book)
    assert read(book, last_row=4)["b"].tolist() == [2, 4]


def test_scattered_cells_are_refused(read):
    book = book_of()
    for place in range(1, 2000):
        book.active.cell(place, place, 1)
    with pytest.raises(InstilError, match="scatters its cells"):
        read(book)


@pytest.mark.parametrize(
    ("rows", "length", "message"), [(5000, 30_000, "repeats long texts"), (500_000, 1, "unpacks")]
)
def test_a_packed_workbook_is_refused(read, rows, length, message):
    cells = '<row><c t="s"><v>0</v></c></row>' * rows
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'x' * length}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    with pytest.raises(InstilError, match=message):
        read(book_of(), parts)


def test_a_percentage_in_xls(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("s")
    sheet.write(0, 0, "a")
    sheet.write(1, 0, 0.55, xlwt.easyxf(num_format_str="0.0%"))
    book.save(tmp_path / "t.xls")
    assert read_table(tmp_path / "t.xls")["a"].tolist() == [55]


def test_a_percentage_and_a_far_cell_in_ods(tmp_path):
    def read(gap):
        cell = "<table:table-row><table:table-cell office:value-type={}/></table:table-row>"
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr(
                "content.xml",
                '<office:document-content><table:table table:name="s">'
                + cell.format('"string" office:string-value="a"')
                + f'<table:table-row table:number-rows-repeated="{gap}"></table:table-row>'
                + cell.format('"percentage" office:value="0.55"')
                + "</table:table></office:document-content>",
            )
        return read_table(tmp_path / "t.ods")

    assert read(1)["a"].tolist() == [55]
    with pytest.raises(InstilError, match="spreads its cells"):
        read(10**8)


def test_merged_cells_and_unsaved_formulas_in_ods(tmp_path):
    def text(word, more=""):
        return f'<table:table-cell {more} office:value-type="string" office:string-value="{word}"/>'

    def read(last, **options):
        rows = [
            text("name") + text("ward"),
            text("Ann") + text("east", 'table:number-rows-spanned="2"'),
            text("Bo") + "<table:covered-table-cell/>",
            text("Cy") + last,
        ]
        with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            archive.writestr(
                "content.xml",
                '<office:document-content xmlns:office="office" '
                'xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0">'
                '<table:table table:name="s">'
                + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
                + "</table:table></office:document-content>",
            )
        return read_table(tmp_path / "t.ods", **options)["ward"].fillna("").tolist()

    assert read(text("west")) == ["east", "east", "west"]
    formula = '<table:table-cell table:formula="of:=[.A1]"/>'
    with pytest.raises(InstilError, match="Line 4 has a formula with no saved value"):
        read(formula)
    assert read(formula, missing=["#UNSAVED"]) == ["east", "east", ""]
