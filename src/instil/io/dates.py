"""A column of text as dates: the order of day and month, and the century."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from instil.errors import InstilError
from instil.io.column import TextColumn, all_match, matches
from instil.io.options import Format
from instil.io.zones import in_zone

_MONTH = r"[A-Za-z]{3,9}\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}"
    rf"|\d\d\.\d\d\.\d\d|\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
)
_TIME = r"(?:T|,? +)\d\d?:.*"
_ZONED = r".*:\d\d.*(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)"
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")


def read_dates(column: TextColumn) -> tuple[pa.Array | pd.Series, Format] | None:
    given, trained, texts = column.given, column.trained, column.spellings
    order = given.date_order or trained.date_order
    if column.type and (order == "serial" or given.type) and all_match(texts, r"\d{5}(\.\d+)?"):
        seconds = np.round(texts.cast(pa.float64()).to_numpy() * 86400).astype("timedelta64[s]")
        return pa.array(_SERIAL_ZERO + seconds), Format("date", date_order="serial")
    shaped = matches(texts, rf"({_DAY})({_TIME})?" + r"|\d{8}" * bool(column.type))
    if not column.type and column.counts[shaped].sum() <= column.counts.sum() / 2:
        return None
    zoned = matches(texts, _ZONED)
    is_iso = matches(texts, r"\d{4}[-/.]\d.*|\d{8}") & shaped
    iso = _parse(texts.to_pandas().where(is_iso), ["ISO8601"], zoned)
    others = shaped & iso.isna().to_numpy()
    readings = _readings(column, others, zoned) if others.any() else {}
    readings = {name: iso.where(~others, dates) for name, dates in readings.items()} or {"": iso}
    fitting = {name: column.counts[dates.notna()].sum() for name, dates in readings.items()}
    likeliest = max(readings, key=fitting.__getitem__)
    best = order if order in readings else likeliest
    dates = readings[best]
    fits = dates.notna().to_numpy()
    if fitting[best] < fitting[likeliest]:
        raise InstilError(
            f"{column.first(~fits)}, which is not a date in the order {order}. If this file has "
            f"another order, pass {column.option('date-order', likeliest)}."
        )
    # A cell with a time of day is surely a date, whereas 10-20-30 may be a code.
    has_time = matches(texts, ".*:.*")
    sure = replace(column, given=replace(given, type="date")) if has_time.all() else column
    if not sure.holds(fits, "date"):
        return None
    # Dates that start with a year of two digits are seldom written without dashes.
    rivals = [n for n in readings if n != best and (n != "ymd" or all_match(texts, r"\d\d-.*"))]
    rivals = [name for name in rivals if fitting[name] == fitting[best] and order != best]
    for rival in rivals:
        if (differs := (readings[rival] != dates).to_numpy()).any():
            raise InstilError(
                f"{column.first(differs)}, where the day, the month or the year may come first. "
                f"Pass --date-order {best} or --date-order {rival}."
            )
    century = given.century or trained.century
    if others.any():
        _check_century(column, dates, others, century)
    is_shown = best == order or (best and not rivals and matches(texts, r"\d\d?\W\d.*").any())
    return in_zone(column, dates, zoned, has_time), Format(
        "date",
        date_order=best if is_shown else given.date_order,
        century=century,
        zone=given.zone or trained.zone,
        zoned=bool(zoned.any()) if has_time.any() else None,
    )


def _readings(column: TextColumn, chosen: np.ndarray, zoned: np.ndarray) -> dict[str, pd.Series]:
    """Parse the chosen cells under each order of day, month and year."""
    parts = pc.extract_regex(column.spellings, rf"^(?P<day>{_DAY})(?:T|,? +|$)(?P<time>.*)")
    day = pc.replace_substring_regex(parts.field("day"), "[-/., ]+", " ")
    day = pc.replace_substring(day, "Sept ", "Sep ")
    time = pc.replace_substring_regex(parts.field("time"), r"(?i)[\s\pZ]*([ap]m)", r" \1")
    time = pc.replace_substring_regex(time, " ?(UTC|GMT)$", "Z")
    time = pc.replace_substring_regex(time, " ?(UTC|GMT)?([-+Z])", r"\2")
    time = pc.replace_substring_regex(time, r"([-+]\d\d)$", r"\1:00").to_pandas()
    first_year = column.given.century or column.trained.century or 1969
    years = {f"{year % 100:02}": str(year) for year in range(first_year, first_year + 100)}
    readings = {}
    for order, form in _ORDERS.items():
        short = r"^(?P<a>)(?P<year>\d\d)(?P<b> \d+ \d\d)$"
        short = short if order == "ymd" else r"^(?P<a>\w\w?\w*? \w+ )(?P<year>\d\d)(?P<b>)$"
        split = pc.struct_field(pc.extract_regex(day, short), "year").to_pandas().map(years)
        full = day.to_pandas()
        if split.notna().any():
            wide = split + full.str[2:] if order == "ymd" else full.str[:-2] + split
            full = full.mask(split.notna() & ~full.str.match(r"\d{4}"), wide)
        cells = (full + " " + time).str.strip().where(chosen)
        days = dict.fromkeys([form, _ORDERS["ymd"], *_NAMED])
        if order != "ymd" or split.notna().any():
            readings[order] = _parse(cells, [d + t for t in _TIMES for d in days], zoned)
    return readings


def _parse(cells: pd.Series, forms: list[str], zoned: np.ndarray) -> pd.Series:
    """Parse each cell with the first format that fits. Times with a zone become UTC."""
    dates = pd.Series(pd.NaT, cells.index, "datetime64[us]")
    for left, suffix in ((cells[~zoned].dropna(), ""), (cells[zoned].dropna(), "%z")):
        # Trying a form is slow, so each is tried on one cell of each shape first.
        shapes = left.str.replace(r"\d+", "0", regex=True) if len(forms) > 1 else None
        for form in forms if len(left) else ():
            form += suffix * (form != "ISO8601")
            tried = left if shapes is None else left.groupby(shapes).head(20)
            if shapes is None or _as_dates(tried, form).notna().any():
                found = _as_dates(left, form).dropna()
                dates[found.index], left = found, left.drop(found.index)
            if left.empty:
                break
    return dates


def _as_dates(cells: pd.Series, form: str) -> pd.Series:
    moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    return moments.dt.tz_localize(None).dt.as_unit("us")


def _check_century(
    column: TextColumn, dates: pd.Series, chosen: np.ndarray, century: int | None
) -> None:
    """Refuse a two-digit year that may mean either a future year or one a century earlier."""
    short = chosen & ~matches(column.spellings, r"[^:]*\d{4}.*")
    # Spreadsheets put the years from 30 on in the last century, and C's library those from 69 on.
    last = min(date.today().year, 2029)
    if not century and (unsure := short & (dates.dt.year > last).to_numpy()).any():
        raise InstilError(
            f"{column.first(unsure)}, whose year has two digits and may lie in either century. "
            "Give the earliest year that two digits may mean, as in --century 1930 or "
            "--century 2000."
        )
