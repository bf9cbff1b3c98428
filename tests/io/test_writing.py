import errno
import io
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from pandas.testing import assert_frame_equal

from instil.errors import InstilError
from instil.io.tables import read_table
from instil.io.writing import write_atomically, write_csv


def written(frame):
    stream = io.StringIO()
    write_csv(frame, stream)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", [None, object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@x", "-1+2", " =1"])
def test_formulas_are_written_as_text(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype), "n": -1.5})
    assert written(frame) == f"'{text},n\n'{text},-1.5\n"


@pytest.mark.parametrize("text", ["<=50K", "-1", "+1.5", "+", "-", "'tis", "None"])
def test_ordinary_labels_are_unchanged(text):
    assert written(pd.DataFrame({"label": [text], "n": -2})) == f"label,n\n{text},-2\n"


def test_a_frame_comes_back_as_it_was(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "=name": ["=1+1", "'=x", "NA", 'é, "q"', "a;b\nc", np.nan],
            "float": rng.normal(size=6) * 10.0 ** rng.integers(-300, 300, size=6),
            "edge": [0.1 + 0.2, 5e-324, np.inf, -1.0, np.nan, 1e22],
            "whole": rng.integers(-(10**18), 10**18, size=6),
            "flag": [True, False] * 3,
            "day": pd.to_datetime(["2024-01-02 03:04:05"] * 5 + [None]),
        }
    )
    write_csv(frame, tmp_path / "out.csv")
    assert_frame_equal(read_table(tmp_path / "out.csv"), frame, check_exact=True)


def test_a_row_of_missing_cells_is_kept(tmp_path):
    frame = pd.DataFrame({"body mass": [1.5, np.nan, 2.5]})
    write_csv(frame, tmp_path / "out.csv")
    assert_frame_equal(read_table(tmp_path / "out.csv"), frame)


cells = st.text("=+-@'\",;|\t\n ?x1", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_any_text_comes_back(tmp_path_factory, rows):
    path, frame = tmp_path_factory.getbasetemp() / "any.csv", pd.DataFrame(rows, columns=["a", "b"])
    write_csv(frame, path)
    assert_frame_equal(read_table(path, text_columns=["a", "b"]), frame)


def test_a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own(tmp_path):
    ordinary, path = tmp_path / "ordinary", tmp_path / "model"
    ordinary.touch()
    write_atomically(path, b"old")
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o600)
    write_atomically(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InstilError, match=r"Cannot write .*model.*No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["", "absent/model"])
def test_a_wrong_destination_is_explained(tmp_path, name):
    with pytest.raises(InstilError, match="Check that its folder exists"):
        write_atomically(tmp_path / name, b"new")
