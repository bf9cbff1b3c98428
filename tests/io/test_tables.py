import datetime
import decimal
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from instil.errors import InstilError, InstilNotice
from instil.io.tables import read_table
from instil.io.text import read_text

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = """\
city,age,income,joined,plan
Zürich,34,1200.5,2024-01-15,None
"Paris, 5e",,-0.25,2023-02-03,N
São Paulo,51,83000,2022-11-30,
"""
EXPECTED = pd.DataFrame(
    {
        "city": ["Zürich", "Paris, 5e", "São Paulo"],
        "age": [34, np.nan, 51],
        "income": [1200.5, -0.25, 83000],
        "joined": pd.to_datetime(["2024-01-15", "2023-02-03", "2022-11-30"]),
        "plan": ["None", "N", np.nan],
    }
)
GERMAN = """\
city;age;income;joined;plan
Zürich;34;1.200,5;15.01.2024;None
Paris, 5e;NA;-0,25;03.02.2023;N
São Paulo;51;83.000;30.11.2022;?
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def separated(mark):
    return CLEAN.replace(",", mark).replace(f"Paris{mark}", "Paris,")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        separated("\t"),
        separated("|"),
        separated("  ,  ").replace("\n", "  \n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("plan,", "plan"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (GERMAN.encode("cp1252"), "as windows-1252"),
        ("Members, May\n\n" + CLEAN, "above line 3 as a title: 'Members'"),
        ("Members;;;;\n" + GERMAN, "above line 2 as a title"),
        (CLEAN.replace(",,", ",-,"), "Read '-' in column 'age' as a missing cell"),
        (CLEAN.replace("1200.5", '"$1,200.50"'), "leaving out the sign '\\$'"),
    ],
)
def test_a_liberty_comes_with_a_notice(read, content, notice):
    with pytest.warns(InstilNotice, match=notice):
        assert_frame_equal(read(content), EXPECTED)


def test_a_workbook_reads_from_its_only_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("members")
    for row in [EXPECTED.columns, *EXPECTED.itertuples(index=False)]:
        sheet.append([None, *(None if pd.isna(cell) else cell for cell in row)])
    book.save(tmp_path / "table.xlsx")
    with pytest.warns(InstilNotice, match="sheet 'members', the only one with a table"):
        assert_frame_equal(read_table(tmp_path / "table.xlsx"), EXPECTED)


def test_parquet_keeps_its_types(read):
    assert_frame_equal(read(EXPECTED.set_axis([7, 2, 5]).to_parquet(), "t.parquet"), EXPECTED)
    stored = pd.DataFrame(
        {"a": [decimal.Decimal("29.9")], "b": [datetime.date(2024, 1, 2)], "c": 1.0, "d": " 2 "}
    )
    table = read(stored.to_parquet(), "t.parquet", text_columns=["c"])
    assert table.iloc[0].tolist() == [29.9, pd.Timestamp("2024-01-02"), "1", "2"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12"], ["007", "12"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["+", "-"], ["+", "-"]),
        (["None", "none"], ["None", "none"]),
        (["Ann Lee", "Bob Ray"], ["Ann Lee", "Bob Ray"]),
        (["10:30", "11:45"], ["10:30", "11:45"]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (['"1,234"', '"1,234,567"'], [1234, 1234567]),
        (["+1", "−2", "(3.5)", "1e3", "1 000", ".5"], [1, -2, -3.5, 1000, 1000, 0.5]),
        (["1/2/2024", "1/13/2024"], pd.to_datetime(["2024-01-02", "2024-01-13"])),
        (["01/02/24", "13/02/24"], pd.to_datetime(["2024-02-01", "2024-02-13"])),
        (["5-Mar-2024", "6-May-2024"], pd.to_datetime(["2024-03-05", "2024-05-06"])),
        (["1/13/2024 2:30 PM"], pd.to_datetime(["2024-01-13 14:30"])),
        (["2024-01-02T03:00+01:00"], pd.to_datetime(["2024-01-02 03:00+01:00"])),
    ],
)
def test_a_single_column(read, cells, expected):
    assert read("\n".join(["x", *cells]))["x"].tolist() == list(expected)


def test_one_column_shows_the_decimal_mark_of_another(read):
    assert read("a;b\n1,234;0,5\n")["a"].tolist() == [1.234]
    assert read("a;b\n1,234;0.5\n")["a"].tolist() == [1234]


def test_commas_in_names_and_numbers_do_not_hide_semicolons(read):
    table = read("mass, kg;height, m\n70,5;1,8\n60,5;1,7\n")
    assert table.to_dict("list") == {"mass, kg": [70.5, 60.5], "height, m": [1.8, 1.7]}


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("a,b\nx;y;z,1\nu;v;w,2\n", ["x;y;z", 1]),
        ("a, kg\tb, m\n1,5\t2,5\n3,5\t4,5\n", [1.5, 2.5]),
        ('"a;1",b\n"x;\ny;",1\n"z;",2\n', ["x;\ny;", 1]),
        ('a b\n"x, y" 1\n"z, w" 2\n', ["x, y", 1]),
        ("a^b\nx, y^1\nz, w^2\n", ["x, y", 1]),
        ("a : b\nx : 1\ny : 2\n", ["x", 1]),
        ('full name\n"Ann Lee"\n"Bo Ray"\n', ["Ann Lee"]),
    ],
)
def test_marks_inside_cells_do_not_separate(read, content, row):
    assert read(content).iloc[0].tolist() == row


def test_a_title_does_not_choose_the_separator(read):
    with pytest.warns(InstilNotice, match="as a title"):
        table = read("Members, May\n\nname;mass, kg\nLee, Ann;70\nRay, Bo;60\n")
    assert list(table) == ["name", "mass, kg"]


def test_given_columns_settle_the_separator(read):
    assert read("1,x;y,2\n3,u;v,4\n", columns=["a", "b", "c"])["b"].tolist() == ["x;y", "u;v"]


def test_text_columns_stay_as_written(read):
    table = read("a,b\n1,01/02/2024\n2.50,?\n", text_columns=["a", "b", "absent"])
    assert table.fillna("").to_dict("list") == {"a": ["1", "2.50"], "b": ["01/02/2024", ""]}


def test_many_words_among_numbers_are_categories(read):
    with pytest.warns(InstilNotice, match="'3\\+' on line 4.*read as text"):
        table = read("children\n" + "1\n2\n3+\n" * 2)
    assert table["children"].tolist() == ["1", "2", "3+"] * 2


@pytest.mark.parametrize("content", ["1,x\n2,y z\n", "a,b\n1,x\n2,y z\n", '1   x\n2\t"y z" \n'])
def test_given_columns_keep_the_first_row(read, content):
    assert read(content, columns=["a", "b"]).to_dict("list") == {"a": [1, 2], "b": ["x", "y z"]}


@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", "c", "d"]])
def test_given_columns_must_be_as_many_as_the_files(read, names):
    with pytest.raises(InstilError, match=f"3 columns, but --columns names {len(names)}"):
        read("1,2,3\n4,5,6\n", columns=names)


def test_saved_row_labels_get_the_name_of_an_id(read):
    assert list(read(",a\n0,x\n1,y\n")) == ["Unnamed: 0", "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        (" \n,,\n".encode("utf-16"), "It is empty"),
        ("a,b\n", "a header but no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81", "binary data, not text"),
        ("a,b\n1,2\n\n3\n4,5\n", "Line 4 has 1 cell.*2 columns"),
        ('a,b\n"x\ny",2\n3,4,\n5,6\n', "Line 4 has 3 cell.*2 columns"),
        ("a,b\nx,1,2\ny,3,4\n", "Line 2 has 3 cell.*2 columns"),
        ('a,b\n1,"x\n2,y\n', "Line 2 has a stray or unclosed quote"),
        ("a, a\n1,2\n", "More than one column is named 'a'"),
        ("a,,c\n1,2,3\n", "Column 2 has no name, but holds '2' on line 2"),
        ("5.1,?,x\n4.9,3,y\n", "no header: line 1 holds '5.1'.*--columns"),
        ("red,yes\nblue,no\nred,no\n", "no header: line 1 holds 'red'"),
        ("a,b\n1,x\n2O,y\n3,z\n", "'a' holds '2O' on line 3, which is not a number"),
        ("a;b\n1,5;x\n2.5;y\n3,5;z\n", "'a' holds '2.5' on line 3, which is not a number"),
        ("a,b\n,kg\nx,1\ny,2\n", "'b' holds 'kg' on line 2.*a heading"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "Line 4 starts with 'Total'"),
        ("a,b,c\nx,1,2\ny,3,4\n,,\nSource: us,,\n", "Line 5 starts with 'Source: us'"),
        ("a;b\n12;x\n1.234;y\n", "'a' holds '1.234' on line 3.*decimals or thousands"),
        ('a,b\n"1,234",x\n', "'a' holds '1,234' on line 2.*decimals or thousands"),
        ("a\n$1\n€2\n", "mixes the units"),
        (
            "d\n01/01/2024\n01/02/2024\n",
            "'01/02/2024' on line 3.*--date-order dmy or --date-order mdy",
        ),
        ("d\n2024-01-31\n2024-02-31\n2024-03-31\n", "'2024-02-31' on line 3, which is not a date"),
    ],
)
def test_a_refusal_names_its_cause(read, content, message):
    with pytest.raises(InstilError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(InstilError, match=f"{name}.*damaged"):
        read(b"PK\x03\x04 and no more", name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("patient.csv", "does not exist. Did you mean .*patients.csv"),
        ("*.csv", "does not exist"),
        ("", "is a folder"),
        ("patients.csv/more", "Cannot read the data file"),
    ],
)
def test_a_wrong_path_is_explained(tmp_path, name, message):
    (tmp_path / "patients.csv").write_text("a\n1\n")
    with pytest.raises(InstilError, match=message):
        read_table(tmp_path / name)


def test_a_url_is_not_opened(tmp_path):
    (tmp_path / "table.csv").write_text("a\n1\n")
    with pytest.raises(InstilError, match="Only local files"):
        read_table((tmp_path / "table.csv").as_uri())


@pytest.mark.parametrize("text", ["", "é", "¬a", "a ≤ 3 ∧ b", "%PDF-1 °C €"])
def test_utf8_is_read_as_utf8_however_short(tmp_path, text):
    (tmp_path / "rules.pl").write_bytes(text.encode())
    assert read_text(tmp_path / "rules.pl", "rule file") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["", "×", "€,", "“q”", "% coding: latin-1\né"])
def test_unicode_is_never_taken_for_a_code_page(tmp_path, text, encoding):
    mark = "\ufeff" if encoding.startswith("utf-16") else ""
    (tmp_path / "rules.pl").write_bytes((mark + text).encode(encoding))
    assert read_text(tmp_path / "rules.pl", "rule file") == text


@pytest.mark.parametrize(
    ("data", "text"),
    [(b"\xd7", "×"), (b"\x85", "…"), (b"\x93q\x94 \x80", "“q” €"), (b"\xe9\x9d", "é\x9d")],
)
@pytest.mark.parametrize("lines_above", [0, 10_000])
def test_a_code_page_is_read_as_western_european(tmp_path, data, text, lines_above):
    (tmp_path / "rules.pl").write_bytes(b"a.\n" * lines_above + data)
    with pytest.warns(InstilNotice, match="as windows-1252"):
        assert read_text(tmp_path / "rules.pl", "rule file") == "a.\n" * lines_above + text


@pytest.mark.parametrize(
    ("file", "rows", "kinds", "missing", "first_row_ends"),
    [
        ("auto-mpg/auto-mpg.data", 398, "fiffffiiO", 6, [1, "chevrolet chevelle malibu"]),
        ("bcw/breast-cancer-wisconsin.data", 699, "iiiiiifiiii", 16, [1, 2]),
        ("census/adult.data", 32561, "iOiOiOOOOOiiiOO", 4262, ["United-States", "<=50K"]),
        (
            "splice/splice.data",
            3190,
            "OOO",
            0,
            ["ATRINS-DONOR-521", "CCAGCTGCATCACAGGAGGCCAGCGAGCAGGTCTGTTCCAAGGGCCTTCGAGCCAGTCTG"],
        ),
    ],
)
def test_uci_files(public_data, file, rows, kinds, missing, first_row_ends):
    table = read_table(public_data / file, columns=[f"c{i}" for i in range(len(kinds))])
    assert len(table) == rows
    assert "".join(dtype.kind for dtype in table.dtypes) == kinds
    assert table.isna().sum().sum() == missing
    assert table.iloc[0, -2:].tolist() == first_row_ends
    with pytest.raises(InstilError, match="no header"):
        read_table(public_data / file)


CELLS = [
    ["1", "-7", "0", "42", "007", "", "NA", "1234567890123456789", "+5", "-", "1e3", " 3", "0x1F"],
    ["0.25", "1.10", "1.1", "1.234", "-3.5e-3", "", "?", ".5", "5.", "inf", "01.5", "1.2.3", "2"],
    ["1.234", "12.500", "7", "nan"],
    ['"1,5"', '"2,25"', "3"],
    ["a", '"b,c"', '"say ""d"""', ' "e"', '"f" ', 'g"h', '"i\nj"', "", '""', "é", '"k"l'],
]


@pytest.mark.parametrize("seed", range(3))
def test_the_shortcuts_change_no_result(seed, tmp_path, monkeypatch):
    def read(options):
        with warnings.catch_warnings(record=True, action="always") as notices:
            try:
                table = read_table(tmp_path / "t.csv", **options)
            except InstilError as error:
                return str(error)
        told = [str(each.message) for each in notices]
        return table.to_csv(), table.dtypes.tolist(), dict(table.attrs["formats"]), told

    random = np.random.default_rng(seed)
    for _ in range(60):
        kinds = [CELLS[at] for at in random.integers(len(CELLS), size=3)]
        pools = [[*each[:1] * 3, *random.choice(each, 2)] for each in kinds]
        lines = [",".join(map(random.choice, pools)) for _ in range(12)]
        lines[5:5] = [[], [], [], [""], [",,"]][random.integers(5)]
        (tmp_path / "t.csv").write_text("\n".join(["a,b,c", *lines, ""]), encoding="utf-8")
        trained = {"formats": {"a": {"type": "number", "decimal": "."}}}
        options = [{}, {}, {"target": "a"}, trained][random.integers(4)]
        quick = read(options)
        with monkeypatch.context() as patch:
            patch.setattr("instil.io.tables.split_evenly", lambda *_: None)
            patch.setattr("instil.io.parsing.plain_numbers", lambda *_: None)
            assert read(options) == quick, lines
