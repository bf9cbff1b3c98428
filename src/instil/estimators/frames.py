"""Converts the X and y that scikit-learn allows to a DataFrame and a Series."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from instil.data.cells import as_pandas
from instil.data.schema import with_text_names
from instil.data.target import as_series
from instil.errors import InstilError
from instil.knowledge.theory import NO_RULES, Theory

type Table = pd.DataFrame | ArrayLike


def as_theory(given: Any) -> Theory:
    if given is None or isinstance(given, Theory):
        return given or NO_RULES
    if isinstance(given, os.PathLike):
        return Theory.read(given)
    is_text = isinstance(given, str) and ("\n" in given or given.rstrip().endswith("."))
    if not is_text:
        raise InstilError(f"{given!r} is not a theory. For a file, pass Theory.read(path).")
    return Theory.parse(given)


def learn_columns(estimator: Any, X: Any) -> pd.DataFrame:
    """Return the table to fit on, and set the estimator's attributes that describe its columns."""
    X = as_pandas(X)
    table = as_frame(X, getattr(estimator, "columns", None), type(estimator).__name__)
    estimator.columns_ = list(table.columns)
    formats = getattr(X, "attrs", {}).get("formats", {})
    estimator.formats_ = {name: formats[name] for name in table.columns if name in formats}
    estimator.n_features_in_ = table.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if has_names(X):
        estimator.feature_names_in_ = table.columns.to_numpy(dtype=object)
    return table


def as_fitted(estimator: Any, X: Any) -> pd.DataFrame:
    """Return X as a table. An array gets the column names that were seen in fitting."""
    return as_frame(as_pandas(X), estimator.columns_, type(estimator).__name__)


def as_labels(y: Any, estimator: Any) -> pd.Series:
    if y is None:
        name = type(estimator).__name__
        raise InstilError(f"{name} requires y to be passed, but the target y is None.")
    y = as_pandas(y)
    if not isinstance(y, pd.Series | pd.DataFrame):
        from sklearn.utils.validation import column_or_1d

        y = column_or_1d(np.asarray(y, dtype=object if isinstance(y, list) else None), warn=True)
        y = pd.Series(y).infer_objects()
    return as_series(y)


def has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and X.columns.dtype.kind != "i"


def as_frame(X: Any, names: Sequence[str] | None, estimator: str) -> pd.DataFrame:
    if has_names(X):
        return with_text_names(X)
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils.validation import check_array

        # A list of rows may mix numbers and text, which NumPy would turn all into text.
        cells = np.asarray(X, dtype=object) if isinstance(X, list) else X
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False)).infer_objects()
    names = [f"x{place}" for place in range(X.shape[1])] if names is None else names
    if len(names) != X.shape[1]:
        raise InstilError(
            f"X has {X.shape[1]} features, but {estimator} is expecting {len(names)} features as "
            "input. Pass a DataFrame, or an array with one column for each name."
        )
    return with_text_names(X.set_axis(list(names), axis="columns"))
