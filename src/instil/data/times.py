"""Times of day and time zones, which a count of days since 1970 does not show."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import pandas as pd

from instil.data.cells import as_text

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


def moment_at(days: float) -> datetime:
    """To the second, in UTC, and within the years 1 to 9999."""
    first, last = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC, microsecond=0)
    days = min(max(days, (first - EPOCH) / DAY), (last - EPOCH) / DAY)
    return EPOCH + timedelta(seconds=round(days * DAY.total_seconds()))
