import json
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import instil
from instil.data.cells import as_days
from instil.errors import InstilError, InstilNotice
from instil.io.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::instil.errors.InstilNotice")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def column(*cells):
    return "x,k\n" + "".join(f'"{cell}",a\n' for cell in cells)


def dates(*texts):
    return [pd.Timestamp(text) for text in texts]


def shown(cells):
    return [None if pd.isna(cell) else cell for cell in cells]


MEASURED = [str(number) for number in range(20, 40)]


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        (column("01/02/2024"), "--date-order", {"date_order": "mdy"}, dates("2024-01-02")),
        (column("24-01-15"), "--date-order ymd", {"date_order": "ymd"}, dates("2024-01-15")),
        (
            column("25/03/55", "14/07/85"),
            "two digits.*--century",
            {"century": 1920},
            dates("1955-03-25", "1985-07-14"),
        ),
        (column("5-Mar-55"), "--century", {"century": {"x": 2000}}, dates("2055-03-05")),
        (
            column("2024-07-01T23:30Z", "2024-07-01 10:00"),
            "with and without a zone",
            {"zone": "Europe/Rome"},
            dates("2024-07-02 01:30", "2024-07-01 10:00"),
        ),
        (
            column("2024-07-01 10:00 EST"),
            "not a date.*--types x=text",
            {"types": {"x": "text"}},
            ["2024-07-01 10:00 EST"],
        ),
        (column("1,234"), "--decimal", {"decimal": ","}, [1.234]),
        (column("1,799 €"), "--decimal", {"decimal": "."}, [1799]),
        (column("$1", "€2"), "mixes the units", {"types": {"x": "number"}}, [1, 2]),
        (column("5%", "0.55"), "--percent", {"percent": "times-100"}, [5, 55]),
        (column(4, 6, "rotary"), "x=text", {"types": {"x": "text"}}, ["4", "6", "rotary"]),
        (column(4, 6, "n.d."), "--missing x=n.d.", {"missing": ["n.d."]}, [4, 6, None]),
        (
            column(*MEASURED, *["unknown"] * 30),
            "--missing x=unknown",
            {"missing": {"x": ["unknown"]}},
            [*range(20, 40), *[None] * 30],
        ),
        (column("NA", "EU"), "--not-missing x=NA", {"not_missing": ["NA"]}, ["NA", "EU"]),
        (column("NA", "EU"), "--missing x=NA", {"missing": "NA"}, [None, "EU"]),
        ("x,k\n-,-\n1,a\n", "row of units.*--skip-rows 2", {"skip_rows": [2]}, [1]),
        ("x,k\n-,-\n1,a\n", "--missing=-", {"missing": ["-"]}, [None, 1]),
        ("k,x\na,1\nb,2\nc,3\nAverage,2\n", "'Average'.*--last-row 4", {"last_row": 4}, [1, 2, 3]),
        ("k,x\na,1\nb,2\nc,3\nTotal,6\nMean,2\n", "'Total'.*row 4", {"last_row": 4}, [1, 2, 3]),
        ("k,x\na,1\nTotal,7\n", "--last-row 3 if it is data", {"last_row": 3}, [1, 7]),
        ("k,x\n" + "a,2\n" * 6 + ",12\n", "the sums", {"last_row": 7}, [2] * 6),
        ("x,2020\nx,1\n", "--header-row 1", {"header_row": 1}, ["x"]),
        ("a,a\n1,2\n", "--columns", {"header_row": 1, "columns": ["k", "x"]}, [2]),
        ("k, j^x\nu, v^1\n", "--separator", {"separator": "^"}, [1]),
        ("k x\nAnn Lee\n", "--separator space", {"separator": "space"}, ["Lee"]),
    ],
)
def test_a_refusal_names_an_option_that_mends_it(read, content, message, options, expected):
    with pytest.raises(InstilError, match=message):
        read(content)
    assert shown(read(content, **options)["x"]) == expected


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["$67,349", "$117,557"], {}, [67349, 117557]),
        (["55%", "7%"], {"percent": "fraction"}, [0.55, 0.07]),
        (["1.5", "-999.0", "-999"], {"missing": [-999]}, [1.5, None, None]),
        (["1", "#DIV/0!"], {}, [1, None]),
        (["TRUE", "FALSE"], {}, [True, False]),
        (["007"], {"types": {"x": "number"}}, [7]),
        (["20230115"], {"types": {"x": "date"}}, dates("2023-01-15")),
        (["45292.5"], {"types": {"x": "date"}}, dates("2024-01-01 12:00")),
        (
            ["31/12/9999", "2024-01-02", "3/2/24"],
            {},
            dates("9999-12-31", "2024-01-02", "2024-02-03"),
        ),
        (["March 5, 2024", "6 Sept 2024"], {}, dates("2024-03-05", "2024-09-06")),
        (["15/01/2024 10:00 +01:00"], {}, dates("2024-01-15 10:00+01:00")),
        (["2024-01-15 10:00:00 UTC"], {}, dates("2024-01-15 10:00Z")),
        (["1/15/2024", "1/2/2024 2:30pm"], {}, dates("2024-01-15", "2024-01-02 14:30")),
    ],
)
def test_a_column_reads_right(read, cells, options, expected):
    assert shown(read(column(*cells), **options)["x"]) == expected


def test_the_year_9999_has_its_day(read):
    for cells in (read(column("9999-12-31"))["x"], pd.Series(["9999-12-31"])):
        assert as_days("x", cells).tolist() == [2932896]


@pytest.mark.parametrize("mark", "^~:")
@pytest.mark.parametrize("names", [["Lee, Ann", "Ray, Bo"], ["a, b, c", "d"]])
def test_commas_in_cells_do_not_hide_a_rare_separator(read, mark, names):
    table = read(f"name{mark}age\n" + "".join(f"{name}{mark}3\n" for name in names))
    assert table.to_dict("list") == {"name": names, "age": [3, 3]}


def test_the_encoding_may_be_named(read):
    assert read("x\nМосква\n".encode("cp1251"), encoding="cp1251")["x"].tolist() == ["Москва"]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["NA", "Europe"], {"not_missing": ["NA"]}),
        (["null", "alternative"], {"not_missing": ["null"]}),
        (["1.10", "1.1", "1.2"], {"types": {"x": "text"}}),
        (["None", "1", "2"], {"types": {"x": "text"}}),
    ],
)
def test_a_target_loses_no_class(read, labels, options):
    with pytest.raises(InstilError, match="Column 'x' holds"):
        read(column(*labels * 3), target="x")
    with pytest.warns(InstilNotice, match="'x'"):
        read(column(*labels * 3))
    assert read(column(*labels * 3), target="x", **options)["x"].tolist() == labels * 3


@pytest.mark.parametrize(
    ("training", "options", "new", "expected"),
    [
        (["21/02/2021"], {}, "05/03/2020", pd.Timestamp("2020-03-05")),
        (["02/21/2021"], {}, "05/03/2020", pd.Timestamp("2020-05-03")),
        (["21/02/2021"], {}, "2020-05-03", pd.Timestamp("2020-05-03")),
        (["25/03/55"], {"century": 1920}, "01/02/25", pd.Timestamp("1925-02-01")),
        (["0,5"], {}, "1.234", 1234),
        (["0.5"], {}, "1,234", 1234),
        (["0.5"], {}, "1,5", 1.5),
        (["12"], {}, "007", 7),
        (["a", "1.10"], {}, "1.10", "1.10"),
        (["32%"], {}, "55", 55),
        (["32%"], {"percent": "fraction"}, "55%", 0.55),
        (["1", "-999"], {"missing": ["-999"]}, "-999", None),
        (["NA", "EU"], {"not_missing": ["NA"]}, "NA", "NA"),
    ],
)
def test_new_rows_read_as_in_training(read, training, options, new, expected):
    formats = json.loads(json.dumps(read(column(*training), **options).attrs["formats"]))
    assert shown(read(column(new), formats=formats)["x"]) == [expected]


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        ("21/02/2021", "03/25/2020", "--date-order x=mdy"),
        ("2021-02-21", "05/03/2020", "--date-order"),
        ("2021-02-21 10:00Z", "2021-02-21 10:00", "--zone"),
        ("32%", "0.55", "x=times-100"),
        ("0.32", "55%", "x=fraction"),
        ("$5", "€5", "mixes the units"),
        ("5", "five", "not a number"),
    ],
)
def test_new_rows_that_contradict_training_are_refused(read, training, new, message):
    with pytest.raises(InstilError, match=message):
        read(column(new), formats=read(column(training)).attrs["formats"])


def test_formats_hold_no_cells_and_are_not_copied(read):
    table = read("a;b;c\n1,5%;21.02.2021;Ann\n")
    assert table.attrs["formats"] == {
        "a": {"type": "number", "decimal": ",", "percent": "points"},
        "b": {"type": "date", "date_order": "dmy"},
        "c": {"type": "text"},
    }
    assert table.drop(columns="c")["a"].attrs["formats"] is table.attrs["formats"]
    assert b"instil" not in pickle.dumps(table)


@pytest.mark.parametrize(
    "content",
    ["x\n1\n\n2\n\n", "x,k\n1,a\n,\n2,b\n", 'Title\n\nx,k\n1,"a\n\nb"\n\n2,b\n', 'x\n1\n""\n2\n'],
)
def test_blank_rows_can_keep_their_places(read, content):
    assert read(content)["x"].tolist() == [1, 2]
    assert shown(read(content, keep_blank_rows=True)["x"]) == [1, None, 2]
    assert shown(read(content, formats={})["x"]) == [1, None, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"xx": "text"}}, "Unknown column 'xx'"),
        ({"types": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"zone": "Mars"}, "Unknown zone"),
        ({"encoding": "utf-9"}, "--encoding"),
        ({"separator": "ab"}, "one character"),
        ({"header_row": 9}, "Line 9 is empty"),
        ({"sheet": "a"}, "not a workbook"),
    ],
)
def test_a_wrong_option_is_explained(read, options, message):
    with pytest.raises(InstilError, match=message):
        read(column(1), **options)


def test_options_reach_parquet(read):
    stored = pd.DataFrame({"a": [1.234, -999], "b": ["05/03/2020", None]}).to_parquet()
    options = {"types": {"b": "date"}, "date_order": "dmy", "missing": [-999], "decimal": ","}
    assert shown(read(stored, "t.parquet", **options).stack(future_stack=True)) == [
        *(1.234, pd.Timestamp("2020-03-05")),
        *(None, None),
    ]


def test_arff(read):
    table = read(
        "% Made up\n@RELATION trips\n@attribute 'the sky' {'très clair', 1}\n"
        "@attribute wind numeric\n@attribute note string\n@attribute day date 'yyyy-MM-dd'\n"
        "@data\n'très clair',1.234,'a, b',2024-01-31\n1,?,c,?\n",
        "trips.arff",
    )
    expected = {
        "the sky": ["très clair", "1"],
        "wind": [1.234, np.nan],
        "note": ["a, b", "c"],
        "day": pd.to_datetime(["2024-01-31", None]),
    }
    assert_frame_equal(table, pd.DataFrame(expected))
    with pytest.raises(InstilError, match="not valid ARFF"):
        read("a,b\n1,2\n", "trips.arff")


def test_the_accounting_format_writes_zero_as_a_dash(tmp_path):
    (path := tmp_path / "a.csv").write_text("savings,n\n$12.50,1\n $-   ,2\n$ -,3\n($3.00),4\n")
    with pytest.warns(instil.InstilNotice, match="leaving out the sign"):
        assert instil.read_table(path)["savings"].tolist() == [12.5, 0, 0, -3]


def test_a_short_year_that_would_lie_ahead_needs_its_century(tmp_path):
    ahead = (date.today().year + 1) % 100
    (path := tmp_path / "a.csv").write_text(f"born,n\n25/03/{ahead},1\n25/03/85,2\n")
    with pytest.raises(instil.InstilError, match="--century"):
        instil.read_table(path)
