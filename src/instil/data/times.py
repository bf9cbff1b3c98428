"""Times of day and time zones, which a count of days since 1970 does not show."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from instil.data.cells import as_text
from instil.errors import InstilError

SEVERAL_ZONES = "several"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)

_OFFSET = re.compile(r"UTC([-+])(\d\d):(\d\d)")
_TIME = r"[ T](?P<time>\d\d:[\d:.]+)\s*(?P<zone>Z|[-+][\d:]+)?$"


def times_and_zone(cells: pd.Series) -> tuple[bool, str | None]:
    """Whether any date of a column has a time other than midnight, and the name of their zone."""
    if cells.dtype.kind == "M" and isinstance(cells.array, pd.arrays.DatetimeArray):
        clock = cells.dropna().dt.tz_localize(None)
        has_times = bool((clock != clock.dt.normalize()).any())
        if (zone := cells.dt.tz) is None:
            return has_times, None
        if (offset := zone.utcoffset(None)) is not None:
            return has_times, str(timezone(offset))
        with suppress(KeyError, ValueError, OSError):
            return has_times, ZoneInfo(str(zone)).key
    found = as_text(pd.Series(cells.dropna().unique())).dropna().str.extract(_TIME)
    has_times = bool(found["time"].dropna().astype(str).str.contains("[1-9]").any())
    zones = {_zone_name(written) for written in found["zone"].dropna().unique()}
    return has_times, SEVERAL_ZONES if len(zones) > 1 else next(iter(zones), None)


def check_zoned(name: str, cells: pd.Series, zone: str | None) -> None:
    """Refuse dates with no zone if training had one, since they would be read as UTC."""
    if zone not in (None, "UTC") and cells.notna().any() and not times_and_zone(cells)[1]:
        raise InstilError(
            f"The dates of {name!r} have no time zone, and those of training had one. Give them "
            "theirs, as with pandas' tz_localize. For a file, pass --zone, as in --zone UTC."
        )


def _zone_name(written: str) -> str:
    try:
        return str(datetime.fromisoformat(f"2000-01-01T00:00{written}").tzinfo)
    except ValueError:
        return SEVERAL_ZONES  # Reading the cells names the bad one.


def zone_named(name: str) -> tzinfo:
    if name in ("UTC", SEVERAL_ZONES):
        return UTC
    if offset := _OFFSET.match(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(-size if offset[1] == "-" else size)
    return ZoneInfo(name)


def as_moments(days: np.ndarray, zone: str | None) -> pd.DatetimeIndex:
    """Invert `as_days`. The result is in microseconds, since nanoseconds end in 2262."""
    moments = pd.DatetimeIndex(np.round(days * (DAY / timedelta.resolution)).astype("M8[us]"))
    return moments.tz_localize(UTC).tz_convert(zone_named(zone)) if zone else moments


def moment_at(days: float) -> datetime:
    """Convert days since 1970 to a UTC time, to the second and within the years 1 to 9999."""
    first, last = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC, microsecond=0)
    days = min(max(days, (first - EPOCH) / DAY), (last - EPOCH) / DAY)
    return EPOCH + timedelta(seconds=round(days * DAY.total_seconds()))
