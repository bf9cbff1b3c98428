"""One column's cells as numbers, days or text, whatever pandas type holds them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from instil.errors import InstilError

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?$")


def as_pandas(data: Any) -> Any:
    """Convert a Polars or Arrow table or column to pandas. Anything else is left as it is."""
    return data.to_pandas() if hasattr(type(data), "to_pandas") else data


def as_numbers(name: str, cells: pd.Series) -> np.ndarray:
    if (
        cells.dtype in (np.float64, np.int64)
        and not np.isinf(numbers := cells.to_numpy(float)).any()
    ):
        return numbers
    if cells.dtype in ("float32", "Float32", "float16"):
        # Widening 29.9 bit by bit gives 29.8999996, on the wrong side of a rule's 29.9.
        codes, distinct = pd.factorize(cells)
        numbers = np.append(np.asarray(distinct).astype(str).astype(float), np.nan)[codes]
    elif cells.dtype.kind in "mM":
        numbers = np.full(len(cells), np.nan)
    else:
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    refuse_unread(name, cells, ~np.isfinite(numbers), "a finite number")
    return numbers


def as_days(name: str, cells: pd.Series) -> np.ndarray:
    """Convert dates to days since 1970. Text must be ISO 8601, since 01/02/2024 is ambiguous."""
    cells = (
        as_text(cells)
        if cells.dtype.kind in "OUT" and not isinstance(cells.dtype, pd.DatetimeTZDtype)
        else cells
    )
    moments = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True)
    # Nanoseconds end in 2262, and databases write 9999-12-31 for "no end".
    since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    days = since / np.timedelta64(1, "D")
    refuse_unread(name, cells, np.isnan(days), "a date like 2024-01-31")
    return days


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as trimmed text, with None where empty. 2 and 2.0 are the same text."""
    if isinstance(cells.dtype, pd.StringDtype):
        codes, distinct = pd.factorize(cells)
        texts = np.array([*map(_text, distinct.tolist()), None], dtype=object)
        return pd.Series(texts[codes], dtype=object)
    return pd.Series([_text(cell) for cell in cells], dtype=object)


def sort_texts(texts: Iterable[str]) -> tuple[str, ...]:
    """Sort numbers by value, ahead of words."""

    def key(text: str) -> tuple[bool, float, str]:
        number = parse_number(text)
        return number is None, number or 0.0, text

    return tuple(sorted(texts, key=key))


def parse_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if np.isfinite(number) and "_" not in text else None


def _text(cell: object) -> str | None:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return None
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return unicodedata.normalize("NFC", str(cell).strip()) or None


def refuse_unread(name: str, cells: pd.Series, unread: np.ndarray, wanted: str) -> None:
    bad = np.flatnonzero(unread & cells.notna().to_numpy())
    if len(bad):
        raise InstilError(
            f"Column {name!r} holds {str(cells.iloc[bad[0]])!r} in row {bad[0] + 1}, which is "
            f"not {wanted}. Correct the cell, or empty it to mark it as missing. For a file, "
            "--missing does that."
        )
