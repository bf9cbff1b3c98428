import numpy as np
import pandas as pd
import pytest
from support import bind

from instil import InstilError, InstilNotice, Theory


def test_inputs_are_scaled_and_one_hot_by_the_bound_rows():
    X = pd.DataFrame({"x": [1.0, 3.0, None], "c": ["a", "b", None]})
    knowledge = bind("hit :- x > 2.", X)
    new = pd.DataFrame({"c": ["b", "new", None], "x": [5.0, None, 2.0]})
    assert knowledge.inputs(new).tolist() == [[3, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]]
    assert knowledge.truth(new)["hit"].tolist() == [1, 0, 0]


def test_refitting_learns_nothing_from_other_rows():
    X = pd.DataFrame({"x": [1.0, 3.0, 900.0, None], "c": [*"aabb"]})
    knowledge, sample = Theory.parse("p :- x > 2.").bind_rows(X, [*"pqpq"])
    inputs = knowledge.refit(sample.take(np.array([0, 1]))).inputs(X)
    # 900 is read as 5: the range of the training rows, widened by its own width.
    assert inputs.tolist() == [[-1, 0, 1, 0], [1, 0, 1, 0], [3, 0, 0, 0], [0, 0, 0, 0]]


def test_ids_and_names_are_left_out_with_a_notice():
    rows = np.arange(50)
    X = {"patient_id": rows * 7, "row": rows, "name": [f"n{n}" for n in rows], "x": rows % 9}
    with pytest.warns(InstilNotice, match="'patient_id', 'row', 'name'"):
        assert bind("hit :- x > 2.", X).encoder.width == 1


def test_a_categorical_type_declares_categories_and_classes():
    X = pd.DataFrame({"c": pd.Categorical(["a", "a"], categories=["a", "b"])})
    y = pd.Series(pd.Categorical(["q", "q"], categories=["q", "p"]))
    assert Theory.parse("p :- c = b.").bind(X, y).classes == ("q", "p")


@pytest.mark.parametrize(
    ("X", "y", "words"),
    [
        (pd.DataFrame({"x": []}), [], "has 0 rows"),
        (pd.DataFrame({"x": [1, 2]}), ["p", "p"], "a single class, 'p'"),
        (pd.DataFrame({"x": [1, 2]}), ["p", "q", "p"], "X has 2 rows and y has 3"),
        (pd.DataFrame({"x": [1, np.inf]}), ["p", "q"], "'inf' in row 2"),
        (pd.DataFrame([[1, 2]] * 2, columns=["x", "x"]), ["p", "q"], "more than one column"),
        (
            pd.DataFrame({"x": [1, 2], "y": [*"pq"]}),
            pd.Series([*"pq"], name="y"),
            "holds the target",
        ),
        (np.ones((2, 1)), ["p", "q"], "must be a pandas DataFrame"),
    ],
)
def test_bad_tables(X, y, words):
    with pytest.raises(InstilError, match=words):
        Theory.parse("p :- x > 2.").bind(X, y)


def test_a_column_missing_at_prediction_is_an_error():
    with pytest.raises(InstilError, match="lacks the column 'x'"):
        bind("hit :- x > 2.", {"x": [1, 3]}).truth(pd.DataFrame({"y": [1]}))
