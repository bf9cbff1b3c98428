import pandas as pd
import pytest
from support import bind, complaint, holds

from instil import InstilError, read_table
from instil.data.schema import Schema

SEVERAL = ["2024-01-31T23:30-05:00", "", "2024-07-31T23:30-04:00"]


@pytest.fixture
def read(tmp_path):
    def read(*cells, **options):
        (path := tmp_path / "t.csv").write_text("seen,k\n" + "".join(f"{c},a\n" for c in cells))
        return read_table(path, **options)

    return read


def written(table):
    return [None if pd.isna(cell) else cell.isoformat() for cell in table["seen"]]


@pytest.mark.parametrize("offset", ["-05:00", "-0500", "-05", "+05:30", "Z", " UTC"])
@pytest.mark.parametrize("day", ["2024-01-31", "31/01/2024"])
def test_one_offset_is_the_zone_of_its_column(read, day, offset):
    X = read(f"{day} 23:30{offset}", "", f"{day} 00:30{offset}", "2024-02-01")
    assert isinstance(X["seen"].dtype, pd.DatetimeTZDtype)
    assert holds('seen = "2024-01-31"', X) == [1, 0, 1, 0]
    assert holds('seen = "2024-02-01 00:00"', X) == [0, 0, 0, 1]


def test_several_offsets_stay_with_their_cells(read):
    X = read(*SEVERAL)
    assert written(X) == ["2024-01-31T23:30:00-05:00", None, "2024-07-31T23:30:00-04:00"]
    assert holds('seen = "2024-08-01 03:30Z"', X) == [0, 0, 1]
    assert "--zone" in complaint('hit :- seen = "2024-07-31".', X)
    assert holds('seen = "2024-07-31"', read(*SEVERAL, zone="America/New_York")) == [0, 0, 1]


def test_a_day_among_several_offsets_needs_a_zone(read):
    with pytest.raises(InstilError, match=r"'2024-02-01' on line 5.*--zone"):
        read(*SEVERAL, "2024-02-01")


@pytest.mark.parametrize(
    ("training", "zone", "new", "new_zone", "expected"),
    [
        ("10:00+01:00", None, "2024-01-31 23:30-05:00", None, "2024-01-31T23:30:00-05:00"),
        ("10:00+01:00", None, "2024-01-31 23:30", "Europe/Rome", "2024-01-31T22:30:00+00:00"),
        ("10:00", "Europe/Rome", "2024-01-31 23:30Z", None, "2024-02-01T00:30:00"),
        ("10:00", "Europe/Rome", "2024-01-31 23:30", None, "2024-01-31T23:30:00"),
        ("10:00", "Europe/Rome", "2024-02-01 07:30", "Asia/Tokyo", "2024-01-31T23:30:00"),
    ],
)
def test_new_rows_keep_their_moments(read, training, zone, new, new_zone, expected):
    formats = read(f"2024-01-01 {training}", zone=zone).attrs["formats"]
    assert written(read(new, formats=formats, zone=new_zone)) == [expected]


@pytest.mark.parametrize(
    ("new", "zone", "message"),
    [("2024-01-31", None, "--zone"), ("2024-10-27 02:30", "Europe/Rome", "show twice")],
)
def test_new_rows_with_no_clear_moment_are_refused(read, new, zone, message):
    with pytest.raises(InstilError, match=message):
        read(new, formats=read(SEVERAL[0]).attrs["formats"], zone=zone)


def test_a_frame_with_no_zone_is_refused_where_training_had_one(read):
    knowledge = bind('hit :- seen = "2024-01-31".', read(SEVERAL[0]))
    with pytest.raises(InstilError, match="no time zone"):
        knowledge.truth(read("2024-01-31"))


@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
@pytest.mark.parametrize(
    "offsets", [("", ""), ("Z", "Z"), ("-05:00", "-05:00"), ("+09:00", "+09:00"), ("-04", "-05")]
)
def test_the_last_second_of_9999_goes_to_days_and_back(read, offsets, zone):
    X = read(f"2024-01-31 10:00{offsets[0]}", f"9999-12-31 23:59:59{offsets[1]}", zone=zone)
    schema = Schema.infer(X)
    values = schema.values(X)
    assert values[1, 0] == pytest.approx(2932897, abs=0.4)
    assert schema.values(schema.frame(values)) == pytest.approx(values, abs=1e-8, rel=0)
