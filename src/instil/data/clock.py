"""Times of day as minutes since midnight, in which the difference of two is exact."""

import re

import numpy as np
import pandas as pd

from instil.data.cells import as_text, refuse_unread

NOON = 720
_REST = r":[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?"
TIME_OF_DAY = rf"(?i)\s*(([01]?[0-9]|2[0-3]){_REST}|24:00(:00)?|(0?[1-9]|1[0-2]){_REST} ?[ap]m)\s*"
SHIFTS = {r"(?i).*pm\s*": NOON, r"(?i)\s*12:.*m\s*": -NOON}
"""The minutes to add on a 12-hour clock. Python and ONNX both read these patterns."""


def minutes_of(text: str) -> float | None:
    """Return the minutes since midnight, or None if the text is not a time of day.

    >>> minutes_of("09:30"), minutes_of("12:15:30 AM"), minutes_of("25:00")
    (570.0, 15.5, None)
    """
    if not re.fullmatch(TIME_OF_DAY, text):
        return None
    hours, minutes, seconds, *_ = map(float, [*re.findall(r"[0-9.]+", text), 0])
    shift = sum(by for pattern, by in SHIFTS.items() if re.fullmatch(pattern, text))
    return hours * 60 + minutes + shift + seconds / 60


def as_minutes(name: str, cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    texts = [*as_text(pd.Series(distinct)), None]
    minutes = np.array([text and minutes_of(text) for text in texts], dtype=float)
    is_unread = np.isnan(minutes) & pd.notna(texts)
    refuse_unread(name, cells, is_unread[codes], "a time of day like 09:30")
    return minutes[codes]


def clock_text(minutes: float) -> str:
    """The inverse of `minutes_of`, to the microsecond and within one day.

    >>> clock_text(570), clock_text(15.5)
    ('09:30', '00:15:30')
    """
    whole, rest = divmod(round(min(max(minutes, 0), 2 * NOON) * 60e6), 60_000_000)
    seconds = f":{rest / 1e6:09.6f}".rstrip("0").rstrip(".") if rest else ""
    return f"{whole // 60:02}:{whole % 60:02}{seconds}"
