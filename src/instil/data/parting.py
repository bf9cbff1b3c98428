"""The subject and the time of each row, which a split must respect."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.cells import as_pandas
from instil.data.columns import Kind, cell_values, describe, names_a_subject
from instil.errors import InstilError, notify, suggest

LEAST_SUBJECTS = 10
"""A column of fewer values is a category, whatever its name."""
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid)$)|[a-z](Id|ID)$")


class Parting(NamedTuple):
    subjects: np.ndarray | None = None
    times: np.ndarray | None = None
    group_column: str | None = None
    time_column: str | None = None

    @classmethod
    def of(cls, X: pd.DataFrame, groups: Any, time: Any) -> "Parting":
        """Each of `groups` and `time` is a column's name, a value for each row, or None."""
        group_column, ids = _cells(X, groups, "groups")
        time_column, moments = _cells(X, time, "time")
        return cls(
            None if ids is None else _numbered(ids),
            None if moments is None else _in_order(time_column or "time", moments),
            group_column,
            time_column,
        )


def named_like_subjects(X: pd.DataFrame) -> list[str]:
    """Return the columns with repeated values and id-like names, the likeliest subject first."""
    subjects = [name for name in X if names_a_subject(name)]
    ids = [name for name in X if name not in subjects and _ID.search(name)]
    return [name for name in (*subjects, *ids) if _repeats(X[name], LEAST_SUBJECTS)]


def shaped_like_subjects(X: pd.DataFrame) -> list[str]:
    """Return the many-valued text columns that determine another, as a person does an age."""
    texts = X.select_dtypes(["object", "string", "category"])
    names = [n for n in texts if _repeats(X[n], 2 * LEAST_SUBJECTS, most=0.5)]
    numbers = X.select_dtypes("number")
    varied = numbers.loc[:, numbers.nunique() >= LEAST_SUBJECTS] if names else numbers
    return [n for n in names if (varied.groupby(_numbered(X[n])).nunique().max() <= 1).any()]


def notify_of_subjects(X: pd.DataFrame) -> None:
    for name in named_like_subjects(X)[:1]:
        notify(
            f"The column {name!r} looks like the id of a subject with several rows, so the model "
            f"may be overconfident on new subjects. To tune it for those, pass --group {name} "
            f"(in Python, groups={name!r})."
        )


def _repeats(cells: pd.Series, least: int, most: float = 0.9) -> bool:
    known = cells.dropna()
    if known.dtype.kind == "f" and (known % 1 != 0).any():
        return False
    return least <= known.astype(str).nunique() <= most * len(known)


def _cells(X: pd.DataFrame, given: Any, option: str) -> tuple[str | None, pd.Series | None]:
    if given is None or given is False:
        return None, None
    if isinstance(given, str):
        if given not in X:
            raise InstilError(
                f"The table has no column {given!r} to take the {option} from. {suggest(given, X)}"
            )
        return given, X[given]
    if np.shape(given := as_pandas(given)) != (len(X),):
        raise InstilError(
            f"{option} must be a column's name, or one value for each of the {len(X):,} rows."
        )
    cells = pd.Series(given).set_axis(X.index)
    return next((name for name in X if X[name].equals(cells)), None), cells


def _numbered(ids: pd.Series) -> np.ndarray:
    """Number the subjects. A row with no id is a subject of its own."""
    codes = pd.factorize(ids)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _in_order(name: str, cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    column = describe(name, cells)
    if column.kind is Kind.CATEGORY and not column.is_ordered:
        raise InstilError(
            f"The times in {name!r} are text, which has no order in time. Use dates or numbers."
        )
    times = cell_values(column, cells)
    if len(blank := np.flatnonzero(np.isnan(times))):
        raise InstilError(f"Row {blank[0] + 1} has no {name!r}. Fill it in, or remove the row.")
    if not np.ptp(times):
        raise InstilError(
            f"Every row has the same {name!r}, so none is later. Name another column."
        )
    return times
