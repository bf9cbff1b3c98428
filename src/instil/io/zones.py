"""A column's times in their own zones, or on the clock of the zone that the user names."""

from datetime import UTC, timedelta, timezone

import numpy as np
import pandas as pd

from instil.errors import InstilError
from instil.io.column import TextColumn

_OFFSET = r"([-+])(\d\d):?(\d\d)?$"
_400_YEARS = np.timedelta64(146_097, "D")
_CALENDAR = pd.Timestamp("0001-01-01"), pd.Timestamp("9999-12-31 23:59:59.999999")


def in_zone(
    column: TextColumn, dates: pd.Series, zoned: np.ndarray, has_time: np.ndarray
) -> pd.Series:
    """Apply time zones. `dates` has the `zoned` cells in UTC, and the others as written."""
    trained = column.trained
    zone = column.given.zone or trained.zone
    if zone:
        # A model's rules stay on the clock of its training rows.
        clock = trained.zone or ("UTC" if trained.zoned else zone)
        times = _moved(column, dates.where(zoned), "UTC", clock)
        times = times.fillna(_moved(column, dates.mask(zoned), zone, clock))
        return times.dt.tz_localize(UTC) if trained.zoned and not trained.zone else times
    if not (zoned.any() or trained.zoned):
        return dates
    minutes = _offsets(column.spellings.filter(zoned).to_pandas())
    zones = {each: timezone(timedelta(minutes=int(each))) for each in np.unique(minutes)}
    # A day with no time is in the zone of the other cells, if they have just one.
    local = ~zoned & (has_time | (len(zones) != 1))
    if local.any() or trained.zoned is False:
        raise InstilError(
            f"{column.first(local if local.any() else zoned)}, but its times come both with and "
            f"without a zone{', counting those of training' * (trained.zoned is not None)}. Name "
            "the zone of those that have none, as in --zone Europe/Rome or --zone UTC."
        )
    dates = dates.copy()
    dates[zoned] += minutes.astype("timedelta64[m]")
    if len(zones) == 1:
        return dates.dt.tz_localize(zones[minutes[0]])
    # No type of pandas holds several zones, and in UTC a time may fall on another day.
    pairs = zip(dates.to_numpy().tolist(), minutes, strict=True)
    return pd.Series([time.replace(tzinfo=zones[each]) for time, each in pairs], dtype=object)


def _offsets(texts: pd.Series) -> np.ndarray:
    """Return each time's UTC offset in minutes, which is 0 for Z, UTC or GMT."""
    found = texts.str.extract(_OFFSET)
    hours, minutes = found[[1, 2]].fillna("0").astype(int).to_numpy().T
    return np.where(found[0] == "-", -1, 1) * (60 * hours + minutes)


def _moved(column: TextColumn, dates: pd.Series, zone: str, clock: str) -> pd.Series:
    """Convert local times from the zone `zone` to the zone `clock`."""
    if zone == clock:
        return dates
    # Zones fail near the years 1 and 9999, so shift by the calendar's 400-year cycle.
    shift = _400_YEARS * ((dates.dt.year < 400).astype(int) - (dates.dt.year > 9600)).to_numpy()
    moments = (dates + shift).dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    if (unclear := (moments.isna() & dates.notna()).to_numpy()).any():
        raise InstilError(
            f"{column.first(unclear)}, a time that the clocks of {zone} skip or show twice. Leave "
            "the line out with --skip-rows, or name a zone with one offset, such as Etc/GMT-1."
        )
    return (moments.dt.tz_convert(clock).dt.tz_localize(None) - shift).clip(*_CALENDAR)
