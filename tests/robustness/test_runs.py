import numpy as np
import pandas as pd
import pytest
from robustness.made_up import ACCURACY, runs_of

from instil.errors import InstilError
from instil.robustness.runs import check_runs

RUNS = runs_of({"plain": 0.9, "kins": 0.9}, repeats=3)


def with_cell(column, cell, row=7):
    runs = RUNS.astype({column: object})
    runs.loc[row, column] = cell
    return runs


def test_columns_may_come_in_any_order_and_as_padded_text():
    untidy = RUNS.iloc[:, ::-1].astype(str).assign(method=" " + RUNS["method"]).add_prefix(" ")
    pd.testing.assert_frame_equal(check_runs(untidy, ACCURACY), RUNS, check_dtype=False)


@pytest.mark.parametrize("cell", [None, np.inf])
def test_a_failed_run_stays_as_nan(cell):
    runs = check_runs(with_cell("accuracy", cell), ACCURACY)
    assert np.flatnonzero(runs["accuracy"].isna()).tolist() == [7]


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (RUNS.drop(columns="repeat"), "lack the column 'repeat'; they have 'dataset'"),
        (RUNS.rename(columns={"accuracy": "Acuracy"}), "'accuracy'. Did you mean 'Acuracy'"),
        (RUNS.drop(columns="accuracy"), "no column for the metric 'accuracy'. Add it"),
        (pd.concat([RUNS, RUNS["level"]], axis=1), "more than one column named 'level'"),
        (RUNS[:0], "has no rows"),
        (with_cell("accuracy", "93%"), "'accuracy' holds '93%' in row 8"),
        (with_cell("level", "high"), "'level' holds 'high' in row 8"),
        (with_cell("method", " "), "row 8 has no method"),
        (with_cell("level", None), "row 8 has no level"),
        (with_cell("repeat", 0.5), "row 8 has a fractional repeat"),
        (with_cell("magnitude", -1), "row 8 has a negative magnitude"),
        (with_cell("level", 0.1, row=0), "row 1 has the degradation 'none' at a level other"),
        (pd.concat([RUNS, RUNS[7:8]]), "Row 31 duplicates .* 'drop' at level 0.5, repeat 1"),
        (RUNS.query("degradation != 'none'"), "'toy' has no clean runs"),
        (RUNS.replace("plain", "mlp"), "no runs of the method 'plain'.* 'mlp', 'kins'"),
        (RUNS.drop(index=10), "not paired: .* 'kins' on 'toy' under 'drop' at level 0.5, repeat 1"),
    ],
)
def test_mistakes_are_named(runs, message):
    with pytest.raises(InstilError, match=message):
        check_runs(runs, ACCURACY)
